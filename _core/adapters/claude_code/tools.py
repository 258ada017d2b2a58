"""Tool calls and their results: status, file operations, and the person's words inside them."""

import re
from collections.abc import Iterator
from typing import Any

from _core.adapters.values import blocks_text, flatten, integer, items, name, obj, objects, string
from _core.events import Edit, FileOp, Form, Todo
from _core.paths import base_name

_REFUSED = "The user doesn't want to proceed with this tool use."
_FEEDBACK = re.compile(r"the user said:\s?(.*?)(?:\n\nNote: The user's next message may contain .*)?\Z", re.DOTALL)
_STOPPED = ("[Request interrupted by user", "[Tool call interrupted")


def call_files(tool: str | None, arguments: dict[str, Any], cwd: str | None) -> tuple[FileOp, ...]:
    path = name(arguments.get("file_path"))
    if tool in ("Bash", "PowerShell") and name(arguments.get("command")):
        return (FileOp("shell", cwd or "", arguments["command"]),)
    if path and tool == "Write" and isinstance(arguments.get("content"), str):
        return (FileOp("write", path, arguments["content"]),)
    if path and tool in ("Edit", "MultiEdit"):
        return (FileOp("edit", path, edits=_edits(arguments)),)
    return ()


def _edits(arguments: dict[str, Any]) -> tuple[Edit, ...]:
    steps = objects(arguments.get("edits")) or [arguments]
    return tuple(
        Edit(string(step.get("old_string")), string(step.get("new_string")), step.get("replace_all") is True)
        for step in steps
    )


def result_files(asked: tuple[FileOp, ...], twin: dict[str, Any]) -> tuple[FileOp, ...]:
    """What a call did, by its structured result where there is one: the person or the tool may have changed it."""
    if file := obj(twin.get("file")):
        path, content = name(file.get("filePath")), file.get("content")
        if path and isinstance(content, str) and twin.get("type") == "text":
            lines = integer(file.get("numLines"))
            whole = file.get("startLine") == 1 and lines is not None and lines == file.get("totalLines")
            return (FileOp("read", path, content, whole=whole),)
    if not asked or not twin:
        return ()
    op = asked[0]
    before = twin.get("originalFile", twin.get("originalFileContents"))
    op = op._replace(before=before if isinstance(before, str) else None)
    if op.op == "write" and isinstance(twin.get("content"), str):
        op = op._replace(content=twin["content"])
    elif op.op == "edit" and isinstance(twin.get("oldString"), str) and isinstance(twin.get("newString"), str):
        op = op._replace(edits=(Edit(twin["oldString"], twin["newString"], twin.get("replaceAll") is True),))
    return (op,)


def todos(tool: str | None, arguments: dict[str, Any]) -> tuple[Todo, ...] | None:
    if tool != "TodoWrite":
        return None
    entries = objects(arguments.get("todos"))
    return tuple(Todo(string(entry.get("content")), entry.get("status") == "completed") for entry in entries)


def result_text(block: dict[str, Any]) -> str:
    content = block.get("content")
    if isinstance(content, str):
        return content
    parts = (string(part.get("text")) or flatten(part) for part in objects(content))
    return "\n".join(part for part in parts if part) if isinstance(content, list) else flatten(content)


def result_status(block: dict[str, Any], text: str, record: dict[str, Any]) -> str:
    if not block.get("is_error") and not text.startswith("<tool_use_error>"):
        return "ok"
    if record.get("toolCallEnded") in ("stopped_during_run", "end_unknown") or any(s in text[:80] for s in _STOPPED):
        return "interrupted"
    return "rejected" if text.startswith(_REFUSED) or record.get("toolDenialKind") == "user-rejected" else "error"


def human_words(block: dict[str, Any], text: str, record: dict[str, Any]) -> Iterator[tuple[Form, str, str]]:
    """The form, text and evidence of whatever the person typed or picked in answer to a call."""
    if feedback := name(record.get("userFeedback")) or blocks_text(record.get("userFeedback")):
        yield "feedback", feedback, "it is the record's userFeedback"
    elif block.get("is_error") and text.startswith(_REFUSED) and (match := _FEEDBACK.search(text)):
        yield "feedback", match[1], "it follows the harness's words for a refusal"
    twin = obj(record.get("toolUseResult"))
    if "questions" not in twin:
        return
    questions = {string(question.get("question")): question for question in objects(twin.get("questions"))}
    for question, answer in obj(twin.get("answers")).items():
        labels = {string(option.get("label")) for option in objects(questions.get(question, {}).get("options"))}
        words = string(answer) or ", ".join(map(string, items(answer)))
        picked = words.split(", ") if questions.get(question, {}).get("multiSelect") else [words]
        if words in labels or words and labels.issuperset(picked):
            yield "choice", words, "it is the label of an option"
        elif words:
            yield "answer", words, "it answers a question, and is no option's label"
        if note := name(obj(obj(twin.get("annotations")).get(question)).get("notes")):
            yield "answer", note, "it is a note on an answer"


def spill_name(text: str, twin: dict[str, Any]) -> str:
    """The file that holds a long result. Only its name holds in a store that was copied."""
    match = re.search(r"saved to: (.+)", text)
    return base_name(string(twin.get("persistedOutputPath")) or (match[1].strip() if match else ""))
