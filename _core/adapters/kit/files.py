"""The adapter of a store that keeps each session in files: it finds them by pattern, and reads them in turn."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from ...containers import fs
from ...containers.reader import Line, Reader
from ...model.evidence import Record
from ...model.stores import Session, Store
from .adapter import Adapter
from .blanks import is_blank
from .patterns import Captured, Finder, captured_by

if TYPE_CHECKING:
    from ...model.events import Event
    from .context import Context
    from .thread import Thread

_FILES_TRIED, _RECORDS_TRIED = 50, 12
_SAME_MOMENT = 3
"""Seconds between an entry of a prompt log and the message that it became."""


class Mention(NamedTuple):
    """What a file that sessions share (an index, a prompt log) has on one session."""

    path: str
    keys: tuple[Any, ...]
    """Plain values: where its lines or rows are, and whatever else must refresh a listing when it changes."""
    proves: bool = True
    """Whether the session is listed, as gone, if nothing else is left of it. A launch that only ran /exit is not."""


class Parts(NamedTuple):
    """A session's `data`: what it has beside its transcript."""

    agents: Mapping[str, str] = {}
    """The path of each sub-agent's transcript, and that agent's id."""
    metadata: Sequence[str] = ()
    places: Mapping[str, Sequence[str]] = {}
    """For a pattern of side files, the paths that match it as far as {id}. The rest is looked for when it is wanted."""
    mentions: Sequence[Mention] = ()


NO_PARTS = Parts()


