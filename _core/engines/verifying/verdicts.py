"""Does this still hold?"""

import os
from collections import Counter
from collections.abc import Iterator

from ...base.errors import Refusal
from ...containers import archive_layout as layout
from ...containers.archive_layout import MANIFEST
from ...model.answer import Answer, Coverage, Row
from ...model.scope import EVERYTHING, Page, Scope
from ..recovery import destinations
from ..recovery import manifest as recovery
from . import bags, saved
from .bundles import Bundle
from .claims import Claim, Verdict
from .files import check_archive, check_recovered, file_row
from .results import check_claims, claim_row, with_sources

STATUSES = ("holds", "changed", "missing")
_WANTED = "give a result saved with --json, a bundle, a recovery's folder or manifest, or an archive"


def verify(target: str, scope: Scope, page: Page = EVERYTHING) -> Answer:
    """One row for each citation or file, those that fail first. `passed` is about all of them, not only the page."""
    path = target if target == "-" else os.path.abspath(os.path.expanduser(target))
    if os.path.basename(path) in (MANIFEST, bags.DECLARATION):
        path = os.path.dirname(path)
    if layout.is_archive(path):
        rows, problems = check_archive(path)
        coverage = Coverage(problems=problems)
    elif bags.is_bag(path):
        rows, coverage = _check_bundle(path, scope)
    else:
        rows, coverage = _check_saved(os.path.join(path, destinations.MANIFEST) if os.path.isdir(path) else path, scope)
    rows.sort(key=lambda row: (row["status"] == "holds", row["status"] == "unchecked", row["detail"] is None))
    counts = dict.fromkeys(STATUSES, 0) | Counter(row["status"] for row in rows)
    standing = [row for row in rows if row["status"] in ("holds", "unchecked")]
    extra = {
        "passed": len(standing) == len(rows),
        "counts": counts,
        "checked": dict(Counter(key for row in standing for key in row["checked"])),
        "unchecked": dict(Counter(key for row in standing for key in row["unchecked"])),
    }
    return Answer(page.cut(rows), len(rows), coverage, page, extra)


def _check_saved(path: str, scope: Scope) -> tuple[list[Row], Coverage]:
    result = saved.load(path, _WANTED)
    recovered = isinstance(result, dict) and result.get("format") == recovery.FORMAT
    if recovered and result.get("version") != recovery.VERSION:
        raise Refusal(f"{path} is a recovery manifest of a version not known here; use the release that wrote it")
    with with_sources(scope, [result]) as catalog:
        rows = [claim_row(claim, verdict) for claim, verdict in check_claims(result, catalog)]
        coverage = catalog.coverage()
    if recovered:
        rows += check_recovered(result, os.path.dirname(os.path.abspath(path)))
    return rows, coverage


def _check_bundle(folder: str, scope: Scope) -> tuple[list[Row], Coverage]:
    """Its files against the bag's manifests, its rows against its records, and against the stores that are here."""
    rows, results = list(bags.check_bag(folder)), {}
    try:
        bundle = Bundle(folder)
        for name, content in bundle.results():
            results[name] = saved.parse(content or b"", name, "get a new copy of the bundle")
    except Refusal as refusal:
        if all(row["status"] == "holds" for row in rows):
            raise
        return [*rows, file_row("bundle", folder, folder, ("changed", str(refusal)))], Coverage()
    with with_sources(scope, list(results.values())) as catalog:
        for name, result in results.items():
            rows += _bundled_rows(bundle, name, check_claims(result, catalog))
        catalog.notes.append(
            f"{len(catalog.selected)} of the cited sessions are in a store here. For any other, only the bytes and the "
            "quotations can be checked; the report is checked only against the bag's manifest"
        )
        return rows, catalog.coverage()._replace(looked=())


def _bundled_rows(bundle: Bundle, name: str, by_stores: list[tuple[Claim, Verdict]]) -> Iterator[Row]:
    for claim, verdict in by_stores:
        if claim.cite is not None or verdict.status == "missing":
            alone = bundle.verdict(claim, name)
            verdict = alone if verdict.status == "missing" or alone.status in ("changed", "missing") else verdict
        yield claim_row(claim._replace(at=f"{name} {claim.at}"), verdict)
