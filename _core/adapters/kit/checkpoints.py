"""Files as they stood at the checkpoints that a harness keeps in a git repository of its own."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...base import paths
from ...containers.git import ABSENT, ObjectStore
from ...containers.reader import Reader
from ...model.events import Event, FileOp
from ...model.evidence import Cite

_SNIFFED_BYTES = 8000


class Checkpoint(NamedTuple):
    id: str
    """Of a commit or a tree."""
    time: float | None
    cite: Cite
    """The record that names it."""


class Checkpoints:
    """Gives the files that are asked for, each time that they change. A checkpoint also holds everyone else's work."""

    def __init__(self, objects: ObjectStore, reader: Reader, work_tree: str) -> None:
        self.objects, self.work_tree, self._reader = objects, work_tree, reader
        self.states: dict[str, str | None] = {}
        """The last known blob of each file followed, by its path in the tree."""
        self.searched: set[tuple[str, str]] = set()
        """Each path and blob whose text was given."""
        self.last: str | None = None
        """The tree that was read last."""

    def changed(self, old: str | None, new: str | None) -> set[str]:
        """The files that differ between two checkpoints; none if either is missing."""
        return set(self.objects.changed(self.objects.tree(old), self.objects.tree(new))) if old and new else set()

    def relative(self, path: str) -> str | None:
        """A recorded path as the trees spell it; None if it lies outside the work tree."""
        if not paths.is_absolute(path):
            return path
        inside = self.work_tree and paths.within(path, self.work_tree)
        return path.replace("\\", "/")[len(self.work_tree) :].lstrip("/") if inside else None

    def in_series(self, checkpoint: Checkpoint, following: str | None) -> Iterator[Event]:
        """The files that changed since the last checkpoint, and those that will have by the following one."""
        return self.read(checkpoint, self.changed(self.last, checkpoint.id) | self.changed(checkpoint.id, following))

    def read(self, checkpoint: Checkpoint, files: Iterable[str]) -> Iterator[Event]:
        """An event for each of these files that is not as it was last seen."""
        tree = self.last = self.objects.tree(checkpoint.id)
        for file in sorted(files):
            id, known = self.objects.entry(tree, file), self.states.get(file)
            self.states[file] = id
            if id is None or id == known:
                continue
            path = paths.join(self.work_tree, file)
            if id == ABSENT:
                yield Event("file", "", checkpoint.time, checkpoint.cite, files=(FileOp("absent", path),))
            elif (raw := self.objects.blob(id)) is not None:
                text = "" if b"\0" in raw[:_SNIFFED_BYTES] else raw.decode("utf-8", "replace")
                yield self.copy(FileOp("backup", path, raw), text, checkpoint._replace(id=id))
            else:
                problem = f"{path} was git blob {id}, which only the project's repository may hold"
                self._reader.note(checkpoint.cite, problem)

    def copy(self, op: FileOp, text: str, blob: Checkpoint) -> Event:
        """The event for one stored copy. A file that comes back to an earlier state is searched once."""
        if (op.path, blob.id) in self.searched:
            return Event("file", "", blob.time, blob.cite, files=(op,))
        self.searched.add((op.path, blob.id))
        return Event("snapshot", text, blob.time, blob.cite, files=(op,), why=op.path)


def contents(folder: str, reader: Reader) -> Iterator[bytes]:
    """All that an object folder holds, for a search to scan. Which of it a session shows is known only once parsed."""
    with ObjectStore([folder], reader.problems) as objects:
        yield from objects.everything()
