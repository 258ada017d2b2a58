"""File operations kept in a private temporary folder, so that memory holds only where each one is."""

import contextlib
import os
import pickle
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from ...base.errors import Refusal
from ...containers import scratch
from ...model.answer import Row
from ...model.events import FileOp
from .certainty import Doubt
from .effects import Kind, Reach


class Entry(NamedTuple):
    """One operation with its evidence."""

    op: FileOp
    cite: Row
    tool: str | None
    agent: str | None
    command: str | None = None
    """The start of the shell command from which it was worked out."""


class Asked(NamedTuple):
    """A prompt."""

    text: str
    cite: Row


class Step(NamedTuple):
    """What is needed to put an entry in order. Steps sort by time, then by their place in their session."""

    order: float
    """Its time, or where that is missing or runs backwards, the time of what came before it."""
    ref: str
    offset: int
    file: str
    time: float | None
    op: Kind
    path: str
    moved_to: str | None
    digest: bytes
    """Equal for an operation and a fork's copy of it."""
    command: int | None = None
    """Equal for the steps of one shell command in one session; None for a step that a record states."""
    reach: Reach = "file"
    doubt: Doubt | None = None
    prompt: int | None = None
    """The offset of what the person had last typed."""
    undone: bool = False
    """Whether it is among the steps that are being undone."""
    inherited: bool = False
    abandoned: bool = False
    damaged: bool = False


@contextlib.contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(scratch.failure(error)) from None


@contextlib.contextmanager
def new_folder() -> Iterator[str]:
    with _naming_the_folder():
        folder = scratch.private_folder()
    try:
        yield folder
    finally:
        scratch.remove(folder)


@contextlib.contextmanager
def adding(folder: str) -> Iterator[BinaryIO]:
    """Each process has a file of its own. A reading reports its own faults, so any OSError in the block is ours."""
    with _naming_the_folder(), open(os.path.join(folder, str(os.getpid())), "ab") as stream:
        yield stream


def add(stream: BinaryIO, value: Entry | Asked) -> int:
    offset = stream.tell()
    pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    return offset


def load(step: Step) -> Entry:
    entry: Entry = _load(step.file, step.offset)
    return entry


def prompt_of(step: Step) -> Asked | None:
    return None if step.prompt is None else Asked._make(_load(step.file, step.prompt))


def _load(file: str, offset: int) -> Any:
    with open(file, "rb") as stream:
        stream.seek(offset)
        return pickle.load(stream)
