"""A dsh root: one folder for each session, with those of sub-agents beside their parents'."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at
from ..kit.values import integer, items, name, obj, string

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_LOG = re.compile(r"session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd)?")
_TOP_LEVEL = "session-"


class DeepSeek(Adapter):
    def recognises(self, root: str) -> bool:
        if os.path.basename(root) == ".dsh":
            return fs.is_folder(root)
        projects = Reader().listing(os.path.join(root, "sessions")).folders
        encoded = any(project.startswith("--") or project == "_no-cwd" for project in projects)
        return encoded and any(_logs(root, Reader()))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        archived = set(map(string, items(obj(_workspaces(store, reader).get("global")).get("archivedSessionIds"))))
        logs = list(_logs(store.root, reader))
        parents = {id: parent for id, path in logs if not id.startswith(_TOP_LEVEL) and (parent := _delegator(path))}
        agents: dict[str, dict[str, str]] = defaultdict(dict)
        for id, path in logs:
            if (top := _top(id, parents)) != id:
                agents[top][id] = path
        own = [(id, path) for id, path in logs if _top(id, parents) == id]
        for id, path in own:
            children = agents.get(id, {})
            yield Session(store, id, path, [path, *children.values()], archived=id in archived, data=children)
        for id in sorted(agents.keys() - dict(own).keys()):
            files = list(agents[id].values())
            yield Session(store, id, files[0], files, archived=id in archived, gone=True, data=agents[id])
        _report_databases(store.root, reader)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return [path] if fs.exists(path := _index(store)) else []

    def verbatim(self, session: Session) -> bool:
        """A reply that was cut off is stored only as deltas."""
        return False

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        workspaces = obj(obj(_workspaces(store, reader).get("tables")).get("workspaces"))
        ids = {string(id) for workspace in workspaces.values() for id in items(obj(workspace).get("sessionIds"))}
        return ids - {""} if workspaces else None

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        note = "dsh takes no session id: pick the session in the page that this opens"
        return Resume(("dsh", "web"), pointing_at(root, "DSH_HOME", "~/.dsh"), note)


def is_record(data: dict[str, Any]) -> bool:
    return "type" in data and ("seq" in data or "seq0" in data or "createdAt" in data)


def _index(store: Store) -> str:
    return os.path.join(store.root, "storages", "workspace.json")


def _workspaces(store: Store, reader: Reader) -> dict[str, Any]:
    return reader.settings(_index(store))


def _logs(root: str, reader: Reader) -> Iterator[tuple[str, str]]:
    """Each session's id and log. A migration leaves the older generations behind, so only the highest counts."""
    sessions = os.path.join(root, "sessions")
    for project in reader.listing(sessions).folders:
        for encoded in reader.listing(os.path.join(sessions, project)).folders:
            folder = os.path.join(sessions, project, encoded)
            matches = filter(None, map(_LOG.fullmatch, reader.listing(folder).files))
            if newest := max(((int(match[1] or 0), match[0]) for match in matches), default=None):
                id = re.sub(r"~([0-9A-F]{4})", lambda match: chr(int(match[1], 16)), encoded)
                yield id, os.path.join(folder, newest[1])


def _delegator(path: str) -> str | None:
    """The parent of a sub-agent. A fork names a parent too, but is at depth 0."""
    first = next(Reader().jsonl(path, is_record), None)
    header = first.data if first else {}
    delegated = header.get("origin") == "subagent" or integer(header.get("delegationDepth"))
    return name(header.get("parentSession")) if delegated else None


def _top(id: str, parents: dict[str, str]) -> str:
    """The session at the top of a chain of delegations. In a cycle, each stands for itself."""
    top = id
    for _ in range(len(parents) + 1):
        if top not in parents:
            return top
        top = parents[top]
    return id


def _report_databases(root: str, reader: Reader) -> None:
    for folder in (root, os.path.join(root, "sessions")):
        for file in reader.listing(folder).files:
            if re.fullmatch(r"sessions?\.(?:db|sqlite3?)", file):
                reader.gap(
                    os.path.join(folder, file), "dsh's optional SQLite backend has a schema that is not known here"
                )
