"""One session as lanes: the main agent's and each sub-agent's, with the links between them."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ...base.text import brief
from ...base.times import epoch, iso
from ...model.answer import Row
from ...model.events import UNMARKED, Agent, Event
from ...model.scope import Scope
from ...sessions.endings import EndingTracker
from ...sessions.live import with_live_state
from ...sessions.reading import Reading
from ...sessions.verdicts import verdict
from .spans import Span, SpanStore
from .threads import Thread, Workshop

REST = "*"
"""The lane that the sub-agents beyond the limit share."""
_CLOCK_SLACK = 0.25  # a parent may record a result just before its sub-agent records its last words
_MENTION_WIDTH, _MENTIONS_KEPT = 400, 8
_RESTING_THREADS = 500
_SHORTEST_TASK, _TASK_WIDTH, _NAME_WIDTH = 12, 120, 60
_NOT_DRAWN = frozenset(("usage", "file", "snapshot", "spill", "title", "summary", "unknown", "damaged"))


class Budget(NamedTuple):
    spans: int
    """Of ordinary work. Each rarer sort has a share of its own on top."""
    lanes: int


class Lanes:
    """Reads a session once. `agents` come from an earlier pass, so that their calls are known when they are met."""

    def __init__(self, reading: Reading, agents: Mapping[str, Agent], scope: Scope, budget: Budget) -> None:
        self._reading, self._budget = reading, budget
        self._windowed = scope.since is not None or scope.until is not None
        self._agents = dict(islice(agents.items(), budget.lanes))
        calls = {agent.call_id for agent in self._agents.values() if agent.call_id}
        self._shop = Workshop(SpanStore(budget.spans, scope), scope.redact, calls)
        self._threads: dict[str | None, Thread] = {None: Thread(None, self._shop)}
        self._trackers: dict[str | None, EndingTracker] = {None: EndingTracker()}
        self._resting: dict[str | None, Thread] = {}
        self._rest: set[str] = agents.keys() - self._agents.keys()
        self._names = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, self._agents))})(?![\w-])")
        self._mentions: dict[tuple[str | None, str], deque[tuple[float, Row]]] = {}

    def read(self, forked_from: str | None) -> Row:
        """The keys `ending`, `lanes` and `merged` of the session's map."""
        for event in self._reading:
            self._see(event)
        for thread in (*self._threads.values(), *self._resting.values()):
            thread.finish()
        ending = with_live_state(self._reading.session, verdict(self._trackers[None], self._reading))
        self._mark_ending(ending)
        spans = self._shop.store.finish()
        if forked_from:
            self._mark_fork(spans.setdefault(None, []), forked_from)
        lanes = [_lane(None, "Main agent", spans.get(None, [])) | _outcome(ending["ending"], ending["reason"])]
        expected = () if self._windowed else self._reading.facts.agents
        agents = [agent for agent in self._agents.values() if agent.id in spans or agent.id in expected]
        lanes += _nested([self._sub_lane(agent, spans) for agent in agents])
        if self._rest:
            lanes.append(_lane(REST, f"{len(self._rest):,} more sub-agents", spans.get(REST, [])) | {"depth": 1})
        blocks = [span.count for lane in spans.values() for span in lane if span.count > 1]
        return {
            "ending": {key: ending[key] for key in ("ending", "reason", "time", "cite")},
            "lanes": lanes,
            "merged": {"steps": sum(blocks), "blocks": len(blocks), "subagents": len(self._rest)},
        }

    def _see(self, event: Event) -> None:
        if event.kind in _NOT_DRAWN:
            return
        self._thread(event.agent).see(event)
        if event.agent in self._trackers and not self._reading.from_other_copy:
            self._trackers[event.agent].see(event)
        if self._agents and event.time and event.kind in ("injected", "notice", "tool_result"):
            for name in self._names.findall(event.text, 0, _MENTION_WIDTH):
                mentions = self._mentions.setdefault((event.agent, name), deque(maxlen=_MENTIONS_KEPT))
                mentions.append((event.time, event.cite.as_json()))

    def _thread(self, id: str | None) -> Thread:
        if thread := self._threads.get(id) or self._resting.get(id):
            return thread
        id = str(id)
        if id in self._agents or len(self._agents) < self._budget.lanes:
            self._agents.setdefault(id, Agent(id))
            self._trackers[id] = EndingTracker(id)
            return self._threads.setdefault(id, Thread(id, self._shop))
        self._rest.add(id)
        if len(self._resting) >= _RESTING_THREADS:
            self._resting.pop(next(iter(self._resting))).finish()
        return self._resting.setdefault(id, Thread(REST, self._shop))

    def _mark_ending(self, ending: Row) -> None:
        if ending["cite"]:
            label = "Still running" if ending["ending"] == "running" else f"Ended: {ending['ending'].replace('_', ' ')}"
            span = Span(next(self._shop.ids), "ending", "mark", label, epoch(ending["time"]), ending["cite"], UNMARKED)
            span.text, span.status, span.pinned = self._shop.text(ending["reason"]), ending["ending"], True
            self._shop.store.add(None, span)

    def _mark_fork(self, spans: list[Span], parent: str) -> None:
        steps = [span for span in spans if span.kind not in ("wait", "ending")]
        own = next((span for span in steps if not span.inherited), None)
        if self._windowed and not (own and steps[0].inherited):
            return  # the window may have cut off the place
        if beside := own or (steps[-1] if steps else None):
            time = beside.extent[0 if own else 1] if beside.extent else None
            fork = Span(next(self._shop.ids), "fork", "mark", "Fork", time, beside.cite, UNMARKED)
            fork.text = f"Forked from {parent}"
            fork.inferred = f"it is placed at the {'first record of its own' if own else 'last copied record'}"
            spans.insert(spans.index(beside) + (not own), fork)

    def _sub_lane(self, agent: Agent, lanes: dict[str | None, list[Span]]) -> Row:
        spans = lanes.get(agent.id, [])
        known = self._reading.facts.agents.get(agent.id, agent)
        task = next((brief(span.text, _NAME_WIDTH) for span in spans if span.kind == "task"), None)
        lane = _lane(agent.id, self._shop.text(known.description or known.type or task or agent.id), spans)
        ending, reason, _ = self._trackers.get(agent.id, EndingTracker()).final
        lane |= {"type": known.type, **_outcome(ending, reason if spans else "none of its records was found")}
        start, end = epoch(lane["start"]), epoch(lane["end"])
        calls = [found for found in self._shop.spawns.get(agent.call_id or "", ()) if found[0] != agent.id]
        inferred = None if calls else "its call is taken to be the one that quotes its task"
        if not (calls := calls or _quoting_calls(agent.id, lanes)):
            return lane
        parent, call = min(calls, key=lambda found: abs((found[1].start or 0) - (start or 0)))
        lane |= {"parent": parent, "spawn": {"span": call.id, **_link(call.start, call.cite, inferred)}}
        if call.end and end:
            lane["background"] = call.end < end - _CLOCK_SLACK
        if call.closed_by and not lane["background"]:
            lane["join"] = _link(call.end, call.closed_by["cite"], inferred)
            if ending == "unanswered" and call.status == "ok":
                lane |= _outcome("done", "the call that started it returned a result")
        elif lane["background"] and end:
            lane["join"] = self._late_join(parent, agent.id, end, ending)
        return lane

    def _late_join(self, parent: str | None, id: str, end: float, ending: str) -> Row | None:
        """A background agent joins at the first record of its parent that names it after its end."""
        for time, cite in self._mentions.get((parent, id), ()):
            if time >= end - _CLOCK_SLACK:
                return _link(time, cite)
        inferred = "it is placed at the sub-agent's end; no record was found of the parent taking the result"
        return _link(end, None, inferred) if ending == "done" else None


