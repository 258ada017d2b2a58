"""Copilot's tools, and the editor's record of a call to one."""

from typing import Any

from ...model.events import Decider
from ..kit.fields import Fields
from ..kit.file_tools import inexact
from ..kit.tools import (
    Ask,
    Change,
    Delegate,
    Describer,
    Patch,
    Read,
    Replace,
    Search,
    Shell,
    Todos,
    Use,
    Web,
    Write,
    changing,
)
from ..kit.values import items, obj, string

_replace = Replace("filePath", "oldString", "newString")
DENIED, NOT_NEEDED, SKIPPED = 0, 1, 5
_ALLOWED_BY: dict[int | None, Decider] = {2: "mode", 3: "rule", 4: "person"}


def _create(arguments: Fields, cwd: str | None) -> Use:
    """The text goes through an editor's buffer, which may change its line ends."""
    return changing(tuple(map(inexact, Write("filePath")(arguments, cwd).files)))


def _replace_many(arguments: Fields, cwd: str | None) -> Use:
    return changing(tuple(op for step in arguments.each("replacements") for op in _replace(step, cwd).files))


TOOLS: dict[str, Describer] = {
    "run_in_terminal": Shell(), "read_file": Read("filePath"), "view_image": Read("filePath"), "create_file": _create,
    "replace_string_in_file": _replace, "multi_replace_string_in_file": _replace_many, "apply_patch": Patch("input"),
    "insert_edit_into_file": Change("filePath"), "edit_notebook_file": Change("filePath"), "list_dir": Search("path"),
    "grep_search": Search("query", "includePattern"), "file_search": Search("query"), "github_repo": Web("repo"),
    "semantic_search": Search("query"), "fetch_webpage": Web("urls"), "manage_todo_list": Todos("todoList", "title"),
    "runSubagent": Delegate(), "search_subagent": Delegate(), "execution_subagent": Delegate(),
    "vscode_askQuestions": Ask(), "copilot_readFile": Read("filePath"), "copilot_findFiles": Search(),
    "copilot_findTextInFiles": Search(), "copilot_listDirectory": Search("filePath"), "copilot_fetchWebPage": Web(),
    "copilot_createFile": Change("filePath"), "copilot_replaceString": Change("filePath"),
    "copilot_multiReplaceString": Change("filePath"), "copilot_applyPatch": Change("filePath"),
    "copilot_insertEdit": Change("filePath"), "copilot_editNotebook": Change("filePath"),
}  # fmt: skip
"""By the name that the model calls, and then by the editor's own, for calls that only the editor recorded."""


def command_of(shown: Fields) -> str | None:
    """As it was run, which the person or the tool may have changed."""
    keys = ("commandLine.userEdited", "commandLine.toolEdited", "commandLine.original", "command")
    return next(filter(None, map(shown.at("toolSpecificData").name, keys)), None)


def allowed_by(shown: Fields) -> Decider | None:
    how = shown.integer("isConfirmed.type")
    if how == NOT_NEEDED and shown.value("isConfirmed.reason") == "auto-approve-all":
        return "mode"
    return "rule" if how == NOT_NEEDED and shown.value("toolSpecificData.autoApproveInfo") else _ALLOWED_BY.get(how)


def result_text(result: Fields) -> str:
    """Each part is a string, or a tree whose leaves are fragments of one."""
    return "\n".join(string(part.get("value")) or _leaves(part.value("value.node")) for part in result.each("content"))


def _leaves(root: Any) -> str:
    pieces: list[str] = []
    pending = [obj(root)]
    while pending:
        node = pending.pop()
        if node.get("lineBreakBefore") and pieces and not pieces[-1].endswith("\n"):
            pieces.append("\n")
        if text := string(node.get("text")):
            pieces.append(text)
        pending += map(obj, reversed(items(node.get("children"))))
    return "".join(pieces)
