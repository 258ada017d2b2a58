"""The chats in the editor's folder, with the titles, archive flags and projects that its indexes give them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ..kit import editor_state
from ..kit.values import decoded, items, name, obj, objects, string

HEADERS, WORKSPACE_CHATS = "composer.composerHeaders", "composer.composerData"
_UNTITLED = ("General chat", "General chat conversation")
_BYTES_A_BUBBLE = 8000


class Chat(NamedTuple):
    """Where one chat is stored, and what the indexes say of it."""

    editor: str | None = None
    """The editor's database, if the chat is in it."""
    cli: str | None = None
    """The CLI's store.db."""
    transcript: str | None = None
    composers: tuple[str, ...] = ()
    """The ids of its sub-agents in the editor's database."""
    threads: tuple[str, ...] = ()
    """The transcripts of its sub-agents."""
    project: str | None = None
    """The folder that holds its agent-transcripts and agent-tools."""
    cwd: str | None = None
    title: str | None = None
    titled_in: str | None = None
    """The editor's search index, if it gave the title."""
    branch: str | None = None
    archived: bool = False

    def overlaps(self, other: Chat) -> bool:
        return bool(self.editor and other.editor or self.cli and other.cli or self.transcript and other.transcript)

    def joined(self, other: Chat) -> Chat:
        return Chat._make(mine or theirs for mine, theirs in zip(self, other, strict=True))


def keys(prefix: str) -> str:
    """A condition for the keys that start with the prefix and a colon. Unlike LIKE, it uses the index."""
    return f"(key > '{prefix}:' AND key < '{prefix};')"


_UNOWNED = {
    "cursorDiskKV": keys("agentKv"),
    "ItemTable": "key IN ('aiService.prompts', 'aiService.generations', 'workbench.panel.aichat.view.aichat.chatdata')",
}
"""The model's messages by their hashes; a workspace's log of prompts, and the chat tabs that preceded composers."""
_COUNTS = f"""
    SELECT substr(key, 10, instr(substr(key, 10), ':') - 1), count(*) FROM cursorDiskKV
    WHERE {keys("bubbleId")} GROUP BY 1
"""
_OUTLINES = f"""
    SELECT substr(key, 14), CASE WHEN json_valid(CAST(value AS TEXT)) THEN json_extract(
        CAST(value AS TEXT), '$.subagentInfo.parentComposerId', '$.subagentComposerIds',
        '$.fullConversationHeadersOnly[0].type', '$.conversation[0].type'
    ) END FROM cursorDiskKV WHERE {keys("composerData")} AND value IS NOT NULL
"""


def recognises(root: str) -> bool:
    """Every editor built on VS Code has a state.vscdb, but only Cursor's has this table."""
    if not fs.exists(_state(root)):
        return False
    if os.path.basename(os.path.dirname(root)) == "Cursor":
        return True
    database = Reader().database(_state(root))
    return database is not None and "cursorDiskKV" in database.tables


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    path = _state(store.root)
    composers = _composers(path, reader)
    if not composers:
        return
    children = defaultdict(list)
    for id in composers:
        children[_top(id, composers)].append(id)
    listed, headers = searchable(store.root, reader), _headers(path, reader)
    folders = workspaces(store.root, reader)
    placed = {id: folders.get(string(header.get("workspaceId"))) for id, header in headers.items()}
    if not all(placed.get(id) for id in children):
        placed |= _placed_by_workspaces(store.root, folders, reader)
    for id, family in children.items():
        subs, archived = tuple(other for other in family if other != id), bool(headers.get(id, {}).get("isArchived"))
        chat = Chat(editor=path, composers=subs, cwd=placed.get(id), archived=archived).joined(listed.get(id, Chat()))
        size = _BYTES_A_BUBBLE * sum(composers[member][1] for member in family)
        files = (path, *filter(fs.exists, [path + "-wal"]))
        yield Session(store, id, path, files, archived=chat.archived, stamp=tuple(chat), size=size, data=chat)


