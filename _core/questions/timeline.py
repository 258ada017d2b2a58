"""What happened when, across all sessions?"""

import marshal
import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict, get_args

from ..base import paths
from ..base.text import count
from ..base.times import epoch, iso
from ..containers.row_spool import RowSpool
from ..engines.recovery.selector import Selector
from ..engines.risks.activity import named_paths
from ..model.answer import Answer, Row
from ..model.events import NOT_SENT, UNMARKED, Action, Decider, Event
from ..model.rows import shortened
from ..model.scope import Page, Scope
from ..model.stores import Session
from ..model.streamed import MOST_KEPT, rows_of
from ..sessions.catalog import Catalog
from ..sessions.live import with_live_state
from ..sessions.masking import mask_texts
from ..sessions.reading import Reading
from ..sessions.verdicts import SessionEnding
from .calls import Actions, Fate, Fates, Parents, Status, Statuses, Width, asked
from .fields import Arg, Refs
from .question import question

Kind = Literal["prompt", "task", "tool_call", "file", "ending"]
_KINDS = get_args(Kind)
_OTHER_NAMES = {"call": "tool_call", "tool": "tool_call"}
_CHANGES = ("write", "append", "edit", "patch", "delete")


class Stretch(NamedTuple):
    refs: Refs = ()
    kinds: Annotated[Sequence[str], Arg("only these kinds", "--kind", "A,B", _KINDS, _OTHER_NAMES)] = ()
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


_Found = tuple[float, bytes | None, Fate]
"""The time to sort a row by, the row packed unless it cannot be on the page, and what later records add to it."""


@question(Stretch, limit=20)
def timeline(catalog: Catalog, request: Stretch, page: Page) -> Answer[Entry]:
    """Prompts, calls, file changes and endings of all sessions on one clock, sub-agents in their place."""
    sessions = catalog.select(request.refs)
    keep = page.offset + page.limit if page.limit else None
    in_bulk = keep is None or keep > MOST_KEPT
    job = _SessionRows(request, catalog.scope, Parents(catalog, sessions), keep, in_bulk and catalog.scope.redact)
    spool, total, untimed = RowSpool(), 0, 0
    rank = {ref: position for position, ref in enumerate(sorted(session.ref for session in sessions))}
    for session, (rows, number, without_time) in catalog.each(job, sessions):
        spool.add(rows, rank[session.ref])
        total, untimed = total + number, untimed + without_time
    if untimed:
        catalog.notes.append(f"no time is recorded for {count(untimed, 'event')}; each follows the event before it")
    results = rows_of(spool.row, page.cut(spool.in_order(request.order == "newest")))
    return Answer(results, total, catalog.coverage(), page, from_digests=in_bulk)


class _SessionRows:
    """A job for `Catalog.each`. With `masks`, rows are masked as they are made, being too many to hold at once."""

    def __init__(self, request: Stretch, scope: Scope, parents: Parents, keep: int | None, masks: bool) -> None:
        self._request, self._scope, self._parents, self._keep, self._masks = request, scope, parents, keep, masks
        self._selector = Selector.of(request.paths)
        self._sign = -1 if request.order == "newest" else 1
        self._first: list[tuple[float, str]] = []
        """The signed time and the ref of the first rows that this process has found, a page's worth at most."""

    def __call__(self, reading: Reading) -> tuple[list[tuple[float, bytes]], int, int]:
        """The first rows, packed, each with the time to sort it by; how many there are; and how many have no time."""
        ref, statuses, tracker = reading.session.ref, self._request.statuses, SessionEnding(reading)
        self._first = [entry for entry in self._first if entry[1] != ref]  # a session can be read again
        found, untimed = self._gather(reading, tracker)
        at_parent = self._parents.cover(reading)
        found = [
            (moment or reading.facts.started or 0, row, fate)
            for moment, row, fate in found
            if not (at_parent and fate.marks.inherited) and (not statuses or fate.status in statuses)
        ]
        found += self._ending(reading, tracker)
        found.sort(key=itemgetter(0))
        kept = found if self._keep is None else found[-self._keep :] if self._sign < 0 else found[: self._keep]
        if self._keep and self._keep <= MOST_KEPT:
            self._first = sorted([*self._first, *((self._sign * moment, ref) for moment, _, _ in kept)])[: self._keep]
        made = [(moment, row, fate) for moment, row, fate in kept if row]
        rows = list(_finished(made, reading.session, self._masks))
        return rows, len(found), sum(fate in untimed for _, _, fate in found)

    def _gather(self, reading: Reading, tracker: SessionEnding) -> tuple[list[_Found], set[Fate]]:
        """Making a row is the costly part, so one that falls after a full page is only counted."""
        request, scope, fates = self._request, self._scope, Fates()
        last_on_page = self._first[-1][0] if len(self._first) == self._keep else math.inf
        found: list[_Found] = []
        latest: dict[str | None, float] = {}
        untimed: set[Fate] = set()
        for event in reading:
            tracker.see(event)
            if event.time is not None:
                latest[event.agent] = event.time
            if event.kind not in _KINDS and event.kind != "tool_result":
                continue
            fate = fates.see(event)
            if not (_is_wanted(event, request) and scope.covers(event.time)):
                continue
            moment, row = latest.get(event.agent) or latest.get(None, 0), None
            may_be_shown = not moment or self._sign * moment <= last_on_page
            named = list(_named(event, reading.facts.cwd)) if may_be_shown or request.paths else []
            if request.paths and not any(self._selector.wants(path) for path, _ in named):
                continue
            if may_be_shown:
                row = marshal.dumps(_row(event, reading.session.ref, named, request.width, scope.redact))
            found.append((moment, row, fate))
            if event.time is None:
                untimed.add(fate)
        return found, untimed

    def _ending(self, reading: Reading, tracker: SessionEnding) -> Iterator[_Found]:
        request, session, summary = self._request, reading.session, reading.summary
        if _only_calls(request) or request.kinds and "ending" not in request.kinds or summary.empty:
            return
        found = with_live_state(session, tracker.verdict())
        if found["cite"] and self._scope.covers(moment := epoch(found["time"])):
            kept = {key: found[key] for key in ("time", "cite", "ending", "reason")}
            row = {"ref": session.ref, "kind": "ending", "text": found["detail"] or "", "agent": None, **kept}
            yield moment or summary.updated or 0, marshal.dumps(row), Fate(UNMARKED)


def _only_calls(request: Stretch) -> bool:
    return bool(request.actions or request.statuses or request.paths)


def _is_wanted(event: Event, request: Stretch) -> bool:
    if event.kind not in _KINDS or request.kinds and event.kind not in request.kinds:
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
        if row["kind"] == "tool_call":
            row |= fate.outcome()
        elif row["kind"] != "ending":
            row |= {"inherited": fate.marks.inherited, "abandoned": fate.marks.abandoned}
        if masked:
            row |= {key: masked.get(row[key], row[key]) for key in ("text", "input") if key in row}
            row |= {key: [masked.get(text, text) for text in row[key]] for key in ("targets", "changed") if key in row}
        yield moment, marshal.dumps(row)


def _texts(row: Row) -> list[str]:
    return [row["text"], *row.get("changed", ()), *row.get("targets", ())]
