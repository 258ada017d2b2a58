"""Sessions as a table."""

import os
from collections.abc import Iterator

from ..base.times import local, zone
from ..model.answer import Answer, Row
from .table import session_marks, table


def sessions(answer: Answer) -> Iterator[str]:
    header = ("ref", f"updated {zone()}", "started", "prompts", "project", "home", "marks", "title")
    return table(header, map(_cells, answer.results))


def _cells(row: Row) -> tuple[object, ...]:
    home = row["home_label"] or os.path.basename(row["home"])
    marks = ", ".join(session_marks(row))
    return (
        row["ref"],
        local(row["updated"]),
        local(row["started"]),
        row["prompts"],
        row["cwd"],
        home,
        marks,
        row["title"],
    )
