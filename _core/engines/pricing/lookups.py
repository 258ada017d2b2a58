"""What the price table says of some models, kept in the cache folder: loading the table takes longer than an answer."""

import contextlib
import marshal
import os
import zlib
from collections.abc import Sequence
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

from ...base.errors import Refusal
from ...containers import fs
from ...sessions.cache import cache_folder
from .rates import Period, Schedule

FILE = "prices.bin"
_MOST_BYTES = 1 << 20


class Lookups(NamedTuple):
    stamp: bytes
    """Of the table, and of the code that reads it."""
    version: str
    date: str | None
    models: dict[bytes, list[tuple[Any, ...]] | None]
    """The fields of each Period, by a checksum of the model's name, so that the file holds nothing of any session."""

    def schedule(self, model: str) -> Schedule | None:
        periods = self.models[_key(model)]
        return [Period._make(fields) for fields in periods] if periods else None


def look_up(models: Sequence[str], may_cache: bool) -> Lookups | None:
    """None if the table is not installed."""
    spec = PathFinder.find_spec("genai_prices")
    if spec is None or spec.origin is None:
        return None
    stamp, path = _stamp(os.path.dirname(spec.origin)), os.path.join(cache_folder(), FILE)
    known = _load(path, stamp) if may_cache else None
    if known and all(_key(model) in known.models for model in models):
        return known
    try:
        from . import table

        found = {_key(model): [tuple(period) for period in table.schedule(model) or ()] or None for model in models}
        lookups = Lookups(stamp, table.version(), table.latest_change(), {**(known.models if known else {}), **found})
    except (ImportError, AttributeError, TypeError) as error:
        raise Refusal(f"genai-prices cannot be used ({error}); upgrade it with pip, or uninstall it") from None
    if may_cache:
        _save(path, lookups)
    return lookups


def _key(model: str) -> bytes:
    raw = model.encode("utf-8", "surrogatepass")
    return zlib.crc32(raw).to_bytes(4) + zlib.adler32(raw).to_bytes(4)


def _stamp(package: str) -> bytes:
    status = fs.status(os.path.join(package, "data.py"))
    parts: list[Any] = [status and (status.st_size, status.st_mtime_ns)]
    for name in ("table.py", "rates.py"):
        with open(os.path.join(os.path.dirname(__file__), name), "rb") as source:
            parts.append(zlib.crc32(source.read()))
    return ascii(parts).encode()


def _load(path: str, stamp: bytes) -> Lookups | None:
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError, zlib.error):
        with open(fs.open_regular(path), "rb") as file:
            known = Lookups._make(marshal.loads(zlib.decompress(file.read(_MOST_BYTES))))
        return known if known.stamp == stamp else None
    return None


def _save(path: str, lookups: Lookups) -> None:
    """A file that is half written fails zlib's checksum, and is only a miss."""
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(zlib.compress(marshal.dumps(tuple(lookups))))
