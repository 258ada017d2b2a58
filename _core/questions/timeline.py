"""What happened when, across all sessions?"""

import marshal
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict, get_args

from ..base import paths
from ..base.text import count
from ..base.times import epoch, iso
from ..containers.row_spool import RowSpool
from ..engines.recovery.selector import Selector
from ..engines.risks.activity import named_paths
from ..model.answer import Answer, Row
from ..model.events import NOT_SENT, Action, Decider, Event
from ..model.rows import shortened
from ..model.scope import Page, Scope
from ..model.stores import Session
from ..model.streamed import MOST_KEPT, rows_of
from ..sessions.catalog import Catalog
from ..sessions.live import with_live_state
from ..sessions.masking import mask_texts
from ..sessions.reading import Reading
from .calls import Actions, Fate, Fates, Status, Statuses, Width, asked, forks_with_parent
from .fields import Arg, Refs
from .question import question

Kind = Literal["prompt", "task", "tool_call", "file", "ending"]
_OTHER_NAMES = {"call": "tool_call", "tool": "tool_call"}
_CHANGES = ("write", "append", "edit", "patch", "delete")


class Stretch(NamedTuple):
    refs: Refs = ()
    kinds: Annotated[Sequence[str], Arg("only these kinds", "--kind", "A,B", get_args(Kind), _OTHER_NAMES)] = ()
    actions: Actions = ()
    statuses: Statuses = ()
    paths: Annotated[
        Sequence[str], Arg("only calls that name these files: a name, path, folder/ or glob", "--path", "GLOB")
    ] = ()
    order: Annotated[str, Arg("which come first", choices=("oldest", "newest"))] = "oldest"
    width: Width = 120


class Entry(TypedDict, total=False):
    """A call has a call's keys too, and an ending has `ending` and `reason`."""

    ref: Required[str]
    kind: Required[Kind]
    time: Required[str | None]
    text: Required[str]
    cite: Required[Row | None]
    agent: Required[str | None]
    inherited: bool
    abandoned: bool
    cut: bool
    form: str | None
    delivered: bool | None
    changed: list[str]
    """The files that it asks to change. For a shell command they are inferred from its words."""
    call_id: str | None
    tool: str | None
    input: str
    status: Status
    exit_code: int | None
    action: Action | None
    targets: list[str]
    decided_by: Decider | None
    awaiting_approval: bool
    approval_cite: Row | None
    permission_mode: str | None
    ending: str
    reason: str


class _Job(NamedTuple):
    request: Stretch
    scope: Scope
    forks: set[str]
    keep: int | None
    masks: bool
    """Whether to mask the rows as they are made, because they will be too many to hold at once."""


@question(Stretch, limit=20)
def timeline(catalog: Catalog, request: Stretch, page: Page) -> Answer[Entry]:
    """Prompts, calls, file changes and endings of all sessions on one clock, sub-agents in their place."""
    sessions = catalog.select(request.refs)
    keep = page.offset + page.limit if page.limit else None
    in_bulk = keep is None or keep > MOST_KEPT
    job = _Job(request, catalog.scope, forks_with_parent(catalog, sessions), keep, in_bulk and catalog.scope.redact)
    spool, total, untimed = RowSpool(), 0, 0
    rank = {ref: position for position, ref in enumerate(sorted(session.ref for session in sessions))}
    for session, (rows, number, without_time) in catalog.each(partial(_session_rows, job), sessions):
        spool.add(rows, rank[session.ref])
        total, untimed = total + number, untimed + without_time
    for session, row in _endings(catalog, sessions, request):
        spool.add(
            [(epoch(row["time"]) or catalog.summaries[session.ref].updated or 0, marshal.dumps(row))], rank[session.ref]
        )
        total += 1
    if untimed:
        catalog.notes.append(f"no time is recorded for {count(untimed, 'event')}; each follows the event before it")
    results = rows_of(spool.row, page.cut(spool.in_order(request.order == "newest")))
    return Answer(results, total, catalog.coverage(), page, from_digests=in_bulk)


def _endings(catalog: Catalog, sessions: Sequence[Session], request: Stretch) -> Iterator[tuple[Session, Row]]:
    if _only_calls(request) or request.kinds and "ending" not in request.kinds:
        return
    stored = catalog.endings(sessions)
    for session in catalog.listed(sessions):
        found = with_live_state(session, marshal.loads(stored[session.ref].packed))
        if found["cite"] and catalog.scope.covers(epoch(found["time"])):
            kept = {key: found[key] for key in ("time", "cite", "ending", "reason")}
            yield session, {"ref": session.ref, "kind": "ending", "text": found["detail"] or "", "agent": None, **kept}


