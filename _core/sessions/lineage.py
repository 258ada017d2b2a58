"""Links between sessions that no single session's records state."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ..model.stores import Session
from ..model.summary import Summary

if TYPE_CHECKING:
    from .reading import Reading

Step = tuple[str, float | None, bool, bool]
"""An event that has an id: the id, its time, whether it is marked inherited, and whether it is a typed prompt."""
Trail = tuple[float | None, list[Step]]
"""When a session was created, if that is known, and its steps."""


def lend_titles(summaries: dict[str, Summary]) -> None:
    """Give untitled sessions the titles that other sessions' files hold for them."""
    offered = {key: title for summary in summaries.values() for key, title in summary.titles_for.items()}
    for ref, summary in summaries.items() if offered else ():
        if summary.title is None and (titles := [offered[key] for key in summary.anchors if key in offered]):
            summaries[ref] = summary._replace(title=titles[-1])


def unlinked_families(sessions: Iterable[Session], summaries: Mapping[str, Summary]) -> list[list[Session]]:
    """Groups of sessions that begin with the same prompt record, where more than one claims to be the original."""
    families = defaultdict(list)
    for session in sessions:
        if root := summaries[session.ref].root:
            families[session.store.harness.name, root].append(session)
    return [
        family
        for family in families.values()
        if len(family) > 1 and sum(not summaries[session.ref].inherited for session in family) > 1
    ]


def trail(reading: "Reading") -> Trail:
    seen = [
        (event.id, event.time, event.marks, event.kind == "prompt" and event.form not in ("command", "choice"))
        for event in reading
        if event.id and event.agent is None
    ]
    return reading.facts.created, [(id, time, marks.inherited, typed) for id, time, marks, typed in seen]


def link(family: list[Session], trails: Mapping[str, Trail], summaries: dict[str, Summary]) -> None:
    """Give each shared event to one member, and mark it as copied in the others.

    The member created first is the original. Where that is not recorded, it is taken to be the one that leaves the
    shared part soonest, or never, since a fork is made after the part that it copies.
    """
    holders: dict[str, int] = defaultdict(int)
    for session in family:
        for id in {id for id, *_ in trails[session.ref][1]}:
            holders[id] += 1

    def rank(session: Session) -> tuple[bool, float, float, int, str]:
        created, steps = trails[session.ref]
        own = (time or 0 for id, time, *_ in steps if holders[id] == 1)
        last = max((time or 0 for _, time, *_ in steps), default=0)
        return bool(summaries[session.ref].inherited), created or 0, min(own, default=last), len(steps), session.ref

    owners: dict[str, str] = {}
    for session in sorted(family, key=rank):
        steps, summary = trails[session.ref][1], summaries[session.ref]
        if copied := [id for id, _, marked, _ in steps if id in owners and not marked]:
            session.copied = frozenset(copied)
            inherited = sum(typed and (marked or id in owners) for id, _, marked, typed in steps)
            parent = summary.forked_from or owners[copied[-1]]
            summaries[session.ref] = summary._replace(forked_from=parent, inherited=inherited)
        for id, *_ in steps:
            owners.setdefault(id, session.id)
