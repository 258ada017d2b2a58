"""api_conversation_history.json: what the model was sent, and what it sent back."""

import re
from collections.abc import Generator, Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event, Form, Kind, Usage
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.values import blocks_text, flatten, integer, name, number, obj, objects, string
from . import tools

_HEADER = re.compile(r"\[(\w+)(?: [^\n]*)?\] Result:\n?|\[(\w+) for '.*?'\] Result:\n?", re.DOTALL)
_CWD = re.compile(r"^# Current Working Directory \((?!Primary: )(.+)\) Files$", re.MULTILINE)
_TYPED = re.compile(
    r"(\s*|(?:The user|You seem|New instructions|New message|\[The user has switched)[^<]{0,400}\n)"
    r"<(task|feedback|answer|user_message)>\n(.*)\n</\2>",
    re.DOTALL,
)
_CUT_SHORT = re.compile(r"\s*\[Response interrupted by (user|API Error|user feedback|a tool use result[^\]]*)\]\Z")
_REPLIES = {"attempt_completion": "result", "plan_mode_respond": "response", "act_mode_respond": "response"}


class History:
    """Hands out its messages in order. What the panel shows too is left out, except in `rest`."""

    def __init__(self, records: list[Record], context: Context) -> None:
        self._records, self._context, self._next = records, context, 0
        self._open: list[tools.Call] = []
        self._alone = False
        self._known: list[str] = []
        self._time: float | None = None

    def through(self, index: int, time: float | None) -> Iterator[Event]:
        """The messages up to this index. `time` stands in where they have none."""
        while self._next <= min(index, len(self._records) - 1):
            record = self._records[self._next]
            self._time = epoch(record.data.get("ts")) or time
            yield from self._message(record)
            self._next += 1

    def rest(self, known: list[str]) -> Iterator[Event]:
        """The messages after the panel's last request, whole but for the prompts that are `known`."""
        self._alone, self._known = True, known
        yield from self.through(len(self._records), None)

    def _event(self, kind: Kind, text: str, **fields: Any) -> Event:
        return Event(kind, text, self._time, self._records[self._next].cite, **fields)

    def _message(self, record: Record) -> Iterator[Event]:
        content, role = record.data.get("content"), record.data.get("role")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
        if role == "assistant":
            self._open = []
            for block in blocks:
                yield from self._from_model(block)
            if self._alone and (metrics := obj(record.data.get("metrics"))):
                tokens = obj(metrics.get("tokens"))
                usage = Usage(output=integer(tokens.get("completion")), cost=number(metrics.get("cost")))
                yield self._event("usage", "", usage=usage)
        elif role == "user":
            yield from self._to_model(blocks)
        else:
            yield self._unknown(role, record.data)

    def _unknown(self, label: Any, data: Any) -> Event:
        return self._context.unknown(label, data, self._records[self._next].cite, self._time)

    def _from_model(self, block: dict[str, Any]) -> Iterator[Event]:
        kind = block.get("type")
        if kind == "text":
            text = string(block.get("text"))
            cut = _CUT_SHORT.search(text, max(len(text) - 300, 0))
            for part in tools.split(text[: cut.start()] if cut else text):
                if not isinstance(part, str):
                    yield from self._call(*part, None)
                elif self._alone:
                    yield self._event("assistant", part)
            if cut and self._alone and cut[1] in ("user", "API Error"):
                yield self._event("interrupt" if cut[1] == "user" else "error", cut[0].strip())
        elif kind == "tool_use":
            yield from self._call(string(block.get("name")), obj(block.get("input")), name(block.get("id")))
        elif kind == "thinking":
            if self._alone and (text := string(block.get("thinking"))):
                yield self._event("thinking", text)
        elif kind != "redacted_thinking":
            yield self._unknown(f"block {kind}", block)

    def _call(self, tool: str, arguments: dict[str, Any], id: str | None) -> Iterator[Event]:
        call = tools.Call(id or f"{self._next}.{len(self._open)}", tool, arguments)
        self._open.append(call)
        if tool in _REPLIES:
            if self._alone:
                yield self._event("assistant", string(arguments.get(_REPLIES[tool])))
        elif tool in ("summarize_task", "condense"):
            yield self._event("compaction", "")
            yield self._event("summary", string(arguments.get("context")))
        else:
            status = "question" if tool == "ask_followup_question" else None
            skill = name(arguments.get("skill_name")) if tool == "use_skill" else None
            fields = {"tool": tool, "call_id": call.id, "files": tools.call_files(call), "skill": skill}
            yield self._event("tool_call", flatten(arguments), status=status, **fields)

    def _to_model(self, blocks: list[dict[str, Any]]) -> Iterator[Event]:
        """A result follows its header, in the same block or, in older builds, in the next."""
        headed = None
        for block in blocks:
            kind = block.get("type")
            text = blocks_text(block.get("content")) if kind == "tool_result" else string(block.get("text"))
            header = _HEADER.match(text)
            if kind not in ("text", "tool_result"):
                yield from () if kind == "image" else [self._unknown(f"block {kind}", block)]
            elif header and kind == "text" and header[0] == text.rstrip("\n") == text:
                headed = header[1] or header[2]
            elif header or headed or kind == "tool_result":
                call = self._take(name(block.get("tool_use_id")), header[1] or header[2] if header else headed)
                yield from self._result(call, text[header.end() :] if header else text)
                headed = None
            else:
                text = yield from self._less_typed(text)
                if not self._context.facts.cwd and text.startswith("<environment_details>"):
                    self._context.facts.cwd = found[1] if (found := _CWD.search(text)) else None
                if text:
                    yield self._event("injected", text, why="it is outside the tags that hold the person's words")

    def _take(self, id: str | None, tool: str | None) -> tools.Call:
        fitting = [call for call in self._open if call.id == id] or [call for call in self._open if call.tool == tool]
        if not fitting:
            return tools.Call(id, tool or "", {})
        self._open.remove(fitting[0])
        return fitting[0]

    def _result(self, call: tools.Call, text: str) -> Iterator[Event]:
        status = tools.result_status(text)
        if call.tool != "read_file" or status != "ok":
            text = yield from self._less_typed(text)
        if call.tool in (*_REPLIES, "summarize_task", "condense"):
            yield from [self._event("injected", text, why="it is the harness's answer to a reply")] if text else ()
        else:
            files = tools.result_files(call, text) if status == "ok" else ()
            yield self._event("tool_result", text, tool=call.tool, call_id=call.id, status=status, files=files)

    def _less_typed(self, text: str) -> Generator[Event, None, str]:
        """Gives the text without the person's words, which are a prompt where the panel does not have them."""
        typed = _TYPED.match(text)
        if not typed:
            return text.strip() and text
        if self._alone and typed[3] and typed[3] not in self._known:
            form: Form = "answer" if typed[2] == "answer" else "feedback" if "denied" in typed[1] else "prompt"
            yield self._event("prompt", typed[3], form=form, why=f"it is inside <{typed[2]}>, with any @ expanded")
        return (typed[1] + text[typed.end() :]).strip()
