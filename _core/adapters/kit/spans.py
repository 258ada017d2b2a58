"""Citing text that a JSONL file stores in pieces, by the one range of bytes that holds them all."""

from collections.abc import Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...containers.salvage import IsRecord
from ...model.evidence import Cite, Record


class Spans:
    """Reads a file's records, and while `holding` is set keeps the bytes from the current line on."""

    def __init__(self, reader: Reader, path: str, is_record: IsRecord) -> None:
        self.holding = False
        self._reader, self._path, self._is_record = reader, fs.stored(path), is_record
        self._lines: list[bytes] = []
        self._start = 0

    def records(self) -> Iterator[Record]:
        offset = 0
        for number, raw in enumerate(self._reader.lines(self._path), 1):
            if not self.holding:
                self._lines, self._start = [], offset
            self._lines.append(raw)
            yield from self._reader.parse(self._path, number, offset, raw, self._is_record)
            offset += len(raw)

    def cite(self, first: Cite, last: Cite) -> Cite:
        """From one held record to another; only the first, if a line too long to keep lies among them."""
        if first is last or any(type(line) is not bytes for line in self._lines):
            return first
        raw = b"".join(self._lines)[first.offset - self._start : last.offset + last.length - self._start]
        return Cite(first.path, first.line, first.offset, raw)
