"""A Qoder root: its sessions, and the desktop application's word on which are archived. Or the editor's database."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..claude_code.folders import ProjectFolders, first_value, is_named_by
from ..claude_code.store import ClaudeCode
from ..kit.adapter import Rows
from ..kit.exclusions import METADATA, MIRROR
from ..kit.files import NO_PARTS
from ..kit.overrides import pointing_at
from . import APP_DATA, editor

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context
    from ..kit.thread import Thread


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
_TASK_LOG = ".session.execution"


class Qoder(ProjectFolders):
    tables = dict.fromkeys(("chat_sessions", *editor.TABLES))
    join_markers = ClaudeCode.join_markers
    transcripts = (*ProjectFolders.transcripts, "projects/{id}.jsonl", "projects/*/transcript/{id}.jsonl")
    subagents = (*ProjectFolders.subagents, f"projects/*/transcript/{{id}}{_TASK_LOG}.jsonl")
    metadata = ("projects/*/{id}-session.json", "projects/{id}-session.json")
    not_conversation = (
        *ProjectFolders.not_conversation,
        "{external-commands,extensions,feedback_last_submit,installation_id,policies,shared_client,transport}",
        "tmp/bin",
    )
    excluded = {
        **editor.EXCLUDED,
        "*-session.json.title": MIRROR,
        **dict.fromkeys(("*-session.json", "workspace-directories", "runtime-config", "session_meta"), METADATA),
        **dict.fromkeys(("user.humanInput", "assistant.error*"), MIRROR),
        **ClaudeCode.excluded,
    }

    def recognises(self, root: str) -> bool:
        spelled = root.replace(os.sep, "/")
        if not fs.is_folder(os.path.join(root, "projects")):
            return _is_database(root)
        named = is_named_by(root, *(edition.variable for edition in _EDITIONS.values()))
        return named or spelled.endswith(_USUAL_ROOTS) or super().recognises(root)

    def is_own(self, first: dict[str, Any]) -> bool:
        kind = first.get("type")
        marked = kind in ("workspace-directories", "runtime-config", "active-leaf") or "humanInput" in first
        return marked or kind == "session_meta" and "uuid" in first

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        return None if name == "transcript" or name.endswith(_TASK_LOG) else super().session_id(store, name, transcript)

    def owner(self, path: str, name: str, reader: Reader) -> str:
        """The editor's log of a task is a sub-agent of the session that it names."""
        return first_value(path, "sessionId", reader) or name if path.endswith(f"{_TASK_LOG}.jsonl") else name

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        if _is_database(store.root):
            return editor.sessions(store, reader)
        found, put_away = list(super().sessions(store, reader)), _put_away(store, reader)
        for session in found:
            session.archived = session.archived or session.id in put_away
        return found

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        """A transcript has the text that the editor's database encrypts."""
        if all(copy.gone for copy in copies):
            return list(copies)
        return [Session(c.store, c.id, c.path, gone=True, data=NO_PARTS) if _is_database(c.path) else c for c in copies]

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        return editor.rows(session) if _is_database(session.path) else ()

    def main_thread(self, session: Session, context: Context) -> Thread:
        from .transcript import QoderTranscript

        return QoderTranscript(session, context)

    def threads(self, main: Thread) -> Iterator[Event]:
        from .transcript import threads

        return editor.events(main) if _is_database(main.session.path) else threads(self, main)

    def resume(self, session: Session) -> Resume | None:
        edition, root = _EDITIONS[session.store.harness.name], session.store.root
        if session.gone or os.path.basename(os.path.dirname(session.path)) == "transcript":
            return None
        env = pointing_at(root, edition.variable, f"~/{edition.folder}")
        return Resume((edition.command, "--resume", session.id), env)


def _is_database(path: str) -> bool:
    return path.replace(os.sep, "/").endswith("/cache/db/local.db")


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
