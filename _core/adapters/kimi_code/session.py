"""A whole session: its state, its agents' wires, and their spilled output and backups."""

import os
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...containers import fs
from ...model.events import Agent, Event, Facts
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import name, obj, string
from .backups import Backups
from .store import MAIN, STATE, WIRE, agent_folders, spill_files
from .tools import spill_name
from .wire import Wire

_SIGNS_OF_A_PERSON = (b'"kind":"user"', b"Reason: ", b"Feedback:", b"AskUserQuestion")


def events(session: Session, context: Context) -> Iterator[Event]:
    known = len(context.problems)
    record = context.document(os.path.join(session.data, STATE), required=False)
    context.problems[known:] = [problem._replace(gap=session.gone) for problem in context.problems[known:]]
    state, facts = record.data if record else {}, context.facts
    _describe(state, facts)
    folders = agent_folders(session.data, context)
    for id in (id for id in folders if id != MAIN):
        labels = obj(obj(obj(state.get("agents")).get(id)).get("labels"))
        facts.agents[id] = Agent(id, type=name(labels.get("profileName")))
    headless = state.get("version") == 2 and "lastPrompt" not in state and "imported_from" not in facts.extra
    forked_at = None
    for id, folder in folders.items():
        agent = None if id == MAIN else id
        wire = Wire(context, Backups(context, folder, agent), agent, headless, forked_at)
        yield from _agent(wire, folder, agent, context)
        forked_at = forked_at if agent else wire.forked_at
    if session.gone and record and (last := name(state.get("lastPrompt"))):
        why = "state.json keeps it as the last prompt, possibly shortened"
        yield Event("prompt", last, None, record.cite, form="prompt", status="logged", why=why)
    if facts.started is None:
        facts.saw(epoch(state.get("createdAt")))
        facts.saw(epoch(state.get("updatedAt")))


def _describe(state: dict[str, Any], facts: Facts) -> None:
    custom = obj(state.get("custom"))
    facts.cwd = name(state.get("cwd")) or name(state.get("workDir")) or name(custom.get("cwd"))
    facts.archived = state.get("archived") is True
    facts.forked_from = name(state.get("forkedFrom"))
    named = state.get("titleKind") in ("custom", "generated") or state.get("isCustomTitle") is True
    if named or facts.forked_from:  # any other title is the first prompt
        facts.title = name(state.get("title"))
    if custom.get("imported_from_kimi_cli"):
        facts.extra["imported_from"] = f"kimi-cli:{string(custom.get('kimi_cli_session_id'))}"


def _agent(wire: Wire, folder: str, agent: str | None, context: Context) -> Iterator[Event]:
    path = os.path.join(folder, WIRE)
    if fs.exists(path):
        if agent is None or context.focus not in ("prompts", "ending"):
            yield from wire.events(path)
        elif any(sign in line for line in context.lines(fs.stored(path)) for sign in _SIGNS_OF_A_PERSON):
            yield from (event for event in wire.events(path) if event.kind == "prompt")
    if context.deep:
        for file in spill_files(folder, context):
            result = wire.spills.get(spill_name(file))
            for event in context.spill(file, agent=agent):
                if result:
                    event.time, event.call_id, event.marks = result.time, result.call_id, result.marks
                yield event
        yield from wire.backups.unnamed()
