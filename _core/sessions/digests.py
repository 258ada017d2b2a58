"""Getting parts of digests: from the cache where it holds them, and otherwise by reading the sessions."""

import marshal
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from ..adapters import adapter_of
from ..base import paths
from ..model.evidence import Problem
from ..model.scope import Scope
from ..model.stores import Session
from ..model.summary import Summary
from .cache import ROOT, Cache, Owners, Part, cache_folder
from .discovery import Discovery
from .stamps import Fingerprint, fingerprint

_ROOT_BYTES = 20_000  # finding a session's first prompt is about as much work as reading this much


class Digest(NamedTuple):
    """One part of one session's digest. It depends on nothing but that session's own files."""

    masked: bool
    """Whether anything in it was."""
    summary: Summary
    problems: list[Problem]
    fields: tuple[Any, ...]
    """Those of the part's own type, in parts.py."""


class Digests:
    """Making one clears the cache of sessions that have vanished or changed."""

    def __init__(self, scope: Scope, found: Discovery) -> None:
        self._scope = scope
        self._prints: dict[Session, Fingerprint] = {}
        self._roots: dict[str, str | None] = {}
        self.misfiled: dict[str, Owners] = {}
        """By ref, for the sessions of which it is known."""
        self._unsaved: dict[Session, dict[str, Any]] = {}
        self._outlines: dict[str, Digest] = {}
        self._summaries: dict[str, Summary] = {}
        self._cache: Cache | None = None
        self.may_cache = scope.cache and not any(paths.really_within(cache_folder(), s.root) for s in found.stores)
        if self.may_cache:
            self._prints = {session: fingerprint(session) for session in found.sessions.values()}
            self._cache = Cache({session: stamp for session, (stamp, _) in self._prints.items()})
            searched = [*found.looked, *((store.harness.name, store.root) for store in found.stores)]
            links = self._cache.sweep(searched)
            self._roots = {ref: root for ref, (root, _) in links.items()}
            self.misfiled = {ref: owners for ref, (_, owners) in links.items() if owners is not None}

    def fingerprint(self, session: Session) -> Fingerprint:
        """As it was when first asked for, which is before the session is read."""
        return self._prints.get(session) or self._prints.setdefault(session, fingerprint(session))

    def roots(self, sessions: Sequence[Session]) -> dict[str, str | None]:
        """The root of each of these sessions, and of others, by ref."""
        self._make("root", self.glance_at(sessions), skim=True)
        return self._roots

    def glance_at(self, sessions: Sequence[Session]) -> list[Session]:
        """Note the roots that the first bytes of sessions tell. Gives the sessions whose roots are still unknown."""
        missing = [session for session in sessions if session.ref not in self._roots]
        told = {session: root for session in missing if (root := adapter_of(session.store.harness).root(session))}
        self._roots.update((session.ref, root) for session, root in told.items())
        self._unsaved.update((session, {}) for session in told)
        return [session for session in missing if session not in told]

    def look_for_misfiled(self, sessions: Sequence[Session]) -> None:
        self.roots(sessions)
        self._make("misfiled", sessions, skim=True)

    def save(self) -> None:
        """Store what has been learnt since the last time."""
        unsaved, self._unsaved = self._unsaved, {}
        if self._cache:
            links = {s: {ROOT: (self._roots[s.ref], self.misfiled.get(s.ref))} for s in unsaved}
            self._cache.put({session: links[session] | parts for session, parts in unsaved.items()})

    def get(self, part: Part, sessions: Sequence[Session], skim: bool) -> dict[str, Digest]:
        """One part of each of these sessions' digests, and perhaps of others, by ref."""
        digests = self._outlines if part == "outline" else {}
        wanted = [session for session in sessions if session.ref not in digests or session.misfiled]
        stored = self._cache.get(_stored_name(part, skim), wanted) if wanted and self._cache else {}
        for session in wanted:
            if session.misfiled:  # its digest then depends on other sessions' files, so none is kept
                digests.pop(session.ref, None)
            elif value := stored.pop(session.ref, None):
                digest = _digest(value)
                if self._scope.redact or not digest.masked:
                    digests[session.ref] = digest
        made = self._make(part, [session for session in wanted if session.ref not in digests], skim)
        for ref in list(made):
            digests[ref] = _digest(made.pop(ref))
        self.save()
        self._summaries.update((session.ref, digests[session.ref].summary) for session in wanted)
        return digests

    def summaries(self, sessions: Sequence[Session], skim: bool) -> dict[str, Summary]:
        """Of these sessions, and perhaps of others. Every part has the summary, so any that was got will do."""
        self.get("outline", [s for s in sessions if s.ref not in self._summaries or s.misfiled], skim)
        return self._summaries

    def _make(self, part: Part, sessions: Sequence[Session], skim: bool) -> dict[str, bytes]:
        """Read the sessions, and give one part of each. A whole reading tells the root and what is misfiled too."""
        if not sessions:
            return {}
        from ..base.workers import spread
        from .digesting import make

        sizes = [_ROOT_BYTES if part == "root" else self.fingerprint(session).size for session in sessions]
        values = {}
        for session, made in spread(partial(make, part, skim, self._scope.redact), sessions, sizes, "reading sessions"):
            values[session.ref] = made.value
            if part != "misfiled":
                self._roots[session.ref] = made.root
            if made.misfiled is not None and not session.misfiled:
                self.misfiled[session.ref] = made.misfiled
            if made.storable and not session.misfiled:
                self._unsaved.setdefault(session, {}).update(
                    {_stored_name(part, skim): made.value} if made.value else {}
                )
            else:
                self._unsaved.pop(session, None)
        return values


def _stored_name(part: Part, skim: bool) -> str:
    return f"{part}, skimmed" if skim else part


def _digest(value: bytes) -> Digest:
    masked, summary, problems, fields = marshal.loads(value)
    return Digest(masked, Summary._make(summary), problems and list(map(Problem._make, problems)), fields)
