"""Harnesses, their stores and the sessions in them, as plain data."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

INPUT_LOG = "prompt-history"
"""The id under which the logged prompts that no session holds are listed. Coverage counts it as no session."""


class Harness(NamedTuple):
    """All that is known of a harness without loading its adapter, which happens only where one of its places exists."""

    name: str
    product: str
    adapter: str
    """module:Class. The module is under _core.adapters, or for a plugin has its full name."""
    places: tuple[str, ...]
    """Store roots on any system. Each starts with ~/ or $VARIABLE, and its last part may hold a *. All are tried."""
    evidence: Literal["recorded", "sample", "source", "reported"]
    """How the format is known: from a recording of the real harness, a public sample, the vendor's code, or reports."""
    versions: str = ""
    """The releases that were recorded or sampled."""
    supports: tuple[str, ...] = ()
    """Which of FEATURES the store records and the adapter reads."""
    asking: tuple[str, ...] = ()
    """Environment variables in which the harness gives its tools the id of the running session."""
    skills: str | None = None
    """The folder from which the harness loads skills."""
    skills_moved: str | None = None
    """The folder that it uses instead if a variable is set, as $VARIABLE/path."""
    in_projects: str | None = None
    """The name of a root that it keeps in each project. It is tried in and above the working directory and --cwd."""
    sign_of_use: str | None = None
    """For such a harness that lists its projects nowhere: a place that exists once it has run. A miss then says so."""


FEATURES = ("titles", "archive", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume")


class Store(NamedTuple):
    """One root that holds sessions of one harness. The root is a folder, or a database file."""

    harness: Harness
    root: str
    label: str | None = None
    archive: bool = False
    """Whether it is a copy kept apart from the harness."""
    origin: str | None = None
    """The project that the root belongs to, where a list of projects or an archive's manifest names it."""

    @property
    def project(self) -> str | None:
        """For a harness that keeps a root in each project."""
        folder, name = os.path.split(self.root)
        return self.origin or (folder if name == self.harness.in_projects else None)


class Misfiled(NamedTuple):
    """Records that a harness wrote to the wrong transcript, by their offsets."""

    of_others: set[int]
    """Those in the session's own transcript that belong to other sessions."""
    elsewhere: dict[str, frozenset[int]]
    """Its own, by the path of the transcript that holds them."""


class Session:
    """One stored copy of a top-level session, as discovery finds it: cheaply, and without reading its transcript."""

    __slots__ = (
        "archived", "copies", "data", "files", "gone", "id", "known_status", "misfiled", "path", "ref", "size",
        "stamp", "store",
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
        self.known_status: os.stat_result | None = None
        """The main transcript's, once it has been asked for."""
        self.copies: Sequence[Session] = ()
        """The same session in other stores. Set by discovery, not by adapters."""
        self.misfiled: Misfiled | None = None
        """Set by a Catalog, once it has looked at the session's neighbours."""

    @property
    def hosts(self) -> list[str]:
        """The other sessions' transcripts that hold records of this one."""
        return list(self.misfiled.elsewhere) if self.misfiled else []


class Resume(NamedTuple):
    """The harness's own command to reopen a session, to be run in the session's cwd."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = {}
    note: str | None = None


class Retention(NamedTuple):
    """How long a harness keeps a session, by the transcript's mtime, and where that number comes from."""

    days: float
    source: str
    exempt: Collection[str] = ()
    """The ids of sessions that are never swept."""
    longer: Mapping[str, float] = {}
    """The days of those that are kept for longer, by id."""
    surplus: Collection[str] = ()
    """The ids of sessions that go at the next launch, whatever their age."""
