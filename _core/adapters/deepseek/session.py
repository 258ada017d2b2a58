"""A whole session: its own log, then those of its sub-agents."""

from collections.abc import Iterator
from itertools import islice

from ...containers.reader import Reader
from ...model.events import Agent, Event
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import blocks_text, integer, name, obj
from .log import Log
from .store import is_record
from .tools import Delegation


def events(session: Session, context: Context) -> Iterator[Event]:
    agents: dict[str, str] = session.data
    delegations: list[Delegation] = []
    if not session.gone:
        log = Log(context, seed=_seed_length(session.path))
        yield from log.events(context.jsonl(session.path, is_record))
        delegations = log.tools.delegations
    seeds = {id: _seed_length(path) for id, path in agents.items()}
    for id, path in agents.items():
        context.facts.agents[id] = _introduce(id, path, seeds[id], delegations)
    if session.gone or context.focus not in ("prompts", "ending"):
        for id, path in agents.items():
            log = Log(context, seed=seeds[id], agent=id, places_session=session.gone)
            yield from log.events(context.jsonl(path, is_record))


def _seed_length(path: str) -> int:
    """How many events were copied from the parent. From format 2 only a marker says so, and it may be a copy too."""
    records = Reader().jsonl(path, is_record)
    header = first.data if (first := next(records, None)) else {}
    if not header.get("isSeeded"):
        return integer(header.get("seedLength")) or 0
    ends = (data for data, _ in records if data.get("type") == "session/end-seed")
    return max((integer(end.get("seq")) or 0 for end in ends if obj(end.get("data")).get("inherited")), default=0)


def _introduce(id: str, path: str, seed: int, delegations: list[Delegation]) -> Agent:
    """No id ties a sub-agent to the call that started it, so the call is the first one with the same task."""
    label = provider = task = None
    own = (data for data, _ in Reader().jsonl(path, is_record) if (integer(data.get("seq")) or 0) >= seed)
    for record in islice(own, 40):
        data = obj(record.get("data"))
        if record.get("type") == "subagent/descriptor":
            label, provider = name(data.get("label")), name(data.get("provider"))
        elif record.get("type") == "user/message" and obj(data.get("source")).get("kind") == "user":
            task = blocks_text(data.get("content"))
            break
    call = next((call for call in delegations if call.task == task), None)
    if call:
        delegations.remove(call)
    return Agent(id, label, call.call_id if call else None, provider)
