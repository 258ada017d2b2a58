"""A Kimi Code root: its sessions, their side files and its index."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from _core.adapters.values import name
from _core.containers import fs
from _core.containers.reader import Reader
from _core.stores import Adapter, Resume, Session, Store

if TYPE_CHECKING:
    from _core.adapters.context import Context
    from _core.events import Event

MAIN, WIRE, STATE, BACKUPS = "main", "wire.jsonl", "state.json", "file-history"
_INDEX = "session_index.jsonl"


class KimiCode(Adapter):
    """A session's `data` is its folder."""

    def recognises(self, root: str) -> bool:
        sessions = os.path.join(root, "sessions")
        if not fs.is_folder(sessions):
            return False
        if os.path.basename(root) == ".kimi-code":
            return True
        first = next(Reader().jsonl(os.path.join(root, _INDEX)), None)
        indexed = first is not None and "sessionDir" in first.data
        return indexed or any(folder.startswith("wd_") for folder in Reader().listing(sessions).folders)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        top = os.path.join(store.root, "sessions")
        for project in reader.listing(top).folders:
            for id in () if project.startswith(".") else reader.listing(os.path.join(top, project)).folders:
                if not id.startswith(".") and (session := _session(store, os.path.join(top, project, id), reader)):
                    yield session

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from _core.adapters.kimi_code.session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        for folder in agent_folders(session.data, reader).values():
            yield from reader.walk(os.path.join(folder, BACKUPS))
            yield from spill_files(folder, reader)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        index = os.path.join(store.root, _INDEX)
        return [*([index] if fs.exists(index) else []), *reader.walk(os.path.join(store.root, "user-history"))]

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        index = os.path.join(store.root, _INDEX)
        if not fs.exists(index):
            return None
        entries = {name(data.get("sessionId")): data for data, _ in reader.jsonl(index)}
        return {id for id, entry in entries.items() if id and entry.get("deleted") is not True}

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        usual = os.path.realpath(root) == os.path.realpath(os.path.expanduser("~/.kimi-code"))
        return Resume(("kimi", "--session", session.id), {} if usual else {"KIMI_CODE_HOME": root})


def agent_folders(session_folder: str, reader: Reader) -> dict[str, str]:
    """By agent id, in the order in which the agents were started."""
    top = os.path.join(session_folder, "agents")
    ids = sorted(reader.listing(top).folders, key=lambda id: (id != MAIN, len(id), id))
    return {id: os.path.join(top, id) for id in ids}


def spill_files(agent_folder: str, reader: Reader) -> list[str]:
    logs = (path for path in reader.walk(os.path.join(agent_folder, "tasks")) if not path.endswith(".json"))
    return [*logs, *reader.walk(os.path.join(agent_folder, "tool-results"))]


def _session(store: Store, folder: str, reader: Reader) -> Session | None:
    """Without a main wire, a folder is a session only if something of a conversation is left in it."""
    id, state = os.path.basename(folder), os.path.join(folder, STATE)
    agents = agent_folders(folder, reader)
    files = [path for path in (*(os.path.join(agent, WIRE) for agent in agents.values()), state) if fs.exists(path)]
    main = os.path.join(folder, "agents", MAIN, WIRE)
    if main in files:
        return Session(store, id, main, files, data=folder)
    kept = (reader.walk(os.path.join(agent, BACKUPS)) or spill_files(agent, reader) for agent in agents.values())
    if set(files) - {state} or any(kept) or name(reader.settings(state).get("lastPrompt")):
        return Session(store, id, files[-1] if files else folder, files, gone=True, data=folder)
    return None
