"""Which turns a fork copied, and which a rewind abandoned."""

from typing import Any

from ...model.events import Facts, Marks
from ..kit.values import name, obj


class Turns:
    def __init__(self, facts: Facts, own_id: str, opening: Marks, main: bool) -> None:
        self.anchors: list[str] = []
        """The record before each prompt, which another file's summary may name."""
        self._facts, self._own_id, self._main = facts, own_id, main
        self._marks = [opening]
        self._by_parent: dict[str | None, int] = {}
        self._first_prompt_id: str | None = None
        self._only_copies = True

    @property
    def begun(self) -> bool:
        return len(self._marks) > 1

    def saw_before_first_prompt(self, time: float | None) -> None:
        """A file opens with the queue record or snapshot of its own first prompt, even if copies come next."""
        if time and not self.begun and self._main:
            self._facts.created = max(time, self._facts.created or time)

    def open(self, data: dict[str, Any], local: bool) -> tuple[Marks, bool]:
        """The marks of the turn that this prompt record opens, and whether it follows a rewind."""
        prompt_id = name(data.get("promptId"))
        if not self.begun:
            self._first_prompt_id = prompt_id
        elif prompt_id and prompt_id == self._first_prompt_id and self._facts.forked_from:
            self.inherit()  # copies get the id of the fork's first prompt, which shows even those that had no reply
        rewound = not local and "parentUuid" in data and self._branch(name(data.get("parentUuid")))
        if parent := name(data.get("parentUuid")):
            self.anchors.append(parent)
        self._marks.append(Marks())
        self.note_copy(data)
        if not self._marks[-1].inherited and isinstance(obj(data.get("message")).get("content"), str):
            self._only_copies = False
        return self._marks[-1], rewound

    def note_copy(self, data: dict[str, Any]) -> None:
        """Mark the current turn if this user record names another session.

        Release 2.0 copies text as a list of blocks, and keeps the parent's id only on what the parent did not itself
        copy. After a prompt of this session's own, such a record is a neighbour's that landed here, and shows no fork.
        """
        owner = name(data.get("sessionId")) or self._own_id
        if owner != self._own_id and self._only_copies:
            self._facts.forked_from = owner
            self.inherit()
        elif owner != self._own_id or "forkedFrom" in data:
            self._marks[-1].inherited = True

    def inherit(self) -> None:
        """The current turn is a copy, and so is everything before it."""
        for marks in reversed(self._marks):
            if marks.inherited:
                break
            marks.inherited = True

    def _branch(self, parent: str | None) -> bool:
        """A rewind leaves no marker: the new prompt just has the same parent as the first one that it abandons."""
        first = self._by_parent.get(parent)
        self._by_parent[parent] = len(self._marks)
        for marks in self._marks[first:] if first else ():
            marks.abandoned = True
        return first is not None
