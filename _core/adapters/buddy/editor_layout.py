"""Where CodeBuddy's editor history and its desktop application keep sessions."""

import os
from collections.abc import Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..kit.files import NO_PARTS, Mention, Parts
from ..kit.values import name, obj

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
    if fs.exists(os.path.join(store.root, _DESKTOP_INDEX)):
        yield from _desktop_sessions(store, reader)
        return
    for workspace in _workspaces(store.root, reader):
        index = os.path.join(workspace, "index.json")
        document = reader.document(index, ("conversations",), required=False)
        listed = document.data.get("conversations", ()) if document else ()
        entries = {id: entry for entry in listed if (id := name(entry.data.get("id")))}
        for id in dict.fromkeys((*reader.listing(workspace).folders, *entries)):
            order = os.path.join(workspace, id, "index.json")
            if id == os.path.basename(id) and (messages := reader.walk(os.path.join(workspace, id, "messages"))):
                session = Session(store, id, order, [*filter(fs.exists, [order]), *messages])
                yield _with_entry(session, index, entries.get(id))
            elif id in entries:
                yield _with_entry(Session(store, id, index, (), gone=True), index, entries[id])


def _with_entry(session: Session, index: str, entry: Record | None) -> Session:
    session.data = NO_PARTS
    if entry:
        session.stamp = entry.data
        session.data = Parts(mentions=[Mention(index, (entry.cite.line, entry.cite.offset, entry.cite.length))])
    return session


def desktop_entries(index: str, reader: Reader, id: str | None = None) -> Iterator[tuple[str, Record]]:
    """The desktop application's entry for one session, or for each."""
    if database := reader.database(index):
        query = f"SELECT key, value FROM ItemTable WHERE {'key = ?' if id else SESSION_ROWS}"
        for key, value in database.rows(query, [f"session:{id}"] if id else []):
            if record := database.record("ItemTable", "key", key, "value", value):
                yield str(key).removeprefix("session:"), record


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
    index = os.path.join(store.root, _DESKTOP_INDEX)
    entries = dict(desktop_entries(index, reader))
    for id in sorted(entries.keys() | queues.keys()):
        files = queues.get(id, [])
        yield _with_entry(Session(store, id, files[0] if files else index, files, gone=True), index, entries.get(id))
