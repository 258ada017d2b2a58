"""Which sessions' changes does a git commit hold, and on what evidence?"""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal, NamedTuple, TypedDict

from ..base import paths
from ..base.errors import Refusal
from ..base.times import iso
from ..engines.recovery.blaming import Blame, kept, split
from ..engines.recovery.commits import Change, Commit, read_commit
from ..engines.recovery.ledger import Ledger
from ..engines.recovery.spool import Step
from ..engines.search.prefilter import Prefilter
from ..engines.search.probes import Probe
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .blame import Author, at_path, author_row, authors_of, opened
from .fields import Arg
from .question import question

Kind = Literal["content", "lines", "deletion", "committed"]
_SHORT_ID = 7
_CLOCK_SLACK = 2
"""Seconds. A commit's time is cut to the second, and a call's is that of its result."""


class Revision(NamedTuple):
    commit: Annotated[str, Arg("list the sessions whose changes this git commit holds", metavar="REV")]
    file: Annotated[str | None, Arg("only this file or folder of the repository", "FILE")] = None


class Evidence(TypedDict):
    kind: Kind
    path: str | None
    lines: int
    """How many of the lines that the commit adds to the file the session wrote."""
    cite: Row | None


class SessionRow(Author):
    lines: int
    evidence: list[Evidence]


class _Link(NamedTuple):
    kind: Kind
    step: Step
    lines: int = 0


@question(Revision, limit=30)
def blame_commit(catalog: Catalog, request: Revision, page: Page) -> Answer[SessionRow]:
    """The sessions whose changes a git commit holds, most lines first, each with its evidence."""
    place = os.path.abspath(os.path.expanduser(request.file or "."))
    commit = read_commit(place if os.path.isdir(place) else os.path.dirname(place), request.commit)
    files = {os.path.normpath(os.path.join(commit.top, change.name)): change for change in commit.changes}
    files = {path: change for path, change in files.items() if not request.file or paths.really_within(path, place)}
    if not files:
        raise Refusal(
            f"{commit.id[:12]} changes no file{f' in {place}' if request.file else ''}; git show --stat lists its files"
        )
    rows: dict[str, SessionRow] = {}
    with opened(catalog, list(files)) as ledger:
        for path, change in files.items():
            for kind, step, lines in _links(ledger, commit, path, change):
                author = author_row(step, catalog)
                row = rows.setdefault(step.ref, {**author, "lines": 0, "evidence": []})
                row["lines"] += lines
                row["evidence"].append({"kind": kind, "path": path, "lines": lines, "cite": author["cite"]})
    for ref, (time, cite) in _committers(catalog, commit):
        row = rows.setdefault(ref, {**author_row(None, catalog), "lines": 0, "evidence": []})
        row.update({"ref": ref, "time": row["time"] or time, "cite": row["cite"] or cite})
        row["evidence"].append({"kind": "committed", "path": None, "lines": 0, "cite": cite})
    if not rows:
        catalog.summarise(catalog.selected)  # damage is reported before absence is claimed
    ranked = sorted(rows.values(), key=lambda row: (-row["lines"], row["ref"]))
    extra = {"commit": {"id": commit.id, "time": iso(commit.time), "subject": commit.subject, "files": len(files)}}
    return Answer(page.cut(ranked), len(ranked), catalog.coverage(), page, extra)


def _links(ledger: Ledger, commit: Commit, path: str, change: Change) -> Iterator[_Link]:
    histories, until = at_path(ledger, path), commit.time + _CLOCK_SLACK
    if change.new is None:
        steps = (step for history in histories for step in ledger.steps(history) if step.order <= until)
        own = [step for step in steps if step.op != "shell" and paths.normalise(step.path) == histories[0].key]
        last = next((step for step in reversed(own) if step.op != "absent"), None)
        if last and (last.op in ("delete", "rm") or last.moved_to and last.op != "copy"):
            yield _Link("deletion", last)
        return
    old, new = (commit.content(change.old), commit.content(change.new)) if histories else (None, None)
    if old is None or new is None or old == new:
        return
    blames, lines = [Blame(ledger, history, until) for history in histories], split(new)
    authors, unchanged = authors_of(blames, lines), kept(split(old), lines)
    written: dict[str, list[tuple[Step, str]]] = {}
    for index, step in enumerate(authors):
        if step and index not in unchanged:
            written.setdefault(step.ref, []).append((step, lines[index]))
    for version in (each.version_of(lines) for each in blames):
        if version and version.made:
            yield _Link("content", version.origin, len(written.pop(version.origin.ref, ())))
    for own_lines in written.values():
        if any(re.search(r"\w", line) for _, line in own_lines):  # a blank line or a bracket is no evidence
            yield _Link("lines", own_lines[0][0], len(own_lines))


def _committers(catalog: Catalog, commit: Commit) -> Iterator[tuple[str, tuple[str | None, Row]]]:
    short = commit.id[:_SHORT_ID]
    sessions = Prefilter(catalog, catalog.selected).candidates([[[Probe(short)]]])
    for session, found in catalog.each(partial(_announcement, short), sessions):
        if found:
            yield session.ref, found


def _announcement(short: str, reading: Reading) -> tuple[str | None, Row] | None:
    """The result in which `git commit` printed this commit's id."""
    printed = re.compile(rf"\[[^\[\]\n]{{1,200}} {short}[0-9a-f]*\] ")
    calls, found = set(), None
    for event in reading:
        if event.kind == "tool_call" and "git" in event.text:
            calls.add(event.call_id)
        elif event.kind == "tool_result" and event.call_id in calls and printed.search(event.text):
            found = found or event
    return (iso(found.time), found.cite.as_json()) if found and not found.marks.inherited else None
