"""The roots of the three products: which product owns one, and the sessions in it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Retention, Session, Store
from ..claude_code import layout
from ..kit.overrides import pointing_at
from ..kit.project_folders import ProjectFolders, holds, is_named_by, lone_session, transcripts
from ..kit.values import name, number
from . import OLD_WINDOWS_USERS, editor_layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_INDEX = "workbuddy.db"
_FOLDERS = {".codebuddy": "codebuddy", ".workbuddy-ai": "workbuddy", ".workbuddy": "workbuddy-cn"}
_VARIABLES = {"WORKBUDDY_CONFIG_DIR": "workbuddy", "CODEBUDDY_CONFIG_DIR": "codebuddy"}
_OWN_TYPES = ("message", "function_call", "function_call_result", "reasoning")


class _Engine(ProjectFolders):
    product = ""

    def recognises(self, root: str) -> bool:
        if not fs.is_folder(os.path.join(root, "projects")) and not fs.exists(os.path.join(root, _INDEX)):
            return False
        owner = _owner(root)
        return owner == self.product if owner else holds(root, _is_own)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        yield from (session for session in layout.sessions(store, reader) if session.id != "journal")
        cloud = os.path.join(store.root, "projects", "cloud")
        for account in reader.listing(cloud).folders:
            for id, path in transcripts(os.path.join(cloud, account), reader):
                if id != "journal":
                    yield lone_session(store, id, path)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def verbatim(self, session: Session) -> bool:
        """Arguments are JSON inside a string, so their escapes are doubled."""
        return False


class WorkBuddy(_Engine):
    product = "workbuddy"
    tables = {"sessions": None}

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        rows = _index(store, reader) or {}
        for session in super().sessions(store, reader):
            if row := rows.get(session.id):
                session.archived = session.archived or row["archived"] or row["deleted"]
                session.stamp = row
            yield session

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        yield from super().events(session, context)
        if isinstance(row := session.stamp, dict):
            context.facts.title = row["title"] or context.facts.title
            context.facts.cwd = context.facts.cwd or row["cwd"]
            if row["deleted"]:
                context.facts.extra["deleted_in_application"] = True

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, [os.path.join(store.root, _INDEX)])

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        rows = _index(store, reader)
        return None if rows is None else set(rows)


class WorkBuddyChina(WorkBuddy):
    product = "workbuddy-cn"

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        variable, *parts = OLD_WINDOWS_USERS.split("/")
        if scope.homes or not (base := os.environ.get(variable[1:])):
            return []
        users = os.path.join(base, *parts)
        roots = (os.path.join(users, user, ".workbuddy") for user in reader.listing(users).folders)
        return [Store(harness, root) for root in roots if self.recognises(root)]


class CodeBuddy(_Engine):
    """The command line, the editor's history and the desktop application: three stores that share only a name."""

    product = "codebuddy"
    tables = {"ItemTable": editor_layout.SESSION_ROWS}

    def recognises(self, root: str) -> bool:
        return super().recognises(root) or editor_layout.recognises(root)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return super().sessions(store, reader) if _is_cli(store) else editor_layout.sessions(store, reader)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if _is_cli(session.store):
            return super().events(session, context)
        from .editor import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return super().side_files(session, reader) if _is_cli(session.store) else ()

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return () if _is_cli(store) else editor_layout.indexes(store.root, reader)

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        if not _is_cli(store):
            return None
        settings = os.path.join(store.root, "settings.json")
        days = number(reader.settings(settings).get("cleanupPeriodDays"))
        return Retention(30, "the default") if days is None else Retention(days, f"cleanupPeriodDays in {settings}")

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        env = pointing_at(root, "CODEBUDDY_CONFIG_DIR", "~/.codebuddy")
        command = Resume(("codebuddy", "--resume", session.id), env)
        return command if _is_cli(session.store) else None


def _is_cli(store: Store) -> bool:
    return fs.is_folder(os.path.join(store.root, "projects"))


def _is_own(data: dict[str, Any]) -> bool:
    return data.get("type") in _OWN_TYPES and ("providerData" in data or "role" in data and "sessionId" in data)


def _owner(root: str) -> str | None:
    """The product that a root belongs to, by its name, its index or the variable that names it."""
    if owner := _FOLDERS.get(os.path.basename(root)):
        return owner
    if fs.exists(index := os.path.join(root, _INDEX)):
        database = Reader(WorkBuddy.tables).database(index)
        return "workbuddy" if database and "visibility" in database.columns("sessions") else "workbuddy-cn"
    return next((owner for variable, owner in _VARIABLES.items() if is_named_by(root, variable)), None)


def _index(store: Store, reader: Reader) -> dict[str, dict[str, Any]] | None:
    path = os.path.join(store.root, _INDEX)
    database = reader.database(path) if fs.exists(path) else None
    if database is None:
        return None
    if "id" not in database.columns("sessions"):
        reader.note(path, "it has no sessions table of a known shape, so titles and archive state are unknown", "index")
        return None
    return {
        str(row["id"]): {
            "title": name(row.get("custom_title")) or name(row.get("title")),
            "cwd": name(row.get("cwd")),
            "archived": row.get("status") == "archived",
            "deleted": (number(row.get("deleted_at")) or 0) > 0,  # -1 means never
        }
        for row in map(dict, database.rows("SELECT * FROM sessions"))
    }
