"""The rows of the message tables, in order. Parts are fetched for many messages at once, and parsed on demand."""

import re
from collections import defaultdict
from operator import itemgetter, lt
from typing import Any

from ...base.bytescan import contains
from ...base.times import epoch
from ...containers.sqlite import Database, stored_bytes
from ...model.evidence import Cite
from ..kit.context import Context
from ..kit.fields import Fields
from ..kit.values import integer

Row = tuple[Any, ...]
"""The values of `columns`, with text as bytes."""
DATA, ID, TIME, SEQUENCE, EXTRA = range(5)
_WINDOW, _WINDOW_BYTES = 256, 8 << 20
_TIMED_ID = re.compile(rb"prt_[0-9a-f]{12}")


class Part(Fields):
    """A stored object, with its citation."""

    __slots__ = ("cite",)

    def __init__(self, data: dict[str, Any], cite: Cite) -> None:
        self.update(data)
        self.cite = cite


def columns(database: Database, table: str, extra: str) -> list[str]:
    """What to select for a Row. A release may lack any of these columns."""
    known = database.columns(table)
    wanted = ("data", "id", "time_created", "sequence" if "sequence" in known else "seq", extra)
    return [column if column in known else "NULL" for column in wanted]


def text(value: Any) -> Any:
    return value.decode("utf-8", "surrogateescape") if type(value) is bytes else value


def in_order(rows: list[Row]) -> list[Row]:
    """By sequence, time and id. Nearly always there is no sequence, and the times rise as the rows come."""
    times = [row[TIME] for row in rows if row[SEQUENCE] is None and type(row[TIME]) is int]
    in_milliseconds = len(times) == len(rows) > 0 and times[0] > 1e12 and times[-1] < 4e12
    return rows if in_milliseconds and all(map(lt, times, times[1:])) else sorted(rows, key=_order)


def _order(row: Row) -> tuple[bool, int, float, str]:
    sequence = integer(row[SEQUENCE])
    return sequence is None, sequence or 0, epoch(text(row[TIME])) or 0, str(text(row[ID]))


def parsed(database: Database, table: str, id: Any, data: Any, context: Context) -> Part | None:
    record = database.record(table, "id", id, "data", data)
    if record is None:
        raw = stored_bytes(data)
        context.unparsed.append((database.cite(table, "id", id, "data", raw), raw))
    return record and Part(*record)


class Parts:
    """The parts of one session's messages. Only those of a window of messages are held."""

    def __init__(self, database: Database, context: Context, messages: list[Any]) -> None:
        self._database, self._context, self._messages = database, context, messages
        self._columns = columns(database, "part", "message_id")
        self._window = self._singly = range(0)
        self._rows: dict[bytes, list[Row]] = {}
        self._bytes = b""
        self._present: dict[tuple[bytes, ...], list[bytes]] = {}

    def of(self, index: int, wanted: tuple[bytes, ...]) -> list[Part]:
        """Ids give the order: a migrated part's time is that of the migration."""
        if index not in self._window:
            self._move_to(index)
        if wanted and wanted not in self._present:
            self._bytes = self._bytes or b"\n".join([row[DATA] for rows in self._rows.values() for row in rows])
            self._present[wanted] = [marker for marker in wanted if contains(self._bytes, marker)]
        if wanted and not self._present[wanted]:
            return []
        rows = self._rows.get(stored_bytes(self._messages[index]), [])
        if wanted:
            rows = list({row[ID]: row for mark in self._present[wanted] for row in rows if mark in row[DATA]}.values())
        if len(rows) > 1:
            by_id = self._columns[SEQUENCE] != "sequence" and all(_TIMED_ID.match(stored_bytes(r[ID])) for r in rows)
            rows = sorted(rows, key=itemgetter(ID) if by_id else _order)
        database, context = self._database, self._context
        return [part for row in rows if (part := parsed(database, "part", text(row[ID]), row[DATA], context))]

    def _move_to(self, index: int) -> None:
        """Where a window is too large to hold, or has a damaged page, its messages are fetched one by one."""
        if index not in self._singly:
            start = index - index % _WINDOW
            if self._fetch(range(start, start + _WINDOW)):
                return
            self._singly = self._window
        self._fetch(range(index, index + 1))

    def _fetch(self, window: range) -> bool:
        self._window, self._rows, self._bytes, self._present = window, defaultdict(list), b"", {}
        messages, failures, size = self._messages[window.start : window.stop], self._database.failures, 0
        query = f"SELECT {', '.join(self._columns)} FROM part WHERE message_id IN ({','.join('?' * len(messages))})"
        for batch in self._database.batches(query, messages):
            if size > _WINDOW_BYTES and len(window) > 1:
                return False
            for row in batch:
                if type(row[DATA]) is not bytes or type(row[EXTRA]) is not bytes:
                    row = (stored_bytes(row[DATA]), row[ID], row[TIME], row[SEQUENCE], stored_bytes(row[EXTRA]))
                self._rows[row[EXTRA]].append(row)
                size += len(row[DATA])
        return self._database.failures == failures
