"""Goose's sessions folder: a database, and a JSONL file for each session from before it had one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..kit import unfiled
from ..kit.adapter import Rows, Source
from ..kit.commands import is_slash_command
from ..kit.context import Context
from ..kit.databases import DatabaseAdapter, cell, listing_cell
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR, TEXT
from ..kit.fields import Fields, fields
from ..kit.patterns import Finder
from ..kit.thread import Thread, handles
from ..kit.todo_lists import from_checklist
from ..kit.tokens import uncached
from ..kit.tools import Delegate, Editor, Read, Replace, Search, Shell, Skill, Use, Write
from . import input_log

if TYPE_CHECKING:
    from ...containers.sqlite import Database

_COMPACTED = "Your context was compacted"
_FAILED = ("Ran into this error", "Network error: ")
_STOPPED = ("Interrupted by the user to make a correction", "Tool call cancelled by user")
_NUDGE = "You MUST call the `final_output` tool NOW"


class Conversation(Thread):
    time_key = "created"
    ignored = ("image", "redactedThinking", "toolConfirmationRequest")
    tools = {
        "shell": Shell(),
        "write": Write("path"),
        "edit": Replace("path", "before", "after"),
        "text_editor": Editor(),
        "tree": Search("path"),
        "analyze": Read("path"),
        "delegate": Delegate(),
        "load_skill": Skill("name"),
        "todo_write": lambda arguments, _: Use("other", todos=from_checklist(arguments.string("content"))),
    }

    def begin(self) -> None:
        self._message = Fields()
        self._kind = "user"
        self._last_prompt = self._repeated = ""
        self._answers_command = False

    def take(self, r: Fields) -> None:
        """A file's records have no type: the first describes the session, and the rest are messages."""
        self.dispatch(r.get("type") or ("message" if "role" in r else "session"), r)

    def use(self, tool: str, arguments: Fields) -> Use:
        """A tool's name may start with that of its extension."""
        extension, _, own = tool.rpartition("__")
        return super().use(own, arguments) if extension in ("", "developer", "todo") else Use("mcp")

    @handles("session")
    def on_session(self, r: Fields) -> None:
        self.describe(cwd=r.name("working_dir"), model=fields(r.get("model_config_json")).name("model_name"))
        self._kind, self.mode = r.name("session_type") or "user", r.name("goose_mode")
        self.time = r.time("created_at")
        if self.agent is None:
            self.facts.created, self.facts.archived = self.time, bool(r.get("archived_at"))
        if (title := r.name("name") or r.name("description")) not in ("CLI Session", "New Chat", "Delegated task"):
            self.title(title)

    @handles("totals")
    def on_totals(self, r: Fields) -> None:
        self.time = self.facts.updated
        read, written = r.integer("accumulated_cache_read_tokens"), r.integer("accumulated_cache_write_tokens")
        fresh, output = (
            uncached(r.integer("accumulated_input_tokens"), read, written),
            r.integer("accumulated_output_tokens"),
        )
        self.usage(None, fresh, output, read, written, r.number("accumulated_cost"), is_total=True)

    @handles("message")
    def on_message(self, r: Fields) -> None:
        self._message, blocks = r, r.each("content")
        texts = [block.string("text") for block in blocks if block.get("type") == "text"]
        if r.get("role") == "user" and texts:
            self._from_user("\n".join(texts), r)
        for block in blocks:
            if r.get("role") != "user" or block.get("type") != "text":
                self.dispatch(block.get("type"), block)

    def _from_user(self, text: str, r: Fields) -> None:
        """A compaction hides earlier messages from the model. If it repeats a prompt, it hides the first from both."""
        shown, sent = (r.value(f"metadata.{key}") is not False for key in ("userVisible", "agentVisible"))
        repeated, self._repeated = self._repeated, ""
        self._answers_command = not sent and is_slash_command(text)
        if self._answers_command:
            self.prompt(text, "it is a command that the model was not sent", "command", status="local")
        elif not shown and r.flag("is_summary"):
            self.compaction(text)
        elif not shown and (sent or not r.flag("is_repeated")):
            self.injected(text, "it is hidden from the person")
        elif text == repeated:
            self.injected(text, "a compaction repeated the last prompt", status="opens_turn")
        elif text.startswith(_NUDGE):
            self.injected(text, "it has Goose's own wording", status="opens_turn")
        elif self.agent or self._kind == "sub_agent":
            self.emit("task", text)
        elif self._kind == "scheduled" and not self._last_prompt:
            self.injected(text, "a schedule began the session", status="opens_turn")
            self._last_prompt = text
        else:
            self._open_turn(r.string("message_id"))
            self.prompt(text, "it is a user message that the person was shown", id=r.name("message_id"))
            self._last_prompt = text

    def _open_turn(self, message_id: str) -> None:
        """An id that Goose made names the session in which the message was first stored."""
        self.new_turn()
        if (made_in := re.match(r"msg_(\d{8}_\d+)_", message_id)) and made_in[1] != self.session.id:
            self.facts.forked_from = made_in[1]
            self.inherit()

    @handles("text")
    def on_text(self, block: Fields) -> None:
        text = block.string("text")
        if text.startswith(_COMPACTED) and self._message.value("metadata.userVisible") is False:
            self._repeated = "" if "at the user's request" in text[:60] else self._last_prompt
            self.injected(text, "it follows a compaction's summary")
        elif self._answers_command:
            self.notice(text)
        elif text.startswith(_FAILED):
            self.error(text)
        else:
            self.assistant(text)

    @handles("thinking", "reasoning")
    def on_thinking(self, block: Fields) -> None:
        self.thinking(block.string("thinking") or block.string("text"))

    @handles("toolRequest", "frontendToolRequest")
    def on_call(self, block: Fields) -> None:
        asked = block.at("toolCall")
        self.call(block.name("id"), asked.name("value.name"), asked.value("value.arguments") or asked.get("error"))

    @handles("toolResponse")
    def on_result(self, block: Fields) -> None:
        id, outcome = block.name("id"), block.at("toolResult")
        parts = outcome.each("value.content") or outcome.each("value")
        texts = dict.fromkeys(part.string("text") or part.string("resource.text") for part in parts)
        text, status = "\n".join(filter(None, texts)) or outcome.flat("error"), None
        if text.startswith("The user has declined to run this tool"):
            self.approval(id, allowed=False, by=None)  # a stored "never allow" gives the same words
        elif text.startswith("Tool call denied by policy hook"):
            self.approval(id, allowed=False, by="hook")
        elif "error" in outcome and text.endswith(_STOPPED):
            status = "interrupted"
        skipped = text.startswith(("The user has declined", "Let the user know the tool call was skipped"))
        failed = skipped or outcome.get("status") == "error" or outcome.flag("value.isError")
        self.result(
            id, text, failed=failed, status=status, exit_code=outcome.integer("value.structuredContent.exit_code")
        )
        if agent := outcome.name("value._meta.subagent_session_id"):
            self.launched(agent, id)

    @handles("systemNotification", "conversationCompacted", "summarizationRequested", "contextLengthExceeded")
    def on_notification(self, block: Fields) -> None:
        if block.get("notificationType") == "creditsExhausted":
            self.error(block.string("msg"), 402)
        else:
            self.notice(block.string("msg"))

    @handles("actionRequired")
    def on_action(self, block: Fields) -> None:
        if block.value("data.actionType") == "toolConfirmation":
            self.approval(block.name("data.id"), allowed=None, by=None)
        elif answer := block.flat("data.user_data"):
            self.prompt(answer, "it fills in a tool's form", "answer")
        else:
            self.notice(block.string("data.message"))


