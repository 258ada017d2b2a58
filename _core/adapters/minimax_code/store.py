"""A MiniMax Code data folder: the sessions of its database, joined with their history folders."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.ancestry import oldest_ancestor
from ..kit.overrides import pointing_at
from ..kit.values import name

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

SESSIONS, ROWS, ARRAYS = "local_runtime_sessions", "local_runtime_message_rows", "local_runtime_messages"
MIGRATED, USAGE = "local_runtime_message_row_migrations", "local_runtime_token_usage"
_DATABASE = os.path.join("v2", "sqlite", "runtime-state.sqlite")
_HISTORIES = os.path.join("v2", "sessions")
_MESSAGE_BYTES = 4000


class Member(NamedTuple):
    """A session or a sub-agent."""

    id: str
    database: str | None
    histories: list[str]
    """The model's context before each rewrite, then as it is now."""


class MiniMaxCode(Adapter):
    tables = dict.fromkeys((SESSIONS, ROWS, ARRAYS, MIGRATED, USAGE))

    def recognises(self, root: str) -> bool:
        if os.path.basename(root) == ".minimax" and fs.is_folder(os.path.join(root, "sessions")):
            return True
        return fs.exists(os.path.join(root, _DATABASE)) or fs.is_folder(os.path.join(root, _HISTORIES))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        if any(reader.listing(older := os.path.join(store.root, "sessions"))):
            reader.gap(older, "this older layout of sessions is not described anywhere, and was not read")
        path = os.path.join(store.root, _DATABASE)
        parents, counts = _in_database(path, reader) if fs.exists(path) else ({}, {})
        folders = dict(_folders(store.root, reader))
        families: dict[str, list[Member]] = defaultdict(list)
        for id in {**parents, **folders}:
            member = Member(id, path if id in parents else None, _histories(folders.get(id), reader))
            families[oldest_ancestor(id, parents)].append(member)
        for id, members in families.items():
            members.sort(key=lambda member: member.id != id)
            files = [file for member in members for file in member.histories]
            size = sum(counts.get(member.id, 1) for member in members) * _MESSAGE_BYTES
            if stored := members[0].database:
                files = [stored, *filter(fs.exists, [stored + "-wal"]), *files]
            if files:
                main, gone = stored or files[-1], members[0].id != id
                yield Session(store, id, main, files, gone=gone, size=size if stored else None, data=members)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        manifests = (os.path.join(folder, "manifest.json") for _, folder in _folders(store.root, reader))
        return filter(fs.exists, (os.path.join(store.root, _DATABASE), *manifests))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        path = os.path.join(store.root, _DATABASE)
        if not fs.exists(path):
            return None
        return {id for id, parent in _in_database(path, reader)[0].items() if not parent}

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        environment = pointing_at(root, "MINIMAX_DATA_DIR", "~/.minimax")
        return Resume(("mcode", "--session", session.id), environment, "this command is reported, and was not run")


def _in_database(path: str, reader: Reader) -> tuple[dict[str, str | None], dict[str, int]]:
    """Each session's parent, and its number of message rows."""
    database = reader.database(path)
    if not database:
        return {}, {}
    if SESSIONS not in database.tables or not database.tables & {ROWS, ARRAYS}:
        reader.gap(path, "it lacks the session or the message tables, so its layout is unknown")
    counts: dict[str, int] = {}
    for table in (ARRAYS, ROWS):
        query = f"SELECT session_id, count(*) FROM {table} GROUP BY session_id"
        counts.update((str(id), count) for id, count in (database.rows(query) if table in database.tables else ()))
    parents: dict[str, str | None] = dict.fromkeys(counts)
    if columns := database.columns(SESSIONS):
        parent = "parent_session_id"
        if parent not in columns:
            parent = "CASE WHEN json_valid(record_json) THEN json_extract(record_json, '$.parentSessionId') END"
        rows = database.rows(f"SELECT session_id, {parent} FROM {SESSIONS}")
        parents.update((str(id), name(parent)) for id, parent in rows)
    return parents, counts


def _folders(root: str, reader: Reader) -> Iterator[tuple[str, str]]:
    """Each session's id with its history folder. Folders that start with a dot are staging copies."""
    folders = [os.path.join(root, _HISTORIES)]
    for _ in ("year", "month", "day", "session"):
        folders = [
            os.path.join(folder, child)
            for folder in folders
            for child in reader.listing(folder).folders
            if not child.startswith(".")
        ]
    for folder in folders:
        label, manifest = os.path.basename(folder), os.path.join(folder, "manifest.json")
        id = _decoded(label.partition("-session_")[2]) or name(reader.settings(manifest).get("sessionId"))
        yield id or label, folder


def _decoded(label: str) -> str | None:
    import base64

    try:
        id = base64.urlsafe_b64decode(label + "==").decode("ascii")
    except ValueError:
        return None
    return id if id.isprintable() else None


def _histories(folder: str | None, reader: Reader) -> list[str]:
    if not folder:
        return []
    snapshots = os.path.join(folder, "snapshots")
    earlier = [os.path.join(snapshots, file) for file in reader.listing(snapshots).files if file.endswith(".jsonl")]
    return [*earlier, *filter(fs.exists, [os.path.join(folder, "messages.jsonl")])]
