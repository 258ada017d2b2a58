"""Kimi CLI's tools, and context.jsonl with its earlier copies: what the model saw, with no times."""

import re
from collections.abc import Iterator
from typing import Any

from ...containers.reader import Reader
from ...model.events import FileOp
from ...model.evidence import Record
from ..kit import options
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Delegate, Read, Replace, Search, Shell, Todos, Use, Web, Write, changing
from ..kit.values import blocks_text, flatten, name, string

SUMMARY = "<system>Previous context has been compacted."
WRAPPED = re.compile(r"\s*<(system|system-reminder|notification)(?: [^>]*)?>.*</\1>\s*", re.DOTALL)
EXIT_CODE = re.compile(r"Command failed with exit code: (-?\d{1,10})\.")
_CHECKPOINT = re.compile(r"<system>CHECKPOINT \d+</system>")
_RESULT = re.compile(r"<system>(ERROR: )?(.*?)</system>\n?", re.DOTALL)
_REFUSED = ("The tool call is rejected by the user", "Plan rejected by user.", "User dismissed the question")
_FEEDBACK = re.compile(
    r"(?:The tool call is rejected by the user\. |User wants to revise the plan\.[^\n]*\n\n)User feedback: (.*)", re.S
)
_READ = re.compile(r"(\d+) lines read from file starting from line 1\.")
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)


def write(arguments: Fields, cwd: str | None) -> Use:
    use = Write("path")(arguments, cwd)
    if arguments.get("mode") == "append":
        return changing(tuple(op._replace(op="append") if op.op == "write" else op for op in use.files))
    return use


def _patch(arguments: Fields, cwd: str | None) -> Use:
    path = arguments.name("path")
    return changing((FileOp("patch", path, arguments.string("diff")),) if path else ())


class Conversation(Thread):
    """What both of a thread's logs hold, and so does a session that was migrated to Kimi Code."""

    tools = {
        **dict.fromkeys(("Shell", "Bash", "CMD"), Shell()),
        "WriteFile": write,
        "StrReplaceFile": Replace("path", "old", "new", steps="edit"),
        "PatchFile": _patch,
        **dict.fromkeys(("ReadFile", "ReadMediaFile"), Read("path")),
        **dict.fromkeys(("Glob", "Grep"), Search("pattern", "path|directory")),
        **dict.fromkeys(("SearchWeb", "FetchURL"), Web("url|query")),
        **dict.fromkeys(("Agent", "Task"), Delegate()),
        **dict.fromkeys(("AskUserQuestion", "ExitPlanMode", "EnterPlanMode"), Ask()),
        "SetTodoList": Todos(text="title", done="done"),
    }

    def tool_message(self, id: str | None, text: str) -> None:
        """A result as the model was given it."""
        head = _RESULT.match(text)
        failed, message, output = (bool(head[1]), head[2], text[head.end() :]) if head else (False, "", text)
        self.returned(id, failed, message, output)

    def returned(self, id: str | None, failed: bool, message: str, output: str) -> None:
        tool, arguments, files = self.asked(id)
        asks = tool in ("AskUserQuestion", "ExitPlanMode")
        refused = (failed or asks) and (message.startswith(_REFUSED) or output.startswith("User wants to revise"))
        code = None
        if files and files[0].op == "shell":
            exited = EXIT_CODE.match(message)
            code = int(exited[1]) if exited else 0 if message.startswith("Command executed successfully.") else None
        text, read = "\n".join(filter(None, (message, output))), _read(arguments, message, output)
        status = "rejected" if refused else None
        self.result(id, text, failed=failed, status=status, exit_code=code, files=read if tool == "ReadFile" else ())
        if refused and (feedback := _FEEDBACK.match(message) or _FEEDBACK.match(output)):
            self.prompt(feedback[1], "it follows the harness's words for a refusal", "feedback", call_id=id)
        for question, answer in fields(output).at("answers").items() if tool == "AskUserQuestion" else ():
            if name(answer):
                offered = (asked for asked in arguments.each("questions") if asked.get("question") == question)
                form, words, why = options.picked_or_typed(answer, options.labels(offered))
                self.prompt(words, why, form, call_id=id)


class ModelContext(Conversation):
    kind_key = "role"
    ignored = ("system",)

    def take(self, r: Fields) -> None:
        if is_summary(r):
            self.emit("summary", r.text("content"), why="it opens with the harness's words for a summary")
        else:
            super().take(r)

    @handles("user")
    def on_user(self, r: Fields) -> None:
        """One that opens with a wrapped part is the harness's throughout: an import puts plain parts after one."""
        text = r.text("content")
        if not text or _CHECKPOINT.fullmatch(text):
            return
        if wrapped := WRAPPED.fullmatch(next(filter(None, (b.string("text") for b in r.blocks("content"))), text)):
            self.injected(text, f"it is wrapped in <{wrapped[1]}>")
        elif self.agent:
            self.emit("task", text)
        else:
            self.prompt(text, "no wrapper shows another author")

    @handles("assistant")
    def on_reply(self, r: Fields) -> None:
        for part in r.each("content"):
            self.thinking(part.string("think"))
        self.assistant(r.text("content"))
        for call in r.each("tool_calls"):
            self.call(call.name("id"), call.name("function.name"), call.value("function.arguments"))

    @handles("tool")
    def on_result(self, r: Fields) -> None:
        self.tool_message(r.name("tool_call_id"), r.text("content"))


def messages(paths: list[str], reader: Reader) -> Iterator[Record]:
    """Each message once. A new context file opens with what it kept of the one before, perhaps behind a summary."""
    earlier: set[int] = set()
    for path in paths:
        here, overlapping = set(), True
        for record in reader.jsonl(path, lambda data: "role" in data):
            if not string(record.data.get("role")).startswith("_"):
                here.add(key := hash(flatten(record.data)))
                if overlapping and key in earlier:
                    continue
                overlapping = overlapping and is_summary(record.data)
                yield record
        earlier = here


def is_summary(message: dict[str, Any]) -> bool:
    return blocks_text(message.get("content")).startswith(SUMMARY)


def _read(arguments: Fields, message: str, output: str) -> tuple[FileOp, ...]:
    """Each line keeps its own line end, so a whole read shows whether the file ends with one."""
    path, count = arguments.name("path"), _READ.match(message)
    if not path or not _LINE_NUMBER.match(output):
        return ()
    ended = count and ("End of file reached." in message or f"Total lines in file: {count[1]}." in message)
    return (FileOp("read", path, _LINE_NUMBER.sub("", output), whole=bool(ended) and "truncated" not in message),)
