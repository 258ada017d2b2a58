"""JSON documents whose list items are records, each cited by its own bytes.

A document is read through a window, so a large one costs the memory of its values and not that of its text too.
"""

import codecs
import re
from collections.abc import Collection
from json import JSONDecodeError
from typing import Any, BinaryIO

from ..base import limits
from ..model.evidence import Cite, Problem, Record
from .salvage import DECODER, FILLER

WINDOW = 1 << 20
_LOOKAHEAD = 12  # more than an escape, a keyword or an exponent that the window's edge may have cut
_STRUCTURE = re.compile(r'\\.?|["\[\]{}]', re.DOTALL)
_SKIPPED = object()


class _StreamCite(Cite):
    """Cites the whole of a file that is never whole in memory."""

    __slots__ = ()

    def __init__(self, path: str, length: int, digest: str) -> None:
        super().__init__(path, 1, 0, b"")
        self.length, self._digest = length, digest


class _Window:
    """The part of a stream's text that is in memory, and a position in it."""

    def __init__(self, path: str, start: bytes, stream: BinaryIO) -> None:
        self._path, self._stream, self._start = path, stream, start
        self._decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        self.ended = len(start) < WINDOW
        self.text, self.at, self.size = self._decode(start, self.ended), 0, len(start)
        self._mark = (0, 0, 1)  # a position in the text, with its byte offset and line
        self._hash = None
        if not self.ended:
            import hashlib

            self._hash = hashlib.sha256(start)

    def extend(self) -> bool:
        """Drop what is before the position and read on. False at the end of the stream."""
        if self.ended or not self._hash:
            return False
        self._mark = (0, *self.place())
        self.text, self.at = self.text[self.at :], 0
        raw = self._stream.read(max(WINDOW, min(len(self.text), limits.RECORD_BYTES - len(self.text))))
        self._hash.update(raw)
        self.size, self.ended = self.size + len(raw), not raw
        self.text += self._decode(raw, self.ended)
        return True

    def place(self) -> tuple[int, int]:
        """The position's byte offset and line."""
        position, offset, line = self._mark
        passed = self.text[position : self.at]
        self._mark = (self.at, offset + len(_encoded(passed)), line + passed.count("\n"))
        return self._mark[1:]

    def cite(self, raw: bytes) -> Cite:
        """Cite the bytes at the position. In a large document they are hashed at once, and so not kept."""
        offset, line = self.place()
        cite = Cite(self._path, line, offset, raw)
        if self._hash:
            _ = cite.sha256
        return cite

    def finish(self) -> Cite:
        """Pass over what is left, and cite the whole."""
        self.at = len(self.text)
        while self.size <= limits.DOCUMENT_BYTES and self.extend():
            self.at = len(self.text)
        if self._hash:
            return _StreamCite(self._path, self.size, self._hash.hexdigest())
        return Cite(self._path, 1, 0, self._start)


class Document:
    """Parses one document, of which the first WINDOW bytes are `start`.

    What precedes damage is kept, and the rest becomes `unparsed`. A value past a limit is skipped alone.
    """

    def __init__(
        self, path: str, start: bytes, stream: BinaryIO, lists: Collection[str] | None, problems: list[Problem]
    ) -> None:
        self._path, self._lists, self._problems = path, lists or (), problems
        self._any_list = lists is None
        self._window = _Window(path, start, stream)
        self.data: dict[str, Any] = {}
        self.unparsed: tuple[Cite, bytes] | None = None
        try:
            self._parse()
        except ValueError:
            self._give_up()
        self.cite = self._window.finish()

    def _parse(self) -> None:
        if self._take("["):
            self._items("")
        elif self._take("{"):
            while not self._take("}"):
                self._member()
        else:
            raise ValueError
        if self._take("") and self._window.at < len(self._window.text):
            raise ValueError

    def _member(self) -> None:
        key, end = self._value()
        if not isinstance(key, str):
            raise ValueError
        self._window.at = end
        if not self._take(":"):
            raise ValueError
        if self._take("") and (self._any_list or key in self._lists) and self._take("["):
            self._items(key)
            return
        value, end = self._value()
        if key in self._lists:
            self.data.setdefault(key, [])
            if value and value is not _SKIPPED:
                self._refuse(end, f"{key!r} is not a list of records")
        elif value is not _SKIPPED:
            self.data[key] = value
        self._window.at = end

    def _items(self, key: str) -> None:
        window, records = self._window, self.data.setdefault(key, [])
        while not self._take("]"):
            value, end = self._value()
            if isinstance(value, dict):
                records.append(Record(value, window.cite(_encoded(window.text[window.at : end]))))
            elif self._any_list and value is not _SKIPPED:
                records.append(value)
            elif value is not None and value is not _SKIPPED:
                self._refuse(end, "a list item is not a record")
            window.at = end

    def _take(self, token: str) -> bool:
        window = self._window
        while True:
            filler = FILLER.match(window.text, window.at)
            window.at = filler.end() if filler else window.at
            if window.at < len(window.text) or not window.extend():
                break
        found = window.text.startswith(token, window.at)
        window.at += len(token) * found
        return found

    def _value(self) -> tuple[Any, int]:
        """The value at the position, and where it ends."""
        window = self._window
        while True:
            try:
                value, end = DECODER.raw_decode(window.text, window.at)
                if window.ended or end + _LOOKAHEAD < len(window.text):
                    return value, end
            except JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos + _LOOKAHEAD >= len(window.text)
                if window.ended or not cut:
                    raise
            except RecursionError:
                return self._skip("a value is nested too deeply and was skipped")
            if len(window.text) - window.at >= limits.RECORD_BYTES:
                return self._skip(f"a value over the limit of {limits.RECORD_BYTES >> 20} MiB was skipped")
            window.extend()

    def _skip(self, why: str) -> tuple[Any, int]:
        """Pass over a string, list or object by its brackets alone."""
        window, depth, quoted, escaped = self._window, 0, False, False
        offset, line = window.place()
        while True:
            start, window.at = window.at + escaped, len(window.text)
            escaped = start > window.at
            for match in _STRUCTURE.finditer(window.text, start):
                token = match[0]
                escaped, quoted = token == "\\", quoted != (token == '"')
                depth += 0 if quoted else (token in "[{") - (token in "]}")
                if not depth and not quoted:
                    window.at = match.end()
                    break
            if not depth and not quoted or not window.extend():
                break
        self._problems.append(Problem(self._path, why, line, offset, window.place()[0] - offset, code="limit"))
        return _SKIPPED, window.at

    def _refuse(self, end: int, why: str) -> None:
        offset, line = self._window.place()
        length = len(_encoded(self._window.text[self._window.at : end]))
        if len(self._problems) > limits.PROBLEMS and (last := self._problems[-1])[:2] == (self._path, why):
            self._problems[-1] = last._replace(length=offset + length - (last.offset or 0))
        else:
            self._problems.append(Problem(self._path, why, line, offset, length, code="damaged"))

    def _give_up(self) -> None:
        window = self._window
        while len(window.text) - window.at < limits.UNPARSED_BYTES and window.extend():
            pass
        raw = _encoded(window.text[window.at : window.at + limits.UNPARSED_BYTES])
        cite, _ = self.unparsed = window.cite(raw), raw
        why, length = "the JSON is damaged or cut short from here on", window.finish().length - cite.offset
        self._problems.append(Problem(self._path, why, cite.line, cite.offset, length, code="damaged"))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
