"""Search hits, usage and tool calls as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..base.text import count, one_line, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from .quoting import bracketed, flags
from .table import place, session_marks, table

if TYPE_CHECKING:
    from ..engines.search.hits import Hit

_OTHER_SESSIONS = 10
_TOOLS_COUNTED = 15


def hits(answer: Answer[Hit]) -> Iterator[str]:
    if not answer.total:
        return
    sessions = {session["ref"]: session for session in answer.extra["sessions"]}
    amount = f"{count(answer.total, 'hit')} in {count(answer.extra['sessions_total'], 'session')}"
    yield f"{amount}, newest first (times in {zone()})"
    shown: set[str] = set()
    for row in answer.results:
        session, cite = sessions[row["ref"]], row["cite"]
        if row["ref"] not in shown:
            shown.add(row["ref"])
            yield from ("", _session(session), unbroken(f"source: {session['path']}"))
        at = place(cite, session["path"])
        label = " ".join(part for part in (row["where"], row["tool"], row["field"]) if part)
        yield "  " + unbroken(f"{local(row['time'])} {label}{bracketed(flags(row))} ({at})")
        yield f"    {one_line(row['snippet'])}"
    if others := [session for ref, session in sessions.items() if ref not in shown][:_OTHER_SESSIONS]:
        yield from (
            "",
            f"Sessions on other pages ({answer.extra['sessions_total'] - len(shown):,}); --session REF searches one:",
        )
        yield from map(_session, others)


def _session(session: Row) -> str:
    facts = f"{session['cwd'] or 'unknown project'}, {local(session['updated'])}, {count(session['hits'], 'hit')}"
    return unbroken(f"{session['ref']} {session['title'] or ''}{bracketed(session_marks(session))} ({facts})")


def tools(answer: Answer) -> Iterator[str]:
    header = ("ref", f"time {zone()}", "category", "tool", "status", "input", "cite")
    return table(
        header,
        (
            (r["ref"], local(r["time"]), r["category"], r["tool"], r["status"], one_line(r["input"]), place(r["cite"]))
            for r in answer.results
        ),
    )


def tool_counts(answer: Answer) -> list[str]:
    counts = answer.extra["counts"]
    parts = (
        f"{row['tool']} {row['calls']:,}"
        + bracketed([f"{n} {s}" for s, n in row["statuses"].items() if s not in ("ok", "unknown")])
        for row in counts[:_TOOLS_COUNTED]
    )
    more = f"; {len(counts) - _TOOLS_COUNTED} more in --json" if len(counts) > _TOOLS_COUNTED else ""
    return [f"Calls: {'; '.join(parts)}{more}"] if counts else []
