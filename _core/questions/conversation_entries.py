"""A session's events in reading order: a result under its call, and a sub-agent's work after the call that began it.

An entry has the keys of an event in read_session.py, and `images`. A call also has `action`, `targets`, its outcome,
`changes` and `results`. Two kinds of entry are not events: "subagent" holds `entries`, and "image" is a record that
holds nothing else.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..model.answer import Row
from ..model.events import NOT_SENT, Agent, Event, FileOp, Marks
from ..model.evidence import Cite
from ..sessions.stored_images import Image
from .calls import Fate, Fates
from .read_session import KINDS, event_row

SHOWN_KINDS = tuple(kind for kind in KINDS if kind not in ("title", "snapshot", "turn_end", "builtin", "metadata"))
_OUTPUTS = ("tool_result", "spill")
_ILLUSTRATED = ("prompt", "tool_result", "attachment")
_DEEPEST = 12
"""A sub-agent that is nested deeper goes after the conversation, as does one whose call is not known."""


class _Seen(NamedTuple):
    row: Row
    marks: Marks
    fate: Fate
    changes: list[Row]


class Entries:
    """Show it every event of a full reading, then any images, and then ask for them `arranged`."""

    def __init__(self, only: Collection[str], width: int, redact: bool) -> None:
        self._only, self._width, self._redact = only or SHOWN_KINDS, width, redact
        self._seen: list[_Seen] = []
        self._fates = Fates()
        self._number = 0
        self._images_before: defaultdict[int | None, list[Row]] = defaultdict(list)
        """By the number of the event that follows them; None for the end."""

    def see(self, event: Event, other_copy: bool) -> None:
        fate = self._fates.see(event)
        self._number += event.kind in KINDS
        if event.kind in SHOWN_KINDS:
            row = event_row(event, self._number, self._width if event.kind in _OUTPUTS else 0, self._redact)
            row |= {"other_copy": other_copy, "delivered": event.status not in NOT_SENT, "images": []}
            self._seen.append(_Seen(row, event.marks, fate, [c for op in event.files for c in _changes(op)]))

    def illustrate(self, stored: Iterable[tuple[Cite, list[Image]]]) -> None:
        """Put images on the event that cites their record. Those of other records stand alone, unless they repeat."""
        rows = [seen.row for seen in self._seen]
        cited = {_record(row["cite"]): row for row in sorted(rows, key=_claim_to_images)}
        shown: set[Image] = set()
        for cite, images in sorted(((c.as_json(), i) for c, i in stored), key=lambda s: _record(s[0]) not in cited):
            if row := cited.get(_record(cite)):
                row["images"] += (image._asdict() for image in images if image._asdict() not in row["images"])
            elif new := [image._asdict() for image in images if image not in shown]:
                self._images_before[_following(cite, rows)].append({"kind": "image", "cite": cite, "images": new})
            shown.update(images)

    def totals(self) -> Row:
        shown = [seen.row for seen in self._seen if seen.row["kind"] in self._only]
        alone = [row for rows in self._images_before.values() for row in rows if self._shows_lone_images]
        return {"events": len(shown), "images": sum(len(row["images"]) for row in (*shown, *alone))}

    @property
    def _shows_lone_images(self) -> bool:
        return "prompt" in self._only or "attachment" in self._only

    def arranged(self, known: Mapping[str, Agent]) -> list[Row]:
        threads: defaultdict[str | None, list[Row]] = defaultdict(list)
        for row in self._paired():
            threads[row["agent"]].append(row)
        agents = [known.get(id) or Agent(id) for id in dict.fromkeys((*threads, *known)) if id is not None]
        begun = _beginnings(agents, threads)
        unplaced = {agent.id: agent for agent in agents}

        def subagent(agent: Agent, link: str, depth: int) -> Iterator[Row]:
            if unplaced.pop(agent.id, None):
                entries = list(thread(agent.id, depth + 1))
                if entries or not threads[agent.id]:
                    about = {"agent": agent.id, "description": agent.description, "type": agent.type}
                    yield {"kind": "subagent", **about, "link": link, "entries": entries}

        def thread(id: str | None, depth: int) -> Iterator[Row]:
            for row in threads[id]:
                yield from self._lone_images(row["n"])
                if row["kind"] in self._only:
                    yield row
                for agent, link in begun.get(row["n"], ()) if depth < _DEEPEST else ():
                    yield from subagent(agent, link, depth)

        main = [*thread(None, 0), *self._lone_images(None)]
        return main + [entry for agent in agents for entry in subagent(agent, "unknown", 0)]

    def _lone_images(self, before: int | None) -> list[Row]:
        return self._images_before.get(before, []) if self._shows_lone_images else []

    def _paired(self) -> Iterator[Row]:
        """Every row with what later records revealed, less the outputs that go under a call."""
        calls = {seen.fate: seen for seen in self._seen if seen.row["kind"] == "tool_call"}
        by_id = {(call.row["agent"], call.row["call_id"]): call for call in calls.values() if call.row["call_id"]}
        for row, _, fate, changes in calls.values():
            action, targets = (fate.call.action, fate.call.targets) if fate.call else ("other", ())
            row |= {**fate.outcome(), "action": action, "targets": list(targets), "changes": changes, "results": []}
        for row, marks, fate, changes in self._seen:
            row |= {"inherited": marks.inherited, "abandoned": marks.abandoned}
            call = by_id.get((row["agent"], row["call_id"])) if row["kind"] == "spill" else calls.get(fate)
            if not call or call.row is row or "tool_call" not in self._only:
                yield row
                continue
            call.row["changes"] = changes or call.row["changes"]  # a result tells what was really done
            if row["n"] in self._images_before:
                self._images_before[call.row["n"]] += self._images_before.pop(row["n"])
            if row["kind"] in self._only:
                call.row["results"].append(row)


def _changes(op: FileOp) -> Iterator[Row]:
    """Whole texts and not diffs, so that masking sees each secret as it was written. `old` is None if unknown."""
    change = {"path": op.path, "kind": op.op}
    if op.op == "edit":
        yield from (change | {"old": edit.old, "new": edit.new} for edit in op.edits)
    elif op.op in ("write", "append", "patch") and isinstance(op.content, str):
        yield change | {"old": op.before if op.op == "write" else None, "new": op.content}


def _claim_to_images(row: Row) -> tuple[bool, int]:
    """Of the events of one record, the greatest shows its images."""
    return row["kind"] in _ILLUSTRATED, -row["n"]


def _record(cite: Row) -> tuple[object, ...]:
    return cite["path"], cite.get("offset"), cite.get("table"), cite.get("key")


def _following(cite: Row, rows: list[Row]) -> int | None:
    """The number of the first event that is stored after a record, in its file."""
    in_file = (row for row in rows if "offset" in cite and row["cite"]["path"] == cite["path"])
    return next((row["n"] for row in in_file if row["cite"]["offset"] > cite["offset"]), None)


def _beginnings(agents: list[Agent], threads: Mapping[str | None, list[Row]]) -> dict[int, list[tuple[Agent, str]]]:
    """By a call's number, the sub-agents that it began. Where no id says so, it is a call that quotes the task."""
    calls = [row for rows in threads.values() for row in rows if row["kind"] == "tool_call"]
    by_id = {call["call_id"]: call for call in reversed(calls) if call["call_id"]}
    delegating = [call for call in calls if call["action"] in ("agent", "other")]
    begun: dict[int, list[tuple[Agent, str]]] = {}
    for agent in agents:
        call, link = by_id.get(agent.call_id), "recorded"
        task = next((row["text"].strip() for row in threads.get(agent.id, ()) if row["kind"] == "task"), "")
        if not call and task:
            quoting = [call for call in delegating if call["agent"] != agent.id and task in call["text"]]
            call, link = min(quoting, key=lambda call: call["n"] in begun, default=None), "inferred"
        if call:
            begun.setdefault(call["n"], []).append((agent, link))
    return begun
