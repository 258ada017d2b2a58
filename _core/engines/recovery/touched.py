"""Which files one session read and changed, for a briefing. No content is kept or replayed."""

from collections import Counter, deque
from typing import Literal, NamedTuple, TypedDict

from ...base import paths
from ...model.answer import Row
from ...model.events import Event
from ...model.evidence import Cite
from ...sessions.reading import Reading
from .certainty import SERIOUS, Outcome
from .effects import Effect
from .known import KnownFiles
from .operations import Operation, Operations
from .shell_effects import Effects, read

_CALLED = {"shown": "read", "rm": "delete", "changed": "edit", "copy": "write"}
_NOT_LISTED = ("backup", "absent", "unsettled")
_WIDE_KEPT = 2000


class TouchedFile(TypedDict):
    path: str
    changed: bool
    operations: dict[str, int]
    inferred: list[str]
    """Those of its operations that were worked out from shell commands."""
    later_command: Literal["ran to remove", "named"] | None
    cite: Row


class _File(NamedTuple):
    operations: Counter[str]
    inferred: frozenset[str]
    cite: Cite
    changed_at: int
    """The place of its last change among the session's operations; 0 if it was only read."""


class Touched:
    """Show it every event of a full reading, and then ask for its `rows`."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._operations = reading, Operations(reading)
        self._files: dict[str, _File] = {}
        self._wide: deque[tuple[int, Effect]] = deque(maxlen=_WIDE_KEPT)
        self._place = 0

    def see(self, event: Event) -> None:
        for operation in self._operations.see(event):
            self._add(operation)

    def _add(self, operation: Operation) -> None:
        self._place += 1
        effect, op = operation.effect, operation.effect.op
        kind = "shell" if effect.doubt and effect.doubt.weight >= SERIOUS else effect.kind
        if kind in ("shell", "rm", "move"):
            self._wide.append((self._place, effect._replace(kind=kind)))
        if kind not in ("shell", "copy", *_NOT_LISTED):
            self._count(op.path, _CALLED.get(kind, kind), operation)
        if op.moved_to and kind != "shell":
            self._count(op.moved_to, "write", operation)

    def _count(self, recorded: str, name: str, operation: Operation) -> None:
        cite = operation.source.cite
        file = self._files.get(recorded) or _File(Counter(), frozenset(), cite, 0)
        file.operations[name] += 1
        if name != "read":
            inferred = file.inferred if operation.command is None else file.inferred | {name}
            file = file._replace(inferred=inferred, cite=cite, changed_at=self._place)
        self._files[recorded] = file

    def rows(self) -> list[TouchedFile]:
        """Files that were only read come first, so that a cut keeps the changed ones."""
        known, files = KnownFiles(), dict[str, _File]()
        for recorded, file in self._files.items():
            key = known.add(self._absolute(recorded))
            if other := files.get(key):
                latest = max(file, other, key=lambda each: each.changed_at)
                file = latest._replace(
                    operations=other.operations + file.operations, inferred=file.inferred | other.inferred
                )
            files[key] = file
        later: dict[str, Literal["ran to remove", "named"]] = {}
        for place, (kind, op, reach, *_) in self._wide:
            for key in known.reached(self._absolute(op.path), reach, str(op.content)):
                if 0 < files[key].changed_at <= place:
                    later[key] = "named" if kind == "shell" else "ran to remove"
        return [
            {
                "path": known.paths[key], "changed": bool(file.changed_at), "operations": dict(file.operations),
                "inferred": sorted(file.inferred), "later_command": later.get(key), "cite": file.cite.as_json(),
            }
            for key, file in sorted(files.items(), key=lambda item: bool(item[1].changed_at))
        ]  # fmt: skip

    def _absolute(self, path: str) -> str:
        return path if path.startswith("~/") else paths.join(self._reading.facts.cwd, path)


def named_files(event: Event, cwd: str | None) -> list[str]:
    """The paths that one record names, in its operations or in its commands."""
    ops = list(event.files)
    for op in event.files:
        if op.op == "shell":
            text = str(op.content)
            script = read(text, paths.join(cwd, op.path), event.tool)
            ops += (effect.op for effect in Effects().of(text, script, Outcome.of("ok", 0, "")))
    return [paths.join(cwd, path) for op in ops for path in (op.path, op.moved_to) if path]
