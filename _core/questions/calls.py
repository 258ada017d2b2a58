"""A call's keys, as every script gives them. Some are known only when its session has been read to the end."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypedDict, get_args

from ..base.times import iso
from ..model.answer import Row
from ..model.events import Action, Call, Decider, Event, Marks
from ..model.rows import shortened
from ..model.stores import Session
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .fields import Arg

Status = Literal["ok", "error", "rejected", "interrupted", "unresolved", "unknown"]
STATUSES: tuple[str, ...] = get_args(Status)
ACTIONS: tuple[str, ...] = get_args(Action)
Statuses = Annotated[Sequence[str], Arg("only calls with these outcomes", "--status", "A,B", STATUSES)]
Actions = Annotated[Sequence[str], Arg("only calls that do these things", "--action", "A,B", ACTIONS)]
Width = Annotated[int, Arg("characters of each text; 0 is all")]
_TARGETS_LISTED = 50


class Outcome(TypedDict):
    status: Status
    exit_code: int | None
    decided_by: Decider | None
    awaiting_approval: bool
    approval_cite: Row | None
    inherited: bool
    abandoned: bool


class Asked(TypedDict):
    ref: str
    call_id: str | None
    tool: str | None
    input: str
    cut: bool
    time: str | None
    action: Action | None
    targets: list[str]
    permission_mode: str | None
    agent: str | None
    cite: Row


class CallRow(Asked, Outcome):
    pass


def asked(event: Event, ref: str, width: int, redact: bool) -> Asked:
    """The keys that the call's own record decides."""
    text, call = shortened(event.text, width, redact), event.call
    targets = call.targets[:_TARGETS_LISTED] if call else ()
    is_command = call is not None and call.action == "shell"
    return {
        "ref": ref,
        "call_id": event.call_id,
        "tool": event.tool,
        "input": text["text"],
        "cut": text["cut"],
        "time": iso(event.time),
        "action": call.action if call else "other" if event.kind == "tool_call" else None,
        "targets": [shortened(target, width, redact)["text"] if is_command else target for target in targets],
        "permission_mode": call.permission_mode if call else None,
        "agent": event.agent,
        "cite": event.cite.as_json(),
    }


class Fate:
    """What becomes of one call. It holds none of the call's text, so that very many can wait for a session's end."""

    __slots__ = ("call", "exit_code", "marks", "status")

    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        self.call: Call | None = None
        self.status: Any = "unknown"
        self.exit_code: int | None = None

    def outcome(self) -> Outcome:
        approval = self.call.approval if self.call else None
        return {
            "status": self.status,
            "exit_code": self.exit_code,
            "decided_by": approval.by if approval else None,
            "awaiting_approval": approval is not None and approval.allowed is None and self.status == "unresolved",
            "approval_cite": approval.cite.as_json() if approval else None,
            "inherited": self.marks.inherited,
            "abandoned": self.marks.abandoned,
        }


class Fates:
    """Pairs calls with their results. A result can be stored before its call, and an id can be used again."""

    def __init__(self) -> None:
        self._called: dict[tuple[str | None, str], Fate] = {}
        self._early: dict[tuple[str | None, str], Fate] = {}

    def see(self, event: Event) -> Fate:
        """Give it every event. For a result, the fate is that of its call."""
        fate, key = Fate(event.marks), (event.agent, event.call_id or "")
        if event.kind == "tool_call":
            fate.status = "unknown" if event.status == "unrecorded" else "unresolved"
            if event.call_id:
                fate = self._called[key] = self._early.pop(key, fate)
            fate.marks, fate.call = event.marks, event.call
        elif event.kind == "tool_result" and event.call_id:
            fate = self._called.get(key) or self._early.setdefault(key, fate)
            fate.status, fate.exit_code = event.status or "unknown", event.exit_code
        return fate


class Parents:
    """Tells the forks whose copied events are given at their parent, because that is among these sessions too."""

    def __init__(self, catalog: Catalog, sessions: Sequence[Session]) -> None:
        self._present = {session.ref for session in sessions if not session.gone}
        self._inferred = catalog.inferred_parents(sessions)

    def cover(self, reading: Reading) -> bool:
        """Whether the parent of a session that has been read to its end is among them."""
        session = reading.session
        parent = reading.facts.forked_from or self._inferred.get(session.ref)
        return f"{session.store.harness.name}:{parent}" in self._present
