"""A whole session: the transcript, its sub-agents, spilled output, backups, and what only the prompt log has."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from ...base.times import epoch
from ...containers import fs
from ...model.events import Agent, Event
from ...model.stores import Session
from ..kit.context import Context
from ..kit.file_history import Backups
from ..kit.project_sides import Spill, agent_id, noting_workspace, spilled
from ..kit.values import name
from . import prompt_log, skim
from .layout import UNOWNED, Parts, is_warm_up
from .transcript import Transcript

_SAME_PROMPT_SECONDS = 3600
_SIGNS_OF_A_PERSON = (b"he user said:", b'"kind":"human"', b'"source":"user_')
Spills = dict[str, Spill]


def events(session: Session, context: Context) -> Iterator[Event]:
    if session.id.startswith(UNOWNED):
        yield from _unowned(session, context)
        return
    parts: Parts = session.data
    agents = {path: _register(path, context) for path in parts.agents}
    backups = Backups(session) if context.deep else None
    main = Transcript(context, session.id, backups)
    commands: Counter[str] = Counter()
    exact = cache(partial(prompt_log.as_pasted, session))
    if not session.gone:
        for event in main.events(skim.records(session.path, context, session.id)):
            if parts.logged and event.kind == "prompt":
                if "\n" in event.text:
                    event.text = exact().get(event.text.replace("\n", ""), event.text)
                commands[_command_key(event.text)] += 1
            yield event
    if parts.logged:
        yield from prompt_log.logged(session, context) if session.gone else _only_logged(session, context, commands)
    for path in [path for path, agent in agents.items() if agent is None] if main.agent_calls else ():
        if (id := agent_id(path)) in main.agent_calls:  # it answered at once, so its file looks like a warm-up's
            agents[path], context.facts.agents[id] = id, Agent(id, call_id=main.agent_calls[id])
    if session.gone or context.focus not in ("prompts", "ending"):
        for path, agent in agents.items():
            yield from _side_thread(path, agent, session, context, main.spills)
    elif agents:
        yield from _prompts_in_threads(agents, session, context)
    if backups:
        yield from spilled(session, context, main.spills)
        yield from backups.events(context, copied_as_text=(context.facts.version or "").startswith("2.0."))


def _only_logged(session: Session, context: Context, stored: Counter[str]) -> Iterator[Event]:
    """The commands that the transcript omits. It has every paste, so one that the cache has lost is no gap."""
    for event in prompt_log.logged(session, context, commands_only=True):
        key = _command_key(event.text)
        stored[key] -= 1
        if stored[key] < 0 and event.text.strip() != "/clear":  # the transcript that /clear opens has it
            yield event


def _unowned(session: Session, context: Context) -> Iterator[Event]:
    """Logged prompts that name no session, less those that a transcript of the same project and time still has."""
    logged = list(prompt_log.logged(session, context))
    last = max((event.time or 0 for event in logged), default=0) + _SAME_PROMPT_SECONDS
    folder = os.path.join(session.store.root, "projects", re.sub("[^A-Za-z0-9]", "-", context.facts.cwd or ""))
    stored: list[tuple[list[str], float]] = []
    for file in context.listing(folder).files:
        other = Context(depth="prompts", skim=True)
        path, id = os.path.join(folder, file), file.removesuffix(".jsonl")
        times = (epoch(record.data.get("timestamp")) for record in other.jsonl(path))
        if file.endswith(".jsonl") and next(filter(None, times), last) < last:
            read = Transcript(other, id).events(skim.records(path, other, id))
            stored += ((event.text.split(), event.time or 0) for event in read if event.kind == "prompt")
    for event in logged:
        words, time = event.text.split(), event.time or 0
        twin = next((pair for pair in stored if abs(pair[1] - time) < _SAME_PROMPT_SECONDS and pair[0] == words), None)
        if twin:
            stored.remove(twin)
        else:
            yield event


def _command_key(text: str) -> str:
    """The log has a command as it was typed, the transcript under its full name; the arguments agree."""
    return " ".join(text.split()[1:]) or " ".join(text.split())


def _register(path: str, context: Context) -> str | None:
    """The id of the sub-agent whose transcript this is; None for files that only log the harness's own requests."""
    file = os.path.basename(path)
    if not file.startswith("agent-") or file.startswith(("agent-acompact", "agent-aprompt_suggestion")):
        return None
    if is_warm_up(path, context):
        return None
    id = agent_id(path)
    meta = context.settings(path.removesuffix(".jsonl") + ".meta.json")
    context.facts.agents[id] = Agent(
        id, name(meta.get("description")), name(meta.get("toolUseId")), name(meta.get("agentType"))
    )
    return id


def _side_thread(path: str, agent: str | None, session: Session, context: Context, spills: Spills) -> Iterator[Event]:
    if os.path.basename(path) == "journal.jsonl":
        yield from context.spill(path, agent="workflow")
        return
    if agent is None and is_warm_up(path, context):  # a launch's, and at a resume filed under a throwaway id
        return
    thread = Transcript(context, session.id, agent=agent or "harness")
    for event in thread.events(noting_workspace(context.jsonl(path, skim.is_record), session, context)):
        if agent or event.kind == "usage":
            yield event
    spills.update(thread.spills)


def _prompts_in_threads(agents: dict[str, str | None], session: Session, context: Context) -> Iterator[Event]:
    """What the person typed on refusing a sub-agent's call, or to it. That is rare, so the bytes are tried first."""
    for path, agent in agents.items():
        if agent and any(sign in line for line in context.lines(fs.stored(path)) for sign in _SIGNS_OF_A_PERSON):
            yield from (event for event in _side_thread(path, agent, session, context, {}) if event.kind == "prompt")
