"""Prompts as text."""

from collections.abc import Iterator

from ..base.text import unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from .quoting import bracketed, flags, quoted
from .table import place


def prompts(answer: Answer) -> Iterator[str]:
    by_session = answer.extra["group_by"] == "session"
    group = source = None
    for row in answer.results:
        if row["group"] != group:
            if group is not None:
                yield ""
            group, source = row["group"], row["cite"]["path"] if by_session else None
            yield unbroken(f"== {heading(row, answer)} (times in {zone()})")
            yield from [unbroken(f"source: {source}")] if source else []
        at = place(row["cite"], source)
        ref = "" if by_session else f" {row['ref']}"
        yield unbroken(f"#{row['index']} {local(row['time'])} {row['kind']}{bracketed(flags(row))}{ref} ({at})")
        yield from quoted(row["text"])


def heading(row: Row, answer: Answer) -> str:
    if answer.extra["group_by"] != "session":
        return str(row["group"])
    return f"{row['ref']} {answer.extra['titles'][row['ref']] or ''} {row['cwd'] or ''}"
