"""Links between sessions that no single session's records state: unmarked forks, and titles kept in other files.

They are worked out from all the sessions that were found, so they are the same whichever of them a question is about.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..model.stores import Session
from ..model.summary import Summary
from .digests import Digests
from .neighbours import Neighbours, folder_of

if TYPE_CHECKING:
    from .parts import EventIds


class Fork(NamedTuple):
    """A session that was found to hold copies which its records do not mark."""

    parent: str
    """Its id."""
    copied: frozenset[str]
    """The ids of those events."""
    inherited: int
    """How many of its prompts are copies, marked or not."""


class Lineage:
    def __init__(self, sessions: Mapping[str, Session], digests: Digests, neighbours: Neighbours) -> None:
        self._sessions, self._digests, self._neighbours = sessions, digests, neighbours
        self.forks: dict[str, Fork] = {}
        """By ref, for the sessions that have been traced and their kin."""
        self._traced: set[tuple[str, str]] = set()
        self._titles: dict[tuple[str, str], dict[str, str]] = {}

    def trace(self, sessions: Sequence[Session], skim: bool) -> None:
        """Find the forks among these sessions. Kin are sessions of one harness that begin with the same record."""
        roots = self._digests.roots(sessions)
        known = list(filter(None, roots.values()))
        if len(roots) == len(self._sessions) and len(set(known)) == len(known):  # no session has kin
            return
        wanted = {(s.store.harness.name, root) for s in sessions if (root := roots[s.ref])} - self._traced
        if not wanted:
            return
        from .parts import EventIds

        self._traced |= wanted
        harnesses = {harness for harness, _ in wanted}
        others = [session for session in self._sessions.values() if session.store.harness.name in harnesses]
        roots = self._digests.roots(others)
        kin = defaultdict(list)
        for session in others:
            kin[session.store.harness.name, roots[session.ref]].append(session)
        families = [kin[key] for key in wanted if len(kin[key]) > 1]
        members = [session for family in families for session in family]
        self._neighbours.settle(members)
        summaries = self._digests.summaries(members, skim)
        families = [f for f in families if sum(not summaries[session.ref].inherited for session in f) > 1]
        found = self._digests.get("event_ids", [session for family in families for session in family], skim)
        for family in families:
            self.forks.update(_forks({s: (found[s.ref].summary, EventIds(*found[s.ref].fields)) for s in family}))

    def copied(self, session: Session) -> frozenset[str]:
        return fork.copied if (fork := self.forks.get(session.ref)) else frozenset()

    def linked(self, session: Session, summary: Summary, skim: bool) -> Summary:
        """The summary of a session that has been traced, with what other sessions add to it."""
        if fork := self.forks.get(session.ref):
            summary = summary._replace(forked_from=summary.forked_from or fork.parent, inherited=fork.inherited)
        if summary.title is None and summary.anchors:
            offered = self._titles_beside(session, skim)
            if titles := [offered[key] for key in summary.anchors if key in offered]:
                summary = summary._replace(title=titles[-1])
        return summary

    def _titles_beside(self, session: Session, skim: bool) -> dict[str, str]:
        """The titles that the sessions of one project folder, in any store, hold for each other."""
        folder = folder_of(session)
        if folder not in self._titles:
            beside = [other for other in self._sessions.values() if folder_of(other) == folder]
            summaries = self._digests.summaries(beside, skim)
            offers = (summaries[other.ref].titles_for for other in beside)
            self._titles[folder] = {key: title for offer in offers for key, title in offer.items()}
        return self._titles[folder]


def _forks(family: Mapping[Session, tuple[Summary, "EventIds"]]) -> dict[str, Fork]:
    """Give each shared event to one member of a family; the others copied it.

    The member created first is the original. Where that is not recorded, it is taken to be the one that leaves the
    shared part soonest, or never, since a fork is made after the part that it copies.
    """
    steps = {session: ids.unpacked() for session, (_, ids) in family.items()}
    holders = Counter(id for own in steps.values() for id in {step.id for step in own})

    def rank(session: Session) -> tuple[bool, float, float, int, str]:
        summary, ids = family[session]
        alone = (step.time or 0 for step in steps[session] if holders[step.id] == 1)
        last = max((step.time or 0 for step in steps[session]), default=0)
        return bool(summary.inherited), ids.created or 0, min(alone, default=last), len(steps[session]), session.ref

    owners: dict[str, str] = {}
    forks = {}
    for session in sorted(family, key=rank):
        if copied := [step.id for step in steps[session] if step.id in owners and not step.inherited]:
            inherited = sum(step.typed and (step.inherited or step.id in owners) for step in steps[session])
            forks[session.ref] = Fork(owners[copied[-1]], frozenset(copied), inherited)
        for step in steps[session]:
            owners.setdefault(step.id, session.id)
    return forks
