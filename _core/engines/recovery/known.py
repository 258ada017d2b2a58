"""Which of some known files a path reaches, as a folder, a pattern or a list of bare names."""

import posixpath
import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ...base import paths
from .effects import Reach


class KnownFiles:
    def __init__(self) -> None:
        self.paths: dict[str, str] = {}
        """As first recorded, by normalised path."""
        self._sorted: list[str] = []
        self._by_name: dict[str, list[str]] = defaultdict(list)

    def add(self, path: str) -> str:
        """Gives its normalised path."""
        key = paths.normalise(path)
        if key not in self.paths:
            self.paths[key] = path
            insort(self._sorted, key)
            self._by_name[posixpath.basename(key).lower()].append(key)
        return key

    def reached(self, path: str, reach: Reach, names: str = "") -> list[str]:
        key = paths.normalise(path)
        if reach == "names":
            return list(dict.fromkeys(found for name in names.split("\n") for found in self._named(name, key)))
        if reach == "glob":
            return list(self._globbed(key))
        itself = [key] if key in self.paths else []
        return itself if reach == "file" else itself + self._starting(key.rstrip("/") + "/")

    def _named(self, name: str, folder: str) -> Iterator[str]:
        """A relative name may be meant from any folder under the working one: a script can move about."""
        own, below = paths.base_name(name).lower(), folder.rstrip("/") + "/"
        if "*" in name and own == name.lower():
            yield from (key for key in self._starting(below) if fnmatchcase(posixpath.basename(key).lower(), own))
        elif "*" in name:
            yield from self._globbed(paths.normalise(paths.join(folder, name)))
        for key in self._by_name.get(own, ()):
            ends_so = key.startswith(below) and key.lower().endswith("/" + name.lower().removeprefix("./"))
            if ends_so or key == paths.normalise(paths.join(folder, name)):
                yield key

    def _globbed(self, pattern: str) -> Iterator[str]:
        parts = pattern.split("/")
        for key in self._starting(re.split(r"[*?[]", pattern)[0]):
            names = key.split("/")
            if len(names) >= len(parts) and all(map(_globs, names, parts)):
                yield key

    def _starting(self, prefix: str) -> list[str]:
        return self._sorted[bisect_left(self._sorted, prefix) : bisect_left(self._sorted, prefix + "\U0010ffff")]


def _globs(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern) and (pattern[:1] == "." or name[:1] != ".")
