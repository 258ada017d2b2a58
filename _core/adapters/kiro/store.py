"""Kiro's two stores: a folder of session logs, and the database of its classic interface."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Rows
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.files import NO_PARTS, FileAdapter
from ..kit.nesting import nested
from .threads import Classic, Log

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_DATABASE = "data.sqlite3"
_ID = "CASE WHEN json_valid(value) THEN json_extract(value, '$.conversation_id') END"
_LISTINGS = {
    "conversations_v2": "SELECT rowid, conversation_id, length(value), updated_at FROM conversations_v2 ORDER BY 4",
    "conversations": f"SELECT rowid, coalesce({_ID}, 'row-' || rowid), length(value), NULL FROM conversations",
}


class Kiro(FileAdapter):
    thread = Log
    transcripts = ("sessions/cli/{id}.jsonl",)
    metadata = ("sessions/cli/{id}.json",)
    others = ("sessions/cli/{id}.history",)
    tables = dict.fromkeys(_LISTINGS)
    not_conversation = ("*.{json,md}", "{agents,extensions,hooks,logs,powers,prompts,settings,skills,steering}")
    lists_blanks = False
    resume_command, root_variable = ("kiro-cli", "chat", "--resume-id", "{id}"), ("KIRO_HOME", "~/.kiro")
    type_keys = ("kind",)
    excluded = {
        "*.value.tools": BUILTIN,
        **dict.fromkeys(("*[image].data", "*.images", "*.signature", "*.redactedContent"), MEDIA),
        **dict.fromkeys(("ToolResults.data.results", "*.messages_snapshot", "*.result.Ok", "*.history$"), MIRROR),
        **dict.fromkeys(("*.value.transcript", "*.orig_args", "*.title$", "*.last_request"), MIRROR),
        **dict.fromkeys(("*.session_state", "*.session_created_reason", "*.strategy", "*.key$", "*.name$"), METADATA),
        **dict.fromkeys(("*.env_context", "*.request_metadata", "*.model_info", "*.context_manager"), METADATA),
        **dict.fromkeys(("*.orig_name", "*.exit_status", "*.toolsDigest"), METADATA),
    }

    def is_own(self, first: dict[str, Any]) -> bool:
        return first.get("version") == "v1" and first.get("kind") in ("Prompt", "AssistantMessage", "Compaction")

    def recognises(self, root: str) -> bool:
        if fs.is_folder(root):
            return super().recognises(root)
        database = Reader(self.tables).database(root) if os.path.basename(root) == _DATABASE else None
        return bool(database and {"key", "value"} <= database.columns("conversations"))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        if not fs.is_folder(store.root):
            return _in_database(store, reader)
        found, parents = list(super().sessions(store, reader)), {}
        for session in found:
            for header in (Fields(Reader().settings(path)) for path in session.data.metadata):
                if header.get("session_created_reason") == "subagent" and (parent := header.name("parent_session_id")):
                    parents[session.id] = parent
        return nested(found, parents)

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        if _is_classic(session):
            table, row = session.stamp[:2]
            yield Rows(session.path, table, "rowid", "rowid = ?", (row,))

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return () if fs.is_folder(store.root) else (store.root,)

    def verbatim(self, session: Session) -> bool:
        return not _is_classic(session)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if not _is_classic(session):
            yield from super().events(session, context)
        elif database := context.database(session.path):
            table, row = session.stamp[:2]
            for folder, value in database.rows(f"SELECT key, value FROM {table} WHERE rowid = ?", (row,)):
                thread = Classic(session, context)
                thread.describe(cwd=folder if isinstance(folder, str) else None)
                yield from thread.read(filter(None, [database.record(table, "rowid", row, "value", value)]))

    def resume(self, session: Session) -> Resume | None:
        if _is_classic(session):
            return Resume(tuple(word.format(id=session.id) for word in self.resume_command))
        return super().resume(session)


def _is_classic(session: Session) -> bool:
    return not session.files and not session.gone


def _in_database(store: Store, reader: Reader) -> Iterator[Session]:
    """A conversation has a row for each folder in which it was reopened. Each is a copy of it."""
    if database := reader.database(store.root):
        for table, query in _LISTINGS.items():
            for row, id, size, updated in database.rows(query) if table in database.tables else ():
                stamp = [table, row, size, updated]
                yield Session(store, str(id), database.path, (), stamp=stamp, size=size, data=NO_PARTS)
