"""The events of one conversation's steps."""

import re
from collections.abc import Iterable, Iterator

from ...model.events import Marks
from ...model.evidence import Record
from ..kit.fields import Fields
from ..kit.thread import Thread, handles
from ..kit.values import decoded, objects
from . import tools
from .database import BARE
from .layout import spawned_in
from .steps import Step, unwrapped

_MODEL = re.compile(r"`Model Selection` from .*? to (.+?)\.(?: No need|\n)")
_OBJECTIVE = re.compile(r"^# USER Objective:\n(.+)", re.MULTILINE)
_QUOTED_PROMPTS = re.compile(r"^# User Requests\n.*?(?=^# |^\*\*IMPORTANT|\Z)", re.DOTALL | re.MULTILINE)
_INJECTED = ("CONVERSATION_HISTORY", "EPHEMERAL_MESSAGE", "SYSTEM_MESSAGE", "KNOWLEDGE_ARTIFACTS")
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens")


class Steps(Thread):
    time_key = "created_at"
    tools = tools.TOOLS

    def begin(self) -> None:
        self.delegated = self.agent is not None or self.session.data.entry.nested
        """Whether another agent wrote the next prompt."""
        self.counts_usage = True
        self._waiting: list[tools.Call] = []
        self._id, self._abandoned = "", False

    def records(self, steps: Iterable[Step]) -> Iterator[Record]:
        for place, record, self._abandoned in steps:
            self._id = f"{self.agent or 'step'}-{place}{'-rewound' if self._abandoned else ''}"
            yield record

    def take(self, r: Fields) -> None:
        if self.marks.abandoned != self._abandoned:
            self.marks = Marks(abandoned=self._abandoned)
            if not self._abandoned:
                self.emit("rewind", why="inferred: a new prompt took an earlier step's place")
        if clipped := ", ".join(r.strings("truncated_fields")):
            why = f"the harness clipped this step's {clipped}, and no whole copy is stored"
            self.context.gap(self.cite, why, "clipped_prompt" if r.string("type") == "USER_INPUT" else "clipped")
        kind, content, source = r.string("type"), r.string("content"), r.string("source")
        if kind in _INJECTED or kind == "USER_INPUT" and source not in ("USER_EXPLICIT", ""):
            if content:
                self.injected(content, f"the harness made this {kind} step")
        elif kind in ("USER_INPUT", "PLANNER_RESPONSE", "CHECKPOINT"):
            self.dispatch(kind, r)
        elif kind == "ERROR_MESSAGE" and not self._waiting:
            self.error(content or r.flat("error"), r.integer("error_code"))
        elif source.startswith("USER"):
            self.emit("attachment", content, why=f"the person's own action made this {kind} step")
        elif kind in tools.RESULTS or self._waiting and (source != "SYSTEM" or kind == "ERROR_MESSAGE"):
            self._result(kind, r, content or r.flat("error"))
        else:
            self.unknown(kind, content if BARE in r else r)

    @handles("USER_INPUT")
    def on_input(self, r: Fields) -> None:
        self._waiting = []
        text, added = (r.string("content"), "") if BARE in r else unwrapped(r.string("content"))
        if self.delegated:
            self.delegated = False
            self.emit("task", text)
        elif text.strip():
            why = "it is a USER_INPUT step from the user"
            if "content" in r.strings("truncated_fields"):
                why += "; the harness clipped it, so it is not verbatim"
            self.prompt(text, why)
        if added:
            self.injected(added, "it lies outside <USER_REQUEST>")
            self.describe(model=model[1] if (model := _MODEL.search(added)) else None)

    @handles("PLANNER_RESPONSE")
    def on_reply(self, r: Fields) -> None:
        self.describe(model=r.name("model"))
        self.thinking(r.string("thinking").strip())
        state = r.name("status")
        self.assistant(r.string("content"), unfinished=None if state in ("DONE", None) else f"its status is {state}")
        self._waiting = []
        for at, call in enumerate(r.each("tool_calls")):
            id = self.call(f"{self._id}.{at}", call.name("name"), call.get("args")).call_id
            self._waiting.append(tools.Call(id, *self.asked(id)[:2]))
        if tools.status(r, "") == "interrupted":
            self.emit("interrupt")
        if self.counts_usage and any(counts := tuple(map(r.integer, _COUNTS))):
            self.usage(None, counts[0], counts[1], counts[2])

    def _result(self, kind: str, r: Fields, content: str) -> None:
        call, status = tools.answered(self._waiting, kind, content), tools.status(r, content)
        id = call.id if call else None
        if call:
            self._waiting.remove(call)
        if status is None:
            self.emit("notice", content, why="the step had not ended")
        else:
            files = tools.viewed(call, content) if call and BARE not in r else ()
            self.result(id, content, status=status, files=files, exit_code=tools.exit_code(content))
            for form, words in tools.answers(call, content) if call else ():
                self.prompt(words, "it answers a question", form, call_id=id)
        specs = iter(objects(decoded(call.arguments.get("Subagents"))) if call else ())
        for child in spawned_in(kind, content):
            spec = Fields(next(specs, {}))
            self.launched(child, id, spec.name("Role"), spec.name("TypeName"))

    @handles("CHECKPOINT")
    def on_checkpoint(self, r: Fields) -> None:
        """It claims that the context was cut even after a one-word turn, so it is not taken for a compaction."""
        content = r.string("content")
        objective = _OBJECTIVE.search(content)
        if self.agent is None:
            self.facts.title = self.facts.title or r.name("title") or (objective[1] if objective else None)
        if text := _QUOTED_PROMPTS.sub("", content, 1) or r.string("title"):
            self.emit("summary", text)
