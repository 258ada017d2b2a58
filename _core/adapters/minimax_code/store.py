"""A MiniMax Code data folder: the sessions of its database, joined with their history folders."""

import base64
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter, Rows
from ..kit.ancestry import oldest_ancestor
from ..kit.context import Context
from ..kit.exclusions import METADATA, MIRROR, SHARED
from ..kit.patterns import Finder
from ..kit.values import name
from .member import ARRAYS, MIGRATED, ROWS, SESSIONS, USAGE, Member, Reading

_DATABASE = os.path.join("v2", "sqlite", "runtime-state.sqlite")
_HISTORIES = os.path.join("v2", "sessions")
_MESSAGE_BYTES = 4000


class MiniMaxCode(Adapter):
    tables = dict.fromkeys((SESSIONS, ROWS, ARRAYS, MIGRATED, USAGE))
    resume_command = ("mcode", "--session", "{id}")
    root_variable = ("MINIMAX_DATA_DIR", "~/.minimax")
    not_conversation = ("config.*", "*.md", "*{auth,credential,token}*", "{bin,logs,cache,skills,plugins,mcp.json}")
    excluded = {
        **dict.fromkeys((f"{SESSIONS}.title", f"{SESSIONS}.error_message", f"{SESSIONS}.record_json.title"), MIRROR),
        **dict.fromkeys((SESSIONS, MIGRATED, USAGE, "manifest.json", "*.source$"), METADATA),
        **SHARED,
        "*": MIRROR,
    }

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
            member = Member(
                id, path if id in parents else None, _histories(folders[id], reader) if id in folders else []
            )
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
        for member in session.data:
            yield from Reading(member, session, context).events()

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        for id, database, _ in session.data:
            for table in self.tables if database else ():
                yield Rows(database, table, "id" if table in (ROWS, USAGE) else "session_id", "session_id = ?", [id])

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        manifests = (os.path.join(folder, "manifest.json") for _, folder in _folders(store.root, reader))
        return filter(fs.exists, (os.path.join(store.root, _DATABASE), *manifests))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        path = os.path.join(store.root, _DATABASE)
        if not fs.exists(path):
            return None
        return {id for id, parent in _in_database(path, reader)[0].items() if not parent}

    def resume(self, session: Session) -> Resume | None:
        resume = super().resume(session)
        return resume and resume._replace(note="this command is reported, and was not run")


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
    for folder, _ in Finder(reader).find(root, "v2/sessions/*/*/*/*", folders=True):
        if f"{os.sep}." in folder[len(root) :]:
            continue
        label, manifest = os.path.basename(folder), os.path.join(folder, "manifest.json")
        id = _decoded(label.partition("-session_")[2]) or name(reader.settings(manifest).get("sessionId"))
        yield id or label, folder


def _decoded(label: str) -> str | None:
    try:
        id = base64.urlsafe_b64decode(label + "==").decode("ascii")
    except ValueError:
        return None
    return id if id.isprintable() else None


def _histories(folder: str, reader: Reader) -> list[str]:
    finder = Finder(reader)
    return [path for pattern in ("snapshots/*.jsonl", "messages.jsonl") for path, _ in finder.find(folder, pattern)]
