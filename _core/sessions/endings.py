"""How a session ended, judged from the last events of its main thread (or of one sub-agent's)."""

from typing import NamedTuple

from ..model.events import NOT_SENT, Event

ENDINGS = (
    "done", "interrupted", "net_error", "quota", "stuck_on_tool", "awaiting_user", "unanswered", "running", "unknown",
)  # fmt: skip


class Ending(NamedTuple):
    ending: str
    reason: str
    event: Event | None
    """The deciding one."""


_TURNS_KEPT = 200
_NOTHING = Ending("unknown", "no prompt or reply is recorded", None)


class EndingTracker:
    """Feed it the main copy's events in order, then ask for the `final` ending."""

    def __init__(self, agent: str | None = None) -> None:
        self._agent = agent
        self.last_prompt: Event | None = None
        self.last_reply: Event | None = None
        """The last text since `last_prompt`."""
        self._verdict = _NOTHING
        self._earlier: list[Ending] = []
        self._open: dict[str | None, Event] = {}
        self._early_results: set[str | None] = set()
        self._had_result = False

    def see(self, event: Event) -> None:
        if event.agent != self._agent or event.marks.abandoned:
            return
        kind = event.kind
        if kind in ("prompt", "task"):
            self._prompt(event)
        elif kind in ("assistant", "thinking", "tool_call"):
            self._model(event)
        elif kind == "tool_result":
            self._result(event)
        elif kind == "interrupt":
            self._close("interrupted", "the person stopped the agent", event)
        elif kind == "error":
            ending = event.status or "net_error"
            cause = "was refused for quota or rate" if ending == "quota" else "failed"
            self._close(ending, f"the last model request {cause}", event)
        elif kind == "injected" and event.status == "opens_turn":
            self._verdict = Ending("unanswered", "the harness began a turn, and no reply is recorded", event)
        elif kind == "turn_end":
            self._close(event.status or "unknown", f"the harness recorded the turn's end as {event.status}", event)

    def _prompt(self, event: Event) -> None:
        if event.status in (*NOT_SENT, "local", "logged"):
            return
        if event.form not in ("feedback", "answer", "choice"):
            self._earlier.append(self.ending)
            del self._earlier[:-_TURNS_KEPT]
            self._open.clear()
        self.last_prompt, self.last_reply = event, None
        self._verdict = Ending("unanswered", "the last prompt has no recorded reply", event)

    def _model(self, event: Event) -> None:
        if self._had_result:  # the model was asked again, so it is waiting on none of its earlier calls
            self._open.clear()
            self._had_result = False
        if event.kind == "thinking":
            self._verdict = Ending("unanswered", "the model began to think, and no reply is recorded", event)
        elif event.kind == "assistant":
            self.last_reply = event
            if event.status == "partial":
                self._verdict = Ending("unknown", event.why or "the last reply did not finish", event)
            else:
                self._verdict = Ending("done", "the model's reply ends the last turn", event)
        elif event.status == "unrecorded":
            self._verdict = Ending("unknown", "it ends on a tool call, and this store records no results", event)
        elif event.call_id in self._early_results:
            self._had_result = True
            self._verdict = Ending("unanswered", "a tool returned, and no reply to it is recorded", event)
        else:
            self._open[event.call_id] = event

    def _result(self, event: Event) -> None:
        if event.call_id not in self._open:
            if event.call_id is not None:
                self._early_results.add(event.call_id)
            return
        del self._open[event.call_id]
        self._had_result = True
        if event.status == "interrupted":
            self._verdict = Ending("interrupted", event.why or "the last tool call was stopped", event)
        elif event.status == "rejected":
            self._verdict = Ending("interrupted", "the person refused the last tool call", event)
        else:
            self._verdict = Ending("unanswered", "a tool returned, and no reply to it is recorded", event)

    def _close(self, ending: str, reason: str, event: Event) -> None:
        self._open.clear()
        self._verdict = Ending(ending, event.why or reason, event)

    @property
    def ending(self) -> Ending:
        for call in self._open.values():
            if call.status == "question":
                return Ending("awaiting_user", f"the question asked with {call.tool} has no answer", call)
            if call.call and call.call.approval and call.call.approval.allowed is None:
                return Ending("awaiting_user", f"the call to {call.tool} is waiting for approval", call)
        for call in self._open.values():
            return Ending("stuck_on_tool", f"the call to {call.tool or 'a tool'} has no result", call)
        return self._verdict

    @property
    def final(self) -> Ending:
        """The ending once the stream is over. If the last turns were rewound, the turn before them decides."""
        standing = (
            end for end in (self.ending, *reversed(self._earlier)) if end.event and not end.event.marks.abandoned
        )
        return next(standing, _NOTHING)
