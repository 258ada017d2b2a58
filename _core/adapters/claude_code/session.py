"""A whole session: the transcript, its sub-agents, and the files that its records name."""

import os
import re
from collections.abc import Iterator

from ...base.times import epoch
from ...containers import fs
from ...model.events import Event
from ...model.stores import Session
from ..kit.context import Context
from ..kit.files import NO_PARTS, FileAdapter
from ..kit.thread import Thread
from . import sides
from .housekeeping import is_warm_up
from .transcript import HARNESS_THREAD, Transcript

_SAME_PROMPT_SECONDS = 3600
_OWN_REQUESTS = r"acompact|aprompt_suggestion|.*\.record$"
"""The ids of side threads that only log the harness's own requests."""


def threads(adapter: FileAdapter, main: Thread) -> Iterator[Event]:
    assert isinstance(main, Transcript)
    session, context, facts = main.session, main.context, main.facts
    yield from adapter.main_events(main)
    for path, agent in session.data.agents.items():
        if re.match(_OWN_REQUESTS, agent):
            thread = Transcript(session, context, HARNESS_THREAD, main)
            yield from (event for event in thread.read(thread.jsonl(path)) if event.kind == "usage")
        elif agent in main.agent_calls or not is_warm_up(path, context):  # one that answers at once looks like one
            sides.introduce(main, agent, path)
            main.launched(agent, main.agent_calls.get(agent))
            thread = main.child(agent)
            yield from thread.read(thread.jsonl(path))
    yield from context.side(main.backups.events(context, copied_as_text=(facts.version or "").startswith("2.0.")))
    yield from context.side(_plans(main))
    yield from context.side(sides.uploads(adapter, main))
    if session.gone:
        yield from context.side(sides.todos(adapter, main))
    facts.cwd = main.relocated or facts.cwd


def _plans(main: Transcript) -> Iterator[Event]:
    """A plan as it is now. The person may have edited it, which no transcript shows."""
    suffixes = ("", *(f"-agent-{agent}" for agent in main.facts.agents))
    for name in (f"{slug}{suffix}.md" for slug in sorted(main.slugs) for suffix in suffixes):
        path = os.path.join(main.session.store.root, "plans", name)
        if re.fullmatch(r"\w[\w.-]*", name) and fs.exists(path):
            for event in main.context.backup(path, main.plans.get(name, path), main.facts.updated):
                event.why = name
                yield event


def not_stored(logged: list[Event], session: Session, context: Context) -> Iterator[Event]:
    """Logged prompts that name no session, less those that a transcript of the same project and time still has."""
    last = max((event.time or 0 for event in logged), default=0) + _SAME_PROMPT_SECONDS
    folder = os.path.join(session.store.root, "projects", re.sub("[^A-Za-z0-9]", "-", context.facts.cwd or ""))
    stored: dict[str, list[float]] = {}
    for file in context.listing(folder).files:
        other = Session(session.store, file.removesuffix(".jsonl"), os.path.join(folder, file), data=NO_PARTS)
        thread = Transcript(other, Context(depth="outline", skim=True))
        times = (epoch(record.data.get("timestamp")) for record in thread.context.jsonl(other.path))
        if file.endswith(".jsonl") and next(filter(None, times), last) < last:
            for event in thread.read(thread.jsonl(other.path)):
                if event.kind == "prompt":
                    stored.setdefault(" ".join(event.text.split()), []).append(event.time or 0)
    for event in logged:
        same = stored.get(" ".join(event.text.split()), [])
        if near := [time for time in same if abs(time - (event.time or 0)) < _SAME_PROMPT_SECONDS]:
            same.remove(near[0])
        else:
            yield event
