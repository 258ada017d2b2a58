"""Which versions are wanted, where each goes, and the digest that approves exactly that."""

import hashlib
import json
import os
from typing import NamedTuple

from ...base.errors import Refusal
from ...base.text import count
from .destinations import Destinations
from .ledger import Ledger
from .versions import History, Version


class Request(NamedTuple):
    """By default, the last recorded version of every file."""

    refs: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """Names, paths or globs."""
    at: float | None = None
    version: int | None = None
    all_versions: bool = False
    partial: bool = False
    """Whether partial versions are written."""
    out: str | None = None


class Item(NamedTuple):
    history: History
    version: Version
    destination: str | None
    """Relative to the output folder, with forward slashes. None for a partial version that was not asked for."""


class Plan(NamedTuple):
    request: Request
    items: list[Item]
    out: str | None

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
    destinations, items, passed = Destinations(), [], 0
    for history in ledger.histories:
        chosen = _chosen(ledger, history, request)
        passed += bool(history.versions) and not chosen
        for version in chosen:
            partial = version.fidelity == "partial"
            labels = (
                f".v{version.number}" * (request.all_versions or request.version is not None) + ".PARTIAL" * partial
            )
            project = ledger.catalog.summaries[history.versions[-1].origin.ref].cwd
            wanted = request.partial or not partial
            items.append(Item(history, version, destinations.claim(history.path, project, labels) if wanted else None))
    if passed:
        ledger.catalog.notes.append(f"{count(passed, 'file')} had no such version; --all-versions lists those recorded")
    return Plan(request, items, request.out and os.path.abspath(os.path.expanduser(request.out)))


def _chosen(ledger: Ledger, history: History, request: Request) -> list[Version]:
    versions = [version for version in history.versions if ledger.catalog.scope.covers(version.origin.time)]
    if request.all_versions:
        return versions
    if request.version is not None:
        return [version for version in versions if version.number == request.version]
    if request.at is not None:
        versions = [v for v in versions if _since(ledger, history, v) <= request.at]
    whole = [version for version in versions if version.fidelity != "partial"]
    return list(dict.fromkeys(whole[-1:] + versions[-1:]))


def _since(ledger: Ledger, history: History, version: Version) -> float:
    """When a version began. What a session first found in a file is taken to have been there when it started."""
    if version.number == 1 and not version.made and history.preexisting and not history.baseless:
        return min(ledger.catalog.summaries[version.origin.ref].started or version.origin.order, version.origin.order)
    return version.origin.order
