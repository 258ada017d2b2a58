"""Which files under tmp/<project>/ make up each session. Qwen Code inherited this layout."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record, sha256
from ...model.stores import Session, Store
from ..kit.input_log import only_commands
from ..kit.values import name, string

LOG = "logs.json"
PROJECT_ROOT = ".project_root"
_CHAT = re.compile(r"(session-.+?)\.jsonl?(\.unreadable-\d+)?")
_SAVED = re.compile(r"checkpoint-(.+)\.json")
_PLAIN_ID = re.compile(r"\w[\w.:-]*")
_ID = re.compile(rb'"sessionId"\s*:\s*"([\w.:-]+)"')


class Parts(NamedTuple):
    folder: str
    cwd: str | None
    chats: tuple[str, ...] = ()
    """Oldest first. Resuming a .json session adds a .jsonl, and old releases began a new file at each compaction."""
    agents: tuple[str, ...] = ()
    logged: tuple[Record, ...] = ()
    tag: str | None = None
    """The name under which /chat save kept this copy of a conversation."""


def projects(root: str, reader: Reader) -> list[str]:
    tmp = os.path.join(root, "tmp")
    return [os.path.join(tmp, slug) for slug in reader.listing(tmp).folders]


def holds_sessions(root: str) -> bool:
    reader = Reader()
    return any(
        fs.exists(os.path.join(folder, LOG))
        or fs.exists(os.path.join(folder, PROJECT_ROOT))
        or any(map(_CHAT.fullmatch, reader.listing(os.path.join(folder, "chats")).files))
        or any(map(_SAVED.fullmatch, reader.listing(folder).files))
        for folder in projects(root, reader)
    )


def sessions(store: Store, reader: Reader, known: Iterable[tuple[str, str]]) -> Iterator[Session]:
    """Every session, and every id that only an input log names. `known` pairs working directories with folder names."""
    cwds = {slug: cwd for cwd, slug in known}
    hashed = None
    for folder in projects(store.root, reader):
        slug = os.path.basename(folder)
        marker = reader.blob(os.path.join(folder, PROJECT_ROOT), required=False)
        cwd = name(marker and marker[0].decode("utf-8", "replace").strip("\r\n")) or cwds.get(slug)
        if cwd is None and len(slug) == 64:
            hashed = hashed or {sha256(path.encode("utf-8", "surrogatepass")): path for path in cwds.values()}
            cwd = hashed.get(slug)
        yield from _project(store, Parts(folder, cwd), reader)


def is_mere_launch(session: Session) -> bool:
    """Whether nothing is left of it but slash commands in the input log."""
    parts: Parts = session.data
    return session.gone and not parts.agents and only_commands(parts.logged)


def is_switch(entry: Record) -> bool:
    """Whether a logged command may have taken the CLI to another session."""
    return entry.data["message"].partition(" ")[0] in ("/clear", "/new", "/resume", "/chat")


def log_stamp(logged: Iterable[Record]) -> list[tuple[int, int, str]]:
    """The log is shared by a project's sessions, so each is stamped with its own entries only."""
    return [(entry.cite.offset, entry.cite.length, string(entry.data.get("timestamp"))) for entry in logged]


def log_files(logged: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(entry.cite.path.removesuffix(fs.KEPT) for entry in logged))


def _project(store: Store, project: Parts, reader: Reader) -> Iterator[Session]:
    folder = os.path.join(project.folder, "chats")
    found = reader.listing(folder)
    logged = _logged(project.folder, reader)
    threads = {id: reader.walk(os.path.join(folder, id)) for id in found.folders}
    threads = {id: [path for path in paths if path.endswith((".json", ".jsonl"))] for id, paths in threads.items()}
    chats = _chats(folder, found.files, [*logged, *threads])
    if chats and any(is_switch(entry) for entries in logged.values() for entry in entries):
        from .switches import rehomed

        logged = rehomed(logged, chats)
    nested = {agent_id(path) for paths in threads.values() for path in paths}
    for id in dict.fromkeys([*chats, *logged, *(id for id, paths in threads.items() if paths and id not in nested)]):
        parts = project._replace(
            chats=tuple(chats.get(id, ())), agents=_descendants(id, threads), logged=tuple(logged.get(id, ()))
        )
        files = [*parts.chats, *parts.agents] or [os.path.join(project.folder, LOG)]
        path = parts.chats[-1] if parts.chats else files[0]
        stamp = (parts.cwd, log_stamp(parts.logged))
        yield Session(store, id, path, files, gone=not parts.chats, stamp=stamp, data=parts)
    for file in reader.listing(project.folder).files:
        if saved := _SAVED.fullmatch(file):
            path = os.path.join(project.folder, file)
            id = f"saved-{os.path.basename(project.folder)[:24]}-{saved[1]}"
            yield Session(store, id, path, stamp=project.cwd, data=project._replace(chats=(path,), tag=saved[1]))


def agent_id(path: str) -> str:
    return os.path.basename(path).rpartition(".")[0]


def _descendants(id: str, threads: dict[str, list[str]]) -> tuple[str, ...]:
    found = list(threads.get(id, ()))
    for path in found:
        found += [child for child in threads.get(agent_id(path), ()) if child not in found]
    return tuple(found)


def _chats(folder: str, files: list[str], ids: Collection[str]) -> dict[str, list[str]]:
    """A file's name holds eight characters of its id. Where its header is lost, they pick among the ids known."""
    chats: dict[str, list[str]] = defaultdict(list)
    matches = (match for file in files if (match := _CHAT.fullmatch(file)))
    for match in sorted(matches, key=lambda match: (match[1], not match[2], match[0])):
        path = os.path.join(folder, match[0])
        id = _header_id(path) or next((id for id in (*chats, *ids) if id[:8] == match[1][-8:]), match[1])
        chats[id].append(path)
    return chats


def _header_id(path: str) -> str | None:
    """A file that cannot be read is reported when its session is."""
    stream = Reader().open(fs.stored(path))
    if stream is None:
        return None
    with stream:
        try:
            match = _ID.search(stream.read(4096))
        except OSError:
            return None
    return match[1].decode() if match else None


def _logged(folder: str, reader: Reader) -> dict[str, list[Record]]:
    entries = defaultdict(list)
    log = reader.document(os.path.join(folder, LOG), ("",), required=False)
    for record in log.data.get("", ()) if log else ():
        id = string(record.data.get("sessionId"))
        if _PLAIN_ID.fullmatch(id) and name(record.data.get("message")) and record.data.get("type") in ("user", None):
            entries[id].append(record)
    return entries
