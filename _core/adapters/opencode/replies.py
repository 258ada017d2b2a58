"""An assistant message: its text, its calls and their results, its tokens, and how it ended."""

import re
from collections.abc import Iterable, Iterator

from ...containers import fs
from ...model.events import Decider, Event, Kind, Usage
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from . import tools
from .messages import Message
from .parts import Part
from .snapshots import Snapshots

_CONTENT = ("text", "reasoning", "tool")
_MARKERS = ("timeline", "compaction")
"""ZCode files a change of model or a compaction as a reply."""
_DECIDERS: dict[str, Decider] = {"manual": "person", "yolo": "mode"}
"""Kilo names the source of each decision. The others are places where a rule was set."""
_STOPPED = re.compile(r"abort|interrupt|cancel", re.IGNORECASE)
_FINISHED = ("stop", "completed", "end_turn")


class Replies(Thread):
    """The half of a thread that reads what the model did."""

    tools = tools.TABLE
    ignored = ("agent", "timeline", "snapshot", "patch", "step-start", "step-finish")

    message: Message
    ended: float | None
    """When the current message was complete."""
    snapshots: Snapshots
    headless = False
    reasoning_in_output = False
    """Whether `output` holds the reasoning tokens, where no total tells."""

    def side(self, events: Iterable[Event]) -> Iterator[Event]:
        """What has been emitted, then these events of side files."""
        yield from self.drain()
        for event in self.context.side(events):
            event.agent, event.marks = self.agent, self.marks
            yield event

    def part(self, part: Part) -> None:
        self.time, self.cite = self.message.time, part.cite
        self.dispatch(part.get("type"), part)

    @handles("retry")
    def on_retry(self, r: Fields) -> None:
        self.notice(_error_text(r), "a retried request")

    def reply(self, parts: list[Part]) -> Iterator[Event]:
        info, parts = self.message.info, _in_order(parts)

        content = [part for part in parts if part.get("type") == "tool" or part.name("text")]
        is_cut = info.get("error") or not is_over(info) or info.get("finish") == "length"
        for step in _steps(parts):
            yield from self.side(self.snapshots.before(step, self.message))
            self._step(step, unfinished=content[-1] if content and is_cut else None)
            yield from self.side(self.snapshots.after(step, self.ended))
        self.count([part for part in parts if part.get("type") == "step-finish"])
        self.cite = info.cite
        is_marker = any(part.get("type") in _MARKERS for part in parts)
        if info.get("error") or info.get("finish") == "failed":
            self._failure(info)
        elif not content and not is_summary(info) and not is_marker:
            ending = "done" if info.get("finish") in _FINISHED else "unanswered"
            self.emit("turn_end", status=ending, why="the last request left no text and no call")

    def _step(self, parts: list[Part], unfinished: Part | None) -> None:
        """A call and its result are one part. A step's calls were all made before any result was seen."""
        info = self.message.info
        speech: Kind = "summary" if is_summary(info) else "assistant"
        called: list[tuple[str, Part]] = []
        for part in parts:
            if part.get("type") == "tool":
                called.append((self._call(part), part))
            elif part.get("type") not in _CONTENT:
                self.part(part)
            elif text := part.name("text"):
                while called and is_over(info) and info.get("finish") != "tool-calls":
                    self._result(*called.pop(0))
                self.time, self.cite = part.time("time.start") or self.message.time, part.cite
                kind: Kind = "thinking" if part["type"] == "reasoning" else speech
                self.emit(kind, text, status="partial" if part is unfinished and kind == "assistant" else None)
        for id, part in called:
            self._result(id, part)

    def _call(self, part: Part) -> str:
        id, state = part.name("callID") or part.cite.sha256[:16], part.at("state")
        self.time, self.cite = state.time("time.start") or self.message.time, part.cite
        use = tools.with_result(self.use(part.string("tool"), state.at("input")), state)
        self.call(id, part.name("tool"), state.get("input") or state.string("raw"), use=use)
        if use.action == "agent" and (child := tools.child(state)) and child in self.session.data.nodes:
            self.launched(child, id)
        return id

    def _result(self, id: str, part: Part) -> None:
        state = part.at("state")
        self.time, self.cite = state.time("time.end") or state.time("time.start") or self.message.time, part.cite
        status, output = tools.status(state), tools.output(state)
        if tools.error(state).startswith(tools.FORBIDDEN):
            self.approval(id, allowed=False, by="rule")
        elif status == "rejected" and self.headless:  # `run` refuses by itself, in the same words as a person
            self.approval(id, allowed=False, by=None)
        elif status != "rejected" and (source := state.name("metadata.approval.source")):
            self.approval(id, allowed=True, by=_DECIDERS.get(source, "rule"))
        if status:
            self.result(id, output, status=status, exit_code=self.exit_code(id, state))
        elif output:
            self.emit("spill", output, call_id=id, why="the output of an unfinished call")
        for form, text, why in tools.human_words(state):
            self.prompt(text, why, form, call_id=id)
        self.later(self._spilled(id, state, self.time))

    def exit_code(self, call: str, state: Fields) -> int | None:
        return state.integer("metadata.exit")

    def spills(self, call: str, state: Fields) -> list[str]:
        return tools.spills(self.session.store, state)

    def _spilled(self, call: str, state: Fields, time: float | None) -> Iterator[Event]:
        for path in self.spills(call, state):
            if not fs.exists(path):
                self.context.note(path, "this whole output of a call is no longer stored; its cut form was read")
                continue
            for event in self.context.spill(path, time, call, self.agent):
                event.marks = self.marks
                yield event

    def count(self, steps: list[Part]) -> None:
        """A step-finish repeats its message's tokens, and a message of several steps has only the last step's."""
        self.time = self.ended
        for records in (steps, [self.message.info]):
            if counted := [(record.cite, usage) for record in records if (usage := self.tokens(record))]:
                for self.cite, usage in counted:
                    self.usage(None, *usage[:5])
                return

    def tokens(self, r: Fields) -> Usage | None:
        """None for the zeros that a request keeps until it ends."""
        tokens = r.at("tokens")
        cache = tokens.at("cache")
        counts = tokens.integer("input"), tokens.integer("output"), cache.integer("read"), cache.integer("write")
        reasoning, total = tokens.integer("reasoning") or 0, tokens.integer("total")
        if not any(counts) and not reasoning:
            return None
        input, output, read, write = counts
        included = total == sum(filter(None, counts)) if total else self.reasoning_in_output
        if reasoning and not (included and reasoning <= (output or 0)):
            output = (output or 0) + reasoning
        return Usage(input, output, read, write, r.number("cost") or None)

    def _failure(self, info: Fields) -> None:
        error = fields(info.at("error.data") | info.at("error"))
        labels = error.flat("name", "type", "code")
        if _STOPPED.search(labels):
            self.emit("interrupt", _error_text(info))
        else:
            self.error(_error_text(info), error.integer("statusCode") or error.integer("status"), code=labels)


def _error_text(r: Fields) -> str:
    """Response headers are left out: they can hold cookies."""
    error = fields(r.at("error") | r.at("error.data"))
    message = error.name("message") or r.name("error.name") or error.name("type")
    return "\n".join(dict.fromkeys(filter(None, (r.name("error"), message, error.name("responseBody")))))


def _in_order(parts: list[Part]) -> list[Part]:
    """Where every content part has a blockIndex, that is their order."""
    content = [part for part in parts if part.get("type") in _CONTENT]
    if any(part.integer("blockIndex") is None for part in content):
        return parts
    ordered = iter(sorted(content, key=lambda part: part["blockIndex"]))
    return [next(ordered) if part.get("type") in _CONTENT else part for part in parts]


def _steps(parts: list[Part]) -> list[list[Part]]:
    steps: list[list[Part]] = []
    for part in parts:
        if not steps or part.get("type") == "step-start":
            steps.append([])
        steps[-1].append(part)
    return steps


def is_summary(info: Fields) -> bool:
    return info.get("summary") is True or "compaction" in (info.get("agent"), info.get("mode"))


def is_over(info: Fields) -> bool:
    return any(map(info.value, ("finish", "error", "time.completed", "metadata.time.completed")))
