"""Where CodeBuddy's editor history and its desktop application keep sessions."""

import os
from collections.abc import Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ..kit.values import name, obj, objects

SESSION_ROWS = "key LIKE 'session:%'"
_DESKTOP_INDEX = "codebuddy-sessions.vscdb"
_QUEUES = ("User", "globalStorage", "tencent-cloud.coding-copilot", "message-queue")
_HISTORY_DEPTH = 4


def recognises(root: str) -> bool:
    if fs.exists(os.path.join(root, _DESKTOP_INDEX)) or root.endswith(os.path.join("CodeBuddyExtension", "Data")):
        return True
    reader = Reader()
    return any(fs.is_folder(os.path.join(root, user, "CodeBuddyIDE")) for user in reader.listing(root).folders)


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    """Each has its entry in the application's index as its `stamp`."""
    if fs.exists(os.path.join(store.root, _DESKTOP_INDEX)):
        yield from _desktop_sessions(store, reader)
        return
    for workspace in _workspaces(store.root, reader):
        index = reader.settings(os.path.join(workspace, "index.json"))
        entries = {name(entry.get("id")): entry for entry in objects(index.get("conversations"))}
        for id in reader.listing(workspace).folders:
            order = os.path.join(workspace, id, "index.json")
            if messages := reader.walk(os.path.join(workspace, id, "messages")):
                yield Session(store, id, order, [*filter(fs.exists, [order]), *messages], stamp=entries.get(id))


def indexes(root: str, reader: Reader) -> Iterator[str]:
    desktop = os.path.join(root, _DESKTOP_INDEX)
    editor = (os.path.join(workspace, "index.json") for workspace in _workspaces(root, reader))
    return filter(fs.exists, [desktop] if fs.exists(desktop) else editor)


def _workspaces(folder: str, reader: Reader, depth: int = _HISTORY_DEPTH) -> Iterator[str]:
    """The folders under each history/, whose depth depends on the account and the editor."""
    names = reader.listing(folder).folders
    if "history" in names:
        history = os.path.join(folder, "history")
        yield from (os.path.join(history, workspace) for workspace in reader.listing(history).folders)
    elif depth:
        for child in names:
            yield from _workspaces(os.path.join(folder, child), reader, depth - 1)


def _desktop_sessions(store: Store, reader: Reader) -> Iterator[Session]:
    """This store has no replies, so each session is remains. They join the editor's copy, where one has the same id."""
    queues: dict[str, list[str]] = {}
    for path in reader.walk(os.path.join(store.root, *_QUEUES)):
        for id in obj(reader.settings(path).get("conversations")) if path.endswith(".json") else ():
            queues.setdefault(id, []).append(path)
    index, entries = os.path.join(store.root, _DESKTOP_INDEX), {}
    if database := reader.database(index):
        for key, value in database.rows(f"SELECT key, value FROM ItemTable WHERE {SESSION_ROWS}"):
            if record := database.record("ItemTable", "key", key, "value", value):
                entries[str(key).removeprefix("session:")] = record.data
    for id in sorted(entries.keys() | queues.keys()):
        files = queues.get(id, [])
        yield Session(store, id, files[0] if files else index, files, gone=True, stamp=entries.get(id))
