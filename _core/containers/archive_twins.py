"""Which archived sessions add nothing to the live store that they were copied from, told without opening the archive.

A mirror's `live` holds `files`, each as [name, state, checksum], and as positions in that list the files of each
session that the archive holds no more of than the source did (`sessions`), and the store's own (`shared`). `open` names
the sessions that may read any of those. Any doubt only means that the archive's copy is read too.
"""

import os
import zlib
from collections.abc import Sequence
from typing import Any

from . import fs
from .archive_layout import Mirror, is_plain


def state(path: str, database: bool) -> list[int]:
    """What changes when a file does. Raises OSError."""
    status = os.stat(path)
    found = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    if database and (log := fs.status(os.path.realpath(path) + "-wal")) and log.st_size:
        found += (log.st_size, log.st_mtime_ns)
    return found


def twins(mirror: Mirror, root: str) -> set[str]:
    """The ids of the sessions whose every kept byte is still in the live store at `root`."""
    folder = os.path.join(root if os.path.isdir(root) else os.path.dirname(root), "")
    try:
        live = mirror.live
        lost = {position for position, file in enumerate(live["files"]) if not _is_held(folder, file)}
        doubtful = set() if lost.isdisjoint(live["shared"]) else set(live["open"])
        return {id for id, positions in live["sessions"].items() if lost.isdisjoint(positions)} - doubtful
    except (AttributeError, LookupError, TypeError, ValueError):
        return set()


def _is_held(folder: str, file: Sequence[Any]) -> bool:
    """Whether a file is as it was, or has only grown. A database has no checksum."""
    name, before, checksum = file
    try:
        if not is_plain(name):
            return False
        now = state(folder + name, checksum is None)
        return (
            now == before or checksum is not None and now[0] >= before[0] and _crc(folder + name, before[0]) == checksum
        )
    except OSError:
        return False


def _crc(path: str, size: int) -> int:
    checksum = 0
    with open(fs.open_regular(path), "rb") as stream:
        while size > 0 and (chunk := stream.read(min(size, 1 << 20))):
            checksum, size = zlib.crc32(chunk, checksum), size - len(chunk)
    return checksum
