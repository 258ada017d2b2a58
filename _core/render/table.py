"""Listings: aligned columns on a terminal, TSV with the ref first when piped."""

import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..base.text import unbroken
from ..model.answer import Row


class Aside(str):
    """A line that goes to stderr, so that stdout holds only rows."""


def on_terminal() -> bool:
    return sys.stdout.isatty()


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """A piped table has no header line, so that `cut -f1` gives refs alone; its header goes to stderr."""
    cells = [["-" if value is None or value == "" else cell(value) for value in row] for row in rows]
    if not cells:
        return
    if not on_terminal():
        yield Aside("# " + "\t".join(header))
        yield from ("\t".join(row) for row in cells)
        return
    cells.insert(0, [name.upper() for name in header])
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=True)).rstrip()


def cell(value: Any) -> str:
    """One line, and never a formula if it is pasted into a spreadsheet."""
    text = unbroken(str(value))
    return "'" + text if isinstance(value, str) and text.startswith(("=", "+", "-", "@", '"')) else text


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def place(cite: Row | None, known_path: str | None = None) -> str:
    """A citation in short: path:line, or the database row. A path that the reader has been told is left out."""
    if not cite:
        return "-"
    if "table" in cite:
        row = f"{cite['table']}[{cite['key']}]"
        return unbroken(row if cite["path"] == known_path else f"{cite['path']} {row}")
    return f"line {cite['line']}" if cite["path"] == known_path else unbroken(f"{cite['path']}:{cite['line']}")


def session_marks(row: Row) -> list[str]:
    """What sets a session apart, in a few words each."""
    marks = {
        "transcript gone": row["transcript_gone"],
        "archived": row["archived"],
        "fork": row["forked_from"],
        f"{row['subagents']} sub-agent{'s' * (row['subagents'] != 1)}": row["subagents"],
        f"{len(row['copies'])} copies": row["copies"],
    }
    return [mark for mark, applies in marks.items() if applies]
