"""How did each session end?"""

import marshal
from collections import Counter
from collections.abc import Sequence

from _core.answer import Answer, Row
from _core.catalog import Catalog
from _core.containers.reader import Reader
from _core.endings import ENDINGS, EndingTracker
from _core.errors import Refusal
from _core.events import Event
from _core.reading import Reading
from _core.scope import EVERYTHING, Page, Scope
from _core.stores import Session
from _core.summary import session_row
from _core.text import clip
from _core.times import iso

_EXCHANGE_WIDTH = 300
_LIVE_REASONS = {
    "running": "a live process is working on it",
    "awaiting_user": "a live process is waiting for the person",
}


def triage(scope: Scope, page: Page = EVERYTHING, refs: Sequence[str] = (), endings: Sequence[str] = ()) -> Answer:
    if unknown := [ending for ending in endings if ending not in (*ENDINGS, "unfinished")]:
        raise Refusal(f"there is no ending {unknown[0]!r}; choose from: {', '.join(ENDINGS)}, unfinished")
    wanted = {*endings, *(set(ENDINGS) - {"done"} if "unfinished" in endings else ())}
    catalog = Catalog(scope)
    selected = catalog.select(refs)
    stored = _stored(catalog, selected)
    sessions = selected if refs else catalog.listed(selected)
    states = _states(sessions, stored)
    counts = Counter(states.values())
    sessions = [session for session in sessions if not wanted or states[session.ref] in wanted]
    rows = [
        session_row(s, catalog.summaries[s.ref]) | _as_now(marshal.loads(stored[s.ref][1]), states[s.ref])
        for s in page.cut(sessions)
    ]
    extra = {"counts": {ending: counts[ending] for ending in ENDINGS if counts[ending]}}
    return Answer(rows, len(sessions), catalog.coverage(), page, extra)


def endings_of(catalog: Catalog, sessions: Sequence[Session]) -> dict[str, str]:
    """The ending alone of each session, by ref."""
    return _states(sessions, _stored(catalog, sessions))


def _states(sessions: Sequence[Session], stored: dict[str, tuple[str, bytes]]) -> dict[str, str]:
    return {s.ref: _ending_now(s, stored[s.ref][0]) for s in sessions}


def _stored(catalog: Catalog, sessions: Sequence[Session]) -> dict[str, tuple[str, bytes]]:
    return catalog.run_cached("endings", _ending, sessions, "ending")


def _ending(reading: Reading) -> tuple[str, bytes]:
    """The ending, and all of its keys packed: there can be very many sessions, and few are shown."""
    tracker, last = EndingTracker(), None
    for event in reading:
        if not reading.from_other_copy:
            tracker.see(event)
            last = event if event.kind == "prompt" else last
    row = verdict(tracker, reading, last)
    return row["ending"], marshal.dumps(row)


def verdict(tracker: EndingTracker, reading: Reading, fallback: Event | None = None) -> Row:
    """The ending's keys, once the reading is over. `fallback` is cited where no event decides."""
    ending, reason, event = tracker.final
    if reading.session.gone:
        ending, reason = "unknown", "the transcript is gone"
    elif ending == "done" and event and _unread_after(event, reading):
        ending, reason = "unknown", "the last readable record is a reply, but what follows it could not be read"
    event = event or fallback
    return {
        "ending": ending,
        "reason": reason,
        "detail": clip(event.text, _EXCHANGE_WIDTH) or None
        if event and event.kind not in ("prompt", "assistant")
        else None,
        "time": iso(event.time) if event else None,
        "cite": event.cite.as_json() if event else None,
        "last_prompt": _quote(tracker.last_prompt),
        "last_reply": _quote(tracker.last_reply),
    }


def _unread_after(event: Event, reading: Reading) -> bool:
    """Lost bytes after a finished turn may have held the next one."""
    cite = event.cite
    return any(
        problem.gap and problem.path == cite.path and problem.offset is not None and problem.offset > cite.offset
        and problem.code in ("damaged", "tail", "limit") and "NUL" not in problem.problem
        for problem in reading.problems
    )  # fmt: skip


def _quote(event: Event | None) -> Row | None:
    if event is None:
        return None
    return {"text": clip(event.text, _EXCHANGE_WIDTH), "time": iso(event.time), "cite": event.cite.as_json()}


def with_live_state(session: Session, stored: Row) -> Row:
    return _as_now(stored, _ending_now(session, stored["ending"]))


def _ending_now(session: Session, ending: str) -> str:
    """The stored bytes cannot tell a killed session from one that is still going; a live process can."""
    live = None if ending == "done" else session.adapter.live(session, Reader(session.adapter.tables))
    return live or ending


def _as_now(stored: Row, ending: str) -> Row:
    if ending == stored["ending"]:
        return stored
    return {**stored, "ending": ending, "reason": f"{_LIVE_REASONS[ending]}; {stored['reason']}"}
