"""From what a user typed for REF to one session."""

import os
from collections.abc import Mapping

from ..base.errors import Refusal
from ..containers import fs
from ..model.stores import Session

CURRENT = "current"
"""Stands for the session that runs the script, which its harness names in the environment."""
_CANDIDATES_SHOWN = 20


def matching(text: str, sessions: Mapping[str, Session]) -> list[Session]:
    """The sessions that a ref, an id, a prefix of either, or a transcript's path could mean."""
    if text in sessions:
        return [sessions[text]]
    if not text.strip():
        return []
    if exact := [session for session in sessions.values() if session.id == text]:
        return exact
    if text == CURRENT:
        return [s for s in sessions.values() if s.id in map(os.environ.get, s.store.harness.asking)]
    if looks_like_path(text):
        return _by_path(os.path.expanduser(text), sessions)
    return [s for s in sessions.values() if s.id.startswith(text) or ":" in text and s.ref.startswith(text)]


def looks_like_path(text: str) -> bool:
    return "/" in text or os.sep in text or os.path.isfile(text)


def _by_path(path: str, sessions: Mapping[str, Session]) -> list[Session]:
    wanted = fs.status(path)
    name = os.path.basename(os.path.realpath(path)).removesuffix(fs.KEPT)

    def is_it(file: str) -> bool:
        status = fs.status(file) if file.endswith(name) else None
        return bool(status and wanted and os.path.samestat(status, wanted))

    return [s for s in sessions.values() if any(is_it(file) for copy in (s, *s.copies) for file in copy.files)]


def resolve(text: str, sessions: Mapping[str, Session], unread: int = 0) -> Session:
    found = matching(text, sessions)
    if len(found) == 1:
        return found[0]
    if not found and text == CURRENT:
        raise Refusal(
            "the environment names no session in scope as the current one; give its ref, which is usually the first "
            "of list_history.py --cwd ."
        )
    if not found:
        way_out = "give its store's root with --home" if looks_like_path(text) else "list_history.py shows the refs"
        caveat = f" ({unread} places could not be read: see doctor.py)" if unread else ""
        raise Refusal(f"no session in scope matches {text!r}{caveat}; {way_out}")
    refs = sorted(session.ref for session in found)
    more = [f"and {len(refs) - _CANDIDATES_SHOWN} more"] if len(refs) > _CANDIDATES_SHOWN else []
    raise Refusal(
        "\n  ".join([f"{text!r} matches {len(refs)} sessions; give one of:", *refs[:_CANDIDATES_SHOWN], *more])
    )
