"""File operations kept in a private temporary folder, so that memory holds only where each one is."""

import os
import pickle
from typing import BinaryIO, NamedTuple

from ...model.answer import Row
from ...model.events import FileOp


class Entry(NamedTuple):
    """One operation with its evidence."""

    op: FileOp
    cite: Row
    tool: str | None
    agent: str | None


class Step(NamedTuple):
    """What is needed to put an entry in order. Steps sort by time, then by their place in their session."""

    order: float
    """Its time, or where that is missing or runs backwards, the time of what came before it."""
    ref: str
    offset: int
    file: str
    time: float | None
    op: str
    """A FileOp's, or "unsettled" for a change whose result is not recorded, or "rm" for an inferred deletion."""
    path: str
    moved_to: str | None
    digest: bytes
    """Equal for an operation and a fork's copy of it."""
    succeeded: bool = True
    inherited: bool = False
    abandoned: bool = False
    damaged: bool = False


def open_for_adding(folder: str) -> BinaryIO:
    """Each process has a file of its own."""
    return open(os.path.join(folder, str(os.getpid())), "ab")


def add(stream: BinaryIO, entry: Entry) -> int:
    offset = stream.tell()
    pickle.dump(entry, stream, pickle.HIGHEST_PROTOCOL)
    return offset


def load(step: Step) -> Entry:
    with open(step.file, "rb") as stream:
        stream.seek(step.offset)
        entry: Entry = pickle.load(stream)
    return entry
