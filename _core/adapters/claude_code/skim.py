"""Reading a large transcript without parsing the lines that a question does not need.

Nearly all bytes are in two kinds of routine line: the model's own messages, and plain tool results. A line is skipped
only if its bytes show it to be one such record, whole and alone; anything else, however odd, is parsed. A turn that
turns out to be needed in full is read again.

Quotes inside a JSON string are escaped, so each byte pattern here can only match a record's own structure.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from ...base.bytescan import contains
from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Line
from ...model.events import Facts
from ...model.evidence import Record
from ..kit.context import Context

_TIME = rb',"uuid":".{36}","timestamp":"(20[-0-9]{8}T[:.0-9]{12}Z)"'
_STRING = rb'"[^"]*+(?:(?<=\\)"[^"]*+)*+"'  # one that ends in a backslash overruns, and then what follows cannot match
_ROUTINE = re.compile(
    rb'\{"parentUuid":"[^"]*+","isSidechain":false,(?:"[^"]++":"[^"]*+",)*+"message":\{(?:'
    rb'(?:"model":"[^"<]*+",)?"id":"([^"]++)",(?:"type":"message",)?"role":"assistant"|'
    rb'"role":"user","content":\[\{(?:"tool_use_id":"[^"]*+",)?"type":"tool_result","content":%b'
    rb'(?:,"is_error":false)?(?:,"tool_use_id":"[^"]*+")?\}\]\}%b(?!,"toolUseResult":\{"(?:questions|answers|status)"))'
    % (_STRING, _TIME)
).match
"""Group 1 is a reply's id, and group 2 a result's time."""
_REPLY_TIME = re.compile(_TIME).match
_STAMP = b'","timestamp":"'
_UUID = len(',"uuid":"') + 36
_ANSWERED = re.compile(rb'"tool_use_id":("[^"]+")').search
_SPEAKS = re.compile(
    rb'"assistant",(?:"model":"[^"<]*",)?"content":\[\{"type":"(?:tool_use"|text","text":"[^"])'
).search
_SCANNED_TOGETHER = 32
_RECORD = b'{"parentUuid":'
_COPY = b'{"type":"api-request-blob",'
_PASTE = b"<pasted_content id="

RawLine = tuple[int, int, bytes]
"""Number, offset and bytes."""


def is_record(data: dict[str, Any]) -> bool:
    return "type" in data and any(key in data for key in ("uuid", "sessionId", "leafUuid", "messageId"))


def needs_anchors(facts: Facts) -> bool:
    """Before 2.1 a title is stored in another session's file, under the id of this one's last record."""
    return not (facts.version or "").startswith("2.1") or bool(facts.titles_for)


def records(path: str, context: Context, own_id: str) -> Iterator[Record]:
    """The records of a main transcript that the context's focus needs, and possibly more."""
    if not context.shortcuts or context.focus == "all" or context.focus == "text" and context.may_match is None:
        return context.jsonl(path, is_record)
    return _Skim(fs.stored(path), context, own_id).records()


