"""A whole session: its thread, what only the prompt log has, and its sub-agents."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from ...base.times import epoch
from ...model.events import Agent, Event
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import name, string
from . import indexes
from .layout import Parts
from .thread import Thread

_SAME_MOMENT = 3
_PLACEHOLDERS = r"\[\$[^\]]+\]\(|\[@[^\]]+\]\(|\[Pasted Content \d+|\[Image #\d+|\A/"


def events(session: Session, context: Context) -> Iterator[Event]:
    parts: Parts = session.data
    facts = context.facts
    for id, (first, *_) in parts.agents.items():
        facts.agents[id] = Agent(id, first.description, type=first.role)
    sent: dict[str, list[float | None]] = defaultdict(list)
    for event in Thread(context, session.id).events(parts.main):
        if parts.logged and event.kind == "prompt" and not event.marks.inherited and event.call_id is None:
            sent[_key(event.text)].append(event.time)
        yield event
    if parts.logged:
        yield from _unmatched(list(_logged(session, context)), sent)
    if session.gone or context.focus not in ("prompts", "ending"):
        for id, rollouts in parts.agents.items():
            for event in Thread(context, id, agent=id).events(rollouts):
                if session.gone:
                    facts.saw(event.time)
                if not event.marks.inherited:  # a sub-agent's copy of its parent's history
                    yield event
    facts.title = parts.known.title or facts.title
    facts.cwd = facts.cwd or parts.known.cwd


def _key(text: str) -> str:
    return "".join(text.split())


def _logged(session: Session, context: Context) -> Iterator[Event]:
    parts: Parts = session.data
    path = os.path.join(session.store.root, indexes.LOG)
    for data, cite in context.jsonl_at(path, dict.fromkeys(parts.logged), lambda data: "text" in data):
        owner, text = name(data.get("session_id")) or name(data.get("conversation_id")), string(data.get("text"))
        if text and (owner == session.id or owner in parts.agents):
            yield Event(
                "prompt", text, epoch(data.get("ts")), cite, status="logged", why="it is in the input box's log",
                form="command" if re.match(indexes.COMMAND, text) else "prompt",
                agent=None if owner == session.id else owner,
            )  # fmt: skip


def _unmatched(logged: list[Event], sent: dict[str, list[float | None]]) -> Iterator[Event]:
    """The log's entries that the rollout lacks. One that Codex expands before sending is paired by its time."""
    rest = []
    for event in logged:
        if times := sent.get(_key(event.text)):
            times.pop(0)
        else:
            rest.append(event)
    spare = [time for times in sent.values() for time in times if time is not None]
    for event in rest:
        expands = event.time is not None and re.search(_PLACEHOLDERS, event.text)
        if near := [time for time in spare if expands and abs(time - (event.time or 0)) <= _SAME_MOMENT]:
            spare.remove(near[0])
        else:
            yield event
