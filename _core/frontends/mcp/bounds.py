"""The scope that the server was started with. A call can narrow it, and never widen it."""

import os
from typing import Any

from ...base import paths
from ...base.errors import Refusal
from ...model.scope import Scope
from ...questions.fields import fields
from ...sessions.catalog import Catalog, without_foreign_exclusions
from ...sessions.selection import has_filters, in_project, is_called


def narrowed(bounds: Scope, asked: Scope) -> Scope:
    if outside := [name for name in asked.harnesses if bounds.harnesses and name not in bounds.harnesses]:
        raise Refusal(f"this server was started without {outside[0]}; it serves {', '.join(bounds.harnesses)}")
    if bounds.cwd and asked.cwd and not in_project(_absolute(asked.cwd), bounds.cwd):
        raise Refusal(f"this server was started for {bounds.cwd}; give that folder, or one inside it")
    if bounds.project and asked.project and not is_called(asked.project, bounds.project):
        raise Refusal(f"this server was started for the project named {bounds.project}; leave out project")
    scope = bounds._replace(
        harnesses=asked.harnesses or bounds.harnesses,
        cwd=asked.cwd or bounds.cwd,
        project=asked.project or bounds.project,
        since=max((time for time in (bounds.since, asked.since) if time is not None), default=None),
        until=min((time for time in (bounds.until, asked.until) if time is not None), default=None),
        archived=bounds.archived and asked.archived,
        exclude=(*bounds.exclude, *asked.exclude),
        accepted_gaps=(*bounds.accepted_gaps, *asked.accepted_gaps),
        redact=bounds.redact or asked.redact,
        masks=(*bounds.masks, *asked.masks),
        served=bounds.harnesses,
        served_folder=bounds.cwd,
    )
    return without_foreign_exclusions(scope, bounds) if asked.harnesses else scope


def _absolute(folder: str) -> str:
    folder = os.path.expanduser(folder)
    return folder if paths.is_absolute(folder) else os.path.abspath(folder)


def check_request(bounds: Scope, request: Any) -> None:
    """Refuse a request that names a session or a file beyond the bounds."""
    for field in fields(type(request)):
        value = getattr(request, field.name)
        if value and field.arg.reads_path:
            _require_reachable(bounds, value)
        elif value and field.name in ("ref", "before"):
            _require_inside(bounds, value)


def _require_reachable(bounds: Scope, path: str) -> None:
    if path == "-":
        raise Refusal("a tool has no standard input; give a file's path")
    folders = [_absolute(folder) for folder in (*bounds.homes, bounds.cwd) if folder]
    if folders and not any(paths.really_within(_absolute(path), folder) for folder in (*folders, os.getcwd())):
        raise Refusal(f"{path} is outside the folders that this server was started for, and outside its working folder")


def _require_inside(bounds: Scope, ref: str) -> None:
    """The scripts read a session that is named whatever the filters say. A server's filters hold even then."""
    if (has_filters(bounds) or bounds.exclude) and not Catalog(bounds._replace(served_folder=bounds.cwd)).select([ref]):
        raise Refusal(
            f"{ref} is outside the scope that this server was started with; list_sessions shows what is in it"
        )
