"""Telling routine lines from their bytes: the model's own messages, plain tool results, and copies of requests.

A line is routine only if its bytes show it to be one such record, whole and alone. Quotes inside a JSON string are
escaped, so each pattern here can only match a record's own structure.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from ...base.bytescan import text_finder
from ..kit.fields import Fields
from ..kit.skimmable import Classifier, Routine

_TIME = rb',"uuid":".{36}","timestamp":"(20[-0-9]{8}T[:.0-9]{12}Z)"'
_HEAD = (
    rb'\{"parentUuid":"[^"]*+","isSidechain":%b,(?:"[^"]++":"[^"]*+",)*?"message":\{(?:'
    rb'(?:"model":"[^"<]*+",|)"id":"([^"]++)",(?:"type":"message",|)"role":"assistant"(?!,"model":"<)|'
    rb'"role":"user","content":\[\{(?:"tool_use_id":"[^"]*+",|)"type":"tool_result","content":"(?!<persisted-output>))'
)
"""Group 1 is a reply's id. Of a result, it matches as far as the start of the text."""
NEXT_KEY = b',"'
"""The first of these after the start of a string is past its end, or is a last comma and the closing quote."""
_AFTER_RESULT = re.compile(
    rb'(?:(?<="\}\]\})|(?<=")(?:,"is_error":false|)(?:,"tool_use_id":"[^"]*+"|)\}\]\})%b'
    rb'(?!,"toolUseResult":\{"(?:questions|answers|status|task))' % _TIME
).match
_AFTER_REPLY = re.compile(_TIME + rb'[^E]*+(?:E(?!rrorMessage":true)[^E]*+)*\Z').match
"""A failure, which has isApiErrorMessage, is not routine."""
_STAMP = b'","timestamp":"'
_UUID = len(',"uuid":"') + 36
OPENING = b'{"parentUuid":'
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
    match = re.compile(_HEAD % (b"true" if sidechain else b"false")).match
    find = text_finder()
    own = b'"sessionId":"%b","version":"' % session.encode("utf-8", "replace")
    own_end = b"\0"  # no routine line has a NUL
    reply_end = 0
    """How far from the end of its line the last reply's message ended."""

    def routine(lines: list[bytes]) -> list[Routine | None]:
        nonlocal reply_end
        found: list[Routine | None] = []
        for line in lines:
            shown: Routine | None = None
            if (head := match(line)) is None:
                if line.startswith(_COPY) and line.endswith(b"}\n") and line.count(b'"sessionId":') < 2:
                    shown = b"", None
            elif not (line.endswith(own_end) or is_own(line, head.end())):
                pass
            elif not head.lastindex:
                if stamp := _AFTER_RESULT(line, find(line, NEXT_KEY, head.end())):
                    shown = stamp[1], None
            elif stamp := _AFTER_REPLY(line, len(line) - reply_end) or _AFTER_REPLY(line, line.rfind(_STAMP) - _UUID):
                reply_end = len(line) - stamp.start()
                has_own_id = ids and line.find(b'"requestId":"', stamp.start() - 250) > 0  # not behind some relays
                shown = stamp[1], head[1] if has_own_id else b""
            found.append(shown)
        return found

    def is_own(line: bytes, after_head: int) -> bool:
        nonlocal own_end
        at = line.rfind(own) if line.endswith(b'"}\n') else -1
        if at > after_head:  # earlier releases put it before the message
            own_end = line[at:]
        return at >= 0

    return routine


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
        if ids := re.findall(_ANSWERED, lines[at]):
            for id in ids:
                yield from islice((n for n in range(at - 1, -1, -1) if b'"id":' + id in lines[n]), 1)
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
