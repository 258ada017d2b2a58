"""The key-value databases of an editor that is built on VS Code. They hold credentials too."""

from collections.abc import Iterator, Mapping

from ...containers.reader import Reader
from .patterns import Finder


def cells(root: str, conditions: Mapping[str, str], reader: Reader) -> Iterator[tuple[str, bytes]]:
    """The values that each table's SQL condition selects, with their databases, in an editor's User folder."""
    for folder in ("globalStorage", "workspaceStorage/*"):
        for path, _ in Finder(reader).find(root, f"{folder}/state.vscdb"):
            if (database := reader.database(path)) is None:
                continue
            for table in sorted(database.tables & conditions.keys()):
                query = f"SELECT CAST(value AS BLOB) FROM {table} WHERE {conditions[table]}"
                yield from ((path, cell) for (cell,) in database.rows(query) if cell)
