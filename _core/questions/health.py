"""Is every store being read, and is anything about to be lost?"""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypedDict

from ..adapters import adapter_of
from ..base import paths
from ..base.times import iso
from ..containers import fs
from ..containers.reader import Reader
from ..model.answer import Answer, Row
from ..model.evidence import Problem
from ..model.scope import Page
from ..model.stores import INPUT_LOG, Harness, Session, Store
from ..sessions.catalog import Catalog
from ..sessions.discovery import without_harmless_links
from ..sessions.reading import Reading
from ..sessions.unknown_files import UnknownFile, unknown_files
from .fields import Nothing
from .question import question

SOON_DAYS = 7
_LISTED, _FILES_LISTED = 20, 200
_DAY = 86400

_Inspected = tuple[list[Problem], Counter[str]]
"""A session's problems, and its unknown types of record."""


class Health(TypedDict):
    harness: str
    product: str
    status: Literal["ok", "drift", "gaps", "absent"]
    evidence: str
    known_versions: str | None
    versions: list[str]
    looked: list[str]
    stores: list[Row]
    sessions: int
    empty_launches: int
    transcripts_gone: int
    unreadable: list[Row]
    unreadable_total: int
    warnings: list[Row]
    warnings_total: int
    unknown_types: dict[str, int]
    unknown_files: list[Row]
    unknown_files_total: int


@question(Nothing, limit=None)
def doctor(catalog: Catalog, request: Nothing, page: Page) -> Answer[Health]:
    """Each harness's health: where it was looked for, what is unreadable or new, and what is about to be swept. It
    parses every record in scope, so it is slow on large stores."""
    catalog.scope = catalog.scope._replace(thorough=True)
    sessions = catalog.select()
    read = {session.ref: found for session, found in catalog.each(_inspect, sessions)}
    found, unlisted = catalog.found, list[Problem]()
    files = unknown_files(found, unlisted)
    catalog.report(unlisted)
    rows = [
        _harness(harness, [session for session in sessions if session.store.harness is harness], read, files, catalog)
        for harness in found.harnesses
    ]
    rows.sort(key=lambda row: row["status"] == "absent")
    extra = {"unsupported": [{"product": product, **gap.as_json()} for product, gap in found.unsupported()]}
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page, extra)


def _inspect(reading: Reading) -> _Inspected:
    unknown = Counter((event.why or "").removeprefix("unknown type ") for event in reading if event.kind == "unknown")
    return reading.problems, unknown


def _harness(
    harness: Harness, sessions: list[Session], read: dict[str, _Inspected], files: list[UnknownFile], catalog: Catalog
) -> Health:
    found = catalog.found
    places = list(dict.fromkeys(place for name, place in found.looked if name == harness.name))
    stores = [_store(store, catalog) for store in found.stores if store.harness is harness]
    problems = [p for p in found.problems if any(_concerns(p, place) for place in places)]
    problems = list(dict.fromkeys([*problems, *(problem for session in sessions for problem in read[session.ref][0])]))
    gaps = [problem for problem in problems if problem.gap]
    notes = [problem for problem in problems if not problem.gap and problem.code != "unknown_type"]
    unknown = sum((read[session.ref][1] for session in sessions), Counter[str]())
    files = [file for file in files if file.store.harness is harness]
    return {
        "harness": harness.name,
        "product": harness.product,
        "status": "gaps" if gaps else "drift" if unknown or files else "ok" if stores else "absent",
        "evidence": harness.evidence,
        "known_versions": harness.versions or None,
        "versions": sorted({version for s in sessions if (version := catalog.summaries[s.ref].version)}),
        "looked": places,
        "stores": stores,
        "sessions": len(catalog.listed(sessions)),
        "empty_launches": sum(catalog.summaries[s.ref].empty and s.id != INPUT_LOG for s in sessions),
        "transcripts_gone": sum(session.gone for session in catalog.listed(sessions)),
        "unreadable": [problem.as_json() for problem in gaps[:_LISTED]],
        "unreadable_total": len(gaps),
        "warnings": [problem.as_json() for problem in notes[:_LISTED]],
        "warnings_total": len(notes),
        "unknown_types": dict(unknown.most_common()),
        "unknown_files": [{"path": file.path, "size": file.size} for file in files[:_FILES_LISTED]],
        "unknown_files_total": len(files),
    }


def _concerns(problem: Problem, place: str) -> bool:
    """A broken link on the way to a place hides it, whether or not the harness was ever used."""
    return paths.within(problem.path, place) or problem.code == "link" and paths.within(place, problem.path)


def _store(store: Store, catalog: Catalog) -> Row:
    adapter = adapter_of(store.harness)
    reader = Reader(adapter.tables)
    copies = (copy for session in catalog.found.sessions.values() for copy in (session, *session.copies))
    held = [copy for copy in copies if copy.store == store and not copy.gone]
    row = {
        "path": store.root,
        "label": store.label,
        "archive": store.archive,
        "sessions": catalog.found.counts[store],
        "index": _index(adapter.indexed(store, reader), held),
        "retention": None if store.archive else _retention(store, held, reader, catalog),
        "last_copy": None if store.archive else _last_copy(store, held, catalog),
    }
    catalog.report(without_harmless_links(reader.problems, store))
    return row


def _last_copy(store: Store, held: Sequence[Session], catalog: Catalog) -> Row | None:
    """The newest copy of a store in the archives in scope, and how many of its sessions that lacks."""
    copies = [
        copy
        for copy in catalog.found.mirrors.values()
        if (copy.store.harness, copy.mirror.source) == (store.harness, store.root) and not copy.mirror.is_generation
    ]
    if not copies:
        return None
    newest = max(copies, key=lambda copy: copy.mirror.copied or "")
    lacking = {session.id for session in held}.difference(newest.mirror.sessions)
    return {"archive": newest.archive, "time": newest.mirror.copied, "sessions_not_copied": len(lacking)}


def _index(indexed: set[str] | None, held: Sequence[Session]) -> Row | None:
    """The files decide what exists; this is where the harness's own list differs."""
    if indexed is None:
        return None
    ids = {session.id for session in held}
    differences = {"not_indexed": sorted(ids - indexed), "indexed_but_missing": sorted(indexed - ids)}
    return {
        **{key: values[:_LISTED] for key, values in differences.items()},
        **{f"{key}_total": len(values) for key, values in differences.items()},
    }


def _retention(store: Store, held: Sequence[Session], reader: Reader, catalog: Catalog) -> Row | None:
    retention = adapter_of(store.harness).retention(store, reader)
    if retention is None:
        return None
    changed = ((s, status.st_mtime) for s in held if s.id not in retention.exempt and (status := fs.status(s.path)))
    days = {**retention.longer, **dict.fromkeys(retention.surplus, 0)}
    ends = sorted((mtime + min(max(days.get(s.id, retention.days), 0), 36500) * _DAY, s.ref) for s, mtime in changed)
    soon = [(end, ref) for end, ref in ends if end < time.time() + SOON_DAYS * _DAY]
    listed = [
        {
            "ref": ref,
            "swept_after": iso(end),
            "title": summary.shown_title if (summary := catalog.summaries.get(ref)) else None,
        }
        for end, ref in soon[:_LISTED]
    ]
    return {"days": retention.days, "source": retention.source, "expiring": listed, "expiring_total": len(soon)}
