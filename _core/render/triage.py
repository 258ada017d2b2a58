"""Endings as a table."""

from collections.abc import Iterator

from ..base.text import brief, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from .table import on_terminal, place, table

_WIDTH = 100


def endings(answer: Answer) -> Iterator[str]:
    if not on_terminal():
        header = (
            "ref",
            "ending",
            f"updated {zone()}",
            "project",
            "title",
            "reason",
            "last prompt",
            "last reply",
            "cite",
        )
        yield from table(header, map(_cells, answer.results))
        return
    for row in answer.results:
        ref, ending, updated, project, title, reason, prompt, reply, cite = _cells(row)
        yield unbroken(f"{ending.upper()} {ref} {title} ({project}, {updated} {zone()})")
        yield from (
            f"  {label}: {unbroken(text)}"
            for label, text in (("why", reason), ("you", prompt), ("agent", reply), ("at", cite))
            if text
        )


def _cells(row: Row) -> tuple[str, ...]:
    reason = row["reason"] + (f": {brief(row['detail'], _WIDTH)}" if row["detail"] else "")
    if row["continued_by"]:
        reason += f"; continued in {', '.join(row['continued_by'])}"
    prompt, reply = (brief(row[key]["text"], _WIDTH) if row[key] else "" for key in ("last_prompt", "last_reply"))
    when = local(row["updated"])
    return (
        row["ref"],
        row["ending"],
        when,
        row["cwd"] or "",
        row["title"] or "",
        reason,
        prompt,
        reply,
        place(row["cite"]),
    )


def ending_counts(answer: Answer) -> list[str]:
    counts = ", ".join(f"{number:,} {ending}" for ending, number in answer.extra["counts"].items())
    return [f"Endings: {counts}"] if counts else []
