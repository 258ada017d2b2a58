"""Which tools, commands, skills and hooks ran, and how did they fare?"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

from ..engines.search.matcher import fold
from ..model.answer import Answer, Row
from ..model.events import Event
from ..model.scope import Page, Scope
from ..model.summary import newest_first
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .calls import Actions, Asked, CallRow, Fate, Fates, Statuses, Width, asked
from .fields import Arg, Refs
from .question import question

CATEGORIES = ("tool", "skill", "command", "hook")
_OTHERS_NAMED = 15


class ToolFilter(NamedTuple):
    refs: Refs = ()
    tools: Annotated[Sequence[str], Arg("only these tools, skills, commands or hooks", "--tool", "A,B")] = ()
    categories: Annotated[Sequence[str], Arg("only these categories", "--category", "A,B", CATEGORIES)] = ()
    statuses: Statuses = ()
    contains: Annotated[str, Arg("only calls whose input holds this text", metavar="TEXT")] = ""
    width: Width = 200
    actions: Actions = ()


class ToolRow(CallRow):
    category: str


class _Calls(NamedTuple):
    rows: list[ToolRow]
    """The first ones."""
    counts: Counter[tuple[str, str, str]]
    """Of all, by category, tool and status."""
    copies: int
    passed_over: Counter[str]
    """Calls by tool, of those that the choice of tools left out."""


@question(ToolFilter)
def tools(catalog: Catalog, wanted: ToolFilter, page: Page) -> Answer[ToolRow]:
    """Tool calls, commands, skills and hooks across sessions, each with its outcome."""
    scope = catalog.scope
    sessions = catalog.select(wanted.refs)
    summaries = catalog.summarise(sessions)
    sessions.sort(key=lambda session: newest_first(session, summaries[session.ref]))
    keep = page.offset + page.limit if page.limit else None
    place = {session.ref: position for position, session in enumerate(sessions)}
    present = {session.ref for session in sessions if not session.gone}
    forks = {s.ref for s in sessions if f"{s.store.harness.name}:{summaries[s.ref].forked_from}" in present}
    counts: Counter[tuple[str, str, str]] = Counter()
    rows: list[ToolRow] = []
    copies, passed_over = 0, Counter[str]()
    for _, calls in catalog.each(partial(_session_calls, wanted, scope, keep, forks), sessions):
        counts += calls.counts
        copies += calls.copies
        passed_over += calls.passed_over
        rows += calls.rows
        if keep and len(rows) > keep + 10_000:
            rows = sorted(rows, key=lambda row: place[row["ref"]])[:keep]
    rows.sort(key=lambda row: place[row["ref"]])
    if copies:
        catalog.notes.append(f"calls that forks copied ({copies:,}) are given once, at the parent")
    if passed_over:
        others = sorted(passed_over, key=lambda tool: (-passed_over[tool], tool))
        named = ", ".join(others[:_OTHERS_NAMED]) + ", ..." * (len(others) > _OTHERS_NAMED)
        catalog.notes.append(f"each harness has its own names for tools, and --tool left out calls of: {named}")
    coverage = catalog.coverage()
    return Answer(page.cut(rows), counts.total(), coverage, page, {"counts": _tally(counts)})


def _tally(counts: Counter[tuple[str, str, str]]) -> list[Row]:
    tools: dict[tuple[str, str], Counter[str]] = {}
    for (category, tool, status), number in sorted(counts.items()):
        tools.setdefault((category, tool), Counter())[status] = number
    ranked = sorted(tools.items(), key=lambda item: -item[1].total())
    return [{"category": c, "tool": t, "calls": by.total(), "statuses": dict(by)} for (c, t), by in ranked]


def _session_calls(wanted: ToolFilter, scope: Scope, keep: int | None, forks: set[str], reading: Reading) -> _Calls:
    ref, fates = reading.session.ref, Fates()
    calls: list[tuple[str, str, Fate, Asked | None]] = []
    tools, part = {fold(tool) for tool in wanted.tools}, fold(wanted.contains)
    passed_over: Counter[str] = Counter()
    for event in reading:
        fate, described = fates.see(event), _describe(event)
        if not described or not scope.covers(event.time) or part not in fold(event.text if part else ""):
            continue
        category, tool = described
        if wanted.categories and category not in wanted.categories:
            continue
        if wanted.actions and (event.call is None or event.call.action not in wanted.actions):
            continue
        if tools and not tools & {fold(tool), fold(event.tool or "")}:
            if category == "tool":
                passed_over[tool] += 1
            continue
        may_be_shown = keep is None or len(calls) < keep or wanted.statuses or ref in forks
        calls.append((category, tool, fate, asked(event, ref, wanted.width, scope.redact) if may_be_shown else None))
    own = [call for call in calls if not (ref in forks and call[2].marks.inherited)]
    result = _Calls([], Counter(), len(calls) - len(own), passed_over)
    for category, tool, fate, row in own:
        if not wanted.statuses or fate.status in wanted.statuses:
            result.counts[category, tool, fate.status] += 1
            if row and (keep is None or len(result.rows) < keep):
                result.rows.append({**row, **fate.outcome(), "tool": tool, "category": category})
    return result


def _describe(event: Event) -> tuple[str, str] | None:
    if event.skill:
        return "skill", event.skill
    if event.kind == "tool_call":
        return "tool", event.tool or "unnamed"
    if event.kind == "hook":
        return "hook", event.tool or "unnamed"
    if event.form == "command" and event.text.strip():
        return "command", "!" if event.text.startswith("!") else event.text.split()[0]
    return None
