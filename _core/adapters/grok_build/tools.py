"""Grok Build's tool calls, the decisions on them, and their results."""

import os
import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Decider, Event, FileOp
from ..kit.fields import Fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Change, Delegate, Mcp, Patch, Read, Replace, Search, Shell, Skill, Todos, Use, Web, Write
from ..kit.values import flatten
from . import authorship

_READ_LINES = 1000
_AT_ONCE_MS = 1000
_MIRRORED_OUTPUT = ("read_file", "search_replace", "write")
_STOPPED = r"(?i)(?:the )?user cancell?ed|tool (?:call|execution) (?:was )?cancell?ed"
_REFUSALS: dict[Decider, str] = {
    "person": r"(?i)(?:the )?user (?:rejected|denied|declined|elected to avoid)",
    "rule": r"Tool `[^`]*` was not executed: ",
    "hook": r"Hook denied: ",
}


def _todos(arguments: Fields, cwd: str | None) -> Use:
    """A list that is merged into the one before it is not the whole list."""
    return Todos()(arguments, cwd) if arguments.get("merge") is False else Use("other")


class Calls(Thread):
    tools = {
        **dict.fromkeys(("run_terminal_command", "run_terminal_cmd", "bash", "monitor"), Shell()),
        **dict.fromkeys(("read_file", "read", "hashline_read"), Read("target_file|file_path|filePath")),
        **dict.fromkeys(("grep", "grep_files", "hashline_grep", "glob"), Search("pattern", "path")),
        **dict.fromkeys(("web_fetch", "web_search"), Web("url", "query")),
        **dict.fromkeys(("spawn_subagent", "task"), Delegate()),
        **dict.fromkeys(("ask_user_question", "exit_plan_mode"), Ask()),
        "list_dir": Search("target_directory"),
        "write": Write("file_path|filePath"),
        "search_replace": Replace("file_path"),
        "edit": Replace("file_path|filePath", "old_string|oldString", "new_string|newString", "replace_all|replaceAll"),
        "hashline_edit": Change("file_path"),
        "apply_patch": Patch("patch|input"),
        "use_tool": Mcp("tool_name"),
        "skill": Skill("skill|name"),
        "todo_write": _todos,
    }

    def begin(self) -> None:
        self.open: list[str | None] = []
        self.undecided: list[str | None] = []
        self.deciding: str | None = None
        self.background: dict[str | None, str | None] = {}
        """The call that started each task."""
        self.times: dict[str | None, float | None] = {}
        self.uncut: set[str | None] = set()
        """Calls whose result holds all of their output."""

    @handles("tool_call", "tool_call_update")
    def on_tool(self, r: Fields) -> None:
        """Later updates retitle the call and preview its edit. Only one with a final status is a result."""
        id = r.name("toolCallId")
        self.times[id] = self.time
        if r["record"] == "tool_call":
            self.call(id, r.at("_meta").at("x.ai/tool").name("name") or r.name("title"), r.get("rawInput"))
            self.open.append(id)
            if r.flag("_meta.bash_mode"):
                self.approval(id, allowed=True, by="person")
            else:
                self.undecided.append(id)
        if r.get("status") in ("completed", "failed"):
            text = _result_text(self.asked(id).tool, r)
            self.returned(id, text, r["status"] == "failed", r.at("rawOutput"))

    def returned(self, id: str | None, text: str, failed: bool, output: Fields) -> None:
        tool, arguments, _ = self.asked(id)
        self.open, self.undecided = ([other for other in ids if other != id] for ids in (self.open, self.undecided))
        by = next((by for by, words in _REFUSALS.items() if failed and re.match(words, text)), None)
        if by:
            self.approval(id, allowed=False, by=by)
        status = "rejected" if by == "person" else "interrupted" if failed and re.match(_STOPPED, text) else None
        failed = failed or output.flag("timed_out")
        files = _read(arguments, text) if tool == "read_file" else ()
        self.result(id, text, failed=failed, status=status, exit_code=output.integer("exit_code"), files=files)
        if output.get("truncated") is False:
            self.uncut.add(id)
        for form, words, why in authorship.in_result(tool, arguments, text):
            self.prompt(words, why, form, call_id=id)

    def unflagged(self, id: str | None, text: str) -> None:
        """A result of which only the text is known. A command's begins with its exit code."""
        failed = any(re.match(words, text) for words in (_STOPPED, *_REFUSALS.values()))
        exited = re.match(r"exit: (-?\d{1,10})\n", text) if self.asked(id).files else None
        self.returned(id, text, failed, Fields(exit_code=exited and int(exited[1])))

    @handles("task_backgrounded", "task_completed")
    def on_task(self, r: Fields) -> None:
        """A command that runs for long gets a result that says so, and its real result later."""
        task = r.at("task_snapshot")
        if not task:
            self.background[r.name("task_id")] = r.name("tool_call_id")
            return
        id = self.background.pop(task.name("task_id"), task.name("task_id"))
        self.returned(id, task.string("output"), bool(task.name("signal")), task)

    @handles("turn_started")
    def on_mode(self, r: Fields) -> None:
        self.mode = "always-approve" if r.flag("yolo_mode") else None

    @handles("permission_requested")
    def on_request(self, r: Fields) -> None:
        """Calls are put to the permission check one at a time, in order."""
        self.deciding = next((id for id in self.undecided if self.asked(id).tool == r.name("tool_name")), None)
        if self.deciding:
            self.undecided.remove(self.deciding)
            self.approval(self.deciding, allowed=None, by=None)

    @handles("permission_resolved")
    def on_decision(self, r: Fields) -> None:
        """It does not say who decided. A refusal's result does."""
        if self.deciding and r.get("decision") == "allow":
            automatic = self.mode and (r.integer("wait_ms") or 0) < _AT_ONCE_MS
            self.approval(self.deciding, allowed=True, by="mode" if automatic else None)

    def terminal_logs(self, folder: str) -> Iterator[Event]:
        """terminal/<call id>.log has all that a command printed."""
        logs = os.path.join(folder, "terminal")
        for file in self.context.listing(logs).files:
            if (id := file.removesuffix(".log")) not in self.uncut:
                yield from self.context.spill(os.path.join(logs, file), self.times.get(id), id, self.agent)


