"""The events of one conversation's steps."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Agent, Event, Marks, Usage
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.pieces import Origin
from ..kit.values import decoded, flatten, integer, items, name, obj, objects, string
from . import tools
from .database import BARE
from .layout import spawned_in
from .steps import Step

_INJECTED = ("CONVERSATION_HISTORY", "EPHEMERAL_MESSAGE", "SYSTEM_MESSAGE", "KNOWLEDGE_ARTIFACTS")
_OPENING = re.compile(r"^<USER_REQUEST>\n?", re.MULTILINE)
_CLOSING = "</USER_REQUEST>"
_MODEL = re.compile(r"`Model Selection` from .*? to (.+?)\.(?: No need|\n)")
_OBJECTIVE = re.compile(r"^# USER Objective:\n(.+)", re.MULTILINE)
_QUOTED_PROMPTS = re.compile(r"^# User Requests\n.*?(?=^# |^\*\*IMPORTANT|\Z)", re.DOTALL | re.MULTILINE)


class Thread:
    """`agent` is None on the main thread. `delegated` says that another agent wrote the first prompt."""

    def __init__(self, context: Context, agent: str | None, *, delegated: bool, counts_usage: bool) -> None:
        self._context, self._agent, self._delegated, self._counts_usage = context, agent, delegated, counts_usage
        self._waiting: list[tools.Call] = []

    def events(self, steps: Iterable[Step]) -> Iterator[Event]:
        was_abandoned = False
        for place, (data, cite), abandoned in steps:
            origin = Origin(epoch(data.get("created_at")), cite, Marks(abandoned=abandoned), self._agent)
            if was_abandoned and not abandoned:
                yield origin.event("rewind", "", why="inferred: a new prompt took an earlier step's place")
            was_abandoned = abandoned
            if clipped := ", ".join(map(string, items(data.get("truncated_fields")))):
                self._context.gap(cite, f"the harness clipped this step's {clipped}, and no whole copy is stored")
            yield from self._step(f"{self._agent or 'step'}-{place}{'-rewound' * abandoned}", data, origin)

    def _step(self, id: str, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        kind, content = string(data.get("type")), string(data.get("content"))
        if kind == "USER_INPUT" and data.get("source") in ("USER_EXPLICIT", None):
            yield from self._input(data, content, origin)
        elif kind == "PLANNER_RESPONSE":
            yield from self._reply(id, data, origin)
        elif kind == "CHECKPOINT":
            yield from self._checkpoint(data, content, origin)
        elif kind in ("USER_INPUT", *_INJECTED):
            if content:
                yield origin.event("injected", content, why=f"the harness made this {kind} step")
        elif kind == "ERROR_MESSAGE" and not self._waiting:
            text = content or flatten(data.get("error"))
            yield origin.event("error", text, status=failure_ending(text, integer(data.get("error_code"))))
        elif string(data.get("source")).startswith("USER"):
            yield origin.event("attachment", content, why=f"the person's own action made this {kind} step")
        elif kind in tools.RESULTS or self._waiting and (data.get("source") != "SYSTEM" or kind == "ERROR_MESSAGE"):
            yield from self._result(kind, data, content or flatten(data.get("error")), origin)
        else:
            yield self._context.unknown(kind, content if BARE in data else data, origin.cite, origin.time, self._agent)

    def _input(self, data: dict[str, Any], content: str, origin: Origin) -> Iterator[Event]:
        self._waiting = []
        text, added = (content, "") if BARE in data else _unwrapped(content)
        if self._delegated:
            self._delegated = False
            yield origin.event("task", text)
        elif text.strip():
            why = "it is a USER_INPUT step from the user"
            if "content" in items(data.get("truncated_fields")):
                why += "; the harness clipped it, so it is not verbatim"
            yield origin.event("prompt", text, form="prompt", why=why)
        if added:
            yield origin.event("injected", added, why="it lies outside <USER_REQUEST>")
            if self._agent is None and (model := _MODEL.search(added)):
                self._context.facts.model = model[1]

    def _reply(self, id: str, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        state = data.get("status")
        if thinking := string(data.get("thinking")).strip():
            yield origin.event("thinking", thinking)
        if content := name(data.get("content")):
            yield origin.event("assistant", content, status=None if state in ("DONE", None) else "partial")
        self._waiting = [
            tools.Call(f"{id}.{at}", name(call.get("name")), obj(decoded(call.get("args"))))
            for at, call in enumerate(objects(data.get("tool_calls")))
        ]
        for call in self._waiting:
            yield origin.event(
                "tool_call",
                flatten(call.arguments),
                tool=call.tool,
                call_id=call.id,
                status="question" if call.tool == "ask_question" else None,
                files=tools.call_files(call),
            )
        if tools.status(data, "") == "interrupted":
            yield origin.event("interrupt", "")
        counts = [integer(data.get(key)) for key in ("input_tokens", "output_tokens", "cache_read_tokens")]
        if self._counts_usage and any(counts):
            yield origin.event("usage", "", usage=Usage(counts[0], counts[1], counts[2], model=name(data.get("model"))))
        if self._agent is None:
            self._context.facts.model = name(data.get("model")) or self._context.facts.model

    def _result(self, kind: str, data: dict[str, Any], content: str, origin: Origin) -> Iterator[Event]:
        call, status = tools.answered(self._waiting, kind, content), tools.status(data, content)
        if call:
            self._waiting.remove(call)
        if status is None:
            yield origin.event("notice", content, why="the step had not ended")
        elif call is None:
            yield origin.event("tool_result", content, status=status)
        else:
            files = tools.result_files(call, content) if BARE not in data else ()
            yield origin.event("tool_result", content, tool=call.tool, call_id=call.id, status=status, files=files)
            for form, words in tools.answers(call, content):
                yield origin.event("prompt", words, form=form, why="it answers a question", call_id=call.id)
        specs = objects(decoded(call.arguments.get("Subagents"))) if call else []
        for at, child in enumerate(spawned_in(kind, content)):
            spec = specs[at] if at < len(specs) else {}
            agent = Agent(child, name(spec.get("Role")), call.id if call else None, name(spec.get("TypeName")))
            self._context.facts.agents[child] = agent

    def _checkpoint(self, data: dict[str, Any], content: str, origin: Origin) -> Iterator[Event]:
        """It claims that the context was cut even after a one-word turn, so it is not taken for a compaction."""
        objective = _OBJECTIVE.search(content)
        if self._agent is None:
            facts = self._context.facts
            facts.title = facts.title or name(data.get("title")) or objective and objective[1]
        if text := _QUOTED_PROMPTS.sub("", content, 1) or string(data.get("title")):
            yield origin.event("summary", text)


def _unwrapped(content: str) -> tuple[str, str]:
    """The request, and what lies around it. The request may quote its own tags, and a clipped one may not close."""
    opening = _OPENING.search(content)
    if opening is None:
        return content, ""
    before, rest = content[: opening.start()], content[opening.end() :]
    ends = (rest.rfind(f"{_CLOSING}\n<ADDITIONAL_METADATA>"), rest.rfind(_CLOSING), len(rest))
    end = next(end for end in ends if end >= 0)
    return rest[:end].removesuffix("\n"), f"{before}\n{rest[end + len(_CLOSING) :]}".strip()
