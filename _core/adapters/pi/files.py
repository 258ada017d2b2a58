"""What calls and results say about files."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Edit, FileOp
from ..kit.values import decoded, integer, name, obj, objects, string

_CUT = re.compile(r"\n\n\[(?:Showing lines \d+-\d+ of|\d+ more lines in file)[^\n]*\]\Z|\A\[Line \d+ is [^\n]*\]\Z")
_DIFF_LINE = re.compile(r"([ +-]) *(\d+)\|(.*)")


def _path(arguments: dict[str, Any]) -> str | None:
    """The tools drop a leading @. A path with a scheme is one of omp's own resources."""
    path = string(arguments.get("path", arguments.get("file_path"))).removeprefix("@")
    return path if path and "://" not in path else None


def asked(tool: str | None, arguments: dict[str, Any]) -> tuple[FileOp, ...]:
    path = _path(arguments)
    if tool in ("bash", "powershell") and name(arguments.get("command")):
        return (FileOp("shell", string(arguments.get("cwd")), arguments["command"]),)
    if path and tool == "write" and isinstance(arguments.get("content"), str):
        return (FileOp("write", path, arguments["content"]),)
    if path and tool == "edit" and (edits := tuple(_edits(arguments))):
        return (FileOp("edit", path, edits=edits),)
    return ()


def _edits(arguments: dict[str, Any]) -> Iterator[Edit]:
    for step in (*objects(decoded(arguments.get("edits"))), arguments):
        for old, new in (("oldText", "newText"), ("old_string", "new_string"), ("old_text", "new_text")):
            if isinstance(step.get(old), str) and isinstance(step.get(new), str):
                yield Edit(step[old], step[new], True in (step.get("replace_all"), step.get("all")))


def done_by_pi(tool: str | None, arguments: dict[str, Any], details: dict[str, Any], text: str) -> tuple[FileOp, ...]:
    """An edit's patch is what happened: the tool matches loosely, and each step against the original text."""
    path = _path(arguments)
    if path and tool == "edit" and name(details.get("patch")):
        return (FileOp("patch", path, details["patch"]),)
    if path and tool == "read":
        content = _CUT.sub("", text)
        return (FileOp("read", path, content, whole=content == text and arguments.get("offset") in (None, 0, 1)),)
    return ()


def done_by_omp(tool: str | None, arguments: dict[str, Any], details: dict[str, Any], text: str) -> tuple[FileOp, ...]:
    if tool == "read":
        return _omp_read(details)
    if tool in ("edit", "apply_patch"):
        outcomes = objects(details.get("perFileResults")) or [details]
        return tuple(op for outcome in outcomes for op in _omp_edit(outcome, _path(arguments)))
    if tool == "write" and (ops := asked(tool, arguments)):
        op = ops[0]._replace(path=name(details.get("resolvedPath")) or ops[0].path)
        return (op._replace(op="read", whole=False) if "auto-stripped" in text else op,)
    return ()


def _omp_read(details: dict[str, Any]) -> tuple[FileOp, ...]:
    """The text lacks its final newline and may be an excerpt; the recorded size of the file settles both."""
    source, text = obj(obj(details.get("meta")).get("source")), obj(details.get("displayContent")).get("text")
    path = name(source.get("value"))
    if not path or source.get("type") != "path" or not isinstance(text, str):
        return ()
    crlf = text.replace("\r\n", "\n").replace("\n", "\r\n")
    for content in (text, text + "\n", crlf + "\r\n", crlf):
        if len(content.encode("utf-8", "replace")) == integer(details.get("fileSize")):
            return (FileOp("read", path, content),)
    return (FileOp("read", path, text, whole=False),)


def _omp_edit(outcome: dict[str, Any], asked_path: str | None) -> Iterator[FileOp]:
    path = name(outcome.get("sourcePath")) or name(outcome.get("path")) or asked_path
    before, after = (text if isinstance(text := outcome.get(key), str) else None for key in ("oldText", "newText"))
    if not path or outcome.get("isError"):
        return
    if outcome.get("op") == "delete":
        yield from [FileOp("read", path, before)] if before is not None else []
        yield FileOp("delete", path)
    elif outcome.get("op") == "create" and after is not None:
        yield FileOp("write", path, after)
    elif after is not None or "diff" in outcome:
        patch = _unified(string(outcome.get("diff")))
        yield FileOp("patch", path, patch, before=before, after=after, moved_to=name(outcome.get("move")))


def _unified(diff: str) -> str:
    """omp's numbered diff as unified hunks. Kept and removed lines carry their old numbers."""
    hunks: list[tuple[int, list[str]]] = []
    expected = None
    for match in filter(None, map(_DIFF_LINE.fullmatch, diff.split("\n"))):
        sign, number = match[1], int(match[2][:9])
        if not hunks or sign != "+" and number != expected:
            hunks.append((number, []))
            expected = number
        hunks[-1][1].append(sign + match[3] + "\n")
        expected = expected if sign == "+" else number + 1
    parts, shift = [], 0
    for start, lines in hunks:
        old, new = (sum(line[0] != sign for line in lines) for sign in "+-")
        parts.append(f"@@ -{start if old else start - 1},{old} +{start + shift},{new} @@\n{''.join(lines)}")
        shift += new - old
    return "".join(parts)
