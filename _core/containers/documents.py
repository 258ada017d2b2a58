"""JSON documents whose list items are records, each cited by its own bytes."""

import json
import re
from collections.abc import Collection
from typing import Any

from _core.evidence import Cite, Problem, Record

_DECODER = json.JSONDecoder(strict=False)
_FILLER = re.compile(r"[\s,\ufeff]*")
_COLON = re.compile(r"\s*:\s*")


class Document:
    """Parses one document. What precedes damage is kept, and the rest becomes `scrap`."""

    def __init__(self, path: str, raw: bytes, lists: Collection[str], problems: list[Problem]) -> None:
        self._path, self._raw, self._lists, self._problems = path, raw, lists, problems
        self._text = raw.decode("utf-8", "surrogateescape")
        self._at = 0
        self._mark = (0, 0, 1)  # a position in the text, with its byte offset and line
        self.data: dict[str, Any] = {}
        self.scrap: tuple[Cite, bytes] | None = None
        try:
            self._parse()
        except RecursionError:
            self._give_up("it is nested too deeply", "limit")
        except ValueError:
            self._give_up("the JSON is damaged or cut short from here on", "damaged")

    def _parse(self) -> None:
        if self._take("["):
            self._items("")
        elif self._take("{"):
            while not self._take("}"):
                self._member()
        else:
            raise ValueError
        if not self._take("") or self._at < len(self._text):
            raise ValueError

    def _member(self) -> None:
        key, end = _DECODER.raw_decode(self._text, self._at)
        colon = _COLON.match(self._text, end)
        if not isinstance(key, str) or not colon:
            raise ValueError
        self._at = colon.end()
        if key in self._lists and self._take("["):
            self._items(key)
        else:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
            self.data[key] = [] if key in self._lists else value

    def _items(self, key: str) -> None:
        records = self.data[key] = []
        while not self._take("]"):
            value, end = _DECODER.raw_decode(self._text, self._at)
            cite, _ = self._cite(end)
            if isinstance(value, dict):
                records.append(Record(value, cite))
            elif value is not None:
                self._problems.append(
                    Problem(
                        self._path, "a list item is not a record", cite.line, cite.offset, cite.length, code="damaged"
                    )
                )
            self._at = end

    def _take(self, token: str) -> bool:
        filler = _FILLER.match(self._text, self._at)
        self._at = filler.end() if filler else self._at
        found = self._text.startswith(token, self._at)
        self._at += len(token) * found
        return found

    def _cite(self, end: int) -> tuple[Cite, bytes]:
        position, offset, line = self._mark
        passed = self._text[position : self._at]
        offset, line = offset + len(passed.encode("utf-8", "surrogateescape")), line + passed.count("\n")
        self._mark = (self._at, offset, line)
        raw = self._text[self._at : end].encode("utf-8", "surrogateescape")
        return Cite(self._path, line, offset, raw), raw

    def _give_up(self, why: str, code: str) -> None:
        cite, _ = self.scrap = self._cite(len(self._text))
        self._problems.append(Problem(self._path, why, cite.line, cite.offset, cite.length, code=code))
