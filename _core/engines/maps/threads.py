"""One agent's events as spans: the model's turns, calls paired with their results, waits, and moments."""

from collections.abc import Iterator, Set
from itertools import count

from ...model.events import NOT_SENT, Event
from ...model.rows import shortened
from .spans import Kind, Span, SpanStore, State

TEXT_WIDTH, ERROR_WIDTH = 280, 2000
_LONGEST_REQUEST = 1800  # a longer silence before a reply is not taken for the model's work
_UNPAIRED_KEPT = 500
_MOMENTS: dict[str, tuple[Kind, str]] = {
    "task": ("task", "Task"),
    "interrupt": ("interrupt", "Interrupted"),
    "rewind": ("rewind", "Rewind"),
    "compaction": ("compaction", "Compaction"),
}
_PROMPTS = {
    "queued": "Queued prompt",
    "feedback": "Feedback",
    "answer": "Answer",
    "choice": "Choice",
    "command": "Command",
}
_FROM_PREVIOUS = "it is taken to start at the record before it"


class Workshop:
    """What the threads of one session share."""

    def __init__(self, store: SpanStore, redact: bool, spawning: Set[str]) -> None:
        self.store, self.redact = store, redact
        self.spawning = spawning
        """The ids of the calls that start sub-agents."""
        self.spawns: dict[str, list[tuple[str | None, Span]]] = {}
        """Those calls, each with the lane that made it."""
        self.ids: Iterator[int] = count(1)

    def text(self, text: str, width: int = TEXT_WIDTH) -> str:
        return text and str(shortened(text, width, self.redact)["text"])

    def span(self, event: Event, kind: Kind, state: State, label: str) -> Span:
        span = Span(next(self.ids), kind, state, label, event.time, event.cite.as_json(), event.marks)
        span.text = self.text(event.text, ERROR_WIDTH if state == "failure" else TEXT_WIDTH)
        span.skills = [self.text(event.skill)] if event.skill else []
        return span


