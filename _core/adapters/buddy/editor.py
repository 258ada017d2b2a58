"""The sessions of CodeBuddy's editor history, one file to a message, and of its desktop application."""

import os
import re
from collections.abc import Iterator

from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Session
from ..kit import compactions
from ..kit.context import Context
from ..kit.fields import Fields, fields
from ..kit.files import entry_at
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Delete, Mcp, Read, Replace, Search, Shell, Web, Write
from . import authorship, editor_layout

_AFTER_SUMMARY = r"(?s)(.*</cb_summary>)(.*<user_query>.*)"
_STATUSES = {"cancelled": "interrupted", "skipped": "rejected", "success": "ok", "": "ok"}


def events(session: Session, context: Context) -> Iterator[Event]:
    thread = Messages(session, context)
    entry = Fields()
    for record in _entry(session, context):
        entry = thread.at(record)
        thread.title(entry.name("name") or entry.name("title"))
        thread.describe(cwd=entry.name("cwd"))
        thread.saw(entry.time("createdAt"))
        thread.saw(entry.time("updatedAt"))
    if session.gone:
        thread.queued()
    yield from compactions.once_each(thread.read(() if session.gone else thread.history()))
    thread.describe(model=entry.name("selectedModelId"))


def _entry(session: Session, context: Context) -> list[Record]:
    """What the application's index has on a session."""
    if not session.data.mentions:
        return []
    ((path, keys, _),) = session.data.mentions
    if path.endswith(".json"):
        return entry_at(context, path, *keys[:3])
    return [record for _, record in editor_layout.desktop_entries(path, context, session.id)]


class Messages(Thread):
    time_key = "createdAt"
    tools = {
        "execute_command": Shell(), "read_file": Read("filePath"), "write_to_file": Write("filePath"),
        "replace_in_file": Replace("filePath", "old_str", "new_str"), "delete_file": Delete("target_file|filePath"),
        "search_file": Search("pattern"), "search_content": Search("pattern"), "list_dir": Search("target_directory"),
        "web_fetch": Web("url"), "web_search": Web("searchTerm|query"), "use_mcp_tool": Mcp(),
        "ask_followup_question": Ask(),
    }  # fmt: skip

    def begin(self) -> None:
        self._started: float | None = None
        self._complete = True

    def queued(self) -> None:
        for record in filter(None, map(self.context.document, self.session.files)):
            for item in fields(self.at(record).at("conversations").get(self.session.id)).each("items"):
                self.time, why = item.time("createdAt"), "it is in the input box's queue"
                if (text := item.text("contentBlocks")) and item.get("status") == "sent":
                    self.prompt(text, why, status="logged")
                elif text:
                    self.prompt(text, why, "queued", status="undelivered")

    def history(self) -> Iterator[Record]:
        """The index gives the order. Messages that it does not name follow, so that none goes unread."""
        session, context = self.session, self.context
        index = context.document(session.path, ("messages",))
        requests = Fields(index.data).each("requests") if index else []
        started = {id: request.time("startedAt") for request in requests for id in request.strings("messages")[:1]}
        files = (path for path in session.files if path != session.path and path.endswith(".json"))
        unread = {os.path.basename(path).removesuffix(".json"): path for path in files}
        for entry, cite in index.data.get("messages", ()) if index else ():
            id = Fields(entry).string("id")
            self._started, self._complete = started.get(id), entry.get("isComplete") is not False
            if id not in unread:
                context.note(
                    cite, "this message's file is no longer stored; a compaction deletes those that it replaces"
                )
            elif record := context.document(unread.pop(id)):
                yield record
        self._started, self._complete = None, True
        for record in filter(None, map(context.document, unread.values())):
            why = "the conversation's index does not name this message, so its place is unknown"
            context.note(record.cite.path, why, "index")
            yield record

    def take(self, r: Fields) -> None:
        self.time = self.time or self._started
        message, extra = fields(r.get("message")), fields(r.get("extra"))
        if not message:
            self.unknown("message", r)
        elif r.get("role") == "user":
            self._user(message.text("content"), extra)
        else:
            self.describe(model=extra.name("modelId"))
            for block in message.blocks("content"):
                self.dispatch(f"message/{block.get('type')}", block)

    def _user(self, text: str, extra: Fields) -> None:
        """Here the prompt that sets off a compaction follows the summary, in the same message."""
        if workspace := re.search(r"Workspace Folder: ([^\r\n<]+)", text):
            self.describe(cwd=workspace[1].strip())
        both = re.fullmatch(_AFTER_SUMMARY, text) if "<cb_summary>" in text else None
        if both and "</cb_summary>" not in both[2]:
            self.emit("summary", both[1], why="it is in <cb_summary>")
            text, extra = both[2], Fields()
        for piece in authorship.judge([text], extra, False) if text else ():
            self.give(piece)

    @handles("message/text")
    def on_text(self, block: Fields) -> None:
        self.assistant(block.string("text"), unfinished=None if self._complete else "the index marks it incomplete")

    @handles("message/reasoning", "message/thinking")
    def on_reasoning(self, block: Fields) -> None:
        self.thinking(block.string("text") or block.string("thinking"))

    @handles("message/tool-call")
    def on_call(self, block: Fields) -> None:
        self.call(block.name("toolCallId"), block.name("toolName"), block.get("args"))

    @handles("message/tool-result")
    def on_result(self, block: Fields) -> None:
        self.result(
            block.name("toolCallId"),
            block.flat("result"),
            failed=bool(block.get("isError")) or block.value("result.success") is False,
            status=_STATUSES.get(block.string("result.status"), "error"),
            exit_code=block.integer("result.result.exitCode"),
            tool=block.name("toolName"),
        )
