"""ZCode's database, its desktop index and its files of tool output."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Rows
from ..kit.exclusions import METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.overrides import pointing_at
from . import layout
from .layout import ZCODE_TASKS
from .store import Tables, tables_in

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_DATABASE = os.path.join("cli", "db", "db.sqlite")
_USAGE_TABLES = ("model_usage", "turn_usage", "tool_usage")


class ZCode(Tables):
    tables = {**Tables.tables, **dict.fromkeys(("input_history", "tasks", *_USAGE_TABLES))}
    excluded = {
        **Tables.excluded,
        **dict.fromkeys(("input_history", "*_usage.error_message"), MIRROR),
        **dict.fromkeys(("tasks", *_USAGE_TABLES), METADATA),
    }

    def recognises(self, root: str) -> bool:
        if fs.is_folder(root):
            return fs.exists(os.path.join(root, _DATABASE))
        tables = tables_in(root)
        return root.endswith(_DATABASE) or "part" in tables and bool(tables & {"model_usage", "input_history"})

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        path = _database(store)
        nodes, tasks = layout.in_database(path, reader), _tasks(store, reader) or {}
        for id in tasks.keys() & nodes.keys():
            put_away = any(map(tasks[id].get, ("archived", "deleted", "cli_deleted")))
            nodes[id].row.update(task_title=tasks[id].get("title"), put_away=put_away)
        yield from layout.sessions(store, nodes, reader, keeps_orphans=True)
        known = nodes.keys() | {node.parent for node in nodes.values()}
        for id in dict.fromkeys((*_logged(path, reader), *tasks)) if nodes or not reader.problems else ():
            if id not in known:
                title = tasks.get(id, Fields()).get("title")
                family = layout.Family({id: layout.Node(id, None, {"task_title": title}, path)}, [])
                yield Session(store, id, path, layout.with_log(path), gone=True, stamp=title, size=0, data=family)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .zcode import ZCodeConversation

        return ZCodeConversation(session, context).whole()

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        yield from super().rows(session, reader)
        if fs.exists(index := os.path.join(session.store.root, ZCODE_TASKS)):
            yield Rows(index, "tasks", "task_id", "task_id = ?", [session.id])

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return [path for id in session.data.nodes for path in layout.artifacts(session.store, id, reader)]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (_database(store), os.path.join(store.root, ZCODE_TASKS)))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        if (tasks := _tasks(store, reader)) is None:
            return None
        return {id for id, task in tasks.items() if not task.get("deleted") and not task.get("cli_deleted")}

    def resume(self, session: Session) -> Resume | None:
        environment = pointing_at(session.path, "ZCODE_SESSION_DB_PATH", os.path.join("~/.zcode", _DATABASE))
        return Resume(("zcode", "--resume", session.id), environment, "this command is reported, and was not run")


def _database(store: Store) -> str:
    return os.path.join(store.root, _DATABASE) if fs.is_folder(store.root) else store.root


def _tasks(store: Store, reader: Reader) -> dict[str, Fields] | None:
    """The desktop application's index, by session id."""
    path = os.path.join(store.root, ZCODE_TASKS)
    database = reader.database(path) if fs.exists(path) else None
    if not database or "tasks" not in database.tables:
        return None
    return {str(row.get("task_id")): row for row in map(Fields, database.rows("SELECT * FROM tasks"))}


def _logged(path: str, reader: Reader) -> list[str]:
    """The sessions that the input box's log names."""
    database = reader.database(path)
    if not database or "session_id" not in database.columns("input_history"):
        return []
    return [str(id) for (id,) in database.rows("SELECT DISTINCT session_id FROM input_history") if id]
