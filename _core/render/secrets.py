"""Likely secrets as text, by session."""

from collections.abc import Iterator
from itertools import groupby

from ..base.text import count, one_line, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from .quoting import bracketed
from .table import place, session_marks


def findings(answer: Answer) -> Iterator[str]:
    if not answer.total:
        return
    if "secret" in answer.extra:
        yield from _places(answer)
        return
    counts, sessions = answer.extra["counts"], {session["ref"]: session for session in answer.extra["sessions"]}
    amount = f"{count(sum(counts.values()), 'likely secret')} in {count(answer.extra['sessions_total'], 'session')}"
    yield f"{amount}: {_kinds(counts)}. Times are in {zone()}."
    yield "Equal numbers are the same secret; --secret N lists every place of one."
    for ref, rows in groupby(answer.results, key=lambda row: row["ref"]):
        session = sessions[ref]
        facts = f"{session['cwd'] or 'unknown project'}, {_kinds(session['kinds'])}"
        yield ""
        yield unbroken(f"{ref} {session['title'] or ''}{bracketed(session_marks(session))} ({facts})")
        yield unbroken(f"source: {session['path']}")
        for row in rows:
            yield "  " + unbroken(_finding(row, session["path"]))
            yield "    " + one_line(row["snippet"])


def _places(answer: Answer) -> Iterator[str]:
    extra, first = answer.extra, answer.extra["first"]
    amount = f"{count(answer.total, 'place')} in {count(extra['sessions_total'], 'session')}"
    yield f"#{extra['secret']} {extra['kind']} ({extra['what']}): {amount}, oldest first. Times are in {zone()}."
    call = first["call"]
    how = f"by {call['tool']}: {one_line(call['input'])} ({place(call['cite'])})" if call else f"in {first['where']}"
    yield unbroken(f"First exposed {local(first['time'])} in {first['ref']} {how}")
    for row in answer.results:
        yield ""
        yield unbroken(f"{local(row['time'])} {row['ref']} {row['where']} ({place(row['cite'])})")
        yield "    " + one_line(row["snippet"])


def _kinds(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {kind}" for kind, number in counts.items())


def _finding(row: Row, path: str) -> str:
    seen = f"{count(row['occurrences'], 'time')} in {', '.join(row['places'])}"
    elsewhere = f"; also in {count(row['sessions'] - 1, 'other session')}" if row["also_in"] else ""
    first = f"first {local(row['time'])} ({place(row['cite'], path)})"
    return f"#{row['secret']} {row['kind']} ({row['what']}): {seen}, {first}{elsewhere}"
