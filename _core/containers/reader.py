"""What an adapter reads through. Nothing here raises on bad input: whatever is not read becomes a located problem."""

import contextlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from ..base import limits
from ..base.errors import reason
from ..model.evidence import Cite, Code, Problem, Record
from . import fs
from .streams import exceeds, open_stream, skip_to

if TYPE_CHECKING:
    from .salvage import IsRecord
    from .sqlite import Database

_scan = json.JSONDecoder().raw_decode
_UTF16 = "it was saved as UTF-16; convert it with: iconv -f UTF-16 -t UTF-8"
_MUCH_DAMAGE = "there is more damage in this range than can be listed"
_BATCH, _PIECE, _TEXT_PIECE = 1 << 16, 1 << 20, 16 << 20


class Line(NamedTuple):
    """Where a line starts."""

    number: int = 1
    offset: int = 0


FIRST_LINE = Line()


class Reader:
    def __init__(self, tables: Collection[str] = ()) -> None:
        self.problems: list[Problem] = []
        self.unparsed: list[tuple[Cite, bytes]] = []
        """Bytes that did not parse. They are still searched."""
        self._unparsed_bytes = 0
        self._tables = tables

    def listing(self, folder: str) -> fs.Listing:
        return fs.listing(folder, self.problems)

    def walk(self, folder: str) -> list[str]:
        return list(fs.walk(folder, self.problems))

    def gap(self, where: str | Cite, problem: str, code: Code = "unreadable") -> None:
        """Report something that the store holds, or should hold, and that was not read."""
        self._report(where, problem, True, code)

    def note(self, where: str | Cite, problem: str, code: Code = "note") -> None:
        """Report something odd that left nothing unread."""
        self._report(where, problem, False, code)

    def _report(self, where: str | Cite, problem: str, gap: bool, code: Code) -> None:
        if isinstance(where, str):
            self.problems.append(Problem(where, problem, gap=gap, code=code))
        elif where.line:
            self.problems.append(Problem(where.path, problem, where.line, where.offset, where.length, gap, code))
        else:
            self.problems.append(Problem(where.path, problem, gap=gap, code=code))

    def jsonl(self, path: str, is_record: "IsRecord | None" = None, start: Line = FIRST_LINE) -> Iterator[Record]:
        """Every whole record of a JSONL file, plain or zstd, from a line on.

        `is_record` tells a top-level record from an object nested in one. With it, more is salvaged from damage.
        """
        path = fs.stored(path)
        number, offset = start
        for raw in self.lines(path, start):
            yield from self.parse(path, number, offset, raw, is_record)
            number, offset = number + 1, offset + len(raw)

    def jsonl_at(self, path: str, starts: Iterable[Line], is_record: "IsRecord | None" = None) -> Iterator[Record]:
        """The records on the given lines, which are in ascending order."""
        path, position = fs.stored(path), 0
        if stream := self.open(path):
            with stream, self._guarded(path):
                for number, offset in starts:
                    skip_to(stream, offset if stream.seekable() else offset - position)
                    raw = stream.readline(limits.RECORD_BYTES)
                    position = offset + len(raw)
                    yield from self.parse(path, number, offset, raw, is_record)

    def lines(self, path: str, start: Line = FIRST_LINE) -> Iterator[bytes]:
        """The lines of the file really named `path`, split on LF alone. One over the limit comes as an Oversized."""
        return chain.from_iterable(self.batches(path, start))

    def batches(self, path: str, start: Line = FIRST_LINE) -> Iterator[list[bytes]]:
        """The same lines, several at a time."""
        stream = self.open(path)
        if stream is None:
            return
        limit, size = limits.RECORD_BYTES, 0
        batch: list[bytes] = []
        with stream, self._guarded(path):
            skip_to(stream, start.offset)
            raw = stream.readline(limit)
            if not start.offset and _is_utf16(raw):
                self.gap(path, _UTF16)
                return
            if raw and stream.seekable() and os.fstat(stream.fileno()).st_size < limit:
                yield [raw]
                yield from iter(partial(stream.readlines, _BATCH), [])  # no line of it can be over the limit
                return
            while raw:
                if len(raw) == limit and not raw.endswith(b"\n"):
                    raw = b""
                    raw = Oversized.skipping(stream, limit)
                batch.append(raw)
                if (size := size + len(raw)) > _BATCH:
                    yield batch
                    batch, size = [], 0
                raw = stream.readline(limit)
        if batch:
            yield batch

    def parse(
        self, path: str, number: int, offset: int, raw: bytes, is_record: "IsRecord | None" = None
    ) -> list[Record]:
        """The records on one line: normally exactly one."""
        try:
            body = raw.rstrip(b"\r\n")
            text = body.decode()
            data, end = _scan(text)
            if end == len(text) and isinstance(data, dict):
                return [Record(data, Cite(path, number, offset, body))]
        except (ValueError, RecursionError, MemoryError):
            pass
        body, text, data = b"", "", None
        code: Code = "limit"
        try:
            if not isinstance(raw, Oversized):
                return self._salvage(path, number, offset, raw, is_record)
            why = f"a record over the limit of {limits.RECORD_BYTES >> 20} MiB was skipped"
        except RecursionError:
            why = "a record is nested too deeply and was skipped"
        except MemoryError:
            why, code = "a record was skipped, because there is not enough memory for it", "memory"
        self.problems.append(Problem(path, why, number, offset, len(raw), code=code))
        return []

    def _salvage(self, path: str, number: int, offset: int, raw: bytes, is_record: "IsRecord | None") -> list[Record]:
        from .salvage import pieces

        records, body = [], raw.rstrip(b"\r\n")
        for start, piece, data in pieces(body, is_record):
            known = len(self.problems)
            cite = Cite(path, number, offset + start, piece)
            if data is not None:
                records.append(Record(data, cite))
                if piece.decode("utf-8", "ignore").encode() != piece:
                    self.gap(cite, "a record holds bytes that are not UTF-8; they are shown as U+FFFD", "damaged")
            elif not piece.strip(b"\0 "):
                self.gap(cite, "a run of NUL bytes, where a crash may have lost a record", "damaged")
            else:
                self._unparsed_bytes += len(piece) + 300
                if self._unparsed_bytes < limits.UNPARSED_BYTES:
                    self.unparsed.append((cite, piece))
                if start + len(piece) == len(raw) and piece.lstrip().startswith(b"{"):
                    self.gap(cite, "the last record is cut short", "tail")
                else:
                    self.gap(cite, "these bytes are not a whole JSON record", "damaged")
            if known >= limits.PROBLEMS and len(self.problems) > known:
                self._fold_problems(known)
        return records

    def _fold_problems(self, start: int) -> None:
        """In a file that is nearly all damage, one warning stands for the rest, from its first byte to its last."""
        first, last = self.problems[start - 1], self.problems[-1]
        if first.problem == _MUCH_DAMAGE and first.path == last.path:
            start -= 1
        first = self.problems[start]
        length = (last.offset or 0) + (last.length or 0) - (first.offset or 0)
        self.problems[start:] = [first._replace(problem=_MUCH_DAMAGE, length=length, code="damaged")]

    def document(self, path: str, lists: Collection[str] | None = (), *, required: bool = True) -> Record | None:
        """A JSON document, cited whole; None if it cannot be opened.

        Each top-level key in `lists` holds a list of Records, cited one by one. So does the key "" when the document
        is itself a list. With None, the objects in every top-level list are Records. A file that is absent is a
        problem only if it is `required`.
        """
        from . import documents

        with self._whole(path, required, documents.WINDOW) as opened:
            if opened:
                path, start, stream = opened
                if _is_utf16(start):
                    self.gap(path, _UTF16)
                    return None
                parsed = documents.Document(path, start, stream, lists, self.problems)
                if parsed.unparsed and lists != ():
                    self.unparsed.append(parsed.unparsed)
                return Record(parsed.data, parsed.cite)
        return None

    def settings(self, path: str) -> dict[str, Any]:
        """An optional side file's top-level object; empty if it is absent."""
        record = self.document(path, required=False)
        return record.data if record else {}

    def blob(self, path: str, *, required: bool = True) -> tuple[bytes, Cite] | None:
        """A whole file's bytes, with their citation."""
        known = len(self.problems)
        with self._whole(path, required, _PIECE) as opened:
            if opened:
                path, start, stream = opened
                raw = start + stream.read()
                return (raw, Cite(path, 1, 0, raw)) if len(self.problems) == known else None
        return None

    @contextlib.contextmanager
    def _whole(self, path: str, required: bool, first: int) -> Iterator[tuple[str, bytes, BinaryIO] | None]:
        """A file's real name, its first bytes and the stream of the rest; None if it is absent or over the limit."""
        with contextlib.ExitStack() as stack:
            found = None
            if (required or fs.exists(path)) and (stream := self.open(path := fs.stored(path))):
                stack.enter_context(stream)
                with self._guarded(path):
                    start = stream.read(first)
                    if len(start) == first and exceeds(path, limits.DOCUMENT_BYTES):
                        why = f"a file over the limit of {limits.DOCUMENT_BYTES >> 20} MiB was skipped"
                        self.gap(path, why, "limit")
                    else:
                        found = path, start, stream
            with self._guarded(path):
                yield found

    @contextlib.contextmanager
    def _guarded(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.gap(path, f"reading stopped: {reason(error)}")
        except MemoryError:
            self.gap(path, "reading stopped: there is not enough memory", "memory")

    def text(self, path: str) -> Iterator[tuple[str, Cite]]:
        """A text file of any size: whole, or if it is very large in pieces that end at a line end."""
        return ((raw.decode("utf-8", "replace"), cite) for raw, cite in self.pieces(path))

    def pieces(self, path: str) -> Iterator[tuple[bytes, Cite]]:
        """The bytes of `text`."""
        path, number, offset = fs.stored(path), 1, 0
        if stream := self.open(path):
            with stream, self._guarded(path):
                while raw := stream.read(_TEXT_PIECE) + stream.readline(_TEXT_PIECE):
                    yield raw, Cite(path, number, offset, raw)
                    number, offset = number + raw.count(b"\n"), offset + len(raw)

    def database(self, path: str) -> "Database | None":
        """A SQLite database, of which only the adapter's declared tables can be read."""
        import sqlite3

        from .sqlite import Database

        path = fs.stored(path)
        try:
            return Database(path, self._tables, self.problems)
        except (OSError, sqlite3.Error, UnicodeError) as error:
            self.gap(path, f"cannot open the database: {reason(error)}")
            return None

    def open(self, path: str) -> BinaryIO | None:
        """The stream of the file really named `path`."""
        try:
            return open_stream(path, self.problems)
        except (OSError, ValueError) as error:
            self.gap(path, f"cannot open it: {reason(error)}")
            return None


class Oversized(bytes):
    """Stands for a line that was too long to keep: it holds nothing, and its len() is the line's."""

    size = 0

    @classmethod
    def skipping(cls, stream: BinaryIO, consumed: int) -> "Oversized":
        line = cls()
        line.size = consumed
        while rest := stream.readline(1 << 20):
            line.size += len(rest)
            if rest.endswith(b"\n"):
                break
        return line

    def __len__(self) -> int:
        return self.size


def _is_utf16(start: bytes) -> bool:
    return start.startswith((b"\xff\xfe", b"\xfe\xff", b'{\0"\0', b'\0{\0"'))
