"""Who wrote a file's lines, or a commit's, as text."""

from collections.abc import Iterator
from itertools import groupby

from ..base.text import brief, count, unbroken
from ..base.times import local, zone
from ..model.answer import Answer
from ..questions.blame import Author, LineRow
from ..questions.blame_commit import Evidence, SessionRow
from .recovery import asides
from .table import place

_PROMPT_WIDTH = 120


def lines(answer: Answer[LineRow]) -> Iterator[str]:
    if "path" not in answer.extra:
        yield from map(unbroken, asides(answer.extra))
        return
    state = "as on disk" if answer.extra["state"] == "disk" else "not on disk; its last recorded state"
    known = f"a session wrote {answer.extra['attributed']:,} of {count(answer.total, 'line')}"
    yield f"{unbroken(answer.extra['path'])} ({state}): {known}. Times are {zone()}."
    seen: list[object] = []
    for cite, group in groupby(answer.results, lambda row: row["cite"]):
        rows = list(group)
        yield ""
        yield unbroken(_who(rows[0]))
        if cite not in seen:
            seen.append(cite)
            yield from _why(rows[0])
        yield from (f"{row['line']:6} | {row['text']}" for row in rows)


def sessions(answer: Answer[SessionRow]) -> Iterator[str]:
    commit = answer.extra["commit"]
    yield f"{commit['id'][:12]}  {local(commit['time'])}  {commit['subject']}  ({count(commit['files'], 'file')})"
    for row in answer.results:
        yield ""
        yield unbroken(_who(row))
        yield from _why(row)
        yield from (f"  {_evidence(each)}" for each in row["evidence"])


def _who(row: Author) -> str:
    if row["ref"] is None:
        return "no session is recorded as writing this"
    agent = f"sub-agent {row['agent']}" if row["agent"] else None
    return "  ".join(filter(None, (row["ref"], local(row["time"]), row["tool"], agent)))


def _why(row: Author) -> Iterator[str]:
    if row["prompt"]:
        yield f"  asked: {brief(row['prompt']['text'], _PROMPT_WIDTH)}"
    if row["cite"]:
        yield f"  at {place(row['cite'])}"


def _evidence(evidence: Evidence) -> str:
    path, written = unbroken(evidence["path"] or ""), count(evidence["lines"], "added line")
    return {
        "content": f"{path}: it left the file with the committed text, and wrote {written}",
        "lines": f"{path}: it wrote {written}",
        "deletion": f"{path}: it removed the file",
        "committed": "it made the commit: git printed the id in one of its results",
    }[evidence["kind"]]
