"""A session's log, and a conversation of the classic interface, as events."""

import re

from ...model.events import FileOp, Todo
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Change, Delegate, Read, Replace, Search, Shell, Use, Web, Write, changing
from ..kit.values import flatten, items, string

_STOPPED = ("Response was interrupted by the user", "Tool uses were interrupted, waiting for the next user prompt")
_TIMED_OUT = "Response timed out - message took too long to generate"
_OWN_PROMPT = (
    r"The user interrupted the tool execution\.\Z|I deny this tool request\. Ask a follow up question"
    r"|You took too long to respond - try to split|The generated tool was too large, try again but"
    r"|Tool use with \S+ was rejected because the arguments"
)
_STEERED = r'(?s)<user_message id="[^"]*">\s*(.*?)\s*</user_message>'
_shell = Shell("command", "working_dir")


def _read(arguments: Fields, cwd: str | None) -> Use:
    operations = arguments.each("operations") or [arguments]
    return Use("read", tuple(path for step in operations for path in Read("path", "image_paths").targets(step)))


def _write(arguments: Fields, cwd: str | None) -> Use:
    if arguments.get("command") == "create":
        return Write("path")(arguments, cwd)
    if arguments.get("command") == "strReplace":
        return Replace("path", "oldStr", "newStr", "replaceAll")(arguments, cwd)
    return Change("path")(arguments, cwd)


def _classic_write(arguments: Fields, cwd: str | None) -> Use:
    """The classic tool ends a new file with a newline."""
    path, text = arguments.name("path"), arguments.name("file_text")
    if arguments.get("command") == "create" and path and text:
        return changing((FileOp("write", path, text.removesuffix("\n") + "\n"),))
    if arguments.get("command") == "str_replace":
        return Replace("path", "old_str", "new_str")(arguments, cwd)
    return Change("path")(arguments, cwd)


class Conversation(Thread):
    """What both forms share."""

    tools = {
        "shell": _shell, "execute_bash": _shell, "execute_cmd": _shell, "read": _read, "fs_read": _read,
        "write": _write, "fs_write": _classic_write, "grep": Search("pattern", "path"), "glob": Search("pattern"),
        "web_search": Web("query"), "web_fetch": Web("url"), "subagent": Delegate(), "use_subagent": Delegate(),
    }  # fmt: skip

    def said(self, text: str, id: str | None = None) -> None:
        if re.match(_OWN_PROMPT, text):
            self.injected(text, "the harness writes these words in the person's name")
        elif text and self.agent:
            self.emit("task", text)
        elif text:
            self.prompt(text, "it is stored as a prompt", id=id)

    def replied(self, text: str) -> None:
        """The harness writes some replies in the model's name."""
        if text in _STOPPED:
            self.emit("interrupt", text)
        elif text == _TIMED_OUT:
            self.error(text)
        else:
            self.assistant(text)

    def returned(self, id: str | None, parts: list[object], *, failed: bool) -> None:
        """A command that fails is still a successful call, so only its `exit_status` tells."""
        found = Fields(next((part for part in parts if isinstance(part, dict)), {}))
        exited = re.fullmatch(r"(?:exit (?:status|code): )?(-?\d{1,9})", found.string("exit_status"))
        text = "\n".join(filter(None, map(found.name, ("stdout", "stderr")))) if exited else flatten(parts)
        status = None
        if failed and text.startswith("Tool use was denied by the user"):
            status = "rejected"
        elif failed and text.startswith("Tool use was cancelled by the user"):
            status = "interrupted"
        elif failed and text.startswith("Tool use was rejected because the arguments supplied are forbidden"):
            self.approval(id, allowed=False, by="rule")
        killed = "exit_status" in found and not exited
        result = self.result(id, text, failed=failed or killed, status=status, exit_code=exited and int(exited[1]))
        if result.tool == "todo_list" and "tasks" in found:
            tasks = found.each("tasks")
            result.todos = tuple(Todo(task.string("task_description"), task.flag("completed")) for task in tasks)


