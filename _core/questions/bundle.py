"""Hand saved results to someone who does not have the stores: the results, the records they cite, and a report."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

from ..base.errors import Refusal
from ..base.text import count
from ..engines.bundling import Records, cited_records
from ..engines.output_files import refuse_inside_stores
from ..engines.verifying import bags, bundles, saved
from ..engines.verifying.agreement import quotes_in
from ..engines.verifying.citations import holding
from ..engines.verifying.claims import Claim
from ..engines.verifying.results import check_claims, with_sources
from ..model.answer import Answer, Coverage, Row
from ..model.scope import Page
from ..sessions.catalog import Catalog
from .fields import Arg
from .question import Question, question
from .redaction import for_sharing, redacted
from .scoping import MASKING

_WANTED = "give a result saved with --json"


class Bundling(NamedTuple):
    saved: Annotated[Sequence[str], Arg("results saved with --json (- for stdin)", "SAVED", reads_path=True)]
    out: Annotated[str, Arg("a new or empty folder for the bundle", metavar="DIR")]


def bundling(report: Callable[[Answer], str]) -> Question[Bundling, Row]:
    """The question, which writes. `report` makes the bundle's page of an answer whose rows also have `row`."""

    @question(Bundling, limit=None, scoping=("home", "harness", "history_sources", "archived", *MASKING))
    def bundle(catalog: Catalog, request: Bundling, page: Page) -> Answer[Row]:
        """Write saved results, the exact records that they cite and a report, as a BagIt bag."""
        names = bundles.result_names(request.saved)
        results = [saved.load(os.path.expanduser(path), _WANTED) for path in request.saved]
        folder = os.path.abspath(os.path.expanduser(request.out))
        bags.refuse_taken(folder)
        with with_sources(catalog.scope, results) as stores:
            refuse_inside_stores(folder, stores.found.stores)
            for path, result in zip(request.saved, results, strict=True):
                _require_true(path, result, stores)
            return _write(folder, dict(zip(names, results, strict=True)), stores, report)

    return bundle


def _require_true(path: str, result: Any, catalog: Catalog) -> None:
    failed = [(claim, verdict) for claim, verdict in check_claims(result, catalog) if verdict.status != "holds"]
    if failed:
        claim, verdict = failed[0]
        raise Refusal(
            f"nothing was written, because {path} does not verify: {claim.at} is {verdict.status} ({verdict.detail}). "
            f"verify.py lists all {len(failed)} such; ask the question again, and bundle the new result"
        )


def _write(folder: str, results: dict[str, Any], catalog: Catalog, report: Callable[[Answer], str]) -> Answer[Row]:
    records = _records([claim for result in results.values() for claim in saved.every_claim(result)], catalog)
    results = {name: redacted(Answer([result], 1, Coverage()), catalog).results[0] for name, result in results.items()}
    claims = [(name, claim) for name, result in results.items() for claim in saved.every_claim(result)]
    assembled = [f"{name} {claim.at}" for name, claim in claims if _is_assembled(claim, records)]
    if records.withheld:
        advice = "the report says why. --no-redact includes a record that holds a secret"
        catalog.notes.append(f"{count(len(records.withheld), 'record')} withheld; {advice}")
    rows = [_row(name, claim, records) for name, claim in claims]
    extra = {"written": folder, "saved": list(results), "records": len(records.kept), "withheld": len(records.withheld)}
    answer = Answer(rows, len(rows), catalog.coverage(), extra=extra)
    shown = answer._replace(
        results=[row | {"row": claim.row, "role": claim.role} for row, (_, claim) in zip(rows, claims, strict=True)],
        extra=extra | {"incomplete": [name for name, result in results.items() if _is_incomplete(result)]},
    )
    files = {
        **{name: _json(result) for name, result in results.items()},
        **{bundles.record_name(digest): raw for digest, raw in records.kept.items()},
        bundles.INDEX: _json(bundles.index(list(results), records.withheld, assembled)),
        bundles.REPORT: report(for_sharing(redacted(shown, catalog))).encode("utf-8", "backslashreplace"),
    }
    bags.write_bag(folder, files)
    return answer


def _records(claims: Sequence[Claim], catalog: Catalog) -> Records:
    sessions, cites = catalog.found.sessions, defaultdict(list)
    for claim in claims:
        if claim.cite is not None:
            for session in [sessions[claim.ref]] if claim.ref else holding(claim.cite["path"], list(sessions.values())):
                cites[session].append(claim.cite)
    records = Records({}, {})
    for session, own in cites.items():
        found = cited_records(session, own, catalog.scope)
        records.kept.update(found.kept)
        records.withheld.update(found.withheld)
    for digest in {cite["sha256"] for own in cites.values() for cite in own} - records.kept.keys():
        records.withheld.setdefault(digest, "its bytes could not be read on their own")
    return records._replace(kept={key: raw for key, raw in records.kept.items() if key not in records.withheld})


def _is_assembled(claim: Claim, records: Records) -> bool:
    record = records.kept.get(claim.cite["sha256"]) if claim.cite else None
    return record is not None and not all(quotes_in(claim.row, record).values())


def _is_incomplete(result: Any) -> bool:
    coverage = result.get("coverage") if isinstance(result, dict) else None
    return isinstance(coverage, dict) and coverage.get("complete") is False


def _row(name: str, claim: Claim, records: Records) -> Row:
    digest = claim.cite["sha256"] if claim.cite else ""
    return {
        "ref": claim.ref,
        "result": name,
        "at": claim.at,
        "record": bundles.record_name(digest) if digest in records.kept else None,
        "withheld": records.withheld.get(digest),
        "cite": claim.cite,
    }


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
