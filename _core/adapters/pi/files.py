"""What calls and results say about files."""

import re
from collections.abc import Iterator

from ...model.events import Action, FileOp
from ..kit.fields import Fields
from ..kit.tools import Replace, Use, Write

_CUT = r"\n\n\[(?:Showing lines \d+-\d+ of|\d+ more lines in file)[^\n]*\]\Z|\A\[Line \d+ is [^\n]*\]\Z"
_DIFF_LINE = r"([ +-]) *(\d+)\|(.*)"
_SKILL = r"skill://([^/]+)/?|.*[\\/]skills[\\/](?:.*[\\/])?([^\\/]+)[\\/]SKILL\.md"
_REPLACE = Replace("path", "oldText|old_string|old_text", "newText|new_string|new_text", "replace_all|all")


def _path(arguments: Fields) -> str | None:
    """The tools drop a leading @. A path with a scheme is one of omp's own resources, or an address."""
    path = (arguments.string("path") or arguments.string("file_path")).removeprefix("@")
    return path if path and "://" not in path else None


def read(arguments: Fields, cwd: str | None) -> Use:
    target = _path(arguments) or arguments.string("path")
    skill = re.fullmatch(_SKILL, target)
    action: Action = "web" if target.startswith(("http://", "https://")) else "read"
    return Use(action, (target,) if target else (), skill=skill[1] or skill[2] if skill else None)


def write(arguments: Fields, cwd: str | None) -> Use:
    return Write("path")(Fields(arguments, path=_path(arguments)), cwd)


def edit(arguments: Fields, cwd: str | None) -> Use:
    return _REPLACE(Fields(arguments, path=_path(arguments)), cwd)


def done_by_pi(tool: str | None, arguments: Fields, result: Fields) -> tuple[FileOp, ...]:
    """An edit's patch is what happened: the tool matches loosely, and each step against the original text."""
    path = _path(arguments)
    if path and tool == "edit" and (patch := result.name("details.patch")):
        return (FileOp("patch", path, patch),)
    if path and tool == "read" and all(block.get("type") != "image" for block in result.each("content")):
        text = result.text("content")
        content = re.sub(_CUT, "", text)
        return (FileOp("read", path, content, whole=content == text and arguments.get("offset") in (None, 0, 1)),)
    return ()


def done_by_omp(tool: str | None, arguments: Fields, result: Fields) -> tuple[FileOp, ...]:
    details = result.at("details")
    if tool == "read":
        return _omp_read(details)
    if tool in ("edit", "apply_patch"):
        outcomes = details.each("perFileResults") or [details]
        return tuple(op for outcome in outcomes for op in _omp_edit(outcome, _path(arguments)))
    if tool == "write" and (ops := write(arguments, None).files):
        op = ops[0]._replace(path=details.name("resolvedPath") or ops[0].path)
        return (op._replace(op="read", whole=False) if "auto-stripped" in result.text("content") else op,)
    return ()


def _omp_read(details: Fields) -> tuple[FileOp, ...]:
    """The text lacks its final newline and may be an excerpt; the recorded size of the file settles both."""
    path, text = details.name("meta.source.value"), details.value("displayContent.text")
    if not path or details.name("meta.source.type") != "path" or not isinstance(text, str):
        return ()
    crlf = text.replace("\r\n", "\n").replace("\n", "\r\n")
    for content in (text, text + "\n", crlf + "\r\n", crlf):
        if len(content.encode("utf-8", "replace")) == details.integer("fileSize"):
            return (FileOp("read", path, content),)
    return (FileOp("read", path, text, whole=False),)


def _omp_edit(outcome: Fields, asked_path: str | None) -> Iterator[FileOp]:
    path = outcome.name("sourcePath") or outcome.name("path") or asked_path
    before, after = (text if isinstance(text := outcome.get(key), str) else None for key in ("oldText", "newText"))
    if not path or outcome.get("isError"):
        return
    if outcome.get("op") == "delete":
        if before is not None:
            yield FileOp("read", path, before)
        yield FileOp("delete", path)
    elif outcome.get("op") == "create" and after is not None:
        yield FileOp("write", path, after)
    elif after is not None or "diff" in outcome:
        patch = _unified(outcome.string("diff"))
        yield FileOp("patch", path, patch, before=before, after=after, moved_to=outcome.name("move"))


def _unified(diff: str) -> str:
    """omp's numbered diff as unified hunks. Kept and removed lines carry their old numbers."""
    hunks: list[tuple[int, list[str]]] = []
    expected = None
    for match in filter(None, map(re.compile(_DIFF_LINE).fullmatch, diff.split("\n"))):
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
