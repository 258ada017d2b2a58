"""The recorded model requests, and which session counts each. There can be millions, so they are kept packed."""

import marshal
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..model.stores import Session
from .catalog import Catalog
from .reading import Reading

AMOUNTS = ("input", "output", "cache_read", "cache_write", "cost")

Request = tuple[Any, ...]
"""The AMOUNTS, then model, time, id and whether it is inherited."""
COST, MODEL, TIME, _ID, _INHERITED = range(4, 9)

_CHECKSUMS = 1 << 32
_COMPARED_AT_ONCE = 200_000


class Stored(NamedTuple):
    """One session's requests, each at its final value."""

    number: int
    packed: bytes
    checksums: Sequence[int]
    """Of their ids, sorted. They only narrow down which ids are compared."""

    def unpacked(self) -> list[Request]:
        requests: list[Request] = marshal.loads(zlib.decompress(self.packed))
        return requests


def stored_requests(reading: Reading) -> Stored:
    latest = {}
    for position, event in enumerate(reading):
        if event.usage is not None:
            latest[event.id or position] = (event.usage, event.time, event.id, event.marks)
    requests = [(*counts, moment, id, marks.inherited) for counts, moment, id, marks in latest.values()]
    checksums = sorted(_checksum(id) for id in latest if isinstance(id, str))
    return Stored(len(requests), zlib.compress(marshal.dumps(requests), 1), array("I", checksums))


class Ownership:
    """A request counts in the oldest session that made it. A copy counts only where its original is stored nowhere."""

    def __init__(self, newest_first: Sequence[Session], found: Mapping[str, Stored], catalog: Catalog) -> None:
        self._orphans = {session.ref for session in newest_first if _has_lost_its_parent(session, catalog)}
        self._owners: dict[tuple[str, str], str] = {}
        """By harness and id, for the requests that may be stored in several sessions."""
        repeated = _repeated([found[session.ref].checksums for session in newest_first])
        sharing = [s for s in reversed(newest_first) if not repeated.isdisjoint(found[s.ref].checksums)]
        for copies, claimants in ((False, sharing), (True, [s for s in sharing if s.ref in self._orphans])):
            for session in claimants:
                for *_, id, inherited in found[session.ref].unpacked():
                    if inherited == copies and id and _checksum(id) in repeated:
                        self._owners.setdefault((session.store.harness.name, id), session.ref)

    def own(self, session: Session, stored: Stored) -> list[Request]:
        ref, harness, adopts = session.ref, session.store.harness.name, session.ref in self._orphans
        claimed = (request for request in stored.unpacked() if not request[_INHERITED] or adopts and request[_ID])
        return [request for request in claimed if self._owners.get((harness, request[_ID]), ref) == ref]


def _has_lost_its_parent(session: Session, catalog: Catalog) -> bool:
    parent = catalog.summaries[session.ref].forked_from
    original = catalog.found.sessions.get(f"{session.store.harness.name}:{parent}")
    return bool(parent) and (original is None or original.gone)


def _checksum(id: str) -> int:
    return zlib.crc32(id.encode("utf-8", "surrogatepass"))


def _repeated(lists: Sequence[Sequence[int]]) -> set[int]:
    """The checksums that are in more than one of these sorted lists, found one range of values at a time."""
    step = _CHECKSUMS // (sum(map(len, lists)) // _COMPARED_AT_ONCE + 1)
    repeated: set[int] = set()
    for low in range(0, _CHECKSUMS, step):
        seen: set[int] = set()
        for values in lists:
            part = values[bisect_left(values, low) : bisect_left(values, low + step)]
            repeated.update(seen.intersection(part))
            seen.update(part)
    return repeated