class FileAdapter(Adapter):
    """A family gives patterns (see patterns.py), relative to a root. In each but `shared`, {id} names the session."""

    transcripts: tuple[str, ...] = ()
    """JSONL files, or JSON documents if they end in .json. Two with one id are two copies of a session."""
    archived: tuple[str, ...] = ()
    """Transcripts that the harness has set aside as archived."""
    subagents: tuple[str, ...] = ()
    """Transcripts, with {agent}."""
    metadata: tuple[str, ...] = ()
    """JSON documents, given to `Thread.metadata` before the transcript is read."""
    spills: tuple[str, ...] = ()
    """Text stored outside the transcript, read whole after it. `Thread.spilled` ties a file to its call."""
    others: tuple[str, ...] = ()
    """Side files that the family's own code reads, such as backups."""
    shared: tuple[str, ...] = ()
    """Indexes and logs."""
    placeholders: str | None = None
    """A regex for what a prompt log holds in place of text that the transcript has in full."""

    lists_blanks = True
    """Whether a transcript of no bytes, with nothing beside it, is a session. Some harnesses leave those routinely."""

    thread: "type[Thread]"

    # What a family may override

    def bases(self, root: str) -> Iterable[str]:
        """The folders at which the patterns start."""
        return (root,)

    def is_own(self, first: dict[str, Any]) -> bool:
        """Whether a record at the start of a transcript is one that only this family writes."""
        raise NotImplementedError

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        """The id of the session whose files have `name` for {id}; None if they are no session of this harness."""
        return name

    def agent_id(self, path: str, place: str, captured: Captured) -> str:
        """`place` is as much of the path as ends in {id}."""
        return captured["agent"]

    def owner(self, path: str, name: str, reader: Reader) -> str:
        """What a side file has for {id}, where only its content tells."""
        return name

    def input_key(self, text: str) -> str:
        """What is equal for an entry of a prompt log and the prompt that it became."""
        return "".join(text.split())

    def main_thread(self, session: Session, context: "Context") -> "Thread":
        """A large family imports its Thread here, so that a listing from the cache does not."""
        return self.thread(session, context)

    def spill_name(self, path: str) -> str | None:
        """What a handler calls this file in `Thread.spilled`; None for one that only repeats a transcript."""
        return os.path.basename(path)

    def mentions(self, store: Store, reader: Reader) -> Iterable[tuple[str, Mention]]:
        """The sessions that shared files name, by id."""
        return ()

    def recall(self, thread: "Thread", mention: Mention) -> None:
        """Emit what a mention holds. What goes through `Thread.logged` is dropped if a transcript has it too."""

    def records(self, thread: "Thread", path: str) -> Iterable[Record]:
        return thread.document(path) if path.endswith(".json") else thread.jsonl(path)

    # Finding sessions

    def recognises(self, root: str) -> bool:
        finder = Finder(Reader())
        found = (path for _, path, _ in self.stored(root, finder))
        return any(self.is_own(data) for path in islice(found, _FILES_TRIED) for data in _opening(path))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        finder = Finder(reader)
        places = self._places(store.root, finder, reader)
        mentions = defaultdict(list)
        for mentioned, mention in self.mentions(store, reader):
            mentions[mentioned].append(mention)
        found: list[Session] = []
        named, blanks = set(), {}
        for name, path, archived in self.stored(store.root, finder):
            named.add(name)
            if id := self.session_id(store, name, path):
                session = Session(store, id, path, archived=archived)
                if is_blank(session):
                    blanks[id] = name, session
                else:
                    found.append(self._furnished(session, places.get(name), mentions.get(id), finder))
        lost = {id: name for name in places if name not in named and (id := self.session_id(store, name, None))}
        lost.update((id, name) for id, (name, _) in blanks.items())
        kept = {session.id for session in found}
        for id in dict.fromkeys((*lost, *mentions)):
            if id not in kept:
                session = Session(store, id, "", (), gone=True)
                self._furnished(session, places.get(lost.get(id, "")), mentions.get(id), finder)
                if trace := self.trace(session, reader):
                    session.path = trace
                    found.append(session)
                elif id in blanks and self.lists_blanks:
                    found.append(self._furnished(blanks[id][1], None, None, finder))
        return found

    def trace(self, session: Session, reader: Reader) -> str | None:
        """The best trace of a session that has no transcript; None if there is too little to call it a session."""
        parts: Parts = session.data
        proofs = [mention.path for mention in parts.mentions if mention.proves]
        return next(iter([*parts.agents, *parts.metadata, *proofs] or self.side_files(session, reader)), None)

    def stored(self, root: str, finder: Finder) -> Iterator[tuple[str, str, bool]]:
        """Each transcript under a root: what it has for {id}, its path, and whether it is archived."""
        for base in self.bases(root):
            for pattern in (*self.transcripts, *self.archived):
                for path, captured in finder.find(base, pattern):
                    yield captured["id"], path, pattern in self.archived

    def _places(self, root: str, finder: Finder, reader: Reader) -> dict[str, dict[str, list[str]]]:
        places: dict[str, dict[str, list[str]]] = {}
        for base in self.bases(root):
            for pattern in (*self.subagents, *self.metadata, *self.spills, *self.others):
                head, rest = _split(pattern)
                for path, captured in finder.find(base, head, folders=bool(rest)):
                    places.setdefault(self.owner(path, captured["id"], reader), {}).setdefault(pattern, []).append(path)
        return places

    def _furnished(
        self, session: Session, places: dict[str, list[str]] | None, mentions: list[Mention] | None, finder: Finder
    ) -> Session:
        session.data = NO_PARTS
        if places or mentions:
            places, mentions = places or {}, mentions or []
            found = _below(places, self.subagents, finder)
            agents = {path: self.agent_id(path, place, captured) for path, place, captured in found}
            metadata = [path for path, _, _ in _below(places, self.metadata, finder)]
            session.files = (*session.files, *metadata, *agents)
            session.data = Parts(agents, metadata, places, mentions)
            session.stamp = [mention.keys for mention in mentions] or None
            if not session.files:
                session.size = 1000 * sum(len(mention.keys) for mention in mentions)
        return session

    def find(self, session: Session, patterns: Iterable[str], reader: Reader) -> list[str]:
        """A session's files that match some of this adapter's patterns, less its transcripts and metadata."""
        found = _below(session.data.places, patterns, Finder(reader))
        own = set(session.files)
        return [path for path in dict.fromkeys(path for path, _, _ in found) if path not in own]

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return self.find(session, (*self.spills, *self.others), reader) if session.data.places else ()

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        finder = Finder(reader)
        return [path for base in self.bases(store.root) for name in self.shared for path, _ in finder.find(base, name)]

    def name_in_records(self, path: str) -> str | None:
        """What the records of a session that shows this shared text file must hold. With None, any session may."""
        return None

    def verbatim(self, session: Session) -> bool:
        return all(mention.path.endswith((".json", ".jsonl")) for mention in session.data.mentions)

    # Reading one

    def events(self, session: Session, context: "Context") -> "Iterator[Event]":
        main = self.main_thread(session, context)
        events = self.threads(main)
        yield from self._with_mentions(events, main) if session.data.mentions else events
        yield from context.side(self._spills(session, context))

    def threads(self, main: "Thread") -> "Iterator[Event]":
        """The events of the metadata, of the main thread, and of each sub-agent."""
        for agent in main.session.data.agents.values():
            main.launched(agent)
        yield from self.main_events(main)
        yield from self.agent_events(main)

    def agent_events(self, main: "Thread") -> "Iterator[Event]":
        for path, agent in main.session.data.agents.items():
            thread = main.child(agent)
            yield from thread.read(self.records(thread, path))

    def main_events(self, main: "Thread") -> "Iterator[Event]":
        session = main.session
        for document in filter(None, map(main.context.document, session.data.metadata)):
            main.metadata(main.at(document))
        return main.read(() if session.gone else self.records(main, session.path))

    def _with_mentions(self, events: "Iterable[Event]", main: "Thread") -> "Iterator[Event]":
        sent = []
        for event in events:
            if event.kind == "prompt" and not event.marks.inherited:
                sent.append((self.input_key(event.text), event.time))
            yield event
        main.forked_at = None
        main.new_turn()
        for mention in main.session.data.mentions:
            self.recall(main, mention)
        yield from _unmatched(main.drain(), sent, self.input_key, self.placeholders)

    def _spills(self, session: Session, context: "Context") -> "Iterator[Event]":
        others = set(self.find(session, self.others, context))
        for path in self.find(session, self.spills, context):
            if path not in others and (name := self.spill_name(path)) is not None:
                yield from context.spill(path, *context.spills.get(name, ()))


