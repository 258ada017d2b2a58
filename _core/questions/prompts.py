"""What did the person type?"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, NamedTuple, get_args

from ..base.text import count
from ..base.times import iso, local
from ..model.answer import Answer, Row
from ..model.events import NOT_SENT, Form
from ..model.scope import Page
from ..model.stores import Session
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .fields import Arg, Refs
from .question import question

FORMS: tuple[str, ...] = get_args(Form)
ORDERS = ("oldest", "newest")
GROUPS = ("session", "project", "day")
_PAGE_CHARACTERS = 20_000


class Selection(NamedTuple):
    refs: Refs = ()
    kinds: Annotated[Sequence[str], Arg("only these kinds", "--kind", "A,B", FORMS)] = ()
    order: Annotated[str, Arg("which come first", choices=ORDERS)] = "oldest"
    count: Annotated[int, Arg("only the first N in that order; 0 is all")] = 0  # type: ignore[assignment]
    group_by: Annotated[str, Arg("how to group them", "--group-by --by", "GROUP", GROUPS)] = "session"


class Prompt(NamedTuple):
    time: float | None
    id: str | None
    row: Row


@question(Selection, limit=50)
def extract_prompts(catalog: Catalog, selection: Selection, page: Page) -> Answer:
    """What the person typed, verbatim and cited, without anything that a harness or an agent wrote."""
    scope = catalog.scope
    sessions = catalog.select(selection.refs)
    found = catalog.run(session_prompts, sessions, "prompts")
    sessions.sort(key=lambda session: (catalog.summaries[session.ref].started or 0, session.ref))
    timed = [
        (moment, row)
        for moment, row in _once_each(sessions, found, catalog)
        if (not selection.kinds or row["kind"] in selection.kinds) and (row["time"] is None or scope.covers(moment))
    ]
    rows = _arranged(timed, selection)
    if selection.count and len(timed) > len(rows):
        catalog.notes.append(f"--count kept the {selection.order} {len(rows):,} of {count(len(timed), 'prompt')}")
    shown = page.cut(rows)
    titles = {ref: catalog.summaries[ref].shown_title for ref in dict.fromkeys(row["ref"] for row in shown)}
    extra = {"group_by": selection.group_by, "order": selection.order, "titles": titles}
    return Answer(shown, len(rows), catalog.coverage(needs_sessions=True), page, extra)


def within_reach(answer: Answer) -> Answer:
    """A page that ends early when its prompts are long. None is shortened, and the first is always there."""
    sizes = accumulate(len(row["text"]) for row in answer.results)
    return answer._replace(results=answer.results[: max(sum(size <= _PAGE_CHARACTERS for size in sizes), 1)])


def session_prompts(reading: Reading) -> list[Prompt]:
    """A session's prompts in the order typed. `index` numbers them from 1, and no filter or page changes it."""
    events = []
    for event in reading:
        if event.kind == "prompt":
            events.append((event, event.cite.as_json()))
    if all(event.time is not None for event, _ in events):
        events.sort(key=lambda pair: pair[0].time or 0)
    return [
        Prompt(
            event.time,
            event.id,
            {
                "ref": reading.session.ref,
                "index": index,
                "kind": event.form,
                "text": event.text,
                "time": iso(event.time),
                "inherited": event.marks.inherited,
                "abandoned": event.marks.abandoned,
                "delivered": None if event.status == "logged" else event.status not in NOT_SENT,
                "why": event.why,
                "cwd": reading.facts.cwd,
                "transcript_gone": reading.session.gone,
                "cite": cite,
            },
        )
        for index, (event, cite) in enumerate(events, 1)
    ]


def _once_each(sessions: list[Session], found: dict[str, list[Prompt]], catalog: Catalog) -> list[tuple[float, Row]]:
    """Each prompt with a time to sort it by. A fork's copy is dropped only if the original is among them."""
    originals = {
        (session.store.harness.name, key)
        for session in sessions
        for prompt in found[session.ref]
        if not prompt.row["inherited"]
        for key in (prompt.id, (prompt.time, prompt.row["text"]), (session.id, prompt.row["text"]))
        if key
    } if any(catalog.summaries[session.ref].inherited for session in sessions) else set()  # fmt: skip
    kept, copies = [], 0
    for session in sessions:
        harness, summary = session.store.harness.name, catalog.summaries[session.ref]
        moment = summary.started or 0
        for prompt in found.pop(session.ref):
            moment = prompt.time or moment
            text = prompt.row["text"]
            keys = (prompt.id, (prompt.time, text), (summary.forked_from, text))
            if prompt.row["inherited"] and any((harness, key) in originals for key in keys):
                copies += 1
            else:
                kept.append((moment, prompt.row))
    if copies:
        catalog.notes.append(f"{count(copies, 'prompt')} that forks copied are given once, at the parent")
    return kept


def _arranged(timed: list[tuple[float, Row]], selection: Selection) -> list[Row]:
    """`timed` is by session, each in its own order. Groups follow the same direction as the prompts in them."""
    newest = selection.order == "newest"
    positions = list(range(len(timed)))
    if selection.count or selection.group_by != "session":
        positions.sort(key=lambda position: timed[position][0])
    if selection.count:
        positions = positions[-selection.count :] if newest else positions[: selection.count]
    if selection.group_by == "session":
        positions.sort()
    groups: dict[str, list[Row]] = {}
    for position in reversed(positions) if newest else positions:
        row = timed[position][1]
        row["group"] = _group(row, selection.group_by)
        groups.setdefault(row["group"], []).append(row)
    return [row for rows in groups.values() for row in rows]


def _group(row: Row, group_by: str) -> str:
    if group_by == "day":
        return local(row["time"], "%Y-%m-%d") if row["time"] else "unknown day"
    return str(row["ref"] if group_by == "session" else row["cwd"] or "unknown project")
