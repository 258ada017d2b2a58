"""Which session counts each model request, where several hold it."""

from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from ..model.stores import Session
from .catalog import Catalog
from .parts import Requests, Tally, id_checksum

_CHECKSUMS = 1 << 32
_COMPARED_AT_ONCE, _MOST_RANGES = 50_000, 8


class Ownership:
    """A request counts in the oldest session that made it. A copy counts only where its original is stored nowhere."""

    def __init__(self, newest_first: Sequence[Session], found: Mapping[str, Requests], catalog: Catalog) -> None:
        self._orphans = {session.ref for session in newest_first if _has_lost_its_parent(session, catalog)}
        self._owners: dict[tuple[str, str], str] = {}
        """By harness and id, for the requests that may be stored in several sessions."""
        checksums = {session: array("I", found[session.ref].checksums) for session in reversed(newest_first)}
        repeated = _repeated(list(checksums.values()))
        sharing = [session for session, own in checksums.items() if repeated and not repeated.isdisjoint(own)]
        self._sharing = set(sharing)
        for copies, claimants in ((False, sharing), (True, [s for s in sharing if s.ref in self._orphans])):
            for session in claimants:
                for _, id, inherited in found[session.ref].unpacked():
                    if inherited == copies and id and id_checksum(id) in repeated:
                        self._owners.setdefault((session.store.harness.name, id), session.ref)

    def owns_all(self, session: Session, stored: Requests) -> bool:
        """Whether that is plain without unpacking the requests."""
        return not stored.marked and not stored.copied and session not in self._sharing

    def own(self, session: Session, stored: Requests) -> list[Tally]:
        ref, harness, adopts = session.ref, session.store.harness.name, session.ref in self._orphans
        claimed = (request for request in stored.unpacked() if not request.inherited or adopts and request.id)
        return [request.tally for request in claimed if self._owners.get((harness, request.id or ""), ref) == ref]


def _has_lost_its_parent(session: Session, catalog: Catalog) -> bool:
    if not (parent := catalog.summaries[session.ref].forked_from):
        return False
    original = catalog.found.sessions.get(f"{session.store.harness.name}:{parent}")
    return original is None or original.gone


def _repeated(lists: Sequence[Sequence[int]]) -> set[int]:
    """The checksums that are in more than one of these sorted lists, and some others, a range of values at a time."""
    step = _CHECKSUMS // min(sum(map(len, lists)) // _COMPARED_AT_ONCE + 1, _MOST_RANGES)
    repeated: set[int] = set()
    for low in range(0, _CHECKSUMS, step):
        seen: set[int] = set()
        for values in lists:
            part, before = values[bisect_left(values, low) : bisect_left(values, low + step)], len(seen)
            seen.update(part)
            if len(seen) < before + len(part):
                repeated.update(part)
    return repeated
