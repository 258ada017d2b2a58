"""Tool calls and their results: status, approvals and file operations."""

import re
from itertools import takewhile
from typing import Any

from ...base.paths import base_name
from ...model.events import Cut, Decider, Edit, FileOp
from ..kit.emitter import Asked
from ..kit.fields import Fields
from ..kit.tools import (
    Ask,
    Change,
    Delegate,
    Describer,
    Mcp,
    Read,
    Replace,
    Search,
    Shell,
    Skill,
    Todos,
    Use,
    Web,
    Write,
)
from ..kit.values import flatten, items, obj, objects, string

REFUSED = (
    "The user doesn't want to proceed with this tool use.",
    "Permission for this tool use was denied. The tool use was rejected",  # in a sub-agent
)
EARLIER_TEXT = ("originalFile", "originalFileContents", "original_file")
"""The keys under which a structured result keeps a file's text from before the call."""
_STOPPED = ("[Request interrupted by user", "[Tool call interrupted", "[Tool call stopped", "[Tool call not completed")
_DENIED_BY_RULE = r"(?s)Permission to (?:use|read|edit) .* has been denied\.\s*"
_NUMBERED = r"(?s) *(\d+)[\t→](.*)"
_READ_LIMIT = 2000  # Read silently cuts at this many lines, and at this many characters of a line
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class _Replace(Replace):
    def edits(self, arguments: Fields) -> tuple[Edit, ...]:
        return tuple(_edit(*edit) for edit in super().edits(arguments))


def _edit(old: str, new: str, every: bool) -> Edit:
    return (Edit if new else Cut)(old, new, every)


_REPLACE = _Replace("file_path")
MCP = Use("mcp")
TABLE: dict[str, Describer] = {
    "Bash": Shell(), "PowerShell": Shell(), "Monitor": Shell(), "Read": Read("file_path"),
    "NotebookRead": Read("notebook_path"), "Write": Write("file_path"), "Edit": _REPLACE, "MultiEdit": _REPLACE,
    "NotebookEdit": Change("notebook_path"), "Glob": Search("pattern", "path"), "Grep": Search("pattern", "path"),
    "LS": Search("path"), "WebFetch": Web("url"), "WebSearch": Web("query"), "web_fetch": Web("url"),
    "web_search": Web("query"), "Agent": Delegate(), "Task": Delegate(), "Workflow": Delegate(),
    "SendMessage": Delegate(), "ListMcpResourcesTool": Mcp("server"), "ReadMcpResourceTool": Mcp("uri"),
    "AskUserQuestion": Ask(), "ExitPlanMode": Ask(), "Skill": Skill("skill|command"), "TodoWrite": Todos(),
}  # fmt: skip


def file_read(result: Fields) -> tuple[FileOp, ...]:
    """The text in a Read's structured result, or in the attachment of a mentioned file, which has the same shape."""
    file = result.at("file")
    path, content, lines = file.name("filePath"), file.get("content"), file.integer("numLines")
    if not path or not isinstance(content, str) or result.get("type") != "text":
        return ()
    whole = file.get("startLine") == 1 and lines is not None and lines == file.get("totalLines")
    return (FileOp("read", path, content, whole=whole),)


def result_files(asked: Asked, twin: Fields, text: str) -> tuple[FileOp, ...]:
    """What a call did, by its structured result where there is one: the person or the tool may have changed it."""
    if "file" in twin:
        return file_read(twin)
    if asked.tool == "Read" and not twin:
        return numbered(asked.arguments, text)
    if len(asked.files) != 1 or asked.files[0].op == "shell":
        return ()
    op = asked.files[0]
    before = next((twin[key] for key in EARLIER_TEXT if key in twin), None)
    if twin.get("type") == "create" or not twin and text.startswith("File created successfully"):
        before = ""
    op = op._replace(before=before if isinstance(before, str) else None)
    if op.op == "write" and isinstance(twin.get("content"), str):
        return (_written(op, twin["content"]),)
    if after := twin.name("updated_file"):  # a notebook
        return (op._replace(after=after),)
    if op.op == "edit" and isinstance(twin.get("oldString"), str) and isinstance(twin.get("newString"), str):
        new = _with_quotes_as_written(twin["oldString"], twin["newString"], twin)
        return (op._replace(edits=(_edit(twin["oldString"], new, twin.flag("replaceAll")),)),)
    if op.op == "edit" and twin.each("edits"):
        return (op._replace(edits=_REPLACE.edits(twin)),)
    return (op,) if twin or before is not None else ()


