"""Tool calls, and the steps that follow as their results. Calls have no ids, so pairing is by order and kind."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ...base.paths import base_name, from_uri
from ...model.events import Edit, FileOp, Form
from ..kit.fields import Fields
from ..kit.tools import Ask, Delegate, Describer, Read, Search, Shell, Use, Web, changing
from ..kit.values import decoded, flatten, objects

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
_EXITED = re.compile(r"The command (?:(?:failed with exit code:|exited with code) (-?\d{1,10})|completed successfully)")
_FAILED = re.compile(r"The command failed|Encountered error in ")
_NUMBERED = re.compile(r"^\d+:(?: (.*))?$", re.MULTILINE)
_WHOLE = "The above content shows the entire, complete file contents"


class Call(NamedTuple):
    id: str | None
    tool: str | None
    arguments: Fields

    @property
    def path(self) -> str:
        return _path(self.arguments)


def _path(arguments: Fields) -> str:
    path = arguments.name("TargetFile") or arguments.name("AbsolutePath") or arguments.string("Path")
    return from_uri(path) or path


def answered(waiting: list[Call], kind: str, content: str) -> Call | None:
    """The call that a result belongs to. Lines can be missing, so its kind and the file that it names come first."""
    fitting = [call for call in waiting if call.tool in RESULTS.get(kind, ())]
    if not fitting:
        foreign = {tool for other, tools in RESULTS.items() if RESULTS.get(kind) and other != kind for tool in tools}
        fitting = [call for call in waiting if call.tool not in foreign]
    named = [call for call in fitting if RESULTS.get(kind) and call.path and base_name(call.path) in content[:600]]
    return next(iter(named or fitting), None)


def status(step: Fields, content: str) -> str | None:
    """None where the step does not show that the call has ended."""
    state, body = step.string("status"), _body(content)
    if state in ("CANCELED", "CANCELLED", "INTERRUPTED"):
        return "interrupted"
    if state == "ERROR" or step.get("type") == "ERROR_MESSAGE" or _FAILED.match(body):
        return "rejected" if re.search(r"(?i)user (?:denied|rejected)", body[:300]) else "error"
    in_background = state == "RUNNING" and step.get("type") in ("RUN_COMMAND", "GENERIC")
    return "ok" if state == "DONE" or in_background else None


def exit_code(content: str) -> int | None:
    match = _EXITED.match(_body(content))
    return int(match[1] or 0) if match else None


def _change(arguments: Fields, cwd: str | None, *, writes: bool) -> Use:
    """One whose content is clipped or missing stops the replay."""
    path, unknown = _path(arguments), bool(_CUT.search(flatten(arguments)))
    content = arguments.get("CodeContent", "" if arguments.flag("EmptyFile") else arguments.get("Content"))
    chunks = [Fields(chunk) for chunk in objects(decoded(arguments.get("ReplacementChunks")))] or [arguments]
    edits = tuple(
        Edit(chunk.string("TargetContent"), chunk.string("ReplacementContent"), chunk.flag("AllowMultiple"))
        for chunk in chunks
    )
    if not path:
        return Use("write")
    if writes or unknown or not all(edit.old for edit in edits):
        return changing((FileOp("write", path, content if isinstance(content, str) and not unknown else None),))
    return changing((FileOp("edit", path, edits=edits),))


TOOLS: dict[str, Describer] = {
    "run_command": Shell("CommandLine", "Cwd"),
    **dict.fromkeys(_WRITES, partial(_change, writes=True)),
    **dict.fromkeys(_EDITS, partial(_change, writes=False)),
    "view_file": Read("AbsolutePath"),
    **dict.fromkeys(("grep_search", "find_by_name", "list_dir"), Search("Query|Pattern", "SearchPath|DirectoryPath")),
    **dict.fromkeys(("search_web", "read_url_content"), Web("Url|query")),
    "invoke_subagent": Delegate(),
    "ask_question": Ask(),
}


def viewed(call: Call, content: str) -> tuple[FileOp, ...]:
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
