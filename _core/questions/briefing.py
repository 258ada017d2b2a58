"""The state that a session was left in, gathered from its events in one pass."""

from collections import Counter
from typing import Any

from ..base.times import iso
from ..engines.recovery.touched import Touched
from ..model.answer import Row
from ..model.events import NOT_SENT, Agent, Event
from ..model.rows import shortened
from ..sessions.endings import EndingTracker
from ..sessions.live import with_live_state
from ..sessions.reading import Reading
from ..sessions.verdicts import verdict

_LISTED = 30
_WIDTH = 200
CallKey = tuple[str | None, str | None]


class Briefing:
    """Show it every event of a Reading with focus "all", then ask for `as_json`."""

    def __init__(self, reading: Reading, redact: bool = False, listed: int | None = _LISTED) -> None:
        self._reading, self._redact, self._listed = reading, redact, listed
        self.tracker = EndingTracker()
        self._threads: dict[str, EndingTracker] = {}
        self._thread_events: Counter[str] = Counter()
        self._open: dict[CallKey, Event] = {}
        self._early: set[CallKey] = set()
        self._undelivered: list[Event] = []
        self._touched = Touched(reading)
        self._todos: Event | None = None
        self._kinds: Counter[str] = Counter()

    def see(self, event: Event) -> None:
        self._kinds[event.kind] += 1
        if not self._reading.from_other_copy:
            self.tracker.see(event)
        if event.agent is not None:
            self._threads.setdefault(event.agent, EndingTracker(event.agent)).see(event)
            self._thread_events[event.agent] += event.kind != "usage"
        self._touched.see(event)
        key = (event.agent, event.call_id)
        if event.kind == "tool_call" and event.status != "unrecorded":
            if key in self._early:
                self._early.remove(key)
            else:
                self._open[key] = event
        elif event.kind == "tool_result" and self._open.pop(key, None) is None:
            self._early.add(key)
        elif event.kind == "prompt" and event.status in NOT_SENT:
            self._undelivered.append(event)
        if event.todos is not None and event.agent is None:
            self._todos = event

    def as_json(self) -> Row:
        """Each list is cut to its last entries; `totals` has the whole counts."""
        agents = {id: Agent(id) for id in self._threads if self._thread_events[id]} | self._reading.facts.agents
        lists: dict[str, list[Any]] = {
            "unresolved_calls": [self._quote(event) | {"tool": event.tool} for event in self._open.values()],
            "undelivered_prompts": [self._quote(event) | {"status": event.status} for event in self._undelivered],
            "subagents": [self._agent(agent) for agent in agents.values()],
            "files": self._touched.rows(),
            "open_todos": [todo.text for todo in self._todos.todos or () if not todo.done] if self._todos else [],
        }
        return {
            **with_live_state(self._reading.session, verdict(self.tracker, self._reading)),
            **{key: entries[-(self._listed or 0) :] for key, entries in lists.items()},
            "todos_cite": self._todos.cite.as_json() if self._todos else None,
            "totals": {key: len(entries) for key, entries in lists.items()},
            "events_by_kind": {kind: n for kind, n in self._kinds.most_common() if kind not in ("usage", "file")},
            "extra": self._reading.facts.extra,
        }

    def _quote(self, event: Event) -> Row:
        text = shortened(event.text, _WIDTH, self._redact)
        return {**text, "time": iso(event.time), "agent": event.agent, "cite": event.cite.as_json()}

    def _agent(self, agent: Agent) -> Row:
        state, reason, event = self._threads.get(agent.id, EndingTracker()).final
        return {
            **agent._asdict(),
            "state": state,
            "reason": reason,
            "events": self._thread_events[agent.id],
            "cite": event.cite.as_json() if event else None,
        }


def afterwards(file: Row) -> list[str]:
    """What to say after the operations on one of a briefing's files."""
    remarks = [f"{' and '.join(file['inferred'])} inferred from the shell"] if file["inferred"] else []
    if file["later_command"] == "named":
        remarks.append("then a command may have changed it")
    elif file["later_command"] and {"delete", "move"}.isdisjoint(file["inferred"]):
        remarks.append("then a command ran to remove it")
    return remarks
