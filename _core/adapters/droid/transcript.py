"""The records of one session's file, as events."""

import os
import re
from collections import defaultdict

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import FileOp, Todo
from ..kit import options
from ..kit.failures import failure_ending
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Delegate, Patch, Read, Replace, Search, Shell, Skill, Todos, Use, Web, Write
from ..kit.values import flatten

OUTPUTS = "artifacts/tool-outputs"
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens")
_STOPPED = ("Request cancelled by user", "Request interrupted by user")
_TOOL_STOPPED = r"(?:Error: )?Tool execution (?:cancelled by user|was interrupted)"
_EXITED = r"\[Process exited with code (-?\d{1,9})\]\s*\Z"
_SAVED = r"The full result is saved to [^\n]*?tool-outputs[\\/]([\w.-]+\.log)"
_NO_PERSON = ("automation", "readiness-", "wiki-")
_ENDINGS = {
    "completed": "done", "spec_handoff": "done", "cancelled": "interrupted", "permission_rejected": "interrupted",
    "model_usage_exhausted": "quota", "model_rate_limited": "quota",
}  # fmt: skip
_edit = Replace("file_path", "old_str", "new_str", "change_all", "changes")


def settings_of(transcript: str) -> str:
    return transcript.removesuffix(".jsonl") + ".settings.json"


def _todos(arguments: Fields, cwd: str | None) -> Use:
    if lines := re.findall(r"(?m)^\s*(?:\d+\.\s*)?\[(pending|in_progress|completed)\] (.+)", arguments.string("todos")):
        return Use("other", todos=tuple(Todo(text, status == "completed") for status, text in lines))
    return Todos()(arguments, cwd)


