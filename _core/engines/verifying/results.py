"""Checking every citation in a saved result."""

import os
from collections import defaultdict
from typing import Any

from ...adapters import adapter_of, harnesses
from ...base.text import count
from ...base.workers import spread
from ...containers import archive_layout as layout
from ...containers import sqlite_snapshots
from ...model.answer import Coverage, Row
from ...model.evidence import Problem
from ...model.scope import Scope
from ...model.stores import Session, Store
from ...sessions.discovery import Discovery
from .citations import SessionCheck, holding
from .claims import Claim, Verdict, claims, is_citation, uncited

_NOT_CLAIMS = ("cite", "chars", "cut")
_RANK = ("holds", "changed", "missing")


class _Stores(Discovery):
    """The scope; and unless --home says where to look, also the stores that the result says it came from."""

    def __init__(self, scope: Scope, sources: list[Row]) -> None:
        self._sources = [] if scope.homes else sources
        self.borrowed: list[Store] = []
        super().__init__(scope)

    def _add_named(self) -> None:
        super()._add_named()
        own = len(self.stores)
        for source in self._sources:
            harness, root = harnesses().get(str(source.get("harness"))), str(source.get("path"))
            if not harness or harness not in self.harnesses or not _is_local(root):
                continue
            if archive := layout.archive_holding(root):
                if ("", archive) not in self.looked:
                    self._add_archive(archive, named=False)
            elif os.path.exists(root) and adapter_of(harness).recognises(root):
                self._add(Store(harness, root))
        self.borrowed = self.stores[own:]


def _is_local(path: str) -> bool:
    """A path from someone else's file must not make this machine call a network share."""
    return os.path.isabs(path) and "\0" not in path and path.replace("\\", "/")[:2] != "//"


def check_citations(saved: Any, scope: Scope) -> tuple[list[Row], Coverage]:
    found = list(claims(saved))
    sqlite_snapshots.release()
    stores = _Stores(scope, _sources(saved))
    verdicts = [_unplaced(claim) for claim in found]
    groups: dict[str, list[int]] = defaultdict(list)
    for at, claim in enumerate(found):
        for session in _sessions(claim, stores):
            groups[session.ref].append(at)
    problems, judged = list(stores.problems), set()
    jobs = [(stores.sessions[ref], [found[at] for at in group]) for ref, group in groups.items()]
    for (session, _), (results, trouble) in spread(_check, jobs, [_size(job[0]) for job in jobs], "verifying"):
        problems += trouble
        for at, verdict in zip(groups[session.ref], results, strict=True):
            if at not in judged or _RANK.index(verdict.status) < _RANK.index(verdicts[at].status):
                verdicts[at] = verdict
            judged.add(at)
    sources = [{"harness": store.harness.name, "path": store.root, "archive": store.archive} for store in stores.stores]
    coverage = Coverage(len(groups), sources, list(dict.fromkeys(problems)), notes=_notes(saved, stores))
    return [_row(claim, verdict) for claim, verdict in zip(found, verdicts, strict=True)], coverage


def _check(job: tuple[Session, list[Claim]]) -> tuple[list[Verdict], list[Problem]]:
    check = SessionCheck(*job)
    return check.verdicts(), check.problems


def _size(session: Session) -> int:
    from ...sessions.stamps import fingerprint

    return fingerprint(session).size


def _sources(saved: Any) -> list[Row]:
    coverage = saved.get("coverage") if isinstance(saved, dict) else None
    sources = coverage.get("sources") if isinstance(coverage, dict) else None
    return [source for source in sources if isinstance(source, dict)] if isinstance(sources, list) else []


def _sessions(claim: Claim, stores: Discovery) -> list[Session]:
    if not is_citation(claim.cite):
        return []
    if claim.ref is None:
        return holding(claim.cite["path"], list(stores.sessions.values()))
    return [stores.sessions[claim.ref]] if claim.ref in stores.sessions else []


def _unplaced(claim: Claim) -> Verdict:
    """The verdict if no session is found to check a claim against."""
    if not is_citation(claim.cite):
        return Verdict("changed", "it does not have the form of a citation")
    return Verdict("missing", "its session is not in scope; if the store was moved or archived, give it with --home")


def _notes(saved: Any, stores: _Stores) -> list[str]:
    notes = []
    if number := uncited(saved):
        notes.append(f"{count(number, 'result')} with text and no citation could not be checked")
    if stores.borrowed:
        roots = ", ".join(store.root for store in stores.borrowed[:3]) + ", …" * (len(stores.borrowed) > 3)
        notes.append(f"the file itself named stores that are outside the default scope, and they were read: {roots}")
    return notes


def _row(claim: Claim, verdict: Verdict) -> Row:
    checked = [key for key in verdict.checked if key != "ref" or claim.ref]
    said = (key for key, value in claim.row.items() if isinstance(value, str | int | float) and key not in _NOT_CLAIMS)
    return {
        "ref": claim.ref,
        "status": verdict.status,
        "what": "citation",
        "at": claim.at,
        "detail": verdict.detail,
        "checked": checked,
        "unchecked": [key for key in said if key not in checked],
        "found_in": verdict.found_in,
        "cite": claim.cite if is_citation(claim.cite) else None,
    }