class _Skim:
    def __init__(self, path: str, context: Context, own_id: str) -> None:
        self._path, self._context, self._own_id = path, context, own_id
        self._skipping = False
        """Not before the first own reply: what precedes it may be a fork's copy, and it names the model."""
        self._wanted = False
        """Whether all of the current turn is needed."""
        self._unscanned: list[bytes] = []
        self._end = 0
        self._skipped: deque[RawLine] = deque(maxlen=8)
        """The last routine lines."""

    def records(self) -> Iterator[Record]:
        path, context = self._path, self._context
        by_turn = context.focus in ("ending", "text")
        turn, held, last_chained = Line(), list[Record](), 0
        for number, offset, raw in self._notable_lines():
            found = context.parse(path, number, offset, raw, is_record)
            data = found[0].data if found else {}
            if "uuid" in data:
                last_chained = number
                if by_turn and self._skipping and _opens_turn(data):
                    yield from self._again(turn, offset) if self._is_wanted() else held
                    turn, held, self._wanted = Line(number, offset), [], False
                if not self._skipping or data.get("sessionId") != self._own_id:
                    self._skipping = self._is_own_reply(data)
            if len(found) != 1 or data.get("type") == "queue-operation":
                self._skipping = False  # what became of a queued prompt shows in the routine lines that follow
            if by_turn:
                self._consider(raw)
                held += found
            else:
                yield from found
        if context.focus == "ending":
            yield from self._again(turn, self._end, self._bears_on_ending({record.cite.line for record in held}))
        elif self._is_wanted():
            yield from self._again(turn, self._end)
        else:
            yield from held
            if needs_anchors(context.facts) and self._skipped and self._skipped[-1][0] > last_chained:
                yield from context.parse(path, *self._skipped[-1], is_record)

    def _bears_on_ending(self, notable: set[int]) -> Callable[[int, bytes], bool]:
        """Once a call has its result and the model has gone on, earlier routine lines matter only for their text."""
        settled = 0
        for (call, result), (_, reply) in pairwise(pairwise(self._skipped)):
            answered = _ANSWERED(result[2])
            asked = answered and b'{"type":"tool_use","id":' + answered[1] in call[2]
            if asked and reply[0] == call[0] + 2 and _SPEAKS(reply[2]):
                settled = call[0]
        return lambda number, raw: number >= settled or number in notable or b'"type":"text"' in raw

    def _notable_lines(self) -> Iterator[RawLine]:
        """Every line but the routine ones, whose times are noted. For usage, also the last line of each reply.

        This loop is most of the time of a cold listing, which is why it is written out in one piece.
        """
        context, skipped = self._context, self._skipped.append
        searching, replies = context.may_match is not None, context.focus == "usage"
        earliest, latest, reply_id = b"~", b"", None
        reply: RawLine | None = None
        end = 0
        for number, raw in enumerate(context.lines(self._path), 1):
            offset = end
            end += len(raw)
            time = None
            if self._skipping and (head := _ROUTINE(raw)) and raw.endswith(b'"}\n') and 0 not in raw:
                id, time = head.groups()
                if raw.find(_RECORD, head.end()) > 0:
                    time = None
                elif id and (stamp := _REPLY_TIME(raw, raw.rfind(_STAMP) - _UUID)):
                    time = stamp[1]
            if time:
                if time > latest:
                    latest = time
                if time < earliest:
                    earliest = time
                if searching:
                    self._consider(raw)
                if replies and id:
                    if reply and id != reply_id:
                        yield reply
                    reply, reply_id = (number, offset, raw), id
                skipped((number, offset, raw))
            elif not (raw.startswith(_COPY) and _is_lone_copy(raw)):
                if reply:
                    yield reply
                    reply = None
                yield number, offset, raw
        if reply:
            yield reply
        self._end = end
        for time in (earliest, latest):
            context.facts.saw(epoch(time.decode()))

    def _consider(self, raw: bytes) -> None:
        """Take a line of the turn in a search. Lines are scanned several at a time, which is much quicker."""
        if self._context.may_match and not self._wanted:
            self._unscanned.append(raw)
            if len(self._unscanned) >= _SCANNED_TOGETHER or len(raw) > 1 << 20:
                self._is_wanted()

    def _is_wanted(self) -> bool:
        may_match, lines, self._unscanned = self._context.may_match, self._unscanned, []
        if may_match and lines:
            block = b"".join(lines)
            self._wanted = contains(block, _PASTE) or may_match(block) and any(map(may_match, lines))
        return self._wanted

    def _is_own_reply(self, data: dict[str, Any]) -> bool:
        message = data.get("message")
        real = data.get("type") == "assistant" and isinstance(message, dict) and message.get("model") != "<synthetic>"
        own = data.get("requestSessionId", data.get("sessionId")) == self._own_id and "forkedFrom" not in data
        return real and own and not data.get("isSidechain")

    def _again(self, start: Line, end: int, keep: Callable[[int, bytes], bool] | None = None) -> Iterator[Record]:
        """The records from a line to an offset, with no damage reported twice."""
        context, (number, offset) = self._context, start
        scraps, known = len(context.scraps), {cite.offset for cite, _ in context.scraps if cite.path == self._path}
        for raw in context.lines(self._path, start):
            if offset >= end:
                break
            if keep is None or keep(number, raw):
                yield from context.parse(self._path, number, offset, raw, is_record)
            number, offset = number + 1, offset + len(raw)
        context.scraps[scraps:] = [scrap for scrap in context.scraps[scraps:] if scrap[0].offset not in known]


def _is_lone_copy(raw: bytes) -> bool:
    return raw.endswith(b"}\n") and raw.count(b'"sessionId":') < 2 and _RECORD not in raw and 0 not in raw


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
        and data.keys().isdisjoint(("isMeta", "isCompactSummary", "sourceToolUseID"))
        and data.get("promptSource") != "system"
    )
