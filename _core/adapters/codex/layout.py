"""Which rollouts under a root make up each session."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...containers.reader import Line, Reader
from ...model.stores import Session, Store
from ..kit.values import integer, name, obj
from . import indexes

FOLDERS = {"sessions": False, "archived_sessions": True}
ROLLOUT = re.compile(r"rollout-(?:[-\d]{10}(?:T[-\d]{8})?-)?(.+?)(?:_([-0-9a-f]{36}))?\.(?:jsonl(?:\.zst)?|json)")


class Rollout(NamedTuple):
    """One file of one thread, by its name and its first record."""

    path: str
    id: str
    segment: str
    """Empty for a thread's first file. Later ones sort in the order in which they were opened."""
    archived: bool
    start: int | None
    """The ordinal at which it takes over from earlier history."""
    forked_from: str | None
    parent: str | None
    root: str | None
    description: str | None
    role: str | None


class Parts(NamedTuple):
    """A session's `data`."""

    main: list[Rollout]
    agents: dict[str, list[Rollout]]
    logged: list[Line]
    """Its lines in the prompt log, its sub-agents' too."""
    known: indexes.Known


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    threads, spares = _threads(store.root, reader)
    owners = {id: _owner(id, threads) for id in threads}
    agents: dict[str, dict[str, list[Rollout]]] = defaultdict(dict)
    for id, owner in owners.items():
        if owner != id:
            agents[owner][id] = threads[id]
    known, logged, spoke = indexes.known(store.root, reader), defaultdict(list), {}
    for id, line, is_command in indexes.log_lines(store.root, reader):
        logged[owners.get(id, id)].append(line)
        if not is_command:
            spoke[owners.get(id, id)] = True
    for id in dict.fromkeys((*owners.values(), *spoke)):
        parts = Parts(threads.get(id, []), agents.get(id, {}), logged.get(id, []), known.get(id, indexes.Known()))
        yield _session(store, id, parts)
        for spare in spares.get(id, ()):
            main = [spare if rollout.segment == spare.segment else rollout for rollout in parts.main]
            yield _session(store, id, parts._replace(main=main))


def loose(store: Store, path: str) -> Session | None:
    rollout = _rollout(path, "", "", False) if first_record(path).get("type") == "session_meta" else None
    return _session(store, rollout.id, Parts([rollout], {}, [], indexes.Known())) if rollout and rollout.id else None


def _session(store: Store, id: str, parts: Parts) -> Session:
    files = [rollout.path for thread in (parts.main, *parts.agents.values()) for rollout in thread]
    stamp = (tuple(parts.known), [line.offset for line in parts.logged])
    if parts.main:
        last = parts.main[-1]
        return Session(store, id, last.path, files, archived=last.archived, stamp=stamp, data=parts)
    log = [os.path.join(store.root, indexes.LOG)] if parts.logged else []
    size = None if files else 1000 * len(parts.logged)
    return Session(store, id, (log or files)[0], files + log, gone=True, stamp=stamp, data=parts, size=size)


def _threads(root: str, reader: Reader) -> tuple[dict[str, list[Rollout]], dict[str, list[Rollout]]]:
    """Each thread's files in order, and any second copies of them."""
    threads: dict[str, dict[str, Rollout]] = defaultdict(dict)
    spares = defaultdict(list)
    for folder, archived in FOLDERS.items():
        paths = reader.walk(os.path.join(root, folder))
        present = set(paths)
        for path in paths:
            match = ROLLOUT.fullmatch(os.path.basename(path))
            if match and not (path.endswith(".zst") and path[:-4] in present):
                rollout = _rollout(path, match[1], match[2] or "", archived)
                if threads[rollout.id].setdefault(rollout.segment, rollout) is not rollout:
                    spares[rollout.id].append(rollout)
    return {id: [files[segment] for segment in sorted(files)] for id, files in threads.items()}, spares


def _rollout(path: str, id: str, segment: str, archived: bool) -> Rollout:
    first = first_record(path)
    meta = obj(first.get("payload")) if first.get("type") == "session_meta" else {} if "type" in first else first
    kind = obj(meta.get("source")).get("subagent")
    spawn = obj(obj(kind).get("thread_spawn"))
    start = integer(obj(meta.get("history_base")).get("end_ordinal_exclusive"))
    delegated = kind is not None or meta.get("thread_source") == "subagent"
    return Rollout(
        path,
        name(meta.get("id")) or id,
        segment,
        archived,
        start=integer(first.get("ordinal")) if start is None else start,
        forked_from=name(meta.get("forked_from_id")),
        parent=name(spawn.get("parent_thread_id")) or name(meta.get("parent_thread_id")) if delegated else None,
        root=name(meta.get("session_id")) if delegated else None,
        description=name(spawn.get("agent_path")) or name(spawn.get("agent_nickname")),
        role=name(spawn.get("agent_role")) or name(kind) or name(obj(kind).get("other")),
    )


def first_record(path: str) -> dict[str, Any]:
    """Whatever is wrong with the file is reported when its session is read, so nothing is reported here."""
    record = None if path.endswith(".json") else next(Reader().jsonl(path), None)
    return record.data if record else {}


def _owner(id: str, threads: dict[str, list[Rollout]]) -> str:
    """The top-level thread above a thread; it may have no file. Threads in a cycle stand alone."""
    current, seen = id, set()
    while current in threads:
        if current in seen:
            return id
        seen.add(current)
        first = threads[current][0]
        above = first.root if first.root not in (None, current) else first.parent
        if above is None:
            break
        current = above
    return current
