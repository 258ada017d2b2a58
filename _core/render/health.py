"""The doctor's report as text."""

from collections.abc import Iterator

from ..base.text import count, one_line
from ..base.times import local
from ..model.answer import Answer, Row
from ..model.evidence import Problem
from ..questions.health import SOON_DAYS
from .coverage import located

_SHOWN = 5
_KNOWN_FROM = {"recorded": "recordings", "sample": "public samples", "reported": "reports only"}


def health(answer: Answer) -> Iterator[str]:
    for row in answer.results:
        if row["status"] == "absent":
            yield f"{row['harness']}: no store in {', '.join(row['looked']) or 'the given homes'}"
        else:
            yield from _harness(row)
            yield ""


def _harness(row: Row) -> Iterator[str]:
    gone = f", {row['transcripts_gone']:,} with the transcript gone" if row["transcripts_gone"] else ""
    empty = f", and {row['empty_launches']:,} more with no conversation" if row["empty_launches"] else ""
    yield f"{row['harness']}: {row['status']}; {count(row['sessions'], 'session')}{gone}{empty}"
    known = f" ({row['known_versions']})" if row["known_versions"] else ""
    seen = f"; here: {', '.join(row['versions'][-_SHOWN:])}" if row["versions"] else ""
    yield "  " + one_line(f"format known from {_KNOWN_FROM[row['evidence']]}{known}{seen}")
    for store in row["stores"]:
        yield f"  {'archive' if store['archive'] else 'store'} {store['path']}: {count(store['sessions'], 'session')}"
        yield from (f"    {line}" for line in (*_index(store["index"]), *_retention(store["retention"])))
    if others := [place for place in row["looked"] if place not in {store["path"] for store in row["stores"]}]:
        yield f"  also looked in {', '.join(others)}"
    if row["unknown_types"]:
        kinds = ", ".join(f"{label} ({number:,})" for label, number in row["unknown_types"].items())
        yield "  " + one_line(f"unknown record types: {kinds}; report them with --fingerprint")
    for key, label in (("unreadable", "unread"), ("warnings", "warning")):
        yield from (f"  {label}: {one_line(located(Problem(**problem)))}" for problem in row[key][:_SHOWN])
        if row[f"{key}_total"] > _SHOWN:
            yield f"  and {row[f'{key}_total'] - _SHOWN:,} more; see --json"


def _index(index: Row | None) -> Iterator[str]:
    for key, says in (("not_indexed", "omits"), ("indexed_but_missing", "names, with no transcript,")) if index else ():
        if index and index[key]:
            examples = ", ".join(index[key][:3]) + ", ..." * (index[f"{key}_total"] > 3)
            yield one_line(f"the harness's own index {says} {count(index[f'{key}_total'], 'session')}: {examples}")


def _retention(retention: Row | None) -> Iterator[str]:
    if retention is None:
        return
    due = f"{count(retention['expiring_total'], 'session')} due to be swept within {SOON_DAYS} days"
    advice = "; preserve.py keeps them" if retention["expiring"] else ""
    yield f"retention {retention['days']:g} days ({retention['source']}): {due}{advice}"
    for entry in retention["expiring"][:_SHOWN]:
        yield "  " + one_line(f"{local(entry['swept_after'])} {entry['ref']} {entry['title'] or ''}")


def outline(answer: Answer) -> Iterator[str]:
    for row in answer.results:
        yield f"{row['harness']} {row['shape']} x{row['count']}: {' '.join(row['keys'])}"
