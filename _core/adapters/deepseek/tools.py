"""Tool calls and their results: status, file operations, and the person's answers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from _core.adapters.values import decoded, flatten, integer, items, name, obj, objects, string
from _core.events import Edit, Event, FileOp, Form

QUESTION = "ask_user_question"


class Delegation(NamedTuple):
    call_id: str | None
    task: str


class Tools:
    """Fills in the events of one log's calls and results."""

    def __init__(self) -> None:
        self.names: dict[str | None, str | None] = {}
        self.delegations: list[Delegation] = []
        self._approvals: dict[str | None, str | None] = {}
        self._refused: set[str | None] = set()

    def call(self, call_id: Any, data: dict[str, Any], event: Event) -> Event:
        stored = decoded(data.get("arguments"))
        arguments = obj(stored)
        event.text, event.tool, event.call_id = flatten(stored), name(data.get("name")), name(call_id)
        event.files = _asked(event.tool, arguments)
        self.names[event.call_id] = event.tool
        if event.tool in (QUESTION, "exit_plan_mode"):
            event.status = "question"
        elif event.tool == "skill":
            event.skill = name(arguments.get("name"))
        elif (event.tool or "").startswith("subagent"):
            self.delegations.append(Delegation(event.call_id, string(arguments.get("prompt"))))
        return event

    def approval(self, data: dict[str, Any]) -> None:
        if "outcome" not in data:
            self._approvals[name(data.get("id"))] = name(data.get("callId"))
        elif data["outcome"] == "rejected":
            self._refused.add(self._approvals.get(name(data.get("id"))))

    def result(self, call_id: Any, failed: Any, data: dict[str, Any], event: Event) -> Event:
        event.call_id = name(call_id)
        event.tool = self.names.get(event.call_id)
        if not failed:
            event.status, event.files = "ok", _read(obj(data.get("meta"))) if event.tool == "read" else ()
        elif event.call_id in self._refused:
            event.status = "rejected"
        else:
            event.status = "interrupted" if "ABORTED" in string(obj(data.get("error")).get("code")) else "error"
        return event


def _asked(tool: str | None, arguments: dict[str, Any]) -> tuple[FileOp, ...]:
    if tool in ("bash", "pwsh") and name(arguments.get("command")):
        return (FileOp("shell", string(arguments.get("workdir")), arguments["command"]),)
    if tool == "str_replace_editor":
        tool = name(arguments.get("command"))
    path = name(arguments.get("file_path", arguments.get("path")))
    content = arguments.get("content", arguments.get("file_text"))
    old = arguments.get("old_string", arguments.get("old_str"))
    if path and tool in ("write", "create") and isinstance(content, str):
        return (FileOp("write", path, content),)
    if path and tool in ("edit", "str_replace", "insert"):
        new = string(arguments.get("new_string", arguments.get("new_str")))
        edit = Edit(string(old), new, arguments.get("replace_all") is True)
        return (FileOp("edit", path, edits=(edit,) if edit.old else ()),)  # with no edits, a replay stops here
    return ()


def _read(meta: dict[str, Any]) -> tuple[FileOp, ...]:
    """Never whole: the lines do not say whether the file ended in a newline."""
    path, lines = name(meta.get("path")), objects(meta.get("lines"))
    if not path or not lines or integer(lines[0].get("number")) is None:
        return ()
    return (FileOp("read", path, "".join(string(line.get("text")) + "\n" for line in lines), whole=False),)


def answers(text: str) -> Iterator[tuple[Form, str, str]]:
    for answer in objects(obj(decoded(text)).get("answers")):
        if picked := ", ".join(map(string, items(answer.get("selected")))):
            yield "choice", picked, "it is the label of an option"
        if words := name(answer.get("custom")):
            yield "answer", words, "it is a custom answer to a question"
