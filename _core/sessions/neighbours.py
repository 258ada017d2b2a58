"""Giving records back to the session that they name, where a harness wrote them to a neighbour's transcript.

Nothing in a session's own file shows that, so the transcripts beside it are looked at. That is a scan of their bytes.
Any reading tells the same, and the cache keeps it.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..adapters import adapter_of
from ..base.bytescan import contains
from ..base.times import epoch
from ..containers import fs
from ..containers.streams import may_pass
from ..model.stores import Misfiled, Session
from .digests import Digests

_CLOCK_SLACK = 86400
_FEW = 3
"""Scanning for so many ids is quicker than checking whose each record is."""


def folder_of(session: Session) -> tuple[str, str]:
    """What the sessions of one project share, in whichever store they are."""
    return session.store.harness.name, session.path.rpartition(os.sep)[0].rpartition(os.sep)[2]


class Neighbours:
    def __init__(self, sessions: Mapping[str, Session], digests: Digests) -> None:
        self._sessions, self._digests = sessions, digests
        self._settled: set[Session] = set()

    def settle(self, sessions: Sequence[Session]) -> None:
        """Set `misfiled` on each of these that has any, and on the other sessions that are concerned."""
        known = self._digests.misfiled
        if len(known) < len(self._sessions):
            self._digests.look_for_misfiled(self._unknown_beside([s for s in sessions if s not in self._settled]))
            self._settled.update(sessions)
        for ref, owners in known.items() if any(known.values()) else ():
            for id, (path, offsets) in (owners or {}).items():
                host = self._sessions[ref]
                owner = self._sessions.get(f"{host.store.harness.name}:{id}")
                if owner and _takes_part(owner) and folder_of(owner) == folder_of(host):
                    _misfiled(host).of_others.update(offsets)
                    _misfiled(owner).elsewhere[path] = frozenset(offsets)

    def beside_others(self, sessions: Collection[Session]) -> list[Session]:
        """Those of these sessions that have a neighbour which is not among them."""
        if len(sessions) == len(self._sessions):
            return []
        folders = set(map(folder_of, filter(_takes_part, set(self._sessions.values()).difference(sessions))))
        return [session for session in sessions if folder_of(session) in folders]

    def _unknown_beside(self, sessions: Sequence[Session]) -> list[Session]:
        """The transcripts that have not been looked at, and could hold records of these sessions, or be theirs."""
        asked, known = _by_folder(sessions), self._digests.misfiled
        unknown = _by_folder(s for s in self._sessions.values() if s.ref not in known) if asked else {}
        found: list[Session] = []
        doubtful: list[tuple[Session, list[str]]] = []
        for folder in asked.keys() & unknown.keys():
            own = set(asked[folder])
            found += (session for session in unknown[folder] if session in own)
            if others := [session for session in unknown[folder] if session not in own]:
                since = min(map(_start, own)) - _CLOCK_SLACK
                recent = [session for session in others if _last_written(session) >= since]
                if len(own) > _FEW:
                    found += recent
                else:
                    ids = [session.id for session in own]
                    doubtful += ((session, ids) for session in recent)
        if doubtful:
            from ..base.workers import passing_in_threads

            found += (session for session, _ in passing_in_threads(_names, doubtful))
        return found


def _takes_part(session: Session) -> bool:
    return not session.gone and adapter_of(session.store.harness).misfiles_by is not None


def _by_folder(sessions: Iterable[Session]) -> dict[tuple[str, str], list[Session]]:
    folders = defaultdict(list)
    for session in filter(_takes_part, sessions):
        folders[folder_of(session)].append(session)
    return folders


def _names(job: tuple[Session, list[str]]) -> bool:
    session, ids = job[0], [id.encode("utf-8", "replace") for id in job[1]]
    paths = (fs.stored(c.path) if c.store.archive else c.path for c in (session, *session.copies))
    return any(may_pass(path, lambda data: any(contains(data, id) for id in ids)) for path in paths)


def _start(session: Session) -> float:
    """By its first record, unless the file's own times show that clock to be ahead of this one."""
    from ..adapters.kit.heads import first_records

    first = next(first_records(session.path, b'"timestamp"'), {})
    return min(epoch(first.get("timestamp")) or 0, _last_written(session))


def _last_written(session: Session) -> float:
    status = fs.status_in(session, session.path)
    return max(status.st_mtime, status.st_ctime) if status else 0


def _misfiled(session: Session) -> Misfiled:
    misfiled = session.misfiled or Misfiled(set(), {})
    for copy in (session, *session.copies):
        copy.misfiled = misfiled
    return misfiled