def entry_at(reader: Reader, path: str, line: int, offset: int, length: int) -> list[Record]:
    """One entry of an index, by the place at which `mentions` found it. The rest of the index is not parsed."""
    path = fs.stored(path)
    raw = bytearray()
    for piece in reader.lines(path, Line(line, offset)):
        raw += piece
        if len(raw) >= length:
            break
    return reader.parse(path, line, offset, bytes(raw[:length]))


def _split(pattern: str) -> tuple[str, str]:
    """A pattern as far as the name that has {id} in it, and the rest."""
    before, marker, after = pattern.partition("{id}")
    name, _, rest = after.partition("/")
    return before + marker + name, rest


def _below(
    places: Mapping[str, Sequence[str]], patterns: Iterable[str], finder: Finder
) -> Iterator[tuple[str, str, Captured]]:
    for pattern in patterns:
        for place in places.get(pattern, ()):
            head, rest = _split(pattern)
            found = finder.find(place, rest) if rest else [(place, captured_by(head.rpartition("/")[2], place))]
            yield from ((path, place, captured) for path, captured in found)


def _unmatched(
    recalled: "Iterable[Event]",
    sent: list[tuple[str, float | None]],
    key_of: Callable[[str], str],
    placeholders: str | None,
) -> "Iterator[Event]":
    """Drop the logged prompts that were `sent`. A log can hold an input twice, or with a placeholder for a paste."""
    times = defaultdict(list)
    for key, time in sent:
        times[key].append(time or 0)
    rest, last = [], None
    for event in recalled:
        if event.status != "logged":
            yield event
            continue
        key, time = key_of(event.text), event.time or 0
        if times.get(key):
            times[key].pop(0)
        elif not (last and key == last[0] and abs(time - last[1]) <= _SAME_MOMENT):
            rest.append(event)
        last = key, time
    spare = [(key, time) for key, unclaimed in times.items() for time in unclaimed]
    for event in rest:
        around = re.split(placeholders, event.text) if placeholders else []
        if len(around) > 1 and (twins := [prompt for prompt in spare if _unfolds(event, around, *prompt)]):
            spare.remove(twins[0])
        else:
            yield event


def _unfolds(logged: "Event", around: list[str], key: str, time: float) -> bool:
    """Whether a prompt is a logged one with its placeholders filled in, by its time or by the text around those."""
    texts = ["".join(text.split()) for text in around if text and not text.isspace()]
    return abs(time - (logged.time or 0)) <= _SAME_MOMENT or bool(texts) and all(text in key for text in texts)


def _opening(path: str) -> Iterator[dict[str, Any]]:
    if path.endswith(".json"):
        return iter([Reader().settings(path)])
    return (record.data for record in islice(Reader().jsonl(path), _RECORDS_TRIED))
