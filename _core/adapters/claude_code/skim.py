"""Telling routine lines from their bytes: the model's own messages, plain tool results, and copies of requests.

A line is routine only if its bytes show it to be one such record, whole and alone. Quotes inside a JSON string are
escaped, so each pattern here can only match a record's own structure.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from ...base.bytescan import text_finder
from ..kit.fields import Fields
from ..kit.skimmable import Classifier, Routine

_TIME = rb',"uuid":".{36}","timestamp":"(20[-0-9]{8}T[:.0-9]{12}Z)"'
_REPLY = (
    rb'(?:"model":"[^"<]*+",|)"id":"([^"]++)",(?:"type":"message",|)"role":"assistant"(?!,"model":"<)'
    rb'(?s:.*)Z"(?<=%b)(?=[^]]{0,4000}+\Z)[^E]*+(?:\Z|(?!.*ErrorMessage":true))' % _TIME
)
"""Its id and its time. That is looked for from the end, and no list closes after it, so it is not in a call's input."""
RESULT = rb'"role":"user","content":\[\{(?:"tool_use_id":"[^"]*+",|)"type":"tool_result","content":"'
"""As far as the start of its text."""
_HEAD = rb'\{"parentUuid":"[^"]*+","isSidechain":%b,(?:"[^"]++":"[^"]*+",)*?"message":\{(?:%b|%b(?!<persisted-output>))'
NEXT_KEY = b',"'
"""The first of these after the start of a string is past its end, or is a last comma and the closing quote."""
_AFTER_RESULT = re.compile(
    rb'(?:(?<="\}\]\})|(?<=")(?:,"is_error":false|)(?:,"tool_use_id":"[^"]*+"|)\}\]\})%b'
    rb'(?!,"toolUseResult":\{"(?:questions|answers|status|task))' % _TIME
).match
_PLAIN_END = re.compile(rb'(?:,"\w+":(?:"[^"]*"|[\w.]+))+\}\n').fullmatch
"""The end of a record, and not of another that was written after it on the same line."""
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
    match, find = _head(sidechain).match, text_finder()
    own = b',"sessionId":"%b","version":"' % session.encode("utf-8", "replace")
    own_end = b"\0"  # no routine line has a NUL

    def routine(lines: list[bytes]) -> list[Routine | None]:
        found: list[Routine | None] = []
        for line in lines:
            if (head := match(line)) is None or not (line.endswith(own_end) or is_own(line)):
                is_copy = line.startswith(_COPY) and line.endswith(b"}}\n") and line.count(b'"sessionId":') < 2
                found.append((b"", None) if is_copy else None)
            elif head.lastindex:
                has_own_id = ids and line.find(b'"requestId":"', head.start(2) - 300) > 0  # not behind some relays
                found.append((head[2], head[1] if has_own_id else b""))
            else:
                rest = _AFTER_RESULT(line, find(line, NEXT_KEY, head.end()))
                found.append(rest and (rest[1], None))
        return found

    def is_own(line: bytes) -> bool:
        nonlocal own_end
        at = line.rfind(own)
        if at < line.find(_MESSAGE):  # earlier releases put it before the message
            return at >= 0 and _PLAIN_END(line, line.rfind(b',"uuid":"')) is not None
        if is_closed := _PLAIN_END(line, at) is not None:
            own_end = line[at:]
        return is_closed

    return routine


@cache
def _head(sidechain: bool) -> re.Pattern[bytes]:
    return re.compile(_HEAD % (b"true" if sidechain else b"false", _REPLY, RESULT))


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
