"""Rows that wait in a temporary file to be put in order, so that memory does not grow with their texts."""

import marshal
import tempfile
from array import array
from collections.abc import Iterable
from typing import Any

from ..base.errors import Refusal
from . import scratch

_IN_MEMORY = 4 << 20


class RowSpool:
    """The file has no name, and goes when the spool does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._times, self._ranks, self._offsets = array("d"), array("I"), array("Q", [0])

    def __del__(self) -> None:
        self._file.close()

    def add(self, rows: Iterable[tuple[float, bytes]], rank: int) -> None:
        """Each row is a time and marshalled values. `rank` orders rows of equal times, and then the order of adding."""
        try:
            for moment, packed in rows:
                self._offsets.append(self._offsets[-1] + self._file.write(packed))
                self._times.append(moment)
                self._ranks.append(rank)
            self._file.flush()
        except OSError as error:
            raise Refusal(scratch.failure(error)) from None

    def in_order(self, newest_first: bool) -> list[int]:
        numbers = sorted(range(len(self._times)), key=self._ranks.__getitem__)
        numbers.sort(key=self._times.__getitem__)
        return numbers[::-1] if newest_first else numbers

    def row(self, number: int) -> Any:
        self._file.seek(self._offsets[number])
        return marshal.loads(self._file.read(self._offsets[number + 1] - self._offsets[number]))
