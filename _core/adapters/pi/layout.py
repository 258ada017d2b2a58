"""Where transcripts lie under a root, and which of the two harnesses wrote each."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ..kit.values import name

SUFFIXES = (".jsonl", ".jsonl.gz")
_STEM = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)")


class Parts(NamedTuple):
    """What a session has besides its transcript."""

    folder: str | None = None
    """Holds its sub-agents and whole tool outputs."""
    agents: tuple[str, ...] = ()
    logged: tuple[int, ...] = ()
    """Its rows in the prompt log."""


class Entry(NamedTuple):
    """A transcript, its side folder, or both."""

    stem: str
    transcript: str | None
    folder: str | None
    archived: bool


def agent_folder(root: str) -> str:
    """A root may be the agent folder, or the folder above it: ~/.pi, or one of omp's profiles."""
    inner = os.path.join(root, "agent")
    return inner if fs.is_folder(os.path.join(inner, "sessions")) else root


def entries(root: str, reader: Reader) -> Iterator[Entry]:
    base = agent_folder(root)
    sessions = os.path.join(base, "sessions")
    yield from _entries(sessions if fs.is_folder(sessions) else base, reader, archived=False)
    yield from _entries(os.path.join(base, "archive", "sessions"), reader, archived=True)


def _entries(folder: str, reader: Reader, *, archived: bool, top: bool = True) -> Iterator[Entry]:
    """Transcripts lie in one folder for each project, or all together in a folder that the user chose."""
    found = reader.listing(folder)
    sides = {side: os.path.join(folder, side) for side in found.folders}
    for file in found.files:
        if file.endswith(SUFFIXES):
            yield Entry(stem(file), os.path.join(folder, file), sides.pop(stem(file), None), archived)
    for side, path in sides.items():
        if id_in(side):
            yield Entry(side, None, path, archived)
        elif top:
            yield from _entries(path, reader, archived=archived, top=False)


def stem(file: str) -> str:
    return file.removesuffix(".gz").removesuffix(".jsonl")


def id_in(file_stem: str) -> str | None:
    match = _STEM.fullmatch(file_stem)
    return match[1] if match else None


def session_id(entry: Entry) -> str:
    """The file's name holds the id, unless the user named the file."""
    if known := id_in(entry.stem):
        return known
    head = Reader().jsonl(entry.transcript or "", is_record)
    header = next((record.data for record in head if record.data.get("type") != "title"), {})
    return header.get("type") == "session" and name(header.get("id")) or entry.stem


def usual_owner(root: str) -> str | None:
    """The harness that a root's own name gives it to."""
    if re.search(r"[\\/](?:\.omp(?:[\\/]profiles[\\/][^\\/]+)?(?:[\\/]agent)?|share[\\/]omp)(?:[\\/]sessions)?$", root):
        return "omp"
    return "pi" if re.search(r"[\\/]\.pi(?:[\\/]agent(?:[\\/]sessions)?)?$", root) else None


def writer(root: str, transcript: str) -> str | None:
    """Both harnesses obey the same variables, so in a folder of the user's choosing each file speaks for itself."""
    first = next(Reader().jsonl(transcript, is_record), None)
    if first is None:
        return None
    if first.data.get("type") == "title" and "pad" in first.data:
        return "omp"
    if first.data.get("type") != "session" or not {"id", "timestamp", "cwd"} <= first.data.keys():
        return None
    base = agent_folder(root)
    only_omp = fs.exists(os.path.join(base, "history.db")) and not fs.exists(os.path.join(base, "settings.json"))
    return "omp" if only_omp or "title" in first.data else "pi"


def is_record(data: dict[str, Any]) -> bool:
    return "type" in data and ("timestamp" in data or "pad" in data)
