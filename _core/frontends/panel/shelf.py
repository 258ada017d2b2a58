"""One session's events, kept for paging: a small index in memory, and the rows in a temporary file with no name."""

import marshal
import sys
import tempfile
import threading
import weakref
import zlib
from typing import NamedTuple

from ...model.answer import Row
from ...model.events import Marks
from ...model.evidence import sha256

_IN_MEMORY = 4 << 20
_COMPRESS_FROM = 4096


class Entry(NamedTuple):
    kind: str
    agent: str | None
    time: float | None
    anchor: str
    call_id: str | None
    marks: Marks
    start: int
    length: int


def anchor(cite: Row) -> str:
    """A short name for a citation, by which an address can point to a record without holding its path."""
    return sha256(ascii(sorted(cite.items())).encode())[:16]


class Shelf:
    """One thread adds to it while others read."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.unnumbered: dict[str, Entry] = {}
        """By anchor, the records that only say something of a file. They are cited, but are in no timeline."""
        self._file = _spool()
        self._end = 0
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, row: Row, time: float | None, marks: Marks) -> None:
        data = marshal.dumps(row)
        data = b"z" + zlib.compress(data, 1) if len(data) >= _COMPRESS_FROM else b"-" + data
        with self._lock:
            self._file.seek(self._end)
            self._file.write(data)
        agent = row["agent"] and sys.intern(row["agent"])
        entry = Entry(row["kind"], agent, time, anchor(row["cite"]), row["call_id"], marks, self._end, len(data))
        if row["n"]:
            self.entries.append(entry)
        else:
            self.unnumbered[entry.anchor] = entry
        self._end += len(data)

    def row(self, entry: Entry) -> Row:
        with self._lock:
            self._file.seek(entry.start)
            data = self._file.read(entry.length)
        row: Row = marshal.loads(zlib.decompress(data[1:]) if data[:1] == b"z" else data[1:])
        return row | {"inherited": entry.marks.inherited, "abandoned": entry.marks.abandoned, "anchor": entry.anchor}


def _spool() -> "tempfile.SpooledTemporaryFile[bytes]":
    return tempfile.SpooledTemporaryFile(_IN_MEMORY, prefix="session-forensics-")