def _quoting_calls(id: str, lanes: dict[str | None, list[Span]]) -> list[tuple[str | None, Span]]:
    """Where a store does not say which call started a sub-agent: the calls that hold its task, and are not later."""
    task = next((span for span in lanes.get(id, ()) if span.kind == "task"), None)
    if task is None or len(words := task.text[:_TASK_WIDTH].strip()) < _SHORTEST_TASK:
        return []
    calls = [
        (lane, span)
        for lane, spans in lanes.items()
        for span in (spans if lane not in (id, REST) else ())
        if span.kind == "tool" and span.count == 1 and words in span.text
        and not (span.start and task.start and span.start > task.start + _CLOCK_SLACK)
    ]  # fmt: skip
    return calls if len(calls) == 1 else []


def _link(time: float | None, cite: Row | None, inferred: str | None = None) -> Row:
    return {"time": iso(time), "inferred": inferred, "cite": cite}


def _outcome(ending: str, reason: str) -> Row:
    return {"ending": ending, "reason": reason}


def _lane(id: str | None, name: str, spans: list[Span]) -> Row:
    extents = [extent for span in spans if (extent := span.extent)]
    return {
        "agent": id,
        "name": name,
        **dict.fromkeys(("type", "parent", "ending", "reason", "background", "spawn", "join")),
        "depth": 0,
        "start": iso(min((start for start, _ in extents), default=None)),
        "end": iso(max((end for _, end in extents), default=None)),
        "spans": [span.as_json() for span in spans],
    }


def _nested(lanes: list[Row]) -> list[Row]:
    """Each lane after its parent's, siblings by their start. Lanes whose parents form a loop go under the main one."""
    left = {lane["agent"]: lane for lane in sorted(lanes, key=lambda lane: lane["start"] or "~")}

    def family(lane: Row, depth: int) -> Iterator[Row]:
        yield left.pop(lane["agent"]) | {"depth": depth}
        for child in [child for child in left.values() if child["parent"] == lane["agent"]]:
            yield from family(child, depth + 1)

    ordered: list[Row] = []
    while left:
        ordered += family(min(left.values(), key=lambda lane: lane["parent"] in left), 1)
    return ordered
