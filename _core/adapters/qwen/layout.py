"""Which files make up each session. The input logs, and the first releases' chats, lie where Gemini CLI has them."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..gemini_cli import layout as gemini
from ..kit.input_log import only_commands
from ..kit.values import name

_SUFFIX = ".jsonl"


class Parts(NamedTuple):
    agents: tuple[str, ...]
    logged: tuple[Record, ...]
    cwd: str | None
    """Of the input log's folder, for when no transcript says."""


def projects(root: str, reader: Reader) -> list[str]:
    folder = os.path.join(root, "projects")
    return [os.path.join(folder, slug) for slug in reader.listing(folder).folders]


def meta_path(agent_path: str) -> str:
    return agent_path.removesuffix(_SUFFIX) + ".meta.json"


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    folders = projects(store.root, reader)
    chats = {folder: list(_chats(folder, reader)) for folder in folders}
    agents = _agents(folders, reader)
    known = ((cwd, folder) for folder, found in chats.items() if found and (cwd := _cwd(found[0][1])))
    logs: dict[str, Parts] = defaultdict(lambda: Parts((), (), None))
    for old in gemini.sessions(store, reader, known):
        if old.gone:
            logs[old.id] = Parts((), logs[old.id].logged + old.data.logged, old.data.cwd)
        else:
            yield old
    transcripts = [chat for found in chats.values() for chat in found]
    for id, path, archived in transcripts:
        yield _session(store, id, path, logs[id]._replace(agents=agents.get(id, ())), archived)
    present = {id for id, _, _ in transcripts}
    backups = os.path.join(store.root, "file-history")
    for id in sorted({*logs, *agents, *reader.listing(backups).folders} - present):
        parts = logs[id]._replace(agents=agents.get(id, ()))
        logged = [] if only_commands(parts.logged) else gemini.log_files(parts.logged)
        if remains := [*parts.agents, *logged] or reader.walk(os.path.join(backups, id)):
            yield _session(store, id, remains[0], parts, gone=True)


def _session(store: Store, id: str, path: str, parts: Parts, archived: bool = False, gone: bool = False) -> Session:
    files = list(dict.fromkeys([path, *parts.agents, *filter(fs.exists, map(meta_path, parts.agents))]))
    stamp = (parts.cwd, gemini.log_stamp(parts.logged))
    return Session(store, id, path, files, archived=archived, gone=gone, stamp=stamp, data=parts)


def _chats(project: str, reader: Reader) -> Iterator[tuple[str, str, bool]]:
    """A name with a further dot, such as <id>.ledger.jsonl, is a side file and no transcript."""
    for folder, archived in (
        (os.path.join(project, "chats"), False),
        (os.path.join(project, "chats", "archive"), True),
    ):
        for file in reader.listing(folder).files:
            if file.endswith(_SUFFIX) and "." not in (id := file.removesuffix(_SUFFIX)):
                yield id, os.path.join(folder, file), archived


def _agents(folders: list[str], reader: Reader) -> dict[str, tuple[str, ...]]:
    agents: dict[str, tuple[str, ...]] = {}
    for project in folders:
        folder = os.path.join(project, "subagents")
        for id in reader.listing(folder).folders:
            found = (path for path in reader.walk(os.path.join(folder, id)) if path.endswith(_SUFFIX))
            agents[id] = (*agents.get(id, ()), *found)
    return agents


def _cwd(transcript: str) -> str | None:
    first = next(Reader().jsonl(transcript), None)
    return name(first.data.get("cwd")) if first else None
