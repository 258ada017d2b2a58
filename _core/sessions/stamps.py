"""What tells that something made from a session is out of date: a change to its files, or to the code that read it."""

import marshal
import os
import re
import time
import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ..adapters import FAMILIES, added, harnesses
from ..base.paths import CORE
from ..containers import fs
from ..containers.streams import is_compressed
from ..model.stores import Session

_READING_LAYERS = ("base", "model", "containers", "adapters/kit", "sessions")
_COMPRESSION_RATIO = 8


class Fingerprint(NamedTuple):
    stamp: bytes | None
    """It changes when any copy of the session does. None if a file is too new for that to be sure."""
    size: int
    """Roughly the bytes that reading the session takes."""


def fingerprint(session: Session) -> Fingerprint:
    parts: list[Any] = []
    total, settled, horizon = 0, True, time.time_ns() - fs.SETTLE_NS
    for copy in (session, *session.copies):
        parts.append(copy.stamp)
        for path in copy.files:
            parts.append(zlib.crc32(path.encode("utf-8", "surrogatepass")))
            status = fs.status_in(copy, path)
            if status is None:
                continue
            parts += (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
            settled = settled and status.st_mtime_ns < horizon
            if copy.size is None:
                total += status.st_size * (_COMPRESSION_RATIO if is_compressed(path) or copy.store.archive else 1)
        total += copy.size or 0
    try:
        stamp = marshal.dumps(parts, 2) if settled else None  # version 2 gives equal bytes for equal values
    except ValueError:
        stamp = None
    return Fingerprint(stamp, total)


@cache
def code_version(harness: str) -> bytes:
    """A checksum of the code that reads a harness's sessions. It is of the content, so copies of one release agree."""
    families, checksum = [harnesses()[harness].adapter.partition(".")[0]], _shared_version()
    for family in families:
        for source in _sources([os.path.join(CORE, "adapters", family)]):
            checksum = zlib.crc32(source, checksum)
            imported = dict.fromkeys(name.decode() for name in re.findall(rb"from \.\.(\w+)", source))
            families += [name for name in imported if name in FAMILIES and name not in families]
    return checksum.to_bytes(4)


@cache
def _shared_version() -> int:
    """Of the code that all families use, and of the time zone, because some stores record local times."""
    checksum = zlib.crc32(ascii((time.timezone, time.altzone)).encode())
    for source in _sources([*(os.path.join(CORE, layer) for layer in _READING_LAYERS), *added().sources]):
        checksum = zlib.crc32(source, checksum)
    return checksum


def _sources(pending: list[str]) -> Iterator[bytes]:
    while pending:
        path = pending.pop()
        if path.endswith(".py"):
            with open(path, "rb", buffering=0) as source:
                yield source.read()
        elif not path.endswith("__pycache__") and os.path.isdir(path):
            pending += (path + os.sep + name for name in sorted(os.listdir(path)))
