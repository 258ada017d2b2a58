"""Reading a large transcript without parsing the lines that a question does not need.

Nearly all bytes are in two kinds of routine line: the model's own messages, and plain tool results. A line is skipped
only if its bytes prove it to be one such record, whole and alone; anything else, however odd, is parsed. A turn that
turns out to be needed in full is read again.
"""

import re
from collections.abc import Iterator
from typing import Any

from _core.adapters.context import Context
from _core.containers import fs
from _core.containers.reader import Line
from _core.evidence import Record
from _core.times import epoch

_ROUTINE = re.compile(
    rb'\{"parentUuid":"[^"]*","isSidechain":false,(?:"\w+":"[^"]*",)*+"message":\{(?:"(?!role)\w+":"[^"]*",)*+"role":"'
    rb'(?:(assistant)"|user","content":\[\{(?:"tool_use_id":"[^"]*",)?"type":"tool_result")'
).match
_TIME = re.compile(
    rb'(?:[^e]\}\]\}|false\}\]\}|(\}\}|"assistant"|null\}|"req_\w+")),"uuid":"[^"]*","timestamp":"(\d{4}-[-\d]{5}T[:.\d]{12}Z)"'
    rb'(?!,"toolUseResult":\{"(?:questions|answers)")'
).search
_SECOND_RECORD = b'{"parentUuid":'
_PASTE = b"<pasted_content id="
_COPY = b'{"type":"api-request-blob",'


def is_record(data: dict[str, Any]) -> bool:
    return "type" in data and any(key in data for key in ("uuid", "sessionId", "leafUuid", "messageId"))


def records(path: str, context: Context, own_id: str) -> Iterator[Record]:
    """The records of a main transcript that the context's focus needs, and possibly more."""
    if not context.shortcuts or context.focus == "all" or context.focus == "text" and context.may_match is None:
        return context.jsonl(path, is_record)
    return _Skim(fs.stored(path), context, own_id).records()


class _Skim:
    def __init__(self, path: str, context: Context, own_id: str) -> None:
        self._path, self._context, self._own_id = path, context, own_id

    def records(self) -> Iterator[Record]:
        path, context = self._path, self._context
        parse, may_match, replies = context.parse, context.may_match, context.focus == "usage"
        held: list[Record] = []  # the parsed records of the current turn
        turn, wanted = Line(), False  # where that turn starts, and whether all of it is needed
        skipping, earliest, latest = False, b"~", b""
        last_skipped = None
        number, end = 0, 0
        for raw in context.lines(path):
            number, offset, end = number + 1, end, end + len(raw)
            if may_match and not wanted and (may_match(raw) or _PASTE in raw):
                wanted = True
            if skipping and (head := _ROUTINE(raw)) and not (replies and head[1]):
                at = raw.find(b'","timestamp":"', head.end())
                stamp = _TIME(raw, at - 90, at + 80) if at > 0 else None
                if (
                    stamp
                    and bool(stamp[1]) == bool(head[1])
                    and raw.endswith(b'"}\n')
                    and raw.find(_SECOND_RECORD, 1) < 0
                    and b"\0" not in raw
                    and (
                        head[1]
                        or raw.find(b'"type":"text"', 0, at) < 0
                        and raw.find(b'"is_error":true', at - 130, at) < 0
                    )
                ):
                    time = stamp[2]
                    if time > latest:
                        latest = time
                    if time < earliest:
                        earliest = time
                    last_skipped = (number, offset, raw)
                    continue
            elif (
                raw.startswith(_COPY)
                and raw.endswith(b"}\n")
                and raw.count(b'"sessionId":') < 2
                and _SECOND_RECORD not in raw
            ):
                continue
            found = parse(path, number, offset, raw, is_record)
            if found and "uuid" in (data := found[0].data):
                last_skipped = None
                if skipping and _opens_turn(data):
                    yield from self._again(turn, offset) if wanted else held
                    turn, held, wanted = Line(number, offset), [], bool(may_match and (may_match(raw) or _PASTE in raw))
                if not skipping or data.get("sessionId") != self._own_id:
                    skipping = self._is_own_reply(data)
            if b'"queue-operation"' in raw:  # what became of a queued prompt shows in the routine lines that follow
                skipping = False
            held += found
            if len(held) > 500 and not wanted and not may_match and context.focus != "ending":
                yield from held
                held = []
        if wanted or context.focus == "ending":
            yield from self._again(turn, end)
        else:
            yield from held
            if last_skipped:
                yield from parse(path, *last_skipped, is_record)
        for time in (earliest, latest):
            context.facts.saw(epoch(time.decode()))

    def _is_own_reply(self, data: dict[str, Any]) -> bool:
        """Until the session's first reply of its own, routine lines may be a fork's copies, and they name the model."""
        message = data.get("message")
        real = data.get("type") == "assistant" and isinstance(message, dict) and message.get("model") != "<synthetic>"
        return (
            real and data.get("requestSessionId", data.get("sessionId")) == self._own_id and not data.get("isSidechain")
        )

    def _again(self, start: Line, end: int) -> Iterator[Record]:
        context, (number, offset) = self._context, start
        scraps, known = len(context.scraps), {cite.offset for cite, _ in context.scraps if cite.path == self._path}
        for raw in context.lines(self._path, start):
            if offset >= end:
                break
            yield from context.parse(self._path, number, offset, raw, is_record)
            number, offset = number + 1, offset + len(raw)
        context.scraps[scraps:] = [scrap for scrap in context.scraps[scraps:] if scrap[0].offset not in known]


def _opens_turn(data: dict[str, Any]) -> bool:
    """Whether a record is certainly a new prompt to the model. Missing one only makes a turn longer."""
    message = data.get("message")
    if data.get("type") != "user" or not isinstance(message, dict) or data.get("isSidechain") is not False:
        return False
    text, origin = message.get("content"), data.get("origin")
    return (
        isinstance(text, str)
        and text[:1].isalnum()
        and not text.startswith(("Caveat", "Unknown", "Stop hook", "Base dir", "This session"))
        and (origin is None or origin == {"kind": "human"})
        and not any(key in data for key in ("isMeta", "isCompactSummary", "sourceToolUseID"))
        and data.get("promptSource") != "system"
    )
