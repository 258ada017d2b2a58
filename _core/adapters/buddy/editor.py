"""The sessions of CodeBuddy's editor history, one file to a message, and of its desktop application."""

import os
import re
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Edit, Event, FileOp
from ...model.evidence import Cite, Record
from ...model.stores import Session
from ..kit import compactions
from ..kit.context import Context
from ..kit.pieces import Piece
from ..kit.values import blocks_text, decoded, flatten, items, name, obj, objects, string
from . import authorship

_WORKSPACE = re.compile(r"Workspace Folder: ([^\r\n<]+)")
_AFTER_SUMMARY = re.compile(r"(.*</cb_summary>)(.*<user_query>.*)", re.DOTALL)
_STATUSES = {"cancelled": "interrupted", "skipped": "rejected", "success": "ok", "": "ok"}


def events(session: Session, context: Context) -> Iterator[Event]:
    facts, entry = context.facts, obj(session.stamp)
    facts.title, facts.cwd = name(entry.get("name")) or name(entry.get("title")), name(entry.get("cwd"))
    for key in ("createdAt", "updatedAt"):
        facts.saw(epoch(entry.get(key)))
    yield from _queued(session, context) if session.gone else compactions.once_each(_history(session, context))
    facts.model = facts.model or name(entry.get("selectedModelId"))


def _queued(session: Session, context: Context) -> Iterator[Event]:
    for path in session.files:
        if record := context.document(path):
            for item in objects(obj(obj(record.data.get("conversations")).get(session.id)).get("items")):
                if text := blocks_text(item.get("contentBlocks")):
                    sent = item.get("status") == "sent"
                    yield Event(
                        "prompt", text, epoch(item.get("createdAt")), record.cite, form="prompt" if sent else "queued",
                        status="logged" if sent else "undelivered", why="it is in the input box's queue",
                    )  # fmt: skip


def _history(session: Session, context: Context) -> Iterator[Event]:
    """The index gives the order. Messages that it does not name follow, so that none goes unread."""
    index = context.document(session.path, ("messages",))
    started = {
        string(id): epoch(request.get("startedAt"))
        for request in objects(index.data.get("requests") if index else None)
        for id in items(request.get("messages"))[:1]
    }
    unread = {os.path.basename(path).removesuffix(".json"): path for path in session.files if path != session.path}
    for entry, cite in index.data.get("messages", ()) if index else ():
        id = string(entry.get("id"))
        if id not in unread:
            context.note(cite, "this message's file is no longer stored; a compaction deletes those that it replaces")
        elif record := context.document(unread.pop(id)):
            yield from _message(record, context, started.get(id), entry.get("isComplete") is not False)
    for path in unread.values():
        if path.endswith(".json") and (record := context.document(path)):
            context.note(path, "the conversation's index does not name this message, so its place is unknown", "index")
            yield from _message(record, context, None, True)


def _message(record: Record, context: Context, started: float | None, complete: bool) -> Iterator[Event]:
    data, cite = record
    time, extra = epoch(data.get("createdAt")) or started, obj(decoded(data.get("extra")))
    message = decoded(data.get("message"))
    if not isinstance(message, dict):
        yield context.unknown("message", data, cite, time)
        return
    content = message.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
    if data.get("role") == "user":
        if workspace := _WORKSPACE.search(blocks_text(blocks)):
            context.facts.cwd = context.facts.cwd or workspace[1].strip()
        for piece in _user(blocks_text(blocks), extra):
            yield Event(piece.kind, piece.text, time, cite, form=piece.form, why=piece.why, status=piece.status)
        return
    context.facts.model = context.facts.model or name(extra.get("modelId"))
    for block in blocks:
        kind, text = block.get("type"), string(block.get("text")) or string(block.get("thinking"))
        if kind in ("tool-call", "tool-result"):
            yield _tool(block, time, cite)
        elif kind not in ("text", "reasoning", "thinking"):
            yield context.unknown(f"message/{kind}", block, cite, time)
        elif text and kind == "text":
            yield Event("assistant", text, time, cite, status=None if complete else "partial")
        elif text:
            yield Event("thinking", text, time, cite)


def _user(text: str, extra: dict[str, Any]) -> list[Piece]:
    """Here the prompt that sets off a compaction follows the summary, in the same message."""
    both = _AFTER_SUMMARY.fullmatch(text) if "<cb_summary>" in text else None
    if both and "</cb_summary>" not in both[2]:
        return [Piece("summary", both[1], "it is in <cb_summary>"), *authorship.judge([both[2]], {}, False)]
    return authorship.judge([text], extra, False) if text else []


def _tool(block: dict[str, Any], time: float | None, cite: Cite) -> Event:
    tool, call_id = name(block.get("toolName")), name(block.get("toolCallId"))
    if block.get("type") == "tool-call":
        given, asks = decoded(block.get("args")), "question" if tool == "ask_followup_question" else None
        files = _files(tool, obj(given))
        return Event("tool_call", flatten(given), time, cite, tool=tool, call_id=call_id, status=asks, files=files)
    result = obj(block.get("result"))
    status = _STATUSES.get(string(result.get("status")), "error")
    if status == "ok" and (block.get("isError") or result.get("success") is False):
        status = "error"
    return Event("tool_result", flatten(block.get("result")), time, cite, tool=tool, call_id=call_id, status=status)


def _files(tool: str | None, arguments: dict[str, Any]) -> tuple[FileOp, ...]:
    path, content = name(arguments.get("filePath")), arguments.get("content")
    if tool == "execute_command":
        return (FileOp("shell", "", string(arguments.get("command"))),)
    if path and tool == "write_to_file" and isinstance(content, str):
        return (FileOp("write", path, content),)
    if path and tool == "replace_in_file":
        return (
            FileOp("edit", path, edits=(Edit(string(arguments.get("old_str")), string(arguments.get("new_str"))),)),
        )
    return ()
