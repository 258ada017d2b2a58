"""Which tools, commands, skills and hooks ran, and how did they fare?"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

from ..base.times import iso
from ..engines.search.matcher import fold
from ..model.answer import Answer, Row
from ..model.events import Event, Marks
from ..model.rows import shortened
from ..model.scope import Page, Scope
from ..model.summary import newest_first
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .fields import Arg, Refs
from .question import question

CATEGORIES = ("tool", "skill", "command", "hook")
STATUSES = ("ok", "error", "rejected", "interrupted", "unresolved", "unknown")
_OTHERS_NAMED = 15


class ToolFilter(NamedTuple):
    refs: Refs = ()
    tools: Annotated[Sequence[str], Arg("only these tools, skills, commands or hooks", "--tool", "A,B")] = ()
    categories: Annotated[Sequence[str], Arg("only these categories", "--category", "A,B", CATEGORIES)] = ()
    statuses: Annotated[Sequence[str], Arg("only these outcomes", "--status", "A,B", STATUSES)] = ()
    contains: Annotated[str, Arg("only calls whose input holds this text", metavar="TEXT")] = ""
    width: Annotated[int, Arg("characters of each input; 0 is all")] = 200


class _Calls(NamedTuple):
    rows: list[Row]
    """The first ones."""
    counts: Counter[tuple[str, str, str]]
    """Of all, by category, tool and status."""
    copies: int
    passed_over: Counter[str]
    """Calls by tool, of those that the choice of tools left out."""


@question(ToolFilter)
def tools(catalog: Catalog, wanted: ToolFilter, page: Page) -> Answer:
    """Tool calls, commands, skills and hooks across sessions, each with its outcome."""
    scope = catalog.scope
    sessions = catalog.select(wanted.refs)
    summaries = catalog.summarise(sessions)
    sessions.sort(key=lambda session: newest_first(session, summaries[session.ref]))
    keep = page.offset + page.limit if page.limit else None
    place = {session.ref: position for position, session in enumerate(sessions)}
    parents = {f"{s.store.harness.name}:{summaries[s.ref].forked_from}" for s in sessions if not s.gone} & place.keys()
    counts: Counter[tuple[str, str, str]] = Counter()
    rows: list[Row] = []
    copies, passed_over = 0, Counter[str]()
    for _, calls in catalog.each(partial(_session_calls, wanted, scope, keep, parents), sessions):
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
    coverage = catalog.coverage(needs_sessions=True)
    return Answer(page.cut(rows), counts.total(), coverage, page, {"counts": _tally(counts)})


def _tally(counts: Counter[tuple[str, str, str]]) -> list[Row]:
    tools: dict[tuple[str, str], Counter[str]] = {}
    for (category, tool, status), number in sorted(counts.items()):
        tools.setdefault((category, tool), Counter())[status] = number
    ranked = sorted(tools.items(), key=lambda item: -item[1].total())
    return [{"category": c, "tool": t, "calls": by.total(), "statuses": dict(by)} for (c, t), by in ranked]


def _session_calls(wanted: ToolFilter, scope: Scope, keep: int | None, parents: set[str], reading: Reading) -> _Calls:
    calls: list[tuple[str, str, list[str], Marks, Row | None]] = []
    statuses: dict[tuple[str | None, str | None], list[str]] = {}  # a result can be stored before its call
    tools, part = {fold(tool) for tool in wanted.tools}, fold(wanted.contains)
    passed_over: Counter[str] = Counter()
    for event in reading:
        if event.kind == "tool_result" and event.call_id:
            statuses.setdefault((event.agent, event.call_id), ["", ""])[0] = event.status or "unknown"
        described = _describe(event)
        if not described or not scope.covers(event.time) or part not in fold(event.text if part else ""):
            continue
        category, tool = described
        if wanted.categories and category not in wanted.categories:
            continue
        if tools and not tools & {fold(tool), fold(event.tool or "")}:
            passed_over.update([tool] * (category == "tool"))
            continue
        status = ["", ""]
        if event.kind == "tool_call" and event.call_id:
            status = statuses.setdefault((event.agent, event.call_id), status)
        status[1] = "unresolved" if event.kind == "tool_call" and event.status != "unrecorded" else "unknown"
        needed = (
            keep is None or len(calls) < keep or wanted.statuses or event.marks.inherited or reading.facts.forked_from
        )
        calls.append((category, tool, status, event.marks, _row(event, reading, wanted, scope) if needed else None))
    has_parent = f"{reading.session.store.harness.name}:{reading.facts.forked_from}" in parents
    result = _Calls([], Counter(), sum(has_parent and call[3].inherited for call in calls), passed_over)
    for category, tool, (recorded, otherwise), marks, row in calls:
        outcome = recorded or otherwise
        if not (has_parent and marks.inherited) and (not wanted.statuses or outcome in wanted.statuses):
            result.counts[category, tool, outcome] += 1
            if row and (keep is None or len(result.rows) < keep):
                facts = {"tool": tool, "category": category, "status": outcome}
                result.rows.append(row | facts | {"inherited": marks.inherited, "abandoned": marks.abandoned})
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


def _row(event: Event, reading: Reading, wanted: ToolFilter, scope: Scope) -> Row:
    text = shortened(event.text, wanted.width, scope.redact)
    return {
        "ref": reading.session.ref,
        "input": text["text"],
        "cut": text["cut"],
        "time": iso(event.time),
        "agent": event.agent,
        "cite": event.cite.as_json(),
    }