class Goose(DatabaseAdapter):
    database, thread = "sessions.db", Conversation
    owners = {"sessions": "id", "messages": "session_id"}
    own_columns, parent_column = {"working_dir", "extension_data"}, "parent_session_id"
    resume_command = ("goose", "session", "--resume", "--session-id", "{id}")
    excluded = {
        "sessions.extension_data.enabled_extensions*": BUILTIN,
        **dict.fromkeys(("sessions.extension_data", "sessions.recipe_json", "sessions.user_recipe_values_json"), TEXT),
        **dict.fromkeys(("sessions.name", "sessions.description", "*.structuredContent"), MIRROR),
        **dict.fromkeys(("sessions", "messages.metadata_json", "*._meta", "*.annotations"), METADATA),
        **dict.fromkeys(("*.toolCall.value.name", "*.jsonl.working_dir"), METADATA),
        **dict.fromkeys(("*[image].data", "*[redactedThinking].data"), MEDIA),
    }

    def recognises(self, root: str) -> bool:
        if input_log.is_log(root):
            return next(Reader().lines(fs.stored(root)), b"").rstrip() == input_log.HEADER
        firsts = (record.data for _, path in _files(root, Reader()) for record in islice(Reader().jsonl(path), 1))
        return super().recognises(root) or any({"working_dir", "message_count"} <= set(r) for r in islice(firsts, 20))

    def parents(self, database: "Database") -> dict[str, str | None]:
        """Where no column names a sub-agent's parent, the result of the call that started it does."""
        parents = super().parents(database)
        typed = "session_type" in database.columns("sessions")
        found = database.rows("SELECT id FROM sessions WHERE session_type = 'sub_agent'") if typed else ()
        if orphans := {id for (id,) in found if not parents.get(id)}:
            query = "SELECT session_id, content_json FROM messages WHERE role = 'user' AND instr(content_json, ?)"
            for parent, content in database.rows(query, ['"subagent_session_id":']):
                named = re.findall(r'"subagent_session_id":"([^"]+)"', str(content))
                parents.update((id, parent) for id in orphans.intersection(named) if not parents[id] and id != parent)
        return parents

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        """Goose imports the files once and leaves them, so a session can have two copies."""
        if input_log.is_log(store.root):
            folders = input_log.stores_beside(store)
            watched = (f"{folder.root}/{self.database}{suffix}" for folder in folders for suffix in ("", "-wal"))
            yield from unfiled.sessions(store, [store.root], watched)
            return
        yield from super().sessions(store, reader)
        yield from (Session(store, id, path) for id, path in _files(store.root, reader))

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if session.data:
            return super().events(session, context)
        thread = Conversation(session, context)
        if session.id != unfiled.ID:
            return thread.read(_with_totals(thread.jsonl(session.path)))
        folders = input_log.stores_beside(session.store)
        others = [other for folder in folders for other in self.sessions(folder, Reader(self.tables))]
        return unfiled.not_held(input_log.prompts(thread), self, reversed(others))

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        return super().rows(session, reader) if session.data else ()

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return [store.root] if input_log.is_log(store.root) else super().shared_files(store, reader)

    def without(self, session: Session, path: str, content: bytes) -> bytes:
        if not input_log.is_log(path):
            return content
        events = self.events(session, Context(self.tables, "outline"))
        return input_log.without(content, {event.text.strip() for event in events if event.kind == "prompt"})

    def records(self, database: "Database", id: str, context: Context) -> Iterator[Record]:
        own = list(database.rows("SELECT * FROM sessions WHERE id = ?", [id]))
        for row in own:
            yield cell(database, "sessions", row, "name" if dict(row).get("name") else "description", "session")
        rows = database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", [id])
        yield from _with_compactions([_message(database, row, context) for row in rows])
        yield from (cell(database, "sessions", row, "accumulated_input_tokens", "totals") for row in own)

    def sources(self, session: Session, reader: Reader) -> Sequence[Source] | None:
        return () if session.data else None


