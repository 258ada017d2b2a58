"""A whole Qoder session: the transcript, its sub-agents, and what lies beside them."""

from collections.abc import Iterator

from _core.adapters import compactions
from _core.adapters.claude_code.skim import is_record
from _core.adapters.context import Context
from _core.adapters.file_history import Backups
from _core.adapters.project_sides import agent_files, noting_workspace, side_events
from _core.adapters.qoder.store import settings_path
from _core.adapters.qoder.transcript import QoderTranscript
from _core.adapters.values import name
from _core.events import Agent, Event
from _core.stores import Session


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