def _only_calls(request: Stretch) -> bool:
    return bool(request.actions or request.statuses or request.paths)


def _session_rows(job: _Job, reading: Reading) -> tuple[list[tuple[float, bytes]], int, int]:
    """The first rows, packed, each with the time to sort it by; how many there are; and how many have no time."""
    request, ref, fates = job.request, reading.session.ref, Fates()
    selector = Selector.of(request.paths)
    found: list[tuple[float, bytes, Fate]] = []
    latest: dict[str | None, float] = {}
    untimed: set[Fate] = set()
    for event in reading:
        fate = fates.see(event)
        if event.time is not None:
            latest[event.agent] = event.time
        if _is_wanted(event, request) and job.scope.covers(event.time):
            named = list(_named(event, reading.facts.cwd))
            if not request.paths or any(selector.wants(path) for path, _ in named):
                row = _row(event, ref, named, request.width, job.scope.redact)
                found.append((latest.get(event.agent) or latest.get(None, 0), marshal.dumps(row), fate))
                if event.time is None:
                    untimed.add(fate)
    found = [
        (moment or reading.facts.started or 0, row, fate)
        for moment, row, fate in found
        if not (ref in job.forks and fate.marks.inherited) and (not request.statuses or fate.status in request.statuses)
    ]
    found.sort(key=lambda entry: entry[0])
    kept = found if job.keep is None else found[-job.keep :] if request.order == "newest" else found[: job.keep]
    return list(_finished(kept, reading.session, job.masks)), len(found), sum(entry[2] in untimed for entry in found)


def _is_wanted(event: Event, request: Stretch) -> bool:
    if event.kind not in get_args(Kind) or request.kinds and event.kind not in request.kinds:
        return False
    if event.kind == "tool_call":
        return not request.actions or event.call is not None and event.call.action in request.actions
    if event.kind == "file":
        actions = {"delete" if op.op == "delete" else "write" for op in event.files if op.op in _CHANGES}
        return (
            bool(actions) and not request.statuses and (not request.actions or not actions.isdisjoint(request.actions))
        )
    return not _only_calls(request)


def _named(event: Event, cwd: str | None) -> Iterator[tuple[str, bool]]:
    if event.kind == "file":
        return ((paths.join(cwd, op.path), True) for op in event.files if op.op in _CHANGES)
    return named_paths(event, cwd)


def _row(event: Event, ref: str, named: list[tuple[str, bool]], width: int, redact: bool) -> Row:
    changed = list(dict.fromkeys(path for path, changes in named if changes))
    if event.kind == "tool_call":
        call = asked(event, ref, width, redact)
        return {**call, "kind": event.kind, "text": call["input"], "changed": changed}
    text = shortened(event.text, width, redact)
    row: Row = {"ref": ref, "kind": event.kind, "time": iso(event.time), "text": text["text"], "cut": text["cut"]}
    if event.kind == "prompt":
        row |= {"form": event.form, "delivered": None if event.status == "logged" else event.status not in NOT_SENT}
    return row | {"changed": changed, "agent": event.agent, "cite": event.cite.as_json()}


def _finished(
    found: Sequence[tuple[float, bytes, Fate]], session: Session, masks: bool
) -> Iterator[tuple[float, bytes]]:
    """The rows with what only the end of their session shows."""
    texts = list({text for _, packed, _ in found for text in _texts(marshal.loads(packed))}) if masks else []
    masked = {text: shown for text, shown in zip(texts, mask_texts(session, texts), strict=True) if text != shown}
    for moment, packed, fate in found:
        row: dict[str, Any] = marshal.loads(packed)
        marks = {"inherited": fate.marks.inherited, "abandoned": fate.marks.abandoned}
        row |= fate.outcome() if row["kind"] == "tool_call" else marks
        if masked:
            row |= {key: masked.get(row[key], row[key]) for key in ("text", "input") if key in row}
            row |= {key: [masked.get(text, text) for text in row[key]] for key in ("targets", "changed") if key in row}
        yield moment, marshal.dumps(row)


def _texts(row: Row) -> list[str]:
    return [row["text"], *row["changed"], *row.get("targets", ())]
