"""The tree of entries. Going back leaves no marker: the next entry simply names an earlier parent."""

from typing import Any, NamedTuple

from ...model.events import Marks
from ..kit.values import name


class _Node(NamedTuple):
    parent: int
    """A position in the file, always an earlier one, or -1."""
    marks: Marks
    is_message: bool


class Tree:
    def __init__(self) -> None:
        self._nodes: list[_Node] = []
        self._positions: dict[str, int] = {}

    def add(self, entry: dict[str, Any], marks: Marks) -> bool:
        """Whether this entry leaves messages behind. One whose parent is lost or unstated follows the line before."""
        last = len(self._nodes) - 1
        stated = entry.get("parentId", "")
        parent = -1 if stated is None else self._positions.get(name(stated) or "", last)
        if id := name(entry.get("id")):
            self._positions[id] = last + 1
        self._nodes.append(_Node(parent, marks, entry.get("type") == "message"))
        while last > parent and not self._nodes[last].is_message:
            last = self._nodes[last].parent
        return last > parent

    def mark_abandoned(self) -> None:
        """The live conversation is the chain of parents from the last entry."""
        live = len(self._nodes) - 1
        for position in range(live, -1, -1):
            node = self._nodes[position]
            if position == live:
                live = node.parent
            else:
                node.marks.abandoned = True