class Log(Conversation):
    """Only prompts have a time. The header says how and when each finished turn ended."""

    kind_key, time_key = "kind", "data.meta.timestamp"
    ignored = ("block/image",)

    def begin(self) -> None:
        self._turn_at: list[int] = []
        """For each entry, the number of the turns that had begun before it."""
        self._header, self._last_prompt = Fields(), ""

    def metadata(self, r: Fields) -> None:
        if self.session.gone or r.name("session_id") == self.session.id:
            self._header, self._header_cite = r, self.cite
            self.describe(cwd=r.name("cwd"), model=r.name("session_state.rts_model_state.model_info.model_id"))
            self.title(r.name("title"))
            self.facts.created = r.time("created_at")
            self.saw(self.facts.created)
            self.saw(r.time("updated_at"))
            if parent := r.name("parent_session_id"):
                self.facts.forked_from, self.forked_at = parent, self.facts.created and self.facts.created // 1

    def take(self, r: Fields) -> None:
        self._turn_at.append(len(self.turns))
        self.dispatch(r.get("kind"), r.at("data"))

    def end(self) -> None:
        for turn in self._header.each("session_state.conversation_metadata.user_turn_metadatas")[-1:]:
            if self._last_prompt in turn.strings("message_ids"):
                self.cite, self.time = self._header_cite, turn.time("end_timestamp")
                if turn.get("end_reason") == "Error":
                    self.error(turn.flat("result.Err"))
                elif turn.get("end_reason") in ("Cancelled", "ToolUseRejected"):
                    self.emit("interrupt")

    @handles("Prompt")
    def on_prompt(self, r: Fields) -> None:
        self.new_turn()
        self._last_prompt = r.string("message_id")
        blocks = r.each("content")
        texts = [block.string("data") for block in blocks if block.get("kind") == "text"]
        for block in blocks:
            if block.get("kind") != "text":
                self.dispatch(f"block/{block.get('kind')}", block)
        self.said("\n".join(texts), r.name("message_id"))

    @handles("AssistantMessage", "ToolResults")
    def on_message(self, r: Fields) -> None:
        for block in r.each("content"):
            if block.get("kind") != "text":
                self.dispatch(f"block/{block.get('kind')}", block)
            elif "results" in r:
                self._beside_results(block.string("data"))
            else:
                self.replied(block.string("data"))

    def _beside_results(self, text: str) -> None:
        typed = re.findall(_STEERED, text) if "[LIVE STEERING" in text and not self.agent else []
        for words in typed:
            self.prompt(words, "it was typed while the agent worked", "queued")
        if rest := re.sub(_STEERED, "", text) if typed else text:
            self.injected(rest, "the harness put it beside a tool's result")

    @handles("block/thinking")
    def on_thinking(self, block: Fields) -> None:
        self.thinking(block.string("data.text"))

    @handles("block/toolUse")
    def on_call(self, block: Fields) -> None:
        self.call(block.name("data.toolUseId"), block.name("data.name"), block.value("data.input"))

    @handles("block/toolResult")
    def on_result(self, block: Fields) -> None:
        parts = [part.get("data") for part in block.each("data.content") if part.get("kind") != "image"]
        self.returned(block.name("data.toolUseId"), parts, failed=block.value("data.status") == "error")

    @handles("Compaction")
    def on_compaction(self, r: Fields) -> None:
        self.compaction(r.string("summary"))

    @handles("CancelledPrompt")
    def on_cancel(self, r: Fields) -> None:
        self.emit("interrupt")

    @handles("ResetTo")
    def on_reset(self, r: Fields) -> None:
        if (index := r.integer("target_index")) is not None and 0 <= index < len(self._turn_at):
            self.rewind(self._turn_at[index], "the conversation was reset to an earlier entry")

    @handles("Clear")
    def on_clear(self, r: Fields) -> None:
        self.emit("notice", why="the context was cleared")


class Classic(Conversation):
    """One record, which holds the whole conversation as pairs of a user's message and a reply."""

    def take(self, r: Fields) -> None:
        self.describe(model=r.name("model_info.model_id") or r.name("model"))
        if summary := items(r.get("latest_summary")):
            self.compaction(string(summary[0]))
        history = items(r.get("history"))
        for entry in history:
            pair = dict(zip(("user", "assistant"), entry, strict=False)) if isinstance(entry, list) else entry
            self._exchange(fields(pair))
        self._exchange(Fields(user=r.get("next_message")))

    def _exchange(self, entry: Fields) -> None:
        self.time = entry.time("user.timestamp") or entry.time("request_metadata.request_start_timestamp_ms")
        self.saw(self.time)
        for content in map(fields, entry.at("user.content").values()):
            for result in content.each("tool_use_results"):
                parts = [value for part in result.each("content") for value in part.values()]
                self.returned(result.name("tool_use_id"), parts, failed=result.get("status") == "Error")
            self.said(content.string("prompt"))
        if context := entry.name("user.additional_context"):
            self.injected(context, "it is context that the harness added")
        self.time = entry.time("request_metadata.stream_end_timestamp_ms")
        self.saw(self.time)
        for reply in map(fields, entry.at("assistant").values()):
            self.replied(reply.string("content"))
            for call in reply.each("tool_uses"):
                self.call(call.name("id"), call.name("name"), call.get("args"))
