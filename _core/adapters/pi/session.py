"""A whole session: the transcript, its sub-agents, whole tool outputs, and what only the prompt log has."""

import os
from collections.abc import Iterator

from ...model.events import Agent, Event
from ...model.stores import Session
from ..kit.context import Context
from . import layout, prompt_log
from .transcript import Transcript

_SAME_MOMENT = 3
"""Seconds between a row of the log and the message that it became."""


def events(session: Session, context: Context) -> Iterator[Event]:
    parts: layout.Parts = session.data
    agents = {path: layout.stem(os.path.relpath(path, parts.folder)).replace(os.sep, "/") for path in parts.agents}
    context.facts.agents.update((id, Agent(id)) for id in agents.values())
    main = Transcript(context, session.store.harness.name)
    typed: list[Event] = []
    for event in () if session.gone else main.events(context.jsonl(session.path, layout.is_record)):
        if parts.logged and event.kind == "prompt":
            typed.append(event)
        yield event
    if session.gone or context.focus not in ("prompts", "ending"):
        for path, id in agents.items():
            yield from main.child(id, places_session=session.gone).events(context.jsonl(path, layout.is_record))
    if parts.logged:
        yield from _only_logged(prompt_log.logged(session, context), typed)
    if parts.folder and context.deep:
        results = {layout.stem(path) + ".md" for path in agents}  # each repeats a sub-agent's last words
        for path in context.walk(parts.folder):
            if path not in agents and path not in results:
                yield from context.spill(path, *main.tools.spills.get(os.path.basename(path).partition(".")[0], ()))


def _only_logged(logged: Iterator[Event], typed: list[Event]) -> Iterator[Event]:
    """The log holds the input as it stood in the box, so it may have a placeholder where the transcript has a paste."""
    texts = {_squeezed(event.text) for event in typed}
    for event in logged:
        if _squeezed(event.text) in texts:
            continue
        gaps = (abs((event.time or 0) - (prompt.time or 0)) for prompt in typed)
        folded = "[Paste #" in event.text or "[Image #" in event.text
        if not folded or min(gaps, default=float("inf")) > _SAME_MOMENT:
            yield event


def _squeezed(text: str) -> str:
    return "".join(text.split())
