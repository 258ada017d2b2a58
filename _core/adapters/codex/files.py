"""What patches, recorded changes and shell commands say about files."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from ...base import paths
from ...model.events import FileOp
from ..kit.fields import Fields
from ..kit.file_tools import patch_operations
from ..kit.values import items, name, obj, string

_PATCH_COMMAND = re.compile(
    r"\s*(?:cd\s+(\S+|'[^']*'|\"[^\"]*\")\s*&&\s*)?apply_?patch\b[^\n]*?\s['\"]?(?=\*\*\* Begin Patch)"
)
_MOVED = r"\n\nMoved to: [^\n]*\Z"
_READ = re.compile(
    r"""(?:cat|sed -n ['"]?1,(\d+)p['"]?) +(?:'([^']+)'|"([^"$`\\]+)"|"""
    r"""([^-\s'"$`\\*?~|&;<>(){}\[][^\s'"$`\\*?|&;<>(){}\[]*))"""
)
_CUT = re.compile(
    r"(?:tokens|chars|bytes) truncated…|truncated for persistence|\.\.\. (?:omitted \d+ of|\d+ bytes omitted)"
    r"|\ATotal output lines: |\AWarning: truncated output|\[\.\.\. output truncated|\ufffd"
)


def patch_ops(patch: str, cwd: str | None) -> Iterator[FileOp]:
    """The operations of an apply_patch envelope. Codex drops a CR at the end of a line, as this does."""
    for op in patch_operations(patch.replace("\r\n", "\n")):
        if op.path:
            op = op._replace(before="") if op.op == "write" else op
            yield op._replace(path=paths.join(cwd, op.path), moved_to=op.moved_to and paths.join(cwd, op.moved_to))


def change_ops(changes: Any) -> Iterator[FileOp]:
    """The operations of a FileChange item or a patch_apply_end event: what a patch really did."""
    for path, change in obj(changes).items():
        kind, content = obj(change).get("type"), obj(change).get("content")
        if kind == "add" and isinstance(content, str):
            yield FileOp("write", path, content, before="")
        elif kind == "delete":
            if isinstance(content, str):
                yield FileOp("read", path, content)
            yield FileOp("delete", path)
        elif kind == "update" and isinstance(change.get("unified_diff"), str):
            diff = re.sub(_MOVED, "", change["unified_diff"])
            yield FileOp("patch", path, diff, moved_to=name(change.get("move_path")))


def projected_op(change: Fields) -> FileOp:
    """One change of an item in thread_history. The `diff` of an added file is its content."""
    kind, path = change.name("kind.type"), change.string("path")
    if kind == "update":
        diff = re.sub(_MOVED, "", change.string("diff"))
        return FileOp("patch", path, diff, moved_to=change.name("kind.move_path"))
    return FileOp("write", path, change.string("diff"), before="") if kind == "add" else FileOp("delete", path)


def command_line(command: Any) -> str:
    """A command as one line of shell: the script itself, where the list only starts a shell on it."""
    words = [string(word) for word in items(command)]
    if len(words) >= 3 and words[-2].lower() in ("-lc", "-c", "-command"):
        return words[-1]
    if len(words) == 2 and words[0] in ("apply_patch", "applypatch"):
        return "\n".join(words)
    return string(command) or shlex.join(words)


def command_ops(command: str, cwd: str | None) -> tuple[FileOp, ...]:
    """Codex itself carries out a command that only feeds a patch to apply_patch."""
    if match := _PATCH_COMMAND.match(command):
        return tuple(patch_ops(command[match.end() :], paths.join(cwd, match[1].strip("'\"")) if match[1] else cwd))
    return (FileOp("shell", cwd or "", command),) if command else ()


def read_op(command: str, cwd: str | None, output: str) -> FileOp | None:
    """Codex has no tool for reading; a successful `cat FILE` or `sed -n 1,Np FILE` stands for one."""
    match = _READ.fullmatch(command.strip())
    if not match:
        return None
    whole = not _CUT.search(output) and (not match[1] or output.count("\n") < float(match[1]))
    return FileOp("read", paths.join(cwd, match[2] or match[3] or match[4]), output, whole=whole)


def folder(value: Any) -> str | None:
    """A working directory, which newer records give as a file URL."""
    path = string(value)
    return paths.from_uri(path) if path.startswith("file://") else path or None
