"""Which of the sessions in scope the index covers."""

from __future__ import annotations

import json
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from ...base import paths
from ...base.text import count
from ...model.answer import Row
from ...model.evidence import Problem
from ...model.stores import Session, Store
from ...sessions.catalog import Catalog
from .database import PASSAGE_BITS, Entry, Index, index_path
from .passages import LEFT_OUT

_COUNTS = ("sessions", "current", "changed", "missing", "embedded")
_real = lru_cache(maxsize=256)(os.path.realpath)


def store_key(store: Store) -> bytes:
    return f"{store.harness.name}\0{_real(store.root)}\0".encode("utf-8", "surrogatepass")


def key(session: Session) -> bytes:
    """Two homes may hold different sessions under one id, so an entry is of a session in one store."""
    return store_key(session.store) + session.id.encode("utf-8", "surrogatepass")


def stamp(catalog: Catalog, session: Session) -> str | None:
    """An entry is current only for the same files and the same code. Its vectors outlive it, by their digests."""
    parts = catalog.fingerprint(session)[0]
    misfiled = sorted(sorted(offsets) for offsets in session.misfiled.elsewhere.values()) if session.misfiled else []
    return None if parts is None else ascii((_code_checksum(), parts, *misfiled))


@cache
def _code_checksum() -> int:
    """Of the sources' content. Their times would do for a cache, but two copies of one release share the index."""
    checksum, core = 0, paths.CORE
    for folder, _, names in sorted(os.walk(core)):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb") as source:
                checksum = zlib.crc32(source.read(), checksum)
    return checksum


class Freshness:
    """The index compared with the stores as they are now."""

    def __init__(self, index: Index | None, catalog: Catalog, sessions: Sequence[Session]) -> None:
        known = index.entries() if index else {}
        catalog.link(sessions)
        self.sessions = sessions
        self.entries: dict[str, Entry] = {s.ref: entry for s in sessions if (entry := known.get(key(s)))}
        self.outdated = [s for s in sessions if s.ref not in self.entries or self._changed(catalog, s)]
        """Sessions that the index lacks, or holds in what may be an earlier state."""
        self.model: str | None = index.setting("model") if index else None
        self._unembedded = {id >> PASSAGE_BITS for id, _ in index.unembedded()} if index and self.model else ()

    def _changed(self, catalog: Catalog, session: Session) -> bool:
        then = self.entries[session.ref].stamp
        return then is None or then != stamp(catalog, session)

    def by_harness(self) -> list[Row]:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        outdated = {session.ref for session in self.outdated}
        for session in self.sessions:
            entry = self.entries.get(session.ref)
            tally = counts[session.store.harness.name]
            tally["sessions"] += 1
            tally["missing" if not entry else "changed" if session.ref in outdated else "current"] += 1
            tally["embedded"] += bool(entry and self.model and entry.id not in self._unembedded)
        return [{"harness": harness, **{name: tally[name] for name in _COUNTS}} for harness, tally in counts.items()]

    def report(self, catalog: Catalog) -> Row:
        """Put all that the index does not cover into the catalog's coverage, and give the totals."""
        rows = self.by_harness()
        totals = {name: sum(row[name] for row in rows) for name in _COUNTS}
        catalog.report(Problem(index_path(), gap, code="index") for gap in self._gaps(totals))
        stored = (entry.gaps for entry in self.entries.values() if entry.gaps)
        catalog.report(Problem(*fields) for gaps in stored for fields in json.loads(gaps))
        return {"path": index_path(), "model": self.model, **totals}

    def _gaps(self, totals: Row) -> Iterator[str]:
        yield f"the index never shows absence: it leaves out {LEFT_OUT}; analyze.py search reads everything"
        behind = {
            "missing": "not in the index",
            "changed": "changed since or during indexing, or indexed by another release",
        }
        for name, words in behind.items():
            if totals[name]:
                yield f"{count(totals[name], 'session')} in scope {words}; run history_index.py build"
        if self.model and (waiting := len(self.entries) - totals["embedded"]):
            yield f"{count(waiting, 'indexed session')} without all vectors yet; run history_index.py build"
