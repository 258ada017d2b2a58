"""Tool calls, and the steps that follow as their results. Calls have no ids, so pairing is by order and kind."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...base.paths import base_name, from_uri
from ...model.events import Edit, FileOp, Form
from ..kit.values import decoded, flatten, name, objects, string

_WRITES = ("write_to_file", "write_file")
_EDITS = ("replace_file_content", "multi_replace_file_content", "edit_file")
RESULTS = {
    "RUN_COMMAND": ("run_command",),
    "VIEW_FILE": ("view_file",),
    "CODE_ACTION": (*_WRITES, *_EDITS),
    "GREP_SEARCH": ("grep_search",),
    "LIST_DIRECTORY": ("list_dir",),
    "SEARCH_WEB": ("search_web",),
    "READ_URL_CONTENT": ("read_url_content",),
    "INVOKE_SUBAGENT": ("invoke_subagent",),
    "ASK_QUESTION": ("ask_question",),
    "GENERIC": (),
}
"""The tools whose results each type of step holds."""

_CUT = re.compile(r"<truncated \d+ (?:bytes|lines)>")
_TIMES = re.compile(r"(?:(?:Created|Completed) At: [^\n]*\n)*\s*")
_FAILED = re.compile(r"The command (?:failed with exit code|exited with code [1-9])|Encountered error in ")
_NUMBERED = re.compile(r"^\d+:(?: (.*))?$", re.MULTILINE)
_WHOLE = "The above content shows the entire, complete file contents"


class Call(NamedTuple):
    id: str
    tool: str | None
    arguments: dict[str, Any]

    @property
    def path(self) -> str:
        path = next(filter(None, (name(self.arguments.get(key)) for key in ("TargetFile", "AbsolutePath", "Path"))), "")
        return from_uri(path) or path


def answered(waiting: list[Call], kind: str, content: str) -> Call | None:
    """The call that a result belongs to. Lines can be missing, so its kind and the file that it names come first."""
    fitting = [call for call in waiting if call.tool in RESULTS.get(kind, ())]
    if not fitting:
        foreign = {tool for other, tools in RESULTS.items() if RESULTS.get(kind) and other != kind for tool in tools}
        fitting = [call for call in waiting if call.tool not in foreign]
    named = [call for call in fitting if RESULTS.get(kind) and call.path and base_name(call.path) in content[:600]]
    return next(iter(named or fitting), None)


def status(step: dict[str, Any], content: str) -> str | None:
    """None where the step does not show that the call has ended."""
    state, body = string(step.get("status")), _body(content)
    if state in ("CANCELED", "CANCELLED", "INTERRUPTED"):
        return "interrupted"
    if state == "ERROR" or step.get("type") == "ERROR_MESSAGE" or _FAILED.match(body):
        return "rejected" if re.search(r"(?i)user (?:denied|rejected)", body[:300]) else "error"
    in_background = state == "RUNNING" and step.get("type") in ("RUN_COMMAND", "GENERIC")
    return "ok" if state == "DONE" or in_background else None


def call_files(call: Call) -> tuple[FileOp, ...]:
    arguments = call.arguments
    if call.tool == "run_command" and name(arguments.get("CommandLine")):
        return (FileOp("shell", string(arguments.get("Cwd")), arguments["CommandLine"]),)
    if not call.path or call.tool not in (*_WRITES, *_EDITS):
        return ()
    unknown = (FileOp("write", call.path, None),)
    if _CUT.search(flatten(arguments)):
        return unknown
    if call.tool in _WRITES:
        content = arguments.get("CodeContent", "" if arguments.get("EmptyFile") is True else arguments.get("Content"))
        return (FileOp("write", call.path, content),) if isinstance(content, str) else unknown
    chunks = objects(decoded(arguments.get("ReplacementChunks"))) or [arguments]
    if not all(name(chunk.get("TargetContent")) for chunk in chunks):
        return unknown
    edits = tuple(
        Edit(chunk["TargetContent"], string(chunk.get("ReplacementContent")), chunk.get("AllowMultiple") is True)
        for chunk in chunks
    )
    return (FileOp("edit", call.path, edits=edits),)


def result_files(call: Call, content: str) -> tuple[FileOp, ...]:
    lines = _NUMBERED.findall(content) if call.tool == "view_file" and call.path else []
    if not lines:
        return ()
    text = "\n".join(lines)
    whole = _WHOLE in content.rstrip().rpartition("\n")[2] and not _CUT.search(content)
    if size := re.search(r"^Total Bytes: (\d{1,18})$", content[:2000], re.MULTILINE):
        found = len(text.encode("utf-8", "surrogatepass"))
        whole = whole and int(size[1]) in (found, found + text.count("\n"))
    else:
        whole = whole and text.endswith("\n")
    return (FileOp("read", call.path, text, whole=whole),)


def answers(call: Call, content: str) -> Iterator[tuple[Form, str]]:
    if call.tool != "ask_question":
        return
    questions = objects(decoded(call.arguments.get("questions") or call.arguments.get("Questions")))
    offered = {line.partition(": ")[2] for line in flatten(questions).split("\n")}
    for words in map(str.strip, re.split(r"(?m)^A\d+: ", _body(content))[1:]):
        if words and words != "User Skipped":
            yield "choice" if words in offered else "answer", words


def _body(content: str) -> str:
    times = _TIMES.match(content)
    return content[times.end() if times else 0 :]
