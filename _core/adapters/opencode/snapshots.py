"""Files as they stood around each step: from the git trees that the steps name, else from the turn's own diffs."""

import re
from collections.abc import Iterator

from ...base import paths
from ...containers.git import ABSENT, blob_id
from ...model.events import Event, FileOp
from ..kit.checkpoints import Checkpoint, Checkpoints
from ..kit.fields import Fields
from .messages import Message
from .parts import Part

_WHOLE_HUNK = re.compile(r"^@@ -[01](?:,(\d+))? \+[01](?:,(\d+))? @@.*\n", re.MULTILINE)


class Snapshots(Checkpoints):
    """Follows only the files that one thread's steps changed."""

    after_command = False
    """Whether a `!` line or a killed call ran since the last tree. Only the next step's tree shows what it did."""

    def before(self, step: list[Part], message: Message) -> Iterator[Event]:
        root = message.info.string("path.root")
        self.work_tree = root if len(root) > 1 else self.work_tree
        if start := _start(step, message.time):
            followed = self.states.keys() if start.id != self.last else ()
            commanded = self.changed(self.last, start.id) if self.after_command else ()
            self.after_command = False
            yield from self.read(start, {*self._changing(step), *followed, *commanded})

    def after(self, step: list[Part], time: float | None) -> Iterator[Event]:
        if end := _tree(step, "step-finish", "snapshot", time):
            yield from self.read(end, self._changing(step))
        elif any(part.name("state.status") == "running" for part in step):
            self.after_command = True

    def _changing(self, step: list[Part]) -> set[str]:
        start, end = _start(step, None), _tree(step, "step-finish", "snapshot", None)
        named = (self.relative(file) for part in step if part.get("type") == "patch" for file in part.strings("files"))
        return self.changed(start and start.id, end and end.id).union(filter(None, named))

    def in_diffs(self, prompt: Part, time: float | None, *, after: bool) -> Iterator[Event]:
        """A user message holds both sides of each file that its turn changed. They stand in for blobs that are gone."""
        for diff in prompt.each("summary.diffs"):
            if not (file := diff.name("file")):
                continue
            path, texts = paths.join(self.work_tree, file), _texts(diff)
            if texts is None:
                if after and (patch := diff.name("patch")):
                    yield Event("snapshot", patch, time, prompt.cite, why=path)
            elif diff.get("status") == ("deleted" if after else "added"):
                if self.states.get(file) != ABSENT:
                    self.states[file] = ABSENT
                    yield Event("file", "", time, prompt.cite, files=(FileOp("absent", path),))
            elif text := texts[after]:
                id, marked = (blob_id((mark + text).encode("utf-8", "surrogatepass")) for mark in ("", "\ufeff"))
                known = not self.searched.isdisjoint([(path, id), (path, marked)])  # a diff drops a byte order mark
                if not known and (after or self.objects.blob(id) is None):
                    yield self.copy(FileOp("read", path, text), text, Checkpoint(id, time, prompt.cite))


def _start(step: list[Part], time: float | None) -> Checkpoint | None:
    return _tree(step, "step-start", "snapshot", time) or _tree(step, "patch", "hash", time)


def _tree(step: list[Part], kind: str, key: str, time: float | None) -> Checkpoint | None:
    return next((Checkpoint(p[key], time, p.cite) for p in step if p.get("type") == kind and p.name(key)), None)


def _texts(diff: Fields) -> tuple[str, str] | None:
    """A file before and after a turn. Newer releases store a patch whose one hunk spans the whole file."""
    if isinstance(diff.get("before"), str) and isinstance(diff.get("after"), str):
        return diff["before"], diff["after"]
    patch = diff.string("patch")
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
