"""Tool calls and their results: status, file operations, and the person's words inside them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...model.events import Edit, FileOp, Todo
from ..kit import options, todo_lists
from ..kit.file_tools import read_by_line
from ..kit.values import decoded, name, obj, objects, string

_REFUSED = re.compile(
    r'Tool "[^"]*" was not run because the (?:user rejected the approval request|approval request was cancelled)\.'
    r"(?: Reason: (.*?))?(?: Try a different approach — don't retry[^\n]*)?\Z",
    re.DOTALL,
)
_PLAN_REFUSED = re.compile(
    r"User rejected the plan\. Feedback:\n\n(.*)|Plan rejected by user|User requested revisions", re.DOTALL
)
_STOPPED = re.compile(r"Interrupted by user\Z|\AThe user manually interrupted|\ATool execution was interrupted before")
_NUMBER = re.compile(r"\A *\d+\t")
_DISMISSED = "User dismissed the question without answering."
_MIXED = "Mixed or lone carriage-return line endings"


class Call(NamedTuple):
    tool: str | None = None
    arguments: dict[str, Any] = {}

    @property
    def asks(self) -> bool:
        return self.tool in ("AskUserQuestion", "ExitPlanMode")

    @property
    def todos(self) -> tuple[Todo, ...] | None:
        if self.tool not in ("TodoList", "SetTodoList") or "todos" not in self.arguments:
            return None
        return todo_lists.from_entries(self.arguments["todos"], ("title",), "done")

    def files(self, cwd: str | None) -> tuple[FileOp, ...]:
        given, path = self.arguments, name(self.arguments.get("path"))
        if self.tool == "Bash" and name(given.get("command")):
            return (FileOp("shell", cwd or name(given.get("cwd")) or "", given["command"]),)
        if path and self.tool == "Write" and isinstance(content := given.get("content"), str):
            return (FileOp("append" if given.get("mode") == "append" else "write", path, content),)
        if path and self.tool == "Edit":
            old, new = string(given.get("old_string")), string(given.get("new_string"))
            return (FileOp("edit", path, edits=(Edit(old, new, given.get("replace_all") is True),), drops_bom=True),)
        return ()

    def read(self, text: str, note: str) -> tuple[FileOp, ...]:
        """The note says whether all is shown. Mixed line ends are shown as escapes, which a file can hold too."""
        path = name(self.arguments.get("path"))
        if not (path and self.tool == "Read" and text.lstrip(" ").startswith("1\t")):
            return ()
        lines = [_NUMBER.sub("", line) for line in text.split("\n")]
        if _MIXED in note:
            lines = [re.sub(r"\\r\Z", "\r", line) for line in lines]
        whole = f"Total lines in file: {len(lines)}." in note and "End of file reached." in note
        altered = " fragment: " in note or "transcoded" in note or _MIXED in note and "\\r" in "".join(lines)
        return (read_by_line(path, lines, whole=whole and not altered),)

    def refusal(self, text: str, failed: bool) -> re.Match[str] | None:
        plan = _PLAN_REFUSED.match(text) if self.tool == "ExitPlanMode" else None
        return plan or (_REFUSED.match(text) if failed else None)

    def status(self, text: str, failed: bool) -> str:
        if self.refusal(text, failed) or self.asks and obj(decoded(text)).get("note") == _DISMISSED:
            return "rejected"
        return "ok" if not failed else "interrupted" if _STOPPED.search(text) else "error"

    def human_words(self, text: str, failed: bool) -> Iterator[options.Said]:
        """The form, text and evidence of whatever the person typed or picked in answer to the call."""
        if (refusal := self.refusal(text, failed)) and refusal[1]:
            yield "feedback", refusal[1], "it follows the harness's words for a refusal"
        if self.tool != "AskUserQuestion":
            return
        labels = options.labels(objects(self.arguments.get("questions")))
        for words in filter(None, map(string, obj(obj(decoded(text)).get("answers")).values())):
            yield options.picked_or_typed(words, labels)


def spill_name(path: str) -> str:
    """A spill file's name and its folder's, which are all that holds in a store that was copied."""
    return "/".join(re.split(r"[\\/]", path.strip())[-2:])
