"""A whole session: its chat files, its sub-agents, spilled output, and what only the input log has."""

import os
from collections.abc import Iterator
from itertools import chain
from urllib.parse import unquote

from ...containers.reader import Reader
from ...model.events import Agent, Event
from ...model.evidence import Record
from ...model.stores import Session
from ..kit.context import Context
from ..kit.input_log import InputLog
from . import changelog, layout, spills
from .thread import Thread
from .tools import Tools


def events(session: Session, context: Context) -> Iterator[Event]:
    parts: layout.Parts = session.data
    facts = context.facts
    facts.cwd, facts.title = parts.cwd, parts.tag and unquote(parts.tag)
    agents = list(parts.agents)
    spilled: set[str] = set()
    log = InputLog(parts.logged, context)
    main = Thread(context, Tools(context, session.store.root, spilled), log)
    yield from log.merged(main.events(_main_records(parts, agents, context)))
    for path in agents:
        agent = layout.agent_id(path)
        facts.agents.setdefault(agent, Agent(agent))
        if session.gone or context.focus not in ("prompts", "ending"):
            thread = Thread(context, Tools(context, session.store.root, spilled), InputLog((), context), agent)
            for event in thread.events(changelog.records(path, context)):
                if session.gone:
                    facts.saw(event.time)
                yield event
    for path in _outputs(session, context) if context.deep else ():
        if path not in spilled:
            yield from context.spill(path)


def side_files(session: Session, reader: Reader) -> list[str]:
    parts: layout.Parts = session.data
    named = spills.named_in((*parts.chats, *parts.agents), session.store.root)
    paths = dict.fromkeys([*_outputs(session, reader), *named, *layout.log_files(parts.logged)])
    return [path for path in paths if path not in session.files]


def _main_records(parts: layout.Parts, agents: list[str], context: Context) -> Iterator[Record]:
    """Some releases kept a sub-agent's file beside its parent's, under the same id. Those go to `agents`."""
    for path in parts.chats:
        records = changelog.records(path, context)
        if header := next(records, None):
            if header.data.get("kind") == "subagent":
                agents.append(path)
            else:
                yield from chain([header], records)


def _outputs(session: Session, reader: Reader) -> Iterator[str]:
    parts: layout.Parts = session.data
    for id in (session.id, *map(layout.agent_id, parts.agents)):
        if id == os.path.basename(id):
            yield from reader.walk(os.path.join(parts.folder, "tool-outputs", f"session-{id}"))
