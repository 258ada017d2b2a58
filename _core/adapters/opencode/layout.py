"""Finding sessions in the tables and in the older JSON folders, and grouping each with its sub-agents."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ..kit.ancestry import oldest_ancestor
from ..kit.values import name, obj, string

SESSION_TABLES = ("session", "session_v2")
ZCODE_TASKS = os.path.join("v2", "tasks-index.sqlite")
STAMP_ABOVE = 32 << 20
"""In a database this large, a write to one session no longer refreshes the summaries of those long idle."""
_IDLE = 86400
_COLUMNS = {
    "id", "parent_id", "fork_session_id", "task_type", "title", "directory", "time_created", "time_updated",
    "time_archived", "time_deleted", "project_id", "slug",
}  # fmt: skip
_FORK_TITLE = re.compile(r" \(fork #(\d+)\)$")


class Node(NamedTuple):
    """A session or a sub-agent. One that was migrated is both in a database and in JSON files."""

    id: str
    parent: str | None
    row: dict[str, Any]
    """Its cheap columns, with `count`, `first` and `last` for its messages. JSON files are put in the same terms."""
    database: str | None = None
    info: str | None = None
    folders: tuple[tuple[str, str], ...] = ()
    """For each JSON layout that has it: the folder of its messages, and the folder of their part folders."""


class Family(NamedTuple):
    nodes: dict[str, Node]
    """By id: the top-level session, then its descendants."""
    sources: list[str]
    """The sessions that it may be a fork of, likeliest first."""


def data_folder(store: Store) -> str:
    return store.root if fs.is_folder(store.root) else os.path.dirname(store.root)


def with_log(database: str) -> list[str]:
    return [database, *filter(fs.exists, [database + "-wal"])]


def in_database(path: str, reader: Reader) -> dict[str, Node]:
    """Reads the session table and the index of the messages, and no message."""
    database = reader.database(path)
    if not database:
        return {}
    if not (database.tables >= {"message", "part"} or "session_message" in database.tables):
        reader.gap(path, "it has neither the message and part tables nor session_message, so its layout is unknown")
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for table in SESSION_TABLES:
        columns = sorted(database.columns(table) & _COLUMNS)
        if table in database.tables and "id" not in columns:
            reader.gap(path, f"its {table} table has no id column, so its layout is unknown")
            continue
        found = database.rows(f"SELECT {', '.join(columns)} FROM {table}") if columns else ()
        for row in map(dict, found):
            known = rows[str(row["id"])]
            older = (epoch(row.get("time_updated")) or 0) < (epoch(known.get("time_updated")) or 0)
            known.update(row | known if older else row)
    for table in database.tables & {"message", "session_message"}:
        query = f"SELECT session_id, count(*), min(time_created), max(time_created) FROM {table} GROUP BY session_id"
        for id, count, first, last in database.rows(query):
            row = rows[str(id)]
            row["count"] = row.get("count", 0) + count
            row["first"] = min(filter(None, (row.get("first"), epoch(first))), default=None)
            row["last"] = max(filter(None, (row.get("last"), epoch(last))), default=None)
    return {id: Node(id, _parent(row), row, path) for id, row in rows.items()}


def _parent(row: dict[str, Any]) -> str | None:
    """ZCode also uses parent_id for forks and side chats, which a person types into."""
    kind = string(row.get("task_type"))
    if kind in ("fork", "selection_side_chat"):
        row["fork_session_id"] = row.get("parent_id")
        return None
    return None if kind == "workflow_parent" else name(row.get("parent_id"))


def storages(root: str, reader: Reader) -> list[str]:
    """The `session` folders of the JSON generations."""
    projects = os.path.join(root, "project")
    bases = [root, *(os.path.join(projects, project) for project in reader.listing(projects).folders)]
    return [folder for base in bases if fs.is_folder(folder := os.path.join(base, "storage", "session"))]


def add_files(groups: list[dict[str, Node]], root: str, reader: Reader) -> None:
    """Join each session of the JSON generations to its migrated self, or to its parent's group, or to a new group."""
    groups.append({})
    for node in _in_files(root, reader):
        group = next((group for id in (node.id, node.parent) for group in groups if id in group), groups[-1])
        known = group.get(node.id)
        group[node.id] = known._replace(folders=known.folders + node.folders) if known else node


def _in_files(root: str, reader: Reader) -> Iterator[Node]:
    for sessions in storages(root, reader):
        by_project = reader.listing(sessions).folders
        oldest = "info" in by_project
        base = sessions if oldest else os.path.dirname(sessions)
        infos = {
            os.path.basename(path).removesuffix(".json"): path
            for project in (["info"] if oldest else by_project)
            for path in documents(os.path.join(sessions, project), reader)
        }
        for id in sorted({*infos, *reader.listing(os.path.join(base, "message")).folders}):
            row = _as_row(reader.settings(infos[id])) if id in infos else {}
            folders = os.path.join(base, "message", id), os.path.join(base, "part", *([id] if oldest else []))
            yield Node(id, name(row.get("parent_id")), row, None, infos.get(id), (folders,))


def _as_row(info: dict[str, Any]) -> dict[str, Any]:
    times = {f"time_{key}": value for key, value in obj(info.get("time")).items()}
    named = {key: info.get(key) for key in ("title", "directory", "version", "slug")}
    return {**times, **named, "parent_id": info.get("parentID"), "project_id": info.get("projectID")}


