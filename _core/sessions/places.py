"""Where a harness's `places` lie under one home, and which of them exist."""

import os
from collections.abc import Iterable, Iterator

from ..base.errors import reason
from ..containers import fs
from ..model.evidence import Problem


class Places:
    """Hundreds of places share a few first folders, so each folder on the way is asked about once."""

    def __init__(self, home: str, own: bool, problems: list[Problem]) -> None:
        """The environment speaks only for the user's `own` home."""
        self._own, self._problems = own, problems
        self._bases: dict[str, str | None] = {"~": home}
        self._exists: dict[str, bool] = {}
        self._names: dict[str, list[str]] = {}

    def of(self, places: Iterable[str]) -> Iterator[tuple[str, bool, bool]]:
        """Each path, whether something is there, and whether it only matches a wildcard and so may be anyone's."""
        for place in places:
            start, _, rest = place.partition("/")
            if not (base := self._base(start)):
                continue
            path = base.rstrip(os.sep) + os.sep + rest.replace("/", os.sep) if rest else base
            if "*" in rest:
                yield from [(one, self._is_there(one), True) for one in self._matches(path)] or [(path, False, True)]
            else:
                if not rest and not os.path.lexists(os.path.dirname(path)):
                    problem = f"{start} names it, but it is not there; is its disk attached?"
                    self._problems.append(Problem(path, problem, code="link"))
                yield path, self._is_there(path), False

    def _base(self, start: str) -> str | None:
        if start not in self._bases:
            value = os.environ.get(start[1:]) if self._own else None
            self._bases[start] = value and os.path.abspath(os.path.expanduser(value))
        return self._bases[start]

    def _matches(self, pattern: str) -> list[str]:
        folder, name = os.path.split(pattern)
        before, _, after = name.partition("*")
        if folder not in self._names:
            problems: list[Problem] = []
            self._names[folder] = sum(fs.listing(folder, problems), []) if self._is_there(folder) else []
            self._problems += (problem for problem in problems if problem.path == folder)
        return [os.path.join(folder, n) for n in self._names[folder] if n.startswith(before) and n.endswith(after)]

    def _is_there(self, path: str) -> bool:
        known = self._exists.get(path)
        if known is None:
            parent = path.rpartition(os.sep)[0]
            is_top = path in self._bases.values() or os.sep not in parent
            known = self._exists[path] = (is_top or self._is_there(parent)) and self._look(path)
        return known

    def _look(self, path: str) -> bool:
        try:
            os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            self._problems += filter(None, [fs.broken_link(path)])
            return False
        except OSError as error:
            self._problems.append(Problem(path, f"cannot look inside it: {reason(error)}"))
            return False
        return True
