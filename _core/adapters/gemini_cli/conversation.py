"""What the threads of Gemini CLI and Qwen Code share: message parts, tools, and the person's words inside results."""

import os
import re
from collections.abc import Iterator
from typing import Any

from ...containers import fs
from ..kit import options
from ..kit.emitter import Asked
from ..kit.fields import Fields, fields
from ..kit.input_log import InputLog
from ..kit.thread import Thread
from ..kit.tools import Ask, Change, Delegate, Read, Search, Skill, Todos, Web, Write
from ..kit.values import items, objects, string
from . import files, parts

_KNOWN_PARTS = {"text", "thought", "thoughtSignature", "functionCall", "functionResponse", "inlineData", "fileData"}
_QUESTIONS = ("ask_user", "ask_user_question")
_CANCELLED = ("[Operation Cancelled]", "Command execution was interrupted or cancelled before completion.")
_REFUSED = ("User denied execution", "User did not allow tool call")
_DISMISSED = (
    "User dismissed ask_user", "User declined to answer", "Plan execution was not approved", "Plan rejected.",
    "User cancelled the plan approval",
)  # fmt: skip
_DENIED = re.compile(
    r"(?P<hook>Tool execution blocked|Permission denied by hook)"
    r"|(?P<mode>Tool blocked by plan mode|Blocked by auto mode policy)"
    r"|(?P<rule>Tool execution (?:for .*)?denied by policy|This \S+ invocation was denied by permission rules"
    r"|Qwen Code requires permission .* Matching deny rule)"
)
_PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.DOTALL)
_SHELL_TRAILER = re.compile(r"(?:\nExit Code: (\S+))?(\nSignal: .*)?(?:\nBackground PIDs: .*)?\Z")
SPILL_LEADS = ("saved to: ", "output see: ")
_SPILL = re.compile(
    r'(?:saved to|output see): [^\n"]{0,400}?[\\/]tmp((?:[\\/]+(?!tmp[\\/])\w[\w.-]*){2,4}\.(?:output|txt))\b'
)


class Conversation(Thread):
    tools = {
        **dict.fromkeys(("run_shell_command", "monitor"), files.shell),
        "write_file": Write(files.PATH),
        **dict.fromkeys(("replace", "edit"), files.replace),
        "notebook_edit": Change("notebook_path"),
        "read_file": Read(files.PATH),
        "read_many_files": Read("include|paths"),
        "list_directory": Search("dir_path|path"),
        **dict.fromkeys(("glob", "grep_search", "search_file_content"), Search("pattern", "dir_path|path")),
        **dict.fromkeys(("web_fetch", "web_search", "google_web_search"), Web("url|query|prompt")),
        **dict.fromkeys(("invoke_agent", "delegate_to_agent", "agent", "task", "create_sub_session"), Delegate()),
        **dict.fromkeys((*_QUESTIONS, "exit_plan_mode"), Ask()),
        **dict.fromkeys(("activate_skill", "skill"), Skill("name|skill")),
        **dict.fromkeys(("write_todos", "todo_write"), Todos(text="description|content")),
    }

    def begin(self) -> None:
        self.cwd = self.cwd or self.session.data.cwd
        self.log = InputLog(() if self.agent else self.session.data.logged, self.context)
        self.waiting: dict[str, str | None] = {}
        """The tool of each call that has no result yet."""
        self._contents: set[int] = set()
        self._unnamed = 0

    def added(self, blocks: list[str], attached: str) -> None:
        for text in blocks:
            self.injected(text, "it is in the harness's own tags")
        if attached:
            self.emit("attachment", attached, why="the harness read it for an @ mention")

    def model_text(self, content: Any, unfinished: str | None = None) -> None:
        thoughts = (string(part.get("text")) for part in parts.part_list(content) if part.get("thought"))
        self.thinking("\n".join(thoughts).strip())
        if (text := parts.text_of(content)).strip():
            self.assistant(text, unfinished=unfinished)

    def unknown_parts(self, content: Any) -> None:
        for part in parts.part_list(content):
            if part and _KNOWN_PARTS.isdisjoint(part):
                self.unknown(f"part {next(iter(part))}", part)

    def function_call(self, call: Fields) -> None:
        if not (id := call.name("id")):
            self._unnamed += 1
            id = f"{self.agent or 'call'}-{self._unnamed}"
        self.waiting[id] = call.name("name")
        self.call(id, call.name("name"), call.get("args"))

    def function_response(self, response: Fields, outcome: Fields) -> None:
        """`response` is what the model was given; `outcome` holds the harness's `status` and `resultDisplay`."""
        tool, body, display = response.name("name"), response.at("response"), outcome.at("resultDisplay")
        id = response.name("id") or next((id for id, named in self.waiting.items() if named == tool), None)
        self.waiting.pop(id or "", None)
        call, output = self.asked(id), parts.response_text(response.get("response"))
        tool = call.tool or tool
        status = _status(tool, output, bool(body.get("error")), outcome.name("status"))
        text = output
        if not self._find_spills(output, id) or not output or status == "interrupted":
            text = "\n".join(filter(None, dict.fromkeys((output, _shown(outcome.get("resultDisplay"))))))
        if status == "error" and (denied := _DENIED.match(output)):
            self.approval(id, allowed=False, by="hook" if denied["hook"] else "mode" if denied["mode"] else "rule")
        raw = body.get("output")
        ops = files.done(call, raw, display) if status == "ok" and isinstance(raw, str) else ()
        code = _exit_code(output, display, status) if tool == "run_shell_command" else None
        self._replaced(display, output)
        self.result(id, text, status=status, exit_code=code, files=ops, tool=tool)
        for form, words, why in _human_words(call, output, display):
            self.prompt(words, why, form, call_id=id)
        if tool == "complete_task" and status == "ok":
            self.emit("turn_end", status="done", why="the agent gave its result with complete_task")

    def _find_spills(self, output: str, id: str | None) -> bool:
        """Whether every file that the output names as holding the rest of it survives."""
        named = spills_in(output, self.session.store.root)
        kept = list(filter(fs.exists, named))
        for path in kept:
            self.spilled(path, id)
        if kept != named:
            self.context.note(self.cite, "the file that held this result's whole output is no longer stored")
        return kept == named

    def _replaced(self, display: Fields, output: str) -> None:
        """A changed file's earlier text, unless this thread has read or written it already."""
        before = files.original(display, output)
        if before and hash(before) not in self._contents:
            self.emit("snapshot", before, why=display.name("filePath") or display.name("fileName"))
        self._contents.add(hash(display.string("newContent") or output))


