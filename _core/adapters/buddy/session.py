"""A whole session of the engine: the transcript, its sub-agents, and what lies beside them."""

from collections.abc import Iterator
from typing import Any

from ...model.events import Agent, Event
from ...model.stores import Session
from ..kit import compactions
from ..kit.context import Context
from ..kit.file_history import Backups
from ..kit.project_sides import agent_files, noting_workspace, side_events
from .transcript import Transcript


def events(session: Session, context: Context) -> Iterator[Event]:
    agents, backups = agent_files(session), Backups(session)
    context.facts.agents.update((id, Agent(id)) for id in agents)
    main = Transcript(context, backups)
    if not session.gone:
        yield from compactions.once_each(main.events(context.jsonl(session.path, _is_record)))
    for id, path in agents.items():
        thread = Transcript(context, backups, id)
        yield from thread.events(noting_workspace(context.jsonl(path, _is_record), session, context))
        main.spills.update(thread.spills)
    yield from side_events(session, context, backups, main.spills)


def _is_record(data: dict[str, Any]) -> bool:
    return "type" in data and any(key in data for key in ("timestamp", "aiTitle", "topic"))
