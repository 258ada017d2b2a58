"""Which step wrote each line of a file.

Lines are followed from version to version. A line that first appears in a version which was only found has no author,
unless a change that could not be replayed holds it.
"""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from . import spool
from .changes import creates
from .forms import plain
from .ledger import Ledger
from .spool import Step
from .versions import History, Version

Authors = list[Step | None]
_WRITING = ("write", "append", "edit", "patch")
_DISTINCTIVE = 8
"""A shorter line is too common to be known by its text alone."""


def split(content: str | bytes) -> list[str]:
    text = plain(content)
    return text.removesuffix("\n").split("\n") if text else []


def kept(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each line of `new` that was in `old` already, its index there."""
    most, head, tail = min(len(old), len(new)), 0, 0
    while head < most and old[head] == new[head]:
        head += 1
    while tail < most - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    middle = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    blocks = [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    blocks += (0, 0, head), (len(old) - tail, len(new) - tail, tail)
    return {b + step: a + step for a, b, size in blocks for step in range(size)}


class Blame:
    """One file's lines through time, up to a moment."""

    def __init__(self, ledger: Ledger, history: History, until: float = float("inf")) -> None:
        self._lines: dict[Version, list[str]] = {}
        self._authors: dict[Version, Authors] = {}
        self._by_text: dict[int, Version] = {}
        self.last: Version | None = None
        """The last whole version."""
        shared: dict[str, str] = {}

        def keep(_: History, version: Version, data: bytes) -> None:
            if version.fidelity != "partial" and version.origin.order <= until:
                self._lines[version] = [shared.setdefault(line, line) for line in split(data)]

        histories = ledger.contents([history], keep)
        replayed = {version.origin[:3] for version in self._lines if _is_accounted_for(version)}
        steps = (step for step in ledger.steps(history) if step.op in _WRITING and step.order <= until)
        self._unreplayed = [step for step in steps if step[:3] not in replayed]
        previous: dict[str, Version] = {}
        versions = [(version, each.key) for each in histories for version in each.versions if version in self._lines]
        for version, key in sorted(versions, key=lambda pair: (pair[0].origin[:3], pair[0].made, pair[0].number)):
            self._authors[version] = self._of_version(version, previous.get(key))
            previous[key] = version
            if key == history.key:
                self.last = self._by_text[hash(tuple(self._lines[version]))] = version

    def last_lines(self) -> list[str] | None:
        return self._lines[self.last] if self.last else None

    def version_of(self, lines: list[str]) -> Version | None:
        """The last version that has exactly these lines."""
        version = self._by_text.get(hash(tuple(lines)))
        return version if version and self._lines[version] == lines else None

    def authors(self, lines: list[str]) -> Authors:
        """Of a text that the file held after all its steps."""
        return self._found(lines, self.last, None)

    def _of_version(self, version: Version, previous: Version | None) -> Authors:
        lines, origin = self._lines[version], version.origin
        if not _is_accounted_for(version):
            return self._found(lines, previous, version)
        earlier = version.parent if version.parent in self._authors else previous
        if earlier and not version.parent and (earlier.stop or earlier.deletion):
            earlier = None
        authors, new = self._carried(lines, earlier)
        for index in new:
            authors[index] = origin
        return authors

    def _found(self, lines: list[str], previous: Version | None, version: Version | None) -> Authors:
        """A text that is known without the change that led to it. The file may have gone back to an earlier version."""
        authors, new = self._carried(lines, self.version_of(lines) or previous)
        since = previous.origin[:3] if previous else ()
        for step in reversed(self._unreplayed):
            is_later = version and (
                step[:3] > version.origin[:3] or step[:3] == version.origin[:3] and not version.made
            )
            if new and step[:3] >= since and not is_later:
                for index in new.intersection(_written_by(step, lines)):
                    authors[index] = step
                    new.remove(index)
        return authors

    def _carried(self, lines: list[str], earlier: Version | None) -> tuple[Authors, set[int]]:
        """The authors of the lines that an earlier version had, and the indexes of the others."""
        authors: Authors = [None] * len(lines)
        if earlier is None:
            return authors, set(range(len(lines)))
        same = kept(self._lines[earlier], lines)
        for index, was in same.items():
            authors[index] = self._authors[earlier][was]
        return authors, set(range(len(lines))) - same.keys()


def _is_accounted_for(version: Version) -> bool:
    """Whether all that is new in a version is the work of the step that made it."""
    if not version.made:
        return False
    if version.parent:
        return version.parent.fidelity != "partial"
    return version.origin.op in ("write", "append") or creates(spool.load(version.origin).op)


def _written_by(step: Step, lines: list[str]) -> Iterator[int]:
    """The lines that a change put in: those of a passage that still stands whole, or else those that stand once."""
    text = "\n".join(lines) + "\n"
    line_at = {start: index for index, start in enumerate(accumulate((len(line) + 1 for line in lines), initial=0))}
    counts = Counter(lines)
    for old, new, every in _passages(step):
        old_lines, new_lines = split(old), split(new)
        added = set(range(len(new_lines))) - kept(old_lines, new_lines).keys()
        places = list(_places(text, new))
        if len(places) == 1 or every and places:
            for place in places:
                first = line_at[text.rfind("\n", 0, place) + 1]
                yield from (first + offset for offset in added)
        else:
            wanted = {new_lines[offset] for offset in added if len(new_lines[offset].strip()) >= _DISTINCTIVE}
            yield from (index for index, line in enumerate(lines) if line in wanted and counts[line] == 1)


def _places(text: str, passage: str) -> Iterator[int]:
    at = text.find(passage) if passage.strip() else -1
    while at >= 0:
        yield at
        at = text.find(passage, at + len(passage))


def _passages(step: Step) -> Iterator[tuple[str, str, bool]]:
    """What a change replaced, what with, and whether everywhere."""
    op = spool.load(step).op
    content = plain(op.content or "")
    if op.op == "edit":
        yield from ((plain(edit.old), plain(edit.new), edit.every) for edit in op.edits)
    elif op.op != "patch":
        yield "", content, False
    else:
        for hunk in f"\n{content}".split("\n@@")[1:] or [f"\n{content}"]:
            body = hunk.split("\n")[1:]
            old, new = ("".join(f"{line[1:]}\n" for line in body if line[:1] in (" ", sign)) for sign in "-+")
            yield old, new, False
