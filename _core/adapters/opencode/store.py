"""Where each product keeps its databases, and what lies beside them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter, Source
from ..kit.overrides import pointing_at
from ..kit.values import string
from . import layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_SHARED_TABLES = ("session", "message", "part", "session_input")
_OBJECTS_BYTES = 1 << 20  # a guess, for sharing out work: to measure an object store is to list all of it
_ZCODE_DATABASE = os.path.join("cli", "db", "db.sqlite")
_ZCODE_TASKS = os.path.join("v2", "tasks-index.sqlite")


class _Tables(Adapter):
    def sources(self, session: Session, reader: Reader) -> list[Source]:
        from . import contents

        size = session.size or sum(status.st_size for path in session.files if (status := fs.status(path)))
        found = [Source(f"{session.path}\0{session.ref}", size, partial(contents.of_session, session))]
        project = string(session.data.nodes[0].row.get("project_id"))
        for folder in layout.object_folders(session.store, project, reader):
            found.append(Source(folder, _OBJECTS_BYTES, partial(contents.of_objects, folder)))
        return found


class OpenCode(_Tables):
    tables = dict.fromkeys((*_SHARED_TABLES, "session_v2", "session_message", "event", "project", "workspace"))
    keeps_orphans = True
    """Whether a child session whose parent has no row is the remains of that parent."""

    def recognises(self, root: str) -> bool:
        return self._has_layout(root) and not _is_codearts(root)

    def _has_layout(self, root: str) -> bool:
        if fs.is_folder(root):
            return bool(self.databases(root, Reader()) or layout.storages(root, Reader()))
        tables = _tables(root)
        if "model_usage" in tables or "input_history" in tables or root.endswith(_ZCODE_DATABASE):
            return False
        return _is_database_name(os.path.basename(root)) or tables >= {"session", "part"} or "session_v2" in tables

    def databases(self, root: str, reader: Reader) -> list[str]:
        if not fs.is_folder(root):
            return [root]
        names = sorted(filter(_is_database_name, reader.listing(root).files), key=len)
        return [os.path.join(root, name) for name in names]

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        groups = [layout.in_database(path, reader) for path in self.databases(store.root, reader)]
        layout.add_files(groups, store.root, reader)
        for group in groups:
            yield from layout.sessions(store, group, reader, self.keeps_orphans)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events
        from .thread import Thread

        return events(session, context, Thread)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        paths = (path for node in session.data.nodes for path in layout.json_files(node, reader))
        listed = set(session.files)
        return [path for path in paths if path not in listed]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        folder = layout.data_folder(store)
        yield from self.databases(store.root, reader)
        yield from reader.walk(os.path.join(folder, "tool-output"))
        for project in reader.listing(os.path.join(folder, "snapshot")).folders:
            for objects in layout.object_folders(store, project, reader):
                yield from (path for path in reader.walk(objects) if os.path.basename(os.path.dirname(path)) != "info")

    def resume(self, session: Session) -> Resume | None:
        env = pointing_at(session.path, "OPENCODE_DB", "~/.local/share/opencode/opencode.db")
        return Resume(("opencode", "--session", session.id), env if session.data.nodes[0].database else {})


class CodeArts(OpenCode):
    keeps_orphans = False  # its background jobs name a parent that never existed

    def recognises(self, root: str) -> bool:
        folder = root if fs.is_folder(root) else os.path.dirname(root)
        return self._has_layout(root) and (os.path.basename(folder) != "opencode" or _is_codearts(root))

    def resume(self, session: Session) -> Resume | None:
        return None


class ZCode(_Tables):
    tables = dict.fromkeys((*_SHARED_TABLES, "input_history", "model_usage", "turn_usage", "tasks"))

    def recognises(self, root: str) -> bool:
        if fs.is_folder(root):
            return fs.exists(os.path.join(root, _ZCODE_DATABASE))
        tables = _tables(root)
        return root.endswith(_ZCODE_DATABASE) or "part" in tables and bool(tables & {"model_usage", "input_history"})

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        path = _zcode_database(store)
        nodes, tasks = layout.in_database(path, reader), _tasks(store, reader) or {}
        for id in tasks.keys() & nodes.keys():
            row, task = nodes[id].row, tasks[id]
            row["title"] = row.get("title") or task.get("title")
            row["put_away"] = any(task.get(flag) for flag in ("archived", "deleted", "cli_deleted"))
        yield from layout.sessions(store, nodes, reader, keeps_orphans=True)
        known = nodes.keys() | {node.parent for node in nodes.values()}
        for id in _logged(path, reader) if nodes or not reader.problems else ():
            if id not in known:
                node = layout.Node(id, None, {"title": tasks.get(id, {}).get("title")}, path)
                files = layout.with_log(path)
                yield Session(store, id, path, files, gone=True, size=0, data=layout.Family([node], []))

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events
        from .zcode import ZCodeThread

        return events(session, context, ZCodeThread)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return [path for node in session.data.nodes for path in layout.artifacts(session.store, node.id, reader)]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (_zcode_database(store), os.path.join(store.root, _ZCODE_TASKS)))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        tasks = _tasks(store, reader)
        if tasks is None:
            return None
        return {id for id, task in tasks.items() if not task.get("deleted") and not task.get("cli_deleted")}

    def resume(self, session: Session) -> Resume | None:
        environment = pointing_at(session.path, "ZCODE_SESSION_DB_PATH", os.path.join("~/.zcode", _ZCODE_DATABASE))
        return Resume(("zcode", "--resume", session.id), environment, "this command is reported, and was not run")


def _is_database_name(name: str) -> bool:
    return name.startswith("opencode") and name.endswith(".db")


def _tables(path: str) -> set[str]:
    database = Reader().database(path) if fs.exists(path) else None
    return database.tables if database else set()


def _is_codearts(root: str) -> bool:
    """By the folder's name, or by the tables that CodeArts adds."""
    database = os.path.join(root, "opencode.db") if fs.is_folder(root) else root
    if any(part.lstrip(".") in ("codeartsdoer", "codearts-data") for part in database.split(os.sep)[-3:]):
        return True
    return any(table.startswith("cag_") for table in _tables(database))


def _zcode_database(store: Store) -> str:
    return os.path.join(store.root, _ZCODE_DATABASE) if fs.is_folder(store.root) else store.root


def _tasks(store: Store, reader: Reader) -> dict[str, dict[str, Any]] | None:
    """The desktop application's index, by session id."""
    path = os.path.join(store.root, _ZCODE_TASKS)
    database = reader.database(path) if fs.exists(path) else None
    if not database or "tasks" not in database.tables:
        return None
    return {str(row.get("task_id")): row for row in map(dict, database.rows("SELECT * FROM tasks"))}


def _logged(path: str, reader: Reader) -> list[str]:
    """The sessions that the input box's log names."""
    database = reader.database(path)
    if not database or "session_id" not in database.columns("input_history"):
        return []
    return [str(id) for (id,) in database.rows("SELECT DISTINCT session_id FROM input_history") if id]
