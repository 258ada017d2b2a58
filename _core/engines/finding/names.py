"""Finding a session by a piece of its id or of a path."""

import re
from collections.abc import Sequence

from ...base import paths
from ...model.stores import Session
from ...sessions import refs
from ...sessions.catalog import Catalog
from .candidates import Candidate

_SHORTEST, _TELLING = 4, 6


def by_name(text: str, catalog: Catalog, sessions: Sequence[Session]) -> list[Candidate]:
    """The text as a whole may be a path with spaces; any one of its words may be an id."""
    found = _by_path(text, catalog, sessions) if re.search(r"[/\\]|\.(jsonl?|zst|db)$", text) else []
    for word in text.split():
        found += _by_id(word, sessions, alone=word == text)
    return found


def _by_id(word: str, sessions: Sequence[Session], alone: bool) -> list[Candidate]:
    """A piece that could be an ordinary word or number counts only by itself, and below a match in prompts."""
    piece = word.lower()
    telling = len(piece) >= _TELLING and bool(re.search(r"\d|^[a-f]{8}", piece))
    if not alone and not telling:
        return []
    if exact := [s for s in sessions if piece in (s.id.lower(), s.ref.lower())]:
        return [_named(session, "id", 130, "this is its id") for session in exact]
    if ":" in piece:
        held = [s for s in sessions if s.ref.lower().startswith(piece)]
    else:
        held = [s for s in sessions if len(piece) >= _SHORTEST and piece in s.id.lower()]
    if telling or ":" in piece:
        return [_named(session, "id", 120, f"its id holds {word}") for session in held]
    held = [s for s in held if len(piece) >= _TELLING or s.id.lower().startswith(piece)]
    return [_named(held[0], "id", 45, f"its id holds {word}")] if len(held) == 1 else []


def _by_path(text: str, catalog: Catalog, sessions: Sequence[Session]) -> list[Candidate]:
    if own := refs.matching(text, {session.ref: session for session in sessions}):
        return [_named(session, "path", 130, "this is its transcript") for session in own]
    piece = _spelling(text.removeprefix("~"))
    found = []
    for session in sessions if len(piece.strip("/.")) > 1 else ():
        if piece in _spelling(catalog.summaries[session.ref].cwd or ""):
            found.append(_named(session, "path", 110, f"its project's path holds {text}"))
        elif any(piece in _spelling(copy.path) for copy in (session, *session.copies)):
            found.append(_named(session, "path", 110, f"its transcript's path holds {text}"))
    return found


def _spelling(path: str) -> str:
    return paths.normalise(path).replace("\\", "/").lower()


def _named(session: Session, via: str, score: int, why: str) -> Candidate:
    return Candidate(session, via, score, True, why, lambda: None)
