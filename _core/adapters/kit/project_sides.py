"""What lies beside a transcript in project folders: the prompt log, spilled output, backups and todos."""

import os
from collections.abc import Iterator, Mapping

from ...base.times import epoch
from ...model.events import Event, Todo
from ...model.evidence import Record
from ...model.stores import Session
from ..claude_code import prompt_log
from .context import Context
from .file_history import Backups
from .values import name, string

Spill = tuple[float | None, str | None, str | None]
"""The time, call and agent of the result that names a spill file."""


def agent_id(path: str) -> str:
    return os.path.basename(path).removeprefix("agent-").removesuffix(".jsonl")


def agent_files(session: Session) -> dict[str, str]:
    """Each sub-agent's transcript, by the agent's id."""
    return {agent_id(path): path for path in session.data.agents if os.path.basename(path) != "journal.jsonl"}


def noting_workspace(records: Iterator[Record], session: Session, context: Context) -> Iterator[Record]:
    """A sub-agent's records. They date and place a session whose own transcript is gone."""
    for record in records:
        if session.gone:
            context.facts.saw(epoch(record.data.get("timestamp")))
            context.facts.cwd = context.facts.cwd or name(record.data.get("cwd"))
        yield record


def spilled(session: Session, context: Context, spills: Mapping[str, Spill]) -> Iterator[Event]:
    for folder in session.data.folders:
        for path in context.walk(os.path.join(folder, "tool-results")):
            yield from context.spill(path, *spills.get(os.path.basename(path), ()))


def side_events(session: Session, context: Context, backups: Backups, spills: Mapping[str, Spill]) -> Iterator[Event]:
    if session.gone and session.data.logged:
        yield from prompt_log.logged(session, context)
    if context.deep:
        yield from spilled(session, context, spills)
        yield from backups.events(context)
        yield from _todos(os.path.join(session.store.root, "tasks", session.id), context)


def _todos(folder: str, context: Context) -> Iterator[Event]:
    """One file holds one todo, and its name is its number."""
    todos: list[Todo] = []
    for file in sorted(context.listing(folder).files, key=lambda file: (len(file), file)):
        if file.endswith(".json") and (record := context.document(os.path.join(folder, file))):
            subject, status = string(record.data.get("subject")), record.data.get("status")
            if subject and status != "deleted":
                todos.append(Todo(subject, status == "completed"))
                text = f"{subject}\n{string(record.data.get('description'))}".rstrip()
                yield Event("notice", text, None, record.cite, why="it is a stored todo", todos=tuple(todos))
