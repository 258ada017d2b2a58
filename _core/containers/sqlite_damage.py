"""Damage that SQLite passes over in silence: it pads a cut page with zeros, and ignores a log that it cannot read."""

import contextlib
import os
import sqlite3
import struct
import sys
import time
from collections.abc import Callable

from . import fs

_DATABASE = b"SQLite format 3\0"
_LOG = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_LOG_HEADER, _FRAME_HEADER = 32, 24
_WRITER_PAUSE = 0.05
_DAMAGED_LOG = "its -wal file is damaged, so the newest rows may be missing"


def in_database(path: str) -> list[str]:
    with open(fs.open_regular(path), "rb") as file:
        header, size = file.read(100), os.fstat(file.fileno()).st_size
    page = int.from_bytes(header[16:18], "big")
    page = 65536 if page == 1 else page
    if size and (len(header) < 100 or header.startswith(_DATABASE) and page and size % page):
        return ["the database is cut short inside a page, so rows may be missing"]
    return []


def in_log(copy: str, source: str) -> list[str]:
    """Judges a copy of a WAL. A frame that a live writer is half way through is no damage."""
    with open(copy, "rb") as file:
        header, size = file.read(_LOG_HEADER), os.fstat(file.fileno()).st_size
        if size and not _is_sound(header):
            return [_DAMAGED_LOG]
        cut = (size - _LOG_HEADER) % (_FRAME_HEADER + int.from_bytes(header[8:12], "big")) if size else 0
        file.seek(size - cut)
        salt = file.read(_FRAME_HEADER)[8:16]
    if not cut or not header[16:24].startswith(salt):  # another salt marks what is left of an earlier log
        return []
    before = os.stat(source).st_size
    time.sleep(_WRITER_PAUSE)
    growing = os.stat(source).st_size != before or before != size and not source.endswith(fs.KEPT)
    return [] if growing else ["its -wal file is cut short, so the newest rows may be missing"]


def in_frames(copy: str, source: str, connect: Callable[[str, str], sqlite3.Connection]) -> list[str]:
    """SQLite ends a log at its first bad checksum. A commit beyond that was lost, unless a writer was at work."""
    import filecmp

    with contextlib.suppress(OSError, sqlite3.Error):
        with open(copy, "rb", buffering=0) as file:
            header, size = file.read(_LOG_HEADER), os.fstat(file.fileno()).st_size
            if not _is_sound(header):
                return []
            step, lost = _FRAME_HEADER + int.from_bytes(header[8:12], "big"), False
            for start in range(_LOG_HEADER + _accepted_frames(copy, connect) * step, size - step + 1, step):
                file.seek(start)
                frame = file.read(_FRAME_HEADER)
                lost = lost or frame[8:16] == header[16:24] and any(frame[4:8])
        if lost and (source.endswith(fs.KEPT) or filecmp.cmp(copy, source, shallow=False)):
            return [_DAMAGED_LOG]
    return []


def _accepted_frames(log: str, connect: Callable[[str, str], sqlite3.Connection]) -> int:
    """Let SQLite index the log beside a stand-in database, and read the count from the index's header."""
    probe = f"{log}.probe"
    with open(probe, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(_DATABASE)
    os.link(log, f"{probe}-wal")
    with contextlib.closing(connect(probe, "mode=ro")) as connection:
        with contextlib.suppress(sqlite3.DatabaseError):  # the stand-in is no database, but the log is indexed first
            connection.execute("PRAGMA schema_version")
        with open(f"{probe}-shm", "rb") as index:
            header = index.read(20)
    if len(header) < 20 or not header[12]:
        raise OSError("the log was not indexed")
    return int.from_bytes(header[16:], sys.byteorder)


def _is_sound(header: bytes) -> bool:
    """Whether a log's header has its magic number and its checksum."""
    if len(header) < _LOG_HEADER or not header.startswith(_LOG):
        return False
    first = second = 0
    for one, other in struct.iter_unpack(">II" if header[3] & 1 else "<II", header[:24]):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + other + first) & 0xFFFFFFFF
    return struct.pack(">II", first, second) == header[24:]
