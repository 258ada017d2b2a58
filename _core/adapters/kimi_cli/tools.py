"""Kimi CLI's tool calls and results, as both of its logs hold them."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ...model.events import Edit, Event, FileOp
from ..kit import options, todo_lists
from ..kit.values import decoded, flatten, name, obj, objects, string

_FEEDBACK = "The tool call is rejected by the user. User feedback: "
_REFUSED = "The tool call is rejected by the user"
_READ = re.compile(r"(\d+) lines read from file starting from line 1\.")
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)

MakeEvent = Callable[..., Event]
"""Given a kind, a text and further fields, an event with the time, citation and agent of the record in hand."""


class Tools:
    """Pairs one thread's calls with their results."""

    def __init__(self) -> None:
        self.open: dict[str | None, tuple[str | None, dict[str, Any]]] = {}

    def call(self, make: MakeEvent, id: str | None, tool: str | None, stored: Any) -> Event:
        given = decoded(stored)
        arguments = obj(given)
        self.open[id] = (tool, arguments)
        event = make("tool_call", flatten(given), tool=tool, call_id=id, files=_call_files(tool, arguments))
        if tool in ("AskUserQuestion", "ExitPlanMode"):
            event.status = "question"
        elif tool == "SetTodoList" and isinstance(arguments.get("todos"), list):
            event.todos = todo_lists.from_entries(arguments["todos"], ("title",), "done")
        return event

    def result(self, make: MakeEvent, id: str | None, failed: bool, message: str, output: str) -> Iterator[Event]:
        tool, arguments = self.open.pop(id, (None, {}))
        status = "ok" if not failed else "rejected" if message.startswith(_REFUSED) else "error"
        files = _read(arguments, message, output) if tool == "ReadFile" else ()
        text = "\n".join(filter(None, (message, output)))
        yield make("tool_result", text, tool=tool, call_id=id, status=status, files=files)
        if failed and message.startswith(_FEEDBACK):
            why = "it follows the harness's words for a refusal"
            yield make("prompt", message.removeprefix(_FEEDBACK), form="feedback", call_id=id, why=why)
        elif tool == "AskUserQuestion":
            yield from _answers(make, id, objects(arguments.get("questions")), obj(obj(decoded(output)).get("answers")))


def _call_files(tool: str | None, arguments: dict[str, Any]) -> tuple[FileOp, ...]:
    path, content = name(arguments.get("path")), arguments.get("content")
    if tool in ("Shell", "Bash", "CMD"):
        return (FileOp("shell", "", string(arguments.get("command"))),)
    if path and tool == "WriteFile" and isinstance(content, str):
        return (FileOp("append" if arguments.get("mode") == "append" else "write", path, content),)
    if path and tool == "StrReplaceFile":
        given = decoded(arguments.get("edit"))
        steps = objects(given) or [obj(given)]
        edits = (
            Edit(string(step.get("old")), string(step.get("new")), step.get("replace_all") is True) for step in steps
        )
        return (FileOp("edit", path, edits=tuple(edits)),)
    if path and tool == "PatchFile" and name(arguments.get("diff")):
        return (FileOp("patch", path, arguments["diff"]),)
    return ()


def _read(arguments: dict[str, Any], message: str, output: str) -> tuple[FileOp, ...]:
    """Each line keeps its own line end, so a whole read shows whether the file ends with one."""
    path, count = name(arguments.get("path")), _READ.match(message)
    if not path or not _LINE_NUMBER.match(output):
        return ()
    ended = count and ("End of file reached." in message or f"Total lines in file: {count[1]}." in message)
    return (FileOp("read", path, _LINE_NUMBER.sub("", output), whole=bool(ended) and "truncated" not in message),)


def _answers(
    make: MakeEvent, id: str | None, questions: list[dict[str, Any]], answers: dict[str, Any]
) -> Iterator[Event]:
    for question, answer in answers.items():
        if name(answer):
            labels = options.labels(asked for asked in questions if asked.get("question") == question)
            form, words, why = options.picked_or_typed(answer, labels)
            yield make("prompt", words, form=form, call_id=id, why=why)
