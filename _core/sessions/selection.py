"""Which sessions pass a scope's filters."""

import os
import unicodedata
from collections.abc import Iterable
from functools import cache

from ..base import paths, times
from ..model.scope import Scope
from ..model.stores import Session
from ..model.summary import Summary, is_archived


def has_filters(scope: Scope) -> bool:
    return bool(scope.cwd or scope.project) or not scope.archived or (scope.since, scope.until) != (None, None)


class Filters:
    """A scope's filters. `projects` are the folders in which the sessions that are to be filtered were started."""

    def __init__(self, scope: Scope, projects: Iterable[str]) -> None:
        self._scope = scope
        self._projects = set(projects)
        above = scope.cwd and _project_above(scope.cwd, self._projects)
        allowed = above and (not scope.served_folder or in_project(above, scope.served_folder))
        self.folder = above if allowed else scope.cwd
        """The folder that `scope.cwd` stands for."""
        self.by_project = bool(scope.cwd or scope.project)
        self._admits = cache(self._admits_project)

    def passes(self, session: Session, summary: Summary) -> bool:
        """Unknown times rule nothing out. An unknown project does."""
        scope = self._scope
        if not scope.archived and is_archived(session, summary):
            return False
        if self.by_project and not (summary.cwd and self._admits(summary.cwd)):
            return False
        if summary.reach is None:
            return True
        first, last = summary.reach
        return (scope.since is None or last >= scope.since) and (scope.until is None or first <= scope.until)

    def _admits_project(self, cwd: str) -> bool:
        name = self._scope.project
        return (not self.folder or in_project(cwd, self.folder)) and (not name or is_called(cwd, name))

    def advice(self) -> list[str]:
        """For a name that no project has, the names that are nearest to it."""
        name = self._scope.project
        if not name or any(is_called(project, name) for project in self._projects):
            return []
        from difflib import get_close_matches

        projects = (project for project in self._projects if not self.folder or in_project(project, self.folder))
        near = get_close_matches(name, sorted(set(map(paths.base_name, projects))))
        return [f"no project is named {name!r}" + (f"; the nearest are: {', '.join(near)}" if near else "")]

    def latest(self, sessions: Iterable[tuple[Session, Summary]]) -> list[str]:
        """When --since has left nothing, how far back it would have to go."""
        if self._scope.since is None:
            return []
        wider = Filters(self._scope._replace(since=None), self._projects)
        ends = [summary.reach[1] for session, summary in sessions if summary.reach and wider.passes(session, summary)]
        return [f"the last activity before that was at {times.local(max(ends))} {times.zone()}"] if ends else []

    def described(self) -> list[str]:
        scope = self._scope
        bounds = (("since", scope.since), ("until", scope.until))
        parts = [f"{name} {times.local(value)} {times.zone()}" for name, value in bounds if value is not None]
        if self.folder:
            parts.append(f"project {self.folder}" + ("" if self.folder == scope.cwd else f", which holds {scope.cwd}"))
        if scope.project:
            parts.append(f"project named {scope.project}")
        if not scope.archived:
            parts.append("not archived")
        return parts


def in_project(cwd: str | None, project: str) -> bool:
    """Whether a recorded cwd lies in a folder that the user named, by that name or with its links resolved."""
    return cwd is not None and any(paths.within(cwd, spelling) for spelling in _spellings(project))


def _spellings(folder: str) -> set[str]:
    folder = os.path.expanduser(folder)
    if paths.is_windows(folder):
        return {folder}
    return {folder if paths.is_absolute(folder) else os.path.abspath(folder), os.path.realpath(folder)}


def is_called(cwd: str, name: str) -> bool:
    """Whether a project has this name, in any letter case. The name is its last folder, or its last few."""
    return _folded(f"/{cwd}").endswith("/" + _folded(os.path.expanduser(name)).lstrip("/"))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path.replace("\\", "/").rstrip("/")).casefold()


def _project_above(named: str, projects: set[str]) -> str | None:
    """For a folder on this machine that holds no project, the nearest project that holds it.

    A repository is a project of its own, and neither a home nor a root is one, so the search ends at those.
    """
    folder = os.path.abspath(os.path.expanduser(named))
    if not os.path.isdir(folder) or _holds_any(named, projects):
        return None
    known = {paths.normalise(project) for project in projects}
    home = os.path.realpath(os.path.expanduser("~"))
    while not os.path.lexists(os.path.join(folder, ".git")) and os.path.realpath(folder) != home:
        folder = os.path.dirname(folder)
        if folder == os.path.dirname(folder) or os.path.realpath(folder) == home:
            break
        if not known.isdisjoint(map(paths.normalise, _spellings(folder))):
            return folder
    return None


def _holds_any(folder: str, projects: set[str]) -> bool:
    return any(paths.within(project, spelling) for spelling in _spellings(folder) for project in projects)
