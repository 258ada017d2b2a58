"""The doctor's report as text."""

from collections.abc import Iterator, Sequence

from ..base.text import count, one_line, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from ..model.evidence import Problem
from ..questions.health import SOON_DAYS
from .coverage import located

_SHOWN = 5
_NAMED = 3
_DETAILED = 3
"""With more harnesses than this in scope, each gets one line."""
_KNOWN_FROM = {
    "recorded": "recordings",
    "sample": "public samples",
    "source": "the vendor's code",
    "reported": "reports only",
}


def health(answer: Answer) -> Iterator[str]:
    return map(unbroken, _report(answer))


def _report(answer: Answer) -> Iterator[str]:
    present = [row for row in answer.results if row["status"] != "absent"]
    absent = [row for row in answer.results if row["status"] == "absent"]
    narrowed = len(answer.results) <= _DETAILED
    yield from _verdict(present, answer.extra["unsupported"], answer.coverage.complete)
    yield ""
    if narrowed or len(present) == 1:
        for row in present:
            yield from (*_harness(row, with_places=narrowed), "")
    elif present:
        yield from map(_in_brief, present)
        yield from _unknown_files(present, _NAMED)
    if narrowed:
        yield from (f"{row['harness']}: no store in {', '.join(row['looked']) or 'the given homes'}" for row in absent)
        return
    if absent:
        yield f"No store: {', '.join(row['harness'] for row in absent)}"
    yield "More: --harness NAME gives one harness's stores, the places tried and each problem; --json gives all."


def _verdict(present: Sequence[Row], unsupported: Sequence[Row], complete: bool) -> Iterator[str]:
    troubled = [row["harness"] for row in present if row["status"] == "gaps"]
    drifted = [row["harness"] for row in present if row["status"] == "drift"]
    states = [
        f"{says} {_few(names)}"
        for says, names in (("part could not be read in", troubled), ("something is new to this tool in", drifted))
        if names
    ]
    sessions = count(sum(row["sessions"] for row in present), "session")
    harnesses = "1 harness" if len(present) == 1 else f"{len(present)} harnesses"
    state = "; ".join(states) or ("all were read" if complete else "see the coverage below")
    yield f"{sessions} of {harnesses}: {state}." if present else "No store was found."
    if unsupported:
        stores = (f"{entry['product']} ({entry['path']})" for entry in unsupported)
        yield f"Cannot be read, so no answer covers them: {', '.join(stores)}"
    live = [store for row in present for store in row["stores"] if not store["archive"] and store["sessions"]]
    if due := sum(map(_due, live)):
        yield f"Due to be swept within {SOON_DAYS} days: {count(due, 'session')}."
    if live:
        yield _copies(live)


def _copies(stores: Sequence[Row]) -> str:
    copies = [store["last_copy"] for store in stores if store["last_copy"]]
    if not copies:
        return "Last copy: none in a registered archive. preserve.py ARCHIVE --schedule shows how to keep one."
    newest = max(copies, key=lambda copy: copy["time"] or "")
    lacking = sum(s["last_copy"]["sessions_not_copied"] if s["last_copy"] else s["sessions"] for s in stores)
    rest = f"; not copied yet: {count(lacking, 'session')}" if lacking else ""
    return f"Last copy: {local(newest['time'])} {zone()}, in {newest['archive']}{rest}."


def _due(store: Row) -> int:
    return int(store["retention"]["expiring_total"]) if store["retention"] else 0


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")


def _in_brief(row: Row) -> str:
    numbers = {
        "unread": row["unreadable_total"],
        "unknown record types": len(row["unknown_types"]),
        "unknown files": row["unknown_files_total"],
        "due to be swept": sum(map(_due, row["stores"])),
    }
    more = "".join(f"; {label}: {number:,}" for label, number in numbers.items() if number)
    return f"{row['harness']}: {row['status']}; {count(row['sessions'], 'session')}{more}"


def _unknown_files(rows: Sequence[Row], most: int) -> Iterator[str]:
    files = [file for row in rows for file in row["unknown_files"]][:most]
    yield from (f"no adapter reads {file['path']} ({count(file['size'], 'byte')})" for file in files)
    if more := sum(row["unknown_files_total"] for row in rows) - len(files):
        yield f"and {count(more, 'more file')}; see --json"


def _harness(row: Row, *, with_places: bool) -> Iterator[str]:
    gone = f", {row['transcripts_gone']:,} with the transcript gone" if row["transcripts_gone"] else ""
    empty = f", and {row['empty_launches']:,} more with no conversation" if row["empty_launches"] else ""
    yield f"{row['harness']}: {row['status']}; {count(row['sessions'], 'session')}{gone}{empty}"
    known = f" ({row['known_versions']})" if row["known_versions"] else ""
    seen = f"; here: {', '.join(row['versions'][-_SHOWN:])}" if row["versions"] else ""
    yield f"  format known from {_KNOWN_FROM[row['evidence']]}{known}{seen}"
    for store in row["stores"]:
        yield f"  {'archive' if store['archive'] else 'store'} {store['path']}: {count(store['sessions'], 'session')}"
        yield from (f"    {line}" for line in (*_index(store["index"]), *_retention(store["retention"])))
    others = [place for place in row["looked"] if place not in {store["path"] for store in row["stores"]}]
    if others and with_places:
        yield f"  also looked in {', '.join(others)}"
    if row["unknown_types"]:
        kinds = ", ".join(f"{label} ({number:,})" for label, number in row["unknown_types"].items())
        yield f"  unknown record types: {kinds}; report them with --fingerprint"
    yield from (f"  {line}" for line in _unknown_files([row], _SHOWN))
    for key, label in (("unreadable", "unread"), ("warnings", "warning")):
        yield from (f"  {label}: {located(Problem(**problem))}" for problem in row[key][:_SHOWN])
        if row[f"{key}_total"] > _SHOWN:
            yield f"  and {row[f'{key}_total'] - _SHOWN:,} more; see --json"


def _index(index: Row | None) -> Iterator[str]:
    for key, says in (("not_indexed", "omits"), ("indexed_but_missing", "names, with no transcript,")) if index else ():
        if index and index[key]:
            examples = ", ".join(index[key][:_NAMED]) + (", ..." if index[f"{key}_total"] > _NAMED else "")
            yield f"the harness's own index {says} {count(index[f'{key}_total'], 'session')}: {examples}"


def _retention(retention: Row | None) -> Iterator[str]:
    if retention is None:
        return
    due = f"{count(retention['expiring_total'], 'session')} due to be swept within {SOON_DAYS} days"
    advice = "; preserve.py keeps them" if retention["expiring"] else ""
    yield f"retention {retention['days']:g} days ({retention['source']}): {due}{advice}"
    for entry in retention["expiring"][:_SHOWN]:
        yield f"  {local(entry['swept_after'])} {entry['ref']} {one_line(entry['title'] or '')}"


def outline(answer: Answer) -> Iterator[str]:
    for row in answer.results:
        yield f"{row['harness']} {row['shape']} x{row['count']}: {' '.join(row['keys'])}"
