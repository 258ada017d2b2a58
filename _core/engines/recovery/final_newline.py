"""Whether a file ended in a newline, where a read hid that and a later record shows it."""

import contextlib
from collections.abc import Iterable

from ...model.events import FileOp
from . import spool
from .changes import changed
from .edits import Misfit
from .forms import encode, plain
from .spool import Step

_States = dict[str, str]
"""For each guess at the text that was read, what the file would hold by now."""


def guesses(text: str) -> list[str]:
    """What the file may have held, the likelier first. An empty last line is shown only if a newline ends it."""
    bare = text.removesuffix("\n").removesuffix("\r")
    return [text, bare] if bare and not bare.endswith("\n") else [text]


def fitting(guessed: list[str], later: Iterable[Step]) -> list[str]:
    """The one guess that the later records fit; all of them if the records do not tell them apart."""
    states = {guess: plain(guess) for guess in guessed}
    for step in later:
        if step.op in ("shell", "unsettled", "copy"):
            continue
        if len(states) < 2 or step.op not in ("read", "backup", "write", "edit", "patch"):
            break
        op = spool.load(step).op
        if op.final_newline == "hidden":
            states = states if _equal_to(states, op.content) else {}
        elif op.whole:
            states = _after(states, op)
        if op.op == "write" or op.moved_to:
            break
    return list(states) or guessed


def _after(states: _States, op: FileOp) -> _States:
    if op.op in ("read", "backup"):
        return _equal_to(states, op.content)
    states = _equal_to(states, op.before)
    if op.final_newline == "absent":
        states = {guess: text for guess, text in states.items() if not text.endswith("\n")}
    if len(states) < 2 or op.op == "write":
        return states
    results = {}
    for guess, text in states.items():
        with contextlib.suppress(Misfit):
            results[guess] = plain(changed(encode(text), op)[0])
    return _equal_to(results, op.after)


def _equal_to(states: _States, recorded: str | bytes | None) -> _States:
    return {guess: text for guess, text in states.items() if recorded is None or text == plain(recorded)}
