"""Scanning the stored bytes that are no plain file: a session's rows in a database, or a store of git objects."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from ...adapters.kit.adapter import Rows, Source
from ...base.workers import spread
from ...containers.reader import Reader
from ...model.stores import Session
from ...sessions.stored_records import cells
from .probes import Choice

Scan = tuple[Source, Collection[str]]
"""A source, and the tables that it may read."""


def of_rows(copy: Session, rows: Sequence[Rows]) -> Source:
    return Source(f"rows of {copy.ref} in {copy.store.root}", copy.size or 0, partial(cells, rows))


def passing(scans: Iterable[Scan], choice: Choice) -> set[str]:
    """The names of the sources that pass a probe or cannot be read whole. Each is scanned once."""
    distinct = list({scan[0].name: scan for scan in scans}.values())
    results = spread(partial(_passes, choice), distinct, [source.size for source, _ in distinct], "scanning")
    return {source.name for (source, _), passed in results if passed}


def _passes(choice: Choice, scan: Scan) -> bool:
    source, tables = scan
    reader = Reader(tables)
    try:
        for piece in source.read(reader):
            if reader.problems or any(probe.passes(piece) for probe in choice):
                return True
    except Exception:  # the reading that follows meets the same fault, and reports it
        return True
    return bool(reader.problems)
