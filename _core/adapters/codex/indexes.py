"""What a root says about threads outside their rollouts: the state database, the list of names, the prompt log."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...containers import fs
from ...containers.reader import Line, Reader
from ..kit.values import name, string

LOG = "history.jsonl"
NAMES = "session_index.jsonl"
_STATE = re.compile(r"state_(\d+)\.sqlite")
_COLUMNS = ("id", "name", "title", "first_user_message", "cwd", "source")
COMMAND = r"!|/[\w:.-]+(?:[\s\"]|$)"


class Known(NamedTuple):
    title: str | None = None
    cwd: str | None = None
    delegated: bool = False


def state_database(root: str, reader: Reader) -> str | None:
    """The newest generation of the state database."""
    found = [
        (int(match[1]), os.path.join(folder, match[0]))
        for folder in (root, os.path.join(root, "sqlite"))
        for match in map(_STATE.fullmatch, reader.listing(folder).files)
        if match
    ]
    return max(found, key=lambda entry: (entry[0], _modified(entry[1])))[1] if found else None


def _modified(path: str) -> float:
    status = fs.status(path)
    return status.st_mtime if status else 0


def known(root: str, reader: Reader) -> dict[str, Known]:
    """Every thread that an index names. The rollouts decide what exists, so a broken index is no gap."""
    before = len(reader.problems)
    threads = {
        row["id"]: Known(_title(row), name(row.get("cwd")), "subagent" in string(row.get("source")))
        for row in _rows(root, reader)
        if name(row.get("id"))
    }
    names = os.path.join(root, NAMES)
    for record in reader.jsonl(names, lambda data: "thread_name" in data) if fs.exists(names) else ():
        if id := name(record.data.get("id")):
            threads[id] = threads.get(id, Known())._replace(title=name(record.data.get("thread_name")))
    reader.problems[before:] = [problem._replace(gap=False, code="index") for problem in reader.problems[before:]]
    return threads


def _rows(root: str, reader: Reader) -> list[dict[str, Any]]:
    path = state_database(root, reader)
    database = reader.database(path) if path else None
    if database is None:
        return []
    columns = database.columns("threads").intersection(_COLUMNS)
    if "id" not in columns:
        reader.note(database.path, "it has no threads table in a known shape, so titles may be missing")
        return []
    if "name" in columns:
        columns -= {"title", "first_user_message"}
    return [dict(row) for row in database.rows(f"SELECT {', '.join(columns)} FROM threads")]


def _title(row: dict[str, Any]) -> str | None:
    """Before there was a `name` column, a rename replaced `title`, which is otherwise the first prompt."""
    title, first = string(row.get("title")), string(row.get("first_user_message"))
    return name(row.get("name")) or (title if first and title not in first else None)


def log_lines(root: str, reader: Reader) -> Iterator[tuple[str, Line, bool]]:
    """For each entry of the prompt log: its thread, its line, and whether it is a command."""
    path = os.path.join(root, LOG)
    if not fs.exists(path):
        return
    owners = re.compile(rb'"(?:session|conversation)_id":\s*"([^"\\]+)"').findall
    command = re.compile(rb'"text":\s*"(?:%b)' % COMMAND.encode()).search
    path, offset = fs.stored(path), 0
    for number, raw in enumerate(reader.lines(path), 1):
        ids = dict.fromkeys(owners(raw))
        for id in ids:
            yield id.decode("utf-8", "replace"), Line(number, offset), bool(command(raw))
        if not ids:
            reader.parse(path, number, offset, raw)
        offset += len(raw)
