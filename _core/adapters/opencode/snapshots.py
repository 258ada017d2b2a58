"""Files as they stood around each step: from the git trees that the steps name, else from the turn's own diffs."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...base import paths
from ...containers.git import ABSENT, ObjectStore, blob_id
from ...model.events import Event, FileOp
from ...model.evidence import Cite, Record
from ..kit.context import Context
from ..kit.values import items, name, obj, objects, string
from .messages import Message

Maker = Callable[..., Event]
_WHOLE_HUNK = re.compile(r"^@@ -[01](?:,(\d+))? \+[01](?:,(\d+))? @@.*\n", re.MULTILINE)


class Tree(NamedTuple):
    id: str
    cite: Cite
    """The record that names it."""


class Snapshots:
    """Follows only the files that this session's steps changed: a tree also holds everyone else's work."""

    def __init__(self, store: ObjectStore, context: Context, work_tree: str) -> None:
        self._store, self._context, self._root = store, context, work_tree
        self._states: dict[str, str | None] = {}
        """The last known blob of each file followed, by its path in the tree."""
        self._searchable: set[tuple[str, str]] = set()
        self._changing: list[str] = []
        self._last_tree: str | None = None
        self._time: float | None = None
        self._after_turn: Iterator[Event] = iter(())
        self.after_command = False
        """Whether a `!` line or a killed call ran since the last tree. Only the next step's tree shows what it did."""

    def for_sub_agent(self) -> "Snapshots":
        """A sub-agent is read after the main thread but ran during it, so what is known of the files does not hold."""
        other = Snapshots(self._store, self._context, self._root)
        other._searchable = self._searchable
        return other

    def before(self, step: list[Record], message: Message, make: Maker) -> Iterator[Event]:
        root = string(obj(message.info.get("path")).get("root"))
        self._root = root if len(root) > 1 else self._root
        start = _tree(step, "step-start", "snapshot") or _tree(step, "patch", "hash")
        end = _tree(step, "step-finish", "snapshot")
        named = (file for data, _ in step if data.get("type") == "patch" for file in items(data.get("files")))
        changing = {path for file in named if (path := self._relative(string(file)))}
        if start and end:
            changing.update(self._store.changed(start.id, end.id))
        self._changing = sorted(changing)
        if start:
            followed = self._states.keys() if start.id != self._last_tree else ()
            commanded = self._store.changed(self._last_tree, start.id) if self.after_command and self._last_tree else ()
            self.after_command = False
            yield from self._read(start, sorted({*changing, *followed, *commanded}), message.time, make)

    def after(self, step: list[Record], time: float | None, make: Maker) -> Iterator[Event]:
        self._time = time
        if end := _tree(step, "step-finish", "snapshot"):
            yield from self._read(end, self._changing, time, make)
        elif any(obj(data.get("state")).get("status") == "running" for data, _ in step):
            self.after_command = True

    def _relative(self, path: str) -> str:
        if not paths.is_absolute(path):
            return path
        inside = self._root and paths.within(path, self._root)
        return path.replace("\\", "/")[len(self._root) :].lstrip("/") if inside else ""

    def _read(self, tree: Tree, files: list[str], time: float | None, make: Maker) -> Iterator[Event]:
        self._last_tree = tree.id
        for file in files:
            id, known = self._store.entry(tree.id, file), self._states.get(file)
            self._states[file] = id
            if id is None or id == known:
                continue
            path = paths.join(self._root, file)
            if id == ABSENT:
                yield make("file", "", time, tree.cite, files=(FileOp("absent", path),))
            elif (raw := self._store.blob(id)) is not None:
                text = "" if b"\0" in raw[:8000] else raw.decode("utf-8", "replace")
                yield self._copy(FileOp("backup", path, raw), id, text, time, tree.cite, make)
            elif self._context.focus == "all":
                self._context.note(tree.cite, f"{path} was git blob {id}, which only the project's repository may hold")

    def _copy(self, op: FileOp, id: str, text: str, time: float | None, cite: Cite, make: Maker) -> Event:
        """A file that comes back to an earlier state is searched once."""
        if (op.path, id) in self._searchable:
            return make("file", "", time, cite, files=(op,))
        self._searchable.add((op.path, id))
        return make("snapshot", text, time, cite, files=(op,), why=op.path)

    def turn_began(self, message: Message, make: Maker) -> Iterator[Event]:
        """A user message holds both sides of each file that its turn changed. They stand in for blobs that are gone."""
        yield from self.turn_ended()
        diffs = objects(obj(message.info.get("summary")).get("diffs"))
        marks = make("file", "", None, message.cite).marks

        def marked(*arguments: Any, **more: Any) -> Event:
            event = make(*arguments, **more)
            event.marks = marks
            return event

        self._time = max(self._time or 0, message.time or 0) or None
        yield from self._sides(diffs, 0, message.cite, marked)
        self._after_turn = self._sides(diffs, 1, message.cite, marked)

    def turn_ended(self) -> Iterator[Event]:
        return self._after_turn

    def _sides(self, diffs: list[dict[str, Any]], side: int, cite: Cite, make: Maker) -> Iterator[Event]:
        for diff in diffs:
            if not (file := name(diff.get("file"))):
                continue
            path, texts = paths.join(self._root, file), _texts(diff)
            if texts is None:
                if side and (patch := name(diff.get("patch"))):
                    yield make("snapshot", patch, self._time, cite, why=path)
            elif diff.get("status") == ("added", "deleted")[side]:
                if self._states.get(file) != ABSENT:
                    self._states[file] = ABSENT
                    yield make("file", "", self._time, cite, files=(FileOp("absent", path),))
            elif text := texts[side]:
                id, marked = (blob_id((mark + text).encode("utf-8", "surrogatepass")) for mark in ("", "\ufeff"))
                known = not self._searchable.isdisjoint([(path, id), (path, marked)])  # a diff drops a byte order mark
                if not known and (side or self._store.blob(id) is None):
                    yield self._copy(FileOp("read", path, text), id, text, self._time, cite, make)


def _tree(step: list[Record], kind: str, key: str) -> Tree | None:
    return next(
        (Tree(data[key], cite) for data, cite in step if data.get("type") == kind and name(data.get(key))), None
    )


def _texts(diff: dict[str, Any]) -> tuple[str, str] | None:
    """A file before and after a turn. Newer releases store a patch whose one hunk spans the whole file."""
    if isinstance(diff.get("before"), str) and isinstance(diff.get("after"), str):
        return diff["before"], diff["after"]
    patch = string(diff.get("patch"))
    hunk = _WHOLE_HUNK.search(patch) if patch.startswith("Index: ") else None
    if not hunk:
        return None
    sides: tuple[list[str], list[str]] = ([], [])
    targets: tuple[list[str], ...] = ()
    for line in patch[hunk.end() :].removesuffix("\n").split("\n"):
        if line.startswith("\\"):
            for lines in targets:
                lines[-1] = lines[-1].removesuffix("\n")
            continue
        targets = {" ": sides, "-": sides[:1], "+": sides[1:]}.get(line[:1], ())
        if not targets or any(lines and not lines[-1].endswith("\n") for lines in targets):
            return None
        for lines in targets:
            lines.append(line[1:] + "\n")
    counts = [count or "1" for count in hunk.groups()]
    return ("".join(sides[0]), "".join(sides[1])) if counts == [str(len(lines)) for lines in sides] else None
