"""The input box's log and its stashed drafts. Neither names a session."""

from collections.abc import Iterable, Iterator

from ...base.times import epoch
from ...model.events import Event
from ...model.stores import Session
from ..kit import unfiled
from ..kit.adapter import Adapter
from ..kit.context import Context
from ..kit.thread import Thread


def events(adapter: Adapter, session: Session, context: Context, others: Iterable[Session]) -> Iterator[Event]:
    log = Thread(session, context)
    for path in session.files:
        for r in map(log.at, context.jsonl(path)):
            text = r.string("input")
            for paste in r.each("parts"):
                if paste.get("type") == "text" and (placeholder := paste.name("source.text.value")):
                    text = text.replace(placeholder, paste.string("text"), 1)
            log.logged("!" + text if r.get("mode") == "shell" else text)
        if path.endswith("stash.jsonl"):
            yield from log.drain()
        else:
            yield from unfiled.not_held(log.drain(), adapter, sorted(others, key=_updated, reverse=True))


def _updated(session: Session) -> float:
    return epoch(session.data.nodes[session.id].row.get("time_updated")) or 0
