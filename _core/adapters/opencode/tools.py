"""A tool part: its status, its file operations, and the person's words inside it."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import FileOp, Todo
from ..kit import file_tools, options, todo_lists
from ..kit.values import decoded, flatten, items, name, obj, objects, string, without_base64

TELLING = (b"following feedback", b'"answers"', b'essionId"', b'essionID"', b"agentId")
"""A part holds one of these if it holds the person's words or starts a sub-agent."""
_REFUSED = ("The user rejected permission", "The user dismissed this question")
_STOPPED = ("Tool execution aborted", "Tool execution interrupted", "[Tool execution was interrupted")
_FEEDBACK = re.compile(r"The user rejected permission [\w ]+ with the following feedback: (.+)", re.DOTALL)
_NUMBERED = re.compile(r"^ *(\d+)(\| |: |\t|→)(.*)$", re.MULTILINE)
_CUT_LINE = 2000
_NO_FINAL_NEWLINE = re.compile(r"^[ -].*\n\\ No newline", re.MULTILINE)


class Call:
    def __init__(self, tool: str | None, state: dict[str, Any], cwd: str | None) -> None:
        self._tool, self._state, self._cwd = (tool or "").lower(), state, cwd
        self._arguments, self._metadata = obj(state.get("input")), obj(state.get("metadata"))
        error = state.get("error")
        self._error = string(error) or string(obj(error).get("message"))

    def text(self) -> str:
        return flatten(self._state.get("input")) or string(self._state.get("raw"))

    def output(self) -> str:
        """A call that did not complete has its output so far in the metadata."""
        output = string(self._state.get("output")) or string(self._metadata.get("output"))
        return without_base64("\n".join(filter(None, (output, self._error))))

    def status(self) -> str | None:
        """None while there is no result."""
        status, error = self._state.get("status"), self._error.removeprefix("Error: ")
        if status == "completed":
            stopped = re.search(r"_metadata>\s*User aborted the command", string(self._state.get("output"))[-300:])
            return "interrupted" if stopped else "ok"
        if status != "error":
            return None
        aborted = self._metadata.get("interrupted") or obj(self._state.get("error")).get("type") == "aborted"
        if aborted or error.startswith(_STOPPED):
            return "interrupted"
        return "rejected" if error.startswith(_REFUSED) else "error"

    def is_question(self) -> bool:
        return self._tool in ("question", "askuserquestion", "plan_exit", "exitplanmode")

    def todos(self) -> tuple[Todo, ...] | None:
        return todo_lists.from_entries(self._arguments.get("todos")) if self._tool == "todowrite" else None

    def skill(self) -> str | None:
        return file_tools.first(self._arguments, "name", "skill", "id") if self._tool == "skill" else None

    def child(self) -> str | None:
        """The session of the sub-agent that it started."""
        if self._tool not in ("task", "agent", "subagent"):
            return None
        output = string(self._state.get("output"))
        fields = {**obj(decoded(output)), **self._metadata}
        acknowledged = re.findall(r"^agentId: (agent_[\w-]+)", output, re.MULTILINE)
        named = file_tools.first(fields, "childSessionId", "sessionId", "sessionID")
        return named or (f"sess_subagent_{acknowledged[-1]}" if acknowledged else None)

    def files(self) -> tuple[FileOp, ...]:
        if self._tool == "read":
            return read(self._arguments, string(self._state.get("output")))
        operations = file_tools.operations(self._tool, self._arguments, self._cwd)
        if self._tool == "edit" and operations:
            sides = obj(self._metadata.get("filediff"))
            before, after = (file_tools.first(sides, side) for side in ("before", "after"))
            edit = operations[0]._replace(before=before, after=after)
            bare = _NO_FINAL_NEWLINE.search(string(self._metadata.get("diff")))
            return (edit._replace(final_newline="absent") if bare else edit,)
        return operations

    def human_words(self) -> Iterator[options.Said]:
        """The form, text and evidence of whatever the person typed or picked in answer to the call."""
        if feedback := _FEEDBACK.match(self._error.removeprefix("Error: ")):
            yield "feedback", feedback[1], "it follows the harness's words for a refusal"
        answers = items(self._metadata.get("answers")) if self.is_question() else []
        for question, given in zip(objects(self._arguments.get("questions")), answers, strict=False):
            labels = options.labels([question])
            for answer in filter(None, map(name, items(given) or [given])):
                yield options.picked(answer) if answer in labels else options.typed(answer)


def read(arguments: dict[str, Any], output: str) -> tuple[FileOp, ...]:
    """Only the older form, `00001| `, shows a final newline: as one more, empty line."""
    path, body = file_tools.target(arguments), output.partition("\n\n<system-reminder>")[0]
    rows = _NUMBERED.findall(body)
    lines = [text for *_, text in rows]
    total = re.search(r"^\(End of file - total (\d+) lines\)", body, re.MULTILINE)
    complete = total is not None and total[1] == str(len(lines))
    if not path or not (lines or complete) or "\n<type>directory</type>" in body:
        return ()
    cut = re.search(r"^\((?:File has more|Output (?:truncated|capped))", body, re.MULTILINE)
    cut_lines = any(len(line.encode("utf-16-le", "surrogatepass")) > 2 * _CUT_LINE for line in lines)
    if rows and rows[0][:2] == ("00001", "| "):
        return (FileOp("read", path, "\n".join(lines), whole=not cut and not cut_lines),)
    return (file_tools.read_by_line(path, lines, whole=complete and not cut_lines),)
