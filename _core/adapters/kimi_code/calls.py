"""Tool calls and their results: status, approvals, file operations, and the person's words inside them."""

import re

from ...model.events import FileOp
from ..kimi_cli.conversation import EXIT_CODE, Conversation, write
from ..kit import options
from ..kit.fields import Fields, fields
from ..kit.file_tools import read_by_line
from ..kit.thread import Thread
from ..kit.tools import Describer, Read, Replace, Skill, Todos, Use, Web, changing
from ..kit.values import decoded, flatten, string

_REFUSED = re.compile(
    r'Tool "[^"]*" was not run because the (?:user rejected the approval request|approval request was cancelled)\.'
    r"(?: Reason: (.*?))?(?: Try a different approach — don't retry[^\n]*)?\Z",
    re.DOTALL,
)
_PLAN_REFUSED = re.compile(
    r"User rejected the plan\. Feedback:\n\n(.*)|Plan rejected by user|User requested revisions", re.DOTALL
)
_DENIED = re.compile(r'Tool "[^"]*" was denied by permission (?:rule|policy)\.')
_STOPPED = re.compile(r"Interrupted by user\Z|\AThe user manually interrupted|\ATool execution was interrupted before")
_SPILL = re.compile(r"^output_path: (.+)$", re.MULTILINE)
_TASK = re.compile(r"^task_id: ", re.MULTILINE)
_NUMBER = re.compile(r"\A *\d+\t")
_DISMISSED = "User dismissed the question without answering."
_MIXED = "Mixed or lone carriage-return line endings"


def _edit(arguments: Fields, cwd: str | None) -> Use:
    return changing(tuple(op._replace(drops_bom=True) for op in Replace("path")(arguments, cwd).files))


TOOLS: dict[str, Describer] = {
    **Conversation.tools,  # a migrated session has the old names
    "Write": write,
    "Edit": _edit,
    "Read": Read("path"),
    "WebSearch": Web("query"),
    "AgentSwarm": Conversation.tools["Agent"],
    "Skill": Skill("skill"),
    "TodoList": Todos(text="title", done="done"),
}


def returned(thread: Thread, id: str | None, result: Fields) -> None:
    tool, arguments, _ = thread.asked(id)
    failed, note = result.flag("isError"), result.string("note")
    output = result.text("output") or flatten(result.at("output"))
    answered = fields(output if tool == "AskUserQuestion" else None)
    refusal = _PLAN_REFUSED.match(output) if tool == "ExitPlanMode" else None
    refusal = refusal or (_REFUSED.match(output) if failed else None)
    status = "interrupted" if failed and _STOPPED.search(output) else None
    if refusal or answered.get("note") == _DISMISSED:
        status = "rejected"
    elif failed and _DENIED.match(output):
        thread.approval(id, allowed=False, by="rule")
    text = "\n".join(filter(None, (flatten(decoded(output)) if answered else output, note)))
    code = _exit_code(output, failed) if tool == "Bash" and not status else None
    files = _read(arguments.name("path"), output, note) if tool == "Read" else ()
    thread.result(id, text, failed=failed, status=status, exit_code=code, files=files)
    if spill := _SPILL.search(output):
        thread.spilled(spill_name(spill[1]), id)
    if refusal and refusal[1]:
        thread.prompt(refusal[1], "it follows the harness's words for a refusal", "feedback", call_id=id)
    for answer in filter(None, map(string, answered.at("answers").values())):
        form, words, why = options.picked_or_typed(answer, options.labels(arguments.each("questions")))
        thread.prompt(words, why, form, call_id=id)


def spill_name(path: str) -> str:
    """A spill file's name and its folder's, which are all that holds in a store that was copied."""
    return "/".join(re.split(r"[\\/]", path.strip())[-2:])


def _exit_code(output: str, failed: bool) -> int | None:
    """A result is an error unless the code was 0, or the command went on as a task."""
    if failed:
        codes = EXIT_CODE.findall(output)
        return int(codes[-1]) if codes else None
    return None if _TASK.search(output) else 0


def _read(path: str | None, text: str, note: str) -> tuple[FileOp, ...]:
    """The note says whether all is shown. Mixed line ends are shown as escapes, which a file can hold too."""
    if not (path and text.lstrip(" ").startswith("1\t")):
        return ()
    lines = [_NUMBER.sub("", line) for line in text.split("\n")]
    if _MIXED in note:
        lines = [re.sub(r"\\r\Z", "\r", line) for line in lines]
    whole = f"Total lines in file: {len(lines)}." in note and "End of file reached." in note
    altered = " fragment: " in note or "transcoded" in note or _MIXED in note and "\\r" in "".join(lines)
    return (read_by_line(path, lines, whole=whole and not altered),)
