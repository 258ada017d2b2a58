"""Which machine each session ran on. One path on two machines is two files.

No store names its machine, so a home stands for one. Two homes are one machine only if the records show that one is a
copy of the other.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import combinations
from typing import NamedTuple

from ...base import paths
from ...containers import archive_layout
from ...containers.archive_layout import Mirror
from ...model.stores import Store
from ...sessions.catalog import Catalog


class _Home(NamedTuple):
    host: str
    """Empty if an archive does not record it."""
    folder: str


def machines(catalog: Catalog) -> dict[Store, str | None]:
    """A name for each store's machine: None for the user's own, and for the only one in scope."""
    mirrors = _mirrors(catalog.found.stores)
    homes = {store: _home(catalog, store, mirrors.get(store)) for store in catalog.found.stores}
    homes |= {store: _around(home, homes.values()) for store, home in homes.items() if store.project}
    if len(set(homes.values())) > 1:
        _join_copies(catalog, homes, mirrors)
    if len(set(homes.values())) < 2:
        return dict.fromkeys(homes)
    names: dict[_Home, str | None] = {_Home(archive_layout.this_host(), _own_home()): None}
    for store, home in sorted(homes.items(), key=lambda item: item[0].archive):
        if home not in names:
            name = (store.label or "").partition("@")[0] or home.folder
            names[home] = f"{name} ({len(names)})" if name in names.values() else name
    return {store: names[home] for store, home in homes.items()}


def _around(project: _Home, homes: Iterable[_Home]) -> _Home:
    """A store that lies in a project belongs to the home that holds the project."""
    holding = (home for home in homes if home.host == project.host and paths.within(project.folder, home.folder))
    return min(holding, key=lambda home: len(home.folder), default=project)


def _own_home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def _mirrors(stores: list[Store]) -> dict[Store, Mirror]:
    archives = {archive_layout.archive_holding(store.root) for store in stores if store.archive}
    by_root = {}
    for archive in filter(None, archives):
        mirrors = archive_layout.read_mirrors(archive)
        hosts = {mirror.source: mirror.host for mirror in mirrors if not mirror.is_generation}
        for mirror in mirrors:
            by_root[os.path.join(archive, *mirror.root.split("/"))] = mirror._replace(host=hosts.get(mirror.source, ""))
    return {store: by_root[store.root] for store in stores if store.root in by_root}


def _home(catalog: Catalog, store: Store, mirror: Mirror | None) -> _Home:
    here, root = archive_layout.this_host(), mirror.source if mirror else store.root
    host = mirror.host if mirror else here
    live = any(other.root == root and not other.archive for other in catalog.found.stores)
    if live and not catalog.scope.homes:
        return _Home(host, _own_home())
    parts = root.replace("\\", "/").split("/")
    for place in (place.split("/")[1:] for place in store.harness.places if place.startswith("~/")):
        if fnmatchcase("/".join(parts[-len(place) :]), "/".join(place)):
            return _Home(host, os.path.realpath("/".join(parts[: -len(place)]) or "/"))
    given = (os.path.realpath(os.path.expanduser(home)) for home in catalog.scope.homes if live)
    return _Home(host, max((home for home in given if paths.really_within(root, home)), key=len, default=root))


def _join_copies(catalog: Catalog, homes: dict[Store, _Home], mirrors: dict[Store, Mirror]) -> None:
    """A copy shares sessions with its source, or names it; and the two were never both in use."""
    held: dict[_Home, set[str]] = defaultdict(set)
    for session in catalog.found.sessions.values():
        for copy in (session, *session.copies):
            held[homes[copy.store]].add(session.ref)
    for store, mirror in mirrors.items():
        held[homes[store]].update(f"{mirror.harness}:{id}" for id in mirror.sessions)
    same = {home: home for home in homes.values()}
    for one, other in combinations(sorted(same, key=lambda home: home.host != archive_layout.this_host()), 2):
        names_it = one.folder == other.folder and not (one.host and other.host)
        if (names_it or held[one] & held[other]) and not _overlap(catalog, held[one], held[other]):
            kept, dropped = sorted((same[one], same[other]), key=lambda home: home.folder != _own_home())
            same = {home: kept if joined == dropped else joined for home, joined in same.items()}
    homes.update({store: same[home] for store, home in homes.items()})


def _overlap(catalog: Catalog, one: set[str], other: set[str]) -> bool:
    """Whether the sessions that only one has, and those that only the other has, are mixed in time."""
    sides = [
        [catalog.found.sessions[ref] for ref in refs if ref in catalog.found.sessions]
        for refs in (one - other, other - one)
    ]
    if not all(sides):
        return False
    summaries = catalog.summarise([*sides[0], *sides[1]])
    first, second = ([time for session in side if (time := summaries[session.ref].started)] for side in sides)
    return bool(first and second) and min(first) < max(second) and min(second) < max(first)
