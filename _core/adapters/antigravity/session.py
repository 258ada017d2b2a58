"""A whole session: its conversation, its sub-agents', their side files, and what only the prompt log has."""

import os
from collections.abc import Iterator

from ...base.times import epoch
from ...containers.reader import Reader
from ...model.events import Agent, Event
from ...model.evidence import Record
from ...model.stores import Session
from ..kit import todo_lists
from ..kit.context import Context
from ..kit.input_log import InputLog
from ..kit.values import name
from . import index, layout, steps
from .database import Trajectory
from .thread import Thread

_SAME_MOMENT = 10


def events(session: Session, context: Context) -> Iterator[Event]:
    parts: layout.Parts = session.data
    facts = context.facts
    facts.title = parts.entry.title
    facts.cwd = parts.entry.cwd or next(filter(None, (name(r.data.get("workspace")) for r in parts.logged)), None)
    # Beside a transcript the log adds only the local commands, which leave no step.
    logged = [
        Record({"message": data["display"], "timestamp": data.get("timestamp")}, cite)
        for data, cite in parts.logged
        if not (parts.main.transcripts or parts.main.database) or data["display"].startswith(("/", "!"))
    ]
    first = None
    for event in InputLog(logged, context).merged(_conversation(parts.main, None, parts.entry.nested, context)):
        first = first or (event if event.kind == "prompt" else None)
        yield event
    if facts.cwd is None and first:
        facts.cwd = _workspace(session.store.root, first)
    if facts.updated is None:
        facts.saw(parts.entry.updated)
    for child in parts.children:
        facts.agents.setdefault(child.id, Agent(child.id))
        yield from _conversation(child, child.id, True, context)


def _conversation(own: layout.Conversation, agent: str | None, delegated: bool, context: Context) -> Iterator[Event]:
    trajectory = Trajectory(own.database, context)
    found = steps.ordered(own, trajectory, context)
    if own.encrypted and not found:
        context.gap(own.encrypted, "this conversation is encrypted, and only Antigravity can read it")
    yield from Thread(context, agent, delegated=delegated, counts_usage=not trajectory.requests).events(found)
    for usage, id, time, cite in trajectory.requests.values():
        yield Event("usage", "", time, cite, usage=usage, id=id, agent=agent)
    if agent is None:
        context.facts.cwd = context.facts.cwd or trajectory.cwd
        context.facts.model = trajectory.model or context.facts.model
    if context.deep:
        yield from _side_files(own, agent, context)


def _side_files(own: layout.Conversation, agent: str | None, context: Context) -> Iterator[Event]:
    for path in layout.artefacts(own, context):
        file = os.path.basename(path)
        for text, cite in context.text(path):
            todos = todo_lists.from_checklist(text) if file == "task.md" else None
            yield Event("attachment", text, None, cite, agent=agent, todos=todos, why=f"the agent's artefact {file}")
    for path in layout.outputs(own, context):
        yield from context.spill(path, agent=agent)


def _workspace(root: str, prompt: Event) -> str | None:
    """The log has a first prompt without an id. The same words at the same moment are the same prompt."""
    folders = {
        name(data.get("workspace"))
        for data, _ in index.history(root, Reader())
        if not data.get("conversationId")
        and data["display"].split() == prompt.text.split()
        and abs((epoch(data.get("timestamp")) or 0) - (prompt.time or -_SAME_MOMENT)) < _SAME_MOMENT
    }
    return folders.pop() if len(folders) == 1 else None
