"""The tools, whose calls are blocks or XML in the model's text, and what their results say."""

import re
from collections.abc import Iterator, Mapping

from ...model.events import FileOp
from ..kit import tools
from ..kit.emitter import Asked
from ..kit.file_tools import read_by_line

REPLIES = {"attempt_completion": "result", "plan_mode_respond": "response", "act_mode_respond": "response"}
"""Tools that only speak to the person, and the argument that holds the words."""
SUMMARIES = ("summarize_task", "condense")
_PATH = "path|absolutePath"


class _Save(tools.Tool):
    """The editor or the person may change the text before it is saved, so only the result tells what was."""

    action = "write"


TABLE: Mapping[str, tools.Describer] = {
    "execute_command": tools.Shell(),
    "read_file": tools.Read(_PATH),
    **dict.fromkeys(("write_to_file", "replace_in_file", "new_rule"), _Save(_PATH)),
    "apply_patch": lambda arguments, cwd: tools.Patch("input")(arguments, cwd)._replace(files=()),
    **dict.fromkeys(("search_files", "list_files", "list_code_definition_names"), tools.Search("regex", "path")),
    **dict.fromkeys(("browser_action", "web_fetch", "web_search"), tools.Web("url|query")),
    **dict.fromkeys(("use_mcp_tool", "access_mcp_resource"), tools.Mcp("server_name", "tool_name|uri")),
    **dict.fromkeys(("use_subagents", "new_task"), tools.Delegate()),
    **dict.fromkeys(("load_mcp_documentation", "report_bug", "generate_explanation"), tools.Tool()),
    "ask_followup_question": tools.Ask(),
    "use_skill": tools.Skill("skill_name"),
}

_PARAMETER = re.compile(r"<(content)>(.*)</content>|<(\w+)>(.*?)(?:</\3>|\Z)", re.DOTALL)
_SAVED = re.compile(r'<final_file_content path="([^"\n]+)">\n(.*?)\n</final_file_content>(?=\n|\Z)', re.DOTALL)
_LINE_NUMBER = re.compile(r" *\d+ \| ")
_NOT_THE_FILE = ("[[NOTE] This file read", "[File already read]", "[DUPLICATE READ]", "Successfully read image")
_EXTRACTED = (".pdf", ".docx", ".ipynb", ".xlsx")
_STATUSES = (
    ("rejected", ("The user denied this operation", "Skipping tool", "Tool was interrupted and not executed")),
    ("interrupted", ("Task was interrupted before",)),
    ("error", ("The tool execution failed", "Error ", "Access to ", "Command execution blocked", "Command terminated")),
)
FORBIDDEN = re.compile(
    r"(?:The tool .*\n<error>\n)?(?:Access to .* is blocked by the \.\w+ignore|Command execution blocked)"
)
EXITED = re.compile(r"Command (?:executed successfully \(|failed with )exit code (-?\d{1,10})")


def split(text: str, names: Mapping[str, object]) -> Iterator[tuple[str, str, dict[str, str]]]:
    """A reply in order: each piece of prose, with the tool and the arguments of the XML call that follows it."""
    calls = "|".join((*names, *REPLIES, *SUMMARIES))
    parts = [*re.split(rf"<({calls})>(.*?)(?:</\1>|\Z)", text, flags=re.DOTALL), "", ""]
    for prose, tool, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        found = {m[1] or m[3]: (m[2] or m[4] or "").strip() for m in _PARAMETER.finditer(body)}
        yield prose.strip(), tool, found or {"": body.strip()}


def status(text: str) -> str:
    return next((status for status, starts in _STATUSES if text.startswith(starts)), "ok")


def files(call: Asked, text: str) -> tuple[FileOp, ...]:
    """What a successful result shows of a file."""
    path = call.arguments.string("path") or call.arguments.string("absolutePath")
    if call.tool in ("write_to_file", "replace_in_file", "new_rule", "apply_patch"):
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
