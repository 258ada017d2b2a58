"""A Qoder root: its sessions, and the desktop application's word on which are archived."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..claude_code import layout
from ..claude_code.store import ClaudeCode
from ..kit.overrides import pointing_at
from ..kit.project_folders import ProjectFolders, holds, is_named_by, lone_session, transcripts
from . import APP_DATA, EDITOR_DATABASE

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context


class _Edition(NamedTuple):
    folder: str
    variable: str
    command: str
    applications: tuple[str, ...]


_EDITIONS = {
    "qoder": _Edition(".qoder", "QODER_CONFIG_DIR", "qodercli", ("com.qoder.app.stable",)),
    "qoder-cn": _Edition(".qoder-cn", "QODERCN_CONFIG_DIR", "qoderclicn", ("com.qodercn.app.stable", "QoderCN")),
}
_USUAL_ROOTS = ("/.qoder", "/.qoder-cn", "/.qoderwork", "/SharedClientCache/cli")
_OWN_TYPES = ("workspace-directories", "runtime-config", "active-leaf")
_TASK_LOG = ".session.execution"


class Qoder(ProjectFolders):
    tables = {"chat_sessions": None}
    seams = ClaudeCode.seams

    def recognises(self, root: str) -> bool:
        spelled = root.replace(os.sep, "/")
        if not fs.is_folder(os.path.join(root, "projects")):
            return spelled.endswith(EDITOR_DATABASE)
        named = is_named_by(root, *(edition.variable for edition in _EDITIONS.values()))
        return named or spelled.endswith(_USUAL_ROOTS) or holds(root, _is_own)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        if not fs.is_folder(store.root):
            reader.gap(store.root, "the Qoder editor's own chat database is not read: how it stores text is not known")
            return
        put_away = _put_away(store, reader)
        for session in _sessions(store, reader):
            session.archived = session.archived or session.id in put_away
            if fs.exists(settings := settings_path(session)):
                session.files = [*session.files, settings]
            yield session

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def verbatim(self, session: Session) -> bool:
        return not session.gone

    def resume(self, session: Session) -> Resume | None:
        edition, root = _EDITIONS[session.store.harness.name], session.store.root
        if os.path.basename(os.path.dirname(session.path)) == "transcript":
            return None
        env = pointing_at(root, edition.variable, f"~/{edition.folder}")
        return Resume((edition.command, "--resume", session.id), env)


def settings_path(session: Session) -> str:
    return os.path.join(os.path.dirname(session.path), f"{session.id}-session.json")


def _is_own(data: dict[str, Any]) -> bool:
    return (
        data.get("type") in _OWN_TYPES or "humanInput" in data or data.get("type") == "session_meta" and "uuid" in data
    )


def _sessions(store: Store, reader: Reader) -> list[Session]:
    projects = os.path.join(store.root, "projects")
    found, logs = list(layout.sessions(store, reader)), []
    editor_folders = (os.path.join(projects, slug, "transcript") for slug in reader.listing(projects).folders)
    for folder in (projects, *editor_folders):
        for stem, path in transcripts(folder, reader):
            if folder != projects and stem.endswith(_TASK_LOG):
                logs.append((stem.removesuffix(_TASK_LOG), path))
            else:
                found.append(lone_session(store, stem, path))
    by_id = {session.id: session for session in found}
    for stem, path in logs:
        ids = (record.data.get("sessionId") for record in islice(Reader().jsonl(path), 1))
        if owner := by_id.get(str(next(ids, None))):
            owner.data = owner.data._replace(agents=[*owner.data.agents, path])
            owner.files = [*owner.files, path]
        else:
            found.append(lone_session(store, stem, path, of_agent=True))
    return found


def _put_away(store: Store, reader: Reader) -> set[str]:
    """The sessions that were archived or deleted in the desktop application."""
    ids: set[str] = set()
    for path in _indexes(store):
        database = reader.database(path) if fs.exists(path) else None
        columns = database.columns("chat_sessions") if database else set()
        tests = {"archived": "archived = 1", "deleted_at": "deleted_at IS NOT NULL"}
        condition = " OR ".join(test for column, test in tests.items() if column in columns)
        if database and condition and "session_id" in columns:
            ids.update(str(row[0]) for row in database.rows(f"SELECT session_id FROM chat_sessions WHERE {condition}"))
        elif database:
            reader.note(path, "it has no chat_sessions table of a known shape, so archive state is unknown", "index")
    return ids


def _indexes(store: Store) -> set[str]:
    """The desktop index lies outside the root, in the application data of the user who owns the root."""
    edition = _EDITIONS[store.harness.name]
    own_home = os.path.expanduser("~")
    home = own_home if is_named_by(store.root, edition.variable) else os.path.dirname(store.root)
    bases = [os.path.join(home, *place.split("/")[1:]) for place in APP_DATA if place[0] == "~"]
    if home == own_home:
        bases += filter(None, (os.environ.get(place[1:]) for place in APP_DATA if place[0] == "$"))
    return {os.path.join(base, folder, "main.sqlite") for base in bases for folder in edition.applications}