def documents(folder: str, reader: Reader) -> list[str]:
    return [os.path.join(folder, file) for file in reader.listing(folder).files if file.endswith(".json")]


def part_files(parts: str, message: str, reader: Reader) -> list[str]:
    return documents(os.path.join(parts, os.path.basename(message).removesuffix(".json")), reader)


def json_files(node: Node, reader: Reader, *, every_part: bool = True) -> Iterator[str]:
    """A node's JSON files. Only the last message's parts can change while no other file does."""
    yield from [node.info] if node.info else []
    for messages, parts in node.folders:
        paths = documents(messages, reader)
        yield from paths
        for message in paths if every_part else paths[-1:]:
            yield from part_files(parts, message, reader)


def object_folders(store: Store, project: str, reader: Reader) -> Iterator[str]:
    """The object stores of a project's snapshots: one for each work tree, or in older releases one in all."""
    snapshots = os.path.join(data_folder(store), "snapshot")
    if project in reader.listing(snapshots).folders:
        folder = os.path.join(snapshots, project)
        for child in ("", *reader.listing(folder).folders):
            yield from filter(fs.is_folder, [os.path.join(folder, child, "objects")])


def beside(store: Store, folder: str, file: str) -> list[str]:
    """The path of a file in a folder of the store; none if a record gave it a name that could lead elsewhere."""
    return [os.path.join(data_folder(store), *folder.split("/"), file)] if re.fullmatch(r"\w[\w.-]*", file) else []


def artifacts(store: Store, id: str, reader: Reader) -> list[str]:
    """ZCode's files of tool output for one session."""
    return [path for folder in beside(store, "cli/artifacts", id) for path in documents(folder, reader)]


def plans(store: Store, node: Node) -> Iterator[str]:
    """Plan mode writes its file into the store when the project is no git repository."""
    return filter(fs.exists, beside(store, "plans", f"{node.row.get('time_created')}-{node.row.get('slug')}.md"))


def sessions(store: Store, nodes: dict[str, Node], reader: Reader, keeps_orphans: bool) -> Iterator[Session]:
    members: dict[str, list[Node]] = defaultdict(list)
    parents = {id: node.parent for id, node in nodes.items()}
    for node in sorted(nodes.values(), key=_created):
        members[oldest_ancestor(node.id, parents)].append(node)
    forks = _Forks([nodes[id] for id in members if id in nodes])
    database = next((node.database for node in nodes.values() if node.database), None)
    status = fs.status(database) if database else None
    size = status.st_size if status else 0
    message_bytes = size // max(1, sum(node.row.get("count", 0) for node in nodes.values()))
    database_files = with_log(database) if database else []
    for id, group in members.items():
        path = group[0].database or group[0].info or group[0].folders[0][0]
        if id not in nodes and not keeps_orphans:
            reader.note(path, f"background jobs filed under {id}, which is no session, are left out: {len(group)}")
            continue
        top = nodes.get(id) or Node(id, None, {}, group[0].database)
        family = Family({node.id: node for node in (top, *group)}, forks.sources(top))
        files = [file for node in group if not node.database for file in json_files(node, reader, every_part=False)]
        yield Session(
            store,
            id,
            top.database or top.info or (files or [path])[0],
            files + (database_files if top.database and (size < STAMP_ABOVE or not _idle(group)) else []),
            archived=any(top.row.get(key) for key in ("time_archived", "time_deleted", "put_away")),
            gone=id not in nodes,
            stamp=(path, [sorted(node.row.items()) for node in group], family.sources),
            size=message_bytes * sum(node.row.get("count", 0) for node in group) if top.database else None,
            data=family,
        )


def _created(node: Node) -> float:
    return epoch(node.row.get("time_created")) or 0


def _idle(group: list[Node]) -> bool:
    """Rows are updated in place only during a turn, and a new turn adds a message, which changes the stamp."""
    times = (epoch(node.row.get(key)) or 0 for node in group for key in ("time_updated", "last"))
    return 0 < max(times) < time.time() - _IDLE


class _Forks:
    """OpenCode stores no link to a fork's source. A fork's messages are older than itself, and keep their times."""

    def __init__(self, tops: list[Node]) -> None:
        self._ids = {node.id for node in tops}
        self._index: dict[Any, list[Node]] = defaultdict(list)
        for node in sorted(tops, key=_created):
            self._index[node.row.get("first")].append(node)
            self._index[string(node.row.get("title")), string(node.row.get("directory"))].append(node)

    def sources(self, node: Node) -> list[str]:
        row = node.row
        if linked := name(row.get("fork_session_id")):
            return [linked] if linked in self._ids else []
        first = row.get("first")
        by_time = self._index[first] if first and first < _created(node) else []
        by_title = []
        if match := _FORK_TITLE.search(title := string(row.get("title"))):
            earlier = f" (fork #{int(match[1][:9]) - 1})" if match[1] != "1" else ""
            by_title = self._index[title[: match.start()] + earlier, string(row.get("directory"))]
        both = [other for other in by_title if other in by_time]
        older = (other.id for other in (*both, *by_time, *by_title) if _created(other) < _created(node))
        return list(dict.fromkeys(older))
