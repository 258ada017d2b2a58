"""A whole session: the transcript, its sub-agents, backups, and what only the input log has."""

import os
from collections.abc import Iterator

from ...containers.reader import Reader
from ...model.events import Agent, Event
from ...model.stores import Session
from ..gemini_cli import spills
from ..gemini_cli.layout import log_files
from ..gemini_cli.tools import Tools
from ..kit.context import Context
from ..kit.file_history import Backups
from ..kit.input_log import InputLog
from ..kit.values import name
from .layout import Parts, meta_path
from .requests import Requests
from .transcript import Transcript, is_record


def events(session: Session, context: Context) -> Iterator[Event]:
    parts: Parts = session.data
    log, requests, backups = InputLog(parts.logged, context), Requests(), Backups(session)
    spilled: set[str] = set()

    def thread(path: str, agent: str | None) -> Iterator[Event]:
        tools = Tools(context, session.store.root, spilled)
        return Transcript(context, tools, requests, log, backups, agent).events(context.jsonl(path, is_record))

    yield from log.merged(() if session.gone else thread(session.path, None))
    context.facts.cwd = context.facts.cwd or parts.cwd
    for path in parts.agents:
        agent = _register(path, context)
        if session.gone or context.focus not in ("prompts", "ending"):
            for event in thread(path, agent):
                if session.gone:
                    context.facts.saw(event.time)
                yield event
    if context.deep:
        yield from backups.events(context)


def side_files(session: Session, reader: Reader) -> list[str]:
    parts: Parts = session.data
    root = session.store.root
    named = spills.named_in(parts.agents if session.gone else (session.path, *parts.agents), root)
    paths = [*reader.walk(os.path.join(root, "file-history", session.id)), *named, *log_files(parts.logged)]
    return [path for path in dict.fromkeys(paths) if path not in session.files]


def _register(path: str, context: Context) -> str:
    meta = context.settings(meta_path(path))
    id = name(meta.get("agentId")) or os.path.basename(path).removeprefix("agent-").removesuffix(".jsonl")
    context.facts.agents[id] = Agent(
        id, name(meta.get("description")), name(meta.get("toolUseId")), name(meta.get("agentType"))
    )
    return id