def _composers(path: str, reader: Reader) -> dict[str, tuple[str | None, int]]:
    """Each composer's parent and number of bubbles. Drafts that were never sent are left out."""
    database = reader.database(path) if fs.exists(path) else None
    if database is None:
        return {}
    if "cursorDiskKV" not in database.tables:
        reader.gap(path, "it has no cursorDiskKV table, so its chats are in a format not known here")
        return {}
    counts = {id: count for id, count in database.rows(_COUNTS) if name(id)}
    found: dict[str, tuple[str | None, int]] = {id: (None, count) for id, count in counts.items()}
    parents = {}
    for id, picked in database.rows(_OUTLINES):
        parent, subs, *first_types = items(decoded(picked)) or (None, None, "unreadable")
        if name(id) and (id in found or any(first_types)):
            found[id] = (name(parent), counts.get(id, 1))
            parents.update({sub: id for sub in items(subs) if name(sub)})
    return {id: (parent or parents.get(id), count) for id, (parent, count) in found.items()}


def _top(id: str, composers: dict[str, tuple[str | None, int]]) -> str:
    trail = [id]
    while (parent := composers[trail[-1]][0]) and parent in composers:
        if parent in trail:
            return id
        trail.append(parent)
    return trail[-1]


def _headers(path: str, reader: Reader) -> dict[str, dict[str, Any]]:
    found = {string(header.get("composerId")): header for header in _all_composers(path, HEADERS, reader)}
    database = reader.database(path)
    if database and "composerHeaders" in database.tables:
        columns = sorted(database.columns("composerHeaders") & {"composerId", "workspaceId", "isArchived"})
        for row in database.rows(f"SELECT {', '.join(columns)} FROM composerHeaders"):
            found[string(dict(row).get("composerId"))] = dict(row)
    return found


def _all_composers(path: str, key: str, reader: Reader) -> list[dict[str, Any]]:
    database = reader.database(path) if fs.exists(path) else None
    if not database or "ItemTable" not in database.tables:
        return []
    rows = database.rows("SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = ?", (key,))
    return [header for row in rows for header in objects(obj(decoded(row[0])).get("allComposers"))]


def _placed_by_workspaces(root: str, folders: dict[str, str], reader: Reader) -> dict[str, str | None]:
    return {
        string(header.get("composerId")): folder
        for hash, folder in folders.items()
        for header in _all_composers(_in_workspace(root, hash, "state.vscdb"), WORKSPACE_CHATS, reader)
    }


def searchable(root: str, reader: Reader) -> dict[str, Chat]:
    """What the editor's search index says of each chat."""
    database = reader.database(_search(root)) if fs.exists(_search(root)) else None
    if not database or "conversations" not in database.tables:
        return {}
    columns = sorted(database.columns("conversations") & {"id", "title", "branches", "is_archived"})
    return {
        string(row.get("id")): Chat(
            title=None if row.get("title") in _UNTITLED else name(row.get("title")),
            titled_in=_search(root),
            branch=next(map(name, items(decoded(row.get("branches")))), None),
            archived=bool(row.get("is_archived")),
        )
        for row in map(dict, database.rows(f"SELECT {', '.join(columns)} FROM conversations"))
    }


def workspaces(root: str, reader: Reader) -> dict[str, str]:
    """The project folder of each workspace, by the workspace's hash."""
    uris = {
        hash: name(reader.settings(_in_workspace(root, hash, "workspace.json")).get("folder"))
        for hash in reader.listing(os.path.join(root, "workspaceStorage")).folders
    }
    return {hash: uri_path(uri) for hash, uri in uris.items() if uri}


def uri_path(uri: str) -> str:
    """The path in a file or remote URI, as its own system spells it."""
    from urllib.parse import unquote

    path = unquote(re.sub(r"^[\w+-]+://[^/]*", "", uri))
    return path[1:].replace("/", "\\") if re.match(r"/[A-Za-z]:", path) else path


def unowned(root: str, reader: Reader) -> Iterator[tuple[str, bytes]]:
    """The cells that hold conversation and name no chat. Some builds store the model's messages in hexadecimal."""
    for path, cell in editor_state.cells(root, _UNOWNED, reader):
        is_hex = len(cell) % 2 == 0 and re.fullmatch(rb"[0-9a-f]+", cell)
        yield path, bytes.fromhex(cell.decode()) if is_hex else cell


def shared_files(root: str, reader: Reader) -> Iterator[str]:
    yield _search(root)
    for hash in reader.listing(os.path.join(root, "workspaceStorage")).folders:
        yield from (_in_workspace(root, hash, file) for file in ("workspace.json", "state.vscdb"))


def _state(root: str) -> str:
    return os.path.join(root, "globalStorage", "state.vscdb")


def _search(root: str) -> str:
    return os.path.join(root, "globalStorage", "conversation-search.db")


def _in_workspace(root: str, hash: str, file: str) -> str:
    return os.path.join(root, "workspaceStorage", hash, file)
