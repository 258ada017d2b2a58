"""What both forms of a conversation say about an entry."""

import base64
import difflib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...base.text import brief, count
from ...model.answer import Row
from .. import exported
from ..quoting import flags

SPOKEN = ("prompt", "assistant")
MOMENTS = ("compaction", "rewind", "interrupt", "error")
"""These and what is spoken are always in view. Everything else folds."""

_LABELS = {
    "prompt": "Person",
    "assistant": "Agent",
    "thinking": "Thinking",
    "tool_result": "Result",
    "spill": "Full output",
    "task": "Task from the parent agent",
    "injected": "Added by the harness",
    "attachment": "Attached by the harness",
    "hook": "Hook",
    "summary": "Summary that replaced the context",
    "compaction": "The context was compacted",
    "rewind": "The person went back to an earlier turn",
    "notice": "Notice from the harness",
    "error": "The model request failed",
    "interrupt": "The person interrupted",
    "unknown": "Record of an unknown type",
    "damaged": "Damaged record",
    "image": "Stored image",
    "subagent": "Sub-agent",
}
_STATUSES = {
    "error": "failed",
    "rejected": "refused",
    "interrupted": "interrupted",
    "unresolved": "no result",
    "unknown": "result not recorded",
    "partial": "unfinished",
    "logged": "known only from the input log",
}
_LINKS = {"inferred": "its call is inferred from the task's text", "unknown": "its call is not known"}
_GIST = 110
_MOST_COMPARED = 4_000_000
"""Old lines times new lines. Past this, a change is shown as all removed and all added."""


class Block(NamedTuple):
    """Code to show in a call's fold."""

    caption: str
    text: str
    language: str


def label(entry: Row) -> str:
    if entry["kind"] == "tool_call":
        return str(entry["tool"] or "Tool")
    if entry["kind"] == "assistant" and entry["agent"]:
        return "Sub-agent"
    return _LABELS[entry["kind"]]


def gist(entry: Row, project: str | None) -> str:
    """A few words to know a folded entry by."""
    if entry["kind"] == "subagent":
        amount = count(len(entry["entries"]), "step") if entry["entries"] else "none of its records was found"
        return f"{brief(entry['description'] or entry['type'] or entry['agent'], _GIST)} ({amount})"
    targets = ", ".join(exported.relative(target, project) for target in entry.get("targets", ()))
    return brief(targets or entry.get("text", ""), _GIST)


def marks(entry: Row) -> list[str]:
    found = [
        entry.get("form") if entry.get("form") != "prompt" else None,
        _STATUSES.get(entry.get("status") or ""),
        f"exit {entry['exit_code']}" if entry.get("exit_code") else None,
        f"cut from {entry['chars']:,} characters" if entry.get("cut") else None,
        _LINKS.get(entry.get("link", "")),
    ]
    return [*filter(None, found), *flags(entry)]


def blocks(entry: Row, project: str | None) -> list[Block]:
    """An entry's own text. A call that only changes files is shown as its changes."""
    changes = [_change(change, project, entry["status"] == "ok") for change in entry.get("changes", ())]
    if changes and entry["action"] == "write":
        return changes
    if entry.get("action") == "shell" and len(entry["targets"]) == 1:
        command = entry["targets"][0]
        before, found, after = f"{entry['text']}\n".partition(f": {command}\n")
        if found:
            other_arguments = [*before.split("\n")[:-1], *after.splitlines()]
            return [Block(" · ".join(other_arguments), command, "bash"), *changes]
    return [Block("", entry["text"], ""), *changes] if entry["text"] else changes


def _change(change: Row, project: str | None, done: bool) -> Block:
    caption = exported.relative(change["path"], project) + ("" if done else " (as asked for; not recorded as done)")
    if change["kind"] == "patch":
        return Block(caption, change["new"], "diff")
    if change["kind"] == "write" and change["old"] is None:
        return Block(caption, change["new"], os.path.splitext(change["path"])[1].lstrip("."))
    lines = list(_diff(change["old"] or "", change["new"]))
    return Block(caption, "\n".join(lines) or "(the texts are the same, or differ only in what is masked)", "diff")


def _diff(old_text: str, new_text: str) -> Iterator[str]:
    """Without line numbers, since an edit's place in its file is not recorded."""
    old, new = (text.split("\n") if text else [] for text in (old_text, new_text))
    if old[-1:] in ([""], []) and new[-1:] in ([""], []):
        old, new = old[:-1], new[:-1]
    if len(old) * len(new) > _MOST_COMPARED:
        return iter([*(f"-{line}" for line in old), *(f"+{line}" for line in new)])
    return ("@@" if line.startswith("@@") else line for line in list(difflib.unified_diff(old, new, lineterm=""))[3:])


def diff_class(line: str) -> str:
    return {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "")


def address(image: Row) -> str:
    return f"data:{image['kind']};base64,{base64.b64encode(image['data']).decode()}"


def turns(entries: Sequence[Row]) -> list[list[Row]]:
    """Each begins with the person's words, but for the first."""
    found: list[list[Row]] = []
    for entry in entries:
        if not found or entry["kind"] == "prompt":
            found.append([])
        found[-1].append(entry)
    return found


def sessions_listed(sessions: Sequence[Row]) -> exported.Contents:
    return exported.contents(sessions, (f"#s{at}" for at, _ in enumerate(sessions, 1)))


def contents(entries: Sequence[Row]) -> list[tuple[int, str]]:
    return [(entry["n"], brief(entry["text"], _GIST)) for entry in entries if entry["kind"] == "prompt"]
