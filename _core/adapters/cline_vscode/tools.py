"""Tool calls, which are blocks or XML in the model's text, and what their results say about files."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...model.events import FileOp
from ..kit.file_tools import read_by_line
from ..kit.values import name, string

_TOOLS = (
    "execute_command|read_file|write_to_file|replace_in_file|search_files|list_files|list_code_definition_names"
    "|browser_action|use_mcp_tool|access_mcp_resource|load_mcp_documentation|ask_followup_question|attempt_completion"
    "|plan_mode_respond|act_mode_respond|new_task|condense|summarize_task|report_bug|new_rule|web_fetch|web_search"
    "|apply_patch|use_skill|use_subagents|generate_explanation"
)
_CALL = re.compile(rf"<({_TOOLS})>(.*?)(?:</\1>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<(content)>(.*)</content>|<(\w+)>(.*?)(?:</\3>|\Z)", re.DOTALL)
_SAVED = re.compile(r'<final_file_content path="([^"\n]+)">\n(.*?)\n</final_file_content>(?=\n|\Z)', re.DOTALL)
_WRITERS = ("write_to_file", "replace_in_file", "new_rule", "apply_patch")
_LINE_NUMBER = re.compile(r" *\d+ \| ")
_NOT_THE_FILE = ("[[NOTE] This file read", "[File already read]", "[DUPLICATE READ]", "Successfully read image")
_EXTRACTED = (".pdf", ".docx", ".ipynb", ".xlsx")
_STATUSES = (
    ("rejected", ("The user denied this operation", "Skipping tool", "Tool was interrupted and not executed")),
    ("interrupted", ("Task was interrupted before",)),
    ("error", ("The tool execution failed", "Error ", "Access to ", "Command execution blocked")),
)


class Call(NamedTuple):
    id: str | None
    tool: str
    arguments: dict[str, Any]


def split(text: str) -> Iterator[str | tuple[str, dict[str, Any]]]:
    """A reply's prose and its XML calls, each as a tool and its arguments, in order."""
    for prose, tool, body in _pieces(text):
        if prose.strip():
            yield prose.strip()
        if tool:
            found = {m[1] or m[3]: (m[2] or m[4] or "").strip() for m in _PARAMETER.finditer(body)}
            yield tool, found or {"": body.strip()}


def _pieces(text: str) -> Iterator[tuple[str, str, str]]:
    parts = [*_CALL.split(text), "", ""]
    return zip(parts[::3], parts[1::3], parts[2::3], strict=True)


def result_status(text: str) -> str:
    return next((status for status, starts in _STATUSES if text.startswith(starts)), "ok")


def call_files(call: Call) -> tuple[FileOp, ...]:
    command = name(call.arguments.get("command")) if call.tool == "execute_command" else None
    return (FileOp("shell", "", command),) if command else ()


def result_files(call: Call, text: str) -> tuple[FileOp, ...]:
    """A save is known by the text that its result quotes, since the editor or the person may have changed it."""
    path = string(call.arguments.get("path", call.arguments.get("absolutePath")))
    if call.tool in _WRITERS:
        saved = tuple(FileOp("edit", found[1], after=found[2]) for found in _SAVED.finditer(text))
        if saved or not path:
            return saved
        content = call.arguments.get("content")
        return (FileOp("read", path, content, whole=False) if isinstance(content, str) else FileOp("edit", path),)
    if call.tool != "read_file" or not path or path.lower().endswith(_EXTRACTED) or text.startswith(_NOT_THE_FILE):
        return ()
    if _LINE_NUMBER.match(text):
        lines = [line[number.end() :] for line in text.split("\n") if (number := _LINE_NUMBER.match(line))]
        return (read_by_line(path, lines, whole=f"\n\n(File has {len(lines)} lines total.)" in text),)
    if "[FILE TRUNCATED" in text or not text:
        return (FileOp("read", path, text, whole=False),)
    return (FileOp("read", path, text) if text.endswith("\n") else read_by_line(path, text.split("\n"), whole=True),)
