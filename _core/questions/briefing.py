"""The state that a session was left in, gathered from its events in one pass."""

from collections import Counter, deque
from typing import Any

from ..base import paths
from ..base.times import iso
from ..engines.recovery.shell import KnownFiles
from ..model.answer import Row
from ..model.events import NOT_SENT, Agent, Event, FileOp
from ..model.evidence import Cite
from ..model.rows import shortened
from ..sessions.endings import EndingTracker
from ..sessions.live import with_live_state
from ..sessions.reading import Reading
from ..sessions.verdicts import verdict

_LISTED = 30
_WIDTH = 200
_COMMANDS_KEPT = 2000
_CHANGES = ("write", "edit", "patch", "delete")
CallKey = tuple[str | None, str | None]


class Briefing:
    """Show it every event of a Reading with focus "all", then ask for `as_json`."""

    def __init__(self, reading: Reading, redact: bool = False, listed: int | None = _LISTED) -> None:
        self._reading, self._redact, self._listed = reading, redact, listed
        self.tracker = EndingTracker()
        self._threads: dict[str, EndingTracker] = {}
        self._thread_events: Counter[str] = Counter()
        self._open: dict[CallKey, Event] = {}
        self._early: dict[CallKey, str | None] = {}
        self._undelivered: list[Event] = []
        self._files: dict[str, Counter[str]] = {}
        self._cites: dict[str, Cite] = {}
        self._commands: deque[tuple[int, FileOp]] = deque(maxlen=_COMMANDS_KEPT)
        self._changed_at: dict[str, int] = {}
        self._step = 0
        self._todos: Event | None = None
        self._kinds: Counter[str] = Counter()

    def see(self, event: Event) -> None:
        self._kinds[event.kind] += 1
        if not self._reading.from_other_copy:
            self.tracker.see(event)
        if event.agent is not None:
            self._threads.setdefault(event.agent, EndingTracker(event.agent)).see(event)
            self._thread_events[event.agent] += event.kind != "usage"
        key = (event.agent, event.call_id)
        if event.kind == "tool_call" and event.status != "unrecorded":
            if key in self._early:
                self._count_files(event if self._early.pop(key) == "ok" else None)
            else:
                self._open[key] = event
        elif event.kind == "tool_result":
            call = self._open.pop(key, None)
            if call is None:
                self._early[key] = event.status
            if event.status == "ok":
                self._count_files(call if call and not event.files else event)
        elif event.kind == "file":
            self._count_files(event)
        elif event.kind == "prompt" and event.status in NOT_SENT:
            self._undelivered.append(event)
        if event.todos is not None and event.agent is None:
            self._todos = event

    def _count_files(self, event: Event | None) -> None:
        for op in event.files if event else ():
            self._step += 1
            if op.op == "shell":
                self._commands.append((self._step, op))
            elif op.op in _CHANGES:
                self._changed_at[op.path] = self._step
            if op.op in _CHANGES or op.op == "read":
                self._files.setdefault(op.path, Counter())[op.op] += 1
                if event and (op.op != "read" or op.path not in self._cites):
                    self._cites[op.path] = event.cite

    def as_json(self) -> Row:
        """Each list is cut to its last entries; `totals` has the whole counts."""
        agents = {id: Agent(id) for id in self._threads if self._thread_events[id]} | self._reading.facts.agents
        lists: dict[str, list[Any]] = {
            "unresolved_calls": [self._quote(event) | {"tool": event.tool} for event in self._open.values()],
            "undelivered_prompts": [self._quote(event) | {"status": event.status} for event in self._undelivered],
            "subagents": [self._agent(agent) for agent in agents.values()],
            "files": self._touched(),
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

    def _touched(self) -> list[Row]:
        """Files that were only read come first, so that a cut keeps the changed ones."""
        files: dict[str, tuple[Counter[str], Cite]] = {}
        for recorded, ops in self._files.items():
            path = paths.join(self._reading.facts.cwd, recorded)
            files[path] = (ops + files[path][0] if path in files else ops, self._cites[recorded])
        later = self._later_commands()
        rows = [
            {
                "path": path,
                "changed": ops.keys() != {"read"},
                "operations": dict(ops),
                "later_command": later.get(paths.normalise(path)),
                "cite": cite.as_json(),
            }
            for path, (ops, cite) in files.items()
        ]
        return sorted(rows, key=lambda row: bool(row["changed"]))

    def _later_commands(self) -> dict[str, str]:
        """By normalised path, what a command last did to a file after its last change."""
        cwd = self._reading.facts.cwd
        in_order = sorted(self._changed_at.items(), key=lambda item: item[1])
        changed_at = {paths.normalise(paths.join(cwd, path)): step for path, step in in_order}
        known, later = KnownFiles(changed_at), {}
        for step, op in self._commands if changed_at else ():
            for path, removed in known.touched_by(str(op.content), op.path or cwd or "").items():
                if step > changed_at[path]:
                    later[path] = "ran to remove" if removed else "named"
        return later


def afterwards(file: Row) -> list[str]:
    """What to say after the operations on one of a briefing's files."""
    return [f"then a command {file['later_command']} it"] if file["later_command"] else []