def numbered(arguments: Fields, text: str) -> tuple[FileOp, ...]:
    """A read from its numbered lines, which is all that a sub-agent's transcript keeps."""
    lines = text.partition("\n\n<system-reminder>")[0].split("\n")
    rows = [match.groups() for match in takewhile(bool, map(re.compile(_NUMBERED).fullmatch, lines)) if match]
    if not rows or not (path := arguments.name("file_path")):
        return ()
    uncut = len(lines) == len(rows) < _READ_LIMIT and all(len(line) < _READ_LIMIT for _, line in rows)
    whole = arguments.get("limit") is None and uncut and rows[0][0] == "1"
    return (FileOp("read", path, "\n".join(line for _, line in rows), whole=whole),)


def _written(op: FileOp, content: str) -> FileOp:
    """Release 2.0, whose Write records the earlier text with its CRLF, gives the new text the same line ends."""
    before = op.before or ""
    if before.count("\r\n") * 2 > before.count("\n") and "\n" in content:
        return FileOp("edit", op.path, before=before, after=content.replace("\n", "\r\n"))
    return op._replace(content=content)


def _with_quotes_as_written(old: str, new: str, twin: dict[str, Any]) -> str:
    """Release 2.1 curls the quotes of a replacement for curly ones, which only the displayed patch shows."""
    if old.translate(_STRAIGHT) == old:
        return new
    patch = (string(line) for hunk in objects(twin.get("structuredPatch")) for line in items(hunk.get("lines")))
    shown = "\n".join(sorted((line for line in patch if line[:1] != "-"), key=lambda line: line[:1] != "+"))
    straight, lines = shown.translate(_STRAIGHT), []
    for line in new.split("\n"):
        words = line.strip()
        at = straight.find(words.translate(_STRAIGHT))
        lines.append(line if at < 0 or words in shown else line.replace(words, shown[at : at + len(words)]))
    return "\n".join(lines)


def result_text(block: dict[str, Any]) -> str:
    content = block.get("content")
    if isinstance(content, str):
        return content
    parts = (string(part.get("text")) or flatten(part) for part in objects(content) if not _is_encoded(part))
    return "\n".join(part for part in parts if part) if isinstance(content, list) else flatten(content)


def _is_encoded(block: dict[str, Any]) -> bool:
    return obj(block.get("source")).get("type") == "base64"


def result_status(block: dict[str, Any], text: str, record: dict[str, Any]) -> str:
    if not block.get("is_error") and not text.startswith("<tool_use_error>"):
        return "ok"
    denial, ended = record.get("toolDenialKind"), record.get("toolCallEnded")
    if denial in ("interrupted", "cancelled") or ended in ("stopped_during_run", "task_stopped", "end_unknown"):
        return "interrupted"
    if any(words in text[:80] for words in _STOPPED):
        return "interrupted"
    return "rejected" if text.startswith(REFUSED) or denial == "user-rejected" else "error"


def exit_code(text: str) -> int | None:
    """Only a command that failed has its code stored."""
    match = re.match(r"(?:Error: )?Exit code (-?\d{1,10})(?:\n|\Z)", text)
    return int(match[1]) if match else None


def decision(r: Fields, text: str, *, failed: bool) -> tuple[bool, Decider | None] | None:
    """Whether the record of a result says that the call was allowed, and by whom."""
    if "permissionDecision" in r and (stored := r.at("permissionDecision")).get("decision") in ("accept", "reject"):
        return stored["decision"] == "accept", _decider(stored)
    if not failed:
        return None
    denial = r.string("toolDenialKind")
    if denial.startswith("automode-") or text.startswith("Permission to use") and "don't ask mode" in text[:200]:
        return False, "mode"
    if re.match(r"PreToolUse:\S+ hook (?:error|blocking error)", text):
        return False, "hook"
    if re.fullmatch(_DENIED_BY_RULE, text):
        return False, "rule"
    return (False, None) if denial == "permission-rule" else None  # which a hook's refusal has too


def _decider(stored: Fields) -> Decider | None:
    source, reason = stored.string("source"), stored.get("reasonType")
    if "hook" in (source, reason):
        return "hook"
    if source.startswith("user"):
        return "person"
    if reason in ("rule", "subcommandResults") and ("ruleSource" in stored or reason == "rule"):
        return "rule"
    return "mode" if reason in ("mode", "classifier") else None


def spill_name(text: str, twin: dict[str, Any]) -> str:
    """The file that holds a long result. Only its name holds in a store that was copied."""
    match = re.search(r"saved to: (.+)", text)
    return base_name(string(twin.get("persistedOutputPath")) or (match[1].strip() if match else ""))
