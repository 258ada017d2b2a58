"""Aider's chat history: one Markdown file for a project, to which each launch appends a heading and its chat."""

import io
import os
import re
import zlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from ...base.times import local_epoch
from ...containers import fs
from ...containers.reader import Line, Reader
from ...model.events import Event
from ...model.stores import Session, Store
from ..kit.adapter import Adapter
from ..kit.context import Context

_HEADING = b"# aider chat started at "
_INPUT_LOG = ".aider.input.history"
_ENTRY = rb"(?m)^# ([^\n]*)\n((?:\+[^\n]*\n?)+)"
"""An entry of the input log: its time, and the lines that were typed."""


class Launch(NamedTuple):
    """The part of a history that one launch wrote."""

    start: Line
    lines: int
    time: float | None
    next_time: float | None
    """When the next launch began."""

    def covers(self, stamp: bytes) -> float | None:
        """A time from the input log, if it lies in this launch."""
        time = _local_time(stamp)
        return time if time and self.time and self.time <= time < (self.next_time or float("inf")) else None


class Aider(Adapter):
    def recognises(self, root: str) -> bool:
        opening = () if fs.is_folder(root) else islice(Reader().lines(fs.stored(root)), 5)
        return os.path.basename(root) == ".aider.chat.history.md" or any(_HEADING in line for line in opening)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        files = list(self.shared_files(store, reader))
        parts = list(_launches(fs.stored(store.root), reader))
        times = [_local_time(lines[0].partition(_HEADING)[2]) for _, lines in parts]
        taken: set[str] = set()
        for (start, lines), time, next_time in zip(parts, times, [*times[1:], None], strict=False):
            id = _id(lines)
            while id in taken:
                id += "0"
            taken.add(id)
            launch = Launch(start, len(lines), time, next_time)
            yield Session(store, id, store.root, files, size=sum(map(len, lines)), data=launch)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (store.root, _input_log(store)))

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .chat import Chat, blocks

        launch: Launch = session.data
        path = fs.stored(session.path)
        chat = Chat(session, context)
        chat.typed_at = _input_times(_input_log(session.store), launch, context)
        chat.saw(launch.time)
        lines = list(islice(context.lines(path, launch.start), launch.lines))
        chat.describe(cwd=_project(lines) or session.store.project)
        if lines and not lines[-1].endswith(b"\n"):
            context.gap(path, "its last line is cut short", "tail")
        yield from chat.read(blocks(path, launch.start, lines))

    def without(self, session: Session, path: str, content: bytes) -> bytes:
        launch: Launch = session.data
        if path not in session.files:
            return content
        if path != session.path:
            return re.sub(_ENTRY, lambda entry: _blank(entry[0]) if launch.covers(entry[1]) else entry[0], content)
        lines = io.BytesIO(content).readlines()
        own = slice(launch.start.number - 1, launch.start.number - 1 + launch.lines if launch.next_time else None)
        lines[own] = map(_blank, lines[own])
        return b"".join(lines)


def _launches(path: str, reader: Reader) -> Iterator[tuple[Line, list[bytes]]]:
    """Text before the first heading, which is left if someone trims the file, is a launch too."""
    start, offset, lines = Line(), 0, list[bytes]()
    for number, line in enumerate(reader.lines(path), 1):
        if line.startswith(_HEADING) or number == 1 and _HEADING in line:
            if any(map(bytes.strip, lines)):
                yield start, lines
            start, lines = Line(number, offset), []
        lines.append(line)
        offset += len(line)
    if any(map(bytes.strip, lines)):
        yield start, lines


def _id(lines: list[bytes]) -> str:
    """Aider has no ids. This is the time in the heading, and a checksum that tells projects' launches apart."""
    checksum = 0
    for line in lines:
        checksum = zlib.crc32(line.strip(), checksum)
        if line.startswith(b"#### "):
            break
    digits = bytes(filter(b"0123456789".__contains__, lines[0].partition(_HEADING)[2])).decode()
    return f"{digits[:8]}-{digits[8:14]}-{checksum:08x}".lstrip("-")


def _local_time(stamp: bytes) -> float | None:
    return local_epoch(stamp.decode("utf-8", "replace").strip())


def _project(lines: list[bytes]) -> str | None:
    """Aider names it only when it was started in a folder below it."""
    opening = takewhile(lambda line: not line.startswith(b"#### "), lines)
    named = (line.partition(b": ")[2].strip() for line in opening if line.startswith(b"> Git working dir: "))
    return next(named, b"").decode("utf-8", "replace") or None


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\r\n]", b" ", text)


def _input_log(store: Store) -> str:
    return os.path.join(os.path.dirname(store.root), _INPUT_LOG)


def _input_times(path: str, launch: Launch, reader: Reader) -> dict[str, deque[float]]:
    """When each text was typed during a launch. A text is spelled without its white space."""
    times: dict[str, deque[float]] = defaultdict(deque)
    found = reader.blob(path, required=False)
    for stamp, typed in re.findall(_ENTRY, found[0] if found else b""):
        if time := launch.covers(stamp):
            times["".join(typed[1:].replace(b"\n+", b"").decode("utf-8", "replace").split())].append(time)
    return times
