"""What happened in this session?"""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple, TypedDict, cast, get_args

from ..base.errors import Refusal
from ..base.times import iso
from ..model.answer import Answer, Row
from ..model.events import Author, Event, Form, Kind, Marks
from ..model.rows import shortened
from ..model.scope import Page, Scope
from ..model.stores import Session
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .briefing import Briefing
from .fields import Arg, Ref
from .question import question

KINDS = tuple(kind for kind in get_args(Kind) if kind not in ("usage", "file"))
_UNPLACED = ("title", "snapshot")
_OTHER_NAMES = {"tool_input": "tool_call", "spilled_output": "spill", "agent_prompt": "task"}
DEFAULT_WIDTH = 500


class View(NamedTuple):
    """Which of a session's events to show. Their numbers never change with it."""

    ref: Ref
    kinds: Annotated[Sequence[str], Arg("only events of these kinds", "--kind", "A,B", KINDS, _OTHER_NAMES)] = ()
    tools: Annotated[Sequence[str], Arg("only calls and results of these tools", "--tool", "A,B")] = ()
    agent: Annotated[str | None, Arg("only this sub-agent's events, or with 'main' no sub-agent's", metavar="ID")] = (
        None
    )
    around: Annotated[
        str | None,
        Arg("the events at a cited line, or database key, and their neighbours", metavar="[PATH:]LINE", one_of="part"),
    ] = None
    context: Annotated[int, Arg("neighbours on each side of the cited events")] = 5
    event: Annotated[int | None, Arg("only the event of this number, in full", one_of="part")] = None
    last: Annotated[int, Arg("only the last N events of the main thread, or of the sub-agent", one_of="part")] = 0
    width: Annotated[int, Arg("characters of each text; 0 is all")] = DEFAULT_WIDTH

    def admits(self, kind: str, agent: str | None) -> bool:
        return (not self.kinds or kind in self.kinds) and (not self.agent or self.agent == (agent or "main"))


class EventRow(TypedDict):
    ref: str
    n: int
    kind: Kind
    author: Author
    text: str
    chars: int
    cut: bool
    time: str | None
    form: Form | None
    why: str | None
    status: str | None
    exit_code: int | None
    tool: str | None
    call_id: str | None
    agent: str | None
    inherited: bool
    abandoned: bool
    other_copy: bool
    cite: Row


@question(View, limit=40)
def read_session(catalog: Catalog, view: View, page: Page) -> Answer[EventRow]:
    """One session's events, numbered and cited, under a briefing on how it was left. Times select events here."""
    scope, session = catalog.scope, catalog.resolve(view.ref)
    catalog.selected = [session]
    summary = catalog.summarise([session])[session.ref]
    if view.agent and view.agent != "main":
        view = view._replace(agent=_whole_id(view.agent, catalog, session))
    reading = catalog.reading(session)
    briefing, picker = Briefing(reading, scope.redact), _Picker(view, scope, page, summary.path)
    for event in briefed(reading, briefing):
        if event.kind in KINDS:
            picker.see(event, reading.from_other_copy)
    catalog.report(reading.problems)
    rows, total = picker.finish(session.ref)
    extra = {"session": session_row(session, summary), "events": picker.number, "briefing": briefing.as_json()}
    return Answer(cast(list[EventRow], rows), total, catalog.coverage(), page, extra)


def _whole_id(start: str, catalog: Catalog, session: Session) -> str:
    """The sub-agent with this id, or else the only one whose id starts so."""
    ((_, ids),) = catalog.each(_agent_ids, [session], "outline")
    starting = sorted(id for id in ids if id.startswith(start))
    if start in ids or not starting:
        return start
    if len(starting) > 1:
        raise Refusal(f"--agent {start} is the start of several ids; give one of: {', '.join(starting[:20])}")
    return starting[0]


def _agent_ids(reading: Reading) -> set[str]:
    return {event.agent for event in reading if event.agent is not None} | reading.facts.agents.keys()


