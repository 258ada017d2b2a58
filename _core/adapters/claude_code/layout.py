"""Which files under a root make up each session."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Line, Reader
from ...model.stores import Session, Store
from ..kit.blanks import is_blank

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


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    found: dict[str, Parts] = defaultdict(lambda: Parts([], [], [], []))
    projects = os.path.join(store.root, "projects")
    slugs = reader.listing(projects).folders
    listed = (each for slug in slugs for each in _in_project(store, os.path.join(projects, slug), found, reader))
    transcripts = [session for session in listed if not is_blank(session)]
    kept = {session.id for session in transcripts}
    log, backups = os.path.join(store.root, LOG), os.path.join(store.root, "file-history")
    spoke = _add_log(log, kept, found, reader) if fs.exists(log) else set()
    for id in reader.listing(backups).folders:
        found[id].backups.append(os.path.join(backups, id))
    for session in transcripts:
        if parts := found.get(session.id):
            session.files, session.data = (session.path, *parts.agents), parts
            session.stamp = [tuple(line) for line in parts.logged]
    yield from transcripts
    for id, parts in found.items():
        if id not in kept and (trace := _remains(parts, log if id in spoke else None, reader)):
            stamp = [tuple(line) for line in parts.logged]
            if id.startswith(UNOWNED):  # which of its lines are shown depends on which transcripts remain
                stamp.append(tuple(zlib.crc32(os.fsencode(session.path)) for session in transcripts))
            files = [*parts.agents, *([log] if parts.logged else [])]
            yield Session(store, id, trace, files, gone=True, stamp=stamp, data=parts, size=1000 * len(parts.logged))


def _in_project(store: Store, folder: str, found: dict[str, Parts], reader: Reader) -> Iterator[Session]:
    """A session for each transcript. One that was also stored under another project comes twice, as two copies."""
    names = reader.listing(folder)
    for name in names.files:
        if name.endswith(".jsonl"):
            path = f"{folder}{os.sep}{name}"
            if name.startswith("agent-"):
                found[_owner(path, reader) or name[:-6]].agents.append(path)
            else:
                yield Session(store, name[:-6], path, data=NO_PARTS)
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
