"""The bytes at a citation, read only from the files and rows that belong to the cited session."""

import json
import re
from collections.abc import Iterator

from ...adapters import adapter_of
from ...base import limits, paths
from ...containers import fs
from ...containers.archive_layout import earlier_states
from ...containers.reader import Reader
from ...containers.sqlite import stored_bytes
from ...containers.streams import open_stream, plain_cell
from ...containers.strings import leaves
from ...model.answer import Row
from ...model.stores import Session
from ..preserving.databases import quoted


def file_name(path: str) -> str:
    """A file's name, whatever system it was cited on and however it has been compressed since."""
    return re.sub(r"(\.zstd?|\.gz)+$", "", paths.base_name(path.removesuffix(fs.KEPT)))


class SessionFiles:
    def __init__(self, session: Session) -> None:
        self._tables = adapter_of(session.store.harness).tables
        self._paths: dict[str, list[str]] = {}
        for copy in (session, *session.copies):
            reader = Reader(self._tables)
            side, shared = (
                adapter_of(copy.store.harness).side_files(copy, reader),
                adapter_of(copy.store.harness).shared_files(copy.store, reader),
            )
            for path in dict.fromkeys((*copy.files, *side, *shared)):
                self._paths.setdefault(file_name(path), []).append(path)

    def at(self, cite: Row) -> Iterator[tuple[str, bytes, int]]:
        """Each state of the cited file that reaches as far as the citation: its path, the bytes there, their line."""
        for known in self._paths.get(file_name(cite["path"]), ()):
            for path in map(fs.stored, (known, *earlier_states(known))):
                if found := self._row(path, cite) if "table" in cite else self._range(path, cite):
                    yield path, *found

    def _row(self, path: str, cite: Row) -> tuple[bytes, int] | None:
        table, column, key_column = cite["table"], str(cite.get("column")), str(cite.get("key_column"))
        database = Reader(self._tables).database(path) if table in self._tables else None
        condition = f"{quoted(key_column)} = ? AND ({self._tables.get(table) or 1})"
        query = f"SELECT {quoted(column)} FROM {quoted(table)} WHERE {condition}"
        rows = list(database.rows(query, (cite["key"],))) if database else []
        return (stored_bytes(rows[0][0]), 0) if len(rows) == 1 else None

    def _range(self, path: str, cite: Row) -> tuple[bytes, int] | None:
        """A database is never read as bytes: its other tables may hold credentials."""
        left, line = cite["offset"], 1
        try:
            with open_stream(path, []) as stream:
                if self._tables and _is_database(path) or cite["length"] > limits.DOCUMENT_BYTES:
                    return None
                while left and (chunk := stream.read(min(left, 1 << 20))):
                    left, line = left - len(chunk), line + chunk.count(b"\n")
                raw = stream.read(cite["length"])
        except (OSError, ValueError):
            return None
        return (raw, line) if not left and (raw or not cite["length"]) else None


def _is_database(path: str) -> bool:
    with open_stream(path, []) as stream:
        return path.endswith(("-wal", "-shm", "-journal")) or stream.read(16) == b"SQLite format 3\0"


def texts_in(raw: bytes) -> list[str]:
    """Stored bytes as text, and if they are JSON each string in them, after its key."""
    text = plain_cell(raw).decode("utf-8", "replace")
    found = [text]
    for piece in dict.fromkeys((text, *text.split("\n"))):
        try:
            value = json.loads(piece, strict=False)
        except (ValueError, RecursionError):
            continue
        found += (f"{key}: {string}" if key else string for _, key, string, _ in leaves(value, "", ()))
    return found
