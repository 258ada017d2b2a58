"""The tools, and what their results say: text, status, exit code and file operations."""

import re
from collections.abc import Mapping

from ...base.paths import is_windows
from ...model.events import Decider, Edit, FileOp
from ..kit import tools
from ..kit.fields import Fields, fields
from ..kit.file_tools import read_by_line
from ..kit.values import decoded, flatten, items, string

FEEDBACK = re.compile(r"The user provided the following feedback:\n<feedback>\n(.+)\n</feedback>", re.DOTALL)
_REFUSED = re.compile(
    r'Tool "[^"]*" was (?:denied|rejected)|(?:The )?[Uu]ser (?:denied|rejected)|Denied by \w+ user'
    r"|This tool call was rejected by the user"
)
_FORBIDDEN = re.compile(r'Tool "[^"]*" is disabled by policy|Tool \S+ was blocked by a runtime (hook)')
_STOPPED = re.compile(r"(?:[\w ]+ failed: )?[\w ]{0,30}\b(?:aborted|interrupted|cancelled)\b", re.IGNORECASE)
_EXITED = re.compile(r"Command exited with code (-?\d{1,10})")
_LINE_NUMBER = re.compile(r" *(\d+) \| ")
_RANGE = re.compile(r":\d+-(\d+|EOF)$")


def _commands(arguments: Fields, cwd: str | None) -> tools.Use:
    given = decoded(tools.argument(arguments, "commands|command|input"))
    listed = ((command, fields(command)) for command in items(given) or [given])
    lines = (string(text) or " ".join([r.string("command"), *r.strings("args")]) for text, r in listed)
    commands = tuple(filter(None, lines))
    return tools.Use("shell", commands, tuple(FileOp("shell", cwd or "", command) for command in commands))


def _editor(arguments: Fields, cwd: str | None) -> tools.Use:
    path, new = arguments.name("path"), arguments.get("new_text")
    if not path or not isinstance(new, str):
        return tools.Change("path")(arguments, cwd)
    if line := arguments.integer("insert_line"):
        added = new.replace("\r\n", "\n").split("\n")
        hunk = f"@@ -{line - 1},0 +{line},{len(added)} @@\n" + "".join(f"+{text}\n" for text in added)
        return tools.changing((FileOp("patch", path, hunk),))
    old = arguments.name("old_text")
    return tools.changing((FileOp("edit", path, edits=(Edit(old, new),)) if old else _created(path, new),))


def _created(path: str, content: str) -> FileOp:
    """On Windows some releases give a new file CRLF line ends, and nothing stored says whether this one did."""
    if is_windows(path) and "\n" in content.replace("\r\n", ""):
        return FileOp("edit", path, before="", after=content)
    return FileOp("write", path, content, before="")


def _each(entry: tools.Tool, key: str) -> tools.Describer:
    """For a tool that takes a list of objects, or only what one of them would hold."""
    return lambda arguments, _: tools.Use(
        entry.action, tuple(target for one in (arguments, *arguments.each(key)) for target in entry.targets(one))
    )


TABLE: Mapping[str, tools.Describer] = {
    "run_commands": _commands,
    "editor": _editor,
    "apply_patch": tools.Patch("input|patch"),
    "read_files": _each(tools.Read("path|file_paths|files"), "files"),
    "search_codebase": tools.Search("queries"),
    "fetch_web_content": _each(tools.Web("url"), "requests"),
    "skills": tools.Skill("skill"),
    "ask_question": tools.Ask(),
    **dict.fromkeys(("spawn_agent", "team_spawn_teammate", "team_run_task", "team_send_message"), tools.Delegate()),
}


class Result:
    """Built-in tools give {query, result, error, success}, in a list or as a string of JSON."""

    def __init__(self, tool: str | None, block: Fields) -> None:
        content = decoded(block.get("content"))
        self.tool, self._parts = tool, content if isinstance(content, list) else [content]
        self._outcomes = [Fields(part) for part in self._parts if isinstance(part, dict)]
        failed = [part for part in self._parts if block.flag("is_error") or fields(part).get("success") is False]
        self._errors = [fields(part).string("error") or string(part) for part in failed]

    def text(self) -> str:
        """`query` repeats the call, so it is left out."""
        texts: list[str] = []
        for part, r in zip(self._parts, map(fields, self._parts), strict=True):
            if "success" in r:
                texts += (flatten(value) for key, value in r.items() if key not in ("query", "success"))
            else:
                texts.append(r.string("text") if r.get("type") == "text" else flatten(part))
        return "\n".join(filter(None, texts))

    def status(self) -> str:
        if any(map(_REFUSED.match, self._errors)):
            return "rejected"
        if any(map(_STOPPED.match, self._errors)) or any(r.get("finishReason") == "aborted" for r in self._outcomes):
            return "interrupted"
        some_were_read = self.tool == "read_files" and len(self._errors) < len(self._parts)
        return "error" if self._errors and not some_were_read else "ok"

    def forbidden_by(self) -> Decider | None:
        found = next(filter(None, map(_FORBIDDEN.match, self._errors)), None)
        return None if not found else "hook" if found[1] else "rule"

    def exit_code(self) -> int | None:
        """That of the first command to fail. Success is an exit with 0, unless the command was left running."""
        if exited := next(filter(None, map(_EXITED.match, self._errors)), None):
            return int(exited[1])
        ended = [r.flag("success") and "[Command is still running" not in r.string("result") for r in self._outcomes]
        return 0 if self.tool == "run_commands" and ended and all(ended) else None

    def files(self, asked: tuple[FileOp, ...]) -> tuple[FileOp, ...]:
        """What only the result can tell: the text that was read, and that an edit of a missing file created it."""
        done = [(r.string("query"), r.string("result")) for r in self._outcomes if r.flag("success")]
        if self.tool == "read_files":
            return tuple(op for query, text in done if query and (op := _read(query, text)))
        if asked and asked[0].edits and any(text.startswith("File created") for _, text in done):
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
