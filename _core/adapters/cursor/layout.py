"""The agent's folder: transcripts under projects/, and the CLI's databases under chats/."""

import os
import re
from collections.abc import Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ..kit.patterns import Finder
from ..kit.values import name
from . import EDITOR_PLACES, editor_index
from .editor_index import Chat

_TRANSCRIPTS = "agent-transcripts"
_TRUST = ".workspace-trusted"
_BESIDE_A_STORE = ("store.db-wal", "meta.json", "prompt_history.json")
_SUFFIXES = (".jsonl", ".json", ".txt")
_SPILL = re.compile(rb"agent-tools[\\/]+([\w.-]+\.txt)")


def slug(folder: str) -> str:
    """The name of a project's folder. It cannot be reversed, so known folders are encoded and compared."""
    return re.sub(r"[^A-Za-z0-9]+", "-", folder).strip("-").lower()


def recognises(root: str) -> bool:
    reader = Reader()
    if any(fs.is_folder(os.path.join(project, _TRANSCRIPTS)) for project in _folders(reader, root, "projects")):
        return True
    return any(_cli_chats(root, reader)) or os.path.basename(root) == ".cursor"


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    found = [*_cli_chats(store.root, reader), *_transcripts(store.root, reader)]
    listed, folders = _from_the_editor(store, reader) if found else ({}, {})
    chats: dict[str, list[Chat]] = {}
    for id, chat in found:
        copies = chats.setdefault(id, [])
        if copies and not copies[0].overlaps(chat):
            copies[0] = copies[0].joined(chat)
        else:
            copies.append(chat)
    for id, copies in chats.items():
        for chat in copies:
            known = Chat(cwd=folders.get(slug(os.path.basename(chat.project or ""))))
            yield _session(store, id, chat.joined(known).joined(listed.get(id, Chat())))


def _session(store: Store, id: str, chat: Chat) -> Session:
    beside = [os.path.join(os.path.dirname(chat.cli), file) for file in _BESIDE_A_STORE] if chat.cli else []
    files = [*filter(None, (chat.cli, chat.transcript)), *chat.threads, *filter(fs.exists, beside)]
    gone = not chat.cli and not chat.transcript
    return Session(store, id, files[0], files, archived=chat.archived, gone=gone, stamp=tuple(chat), data=chat)


def _folders(reader: Reader, *parts: str) -> list[str]:
    parent = os.path.join(*parts)
    return [os.path.join(parent, folder) for folder in reader.listing(parent).folders]


def _cli_chats(root: str, reader: Reader) -> Iterator[tuple[str, Chat]]:
    for pattern in ("chats/*/{id}/store.db", "acp-sessions/{id}/store.db"):
        yield from ((captured["id"], Chat(cli=path)) for path, captured in Finder(reader).find(root, pattern))


def _transcripts(root: str, reader: Reader) -> Iterator[tuple[str, Chat]]:
    for project in _folders(reader, root, "projects"):
        parent = os.path.join(project, _TRANSCRIPTS)
        flat, nested = _by_id(parent, reader), reader.listing(parent).folders
        cwd = name(reader.settings(os.path.join(project, _TRUST)).get("workspacePath")) if flat or nested else None
        threads = {id: _by_id(os.path.join(parent, id, "subagents"), reader) for id in nested}
        children = {child for family in threads.values() for child in family}
        for id in sorted({*flat, *nested} - children):
            path = (_by_id(os.path.join(parent, id), reader).get(id) if id in threads else None) or flat.get(id)
            if (own := _descendants(id, threads)) or path:
                yield id, Chat(transcript=path, threads=own, project=project, cwd=cwd)


def _descendants(id: str, threads: dict[str, dict[str, str]]) -> tuple[str, ...]:
    found: dict[str, str] = {}
    pending = [id]
    while pending:
        new = {child: path for child, path in threads.get(pending.pop(), {}).items() if child not in found}
        found |= new
        pending += new
    return tuple(found.values())


def _by_id(folder: str, reader: Reader) -> dict[str, str]:
    """The transcripts in a folder, each in the best of its forms."""
    files = reader.listing(folder).files
    return {
        file.removesuffix(suffix): os.path.join(folder, file)
        for suffix in reversed(_SUFFIXES)
        for file in files
        if file.endswith(suffix)
    }


def _from_the_editor(store: Store, reader: Reader) -> tuple[dict[str, Chat], dict[str, str]]:
    """Titles by id and projects by slug. Transcripts hold neither, so they come from the editor in the same home."""
    home, folder = os.path.split(store.root)
    own = home == os.path.expanduser("~")
    listed: dict[str, Chat] = {}
    folders: dict[str, str] = {}
    for place in EDITOR_PLACES if folder == ".cursor" else ():
        start, *parts = place.split("/")
        if base := home if start == "~" else own and os.environ.get(start[1:]):
            root = os.path.join(base, *parts)
            listed |= editor_index.searchable(root, reader)
            folders |= {slug(path): path for path in editor_index.workspaces(root, reader).values() if slug(path)}
    return listed, folders


def trusts(root: str, reader: Reader) -> list[str]:
    return [os.path.join(project, _TRUST) for project in _folders(reader, root, "projects")]


def spills(chat: Chat, reader: Reader) -> Iterator[str]:
    """The files of long tool output that the chat's transcripts name. A project's chats share one folder of them."""
    if chat.project and (present := reader.listing(folder := os.path.join(chat.project, "agent-tools")).files):
        paths = filter(None, (chat.transcript, *chat.threads))
        named = {file for path in paths for line in Reader().lines(fs.stored(path)) for file in _SPILL.findall(line)}
        yield from (os.path.join(folder, file) for file in present if os.fsencode(file) in named)
