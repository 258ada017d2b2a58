"""A stored JSON object, of which any field may be missing, null or of another type."""

from __future__ import annotations

from typing import Any

from ...base.times import epoch
from . import values


class Fields(dict[str, Any]):
    """A dict whose getters give only the type that they name. A path is a key, or keys joined by dots."""

    __slots__ = ()

    def value(self, path: str) -> Any:
        found = self.get(path)
        if found is None and "." in path:
            found = self
            for key in path.split("."):
                if not isinstance(found, dict):
                    return None
                found = found.get(key)
        return found

    def name(self, path: str) -> str | None:
        """A string that is not empty."""
        found = self.value(path) if "." in path else self.get(path)
        return found if found and type(found) is str else None

    def string(self, path: str) -> str:
        found = self.value(path) if "." in path else self.get(path)
        return found if type(found) is str else ""

    def text(self, path: str) -> str:
        """A message's content: a string, or a list of strings and of blocks that have `text`."""
        return values.blocks_text(self.value(path))

    def flat(self, *paths: str) -> str:
        """Values of any shape, as searchable text."""
        return values.flatten([self.value(path) for path in paths])

    def flag(self, path: str) -> bool:
        return self.value(path) is True

    def integer(self, path: str) -> int | None:
        return values.integer(self.value(path) if "." in path else self.get(path))

    def number(self, path: str) -> float | None:
        return values.number(self.value(path))

    def time(self, path: str) -> float | None:
        return epoch(self.value(path))

    def at(self, path: str) -> Fields:
        """An inner object; an empty one if there is none."""
        found = self.value(path) if "." in path else self.get(path)
        return Fields(found) if isinstance(found, dict) else Fields()

    def each(self, path: str) -> list[Fields]:
        """The objects in a list."""
        return _objects(self.value(path) if "." in path else self.get(path))

    def blocks(self, path: str) -> list[Fields]:
        """A message's content as blocks. A bare string is one block of type "text"."""
        found = self.value(path)
        return [Fields(type="text", text=found)] if type(found) is str else _objects(found)

    def strings(self, path: str) -> list[str]:
        """The strings in a list."""
        return [item for item in values.items(self.value(path)) if type(item) is str]


def _objects(found: Any) -> list[Fields]:
    return [Fields(item) for item in found if isinstance(item, dict)] if type(found) is list else []


def fields(value: Any) -> Fields:
    """An object, or the one that a string holds as JSON; an empty one for anything else."""
    return Fields(value if isinstance(value, dict) else values.obj(values.decoded(value)))
