"""The files of a store that an archive needs, as its adapter names them."""

import os
from collections.abc import Iterable

from ...adapters import adapter_of
from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ...sessions.discovery import without_harmless_links

_DATABASE_NAMES = (".db", ".sqlite", ".sqlite3", ".vscdb")
_LOGS = ("-wal", "-shm", "-journal")


class Holdings:
    """Files go by their names: their paths from the store's folder, with forward slashes."""

    def __init__(self, store: Store) -> None:
        self.store, self.adapter = store, adapter_of(store.harness)
        self.folder = store.root if fs.is_folder(store.root) else os.path.dirname(store.root)
        self.sessions: dict[str, list[Session]] = {}
        self.files: dict[str, set[str]] = {}
        """Of each session, by id."""
        self.shared: set[str] = set()
        self._main: set[str] = set()
        self._reader = Reader(self.adapter.tables)
        self.problems = self._reader.problems
        try:
            self._list()
        except Exception as error:
            self._reader.gap(store.root, f"listing its files failed ({type(error).__name__}: {error})", "adapter")
        self.problems[:] = without_harmless_links(self.problems, store)

    def _list(self) -> None:
        for session in self.adapter.sessions(self.store, self._reader):
            self.sessions.setdefault(session.id, []).append(session)
            main, side = self._names(session.files), self._names(self.adapter.side_files(session, self._reader))
            self._main |= main
            self.files.setdefault(session.id, set()).update(main, side)
        self.shared = self._names(self.adapter.shared_files(self.store, self._reader))
        self._main |= self.shared

    def _names(self, paths: Iterable[str]) -> set[str]:
        """A database's log is part of the database."""
        names, start = set(), os.path.join(self.folder, "")
        for path in (os.path.normpath(path).removesuffix(fs.KEPT) for path in paths):
            if not fs.exists(path) or self.adapter.tables and _is_log(path) or os.path.isdir(path):
                continue
            if path.startswith(start):
                names.add(path.removeprefix(start).replace(os.sep, "/"))
            else:
                self._reader.gap(path, "it lies outside its store, so it was not kept")
        return names

    def leave_out(self, ids: Iterable[str]) -> tuple[list[Session], set[str]]:
        """Forget these sessions. Gives their copies, and those of their files that other sessions need too."""
        copies = [copy for id in ids for copy in self.sessions.pop(id, ())]
        own = set[str]().union(*(self.files.pop(copy.id, ()) for copy in copies))
        return copies, own & self.names

    @property
    def names(self) -> set[str]:
        return self.shared.union(*self.files.values())

    def path(self, name: str) -> str:
        return os.path.join(self.folder, *name.split("/"))

    def is_database(self, name: str) -> bool:
        """Whether it is one of the harness's databases. A backup of the user's own is a file like any other."""
        if not self.adapter.tables or name not in self._main:
            return False
        return name.endswith(_DATABASE_NAMES) or _starts_as_database(self.path(name))

    def stamp(self, id: str) -> str:
        """What the store's indexes say of a session, in a form that does not depend on where the store is."""
        stamps = repr([session.stamp for session in self.sessions.get(id, ())])
        return stamps.replace(repr(self.folder)[1:-1], "").replace(fs.KEPT, "")

    def misleading_links(self) -> set[str]:
        """The names that a symbolic link leads away from, to what may be anyone's file: a credential, say.

        A link is trusted where it shows that history was moved: a transcript or database under its own name, the folder
        of a transcript, or a folder at the top of the store.
        """
        real_folder = os.path.realpath(self.folder)
        real = {name: os.path.realpath(self.path(name)) for name in self.names}
        linked = {name for name, path in real.items() if path != os.path.join(real_folder, *name.split("/"))}
        if not linked:
            return linked
        plain = {path for name, path in real.items() if name not in linked}
        transcripts = self._names(session.path for copies in self.sessions.values() for session in copies)
        moved = {name for name in transcripts if os.path.basename(real[name]) == name.rpartition("/")[2]}
        folders = {name.rpartition("/")[0] for name in moved} | {name.partition("/")[0] for name in linked}
        targets = {folder: os.path.realpath(self.path(folder)) for folder in folders if folder}
        trusted = {folder: target for folder, target in targets.items() if _may_hold_history(target, real_folder)}

        def is_moved(name: str) -> bool:
            parts = name.split("/")
            places = ((trusted.get("/".join(parts[:at])), parts[at:]) for at in range(1, len(parts)))
            return any(target and real[name] == os.path.join(target, *rest) for target, rest in places)

        return {name for name in linked - moved if real[name] not in plain and not is_moved(name)}


def _may_hold_history(target: str, store: str) -> bool:
    """A hidden folder such as ~/.ssh does not, nor one that has the whole store or home in it."""
    around = (os.path.join(folder, "") for folder in (store, os.path.realpath(os.path.expanduser("~"))))
    return not os.path.basename(target).startswith(".") and not any(
        folder.startswith(os.path.join(target, "")) for folder in around
    )


def _is_log(path: str) -> bool:
    database = path.rpartition("-")[0]
    return path.endswith(_LOGS) and (database.endswith(_DATABASE_NAMES) or _starts_as_database(database))


def _starts_as_database(path: str) -> bool:
    stream = Reader().open(fs.stored(path))
    if stream is None:
        return False
    with stream:
        return stream.read(16) == b"SQLite format 3\0"
