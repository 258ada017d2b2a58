"""A Grok Build root: which folders are sessions, and which are their sub-agents."""

from __future__ import annotations

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...containers import fs
from ...containers.reader import Line, Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at
from ..kit.values import name, string

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

UPDATES, HISTORY, SUMMARY = "updates.jsonl", "chat_history.jsonl", "summary.json"
LOG, REWIND_POINTS, CHECKPOINTS = "prompt_history.jsonl", "rewind_points.jsonl", "compaction_checkpoints"


class Parts(NamedTuple):
    """A session's `data`."""

    group: str
    folder: str | None
    agents: list[str]
    """The folders of its sub-agents, at any depth."""
    logged: dict[str, list[Line]]
    """Its lines in each prompt log."""


class GrokBuild(Adapter):
    def recognises(self, root: str) -> bool:
        sessions = os.path.join(root, "sessions")
        if os.path.basename(root) == ".grok":
            return fs.is_folder(sessions)
        groups = Reader().listing(sessions).folders
        return any(is_encoded_path(group) or fs.exists(os.path.join(sessions, group, ".cwd")) for group in groups)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        top = os.path.join(store.root, "sessions")
        groups = [os.path.join(top, group) for group in reader.listing(top).folders]
        folders = [os.path.join(group, id) for group in groups for id in reader.listing(group).folders]
        parents, logged = _parents(folders, reader), _logged(groups, reader)
        own: list[tuple[str, str]] = []
        agents: dict[str, list[str]] = defaultdict(list)
        for folder in folders:
            id = os.path.basename(folder)
            if id in parents:
                agents[_ancestor(id, parents)].append(folder)
            elif transcript(folder):
                own.append((id, folder))
        for id, folder in own:
            yield _session(store, id, Parts(os.path.dirname(folder), folder, agents.get(id, []), logged.get(id, {})))
        for id in sorted((agents.keys() | logged.keys() - parents.keys()) - {id for id, _ in own}):
            children, lines = agents.get(id, []), logged.get(id, {})
            yield _session(store, id, Parts(os.path.dirname([*lines, *children][0]), None, children, lines))

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        parts: Parts = session.data
        yield from (log for log in parts.logged if log not in session.files)
        for folder in filter(None, (parts.folder, *parts.agents)):
            yield from filter(fs.exists, [os.path.join(folder, REWIND_POINTS)])
            yield from reader.walk(os.path.join(folder, CHECKPOINTS))
            yield from (path for path in reader.walk(os.path.join(folder, "subagents")) if path.endswith("meta.json"))

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        top = os.path.join(store.root, "sessions")
        return filter(fs.exists, (os.path.join(top, group, LOG) for group in reader.listing(top).folders))

    def verbatim(self, session: Session) -> bool:
        """Text is stored in chunks, which can end inside a word."""
        return False

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        return Resume(("grok", "--resume", session.id), pointing_at(root, "GROK_HOME", "~/.grok"))


def is_encoded_path(group: str) -> bool:
    return group.startswith(("%2F", "%5C")) or group[1:].startswith("%3A")


def transcript(folder: str) -> str | None:
    """The event log, or failing that the model's context. An unused session has an empty log."""
    for file in (UPDATES, HISTORY):
        path = os.path.join(folder, file)
        status = fs.status(path)
        if (status.st_size or not stat.S_ISREG(status.st_mode)) if status else fs.exists(path):
            return path
    return None


def _session(store: Store, id: str, parts: Parts) -> Session:
    files = []
    for folder in filter(None, (parts.folder, *parts.agents)):
        wanted = (transcript(folder), os.path.join(folder, SUMMARY), os.path.join(folder, "prompt_context.json"))
        files += [path for path in wanted[: 3 if folder == parts.folder else 2] if path and fs.exists(path)]
    files = files if parts.folder else [*parts.logged, *files]
    files += filter(fs.exists, [os.path.join(parts.group, ".cwd")])
    stamp = [tuple(line) for lines in parts.logged.values() for line in lines]
    return Session(store, id, (files or parts.agents)[0], files, gone=not parts.folder, stamp=stamp, data=parts)


def _parents(folders: list[str], reader: Reader) -> dict[str, str]:
    """Each sub-agent's parent. The child's summary says, or the parent's marker; an orphan is its own parent."""
    parents = {}
    for folder in folders:
        id, summary = os.path.basename(folder), Reader().settings(os.path.join(folder, SUMMARY))
        if string(summary.get("session_kind")).startswith("subagent"):
            parents[id] = name(summary.get("parent_session_id")) or id
    for folder in folders:
        for child in reader.listing(os.path.join(folder, "subagents")).folders:
            parents[child] = os.path.basename(folder)
    return parents


def _ancestor(id: str, parents: dict[str, str]) -> str:
    seen = set()
    while id in parents and id not in seen:
        seen.add(id)
        id = parents[id]
    return id


def _logged(groups: list[str], reader: Reader) -> dict[str, dict[str, list[Line]]]:
    found: dict[str, dict[str, list[Line]]] = {}
    for log in filter(fs.exists, (os.path.join(group, LOG) for group in groups)):
        for data, cite in reader.jsonl(log, lambda data: "prompt" in data):
            if id := name(data.get("session_id")):
                lines = found.setdefault(id, {}).setdefault(log, [])
                if not lines or lines[-1].number != cite.line:
                    lines.append(Line(cite.line, cite.offset))
    return found