class Transcript(Thread):
    ignored = ("todo_state", "block/image", "block/redacted_thinking", "block/document")
    tools = {
        "Execute": Shell(), "Read": Read("file_path"), "Create": Write("file_path"), "Edit": _edit, "MultiEdit": _edit,
        "ApplyPatch": Patch("input|patch"), "Grep": Search("pattern", "path"), "Glob": Search("patterns", "folder"),
        "LS": Search("directory_path"), "FetchUrl": Web("url"), "WebSearch": Web("query"), "Task": Delegate(),
        "TodoWrite": _todos, "Skill": Skill("skill"), "AskUser": Ask(), "ExitSpecMode": Ask(),
    }  # fmt: skip

    @staticmethod
    def is_record(data: dict[str, object]) -> bool:
        return "type" in data and ("timestamp" in data or "owner" in data or "turnId" in data)

    def begin(self) -> None:
        self._settings, self._header = Fields(), Fields()
        self._snapshots: dict[str | None, list[Fields]] = defaultdict(list)
        self._carried = Fields()
        """The totals that this session began with."""
        self._last: float | None = None
        self._last_notice = ""

    def metadata(self, r: Fields) -> None:
        """`droid exec` stores a mode, whatever its options then allow."""
        self._settings, self._settings_cite = r, self.cite
        self.model = r.name("model")
        if not any(tag.get("name") == "exec" for tag in r.each("tags")):
            self.mode = r.name("autonomyMode")
        if self.agent is None:
            self.facts.archived = bool(r.get("archivedAt"))

    def end(self) -> None:
        if self._settings:
            self.cite, self.time = self._settings_cite, self._last
            self.new_turn()
            totals, carried = self._settings.at("tokenUsage"), self._carried
            if any((carried.integer(key) or 0) > (totals.integer(key) or 0) for key in _COUNTS):
                carried = Fields()
            counts = ((totals.integer(key), carried.integer(key) or 0) for key in _COUNTS)
            fresh, output, read, written = (total and total - before for total, before in counts)
            if fresh or output or read or written:
                self.usage(self.agent or self.session.id, fresh, output, read, written, is_total=True)

    @handles("session_start")
    def on_header(self, r: Fields) -> None:
        """Until one is generated, the title is the start of the first prompt."""
        self._header = r
        self.describe(cwd=r.name("cwd"))
        named = r.flag("isSessionTitleManuallySet") or r.name("sessionTitleAutoStage") or r.name("parent")
        self.title(r.name("sessionTitle") or (r.name("title") if named else None))
        if self.agent:
            self.launched(self.agent, r.name("callingToolUseId"), r.name("title"))
        else:
            self.facts.forked_from = r.name("parent")
        manifest = self._in_root("snapshots/manifests", f"{self.agent or self.session.id}.snapshots.json")
        for path in self.context.side([manifest]):
            for boundary in Fields(self.context.settings(path)).each("boundaries"):
                for file in boundary.each("files"):
                    self._snapshots[file.name("toolCallId")].append(file)

    def _in_root(self, folder: str, *names: str) -> str:
        return os.path.join(self.session.store.root, *folder.split("/"), *names)

    @handles("compaction_state")
    def on_compaction(self, r: Fields) -> None:
        """/compress begins a new session, which starts from the totals of the one that it sums up."""
        if r.get("summaryKind") == "provider_switch_serialization":
            self.injected(r.string("summaryText"), "it restates the conversation for another provider")
            return
        self.compaction(r.string("summaryText"))
        if self._last is None and (parent := self._header.name("parent")):
            beside = os.path.join(os.path.dirname(self.session.path), os.path.basename(parent))
            self._carried = Fields(Reader().settings(settings_of(beside))).at("tokenUsage")

    @handles("agent_turn_outcome")
    def on_outcome(self, r: Fields) -> None:
        reason, self.time = r.string("reason"), self._last
        why = f"the turn's outcome is {reason}"
        if reason in _ENDINGS:
            self.emit("turn_end", status=_ENDINGS[reason], why=why)
        elif reason == "error" or reason.startswith("model_"):
            self.emit("turn_end", status=failure_ending(self._last_notice), why=why)
        elif reason != "process_exit":
            self.emit("turn_end", status="unknown", why=why)

    @handles("message")
    def on_message(self, r: Fields) -> None:
        message, self._last = r.at("message"), self.time or self._last
        self.describe(model=message.name("modelId"))
        typed = []
        for block in message.blocks("content"):
            text = block.string("text")
            if block.get("type") != "text":
                self.dispatch(f"block/{block.get('type')}", block)
            elif message.get("role") == "assistant":
                self.assistant(text)
            elif not self._by_harness(text, message):
                typed.append(text)
        if message.name("hookEventName"):
            self.emit("hook", message.flat("hookCommands", "hookResults"), tool=message.name("hookEventName"))
        if text := "\n".join(filter(None, typed)):
            self._typed(text, r.name("id"))
        if r.name("id") and r["id"] == self._header.get("forkedAtMessageId"):
            self.inherit()

    def _by_harness(self, text: str, message: Fields) -> bool:
        """The harness's own messages are stored with the user's role, and with a `visibility`."""
        visibility, source = message.name("visibility"), message.string("userMessageSource")
        if text in _STOPPED:
            self.emit("interrupt", text)
        elif text.lstrip().startswith(("<system-reminder>", "<system-notification>")):
            self.injected(text, "it is wrapped in a system tag")
        elif source.startswith(_NO_PERSON):
            self.injected(text, f"its source is {source}", status="opens_turn")
        elif visibility == "llm_only":
            status = "opens_turn" if "interactionMode" in message else None
            self.injected(text, "it is shown only to the model", status=status)
        elif visibility and "interactionMode" not in message and fields(text).get("type") != "bash_result":
            self._last_notice = text
            self.notice(text)
        else:
            return False
        return True

    def _typed(self, text: str, id: str | None) -> None:
        if (ran := fields(text)).get("type") == "bash_result":
            command = ran.string("command")
            self.prompt(f"!{command}", "it is a shell line", "command", status="local", id=id)
            self.emit("file", files=(FileOp("shell", "", command),), status="error" if ran.get("exitCode") else None)
            self.injected(ran.flat("stdout", "stderr"), "it is the output of the person's command")
            return
        self.new_turn()
        self._last_notice = ""
        if self.agent:
            self.emit("task", text)
        else:
            self.prompt(text, "it is a user message that both the person and the model see", id=id)

    @handles("block/thinking")
    def on_thinking(self, block: Fields) -> None:
        self.thinking(block.string("thinking"))

    @handles("block/tool_use")
    def on_call(self, block: Fields) -> None:
        """The file that a call is about to change is copied first."""
        id, tool = block.name("id"), block.string("name")
        self.call(id, tool or None, block.get("input"), use=Use("mcp") if "___" in tool else None)
        for file in self._snapshots.pop(id, ()):
            digest = file.string("contentHash")
            if digest.isalnum() and fs.exists(path := self._in_root("snapshots/content", digest[:2], digest[2:])):
                self.backup(path, file.name("filePath"))

    @handles("block/tool_result")
    def on_result(self, block: Fields) -> None:
        id, text = block.name("tool_use_id"), block.text("content")
        tool, arguments, files = self.asked(id)
        report = fields(text) if files and tool != "Execute" else Fields()  # a tool that changes a file answers in JSON
        failed, text = block.flag("is_error") or report.get("success") is False, flatten(report) or text
        exited = re.search(_EXITED, text[-80:]) if tool == "Execute" else None
        status = "interrupted" if re.match(_TOOL_STOPPED, text) else None
        self.result(id, text, failed=failed, status=status, exit_code=int(exited[1]) if exited else None)
        if (saved := re.search(_SAVED, text[-1000:])) and fs.exists(path := self._in_root(OUTPUTS, saved[1])):
            self.spill(path, id)
        if tool == "AskUser" and not failed:
            offered = set(re.findall(r"(?m)^\s*\[option\] *(.+?) *$", arguments.string("questionnaire")))
            for answer in re.findall(r"(?ms)^\[answer\] (.*?)(?=\n\n\d+\. \[question\]|\Z)", text):
                form, words, why = options.picked_or_typed(answer, offered)
                self.prompt(words, why, form, call_id=id)
