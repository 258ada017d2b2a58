"""Which versions are wanted, where each goes, and the digest that approves exactly that."""

import hashlib
import json
import math
import os
from typing import NamedTuple

from ...base.errors import Refusal
from ...base.text import count
from .destinations import Destinations
from .gather import Undo
from .ledger import Ledger
from .undo import sort_out
from .versions import History, Version


class Request(NamedTuple):
    """By default, the last recorded version of every file."""

    at: float | None = None
    version: int | None = None
    all_versions: bool = False
    partial: bool = False
    """Whether partial versions are written."""
    out: str | None = None
    undo: Undo | None = None


class Item(NamedTuple):
    history: History
    version: Version
    destination: str | None
    """Relative to the output folder, with forward slashes. None for a partial version that was not asked for."""


class Plan(NamedTuple):
    request: Request
    items: list[Item]
    out: str | None
    already_deleted: list[History]
    """The files that were gone by the time that was asked for."""

    @property
    def written(self) -> list[Item]:
        return [item for item in self.items if item.destination]

    @property
    def digest(self) -> str | None:
        if self.out is None:
            return None
        digest = hashlib.sha256(json.dumps(os.path.realpath(self.out)).encode())
        for history, version, destination in self.written:
            digest.update(json.dumps([destination, version.sha256, history.key]).encode())
        return digest.hexdigest()[:16]


def make_plan(ledger: Ledger, request: Request) -> Plan:
    if request.out is not None and not request.out.strip():
        raise Refusal("--out is empty; give a folder to recover into")
    chosen, deleted = _restored(ledger) if request.undo else _versions(ledger, request), []
    if (at := request.at) is not None:
        gone = {id(h): h for h, versions in chosen if versions[-1].deletion and versions[-1].deletion.order <= at}
        chosen, deleted = [pair for pair in chosen if id(pair[0]) not in gone], list(gone.values())
    if deleted:
        ledger.catalog.notes.append(
            f"left out {count(len(deleted), 'file')} already deleted by then; try an earlier --at"
        )
    destinations, items = Destinations(), []
    apart = len({history.machine for history, _ in chosen}) > 1
    for history, versions in chosen:
        project = ledger.catalog.summaries[history.versions[-1].origin.ref].cwd
        for version in versions:
            label = f".v{version.number}" if request.all_versions or request.version is not None else ""
            destination = None
            if version.fidelity != "partial" or request.partial:
                label += ".PARTIAL" if version.fidelity == "partial" else ""
                destination = destinations.claim(history.path, project, label, history.machine if apart else None)
            items.append(Item(history, version, destination))
    return Plan(request, items, request.out and os.path.abspath(os.path.expanduser(request.out)), deleted)


def _restored(ledger: Ledger) -> list[tuple[History, list[Version]]]:
    return [(history, [version]) for history, _, version in sort_out(ledger.histories).restored]


def _versions(ledger: Ledger, request: Request) -> list[tuple[History, list[Version]]]:
    chosen = [(history, _chosen(ledger, history, request)) for history in ledger.histories if history.versions]
    if passed := sum(not versions for _, versions in chosen):
        ledger.catalog.notes.append(f"{count(passed, 'file')} had no such version; --all-versions lists those recorded")
    return [(history, versions) for history, versions in chosen if versions]


def _chosen(ledger: Ledger, history: History, request: Request) -> list[Version]:
    versions = [version for version in history.versions if ledger.catalog.scope.covers(version.origin.time)]
    if request.all_versions:
        return versions
    if request.version is not None:
        return [version for version in versions if version.number == request.version]
    if request.at is not None:
        versions = [version for version in versions if _since(ledger, version) <= request.at]
    whole = [version for version in versions if version.fidelity != "partial"]
    return list(dict.fromkeys(whole[-1:] + versions[-1:]))


def _since(ledger: Ledger, version: Version) -> float:
    """When a version began. What a session first found in a file is taken to be there from its first second."""
    started = ledger.catalog.summaries[version.origin.ref].started
    if version.held_since is None or started is None:
        return version.origin.order
    return min(max(math.floor(started), version.held_since), version.origin.order)