def briefed(reading: Reading, briefing: Briefing) -> Iterator[Event]:
    """Every event, once the briefing has seen it, with each result named for its call's tool."""
    tool_of: dict[str | None, str | None] = {}
    for event in reading:
        briefing.see(event)
        if event.kind == "tool_call":
            tool_of[event.call_id] = event.tool
        elif event.call_id and event.kind in ("tool_result", "spill"):
            event.tool = event.tool or tool_of.get(event.call_id)
        yield event


class _Picker:
    """Keeps the rows of one page, and no more, however long the session."""

    def __init__(self, view: View, scope: Scope, page: Page, main_path: str) -> None:
        self._view, self._scope, self._page = view, scope, page
        self._tools = {tool.lower() for tool in view.tools}
        self._rows: deque[tuple[Row, Marks]] = deque()
        self._before: deque[tuple[int, Event, bool]] = deque(maxlen=view.last or view.context)
        self._after: int | None = None
        self._total = 0
        self.number = 0
        path, _, line = (view.around or "").removeprefix("line ").rpartition(":")
        self._path, self._line = path or main_path, int(line) if line.isascii() and line.isdigit() else None

    def see(self, event: Event, other_copy: bool) -> None:
        self.number += 1
        view = self._view
        target = view.around is not None and self._is_target(event)
        if not target and not self._passes(event):
            return
        if view.last or view.around is not None and not target and not self._after:
            self._before.append((self.number, event, other_copy))
            return
        if target:
            self._take_before(only_if=self._after is None)
            self._after = view.context
        elif self._after:
            self._after -= 1
        self._take(self.number, event, other_copy)

    def _is_target(self, event: Event) -> bool:
        """Any event of the cited record, or if that line has none, the first one after it."""
        cite = event.cite
        if not cite.line:
            around, key = str(self._view.around), getattr(cite, "key", None)
            return around == str(key) or f" {around}".endswith(f" {getattr(cite, 'table', '')}[{key}]")
        if self._line is None or cite.path != self._path and not cite.path.endswith(os.sep + self._path):
            return False
        return cite.line == self._line or self._after is None and cite.line > self._line

    def _passes(self, event: Event) -> bool:
        view = self._view
        if view.event is not None:
            return self.number == view.event
        return (
            view.admits(event.kind, event.agent)
            and (not self._tools or (event.tool or "").lower() in self._tools)
            and self._scope.covers(event.time)
            and not (view.last and self._is_aside(event))
        )

    def _is_aside(self, event: Event) -> bool:
        """What is read after the conversation, whenever it happened, and so is not how the session closed."""
        view = self._view
        return event.agent is not None and not view.agent or event.kind in _UNPLACED and not view.kinds

    def _take_before(self, only_if: bool = True) -> None:
        for entry in self._before if only_if else ():
            self._take(*entry)
        self._before.clear()

    def _take(self, number: int, event: Event, other_copy: bool) -> None:
        if self._page.holds(self._total):
            width = 0 if self._view.event is not None else self._view.width
            self._rows.append(
                (event_row(event, number, width, self._scope.redact) | {"other_copy": other_copy}, event.marks)
            )
        self._total += 1

    def finish(self, ref: str) -> tuple[list[Row], int]:
        view = self._view
        if view.event is not None and not self._total:
            raise Refusal(f"there is no event {view.event}; this session's are numbered 1 to {self.number}")
        if view.around is not None and self._after is None:
            raise Refusal(f"no event is at or after {view.around}; give LINE, PATH:LINE or TABLE[KEY], from a citation")
        self._take_before(only_if=bool(view.last))
        marked = ({"ref": ref, **row, "inherited": m.inherited, "abandoned": m.abandoned} for row, m in self._rows)
        return list(marked), self._total


def event_row(event: Event, number: int, width: int, redact: bool) -> Row:
    return {
        "n": number,
        "kind": event.kind,
        "author": event.author,
        **shortened(event.text, width, redact),
        "time": iso(event.time),
        "form": event.form,
        "why": event.why,
        "status": event.status,
        "exit_code": event.exit_code,
        "tool": event.tool,
        "call_id": event.call_id,
        "agent": event.agent,
        "cite": event.cite.as_json(),
    }
