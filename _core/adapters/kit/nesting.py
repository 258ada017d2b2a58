"""Stores in which a sub-agent's files look like any session's, and only name their parent."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ...model.stores import Session
from .ancestry import oldest_ancestor
from .files import NO_PARTS, Parts


def nested(found: Iterable[Session], parents: Mapping[str, str]) -> list[Session]:
    """The top-level sessions, each with those that `parents` puts below it as its sub-agents.

    Where the top one has no files it is given as gone. So is a sub-agent that is given as its own parent.
    """
    tops: list[Session] = []
    children = defaultdict(list)
    for session in found:
        if session.id in parents:
            children[oldest_ancestor(session.id, parents)].append(session)
        else:
            tops.append(session)
    for id in sorted(children.keys() - {top.id for top in tops}):
        first = children[id][0]
        tops.append(Session(first.store, id, first.path, (), gone=True, data=NO_PARTS))
    for top in tops:
        if top.id in children:
            _adopt(top, children[top.id])
    return tops


def _adopt(top: Session, children: list[Session]) -> None:
    parts: Parts = top.data
    places = defaultdict(list, {pattern: list(paths) for pattern, paths in parts.places.items()})
    for child in children:
        for pattern, paths in child.data.places.items():
            places[pattern] += paths
    agents = {child.path: child.id for child in children if not child.gone}
    top.files, top.size = (*top.files, *(path for child in children for path in child.files)), None
    mentions = [mention for session in (top, *children) for mention in session.data.mentions]
    top.stamp = [mention.keys for mention in mentions] or None
    top.data = Parts({**parts.agents, **agents}, parts.metadata, dict(places), list(dict.fromkeys(mentions)))
