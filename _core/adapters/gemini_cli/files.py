"""What the file tools did. Gemini CLI and Qwen Code share their arguments and results."""

import re

from ...base import paths
from ...model.events import FileOp
from ..kit.emitter import Asked
from ..kit.fields import Fields
from ..kit.tools import Replace, Shell, Use, Write

PATH = "file_path|absolute_path"
_SNIPPET = "Here is the updated code:\n"
_EXCERPT = re.compile(
    r"\s*(?:IMPORTANT: The file content has been truncated\..*?--- FILE CONTENT \(truncated\) ---\n"
    r"|Showing lines \d+-\d+ of [\w ]+ total lines\.\s+---\n\n|\[File content truncated: [^\n]*\n)",
    re.DOTALL,
)
_NOT_CONTENT = re.compile(
    r"Cannot display content of |Binary content |\[File .{0,500} unchanged since|File size exceeds"
    r"|Output too large|Tool output was too large|<tool_output_masked>|<persisted-output>|Tool execution succeeded\.$"
)
_APPENDED = re.compile(r"\n\n(?:--- Newly Discovered Project Context ---|<hook_context>|<system-reminder>)")
_RANGE = ("offset", "limit", "start_line", "end_line", "pages")


def shell(arguments: Fields, cwd: str | None) -> Use:
    folder = arguments.name("dir_path") or arguments.name("directory")
    return Shell()(arguments, paths.join(cwd, folder) if folder else cwd)


def replace(arguments: Fields, cwd: str | None) -> Use:
    """Replacing nothing creates the file."""
    if arguments.get("old_string") == "":
        return Write(PATH, "new_string")(arguments, cwd)
    every = arguments.flag("replace_all") or arguments.flag("allow_multiple")
    every = every or (arguments.integer("expected_replacements") or 1) > 1
    return Replace(PATH)(Fields(arguments, replace_all=every), cwd)


def done(call: Asked, output: str, display: Fields) -> tuple[FileOp, ...]:
    """What a successful call did, by its result: the person or the tool may have changed what the model asked for."""
    if call.tool == "read_file":
        return _read(call.arguments, output)
    after = display.get("newContent")
    if (
        not call.files
        or call.files[0].op == "shell"
        or not isinstance(after, str)
        or display.get("truncatedForSession")
    ):
        return ()
    op = call.files[0]._replace(path=display.name("filePath") or call.files[0].path)
    before = original(display, output)
    if op.op == "edit":  # both texts are stored with LF, whatever the file has
        return (op._replace(before=before, after=after),)
    # A write keeps the CRLF of the text that it replaces. Only a new file's snippet shows the bytes written.
    snippet = output.partition(_SNIPPET)[2]
    written = FileOp("write", op.path, _crlf(after) if "\r\n" in (before or "") or _all_crlf(snippet) else after)
    if before is None:
        return (written._replace(before="" if _is_new(display, output) else None),)
    if not snippet or "\ufffd" in before:
        return (written._replace(before=before),)
    return FileOp("backup", op.path, before.encode("utf-8", "surrogatepass")), written


def original(display: Fields, output: str) -> str | None:
    """The text that a write or an edit replaced; None for a new file."""
    before = display.get("originalContent")
    return before if isinstance(before, str) and not _is_new(display, output) else None


def _is_new(display: Fields, output: str) -> bool:
    return display.flag("isNewFile") or output.startswith(("Successfully created", "Created new file"))


def _read(arguments: Fields, output: str) -> tuple[FileOp, ...]:
    path = arguments.name("file_path") or arguments.name("absolute_path")
    if not path or _NOT_CONTENT.match(output):
        return ()
    excerpt, appended = _EXCERPT.match(output), _APPENDED.search(output)
    content = output[excerpt.end() if excerpt else 0 : appended.start() if appended else None]
    cut = excerpt or appended or "... [truncated]" in content or any(arguments.get(key) for key in _RANGE)
    return (FileOp("read", path, content, whole=not cut),)


def _crlf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def _all_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")
