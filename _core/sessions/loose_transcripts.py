"""Transcripts that are named by path, and lie in none of the stores in scope."""

import contextlib
import os

from ..adapters import adapter_of
from ..base.errors import Refusal
from ..model.scope import Scope
from ..model.stores import Session, Store
from . import refs
from .discovery import Discovery

_LEVELS = 7  # the deepest that any harness keeps a transcript under its root


def at_path(path: str, found: Discovery) -> list[Session]:
    """The sessions in a file: as part of the store around it, if there is one, or else by itself."""
    path = folder = os.path.abspath(os.path.expanduser(path))
    if not os.path.isfile(path):
        return []
    for _ in range(_LEVELS):
        with contextlib.suppress(Refusal):
            around = Discovery(Scope(harnesses=found.scope.harnesses, homes=(folder,)))
            if sessions := refs.matching(path, around.sessions):
                return sessions
        folder = os.path.dirname(folder)
    alone = (adapter_of(harness).loose(Store(harness, path), path) for harness in found.harnesses)
    return [session for session in alone if session][:1]
