"""How sure it is that each command of a command line ran and did its work."""

import re
from typing import NamedTuple

from ...base import paths
from ..shell import Command, Script

_COMPLAINS = ("cd", "mkdir", "cat", "echo", "printf", "tee", "cp", "mv", "rm", "touch", "chmod")
"""Programs that do not fail in silence."""
_COMPLAINT = re.compile(rf"(?:sh(?:\.exe)?|\(eval\)|\b(?:{'|'.join(_COMPLAINS)})): ?\S")
_UNFINISHED = re.compile(r"running in (the )?background|^Backgrounded|^(Script|Process) running", re.I | re.MULTILINE)
_LONG_OUTPUT = 20_000
"""Past this, a harness may have cut a complaint out."""
_LINE, _PREFIX = 300, 40
_MOST_COMPLAINTS = 50


class Outcome(NamedTuple):
    """What a store says of a finished command line."""

    succeeded: bool
    """It ended, with exit code 0."""
    started: bool
    """Whether a shell is known to have been given it. A call can also fail before that."""
    complaints: str | None
    """The lines of its output in which a shell or a file utility complains. None if the output is not all there."""

    @classmethod
    def of(cls, status: str | None, exit_code: int | None, output: str | None) -> "Outcome":
        text = output or ""
        succeeded = status == "ok" and not _UNFINISHED.search(text[:_LINE])
        lines = (line[:_LINE] for line in text[:_LONG_OUTPUT].split("\n") if ":" in line)
        complaints = "\n".join(line for line in lines if _COMPLAINT.search(line, 0, _PREFIX))
        whole = output is not None and len(text) < _LONG_OUTPUT
        return cls(succeeded, status == "ok" or exit_code is not None, complaints if whole or complaints else None)


class Doubt(NamedTuple):
    """Of two doubts the greater counts. None stands for no doubt."""

    weight: int
    why: str


SLIGHT, SERIOUS, REFUTED = 1, 2, 3
"""It very likely worked; it may well not have; it did not."""


def greatest(*doubts: Doubt | None) -> Doubt | None:
    return max(filter(None, doubts), default=None)


def doubts(script: Script, outcome: Outcome) -> dict[Command, Doubt | None]:
    found: dict[Command, Doubt | None] = {}
    for command in script.commands:
        doubt = _own(command, outcome, is_last=command is script.commands[-1])
        if not script.complete:
            doubt = greatest(doubt, Doubt(SERIOUS, "the command line has a syntax error, or is too deeply nested"))
        proven = command.checked and outcome.succeeded
        if (earlier := command.requires) and not proven:
            silent = Doubt(SERIOUS, "it ran only if the command before it succeeded, which is not recorded")
            would_show = earlier.program in ("", *_COMPLAINS) and f"{earlier.program}:" not in (
                outcome.complaints or ""
            )
            doubt = greatest(doubt, found.get(earlier), None if would_show else silent)
        if command.moved_by and (moved := found.get(command.moved_by)):
            doubt = greatest(doubt, moved if moved.weight == SLIGHT else Doubt(SERIOUS, "its `cd` may not have worked"))
        found[command] = doubt
    return found


def _own(command: Command, outcome: Outcome, is_last: bool) -> Doubt | None:
    if outcome.complaints and _is_named(command, outcome.complaints):
        return Doubt(REFUTED, "the output complains of it")
    if command.condition == "maybe" or command.background:
        return Doubt(SERIOUS, "it ran only under a condition, in a loop or in the background")
    if outcome.succeeded:
        hidden = outcome.complaints is None or any(
            each.fd == 2 or each.operator[0] == "&" for each in command.redirects
        )
        return Doubt(SLIGHT, "its success is not recorded") if hidden and not command.checked else None
    if is_last and outcome.started:
        return Doubt(REFUTED, "the command failed")
    if not outcome.started or command.condition == "success" and not command.requires:
        return Doubt(REFUTED if is_last else SERIOUS, "the call failed or did not finish")
    return Doubt(SLIGHT, "the command line failed or did not finish, probably after this")


def _is_named(command: Command, complaints: str) -> bool:
    """Whether a shell's or this program's complaint names one of its files. A script's own errors do not count."""
    files = [each.word for each in command.redirects if each.writes]
    if command.program not in ("echo", "printf"):
        files += command.words
    names = {name for word in files[:20] if (name := paths.base_name(word.text)) and not name.startswith("-")}
    own = re.compile(rf"(?:sh(?:\.exe)?|\(eval\)|{re.escape(command.program or 'sh')}):")
    lines = (line for line in complaints.split("\n")[:_MOST_COMPLAINTS] if own.search(line, 0, _PREFIX))
    return any(not (names - {command.program} or names).isdisjoint(_names_in(line)) for line in lines)


def _names_in(line: str) -> list[str]:
    return [*re.split(r"[\s/:'‘’\"]", line), *(part.strip() for part in re.split(r"[/:'‘’\"]", line))]
