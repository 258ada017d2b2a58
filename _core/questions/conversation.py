"""What was said and done in these sessions? Whole conversations, arranged for reading."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from ..base.text import count
from ..model.answer import Answer, Row
from ..model.scope import Page, Scope
from ..model.stores import Session
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from ..sessions.stored_images import stored_images
from .briefing import Briefing
from .conversation_entries import SHOWN_KINDS, Entries
from .fields import Arg, Refs, checked
from .outcome import outcome
from .question import question
from .read_session import briefed
from .redaction import redacted

_OTHER_NAMES = {
    "prompts": "prompt", "user": "prompt", "human": "prompt", "reply": "assistant", "replies": "assistant",
    "tool": "tool_call", "tools": "tool_call", "tool_input": "tool_call", "spilled_output": "spill",
    "agent_prompt": "task",
}  # fmt: skip


class Conversations(NamedTuple):
    refs: Refs = ()
    only: Annotated[Sequence[str], Arg("only events of these kinds", "--only", "A,B", SHOWN_KINDS, _OTHER_NAMES)] = ()
    width: Annotated[int, Arg("characters of each tool's output, from its start and its end; 0 is all")] = 0
    images: Annotated[bool, Arg("embed stored images")] = True


@question(Conversations, limit=None)
def conversations(catalog: Catalog, request: Conversations, page: Page) -> Answer[Row]:
    """One result for each session: its keys, its outcome, and its `entries`. Times select sessions, not events."""
    return _answer(catalog, catalog.select(request.refs), request)


def one_by_one(scope: Scope, request: Conversations) -> Iterator[Answer[Row]]:
    """The answer of `conversations` for each session in scope, newest first, so that only one is in memory.

    The last answer is of the whole scope, and its results have no `entries`.
    """
    request = checked(request)
    with Catalog(scope) as catalog:
        selected = catalog.select(request.refs)
        rows: list[Row] = []
        catalog.summarise(selected)
        for session in catalog.listed(selected):
            catalog.selected = [session]
            answer = _answer(catalog, [session], request)
            rows += without_entries(answer).results
            yield redacted(answer, catalog)
        catalog.selected = selected
        yield redacted(_noted(rows, catalog, request), catalog)


def without_entries(answer: Answer[Row]) -> Answer[Row]:
    return answer._replace(results=[{k: v for k, v in row.items() if k != "entries"} for row in answer.results])


def _answer(catalog: Catalog, sessions: Sequence[Session], request: Conversations) -> Answer[Row]:
    read = dict(catalog.each(partial(_read, request, catalog.scope.redact), sessions))
    rows = [{**session_row(session, catalog.summaries[session.ref]), **read[session]} for session in sessions]
    return _noted(rows, catalog, request)


def _noted(rows: list[Row], catalog: Catalog, request: Conversations) -> Answer[Row]:
    coverage, notes = catalog.coverage(), []
    if request.only:
        notes.append(f"only these kinds of event are shown: {', '.join(request.only)}")
    if images := sum(row["images"] for row in rows):
        notes.append(f"{count(images, 'image')} embedded; nothing in an image is masked, and --no-images embeds none")
    return Answer(rows, len(rows), coverage._replace(notes=[*coverage.notes, *notes]))


def _read(request: Conversations, redact: bool, reading: Reading) -> dict[str, Any]:
    briefing, entries = Briefing(reading, listed=None), Entries(request.only, request.width, redact)
    for event in briefed(reading, briefing):
        entries.see(event, reading.from_other_copy)
    if request.images:
        entries.illustrate(stored_images(reading.session))
    return {**outcome(briefing), "entries": entries.arranged(reading.facts.agents), **entries.totals()}
