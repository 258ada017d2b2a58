"""Finding the top-level session of a sub-agent, in stores where each names only its parent."""

from collections.abc import Mapping


def oldest_ancestor(id: str, parents: Mapping[str, str | None]) -> str:
    """The ancestor may be absent from `parents`. One whose ancestry is a cycle stands alone."""
    current, seen = id, set()
    while parent := parents.get(current):
        if current in seen:
            return id
        seen.add(current)
        current = parent
    return current
