"""Candidate sessions as cards, the command that reopens one, and the state of the index."""

from collections.abc import Iterator

from ..base.text import brief, count, one_line, unbroken
from ..model.answer import Answer, Row
from .table import place, session_marks

_GOAL_WIDTH = 160


def cards(answer: Answer) -> Iterator[str]:
    if notice := answer.extra["notice"]:
        yield one_line(notice)
    tier = None
    for number, row in enumerate(answer.results, answer.page.offset + 1):
        if row["tier"] != tier:
            tier = row["tier"]
            yield f"== {tier.capitalize()} =="
        yield f"{number}. {one_line(row['title'] or '(no title)')}"
        yield from (f"   {label + ':':8}{unbroken(value)}" for label, value in _details(row) if value)
        yield f"   open:   {row['resume']['command'] or row['resume']['reason']}"
        if row["resume"]["note"]:
            yield f"   note:   {unbroken(row['resume']['note'])}"
        yield ""


def _details(row: Row) -> Iterator[tuple[str, str | None]]:
    when = f"{row['updated_ago']} ({row['updated_local']})" if row["updated"] else "time not recorded"
    project = (row["cwd"] or "project not recorded") + " (this project)" * row["current_project"]
    yield "ref", row["ref"]
    yield "about", " | ".join([row["harness"], project, when, f"ending: {row['ending']}", *session_marks(row)])
    if row["first_prompt"] not in (None, row["title"]):
        yield "goal", brief(row["first_prompt"], _GOAL_WIDTH)
    yield "why", f"{row['match_via']}: {row['why']}"
    yield "match", row["snippet"] and f"[{row['where']}] {one_line(row['snippet'])}"
    cite = row["cite"]
    if cite and cite["path"] == row["path"]:
        yield "path", place(cite)
    else:
        yield "path", row["path"]
        yield "cite", cite and place(cite)


def resume(answer: Answer) -> Iterator[str]:
    way, restore = answer.results[0]["resume"], answer.results[0]["restore"]
    if restore and restore["report"]:
        yield "# It is only in an archive. 1. Plan writing its files out, and approve that plan as it tells you:"
        yield unbroken(restore["report"])
        yield "# 2. Copy them back into the store. Nothing is overwritten:"
        yield unbroken(restore["copy_back"])
        yield "# 3. Reopen it:"
    way = restore or way
    yield way["command"] or unbroken(f"# No command: {way['reason']}.")


def index_state(answer: Answer) -> Iterator[str]:
    index = answer.extra["index"]
    if built := answer.extra.get("built"):
        yield (
            f"Indexed {count(built['sessions_indexed'], 'session')}, dropped {built['sessions_dropped']:,}, "
            f"embedded {count(built['chunks_embedded'], 'chunk')}."
        )
    size = "no usable index" if index["bytes"] is None else f"{index['bytes'] / 1e6:.1f} MB"
    yield f"Index: {index['path']} ({size}); model: {index['model'] or 'none'}"
    for row in answer.results:
        yield (
            f"{row['harness']}: {row['current']:,} of {count(row['sessions'], 'session')} up to date, "
            f"{row['changed']:,} changed, {row['missing']:,} not indexed; {row['embedded']:,} with all vectors"
        )
