"""Checking every claim of a saved result against the stores."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...adapters import adapter_of, harnesses
from ...base.text import count
from ...base.workers import spread
from ...containers import archive_layout as layout
from ...model.answer import Row
from ...model.evidence import Problem
from ...model.scope import Scope
from ...model.stores import Session, Store
from ...sessions.catalog import Catalog
from ...sessions.discovery import Discovery
from .citations import SessionCheck, holding
from .claims import NOT_IN_SCOPE, Claim, Verdict, claims, is_citation, uncited
from .spending import check_totals, check_usage, usage_claims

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


def with_sources(scope: Scope, results: Sequence[Any]) -> Catalog:
    """The stores against which to check these saved results."""
    stores = _Stores(scope, [source for saved in results for source in _sources(saved)])
    catalog = Catalog(scope, stores)
    if stores.borrowed:
        roots = ", ".join(store.root for store in stores.borrowed[:3]) + (", …" if len(stores.borrowed) > 3 else "")
        catalog.notes.append(f"the file itself named stores outside the default scope, and they were read: {roots}")
    return catalog


def check_claims(saved: Any, catalog: Catalog) -> list[tuple[Claim, Verdict]]:
    """A verdict on each citation and each session's token counts. The catalog gains the sessions that were read."""
    cited, spent = list(claims(saved)), usage_claims(saved)
    checked = list(zip(cited, _check_citations(cited, catalog), strict=True))
    if spent:
        checked += (*zip(spent, check_usage(saved, spent, catalog), strict=True), *check_totals(saved, spent))
    read = (session for claim, _ in checked for session in _sessions(claim, catalog.found))
    catalog.selected = list(dict.fromkeys((*catalog.selected, *read)))
    if number := uncited(saved):
        catalog.notes.append(f"{count(number, 'result')} with text and no citation could not be checked")
    return checked


def _check_citations(found: list[Claim], catalog: Catalog) -> list[Verdict]:
    verdicts = [_unplaced(claim) for claim in found]
    groups: dict[Session, list[int]] = defaultdict(list)
    for at, claim in enumerate(found):
        for session in _sessions(claim, catalog.found) if is_citation(claim.cite) else ():
            groups[session].append(at)
    marked = [session for session, group in groups.items() if any("inherited" in found[at].row for at in group)]
    catalog.summarise(marked)
    catalog.link(list(groups))
    checks = [SessionCheck(s, [found[at] for at in group], catalog.copied(s)) for s, group in groups.items()]
    judged = set()
    for check, (results, problems) in spread(_run, checks, list(map(catalog.size, groups)), "verifying"):
        catalog.report(problems)
        for at, verdict in zip(groups[check.session], results, strict=True):
            if at not in judged or _RANK.index(verdict.status) < _RANK.index(verdicts[at].status):
                verdicts[at] = verdict
            judged.add(at)
    return verdicts


def _run(check: SessionCheck) -> tuple[list[Verdict], list[Problem]]:
    return check.verdicts(), check.problems


def _sources(saved: Any) -> list[Row]:
    coverage = saved.get("coverage") if isinstance(saved, dict) else None
    sources = coverage.get("sources") if isinstance(coverage, dict) else None
    return [source for source in sources if isinstance(source, dict)] if isinstance(sources, list) else []


def _sessions(claim: Claim, stores: Discovery) -> list[Session]:
    if claim.ref is None:
        return holding(claim.cite["path"], list(stores.sessions.values())) if is_citation(claim.cite) else []
    return [stores.sessions[claim.ref]] if claim.ref in stores.sessions else []


def _unplaced(claim: Claim) -> Verdict:
    """The verdict if no session is found to check a claim against."""
    if not is_citation(claim.cite):
        return Verdict("changed", "it does not have the form of a citation")
    return NOT_IN_SCOPE


def claim_row(claim: Claim, verdict: Verdict) -> Row:
    checked = [key for key in verdict.checked if key != "ref" or claim.ref]
    said = (key for key, value in claim.row.items() if isinstance(value, str | int | float) and key not in _NOT_CLAIMS)
    return {
        "ref": claim.ref,
        "status": verdict.status,
        "what": "citation" if claim.cite is not None else "token counts",
        "at": claim.at,
        "detail": verdict.detail,
        "checked": checked,
        "unchecked": [key for key in said if key not in checked],
        "found_in": verdict.found_in,
        "cite": claim.cite if is_citation(claim.cite) else None,
    }
