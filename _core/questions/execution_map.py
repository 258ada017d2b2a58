"""What did these sessions do, and when? The data behind every form of the map."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from ..base.errors import Refusal
from ..base.text import count
from ..engines.maps.axis import folded
from ..engines.maps.lanes import Budget, Lanes
from ..model.answer import Answer, Row
from ..model.events import Agent
from ..model.scope import Page
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .fields import Arg
from .question import question

PAGE = Budget(spans=2000, lanes=200)
DIAGRAM = Budget(spans=100, lanes=12)  # Mermaid refuses a text of more than 50,000 characters
ALIGNMENTS = ("start", "clock")
MOST_SESSIONS = 12


class Drawing(NamedTuple):
    refs: Annotated[Sequence[str], Arg("the sessions", "REF")]
    mermaid: Annotated[bool, Arg("print it as a Mermaid sequence diagram")] = False
    fold: Annotated[
        int | None, Arg("fold idle gaps this long; 0 folds none (default: by length)", metavar="SECONDS")
    ] = None
    align: Annotated[str, Arg("line sessions up at their starts, or by the clock", choices=ALIGNMENTS)] = "start"


@question(Drawing, limit=None)
def execution_map(catalog: Catalog, request: Drawing, page: Page) -> Answer:
    """One result for each session. They share the budget, and with `align` "clock" one axis."""
    (refs, mermaid, fold, align), scope = request, catalog.scope
    budget = DIAGRAM if mermaid else PAGE
    sessions = catalog.select(refs)
    if len(sessions) > MOST_SESSIONS:
        raise Refusal(f"a map compares at most {MOST_SESSIONS} sessions, and {len(sessions)} were given; name fewer")
    agents = dict(catalog.each(_agents, sessions, "outline"))
    rows = []
    for session in sessions:
        share = Budget(max(budget.spans // len(sessions), 1), max(budget.lanes // len(sessions), 1))
        reading = catalog.reading(session)
        row: Row = {**session_row(session, catalog.summaries[session.ref])}
        rows.append(row | Lanes(reading, agents[session], scope, share).read(row["forked_from"]))
        catalog.report(reading.problems)
    for row in rows:
        row["axis"] = folded((s for r in (rows if align == "clock" else [row]) for s in spans_of(r)), fold)
        catalog.notes += (f"{row['ref']}: {note}" for note in caveats(row))
    return Answer(rows, len(rows), catalog.coverage(), extra={"align": align})


def _agents(reading: Reading) -> dict[str, Agent]:
    for _ in reading:
        pass
    return reading.facts.agents


def spans_of(row: Row) -> Iterator[Row]:
    return (span for lane in row["lanes"] for span in lane["spans"])


def caveats(row: Row) -> Iterator[str]:
    """What a session's map merged, or could not place."""
    merged = row["merged"]
    if merged["blocks"]:
        yield (
            f"{count(merged['steps'], 'step')} are merged into {count(merged['blocks'], 'block')}; "
            "--since and --until map a shorter stretch in full"
        )
    if merged["subagents"]:
        yield f"the last lane is shared by {count(merged['subagents'], 'sub-agent')}"
    if untimed := sum(span["count"] for span in spans_of(row) if not span["start"] and not span["end"]):
        yield f"no time is recorded for {count(untimed, 'step')}, shown in order and off the axis"
