"""A whole Qoder session: the transcript, its sub-agents, and what lies beside them."""

from collections.abc import Iterator

from ...model.events import Agent, Event
from ...model.stores import Session
from ..claude_code.skim import is_record
from ..kit import compactions
from ..kit.context import Context
from ..kit.file_history import Backups
from ..kit.project_sides import agent_files, noting_workspace, side_events
from ..kit.values import name
from .store import settings_path
from .transcript import QoderTranscript


def events(session: Session, context: Context) -> Iterator[Event]:
    facts, agents, backups = context.facts, agent_files(session), Backups(session)
    for id, path in agents.items():
        meta = context.settings(path.removesuffix(".jsonl") + ".meta.json")
        facts.agents[id] = Agent(id, *(name(meta.get(key)) for key in ("description", "toolUseId", "agentType")))
    main = QoderTranscript(context, session.id, backups)
    if not session.gone:
        yield from compactions.once_each(main.events(context.jsonl(session.path, is_record)))
    for id, path in agents.items():
        thread = QoderTranscript(context, session.id, agent=id)
        yield from thread.events(noting_workspace(context.jsonl(path, is_record), session, context))
        main.spills.update(thread.spills)
    settings = context.settings(settings_path(session))
    facts.title = facts.title or name(settings.get("title"))
    facts.cwd = facts.cwd or main.directory or name(settings.get("working_dir"))
    facts.forked_from = name(settings.get("fork_from")) or facts.forked_from
    if parent := name(settings.get("parent_session_id")):
        facts.extra["parent_session"] = parent
    yield from side_events(session, context, backups, main.spills)
