"""A Kimi Code root: its sessions, their side files and its index."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at
from ..kit.values import name

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

MAIN, WIRE, STATE, BACKUPS = "main", "wire.jsonl", "state.json", "file-history"
INDEX, _LOGS = "session_index.jsonl", "user-history"


class InputLog(NamedTuple):
    """The `data` of the remains that stand for a project's input log."""

    cwd: str | None
    sessions: tuple[str, ...]
    """The folders of the project's sessions."""


class KimiCode(Adapter):
    """A session's `data` is its folder, or an InputLog."""

    def recognises(self, root: str) -> bool:
        sessions = os.path.join(root, "sessions")
        if not fs.is_folder(sessions):
            return False
        if os.path.basename(root) == ".kimi-code":
            return True
        first = next(Reader().jsonl(os.path.join(root, INDEX)), None)
        indexed = first is not None and "sessionDir" in first.data
        return indexed or any(folder.startswith("wd_") for folder in Reader().listing(sessions).folders)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        top = os.path.join(store.root, "sessions")
        projects = []
        for project in _visible(top, reader):
            found = [session for folder in _visible(project, reader) if (session := _session(store, folder, reader))]
            projects.append(found)
            yield from found
        yield from _input_logs(store, projects, reader)

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        """A logged prompt is accounted for by a session in any copy of the store."""
        if isinstance(copies[0].data, InputLog):
            folders = tuple(dict.fromkeys(folder for copy in copies for folder in copy.data.sessions))
            for copy in copies:
                copy.data = copy.data._replace(sessions=folders)
        return list(copies)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from . import input_log
        from .session import events

        return input_log.events(session, context) if isinstance(session.data, InputLog) else events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        for folder in () if isinstance(session.data, InputLog) else agent_folders(session.data, reader).values():
            yield from reader.walk(os.path.join(folder, BACKUPS))
            yield from spill_files(folder, reader)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        index = os.path.join(store.root, INDEX)
        return [*([index] if fs.exists(index) else []), *reader.walk(os.path.join(store.root, _LOGS))]

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        index = os.path.join(store.root, INDEX)
        if not fs.exists(index):
            return None
        entries = {name(data.get("sessionId")): data for data, _ in reader.jsonl(index)}
        return {id for id, entry in entries.items() if id and entry.get("deleted") is not True}

    def resume(self, session: Session) -> Resume | None:
        if isinstance(session.data, InputLog):
            return None
        root = session.store.root
        return Resume(("kimi", "--session", session.id), pointing_at(root, "KIMI_CODE_HOME", "~/.kimi-code"))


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


def _visible(folder: str, reader: Reader) -> list[str]:
    return [os.path.join(folder, entry) for entry in reader.listing(folder).folders if not entry.startswith(".")]


def log_name(cwd: str) -> str:
    import hashlib

    return hashlib.md5(cwd.encode("utf-8", "replace"), usedforsecurity=False).hexdigest() + ".jsonl"


def _input_logs(store: Store, projects: list[list[Session]], reader: Reader) -> Iterator[Session]:
    """Each log as remains, which are empty, and so not listed, while the project's sessions hold all its prompts."""
    folder = os.path.join(store.root, _LOGS)
    logs: dict[str, list[Session]] = {file: [] for file in reader.listing(folder).files if file.endswith(".jsonl")}
    cwds, unplaced = {}, []
    for sessions in projects if logs else ():
        states = (Reader().settings(os.path.join(session.data, STATE)) for session in sessions)
        cwd = next(filter(None, (name(state.get("cwd")) or name(state.get("workDir")) for state in states)), None)
        if cwd is None:
            unplaced += sessions
        elif (file := log_name(cwd)) in logs:
            cwds[file] = cwd
            logs[file] += sessions
    for file, placed in logs.items():
        sessions, path = placed + unplaced, os.path.join(folder, file)
        stamp = [len(sessions), sum(status.st_size for each in sessions if (status := fs.status(each.path)))]
        log = InputLog(cwds.get(file), tuple(session.data for session in sessions))
        id = f"input-{file.removesuffix('.jsonl')}"
        yield Session(store, id, path, gone=True, stamp=stamp, size=_size(path), data=log)


def _size(path: str) -> int:
    status = fs.status(path)
    return status.st_size if status else 0
