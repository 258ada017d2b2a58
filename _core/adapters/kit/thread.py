"""One conversation (a session's main thread, or a sub-agent's) on its way from stored records to cited events."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Self, TypeVar

from ...base.bytescan import contains
from ...base.times import epoch
from ...containers import fs
from ...containers.streams import may_pass
from ...model.events import Agent, Event
from ...model.evidence import Record
from ...model.stores import Session
from .context import Context
from .fields import Fields
from .skimmable import Classifier, Skimmable
from .skimming import skimmed

Handler = Callable[[Any, Fields], None]
H = TypeVar("H", bound=Handler)


def handles(*kinds: str) -> Callable[[H], H]:
    """Mark a method of a Thread as the handler of these kinds of record."""

    def mark(method: H) -> H:
        method.__dict__["kinds"] = kinds
        return method

    return mark


class Thread(Skimmable):
    """A family subclasses it with tables and handlers. A handler takes one record, and calls Emitter's methods."""

    kind_key = "type"
    time_key = "timestamp"
    list_key = "messages"
    """The list of records in a transcript that is one JSON document."""
    ignored: Collection[str] = ()
    """Kinds that give no event. Any other kind without a handler is reported. Search reads both."""

    _handlers: Mapping[str, Handler] = {}

    def __init_subclass__(cls) -> None:
        marked = ((name, method) for base in reversed(cls.__mro__) for name, method in vars(base).items())
        names = {kind: name for name, method in marked for kind in getattr(method, "kinds", ())}
        cls._handlers = {kind: getattr(cls, name) for kind, name in names.items()}

    def __init__(self, session: Session, context: Context, agent: str | None = None, parent: Self | None = None):
        super().__init__(session, context, agent, parent)
        self.begin()

    # What a family overrides

    def begin(self) -> None:
        """Set up the family's own state."""

    def take(self, r: Fields) -> None:
        """Handle one record. Override it for what all records share, or where the kind is not one key's value."""
        self.dispatch(r.value(self.kind_key), r)

    def metadata(self, r: Fields) -> None:
        """Handle a metadata file, or what a transcript that is one document holds besides its records."""

    def end(self) -> None:
        """Emit what was held back, after the last record."""

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        """Whether an object found among damaged bytes is a record, and not something nested in one."""
        return False

    # Reading

    def child(self, agent: str) -> Self:
        self.facts.agents.setdefault(agent, Agent(agent))
        return type(self)(self.session, self.context, agent, self)

    def read(self, records: Iterable[Record]) -> Iterator[Event]:
        """The events of a thread's records, from any source: `jsonl`, `document`, rows, or several of those in turn."""
        out, later, take, time_key = self.out, self._later, self.take, self.time_key
        for data, self.cite in records:
            r = Fields(data)
            self.time = epoch(r.get(time_key) or r.value(time_key))
            take(r)
            self.saw(self.time)
            if later:
                yield from self.drain()
            elif out:
                yield from out
                out.clear()
        self.end()
        yield from self.drain()

    def jsonl(self, path: str) -> Iterator[Record]:
        """A JSONL file's records, for `read`."""
        context, path = self.context, fs.stored(path)
        is_record = None if type(self).is_record is Thread.is_record else self.is_record
        routine = self._skimmer()
        if routine is None or self.rollback and may_pass(path, partial(contains, needle=self.rollback)):
            return context.jsonl(path, is_record)
        return skimmed(self, routine, context.batches(path), partial(context.parse, path, is_record=is_record), path)

    def document(self, path: str) -> Iterator[Record]:
        """The records of a JSON document, for `read`. The rest of it goes to `metadata` first."""
        known = len(self.context.problems)
        if document := self.context.document(path, (self.list_key, "")):
            records = document.data.pop(self.list_key, document.data.pop("", None))
            if records is None and len(self.context.problems) == known:
                self.context.gap(document.cite.path, f"it holds no list of {self.list_key}")
            self.metadata(self.at(document))
            yield from records or ()

    def _skimmer(self) -> Classifier | None:
        context = self.context
        partly = context.depth != "full" or context.may_match is not None
        return self.classifier() if context.skim and partly else None

    def at(self, record: Record) -> Fields:
        """Make a record from outside `read` the current one: an index's entry, say."""
        r = Fields(record.data)
        self.cite, self.time = record.cite, epoch(r.value(self.time_key))
        return r

    def dispatch(self, kind: Any, r: Fields) -> None:
        """Pass a record, or a part of one such as a block, to the handler of a kind."""
        label = kind if type(kind) is str else str(kind)
        if handler := self._handlers.get(label):
            handler(self, r)
        elif label not in self.ignored:
            self.unknown(label, r)
