"""Scanning the stored bytes that are no plain file: a session's rows in a database, or a store of git objects."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from ...adapters.kit.adapter import Rows, Source
from ...base.workers import spread
from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session
from .probes import Choice

Scan = tuple[Source, Collection[str]]
"""A source, and the tables that it may read."""


def of_rows(copy: Session, rows: Sequence[Rows]) -> Source:
    return Source(f"rows of {copy.ref} in {copy.store.root}", copy.size or 0, partial(_cells, rows))


def _cells(selections: Sequence[Rows], reader: Reader) -> Iterator[bytes]:
    from ...containers.sqlite import stored_bytes

    databases = {path: reader.database(path) for path in {rows.database for rows in selections} if fs.exists(path)}
    for rows in selections:
        if (database := databases.get(rows.database)) and rows.table in database.tables:
            for batch in database.batches(f'SELECT * FROM "{rows.table}" WHERE {rows.condition}', rows.parameters):
                yield b"\n".join(map(stored_bytes, chain.from_iterable(batch)))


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
