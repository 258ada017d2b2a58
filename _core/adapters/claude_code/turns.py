"""Which turns a fork copied, and which a rewind abandoned."""

from ..kit.fields import Fields
from ..kit.thread import Thread


class Turns:
    def __init__(self, thread: Thread) -> None:
        self.anchors: list[str] = []
        """The record before each prompt, which another file's summary may name."""
        self.only_copies = True
        """Whether no prompt of the session's own has come yet."""
        self._thread = thread
        self._by_parent: dict[str | None, int] = {}
        self._first_prompt_id: str | None = None

    @property
    def begun(self) -> bool:
        return len(self._thread.turns) > 1

    def saw_before_first_prompt(self, time: float | None) -> None:
        """A file opens with the queue record or snapshot of its own first prompt, even if copies come next."""
        facts = self._thread.facts
        if time and not self.begun and self._thread.parent is None:
            facts.created = max(time, facts.created or time)

    def open(self, r: Fields, *, local: bool) -> None:
        """Begin the turn of a prompt. After a rewind, it has the same parent as the first prompt that it abandons."""
        thread, prompt_id, parent = self._thread, r.name("promptId"), r.name("parentUuid")
        if not self.begun:
            self._first_prompt_id = prompt_id
        elif prompt_id and prompt_id == self._first_prompt_id and thread.facts.forked_from:
            thread.inherit()  # copies get the id of the fork's first prompt, which shows even those that had no reply
        first = None
        if not local and "parentUuid" in r:
            first, self._by_parent[parent] = self._by_parent.get(parent), len(thread.turns)
        if first:
            thread.rewind(first, "an earlier prompt has this parent")
        else:
            thread.new_turn()
        if parent:
            self.anchors.append(parent)
        self.note_copy(r)
        if self.only_copies and not thread.marks.inherited and isinstance(r.value("message.content"), str):
            self.only_copies = False

    def note_copy(self, r: Fields) -> None:
        """Mark the current turn if this user record names another session.

        Release 2.0 copies text as a list of blocks, and keeps the parent's id only on what the parent did not itself
        copy.
        """
        thread = self._thread
        owner = r.name("sessionId") or thread.session.id
        if owner != thread.session.id and self.only_copies:
            thread.facts.forked_from = owner
            thread.inherit()
        elif "forkedFrom" in r:
            thread.marks.inherited = True
