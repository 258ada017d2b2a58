"""api_conversation_history.json: what the model was sent, and what it sent back."""

import re
from collections.abc import Mapping

from ...base.text import brief
from ...model.events import Event, FileOp, Form
from ...model.evidence import Cite, Record
from ..kit.fields import Fields
from ..kit.thread import Thread
from ..kit.tools import Describer
from . import tools

_HEADER = re.compile(r"\[(\w+)(?: [^\n]*)?\] Result:\n?|\[(\w+) for '.*?'\] Result:\n?", re.DOTALL)
_TYPED = re.compile(
    r"(\s*|(?:The user|You seem|New instructions|New message|\[The user has switched)[^<]{0,400}\n)"
    r"<(task|feedback|answer|user_message)>\n(.*)\n</\2>",
    re.DOTALL,
)
_CUT_SHORT = re.compile(r"\s*\[Response interrupted by (user|API Error|user feedback|a tool use result[^\]]*)\]\Z")


class History(Thread):
    """Hands out its messages in order. What the panel shows too is left out, except in `rest`."""

    time_key = "ts"
    tools: Mapping[str, Describer] = tools.TABLE
    asks_only_the_person = True
    """Whether a request for approval in the panel is never answered by a setting."""

    def begin(self) -> None:
        self.sent: list[Record] = []
        self.open_calls: list[Event] = []
        self.put_to_the_person: dict[str | None, Cite] = {}
        """The panel's request for approval, by call."""
        self.last_prompts: list[str] = []
        """What the panel shows as typed since its last request."""
        self.began = False
        self._next, self._alone = 0, False

    def through(self, index: int, time: float | None) -> None:
        """The messages up to this index. `time` stands in where they have none."""
        while self._next <= min(index, len(self.sent) - 1):
            r = self.at(self.sent[self._next])
            self.time = self.time or time
            self._message(r)
            self._next += 1

    def rest(self) -> None:
        """The messages after the panel's last request, whole but for the prompts that it showed."""
        self._alone = True
        self.through(len(self.sent), None)

    def said(self, text: str, why: str, form: Form) -> None:
        """In a sub-task, only the first message is its parent's."""
        if self.agent and not self.began:
            self.launched(self.agent, None, brief(text, 100))
            self.emit("task", text)
        else:
            self.prompt(text, why, form)
        self.began = True

    def _message(self, r: Fields) -> None:
        if r.flag("isSummary"):
            if self._alone:
                self.compaction(r.text("content"))
        elif r.get("role") == "assistant":
            self.open_calls = []
            for block in r.blocks("content"):
                self._from_model(block)
            if self._alone:
                self.usage(None, output=r.integer("metrics.tokens.completion"), cost=r.number("metrics.cost"))
        elif r.get("role") == "user":
            self._to_model(r.blocks("content"))
        elif r.get("type") != "reasoning":
            self.unknown(str(r.get("role")), r)

    def _from_model(self, block: Fields) -> None:
        kind, text = block.get("type"), block.string("text")
        if kind == "text":
            cut = _CUT_SHORT.search(text, max(len(text) - 300, 0))
            for prose, tool, arguments in tools.split(text[: cut.start()] if cut else text, self.tools):
                self.assistant(prose if self._alone else "")
                if tool:
                    self._call(None, tool, Fields(arguments))
            if cut and self._alone and cut[1] == "user":
                self.emit("interrupt", cut[0].strip())
            elif cut and self._alone and cut[1] == "API Error":
                self.error(cut[0].strip())
        elif kind == "tool_use":
            self._call(block.name("id"), block.string("name"), block.at("input"))
        elif kind in ("thinking", "reasoning"):
            self.thinking(block.string("thinking") or text if self._alone else "")
        elif kind not in ("redacted_thinking", "thoughtSignature"):
            self.unknown(f"block {kind}", block)

    def _call(self, id: str | None, tool: str, arguments: Fields) -> None:
        id = id or f"{self._next}.{len(self.open_calls)}"
        if tool in tools.SUMMARIES:
            self.compaction(arguments.string("context"))
        elif tool not in tools.REPLIES:
            self.open_calls.append(self.call(id, tool, arguments))
        elif self._alone:
            self.assistant(arguments.string(tools.REPLIES[tool]))
        if tool in tools.REPLIES or tool in tools.SUMMARIES:
            self.open_calls.append(Event("tool_call", "", self.time, self.cite, tool=tool, call_id=id))

    def _to_model(self, blocks: list[Fields]) -> None:
        """A result follows its header, in the same block or, in older builds, in the next."""
        headed = None
        for block in blocks:
            kind = block.get("type")
            text = block.text("content") if kind == "tool_result" else block.string("text")
            header = _HEADER.match(text)
            if kind not in ("text", "tool_result", "image"):
                self.unknown(f"block {kind}", block)
            elif header and kind == "text" and header[0] == text.rstrip("\n") == text:
                headed = header[1] or header[2]
            elif header or headed and kind == "text" or kind == "tool_result":
                tool, headed = header[1] or header[2] if header else headed, None
                self._result(block.name("tool_use_id"), tool, text[header.end() :] if header else text)
            elif text := self._less_typed(text):
                self.injected(text, "it is outside the tags that hold the person's words")

    def _result(self, id: str | None, tool: str | None, text: str) -> None:
        fitting = [c for c in self.open_calls if c.call_id == id] or [c for c in self.open_calls if c.tool == tool]
        if fitting:
            self.open_calls.remove(fitting[0])
            id, tool = fitting[0].call_id, fitting[0].tool
        status, exit_code, files = self.outcome(id, text)
        if status != "ok" or tool != "read_file":
            text = self._less_typed(text)
        if tool in tools.REPLIES or tool in tools.SUMMARIES:
            if text:
                self.injected(text, "it is the harness's answer to a reply")
            return
        if self.is_forbidden(text):
            self.approval(id, allowed=False, by="rule")
        elif status == "rejected" and not self.asks_only_the_person and tool == "execute_command":
            self.approval(id, allowed=False, by=None)  # a list of denied commands answers in the same words
        elif status in ("ok", "error") and id in self.put_to_the_person and self.asks_only_the_person:
            result, self.cite = self.cite, self.put_to_the_person[id]
            self.approval(id, allowed=True, by="person")
            self.cite = result
        self.result(id, text, status=status, exit_code=exit_code, files=files if status == "ok" else (), tool=tool)

    def outcome(self, id: str | None, text: str) -> tuple[str, int | None, tuple[FileOp, ...]]:
        """A result's status, its exit code, and what it shows of files."""
        exited = tools.EXITED.match(text) if self.asked(id).tool == "execute_command" else None
        return tools.status(text), int(exited[1]) if exited else None, tools.files(self.asked(id), text)

    def is_forbidden(self, text: str) -> bool:
        return tools.FORBIDDEN.match(text) is not None

    def _less_typed(self, text: str) -> str:
        """The text without the person's words, which are a prompt where the panel does not have them."""
        if not (typed := _TYPED.match(text)):
            return text.strip() and text
        if self._alone and typed[3] and typed[3] not in self.last_prompts:
            form: Form = "answer" if typed[2] == "answer" else "feedback" if "denied" in typed[1] else "prompt"
            self.said(typed[3], f"it is inside <{typed[2]}>, with any @ expanded", form)
        return (typed[1] + text[typed.end() :]).strip()
