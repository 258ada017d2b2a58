"""A whole Kimi CLI session. Its wire log is the authority, and the model's context adds what that lacks."""

from collections.abc import Collection, Iterator
from itertools import islice

from ...containers.reader import Reader
from ...model.events import Agent, Event
from ...model.evidence import Record
from ...model.stores import Session
from ..kit import compactions
from ..kit.context import Context
from ..kit.values import blocks_text, name, obj
from . import model_context, wire
from .store import Thread, Threads


def events(session: Session, context: Context) -> Iterator[Event]:
    threads: Threads = session.data
    facts = context.facts
    facts.cwd = session.stamp
    children = {id: thread for id, thread in threads.items() if id is not None}
    for id, thread in children.items():
        if thread.state:
            meta = context.settings(thread.state)
            facts.agents[id] = Agent(id, name(meta.get("description")), None, name(meta.get("subagent_type")))
    stored_apart = {id for id, thread in children.items() if _opening(thread) is not None}
    if main := threads.get(None):
        yield from _state(main.state, context) if main.state else ()
        yield from _thread(main, context, None, stored_apart)
    relayed = {id for id, agent in facts.agents.items() if agent.call_id} - stored_apart
    for id, thread in children.items():
        # The oldest sub-agents are relayed under their call's id, which nothing ties to a context file.
        if id in stored_apart or id not in relayed and relayed <= children.keys():
            facts.agents.setdefault(id, Agent(id))
            yield from _thread(thread, context, id, stored_apart)


def _state(path: str, context: Context) -> Iterator[Event]:
    if record := context.document(path):
        context.facts.archived = record.data.get("archived") is True
        title = name(record.data.get("custom_title")) or name(record.data.get("title"))
        if title and title != "Untitled":
            context.facts.title = title
            yield Event("title", title, None, record.cite)


def _opening(thread: Thread) -> str | None:
    """The first input in the wire log; None if there is no log, or nothing but its header."""
    for data, _ in Reader().jsonl(thread.wire, wire.is_record) if thread.wire else ():
        if "message" in data:
            return blocks_text(obj(obj(data["message"]).get("payload")).get("user_input"))
    return None


def _thread(
    thread: Thread, context: Context, agent: str | None, stored_apart: Collection[str | None]
) -> Iterator[Event]:
    opening = _opening(thread)
    messages = model_context.messages(thread.contexts, context)
    earlier = _before(opening, thread) if opening else 0
    unlogged = messages if opening is None else islice(messages, earlier)
    yield from compactions.once_each(model_context.events(unlogged, context, agent))
    said = set()
    for event in wire.events(thread.wire, context, agent, stored_apart) if thread.wire else ():
        if context.deep and event.kind in ("prompt", "task", "injected"):
            said.add(event.text)
        yield event
    if context.deep:
        for event in model_context.events(filter(_is_unshown, messages), context, agent):
            if event.text not in said and event.text.strip():
                if event.kind in ("prompt", "task"):
                    event.kind, event.form, event.why = "injected", None, "the wire log has no such input"
                yield event


def _is_unshown(record: Record) -> bool:
    """Whether the wire log may lack a message: a summary, a reminder, a skill's body."""
    return record.data.get("role") == "user" or model_context.is_summary(record)


def _before(opening: str, thread: Thread) -> int:
    """How many messages precede the wire log, in a session that a release without one began."""
    for count, record in enumerate(model_context.messages(thread.contexts, Reader())):
        if not count and model_context.is_summary(record):
            break
        if record.data.get("role") == "user" and blocks_text(record.data.get("content")) == opening:
            return count
    return 0
