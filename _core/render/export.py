"""Prompts, from an answer of `prompt_review`, as Markdown and as one self-contained HTML page."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..base.text import count
from ..base.times import local, zone
from ..model.answer import Answer, Row
from ..questions.redaction import for_sharing
from . import exported, pages
from .markdown_text import fenced, plain
from .quoting import bracketed, flags


class Section(NamedTuple):
    """One session's prompts in one group."""

    anchor: str
    session: Row
    rows: list[Row]


Groups = list[tuple[str | None, list[Section]]]
"""Each under its project or day; with no name when prompts are grouped by session."""


def html(answer: Answer) -> str:
    answer = for_sharing(answer)
    groups = _groups(answer)
    values = {"lead": _lead(answer), "groups": groups, "contents": _contents(groups)}
    return pages.render("export.html.j2", answer=answer, exported=exported, **values)


def markdown(answer: Answer) -> str:
    answer = for_sharing(answer)
    groups = _groups(answer)
    lines = ["# Prompts", "", _lead(answer), exported.masking(answer), "", "## Contents", ""]
    lines += exported.contents_lines(_contents(groups))
    for name, sections in groups:
        if name:
            lines += (f"## {plain(name)}", "")
        for section in sections:
            lines += _section_lines(section, "###" if name else "##")
    return "\n".join([*lines, *exported.coverage_lines(answer)])


def _section_lines(section: Section, level: str) -> Iterator[str]:
    anchor, session, rows = section
    yield from (f'<a id="{anchor}"></a>', "", f"{level} {plain(exported.title(session))}", "")
    yield from exported.fact_lines(session)
    for row in rows:
        marks = flags(row) if row["kind"] == "prompt" else [row["kind"], *flags(row)]
        time = local(row["time"]) if row["time"] else "time unknown"
        yield from (f"**\\#{row['index']}** {time}{plain(bracketed(marks))}", "", *fenced(row["text"]))
    yield from exported.citation_lines((row["index"], row["cite"]) for row in rows)


def _groups(answer: Answer) -> Groups:
    sessions = {session["ref"]: session for session in answer.extra["sessions"]}
    by_session = answer.extra["group_by"] == "session"
    groups: Groups = []
    for name, rows in groupby(answer.results, key=lambda row: None if by_session else str(row["group"])):
        sections: dict[str, Section] = {}
        for row in rows:
            anchor = f"s{len(groups) + 1}-{len(sections) + 1}"
            sections.setdefault(row["ref"], Section(anchor, sessions[row["ref"]], [])).rows.append(row)
        groups.append((name, list(sections.values())))
    return groups


def _contents(groups: Groups) -> exported.Contents:
    contents: exported.Contents = {}
    for name, sections in groups:
        for anchor, session, _ in sections:
            contents.setdefault(name or exported.project(session), []).append((session, f"#{anchor}"))
    return contents


def _lead(answer: Answer) -> str:
    times = [row["time"] for row in answer.results if row["time"]]
    span = f", {local(min(times))} to {local(max(times))} {zone()}" if times else ""
    amount = f"{count(len(answer.results), 'prompt')} from {count(len(answer.extra['sessions']), 'session')}"
    return f"{amount}{span}. {answer.extra['order'].capitalize()} first, by {answer.extra['group_by']}."
