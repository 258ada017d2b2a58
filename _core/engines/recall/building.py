"""Bringing the index's words up to date with the stores."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...model.answer import Row
from ...model.evidence import Problem
from ...model.stores import Session
from ...sessions.catalog import Catalog
from .database import Index
from .freshness import Freshness, key, stamp, store_key
from .passages import Passage, passages

if TYPE_CHECKING:
    from ...sessions.reading import Reading

_BATCH_BYTES = 4 << 20
"""Problems that may be gone at the next reading, though the files have not changed."""

Read = tuple[Session, list[Passage], list[Problem]]


def update(index: Index, catalog: Catalog, sessions: Sequence[Session]) -> Row:
    state = Freshness(index, catalog, sessions)
    outdated = state.outdated
    if not _add(index, catalog, outdated).isdisjoint(state.entries):
        index.forget_dropped_words()  # a session that went on may have shown a word of its old entry to be a secret
    return {"sessions_indexed": len(outdated), "sessions_dropped": _prune(index, catalog)}


def _add(index: Index, catalog: Catalog, sessions: Sequence[Session]) -> set[str]:
    """Index these sessions, and give the refs of those in which something was masked.

    They are committed in batches, so a build that is stopped keeps most of its work.
    """
    with_masks = set()
    batch: list[Read] = []
    size = 0
    for session, (found, gaps) in catalog.each(_read, sessions):
        batch.append((session, found, gaps))
        if any("[REDACTED:" in column for passage in found for column in passage.columns):
            with_masks.add(session.ref)
        size += sum(len(passage.body) for passage in found)
        if size >= _BATCH_BYTES:
            _commit(index, catalog, batch)
            batch, size = [], 0
    _commit(index, catalog, batch)
    return with_masks


def _read(reading: Reading) -> tuple[list[Passage], list[Problem]]:
    return passages(reading), [problem for problem in reading.problems if problem.gap]


def _commit(index: Index, catalog: Catalog, batch: list[Read]) -> None:
    with index.transaction():
        for session, found, gaps in batch:
            updated = catalog.summaries[session.ref].updated
            state = None if any(gap.may_pass for gap in gaps) else stamp(catalog, session)
            index.put(key(session), state, updated, json.dumps(gaps) if gaps else None, found)


def _prune(index: Index, catalog: Catalog) -> int:
    """Drop sessions that have left a store which was listed whole, and those of stores that are gone."""
    found = catalog.found
    whole = not any(problem.gap for problem in found.problems)
    listed = tuple(store_key(store) for store in found.stores if whole)
    present = {key(copy) for session in found.sessions.values() for copy in (session, *session.copies)}
    with index.transaction():
        gone = [
            k for k in index.entries() if k not in present and (k.startswith(listed) or not os.path.exists(_root(k)))
        ]
        index.drop(gone)
        index.sql("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM digests)")
    return len(gone)


def _root(entry_key: bytes) -> str:
    return entry_key.split(b"\0")[1].decode("utf-8", "surrogatepass")