def spills_in(text: str, root: str) -> list[str]:
    """Where, in this store, the files that a result names would be. The recorded root may be another."""
    tails = dict.fromkeys(_SPILL.findall(text)) if any(lead in text for lead in SPILL_LEADS) else ()
    return [os.path.join(root, "tmp", *re.findall(r"[^\\/]+", tail)) for tail in tails]


def _status(tool: str | None, output: str, failed: bool, stored: str | None) -> str:
    if stored == "cancelled" or failed and output.startswith(_CANCELLED):
        return "rejected" if any(words in output for words in _REFUSED) else "interrupted"
    if tool in (*_QUESTIONS, "exit_plan_mode") and output.startswith(_DISMISSED):
        return "rejected"
    return "error" if failed or stored == "error" else "ok"


def _exit_code(output: str, display: Fields, status: str) -> int | None:
    """The lines after a command's output end with its process group. Gemini CLI leaves out a code of 0."""
    if "exitCode" in display:
        return display.integer("exitCode")
    head, group, _ = output.rpartition("\nProcess Group PGID: ")
    trailer = _SHELL_TRAILER.search((head if group else output.removesuffix("\n</untrusted_context>"))[-500:])
    code, signal = trailer.groups() if trailer else (None, None)
    if code is None:
        return 0 if group and status == "ok" and not signal else None
    return int(code) if re.fullmatch(r"-?\d{1,10}", code) else None


def _shown(display: Any) -> str:
    """What the person saw of a result. An interactive shell's output is a grid of styled cells."""
    if isinstance(display, dict):
        display = display.get("ansiOutput") or display.get("output")
    rows = (" ".join(string(cell.get("text")).strip() for cell in objects(row)).strip() for row in items(display))
    return string(display) or "\n".join(rows).strip()


def _human_words(call: Asked, output: str, display: Fields) -> Iterator[options.Said]:
    if call.tool == "exit_plan_mode" and (match := _PLAN_FEEDBACK.match(output)):
        yield "feedback", match[1], "it follows the harness's words for a rejected plan"
    if call.tool in _QUESTIONS:
        questions = call.arguments.each("questions")
        labels = options.labels(questions)
        if any(question.get("type") == "yesno" for question in questions):
            labels |= {"Yes", "No"}
        yield from (options.picked_or_typed(words, labels) for words in _answers(questions, output, display) if words)


def _answers(questions: list[Fields], output: str, display: Fields) -> list[str]:
    if answers := display.each("answers"):
        return [answer.string("answer") for answer in answers]
    if output.startswith("User has provided the following answers:"):
        headers = (question.string("header") or f"Question {at}" for at, question in enumerate(questions, 1))
        return re.split(rf"\n\*\*(?:{'|'.join(map(re.escape, headers))})\*\*: ", output)[1:]
    return list(map(string, fields(output).at("answers").values()))
