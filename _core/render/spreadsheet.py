"""CSV that a spreadsheet opens as it is meant: in UTF-8, and with no cell that runs as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .table import cell

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel takes the file for one in a local code page


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """One line for each row, without its line end. An unknown value is an empty cell, and numbers stay numbers."""
    yield _BYTE_ORDER_MARK + _line(header)
    yield from map(_line, rows)


def _line(values: Sequence[Any]) -> str:
    """Every text is quoted, since where lists are separated by semicolons, a bare one would begin another cell."""
    out = io.StringIO()
    cells = [value if type(value) in (int, float) else "" if value is None else cell(value) for value in values]
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(cells)
    return out.getvalue()
