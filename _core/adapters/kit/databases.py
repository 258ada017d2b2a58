"""The adapter of a store that is one SQLite file, with a row for each session. A sub-agent's row names its parent."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Session, Store
from .adapter import Adapter, Rows, Source
from .ancestry import oldest_ancestor
from .context import Context
from .thread import Thread
from .values import decoded, name

if TYPE_CHECKING:
    from ...containers.sqlite import Database

_ROW_BYTES = 2000


class DatabaseAdapter(Adapter):
    """A session's `data` is its id, and then those of its sub-agents."""

    database: str
    """The file's name in the root."""
    owners: Mapping[str, str]
    """For each table, the column that holds a session's id. Sessions come first, and messages next."""
    own_columns: set[str]
    """Columns of the table of sessions that tell this harness's database from another's."""
    parent_column: str
    thread: type[Thread]

    def __init__(self) -> None:
        self.tables = dict.fromkeys(self.owners)

    def records(self, database: "Database", id: str, context: Context) -> Iterable[Record]:
        """Those of one thread, in order."""
        raise NotImplementedError

    def parents(self, database: "Database") -> dict[str, str | None]:
        """Each session's id, with that of the session which started it as a sub-agent."""
        table = next(iter(self.owners))
        parent = self.parent_column if self.parent_column in database.columns(table) else "NULL"
        return {str(id): name(above) for id, above in database.rows(f"SELECT id, {parent} FROM {table} ORDER BY rowid")}

    def recognises(self, root: str) -> bool:
        """A database that cannot be opened is taken by its name, so that the listing reports it."""
        path = os.path.join(root, self.database)
        if not fs.exists(path):
            return False
        database = Reader(self.tables).database(path)
        return not database or self.own_columns <= database.columns(next(iter(self.owners)))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        path = os.path.join(store.root, self.database)
        if not fs.exists(path) or not (database := reader.database(path)):
            return
        counts: dict[str, int] = {}
        for table, owner in list(self.owners.items())[1:2]:
            query = f"SELECT {owner}, count(*) FROM {table} GROUP BY 1"
            counts = {str(id): count for id, count in database.rows(query)}
        parents = dict.fromkeys(counts) | self.parents(database)
        families = defaultdict(list)
        for id in parents:
            families[oldest_ancestor(id, parents)].append(id)
        files = [path, *filter(fs.exists, [path + "-wal"])]
        for id, members in families.items():
            size = _ROW_BYTES * sum(counts.get(member, 10) for member in members)
            ids = [id, *(member for member in members if member != id)]
            yield Session(store, id, path, files, gone=id not in parents, size=size, data=ids)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if database := context.database(session.path):
            main = self.thread(session, context)
            for id in session.data:
                thread = main if id == session.id else main.child(id)
                yield from thread.read(self.records(database, id, context))

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        for id in session.data:
            yield from (Rows(session.path, table, "id", f"{owner} = ?", [id]) for table, owner in self.owners.items())

    def sources(self, session: Session, reader: Reader) -> Sequence[Source] | None:
        """The rows hold every word."""
        return ()

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, [os.path.join(store.root, self.database)])


def cell(database: "Database", table: str, row: Any, column: str, type: str) -> Record:
    """A whole row as a record of this `type`, cited by the one column that its events quote."""
    cite = database.cite(table, "id", row["id"], column, row[column])
    return Record({**dict(row), "type": type}, cite)


def listing_cell(database: "Database", table: str, row: Any, column: str, type: str, reader: Reader) -> Record:
    """The same, for a column that holds a JSON list, which is parsed. Anything else is reported."""
    record = cell(database, table, row, column, type)
    parsed = record.data[column] = decoded(record.cite.raw.decode("utf-8", "replace"))
    if not isinstance(parsed, list):
        reader.gap(record.cite, f"{table} row {row['id']}: {column} is not a JSON list", "damaged")
        reader.unparsed.append((record.cite, record.cite.raw))
        record.data[column] = []
    return record
