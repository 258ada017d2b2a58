"""Earlier states of what the source rewrote.

A generation begins as a whole copy, made of hard links, of every session that a rewrite could touch. It is then trimmed
to what the latest state lacks: sessions that lost something stay readable, and of the rest only superseded bytes stay.
A kill in between leaves the larger generation, which the next run trims.
"""

import io
import os
from collections.abc import Collection

from ...adapters import harnesses
from ...containers import archive_layout as layout
from ...containers import sqlite_snapshots
from ...containers.archive_layout import Mirror
from ...containers.reader import Reader
from . import databases, losses, residue
from .holdings import Holdings
from .manifest import Entry
from .writer import Writer

_WORTH_REDUCING = 4096
_LONGEST_KEY = 200


def begin(
    writer: Writer, mirror: Mirror, folder: str, old: Holdings, ids: Collection[str], rewritten: list[str]
) -> Mirror:
    """Stage a generation of the mirror whose files are under `folder`."""
    manifest = writer.manifest
    numbers = [name.split("/")[1] for name in manifest.files if name.startswith(layout.EARLIER + "/")]
    top = f"{layout.EARLIER}/{max((int(number) for number in numbers if number.isdecimal()), default=0) + 1:06}"
    for name in set(rewritten).union(old.shared if ids else (), *(old.files[id] for id in ids)):
        if entry := manifest.files.get(original := f"{folder}/{name}"):
            writer.stage_kept(key := top + original.removeprefix(layout.CURRENT), original)
            writer.accept(key, entry._replace(source_state=[]))
    root = top + mirror.root.removeprefix(layout.CURRENT)
    generation = Mirror(mirror.harness, root, mirror.source, sorted(ids), rewritten=rewritten, project=mirror.project)
    manifest.put(generation)
    return generation


def trim(writer: Writer, generation: Mirror) -> list[str]:
    """Gives the ids of the sessions that stay readable in the generation."""
    return _Trimming(writer, generation).run()


class _Trimming:
    def __init__(self, writer: Writer, generation: Mirror) -> None:
        self._writer, self._generation, self._harness = writer, generation, harnesses()[generation.harness]
        sqlite_snapshots.release()
        self._top = "/".join(generation.root.split("/")[:2])
        self._old, self._new = self._holdings(generation.root), self._holdings(self._current(generation.root))
        self._folder = os.path.relpath(self._old.folder, writer.archive).replace(os.sep, "/")
        self._lost: dict[str, losses.Content] = {}
        self._better: list[str] = []
        self._cited: set[str] = set()
        """The files that hold cited bytes which the latest state lacks."""
        self._ids: dict[str, set[str]] = {}

    def _current(self, name: str) -> str:
        return layout.CURRENT + name.removeprefix(self._top)

    def _holdings(self, root: str) -> Holdings:
        return Holdings(self._generation._replace(root=root).store(self._harness, self._writer.archive))

    def run(self) -> list[str]:
        manifest, generation = self._writer.manifest, self._generation
        for id in self._old.sessions.keys() & generation.sessions:
            self._compare(id)
        read = set[str]().union(*(self._old.files[id] | self._old.shared for id in self._lost))
        needed = {f"{self._folder}/{name}" for name in read.union(generation.rewritten)}
        for name in generation.rewritten:
            if (key := f"{self._folder}/{name}") not in manifest.files:
                continue
            if self._old.is_database(name):
                self._reduce_database(name, needed, name in read)
            elif name not in read and self._reduce_document(name):
                needed.remove(key)
        unneeded = [name for name in manifest.files if name.startswith(self._top + "/") and name not in needed]
        for name in unneeded:
            del manifest.files[name]
        manifest.discard += unneeded
        del manifest.mirrors[generation.harness, generation.root]
        if self._lost:
            manifest.put(generation._replace(sessions=sorted(self._lost), better=sorted(self._better), rewritten=[]))
        self._writer.commit()
        return sorted(self._lost)

    def _compare(self, id: str) -> None:
        untouched = self._old.files[id].isdisjoint(self._generation.rewritten) and self._old.files[id]
        if untouched and self._old.stamp(id) == self._new.stamp(id):
            return
        earlier, later = losses.content(self._old.sessions[id]), losses.content(self._new.sessions.get(id, ()))
        self._ids[id] = {id, *earlier.agents}
        self._cited.update(self._old.store.root + path for path, _ in earlier.cited - later.cited)
        if losses.loses_events(earlier, later):
            self._lost[id] = earlier
        elif earlier.known - later.known:
            self._lost[id] = earlier
            self._better.append(id)

    def _reduce_document(self, name: str) -> bool:
        """Of a large document that was saved again with more in it, keep only what changed."""
        key, path = f"{self._folder}/{name}", self._old.path(name)
        if self._writer.manifest.files[key].stored_size < _WORTH_REDUCING or path in self._cited:
            return False
        earlier, later = Reader().blob(path), Reader().blob(self._new.path(name))
        rest = residue.residue(earlier[0], later[0]) if earlier and later else None
        if rest is not None:
            entry, _ = self._writer.stage(key + residue.SUFFIX, io.BytesIO(rest), self._modified(key))
            self._writer.accept(key + residue.SUFFIX, entry)
        return rest is not None

    def _reduce_database(self, name: str, needed: set[str], read: bool) -> None:
        """Keep the rows that changed or went; and if sessions are read from it, all rows but other sessions'.

        Rows are told by the ids in them, which is a guess, so it stands only if the sessions then read the same.
        """
        key, tables = f"{self._folder}/{name}", self._old.adapter.tables
        own = set[str]().union(*(self._ids[id] for id in self._lost))
        others = set(self._old.sessions).union(*self._ids.values()) - own

        def keep(table: str, row: databases.Values) -> bool:
            if databases.digest(table, row) not in present:
                return True
            keys = (value for value in row if isinstance(value, str) and len(value) < _LONGEST_KEY)
            words = {word for value in keys for word in (value, *value.split(":"))}
            return read and (not words.isdisjoint(own) or words.isdisjoint(others))

        try:
            present = databases.digests(self._writer.kept(self._current(key)), tables)
            with databases.rebuilt(self._writer.kept(key), tables, keep) as new, open(new.path, "rb") as stream:
                entry: Entry = self._writer.stage(key, stream, self._modified(key))[0]
        except OSError:
            return
        if not new.damage and (not read or self._reads_the_same(needed)):
            self._writer.accept(key, entry)
        else:
            os.unlink(self._writer.waiting(key))

    def _reads_the_same(self, needed: set[str]) -> bool:
        for key in needed & self._writer.manifest.files.keys():
            if not os.path.exists(self._writer.waiting(key)):
                self._writer.stage_kept(key, key)
        sqlite_snapshots.release()
        trial = self._holdings(f"{layout.INCOMING}/{self._generation.root}")
        return all(losses.content(trial.sessions.get(id, ())) == earlier for id, earlier in self._lost.items())

    def _modified(self, key: str) -> int:
        return os.stat(self._writer.kept(key)).st_mtime_ns
