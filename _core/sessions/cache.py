"""A cache of per-session results. It is only ever a shortcut: any doubt about an entry, or the file, is a miss."""

import contextlib
import marshal
import os
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from ..base.paths import CORE, own_folder
from ..containers import fs
from ..containers.streams import is_compressed
from ..model.stores import Session

_BLOCK_ENTRIES = 2500


def cache_folder() -> str:
    """The user's cache folder for this toolkit. It may not exist yet."""
    windows = os.environ.get("LOCALAPPDATA", "~/AppData/Local")
    return own_folder("XDG_CACHE_HOME", "~/.cache", "~/Library/Caches", windows)


def fingerprint(session: Session) -> tuple[Any, int]:
    """What changes when any copy of the session does (None if that cannot be trusted yet), and its size in bytes."""
    parts: list[Any] = []
    total, settled, horizon = 0, True, time.time_ns() - fs.SETTLE_NS
    for copy in (session, *session.copies):
        parts.append(copy.stamp)
        for path in copy.files:
            status = fs.status_in(copy, path, last=True)
            if status is None:
                parts.append(path)
                continue
            parts += (
                zlib.crc32(path.encode("utf-8", "surrogatepass")),
                status.st_size,
                status.st_mtime_ns,
                status.st_ctime_ns,
                status.st_ino,
            )
            settled = settled and status.st_mtime_ns < horizon
            if copy.size is None:
                total += status.st_size * (8 if is_compressed(path) or copy.store.archive else 1)
        total += copy.size or 0
    try:
        return (marshal.dumps(parts, 2) if settled else None), total  # version 2 gives equal bytes for equal values
    except ValueError:
        return None, total


@cache
def code_version() -> int:
    """Changes when the code that reads sessions does, so that an upgrade or an edit empties the cache."""
    sources = (
        os.path.join(folder, name) for folder, _, names in os.walk(CORE) for name in names if name.endswith(".py")
    )
    return sum(os.stat(path).st_mtime_ns for path in sources) + sys.hexversion


class Cache:
    """One facet's entries, by ref. They hold titles and prompts, so the folder and its files are owner-only."""

    def __init__(self, facet: str) -> None:
        self._path = os.path.join(cache_folder(), f"{facet}.cache")
        self._entries: dict[str, tuple[Any, Any]] = {}
        self._changed = False
        with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
            self._entries = _load(self._path)

    def get(self, ref: str, stamp: Any) -> Any:
        entry = self._entries.get(ref)
        return entry[1] if entry and stamp is not None and entry[0] == stamp else None

    def put(self, ref: str, stamp: Any, value: Any) -> None:
        if stamp is not None:
            self._entries[ref] = (stamp, value)
            self._changed = True

    def save(self, keep: Iterable[str] | None = None) -> None:
        """Write it if it changed, dropping all but `keep` if given. A failure costs only time, so it is ignored."""
        if keep is not None:
            for ref in self._entries.keys() - keep:
                del self._entries[ref]
                self._changed = True
        if not self._changed:
            return
        temporary = f"{self._path}.{os.urandom(6).hex()}"
        try:
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
                out.writelines(_blocks(self._entries))
            os.replace(temporary, self._path)
        except (OSError, ValueError):
            pass
        finally:
            with contextlib.suppress(OSError):
                os.unlink(temporary)


def _blocks(entries: dict[str, Any]) -> Iterator[bytes]:
    """The file's form: blocks of length, checksum and body, so that no step holds a second copy of it all."""
    pending = iter(entries.items())
    while block := dict(islice(pending, _BLOCK_ENTRIES)):
        body = marshal.dumps((code_version(), block))
        yield len(body).to_bytes(4, "big") + zlib.crc32(body).to_bytes(4, "big") + body


def _load(path: str) -> dict[str, Any]:
    entries = {}
    with open(fs.open_regular(path), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        while head := file.read(8):
            body = file.read(min(int.from_bytes(head[:4], "big"), size))
            if zlib.crc32(body).to_bytes(4, "big") != head[4:]:
                break
            version, block = marshal.loads(body)
            if version != code_version():
                break
            entries.update(block)
    return entries
