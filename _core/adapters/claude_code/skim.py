"""Telling routine lines from their bytes: the model's own messages, plain tool results, and copies of requests.

A line is routine only if its bytes show it to be one such record, whole and alone. Quotes inside a JSON string are
escaped, so each pattern here can only match a record's own structure.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..kit.fields import Fields
from ..kit.skimming import Classifier, Routine

_TIME = rb',"uuid":".{36}","timestamp":"(20[-0-9]{8}T[:.0-9]{12}Z)"'
_STRING = rb'"(?!<persisted-output>)[^"]*(?:(?<=\\)"[^"]*)*"'
_HEAD = (
    rb'\{"parentUuid":"[^"]*","isSidechain":%b,(?:"[^"]+":"[^"]*",)*"message":\{(?:'
    rb'(?:"model":"[^"<]*",)?"id":"([^"]+)",(?:"type":"message",)?"role":"assistant"(?!,"model":"<)|'
    rb'"role":"user","content":\[\{(?:"tool_use_id":"[^"]*",)?"type":"tool_result","content":%b'
    rb'(?:,"is_error":false)?(?:,"tool_use_id":"[^"]*")?\}\]\}%b(?!,"toolUseResult":\{"(?:questions|answers|status|task)))'
)
"""Group 1 is a reply's id, and group 2 a result's time."""
_REPLY_END = re.compile(_TIME).match
_STAMP = b'","timestamp":"'
_THIS_CENTURY = _STAMP + b"20"
_TO_TIME, _TIME_LENGTH = len(_STAMP), len("2026-01-01T00:00:00.000Z")
_UUID = len(',"uuid":"') + 36
_RECORD = b'{"parentUuid":'
_FAILED = b'"isApiErrorMessage":true'
_COPY = b'{"type":"api-request-blob",'
_MODEL = re.compile(rb'(?:(?:"id"|"type"|"role"):"[^"]*",)*"model":"([^"\\<]+)"').match
_MESSAGE, _USAGE = b'"message":{', b',"usage":{'
_decode = json.JSONDecoder().raw_decode
_ANSWERED = rb'"tool_use_id":("[^"]+")'
_SPEAKS = rb'"assistant",(?:"model":"[^"<]*",)?"content":\[\{"type":"(?:tool_use"|text","text":"[^"])'


def classifier(session: str, *, sidechain: bool, ids: bool) -> Classifier:
    """`Thread.routine` for one thread. This is most of the time of a cold listing, which needs no request `ids`.

    Records end alike, with the folder, the session and so on. An end that has passed once is only compared after that.
    """
    match = re.compile(_HEAD % (b"true" if sidechain else b"false", _STRING, _TIME)).match
    own = b'"sessionId":"%b","version":"' % session.encode("utf-8", "replace")
    own_end = reply_end = b"\0"  # no routine line has a NUL
    stamp_at = 0

    def routine(line: bytes) -> Routine | None:
        nonlocal own_end, reply_end, stamp_at
        head = match(line)
        if head is None:
            return (b"", None) if line.startswith(_COPY) and _is_lone_copy(line) else None
        end = head.end()
        if 0 in line or line.find(_RECORD, end) > 0:
            return None
        if not line.endswith(own_end):
            if not line.endswith(b'"}\n') or (at := line.rfind(own)) < 0:
                return None
            if at > end:  # earlier releases put it before the message
                own_end = line[at:]
        if time := head[2]:
            return time, None
        if not (line.endswith(reply_end) and line.startswith(_THIS_CENTURY, stamp_at)):
            stamp = _REPLY_END(line, line.rfind(_STAMP) - _UUID)
            if stamp is None or line.find(_FAILED, stamp.end()) > 0:
                return None
            reply_end, stamp_at = line[stamp.end() - len('Z"') :], stamp.start() + _UUID - len(line)
        has_own_id = ids and line.find(b'"requestId":"', stamp_at - 300) > 0  # behind some relays all have one id
        time_at = stamp_at + _TO_TIME
        return line[time_at : time_at + _TIME_LENGTH], head[1] if has_own_id else b""

    return routine


def _is_lone_copy(line: bytes) -> bool:
    return line.endswith(b"}\n") and line.count(b'"sessionId":') < 2 and _RECORD not in line and 0 not in line


def usage_in(reply: bytes) -> tuple[str, dict[str, Any]] | None:
    """The model and usage of a routine reply, if it is an ordinary one. The two braces after the usage show that it is
    the message's own, and no part of a call's input."""
    model, at = _MODEL(reply, reply.find(_MESSAGE) + len(_MESSAGE)), reply.rfind(_USAGE)
    if model is None or at < 0:
        return None
    try:
        tail = reply[at + len(_USAGE) - 1 :].decode()
        usage, end = _decode(tail)
        rest = tail[end:]
        is_ordinary = rest.count("}") == 2 and "{" not in rest and '"requestId":"' in rest and "costUSD" not in rest
        return (model[1].decode(), usage) if is_ordinary else None
    except (ValueError, RecursionError):
        return None


def ending_lines(lines: Sequence[bytes]) -> Sequence[int]:
    """Once a call has its result and the model has gone on, earlier lines matter only for the last text."""
    messages = [at for at, line in enumerate(lines) if not line.startswith(_COPY)]
    for at in range(len(messages) - 3, -1, -1):
        call, result, reply = (lines[n] for n in messages[at : at + 3])
        answered = re.search(_ANSWERED, result)
        if answered and b'{"type":"tool_use","id":' + answered[1] in call and re.search(_SPEAKS, reply):
            texts = (n for n in reversed(messages) if re.search(_SPEAKS + rb'(?<!use")', lines[n]))
            return [next(texts, messages[at]), *messages[at:]]
    return messages


def lines_for_hits(lines: Sequence[bytes], passing: Sequence[int]) -> Iterator[int]:
    """A result needs its call, which names the tool. A text needs the next line, which shows that it was finished."""
    for at in passing:
        yield at
        if ids := re.findall(_ANSWERED, lines[at]):
            for id in ids:
                call = next((n for n in range(at - 1, -1, -1) if b'"id":' + id in lines[n]), None)
                yield from range(len(lines)) if call is None else (call,)
        elif b'"type":"text"' in lines[at]:
            yield from range(at + 1, min(at + 2, len(lines)))


def opens_turn(r: Fields) -> bool:
    message, origin = r.get("message"), r.get("origin")
    text = message.get("content") if isinstance(message, dict) else None
    return (
        r.get("type") == "user"
        and isinstance(text, str)
        and text[:1].isalnum()
        and not text.startswith(("Caveat", "Unknown", "Stop hook", "Base dir", "This session", "Another", "A peer"))
        and (origin is None or origin == {"kind": "human"})
        and r.keys().isdisjoint(("isMeta", "isCompactSummary", "sourceToolUseID", "planContent", "textNotTyped"))
        and r.get("promptSource") != "system"
    )
