"""Which files under a root make up each session."""

import os
import re
import stat
import zlib
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

from _core.containers import fs
from _core.containers.reader import Line, Reader
from _core.stores import Session, Store

LOG = "history.jsonl"
UNOWNED = "prompt-log-"
"""Old log lines name no session. Those of one project are gathered under an id that starts with this."""
_OWNER = rb'"sessionId":\s*"([^"\\]+)"'
_PROJECT = rb'"project":\s*"((?:[^"\\]|\\.)*)"'
_TRANSCRIPTS = (".jsonl", ".jsonl.record")


class Parts(NamedTuple):
    """A session's `data`: what it has beside its transcript."""

    agents: list[str]
    """Sub-agents' transcripts and the log of compaction requests."""
    folders: list[str]
    """projects/<slug>/<id>, where it exists."""
    backups: list[str]
    """file-history/<id>, where it exists."""
    logged: list[Line]
    """Its lines in the prompt log: all if the transcript is gone, else those with a command or a paste."""


NO_PARTS = Parts._make(() for _ in Parts._fields)
"""Shared by the sessions that have none, and so made of tuples, which cannot be changed."""
_Transcripts = list[tuple[str, str]]
"""Ids and paths. An id repeats if the session was also stored under another project, and each is a copy."""


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    found: dict[str, Parts] = defaultdict(lambda: Parts([], [], [], []))
    projects = os.path.join(store.root, "projects")
    transcripts: _Transcripts = []
    for slug in reader.listing(projects).folders:
        _add_project(os.path.join(projects, slug), transcripts, found, reader)
    kept = dict(transcripts).keys()
    log, backups = os.path.join(store.root, LOG), os.path.join(store.root, "file-history")
    spoke = _add_log(log, kept, found, reader) if fs.exists(log) else set()
    for id in reader.listing(backups).folders:
        found[id].backups.append(os.path.join(backups, id))
    for id, path in transcripts:
        if parts := found.get(id):
            session = Session(store, id, path, (path, *parts.agents), stamp=[*map(tuple, parts.logged)], data=parts)
        else:
            session = Session(store, id, path, data=NO_PARTS)
        if not _is_blank(path, session.status(path)):
            yield session
    for id, parts in found.items():
        if id not in kept and (trace := _remains(parts, log if id in spoke else None, reader)):
            stamp = [tuple(line) for line in parts.logged]
            if id.startswith(UNOWNED):  # which of its lines are shown depends on which transcripts remain
                stamp.append(tuple(zlib.crc32(os.fsencode(path)) for _, path in transcripts))
            files = [*parts.agents, *([log] if parts.logged else [])]
            yield Session(store, id, trace, files, gone=True, stamp=stamp, data=parts, size=1000 * len(parts.logged))


def _is_blank(path: str, status: os.stat_result | None) -> bool:
    """Release 2.0 leaves an empty transcript under a throwaway id at each resume."""
    if status is None or status.st_size > 32 or not stat.S_ISREG(status.st_mode):
        return False
    return not status.st_size or fs.stored(path) != path and not any(Reader().lines(fs.stored(path)))


def _add_project(folder: str, transcripts: _Transcripts, found: dict[str, Parts], reader: Reader) -> None:
    names = reader.listing(folder)
    for name in names.files:
        if name.endswith(".jsonl"):
            path = f"{folder}{os.sep}{name}"
            if name.startswith("agent-"):
                found[_owner(path, reader) or name[:-6]].agents.append(path)
            else:
                transcripts.append((name[:-6], path))
    for name in names.folders:
        if name != "memory":
            side = os.path.join(folder, name)
            found[name].folders.append(side)
            found[name].agents.extend(
                p for p in reader.walk(os.path.join(side, "subagents")) if p.endswith(_TRANSCRIPTS)
            )


def _owner(path: str, reader: Reader) -> str | None:
    """The session that a sub-agent file belongs to, where such files lie beside the transcripts."""
    for line in reader.lines(fs.stored(path)):
        if match := re.search(_OWNER, line):
            return match[1].decode("utf-8", "replace")
    return None


def _add_log(path: str, kept: Container[str], found: dict[str, Parts], reader: Reader) -> set[str]:
    """Note each session's lines. Gives the sessions without a transcript in which more than commands were typed."""
    spoke, offset, owner = set(), 0, re.compile(_OWNER)
    for number, line in enumerate(reader.lines(fs.stored(path)), 1):
        if match := owner.search(line, max(line.rfind(b'"sessionId"'), 0)):
            id = match[1].decode("utf-8", "replace")
            command = line.startswith((b'{"display":"/', b'{"display": "/'))
            if command or b"[Pasted text #" in line or id not in kept:
                found[id].logged.append(Line(number, offset))
                if not command:
                    spoke.add(id)
        elif line.strip():
            project = re.search(_PROJECT, line)
            id = f"{UNOWNED}{zlib.crc32(project[1] if project else b''):08x}"
            found[id].logged.append(Line(number, offset))
            spoke.add(id)
        offset += len(line)
    return spoke


def _remains(parts: Parts, log: str | None, reader: Reader) -> str | None:
    """The best trace of a session that has no transcript; None if there is only debris, such as a warm-up."""
    if log:
        return log
    for path in parts.agents:
        if not is_warm_up(path, reader):
            return path
    for folder in (*(os.path.join(side, "tool-results") for side in parts.folders), *parts.backups):
        if reader.listing(folder).files:
            return folder
    return None


def is_warm_up(path: str, reader: Reader) -> bool:
    """Release 2.0 starts sub-agents with no task at each launch. Their files hold one reply, or "Warmup" and one."""
    if os.sep + "subagents" + os.sep in path:
        return False
    lines = reader.lines(fs.stored(path))
    first, second = next(lines, b""), next(lines, None)
    lone_reply = second is None and b'"type":"assistant"' in first and b'"type":"tool_use"' not in first
    return lone_reply or b'"content":"Warmup"' in first
