"""Tool calls and their results: status, file operations, and the person's answers."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...model.events import Event, FileOp
from ..kit import options
from ..kit.file_tools import editor_operations, read_by_line
from ..kit.values import decoded, flatten, integer, items, name, obj, objects, string

QUESTION = "ask_user_question"
_CUT_LINE = re.compile(r"\(line truncated[^()]*\)\Z")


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
    return editor_operations(name(arguments.get("command")) if tool == "str_replace_editor" else tool, arguments)


def _read(meta: dict[str, Any]) -> tuple[FileOp, ...]:
    path, total = name(meta.get("path")), integer(meta.get("totalLines"))
    lines = [string(line.get("text")) for line in objects(meta.get("lines"))]
    if not path or not lines and total != 0:
        return ()
    return (read_by_line(path, lines, whole=len(lines) == total and not any(map(_CUT_LINE.search, lines))),)


def answers(text: str) -> Iterator[options.Said]:
    for answer in objects(obj(decoded(text)).get("answers")):
        if picked := ", ".join(map(string, items(answer.get("selected")))):
            yield options.picked(picked)
        if words := name(answer.get("custom")):
            yield "answer", words, "it is a custom answer to a question"
