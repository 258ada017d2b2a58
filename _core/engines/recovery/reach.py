"""Each file's steps, from steps that may reach many files and carry them elsewhere."""

import re
from collections import defaultdict

from ...base import paths
from . import spool
from .known import KnownFiles
from .spool import Step


def is_direct(step: Step) -> bool:
    """Whether a step's path is worth listing, even if nothing else is recorded of it."""
    return step.op not in ("shell", "copy") and step.reach in ("file", "tree")


class Files:
    """The files of one machine, by normalised path."""

    def __init__(self, steps: list[Step]) -> None:
        """`steps` are in order."""
        self.known = KnownFiles()
        self._steps: dict[str, list[Step]] = defaultdict(list)
        """A step that reaches many files is shared between them, and keeps its own path."""
        self._links: dict[str, set[str]] = defaultdict(set)
        """The files that each was moved or copied to or from."""
        self._first: dict[str, Step] = {}
        for step in filter(is_direct, steps):
            self._know(step.path, step)
        for step in steps:
            if step.moved_to:
                self._move(step, step.moved_to)
            else:
                self._spread(step)

    def _know(self, path: str, step: Step) -> str:
        key = self.known.add(path)
        self._first[key] = min(step, self._first.get(key, step))
        return key

    def _reached(self, step: Step) -> list[str]:
        names = str(spool.load(step).op.content) if step.reach == "names" else ""
        return self.known.reached(step.path, step.reach, names)

    def _spread(self, step: Step) -> None:
        """What was done to a folder before a file was first seen matters only within the session that saw it."""
        for key in self._reached(step):
            first = self._first[key]
            if step >= first or step.ref == first.ref:
                self._steps[key].append(step)

    def _move(self, step: Step, target: str) -> None:
        source, is_glob = paths.normalise(step.path), step.reach == "glob"
        reached = [key for key in self._reached(step) if step >= self._first[key]]
        if not reached and not is_glob:
            reached = [self._know(step.path, step)]
        for key in reached:
            path, moved_to = self.known.paths[key], target
            if depth := key.count("/") - source.count("/") + is_glob:
                folder = target.removesuffix(paths.base_name(target)) if is_glob else target
                moved_to = paths.join(folder, "/".join(re.split(r"[\\/]", path)[-depth:]))
            if (moved := self._know(moved_to, step)) != key:
                self._steps[key].append(step._replace(path=path, moved_to=moved_to, reach="file"))
                self._links[key].add(moved)
                self._links[moved].add(key)
        arrival = step._replace(op="shell", path=target, moved_to=None)
        for key in self._reached(arrival):
            if step < self._first[key] and step.ref == self._first[key].ref:  # it may have come with this move
                self._steps[key].append(arrival)

    def linked(self, key: str) -> set[str]:
        """The files that must be replayed together with this one."""
        found, waiting = {key}, [key]
        while waiting:
            new = self._links.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def in_order(self, keys: set[str]) -> list[Step]:
        """The steps of these files, each with the path of its own file."""
        steps = [
            step if step.reach == "file" else step._replace(path=self.known.paths[key])
            for key in sorted(keys)
            for step in self._steps.get(key, ())
        ]
        return sorted(steps, key=lambda step: step[:3])
