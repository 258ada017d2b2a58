"""What lies beside a transcript in project folders: sub-agents' metadata, todos and uploads."""

import os
from collections.abc import Iterator
from itertools import chain

from ...model.events import Event, Todo
from ..kit import compactions
from ..kit.fields import Fields
from ..kit.file_history import Backups
from ..kit.files import FileAdapter
from ..kit.thread import Thread
from .folders import TASKS, UPLOADS


def introduce(main: Thread, agent: str, path: str) -> None:
    """Note a sub-agent, with what the file beside its transcript says."""
    meta = Fields(main.context.settings(path.removesuffix(".jsonl") + ".meta.json"))
    main.launched(agent, meta.name("toolUseId"), meta.name("description"), meta.name("agentType"))


def uploads(adapter: FileAdapter, main: Thread) -> Iterator[Event]:
    """Files that the person attached from another device. The prompt only names them."""
    for path in adapter.find(main.session, [UPLOADS], main.context):
        for event in main.context.spill(path):
            event.kind, event.why = "attachment", "it was uploaded to the session"
            yield event


def todos(adapter: FileAdapter, main: Thread) -> Iterator[Event]:
    """One file holds one todo, and its name is its number."""
    found: list[Todo] = []
    paths = sorted(adapter.find(main.session, [TASKS], main.context), key=lambda path: len(os.path.basename(path)))
    for data, cite in filter(None, map(main.context.document, paths)):
        r = Fields(data)
        if (subject := r.name("subject")) and r.get("status") != "deleted":
            found.append(Todo(subject, r.get("status") == "completed"))
            text = f"{subject}\n{r.string('description')}".rstrip()
            yield Event("notice", text, None, cite, why="it is a stored todo", todos=tuple(found))


def threads(adapter: FileAdapter, main: Thread, backups: Backups) -> Iterator[Event]:
    """A whole session of a harness that keeps these folders, and may write any number of records for a compaction."""
    context = main.context
    for path, agent in main.session.data.agents.items():
        introduce(main, agent, path)
    yield from compactions.once_each(adapter.main_events(main))
    yield from adapter.agent_events(main)
    yield from context.side(chain(backups.events(context), uploads(adapter, main), todos(adapter, main)))
