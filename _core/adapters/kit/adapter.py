"""What an adapter is: the calls that the layers above make of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...containers.reader import Reader
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Retention, Session, Store
from .overrides import pointing_at

if TYPE_CHECKING:
    from ...model.events import Event
    from .context import Context
    from .exclusions import Exclusion


class Source(NamedTuple):
    """Stored bytes that a search can scan, though they are no plain file."""

    name: str
    """Sources of one name are the same, and are scanned once for all the sessions that share them."""
    size: int
    read: Callable[[Reader], Iterable[bytes]]
    """Gives the bytes in pieces that cut no word. It must pickle. If it reports a problem, the session is parsed."""


class Rows(NamedTuple):
    """The rows of one table that belong to a session."""

    database: str
    table: str
    key: str
    """The column by which the adapter cites these rows. "rowid" will do."""
    condition: str
    """SQL, such as "session_id = ?"."""
    parameters: Sequence[str | int] = ()


class Adapter:
    """Turns one family of stores into sessions and events. It holds no state, and neither prints nor raises."""

    tables: Mapping[str, str | None] = {}
    """The database tables that hold sessions; no other can be read. A value is a SQL condition that selects the session
    rows of a table that holds other things too. An archive keeps only these tables and rows."""

    excluded: "Mapping[str, Exclusion]" = {}
    """The stored strings that are not conversation, as {pattern: BUILTIN, METADATA, MIRROR, MEDIA or CREDENTIAL}.

    Search goes through every string of a session's `files`, `side_files` and `rows`, and of the records of shared files
    that its events cite. One that no event of its record holds is a hit with `where: unknown`, unless a pattern here
    matches its path.

    A path is the record's type, then the keys down to the string, joined by dots. Lists add nothing, JSON inside a
    string is entered, and an inner object's type follows its key in brackets. A record without a type starts with
    its file's name, and a database cell with its table and column:

        assistant.message[message].content[thinking].signature
        state.json.workDir
        part.data[tool].state.title

    A pattern matches a path and all that lies under it, or with `$` at its end the path alone. `*` stands for any
    characters, dots too, and brackets can be left out: "system.text", "*.payload[agent_message]", "*.slug$". The first
    match counts, but CREDENTIAL always wins. `exclusions.SHARED` (ids, times, types, usage) is tried last. Numbers and
    the names of keys are metadata, and base64 that starts like an image is media, without being declared.
    """

    type_keys: tuple[str, ...] = ("type", "role")
    """The keys that can give an object's type in such a path. The first that holds a name counts."""

    not_conversation: tuple[str, ...] = ()
    """Patterns (see patterns.py) of files under a root that are never read: credentials, caches, programs, settings.

    One that matches a folder covers all that is in it. Any other file that is not read is reported to the user.
    """

    records_cwd = False
    """Every transcript holds its session's working directory, so a scan for a folder's name cannot miss it."""

    command_output: str | None = None
    """A regular expression that matches the whole text of a shell call's result, with what the command printed as its
    one group. With it, a file that `cat` showed can be recovered."""

    resume_command: tuple[str, ...] = ()
    """The harness's own command to reopen a session, with {id} or {path} in it."""

    root_variable: tuple[str, str] | None = None
    """The environment variable that points the harness at a root, and the root that it uses without it."""

    join_markers: tuple[bytes, ...] = ()
    """Stored bytes that mark where an adapter joins two texts with nothing between. Search never skips them."""

    misfiles_by: str | None = None
    """If the harness can write a record to a neighbour's transcript, the key by which each record names its session.
    The adapter then fills `facts.misfiled`, and heeds `session.misfiled`."""

    shared_layout = False
    """Other harnesses use this family's layout too, so a bare root is its own only if none of them recognises it."""

    def recognises(self, root: str) -> bool:
        """Whether a path has this family's layout. Given by --home, it may be any store's root, so be strict."""
        raise NotImplementedError

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        raise NotImplementedError

    def events(self, session: Session, context: "Context") -> "Iterator[Event]":
        """The session's events in the order that they happened, each once, with the sub-agents' after or among them."""
        raise NotImplementedError

    def root(self, session: Session) -> str | None:
        """The id of a session's first record, which a fork's copy keeps, if its first bytes tell it.

        Forks are looked for among all sessions. With None, each is read as far as its first prompt, which is slower.
        """
        return None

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

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        """The session's database rows, its sub-agents' too, whether or not events come from them. All are searched."""
        return ()

    def unowned_cells(self, store: Store, reader: Reader) -> Iterable[tuple[str, bytes]]:
        """Conversation that names no session, with each cell's database. It is scanned before absence is claimed."""
        return ()

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        """Files that an archive needs beyond those of the sessions: indexes and logs. Never one with credentials."""
        return ()

    def without(self, session: Session, path: str, content: bytes) -> bytes:
        """A shared file less a session that an archive must leave out. Entries in JSON are removed without this."""
        return content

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
        if not self.resume_command or session.gone:
            return None
        argv = tuple(word.format(id=session.id, path=session.path) for word in self.resume_command)
        return Resume(argv, pointing_at(session.store.root, *self.root_variable) if self.root_variable else {})
