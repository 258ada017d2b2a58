"""The harness's own command to reopen a session, or the reason that there is none.

Ids and folders come from stored files, so they are untrusted: each stays one literal argument, and none becomes a flag.
"""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..adapters import adapter_of
from ..base import paths
from ..base.text import inert
from ..model.stores import Session
from ..model.summary import Summary

_BATCH_SYNTAX = frozenset('&|<>^%!"()')  # on Windows most harnesses are .cmd files, and cmd.exe reads arguments again


class Reopening(NamedTuple):
    """Either `command` with its parts, or `reason`."""

    command: str | None = None
    """One line for a POSIX shell, or on Windows for PowerShell."""
    argv: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    cwd: str | None = None
    note: str | None = None
    reason: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "argv": list(self.argv), "env": dict(self.env)}


def reopening(session: Session, summary: Summary, *, windows: bool = sys.platform == "win32") -> Reopening:
    def none(why: str) -> Reopening:
        return Reopening(reason=f"{why}; handoff.py gives a digest to continue from")

    if session.gone:
        return none("the transcript is gone, so the harness cannot reopen it")
    if session.store.archive:
        return none("it is only in an archive, where the harness does not look; resume.py tells how to put it back")
    resume = adapter_of(session.store.harness).resume(session)
    if resume is None:
        return none(f"no command is known that reopens this {session.store.harness.product} session")
    argv = _with_id_as_a_value(resume.argv, session.id)
    if argv is None or windows and _BATCH_SYNTAX.intersection(session.id):
        return none("its id cannot be passed safely on a command line")
    cwd = summary.cwd if summary.cwd and paths.is_absolute(summary.cwd) else None
    if any(inert(part) != part or "\n" in part for part in (*argv, *resume.env.values(), cwd or "")):
        return none("its id or a folder's name holds control characters, so no command is offered")
    notes = [resume.note, None if cwd else "its project folder is not recorded, so run this from that folder"]
    line = command_line(argv, resume.env, cwd, windows=windows)
    return Reopening(line, argv, resume.env, cwd, "; ".join(filter(None, notes)) or None)


def _with_id_as_a_value(argv: tuple[str, ...], id: str) -> tuple[str, ...] | None:
    """An id that starts with a dash is joined to its long option or put after `--`. None where neither would do."""
    if not id.startswith("-") or id not in argv[1:]:
        return argv
    at = max(index for index, part in enumerate(argv) if part == id)
    before = argv[at - 1]
    if before == "--":
        return argv
    if before.startswith("--") and "=" not in before:
        return (*argv[: at - 1], f"{before}={id}", *argv[at + 1 :])
    return (*argv[:at], "--", id) if at == len(argv) - 1 and not before.startswith("-") else None


def command_line(argv: Sequence[str], env: Mapping[str, str], cwd: str | None, *, windows: bool) -> str:
    """One line for a POSIX shell, or for PowerShell, in which every part stays literal."""
    return (_powershell if windows else _posix)(argv, env, cwd)


def _posix(argv: Sequence[str], env: Mapping[str, str], cwd: str | None) -> str:
    command = " ".join([*(f"{name}={shlex.quote(value)}" for name, value in env.items()), shlex.join(argv)])
    return f"cd {shlex.quote(cwd)} && {command}" if cwd else command


def _powershell(argv: Sequence[str], env: Mapping[str, str], cwd: str | None) -> str:
    steps = [f"Set-Location -LiteralPath {powershell_literal(cwd)} -ErrorAction Stop"] if cwd else []
    steps += (f"$env:{name} = {powershell_literal(value)}" for name, value in env.items())
    return "; ".join([*steps, "& " + " ".join(map(powershell_literal, argv))])


def powershell_literal(text: str) -> str:
    """PowerShell ends a literal at a typographic quote too."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
