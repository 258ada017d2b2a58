"""What an adapter is: the harnesses it serves, their stores and sessions, and the calls that it answers."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from _core.containers import fs

if TYPE_CHECKING:
    from _core.adapters.context import Context
    from _core.containers.reader import Reader
    from _core.events import Event
    from _core.scope import Scope


class Harness(NamedTuple):
    """All that is known of a harness without loading its adapter, which happens only where one of its places exists."""

    name: str
    product: str
    adapter: str
    """module:Class, under _core.adapters."""
    places: tuple[str, ...]
    """Store roots on any system. Each starts with ~/ or $VARIABLE, and its last part may hold a *. All are tried."""
    evidence: Literal["recorded", "sample", "reported"]
    """How the format is known: from a recording of the real harness, from a public sample, or from reports only."""
    versions: str = ""
    """The releases that were recorded or sampled."""
    supports: tuple[str, ...] = ()
    """Which of FEATURES the store records and the adapter reads."""
    asking: tuple[str, ...] = ()
    """Environment variables in which the harness gives its tools the id of the running session."""
    skills: str | None = None
    """The folder from which the harness loads skills."""


FEATURES = ("titles", "archive", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume")
_NO_IDS: frozenset[str] = frozenset()


class Store(NamedTuple):
    """One root that holds sessions of one harness. The root is a folder, or a database file."""

    harness: Harness
    root: str
    label: str | None = None
    archive: bool = False
    """Whether it is a copy kept apart from the harness."""


class Session:
    """One stored copy of a top-level session, as discovery finds it: cheaply, and without reading its transcript."""

    __slots__ = (
        "_status", "archived", "copied", "copies", "data", "files", "gone", "id", "path", "ref", "size", "stamp",
        "store",
    )  # fmt: skip

    def __init__(
        self,
        store: Store,
        id: str,
        path: str,
        files: Sequence[str] | None = None,
        *,
        archived: bool = False,
        gone: bool = False,
        stamp: Any = None,
        size: int | None = None,
        data: Any = None,
    ) -> None:
        self.store = store
        self.id = id
        self.ref = f"{store.harness.name}:{id}"
        self.path = path
        """The main transcript, or the database."""
        self.files = (path,) if files is None else files
        """Every file whose change must refresh the session's summary: transcripts, sub-agents, metadata, a -wal."""
        self.archived = archived or store.archive
        self.gone = gone
        """The transcript is gone, and only remains of the session were found."""
        self.stamp = stamp
        """Plain values that change whenever something outside `files` changes the summary: a title from an index."""
        self.size = size
        """Roughly the bytes that reading it takes, where that is not the size of `files`: in a shared database."""
        self.data = data
        """The adapter's own notes from discovery. They must pickle."""
        self._status: os.stat_result | None = None
        self.copies: Sequence[Session] = ()
        """The same session in other stores. Set by discovery, not by adapters."""
        self.copied = _NO_IDS
        """Ids of events that were found to come from another session. Set by the catalog, not by adapters."""

    def status(self, path: str, *, last: bool = False) -> os.stat_result | None:
        """A file's status. That of the main transcript is asked for often, so it is kept until the `last` time."""
        if path != self.path:
            return fs.status(path)
        status = self._status or fs.status(path)
        self._status = None if last else status
        return status

    @property
    def adapter(self) -> Adapter:
        return adapter_of(self.store.harness)


class Resume(NamedTuple):
    """The harness's own command to reopen a session, to be run in the session's cwd."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = {}
    note: str | None = None


class Retention(NamedTuple):
    """How long a harness keeps a session, by the transcript's mtime, and where that number comes from."""

    days: float
    source: str


class Source(NamedTuple):
    """Stored bytes that a search can scan, though they are no plain file."""

    name: str
    """Sources of one name are the same, and are scanned once for all the sessions that share them."""
    size: int
    read: Callable[[Reader], Iterable[bytes]]
    """Gives the bytes in pieces that cut no word. It must pickle. If it reports a problem, the session is parsed."""


class Adapter:
    """Turns one family of stores into sessions and events. It holds no state, and neither prints nor raises."""

    tables: Mapping[str, str | None] = {}
    """The database tables that hold sessions; no other can be read. A value is a SQL condition that selects the session
    rows of a table that holds other things too. An archive keeps only these tables and rows."""

    seams: tuple[bytes, ...] = ()
    """Stored bytes that mark where an adapter joins two texts with nothing between. Search never skips them."""

    imitated = False
    """Other harnesses use this family's layout too, so a bare root is its own only if none of them recognises it."""

    def recognises(self, root: str) -> bool:
        """Whether a path has this family's layout. Given by --home, it may be any store's root, so be strict."""
        raise NotImplementedError

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        raise NotImplementedError

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        """The session's events in the order that they happened, each once, with the sub-agents' after or among them."""
        raise NotImplementedError

    def loose(self, store: Store, path: str) -> Session | None:
        """The session in a transcript that was taken out of its store, if it is of this family."""
        return None

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        """A session's distinct copies, with any that are really parts of one stored in several places made one."""
        return list(copies)

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        """Further stores that the harness's settings name. With `scope.homes`, none may lie outside those homes."""
        return ()

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        """Files other than `session.files` that events are read from: spilled output, backups, pastes."""
        return ()

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        """Files that an archive needs beyond those of the sessions: indexes and logs. Never one with credentials."""
        return ()

    def verbatim(self, session: Session) -> bool:
        """Whether each word of each event stands whole in the bytes of the session's files and side files.

        Search then skips sessions whose bytes lack the term. It is untrue of databases and of text stored in deltas.
        """
        return not self.tables

    def sources(self, session: Session, reader: Reader) -> Sequence[Source] | None:
        """For a session that is not verbatim: bytes in which each word of each event does stand whole, if any."""
        return None

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        """The top-level session ids that the harness's own index names; None if it has no index."""
        return None

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        return None

    def live(self, session: Session, reader: Reader) -> Literal["running", "awaiting_user"] | None:
        """The state of a process that provably has the session open now."""
        return None

    def resume(self, session: Session) -> Resume | None:
        return None


@cache
def adapter_of(harness: Harness) -> Adapter:
    module, name = harness.adapter.split(":")
    adapter: Adapter = getattr(importlib.import_module(f"_core.adapters.{module}"), name)()
    return adapter
