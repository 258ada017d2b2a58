"""Tool calls and their results in Gemini CLI and Qwen Code: status, side files, and the person's words inside them."""

import re
from collections.abc import Iterator
from typing import Any

from ...containers import fs
from ...model.events import Event, Todo
from ..kit import options, todo_lists
from ..kit.context import Context
from ..kit.pieces import Origin
from ..kit.values import decoded, flatten, items, name, obj, objects, string
from . import files, spills
from .parts import response_text

_QUESTIONS = ("ask_user", "ask_user_question")
_ASKS = (*_QUESTIONS, "exit_plan_mode")
_CANCELLED = ("[Operation Cancelled]", "Command execution was interrupted or cancelled before completion.")
_REFUSED = ("User denied execution", "User did not allow tool call")
_DISMISSED = ("User dismissed ask_user", "User declined to answer", "Plan execution was not approved")
_PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.DOTALL)


class Tools:
    """Pairs the calls and results of one thread. `spilled` is shared by a session's threads, so a file is read once."""

    def __init__(self, context: Context, root: str, spilled: set[str]) -> None:
        self._context, self._root, self._spilled = context, root, spilled
        self.open: dict[str, tuple[str | None, dict[str, Any]]] = {}
        """The tool and arguments of each call that has no result yet."""
        self._contents: set[int] = set()
        self._unnamed = 0

    def call(self, call: dict[str, Any], origin: Origin) -> Event:
        tool, arguments = name(call.get("name")), obj(call.get("args"))
        self._unnamed += not name(call.get("id"))
        id = name(call.get("id")) or f"{origin.agent or 'call'}-{self._unnamed}"
        self.open[id] = tool, arguments
        return origin.event(
            "tool_call",
            flatten(call.get("args")),
            tool=tool,
            call_id=id,
            status="question" if tool in _ASKS else None,
            files=files.asked(tool, arguments, self._context.facts.cwd),
            skill=name(arguments.get("name") or arguments.get("skill"))
            if tool in ("activate_skill", "skill")
            else None,
            todos=_todos(arguments) if tool in ("write_todos", "todo_write") else None,
        )

    def result(self, response: dict[str, Any], outcome: dict[str, Any], origin: Origin) -> Iterator[Event]:
        """`response` is what the model was given; `outcome` holds the harness's `status` and `resultDisplay`."""
        tool = name(response.get("name"))
        id = name(response.get("id")) or next((id for id, call in self.open.items() if call[0] == tool), None)
        tool, arguments = self.open.pop(id or "", (tool, {}))
        output, display = response_text(response), outcome.get("resultDisplay")
        status = _status(tool, output, obj(response.get("response")), outcome)
        saved = spills.named(output, self._root) if self._context.deep else []
        text = output
        if not output or status == "interrupted" or not all(map(fs.exists, saved)):
            text = "\n".join(filter(None, dict.fromkeys((output, _shown(display)))))
        raw = obj(response.get("response")).get("output")
        ops = files.done(tool, arguments, raw, display) if status == "ok" and isinstance(raw, str) else ()
        if self._context.deep:
            yield from self._replaced(display, output, origin)
        yield origin.event("tool_result", text, tool=tool, call_id=id, status=status, files=ops)
        for form, words, why in _human_words(tool, arguments, output, display):
            yield origin.event("prompt", words, form=form, why=why, call_id=id)
        for path in saved:
            if not fs.exists(path):
                self._context.note(origin.cite, "the file that held this result's whole output is no longer stored")
            elif path not in self._spilled:
                self._spilled.add(path)
                yield from self._context.spill(path, origin.time, id, origin.agent)

    def _replaced(self, display: Any, output: str, origin: Origin) -> Iterator[Event]:
        """A changed file's earlier text, unless this thread has read or written it already."""
        before = files.original(display, output)
        if before and hash(before) not in self._contents:
            yield origin.event("snapshot", before, why=name(display.get("filePath")) or name(display.get("fileName")))
        self._contents.add(hash(string(obj(display).get("newContent")) or output))


def _todos(arguments: dict[str, Any]) -> tuple[Todo, ...]:
    return todo_lists.from_entries(arguments.get("todos"), ("description", "content"))


def _status(tool: str | None, output: str, body: dict[str, Any], outcome: dict[str, Any]) -> str:
    failed = bool(body.get("error"))
    if outcome.get("status") == "cancelled" or failed and output.startswith(_CANCELLED):
        return "rejected" if any(words in output for words in _REFUSED) else "interrupted"
    if tool in _ASKS and output.startswith(_DISMISSED):
        return "rejected"
    return "error" if failed or outcome.get("status") == "error" else "ok"


def _shown(display: Any) -> str:
    """What the person saw of a result. An interactive shell's output is a grid of styled cells."""
    if isinstance(display, dict):
        display = display.get("ansiOutput") or display.get("output")
    rows = (" ".join(string(cell.get("text")).strip() for cell in objects(row)).strip() for row in items(display))
    return string(display) or "\n".join(rows).strip()


def _human_words(tool: str | None, arguments: dict[str, Any], output: str, display: Any) -> Iterator[options.Said]:
    if tool == "exit_plan_mode" and (match := _PLAN_FEEDBACK.match(output)):
        yield "feedback", match[1], "it follows the harness's words for a rejected plan"
    if tool not in _QUESTIONS:
        return
    questions = objects(arguments.get("questions"))
    labels = options.labels(questions)
    if any(question.get("type") == "yesno" for question in questions):
        labels |= {"Yes", "No"}
    for words in filter(None, _answers(questions, output, display)):
        yield options.picked_or_typed(words, labels)


def _answers(questions: list[dict[str, Any]], output: str, display: Any) -> list[str]:
    if answers := objects(obj(display).get("answers")):
        return [string(answer.get("answer")) for answer in answers]
    if output.startswith("User has provided the following answers:"):
        headers = (string(question.get("header")) or f"Question {at}" for at, question in enumerate(questions, 1))
        return re.split(rf"\n\*\*(?:{'|'.join(map(re.escape, headers))})\*\*: ", output)[1:]
    return [string(answer) for answer in obj(obj(decoded(output)).get("answers")).values()]
