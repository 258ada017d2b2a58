"""The scope that the server was started with. A call can narrow it, and never widen it."""

import os

from ...base import paths
from ...base.errors import Refusal
from ...model.scope import Scope
from ...sessions.catalog import Catalog, in_project, without_foreign_exclusions


def narrowed(bounds: Scope, asked: Scope) -> Scope:
    if outside := [name for name in asked.harnesses if bounds.harnesses and name not in bounds.harnesses]:
        raise Refusal(f"this server was started without {outside[0]}; it serves {', '.join(bounds.harnesses)}")
    if bounds.cwd and asked.cwd and not in_project(_absolute(asked.cwd), bounds.cwd):
        raise Refusal(f"this server was started for {bounds.cwd}; give that folder, or one inside it")
    scope = bounds._replace(
        harnesses=asked.harnesses or bounds.harnesses,
        cwd=asked.cwd or bounds.cwd,
        since=max((time for time in (bounds.since, asked.since) if time is not None), default=None),
        until=min((time for time in (bounds.until, asked.until) if time is not None), default=None),
        archived=bounds.archived and asked.archived,
        exclude=(*bounds.exclude, *asked.exclude),
        redact=bounds.redact or asked.redact,
    )
    return without_foreign_exclusions(scope, bounds) if asked.harnesses else scope


def _absolute(folder: str) -> str:
    folder = os.path.expanduser(folder)
    return folder if paths.is_absolute(folder) else os.path.abspath(folder)


def require_inside(bounds: Scope, ref: str) -> None:
    """The scripts read a session that is named whatever the filters say. A server's filters hold even then."""
    filters = bounds.cwd or bounds.exclude or not bounds.archived or (bounds.since, bounds.until) != (None, None)
    if filters and not Catalog(bounds).select([ref]):
        raise Refusal(
            f"{ref} is outside the scope that this server was started with; list_sessions shows what is in it"
        )
