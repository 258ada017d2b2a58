"""Transcripts that are named by path, and lie in none of the stores in scope."""

import contextlib
import os

from _core import refs
from _core.discovery import Discovery
from _core.errors import Refusal
from _core.scope import Scope
from _core.stores import Session, Store, adapter_of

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
