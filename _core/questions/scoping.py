"""The arguments that every question shares, as people give them, and the Scope that they mean."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from ..adapters import harnesses
from ..base.typed_times import EXAMPLES, parse_moment
from ..model.evidence import STANDING_CODES
from ..model.scope import Scope
from .fields import Arg, Frontend, checked

_LOCAL: tuple[Frontend, ...] = ("cli", "python")
"""A server's own flags decide these, for all of its calls."""


class Scoping(NamedTuple):
    harness: Annotated[Sequence[str], Arg("only these harnesses", metavar="A,B")] = ()
    home: Annotated[Sequence[str], Arg("read only this home, store root or archive", metavar="DIR", only=_LOCAL)] = ()
    history_sources: Annotated[
        str | None, Arg("a registry of archived homes, instead of the default one", metavar="FILE", only=_LOCAL)
    ] = None
    cwd: Annotated[
        str | None, Arg("only sessions started in or under this folder, or in the project above it", metavar="PATH")
    ] = None
    project: Annotated[str | None, Arg("only sessions started in a folder of this name", metavar="NAME")] = None
    since: Annotated[
        str | None,
        Arg(f"not before this, on the local clock: {EXAMPLES}", metavar="TIME"),
    ] = None
    until: Annotated[str | None, Arg("not after this; a date includes that whole day", metavar="TIME")] = None
    archived: Annotated[bool, Arg("include archived sessions and archives")] = True
    exclude_sessions: Annotated[Sequence[str], Arg("leave out these sessions", "--exclude-session", "A,B")] = ()
    cache: Annotated[bool, Arg("read and write the cache", only=_LOCAL)] = True
    thorough: Annotated[bool, Arg("parse every record, so that all damage is reported; slower", only=_LOCAL)] = False
    accept_gaps: Annotated[
        Sequence[str], Arg("let a miss be a true one despite these gaps", "--accept-gap", "A,B", STANDING_CODES)
    ] = ()
    redact: Annotated[bool, Arg("mask API keys, tokens, private keys and passwords", "--redact --no-redact")] = True
    mask: Annotated[Sequence[str], Arg("also hide this text, such as a name or a host", metavar="TEXT")] = ()


EVERY_ARGUMENT = Scoping._fields
MASKING = ("redact", "mask")


def scope_of(given: Scoping) -> Scope:
    given = checked(given)
    return Scope(
        harnesses=tuple(dict.fromkeys(full for name in given.harness for full in _harnesses_called(name))),
        homes=tuple(given.home),
        history_sources=given.history_sources,
        cwd=given.cwd,
        project=(given.project or "").strip() or None,
        since=None if given.since is None else parse_moment(given.since),
        until=None if given.until is None else parse_moment(given.until, end=True),
        archived=given.archived,
        exclude=tuple(given.exclude_sessions),
        cache=given.cache,
        thorough=given.thorough,
        accepted_gaps=tuple(given.accept_gaps),
        redact=given.redact,
        masks=tuple(text for text in given.mask if text.strip()),
    )


def _harnesses_called(name: str) -> list[str]:
    """People write Claude Code, or just kimi. An unknown name is kept, for discovery to refuse."""
    known, plain = harnesses(), "-".join(name.lower().split())
    return [plain] if plain in known else [full for full in known if full.startswith(f"{plain}-")] or [name]
