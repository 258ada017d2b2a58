"""What a record's handler can say: facts of the session, turns, events, and calls with their results."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from ...model.events import Agent, Approval, Call, Decider, Event, FileOp, Form, Kind, Marks, Usage
from ...model.evidence import Cite
from ...model.stores import Session
from .commands import is_command
from .context import Context
from .failures import failure_ending
from .fields import Fields, fields
from .pieces import Piece
from .tools import Describer, Use
from .values import flatten

_OTHER, _MCP = Use("other"), Use("mcp")


class Asked(NamedTuple):
    """A call that has no result yet."""

    tool: str | None
    arguments: Fields
    files: tuple[FileOp, ...] = ()


class Emitter:
    """A part of Thread.

    Each event is stamped with the thread's `time`, `cite`, `marks` and `agent` as they then are, and is returned, so
    that the handler can add to it.
    """

    tools: Mapping[str, Describer] = {}
    """By name. A name that is not here is tried in lower case too."""
    mcp_prefixes: tuple[str, ...] = ("mcp_", "mcp-", "mcp:")
    drops_repeats = False
    """Whether a record that is stored again is dropped. Only its first copy shows that, and that may be skipped."""

    cite: Cite
    pairing_in_doubt = False
    """Whether a skipped line may have mattered: a result that may match had no call, or a call came late or again."""

    def __init__(self, session: Session, context: Context, agent: str | None = None, parent: Self | None = None):
        self.session, self.context, self.facts = session, context, context.facts
        self.agent, self.parent = agent, parent
        self.time: float | None = None
        self.marks = Marks()
        self.turns = [self.marks]
        """The marks of what precedes the first turn, then of each turn."""
        self.cwd: str | None = parent.cwd if parent else None
        self.model: str | None = None
        self.mode: str | None = None
        """The permission mode in force, as stored. It is stamped on each call."""
        self.forked_at: float | None = parent.forked_at if parent else None
        """Turns that begin before this time are a fork's copies."""
        self.dates = agent is None or session.gone
        """Whether its records' times count towards the session's start and end."""
        self.out: list[Event] = []
        """The events of the current record so far."""
        self._later: list[Iterable[Event]] = []
        self._asked: dict[str | None, Asked] = {}
        self._calls: dict[str | None, tuple[str | None, Call]] = {}
        self._early_approvals: dict[str | None, Approval] = {}
        self._early_results: set[str | None] = set()
        self._titles: set[str] = set()
        self._title_rank = 0

    def drain(self) -> Iterator[Event]:
        """What has been emitted and not yet given. Call it after emitting outside `read`."""
        yield from self.out
        self.out.clear()
        while self._later:
            yield from self._later.pop(0)

    # Facts

    def saw(self, time: float | None) -> None:
        if self.dates:
            self.facts.saw(time)
        else:
            self.facts.reached(time)

    def describe(
        self,
        *,
        cwd: str | None = None,
        model: str | None = None,
        branch: str | None = None,
        version: str | None = None,
    ) -> None:
        """Note what is now in force. The session keeps the main thread's first value of each."""
        self.cwd, self.model = cwd or self.cwd, model or self.model
        facts = self.facts
        if self.agent is None or self.session.gone:
            facts.cwd = facts.cwd or cwd
        if self.agent is None:
            facts.model = facts.model or model
            facts.branch = facts.branch or branch
            facts.version = facts.version or version

    def title(self, text: str | None, *, rank: int = 0, why: str | None = None) -> None:
        """A title that the harness or the person gave. The session gets the last one of the highest rank."""
        if text and text not in self._titles:
            self._titles.add(text)
            self.emit("title", text, why=why)
        if text and self.agent is None and (rank >= self._title_rank or not self.facts.title):
            self.facts.title, self._title_rank = text, rank

    def launched(
        self, agent: str, call_id: str | None = None, description: str | None = None, type: str | None = None
    ) -> None:
        """Note a sub-agent, or more about one. What is already known stays."""
        known = self.facts.agents.get(agent) or Agent(agent)
        self.facts.agents[agent] = Agent(
            agent, known.description or description, known.call_id or call_id, known.type or type
        )

    # Turns

    def new_turn(self, *, inherited: bool = False) -> Marks:
        """Begin a turn, before emitting its prompt. Its events share marks that can be changed until the end."""
        older = self.forked_at is not None and self.time is not None and self.time < self.forked_at
        self.marks = Marks(inherited or older)
        self.turns.append(self.marks)
        return self.marks

    def inherit(self) -> None:
        """The current turn is a fork's copy, and so is everything before it."""
        for marks in reversed(self.turns):
            if marks.inherited:
                break
            marks.inherited = True

    def rewind(self, first: int, why: str) -> Event:
        """The person went back: `turns[first:]` are abandoned."""
        for marks in self.turns[first:]:
            marks.abandoned = True
        self.new_turn()
        return self.emit("rewind", why=why)

    # Events

    def emit(self, kind: Kind, text: str = "", **details: Any) -> Event:
        """An event of any kind. `details` are Event's own fields."""
        event = Event(kind, text, self.time, self.cite, self.agent, self.marks, **details)
        self.out.append(event)
        return event

    def give(self, piece: Piece, id: str | None = None) -> Event:
        """A part of a text under the user's label, once it is known who wrote it."""
        kind, text, why, form, status, skill = piece
        event = self.emit(kind, text)
        event.why, event.form, event.status, event.skill, event.id = why or None, form, status, skill, id
        return event

    def prompt(self, text: str, why: str, form: Form = "prompt", **details: Any) -> Event:
        """What a person typed. `why` is the evidence for that. Give an `id` if forks copy it."""
        return self.emit("prompt", text, why=why, form=form, **details)

    def logged(self, text: str, *, command: bool = False) -> None:
        """What an input box's log holds. A slash command or a ! line need not be declared a `command`."""
        if text:
            form: Form = "command" if command or is_command(text) else "prompt"
            self.prompt(text, "it is in the input box's log", form, status="logged")

    def injected(self, text: str, why: str, **details: Any) -> Event:
        """The harness's text under the user's label."""
        return self.emit("injected", text, why=why, **details)

    def assistant(self, text: str, *, unfinished: str | None = None) -> None:
        """`unfinished` says how the record shows that the reply was cut off."""
        if text:
            event = Event("assistant", text, self.time, self.cite, self.agent, self.marks)
            if unfinished:
                event.status, event.why = "partial", unfinished
            self.out.append(event)

    def thinking(self, text: str) -> None:
        if text:
            self.out.append(Event("thinking", text, self.time, self.cite, self.agent, self.marks))

    def notice(self, text: str, why: str | None = None) -> None:
        if text:
            self.emit("notice", text, why=why)

    def compaction(self, summary: str = "") -> None:
        self.emit("compaction")
        if summary:
            self.emit("summary", summary)

    def error(self, text: str, http_status: int | None = None, *, code: str = "", why: str | None = None) -> Event:
        """A failed model request. The status, the harness's own `code` and the text tell a quota stop from the rest."""
        return self.emit("error", text, status=failure_ending(f"{code} {text}", http_status), why=why)

    def unknown(self, label: str, data: Any) -> None:
        event = self.context.unknown(label, data, self.cite, self.time, self.agent)
        event.marks = self.marks
        self.out.append(event)

    def usage(
        self,
        id: str | None,
        input: int | None = None,
        output: int | None = None,
        cache_read: int | None = None,
        cache_write: int | None = None,
        cost: float | None = None,
        model: str | None = None,
        cache_write_1h: int | None = None,
        is_total: bool = False,
    ) -> None:
        """One request, as `Usage` defines it. Of several with one id the last counts, and only in one session."""
        if input is None and output is None and cache_read is None and cache_write is None and cost is None:
            return
        event = Event("usage", "", self.time, self.cite, self.agent, self.marks)
        event.usage = Usage(input, output, cache_read, cache_write, cost, model or self.model, cache_write_1h, is_total)
        event.id = id
        self.out.append(event)

    # Calls

    def use(self, tool: str, arguments: Fields) -> Use:
        """What a call asks for, by the `tools` table."""
        if describer := self.tools.get(tool) or self.tools.get(tool.lower()):
            return describer(arguments, self.cwd)
        return _MCP if tool.startswith(self.mcp_prefixes) else _OTHER

    def call(self, id: str | None, tool: str | None, input: Any, *, use: Use | None = None) -> Event:
        """`input` is an object, or text, which may hold one as JSON. `use` takes the place of the `tools` table."""
        arguments = fields(input)
        action, targets, files, question, skill, todos = use or self.use(tool or "", arguments)
        call = Call(action, targets, self.mode)
        if self._early_approvals:
            call.approval = self._early_approvals.pop(id, None)
        if id in self._early_results or self.drops_repeats and id and id in self._calls:
            self.pairing_in_doubt = True
        self._calls[id], self._asked[id] = (tool, call), Asked(tool, arguments, files)
        event = Event("tool_call", flatten(arguments or input), self.time, self.cite, self.agent, self.marks)
        event.tool, event.call_id, event.status = tool, id, "question" if question else None
        event.files, event.skill, event.todos, event.call = files, skill, todos, call
        self.out.append(event)
        return event

    def asked(self, id: str | None) -> Asked:
        """The call that a result is about to answer; an empty one if it is not known."""
        return self._asked.get(id) or Asked(None, Fields())

    def result(
        self,
        id: str | None,
        text: str,
        *,
        failed: bool = False,
        status: str | None = None,
        exit_code: int | None = None,
        files: tuple[FileOp, ...] = (),
        tool: str | None = None,
    ) -> Event:
        """`status` is for "interrupted", and for "rejected", which is a person's refusal. `files` are what happened."""
        self._asked.pop(id, None)
        named, call = self._calls.get(id) or (None, None)
        if call is None:
            self._early_results.add(id)
            self.pairing_in_doubt |= bool(self.context.may_match and self.context.may_match(self.cite.raw))
        if status is None or status == "ok":
            status = "error" if failed or exit_code else "ok"
        if call and call.approval and call.approval.allowed is None:
            call.approval = None  # it waits no longer, and the decision is not recorded
        if status == "rejected" and call and not call.approval:
            call.approval = Approval(False, "person", self.cite)
        event = Event("tool_result", text, self.time, self.cite, self.agent, self.marks)
        event.tool, event.call_id, event.status = tool or named, id, status
        event.files, event.exit_code = files, exit_code
        self.out.append(event)
        return event

    def approval(self, id: str | None, *, allowed: bool | None, by: Decider | None) -> None:
        """A stored decision on a call, which may come before it or after. None is a request that waits for one."""
        approval = Approval(allowed, by, self.cite)
        if known := self._calls.get(id):
            known[1].approval = approval
        else:
            self._early_approvals[id] = approval

    # Side files, which only a full reading opens

    def later(self, events: Iterable[Event]) -> None:
        """Give these after the current record's. Pass a generator, so that it does its work only if it is wanted."""
        self._later.append(self.context.side(events))

    def spilled(self, name: str, call_id: str | None) -> None:
        """Tie the spill file of this name to the current result."""
        self.context.spills[name] = (self.time, call_id, self.agent)

    def spill(self, path: str, call_id: str | None = None) -> None:
        """Read a file of tool output here, rather than through the adapter's `spills`."""
        self.later(self.context.spill(path, self.time, call_id, self.agent))

    def backup(self, stored_at: str, of: str | None) -> None:
        """Read a byte-exact copy of the file `of`."""
        self.later(self.context.backup(stored_at, of, self.time, self.marks, self.agent))
