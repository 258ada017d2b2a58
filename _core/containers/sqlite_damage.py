"""Damage that SQLite passes over in silence: it pads a cut page with zeros, and ignores a log that it cannot read."""

import os
import time

from _core.containers import fs

_DATABASE = b"SQLite format 3\0"
_LOG = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_LOG_HEADER, _FRAME_HEADER = 32, 24
_WRITER_PAUSE = 0.05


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
        if size and (len(header) < _LOG_HEADER or not header.startswith(_LOG)):
            return ["its -wal file is damaged, so the newest rows may be missing"]
        cut = (size - _LOG_HEADER) % (_FRAME_HEADER + int.from_bytes(header[8:12], "big")) if size else 0
        file.seek(size - cut)
        salt = file.read(_FRAME_HEADER)[8:16]
    if not cut or not header[16:24].startswith(salt):  # another salt marks what is left of an earlier log
        return []
    before = os.stat(source).st_size
    time.sleep(_WRITER_PAUSE)
    growing = os.stat(source).st_size != before or before != size and not source.endswith(fs.KEPT)
    return [] if growing else ["its -wal file is cut short, so the newest rows may be missing"]
