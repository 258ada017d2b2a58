"""All that a database of an unknown layout holds."""

import contextlib
import sqlite3
from collections.abc import Iterator

from ..base.errors import reason
from .sqlite import stored_bytes
from .sqlite_snapshots import Snapshot


def every_cell(path: str) -> Iterator[bytes]:
    """The texts and blobs of all tables, for a scan that shows none of them. Raises OSError."""
    try:
        with contextlib.closing(Snapshot(path)) as snapshot:
            database = snapshot.connection
            stored = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
            for table in [row[0].replace('"', '""') for row in database.execute(stored)]:
                for row in database.execute(f'SELECT * FROM "{table}"'):
                    yield from (stored_bytes(cell) for cell in row if isinstance(cell, str | bytes))
            if snapshot.damage or snapshot.overtaken():
                raise OSError(snapshot.damage[0] if snapshot.damage else "it changed while it was read; try again")
    except (sqlite3.Error, UnicodeError) as error:
        raise OSError(reason(error)) from None