def _message(database: "Database", row: Any, reader: Reader) -> Record:
    """A row, with the keys that a file's record has."""
    data, cite = listing_cell(database, "messages", row, "content_json", "message", reader)
    metadata = fields(data.get("metadata_json"))
    data.update(created=data.get("created_timestamp"), content=data["content_json"], metadata=metadata)
    return Record(data, cite)


def _with_compactions(messages: list[Record]) -> list[Record]:
    """A compaction adds a summary, a fixed message, and unless it was asked for, the last prompt again."""
    texts = [Fields(message.data).text("content") for message in messages]
    for at, text in enumerate(texts):
        if at and text.startswith(_COMPACTED):
            messages[at - 1].data["is_summary"] = True
            if at > 1 and texts[at - 2] in texts[at + 1 : at + 2]:
                messages[at - 2].data["is_repeated"] = True
    return messages


def _files(root: str, reader: Reader) -> Iterator[tuple[str, str]]:
    return ((captured["id"], path) for path, captured in Finder(reader).find(root, "{id}.jsonl"))


def _with_totals(records: Iterable[Record]) -> Iterator[Record]:
    """A file's first record has the totals, which are dated by its last."""
    first = None
    for record in records:
        first = first or record
        yield record
    if first:
        yield Record({**first.data, "type": "totals"}, first.cite)
