"""The roots of the three products: which product owns one, and the sessions in it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import RowCite
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Retention, Session, Store
from ..claude_code.folders import ProjectFolders, is_named_by
from ..kit.adapter import Rows
from ..kit.exclusions import METADATA, MIRROR
from ..kit.files import Mention
from ..kit.values import name, number
from . import OLD_WINDOWS_USERS, editor_layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context
    from ..kit.thread import Thread

_INDEX = "workbuddy.db"
_FOLDERS = {".codebuddy": "codebuddy", ".workbuddy-ai": "workbuddy", ".workbuddy": "workbuddy-cn"}
_VARIABLES = {"WORKBUDDY_CONFIG_DIR": "workbuddy", "CODEBUDDY_CONFIG_DIR": "codebuddy"}
_OWN_TYPES = ("message", "function_call", "function_call_result", "reasoning")


class _Engine(ProjectFolders):
    product = ""
    transcripts = (*ProjectFolders.transcripts, "projects/cloud/*/{id}.jsonl")
    metadata = ("projects/*/{id}.meta.json",)
    not_conversation = (
        *ProjectFolders.not_conversation,
        "{blobs,code-ratio,local_storage,traces}",
        "User/{settings.json,keybindings.json,snippets}",  # the desktop application
        "{Cache,CachedData,CachedExtensionVSIXs,Code Cache,Cookies*,Crashpad,GPUCache,Network,Service Worker}",
    )
    excluded = {
        **ProjectFolders.excluded,
        **dict.fromkeys(("session-meta", "model-usage", "credit-usage", "turn-metrics"), METADATA),
        **dict.fromkeys(("*.providerData.toolResult", "*.providerData.error", "summary", "*.content"), MIRROR),
        **dict.fromkeys(("function_call.arguments", "function_call_result.output"), MIRROR),
        **dict.fromkeys(("*.providerData", "function_call*.name"), METADATA),
        **dict.fromkeys(("sessions.title", "sessions.custom_title", "ItemTable.value.title", "*.name"), MIRROR),
        **dict.fromkeys(("sessions", "ItemTable", "index.json", "*.extra"), METADATA),
    }

    def recognises(self, root: str) -> bool:
        if not fs.is_folder(os.path.join(root, "projects")) and not fs.exists(os.path.join(root, _INDEX)):
            return False
        owner = _owner(root)
        return owner == self.product if owner else super().recognises(root)

    def is_own(self, first: dict[str, Any]) -> bool:
        return first.get("type") in _OWN_TYPES and ("providerData" in first or "role" in first and "sessionId" in first)

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        is_account = transcript is None and fs.is_folder(os.path.join(store.root, "projects", "cloud", name))
        return None if is_account else super().session_id(store, name, transcript)

    def main_thread(self, session: Session, context: Context) -> Thread:
        from .transcript import Transcript

        return Transcript(session, context)

    def threads(self, main: Thread) -> Iterator[Event]:
        from .transcript import threads

        return threads(self, main)

    def verbatim(self, session: Session) -> bool:
        """Arguments are JSON inside a string, so their escapes are doubled."""
        return False


class WorkBuddy(_Engine):
    """Adds workbuddy.db, which has each session's title and archive state."""

    product = "workbuddy"
    tables = {"sessions": None}
    shared = (*_Engine.shared, _INDEX)

    def sessions(self, store: Store, reader: Reader) -> Iterator[Session]:
        for session in super().sessions(store, reader):
            rows = [dict(mention.keys) for mention in session.data.mentions if mention.path.endswith(_INDEX)]
            session.archived = session.archived or any(row["archived"] or row["deleted"] for row in rows)
            yield session

    def mentions(self, store: Store, reader: Reader) -> Iterator[tuple[str, Mention]]:
        yield from super().mentions(store, reader)
        for id, row in (_index(store, reader) or {}).items():
            yield id, Mention(os.path.join(store.root, _INDEX), tuple(row.items()))

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        indexes = (mention.path for mention in session.data.mentions if mention.path.endswith(_INDEX))
        return [Rows(path, "sessions", "id", "id = ?", (session.id,)) for path in indexes]

    def recall(self, thread: Thread, mention: Mention) -> None:
        if not mention.path.endswith(_INDEX):
            super().recall(thread, mention)
            return
        from ...containers.sqlite import stored_bytes

        row = dict(mention.keys)
        thread.describe(cwd=row["cwd"])
        for rank, column in enumerate(("title", "custom_title"), 3):
            if title := row[column]:
                thread.time = None
                thread.cite = RowCite(
                    fs.stored(mention.path), "sessions", "id", thread.session.id, column, stored_bytes(title)
                )
                thread.title(title, rank=rank)
        for time in row["times"] if thread.session.gone else ():
            thread.saw(time)
        if row["deleted"]:
            thread.facts.extra["deleted_in_application"] = True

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
    resume_command, root_variable = ("codebuddy", "--resume", "{id}"), ("CODEBUDDY_CONFIG_DIR", "~/.codebuddy")

    def recognises(self, root: str) -> bool:
        return super().recognises(root) or editor_layout.recognises(root)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return super().sessions(store, reader) if _is_cli(store) else editor_layout.sessions(store, reader)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if _is_cli(session.store):
            return super().events(session, context)
        from .editor import events

        return events(session, context)

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        indexes = (mention.path for mention in session.data.mentions if mention.path.endswith(".vscdb"))
        return [Rows(path, "ItemTable", "key", "key = ?", (f"session:{session.id}",)) for path in indexes]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return super().shared_files(store, reader) if _is_cli(store) else editor_layout.indexes(store.root, reader)

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        return self.retention_setting(store, reader) if _is_cli(store) else None

    def resume(self, session: Session) -> Resume | None:
        return super().resume(session) if _is_cli(session.store) else None


def _is_cli(store: Store) -> bool:
    return fs.is_folder(os.path.join(store.root, "projects"))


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
            **{column: name(row.get(column)) for column in ("title", "custom_title", "cwd")},
            "times": (epoch(row.get("created_at")), epoch(row.get("updated_at"))),
            "archived": row.get("status") == "archived",
            "deleted": (number(row.get("deleted_at")) or 0) > 0,  # -1 means never
        }
        for row in map(dict, database.rows("SELECT * FROM sessions"))
    }