class Thread:
    def __init__(self, lane: str | None, shop: Workshop) -> None:
        self._lane, self._shop = lane, shop
        self._last: float | None = None
        """The time of the latest record, from which the model's next output is measured."""
        self._rested: float | None = None
        """When the agent last handed the turn back, if it has not worked since."""
        self._model: Span | None = None
        self._calling = self._commanded = False
        self._failures = 0
        self._open: dict[str | None, Span] = {}
        self._early: dict[str | None, Span] = {}

    def see(self, event: Event) -> None:
        kind = event.kind
        if kind in ("assistant", "thinking"):
            self._output(event)
        elif kind == "tool_call":
            self._call(event)
        elif kind == "tool_result":
            self._result(event)
        elif kind == "prompt":
            self._prompt(event)
        elif kind == "error":
            self._error(event)
        elif kind in _MOMENTS:
            self._moment(event, *_MOMENTS[kind])
        elif kind == "turn_end":
            self._advance(event, rests=True)
        elif kind in ("injected", "attachment", "hook", "notice"):
            if event.skill:
                self._add(self._shop.span(event, "skill", "mark", f"Skill {self._shop.text(event.skill)}"))
            if event.time is not None:
                self._advance(event)

    def finish(self) -> None:
        self._end_model()
        for span in (*self._open.values(), *self._early.values()):
            self._add(span)

    def _add(self, span: Span) -> None:
        self._shop.store.add(self._lane, span)

    def _advance(self, event: Event, rests: bool = False) -> None:
        self._end_model()
        self._calling = False
        self._last = None if event.time is None else max(event.time, self._last or 0)
        if rests:
            self._rested = self._last

    def _end_model(self) -> None:
        if self._model:
            self._add(self._model)
            self._model = None

    def _request_start(self, event: Event) -> float | None:
        last, time = self._last, event.time
        return last if last is not None and time is not None and 0 <= time - last <= _LONGEST_REQUEST else None

    def _request(self, event: Event, kind: Kind, state: State, label: str) -> Span:
        span = self._shop.span(event, kind, state, label)
        span.start, span.end = self._request_start(event), event.time
        span.inferred = None if span.start is None else _FROM_PREVIOUS
        return span

    def _output(self, event: Event) -> None:
        """Consecutive thinking and text are one span, which quotes the text."""
        label = {"assistant": "Reply", "thinking": "Thinking"}.get(event.kind, "Model")
        if self._model and (self._request_start(event) is None or self._model.marks[0] is not event.marks):
            self._end_model()
        if self._model is None:
            self._model = self._request(event, "model", "retry" if self._failures else "work", label)
            self._model.label = f"Retry {self._failures}" if self._failures else label
        elif event.kind == "assistant":
            self._model.text, self._model.cite = self._shop.text(event.text), event.cite.as_json()
            self._model.label = label if self._model.state == "work" else self._model.label
        self._model.end = self._last = event.time
        self._rested = event.time if event.kind == "assistant" else None
        self._failures, self._commanded = 0, False

    def _call(self, event: Event) -> None:
        if not self._calling and self._request_start(event) not in (None, event.time):
            self._output(Event("tool_call", "", event.time, event.cite, marks=event.marks))
        self._advance(event)
        self._calling, self._commanded, self._rested, self._failures = True, False, None, 0
        name, asks = self._shop.text(event.tool or "unnamed tool"), event.status == "question"
        span = self._shop.span(event, "question" if asks else "tool", "waiting" if asks else "open", name)
        span.tools[name], span.status = 1, "no answer" if asks else "no result"
        if event.call_id and event.call_id in self._shop.spawning:
            calls = self._shop.spawns.setdefault(event.call_id, [])
            if len(calls) < _UNPAIRED_KEPT:
                span.pinned = True
                calls.append((self._lane, span))
        if result := self._early.pop(event.call_id, None):
            self._close(span, result)
        elif event.status == "unrecorded":
            span.state, span.status = "work", "results are not recorded"
            self._add(span)
        else:
            self._hold(self._open, event.call_id, span)

    def _result(self, event: Event) -> None:
        self._advance(event, rests=event.status in ("rejected", "interrupted"))
        state: State = "failure" if event.status == "error" else "waiting" if event.status == "rejected" else "work"
        quoted = Event("tool_result", "" if event.status == "ok" else event.text, None, event.cite, skill=event.skill)
        result = self._shop.span(quoted, "tool", state, "Result with no call")
        result.end, result.status, result.marks = event.time, event.status, [event.marks]
        if call := self._open.pop(event.call_id, None):
            self._close(call, result)
        elif event.call_id is None:
            self._add(result)
        else:
            self._hold(self._early, event.call_id, result)

    def _close(self, call: Span, result: Span) -> None:
        call.end, call.status, call.skills = result.end, result.status, call.skills or result.skills
        call.state = "waiting" if call.kind == "question" and result.state == "work" else result.state
        call.closed_by = {"text": result.text, "cite": result.cite}
        self._add(call)

    def _hold(self, unpaired: dict[str | None, Span], call_id: str | None, span: Span) -> None:
        if call_id in unpaired:
            self._add(unpaired.pop(call_id))
        elif len(unpaired) >= _UNPAIRED_KEPT:
            self._add(unpaired.pop(next(iter(unpaired))))
        unpaired[call_id] = span

    def _prompt(self, event: Event) -> None:
        if event.status not in (*NOT_SENT, "logged"):
            rested, time = self._rested, event.time
            self._advance(event)
            if event.form != "queued" and self._lane is None and rested and time and time > rested:
                wait = self._shop.span(event, "wait", "waiting", "Waiting")
                wait.start, wait.end, wait.text = rested, time, ""
                wait.inferred = "it runs from the end of one turn to the next prompt; the harness may have been closed"
                self._add(wait)
            self._rested, self._failures = self._last if event.status == "local" else None, 0
            self._commanded = event.form == "command"
        span = self._shop.span(event, "prompt", "mark", _PROMPTS.get(event.form or "", "Prompt"))
        span.status = event.status
        self._add(span)

    def _error(self, event: Event) -> None:
        self._end_model()
        label = f"Retry {self._failures} failed" if self._failures else "Request failed"
        span = self._request(event, "error", "failure", label)
        span.status = event.status
        self._add(span)
        self._advance(event, rests=True)
        self._failures += 1

    def _moment(self, event: Event, kind: Kind, label: str) -> None:
        if kind != "rewind":  # going back is part of the person's turn
            self._advance(event, rests=kind == "interrupt" or kind == "compaction" and self._commanded)
        self._add(self._shop.span(event, kind, "mark", label))
