"""A Cline data folder: a folder for each session, and the databases beside them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit import unfiled
from ..kit.adapter import Adapter, Rows
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR
from ..kit.overrides import pointing_at
from ..kit.patterns import Finder

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

MESSAGES = ".messages.json"
_HUB_EVENTS = "(event = 'run.aborted' OR event GLOB 'approval.*' OR event GLOB 'assistant.*')"
_WITH_SUB_AGENTS = "session_id = ? OR session_id > ? || '__' AND session_id < ? || '_`'"


class Cline(Adapter):
    tables = {"sessions": None, "hub_events": _HUB_EVENTS}
    command_output = "(.*)"
    excluded = {
        **dict.fromkeys(("*.system_prompt", "*.metadata.systemPrompt", "*.metadata_json.systemPrompt"), BUILTIN),
        "*[image].data": MEDIA,
        **dict.fromkeys(("*.prompt$", "*.title$", "*[tool_result].content", "*.payload"), MIRROR),
        **dict.fromkeys(
            ("*.content[text].text", "*[tool_use].input", "*.metadata.summary", "*.metadata.details"), MIRROR
        ),
        **dict.fromkeys(
            ("*.metadata", "*.modelInfo", "*.origin", "*.content.name", "sessions", "hub_events"), METADATA
        ),
        **{
            f"*.json.{key}$": METADATA
            for key in ("source", "agent", "taskType", "team_name", "*_root", "*_path", "source_*")
        },
    }
    not_conversation = (
        "{cache,checkpoint-scratch,connectors,locks,logs,settings,teams,workspaces}", "{globalState,secrets}.json",
        "db/{connectors,cron,hub-runs,session-search,tasks,teams}*", "{tasks,state,checkpoints}",
    )  # fmt: skip

    def recognises(self, root: str) -> bool:
        folder = _sessions_folder(root)
        if folder != root and (".cline" in root or fs.exists(_index(root))):
            return True
        return any(fs.exists(os.path.join(folder, id, id + MESSAGES)) for id in Reader().listing(folder).folders)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        parent, index = _sessions_folder(store.root), _index(store.root)
        ids = dict.fromkeys(reader.listing(parent).folders)
        files: dict[str, list[str]] = {}
        for id in ids:
            owner = id.partition("__")[0]  # a sub-agent may have a folder of its own
            names = reader.listing(os.path.join(parent, id)).files
            own = (name for name in names if name.endswith((MESSAGES, ".compaction.json")) or name == f"{id}.json")
            files.setdefault(owner if owner in ids else id, []).extend(os.path.join(parent, id, name) for name in own)
        for id, paths in files.items():
            stem = os.path.join(parent, id, id)
            if paths:
                gone = stem + MESSAGES not in paths
                yield Session(store, id, paths[0] if gone else stem + MESSAGES, paths, gone=gone, data=stem)
        for id, prompt in _indexed(index, reader).items():
            if prompt and not files.get(id):
                yield Session(store, id, index, (index, index + "-wal"), gone=True, size=len(str(prompt)))
        yield from unfiled.sessions(store, [_input_log(store.root)], [parent, index, index + "-wal"])

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .thread import Messages

        thread = Messages(session, context)
        if session.id != unfiled.ID:
            return thread.whole(self.rows(session, context))
        for r in map(thread.at, context.jsonl(session.path)):
            thread.time = None  # each save gives all the entries its own time
            thread.logged(r.string("prompt"))
        others = [other for other in self.sessions(session.store, Reader(self.tables)) if other.id != unfiled.ID]
        return unfiled.not_held(thread.drain(), self, sorted(others, key=lambda other: other.id, reverse=True))

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        yield Rows(_index(session.store.root), "sessions", "session_id", _WITH_SUB_AGENTS, [session.id] * 3)
        for log in _hub_logs(session.store.root, reader):
            yield Rows(log, "hub_events", "sequence", f"session_id = ? AND {_HUB_EVENTS}", [session.id])

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (_index(store.root), _input_log(store.root), *_hub_logs(store.root, reader)))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        index = _index(store.root)
        return set(_indexed(index, reader)) if fs.exists(index) else None

    def resume(self, session: Session) -> Resume | None:
        data = _data(session.store.root)
        variable = "CLINE_SESSION_DATA_DIR" if _sessions_folder(data) == data else "CLINE_DATA_DIR"
        environment = pointing_at(data, variable, "~/.cline/data")
        return None if session.gone else Resume(("cline", "--id", session.id), environment)


def _data(root: str) -> str:
    """A root is the data folder, the folder above it, or the folder of sessions."""
    inner = os.path.join(root, "data")
    return inner if fs.is_folder(os.path.join(inner, "sessions")) else root


def _sessions_folder(root: str) -> str:
    folder = os.path.join(_data(root), "sessions")
    return folder if fs.is_folder(folder) else root


def _index(root: str) -> str:
    return os.path.join(_data(root), "db", "sessions.db")


def _input_log(root: str) -> str:
    return os.path.join(_data(root), "cache", "user_input_history.jsonl")


def _hub_logs(root: str, reader: Reader) -> list[str]:
    """The background daemon's event logs."""
    return [path for path, _ in Finder(reader).find(_data(root), "db/hub-events*.db")]


def _indexed(index: str, reader: Reader) -> dict[str, Any]:
    """The first prompt of each top-level session in the index."""
    database = reader.database(index) if fs.exists(index) else None
    query = "SELECT session_id, prompt FROM sessions WHERE NOT coalesce(is_subagent, 0)"
    rows = database.rows(query) if database and "sessions" in database.tables else ()
    return {id: prompt for id, prompt in rows if id and isinstance(id, str)}
