"""Does this still hold?"""

import json
import os
import sys
from collections import Counter
from typing import Any

from ...base.errors import Refusal, reason
from ...containers import archive_layout as layout
from ...containers.archive_layout import MANIFEST
from ...model.answer import SCHEMA, Answer, Coverage, Row
from ...model.scope import EVERYTHING, Page, Scope
from ..recovery import destinations
from ..recovery import manifest as recovery
from .claims import claims
from .files import check_archive, check_recovered
from .results import check_citations

STATUSES = ("holds", "changed", "missing")
_WANTED = "give a result saved with --json, a recovery's folder or manifest, or an archive"


def verify(target: str, scope: Scope, page: Page = EVERYTHING) -> Answer:
    """One row for each citation or file, those that fail first. `passed` is about all of them, not only the page."""
    path = target if target == "-" else os.path.abspath(os.path.expanduser(target))
    if os.path.basename(path) == MANIFEST:
        path = os.path.dirname(path)
    if layout.is_archive(path):
        rows, problems = check_archive(path)
        coverage = Coverage(problems=problems)
    else:
        rows, coverage = _check_saved(os.path.join(path, destinations.MANIFEST) if os.path.isdir(path) else path, scope)
    rows.sort(key=lambda row: (row["status"] == "holds", row["detail"] is None))
    counts = Counter(row["status"] for row in rows)
    holding = [row for row in rows if row["status"] == "holds"]
    extra = {
        "passed": len(holding) == len(rows),
        "counts": {status: counts[status] for status in STATUSES},
        "checked": dict(Counter(key for row in holding for key in row["checked"])),
        "unchecked": dict(Counter(key for row in holding for key in row["unchecked"])),
    }
    return Answer(page.cut(rows), len(rows), coverage, page, extra)


def _check_saved(path: str, scope: Scope) -> tuple[list[Row], Coverage]:
    saved = _load(path)
    top = saved if isinstance(saved, dict) else {}
    recovered = top.get("format") == recovery.FORMAT
    if top.get("schema", SCHEMA) != SCHEMA or recovered and top.get("version") != recovery.VERSION:
        kind = "recovery manifest" if recovered else "result"
        raise Refusal(f"{path} is a {kind} of a version not known here; use the release that wrote it")
    rows, coverage = check_citations(saved, scope)
    if recovered:
        rows += check_recovered(saved, os.path.dirname(os.path.abspath(path)))
    return rows, coverage


def _load(path: str) -> Any:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
            saved = json.load(stream, object_pairs_hook=_without_repeats)
        cited = bool(list(claims(saved)))
    except OSError as error:
        raise Refusal(f"cannot read {path}: {reason(error)}; {_WANTED}") from None
    except (ValueError, RecursionError):
        raise Refusal(f"{path} is not one well-formed JSON document; {_WANTED}") from None
    if not cited:
        raise Refusal(f"{path} holds no citation, so nothing was verified; save an answer that has results with a cite")
    return saved


def _without_repeats(pairs: list[tuple[str, Any]]) -> Row:
    """With a key given twice, a person could read one value while the other is checked."""
    if len(members := dict(pairs)) != len(pairs):
        raise ValueError
    return members
