"""Tool calls and their results: text, status and file operations."""

import re
from typing import Any

from ...base.paths import is_windows
from ...model.events import Edit, FileOp
from ..kit.file_tools import operations, read_by_line
from ..kit.values import decoded, flatten, integer, items, name, obj, string

_REFUSED = re.compile(r'Tool "[^"]*" was (?:denied|rejected)|(?:The )?[Uu]ser (?:denied|rejected)')
_STOPPED = re.compile(r"(?:[\w ]+ failed: )?[\w ]{0,30}\b(?:aborted|interrupted|cancelled)\b", re.IGNORECASE)
_LINE_NUMBER = re.compile(r" *(\d+) \| ")
_RANGE = re.compile(r":\d+-(\d+|EOF)$")


def outcomes(content: Any) -> list[Any]:
    """A result's parts. Built-in tools give {query, result, error, success}, in a list or as a string of JSON."""
    content = decoded(content)
    return content if isinstance(content, list) else [content]


def result_text(parts: list[Any]) -> str:
    """`query` repeats the call, so it is left out."""
    texts: list[str] = []
    for part in parts:
        if "success" in obj(part):
            texts += (flatten(value) for key, value in part.items() if key not in ("query", "success"))
        else:
            texts.append(string(part.get("text")) if obj(part).get("type") == "text" else flatten(part))
    return "\n".join(text for text in texts if text)


def result_status(tool: str | None, block: dict[str, Any], parts: list[Any]) -> str:
    failed = [part for part in parts if block.get("is_error") is True or obj(part).get("success") is False]
    errors = [string(obj(part).get("error")) or string(part) for part in failed]
    if any(_REFUSED.match(error) for error in errors):
        return "rejected"
    if any(_STOPPED.match(error) for error in errors) or any(obj(p).get("finishReason") == "aborted" for p in parts):
        return "interrupted"
    return "error" if failed and (tool != "read_files" or len(failed) == len(parts)) else "ok"


def call_files(tool: str | None, arguments: Any) -> tuple[FileOp, ...]:
    fields = obj(arguments)
    if tool == "run_commands":
        commands = decoded(fields.get("commands", fields.get("command")) if fields else arguments)
        return tuple(FileOp("shell", "", text) for text in map(_command, items(commands) or [commands]) if text)
    if tool == "apply_patch":
        return operations(tool, fields or {"input": arguments}, None)
    path, new = name(fields.get("path")), fields.get("new_text")
    if tool != "editor" or not path or not isinstance(new, str):
        return ()
    if line := integer(fields.get("insert_line")):
        added = new.replace("\r\n", "\n").split("\n")
        hunk = f"@@ -{line - 1},0 +{line},{len(added)} @@\n" + "".join(f"+{text}\n" for text in added)
        return (FileOp("patch", path, hunk),)
    if old := name(fields.get("old_text")):
        return (FileOp("edit", path, edits=(Edit(old, new),)),)
    return (_created(path, new),)


def _command(command: Any) -> str:
    return string(command) or " ".join(map(string, [obj(command).get("command"), *items(obj(command).get("args"))]))


def _created(path: str, content: str) -> FileOp:
    """On Windows some releases give a new file CRLF line ends, and nothing stored says whether this one did."""
    if is_windows(path) and "\n" in content.replace("\r\n", ""):
        return FileOp("edit", path, after=content)
    return FileOp("write", path, content)


def result_files(tool: str | None, asked: tuple[FileOp, ...], parts: list[Any]) -> tuple[FileOp, ...]:
    """What only the result can tell: the text that was read, and that an edit of a missing file created it."""
    done = [(string(p.get("query")), string(p.get("result"))) for p in parts if obj(p).get("success") is True]
    if tool == "read_files":
        return tuple(op for query, text in done if query and (op := _read(query, text)))
    if tool == "editor" and asked and asked[0].edits and any(text.startswith("File created") for _, text in done):
        return (_created(asked[0].path, asked[0].edits[0].new),)
    return ()


def _read(query: str, text: str) -> FileOp | None:
    """A read is whole if its rows are numbered from 1 with nothing else among them, and stop short of any range."""
    rows = text.split("\n")
    numbered = list(filter(None, map(_LINE_NUMBER.match, rows)))
    if not numbered or "://" in query:
        return None
    lines, end = [row.string[row.end() :] for row in numbered], _RANGE.search(query)
    whole = [row[1] for row in numbered] == [str(number + 1) for number in range(len(rows))]
    cut = end and end[1] == str(len(lines)) or any(line.endswith(" [line truncated]") for line in lines)
    return read_by_line(_RANGE.sub("", query), lines, whole=whole and not cut)