def _result_text(tool: str | None, r: Fields) -> str:
    """The text blocks, and whatever rawOutput adds to them. A diff repeats the call, so only its path is given."""
    text = "\n".join(
        filter(None, (block.string("content.text") or block.string("path") for block in r.each("content")))
    )
    raw = r.get("rawOutput")
    if r.name("rawOutput.type") == "Bash":
        return text if r.each("content") else r.string("rawOutput.output_for_prompt")
    if text and tool in _MIRRORED_OUTPUT and r.get("status") == "completed":
        return text
    if isinstance(raw, dict):
        raw = {key: value for key, value in raw.items() if key != "type" and not _repeats(value, text)}
    return "\n".join(filter(None, (text, flatten(raw))))


def _repeats(value: Any, text: str) -> bool:
    """A list of numbers is the text again, as bytes."""
    if isinstance(value, list):
        return all(type(item) is int for item in value)
    return isinstance(value, str) and value in text


def _read(arguments: Fields, text: str) -> tuple[FileOp, ...]:
    """Only some lines of a read carry their number, so a prefix is removed only where it is the line's own."""
    path = arguments.name("target_file") or arguments.name("file_path")
    if not path or not (start := re.match(r"(\d{1,9})→", text)):
        return ()
    lines = [line.removeprefix(f"{n}→") for n, line in enumerate(text.split("\n"), int(start[1]))]
    cut = arguments.get("limit") or len(lines) >= _READ_LINES or re.search(r"(?i)lines? not shown|truncated", text)
    return (FileOp("read", path, "\n".join(lines), whole=start[1] == "1" and not cut),)
