"""A Claude Code root: its sessions, its archives, its settings and its running processes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal

from ...containers import fs
from ...containers.reader import Reader
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Retention, Session, Store
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at
from ..kit.values import integer, number, obj, objects, string
from . import layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_REGISTRY = "history-sources.json"


class ClaudeCode(Adapter):
    imitated = True
    seams = (b"<pasted_content id=",)

    def recognises(self, root: str) -> bool:
        projects = os.path.join(root, "projects")
        if not fs.is_folder(projects):
            first = next(Reader().jsonl(os.path.join(root, layout.LOG)), None)
            return first is not None and "pastedContents" in first.data
        if ".claude" in root:
            return True
        slugs = Reader().listing(projects).folders
        return not slugs or any(name.endswith(".jsonl") for slug in slugs for name in _files(projects, slug))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return layout.sessions(store, reader)

    def loose(self, store: Store, path: str) -> Session | None:
        first = (record.data for record in islice(Reader().jsonl(path), 50))
        ours = next((data for data in first if "isSidechain" in data and "userType" in data), None)
        if ours is None or not string(ours.get("sessionId")):
            return None
        return Session(store, ours["sessionId"], path, data=layout.NO_PARTS)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        if scope.history_sources:
            registry = os.path.abspath(os.path.expanduser(scope.history_sources))
        else:
            registry = os.path.join(os.path.expanduser("~"), ".claude", _REGISTRY)
            if scope.homes or not os.path.lexists(registry):
                return []
        from .history_sources import archives

        active = {os.path.realpath(store.root) for store in found if not store.archive}
        return [Store(harness, root, label, archive=True) for label, root in archives(registry, active, reader)]

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        parts: layout.Parts = session.data
        root = session.store.root
        for folder in parts.folders:
            yield from (path for path in reader.walk(folder) if path not in session.files)
        for folder in parts.backups:
            yield from reader.walk(folder)
        if parts.logged and not session.gone:
            yield os.path.join(root, layout.LOG)
        elif parts.logged:
            from .prompt_log import pastes

            yield from pastes(session)

    def verbatim(self, session: Session) -> bool:
        return not session.gone  # pastes are put back into logged prompts, which are few and quickly read

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        log = os.path.join(store.root, layout.LOG)
        return [*([log] if fs.exists(log) else []), *reader.walk(os.path.join(store.root, "paste-cache"))]

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        projects = os.path.join(store.root, "projects")
        paths = (os.path.join(projects, slug, "sessions-index.json") for slug in reader.listing(projects).folders)
        indexes = [reader.settings(path) for path in paths if fs.exists(path)]
        ids = {string(entry.get("sessionId")) for index in indexes for entry in objects(index.get("entries"))}
        return ids - {""} if indexes else None

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        settings = os.path.join(store.root, "settings.json")
        days = number(reader.settings(settings).get("cleanupPeriodDays"))
        return Retention(30, "the default") if days is None else Retention(days, f"cleanupPeriodDays in {settings}")

    def live(self, session: Session, reader: Reader) -> Literal["running", "awaiting_user"] | None:
        """sessions/<pid>.json outlives a kill, so the process must be there, and have started when the file says."""
        folder = os.path.join(session.store.root, "sessions")
        for name in () if session.store.archive else reader.listing(folder).files:
            if re.fullmatch(r"\d+\.json", name):
                state = obj(Reader().settings(os.path.join(folder, name)))
                if state.get("sessionId") == session.id and state.get("status") in ("busy", "waiting"):
                    from ...base.processes import is_alive

                    if is_alive(
                        integer(state.get("pid")), string(state.get("procStart")), number(state.get("startedAt"))
                    ):
                        return "running" if state["status"] == "busy" else "awaiting_user"
        return None

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        return Resume(("claude", "--resume", session.id), pointing_at(root, "CLAUDE_CONFIG_DIR", "~/.claude"))


def _files(*parts: str) -> list[str]:
    return Reader().listing(os.path.join(*parts)).files
