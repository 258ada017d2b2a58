"""Tool calls and their results: status, file operations, and the person's words inside them."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Event, FileOp
from ..kit import file_tools, options, todo_lists
from ..kit.values import decoded, flatten, name, obj, string

_REFUSED = re.compile(r"The user (?:rejected|denied|declined)")
_FEEDBACK = re.compile(r"The user (?:rejected|denied|declined)[^\n]*? feedback: ?(.+)", re.DOTALL | re.IGNORECASE)
_ANSWER = re.compile(r"User (selected|responded): ?(.+)", re.DOTALL)
_WROTE = re.compile(r"Created file |File .* updated with changes")


class Tools:
    """Fills in the events of calls and results. A result does not name its tool, so the calls are remembered."""

    def __init__(self) -> None:
        self.names: dict[str | None, str | None] = {}
        self._views: dict[str | None, dict[str, Any]] = {}
        self._refused: set[str | None] = set()
        self._heard: set[str | None] = set()

    def call(self, call_id: Any, tool: Any, stored: Any, event: Event) -> Event:
        stored = decoded(stored)
        arguments = obj(stored)
        event.text, event.tool, event.call_id = flatten(stored), name(tool), name(call_id)
        self.names[event.call_id] = event.tool
        action = name(arguments.get("command")) if tool == "str_replace_editor" else event.tool
        if action == "apply_patch":
            event.files = file_tools.operations(action, arguments or {"input": stored}, None)
        else:
            event.files = _asked(action, arguments)
        if action == "view":
            self._views[event.call_id] = arguments
        elif action in ("ask_user", "exit_plan_mode"):
            event.status = "question"
        elif action == "skill":
            event.skill = name(arguments.get("skill"))
        elif action == "update_todo":
            event.todos = todo_lists.from_checklist(string(arguments.get("todos")))
        return event

    def permission(self, data: dict[str, Any]) -> Iterator[options.Said]:
        outcome, call_id = obj(data.get("result")), name(data.get("toolCallId"))
        if outcome.get("kind") == "denied-interactively-by-user":
            self._refused.add(call_id)
            if call_id and (feedback := name(outcome.get("feedback"))):
                self._heard.add(call_id)
                yield "feedback", feedback, "it is the feedback on a refused permission"

    def result(self, data: dict[str, Any], event: Event) -> Event:
        result, error = obj(data.get("result")), data.get("error")
        event.call_id = name(data.get("toolCallId"))
        event.tool, view = self.names.get(event.call_id), self._views.pop(event.call_id, None)
        content, detail = string(result.get("content")), string(result.get("detailedContent"))
        problem = string(error) or string(obj(error).get("message"))
        texts = [content, problem if problem not in content else ""]
        if detail and detail not in content and not detail.lstrip().startswith("diff --git"):  # a diff only repeats
            texts[:1] = [detail] if content in detail else [content, detail]
        event.text = "\n".join(filter(None, texts))
        if data.get("success") is True:
            event.status, event.files = "ok", _viewed(view, content, detail) if view else ()
        elif event.call_id in self._refused or obj(error).get("code") == "rejected" or _REFUSED.match(event.text):
            event.status = "rejected"
        else:
            event.status = "interrupted" if obj(error).get("code") in ("aborted", "cancelled") else "error"
        return event

    def unflagged_result(self, call_id: Any, event: Event) -> Event:
        """The first generation has no success flag, so a change to a file counts only if the text confirms it."""
        event.call_id = name(call_id)
        event.tool = self.names.get(event.call_id)
        edits = event.tool in ("str_replace_editor", "create", "edit") and event.call_id not in self._views
        failed = edits and not _WROTE.match(event.text)
        event.status = "rejected" if _REFUSED.match(event.text) else "error" if failed else "ok"
        return event

    def human_words(self, result: Event) -> Iterator[options.Said]:
        if result.status == "rejected" and result.call_id not in self._heard:
            if feedback := _FEEDBACK.match(result.text):
                yield "feedback", feedback[1], "it follows the harness's words for a refusal"
        elif result.tool == "ask_user" and (answer := _ANSWER.match(result.text)):
            yield "choice" if answer[1] == "selected" else "answer", answer[2], f"the result says: User {answer[1]}"


def _asked(action: str | None, arguments: dict[str, Any]) -> tuple[FileOp, ...]:
    if action in ("bash", "powershell") and name(arguments.get("command")):
        return (FileOp("shell", "", arguments["command"]),)
    return file_tools.editor_operations(action, arguments)


def _viewed(arguments: dict[str, Any], content: str, diff: str) -> tuple[FileOp, ...]:
    """The view of a file comes with a diff of context lines alone. It shows whether the lines were numbered or cut."""
    path, hunk = name(arguments.get("path")), re.search(r"^@@.*@@\n", diff, re.MULTILINE)
    if not path or not hunk:
        return ()
    lines = [line[1:] for line in diff[hunk.end() :].split("\n") if line.startswith(" ")]
    plain, numbered = "\n".join(lines), [f"{number}. {line}".rstrip() for number, line in enumerate(lines, 1)]
    if content.replace("\r\n", "\n") == plain.replace("\r\n", "\n"):
        plain, same = content, True
    else:
        same = numbered == [line.rstrip() for line in content.split("\n")]
    cut = not same or arguments.get("view_range") or re.search(r"\[Output truncated[^\n]*\s*\Z", plain)
    return (FileOp("read", path, plain, whole=not cut),)
