"""What did the person type? Prompts are chosen and ordered by their times and kinds, and unpacked only to be shown."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Annotated, Any, NamedTuple, TypedDict, get_args

from ..base.text import count
from ..base.times import iso, local
from ..model.answer import Answer
from ..model.events import Form
from ..model.scope import Page
from ..model.stores import Session
from ..model.streamed import rows_of
from ..sessions.catalog import Catalog
from ..sessions.parts import Prompt, Prompts
from .fields import Arg, Refs
from .question import question

FORMS: tuple[str, ...] = get_args(Form)
ORDERS = ("oldest", "newest")
GROUPS = ("session", "project", "day")
_PAGE_CHARACTERS = 20_000
_SESSIONS_UNPACKED = 32


class Selection(NamedTuple):
    refs: Refs = ()
    kinds: Annotated[Sequence[str], Arg("only these kinds", "--kind", "A,B", FORMS)] = ()
    order: Annotated[str, Arg("which come first", choices=ORDERS)] = "oldest"
    count: Annotated[int, Arg("only the first N in that order; 0 is all")] = 0  # type: ignore[assignment]
    group_by: Annotated[str, Arg("how to group them", "--group-by --by", "GROUP", GROUPS)] = "session"


class PromptRow(TypedDict):
    ref: str
    index: int
    """From 1, in the order typed. No filter or page changes it."""
    kind: Form | None
    text: str
    time: str | None
    inherited: bool
    abandoned: bool
    delivered: bool | None
    why: str | None
    cwd: str | None
    transcript_gone: bool
    cite: dict[str, Any]
    group: str


Entry = tuple[float, Session, int, float | None]
"""A time to sort a prompt by, its session, its position there, and its own time."""


@question(Selection, limit=50)
def extract_prompts(catalog: Catalog, selection: Selection, page: Page) -> Answer[PromptRow]:
    """What the person typed, verbatim and cited, without anything that a harness or an agent wrote."""
    catalog.cannot_hold.add("clipped")
    sessions = catalog.select(selection.refs)
    found, summaries = catalog.prompts(sessions), catalog.summaries
    # a fork begins when its parent does, and goes after it
    sessions = sorted(sessions, key=lambda s: (summaries[s.ref].started or 0, summaries[s.ref].inherited, s.ref))
    admitted = list(_entries(sessions, found, selection, catalog))
    entries = _arranged(admitted, selection, catalog)
    if len(admitted) > len(entries):
        kept = f"{len(entries):,} of {count(len(admitted), 'prompt')}"
        catalog.notes.append(f"--count kept the {selection.order} {kept}")
    unpacked = lru_cache(_SESSIONS_UNPACKED)(lambda ref: found[ref].unpacked())

    def row(entry: Entry) -> PromptRow:
        _, session, position, _ = entry
        prompt: Prompt = unpacked(session.ref)[position]
        return {
            "ref": session.ref,
            "index": position + 1,
            "kind": prompt.form,
            "text": prompt.text,
            "time": iso(prompt.time),
            "inherited": prompt.inherited,
            "abandoned": prompt.abandoned,
            "delivered": prompt.delivered,
            "why": prompt.why,
            "cwd": summaries[session.ref].cwd,
            "transcript_gone": session.gone,
            "cite": prompt.cite,
            "group": _group(entry, selection.group_by, catalog),
        }

    shown = page.cut(entries)
    titles = {ref: summaries[ref].shown_title for ref in dict.fromkeys(session.ref for _, session, _, _ in shown)}
    extra = {"group_by": selection.group_by, "order": selection.order, "titles": titles}
    coverage = catalog.coverage()
    return Answer(rows_of(row, shown), len(entries), coverage, page, extra, from_digests=True)


def within_reach(answer: Answer[PromptRow]) -> Answer[PromptRow]:
    """A page that ends early when its prompts are long. None is shortened, and the first is always there."""
    sizes = accumulate(len(row["text"]) for row in answer.results)
    return answer._replace(results=answer.results[: max(sum(size <= _PAGE_CHARACTERS for size in sizes), 1)])


def _entries(
    sessions: list[Session], found: Mapping[str, Prompts], selection: Selection, catalog: Catalog
) -> Iterator[Entry]:
    """The prompts that are asked for, session by session. One without a time sorts with the one before it."""
    copies, kinds, covers = _copies(sessions, found, catalog), selection.kinds, catalog.scope.covers
    if number := sum(map(len, copies.values())):
        catalog.notes.append(f"{count(number, 'prompt')} that forks copied are given once, at the parent")
    for session in sessions:
        moment, left_out = catalog.summaries[session.ref].started or 0, copies.get(session, ())
        for position, (time, form) in enumerate(found[session.ref].heads):
            moment = time or moment
            if position not in left_out and (not kinds or form in kinds) and covers(time):
                yield moment, session, position, time


def _copies(sessions: list[Session], found: Mapping[str, Prompts], catalog: Catalog) -> dict[Session, set[int]]:
    """For each fork, the positions of the prompts that it copied and whose originals are among these sessions."""
    summaries = catalog.summaries
    forks = [session for session in sessions if found[session.ref].marked or found[session.ref].copied]
    if not forks:
        return {}
    parents = {summaries[fork.ref].forked_from for fork in forks}
    roots = {summaries[fork.ref].root for fork in forks} - {None}
    times = {time for fork in forks for time, _ in found[fork.ref].heads}
    originals: set[int] = set()
    for session in sessions:
        stored = found[session.ref]
        if session.id in parents or summaries[session.ref].root in roots or any(t in times for t, _ in stored.heads):
            own = (prompt for prompt in stored.unpacked() if not prompt.inherited)
            originals.update(key for prompt in own for key in _keys(session, prompt, session.id))
    return {
        fork: {
            position
            for position, prompt in enumerate(found[fork.ref].unpacked())
            if prompt.inherited and not originals.isdisjoint(_keys(fork, prompt, summaries[fork.ref].forked_from))
        }
        for fork in forks
    }


def _keys(session: Session, prompt: Prompt, origin: str | None) -> list[int]:
    """A copy shares one of these with its original: its id, its time and text, or its first session and text."""
    harness = session.store.harness.name
    keys = [hash((harness, prompt.time, prompt.text)), hash((harness, origin, prompt.text))]
    return [*keys, hash((harness, prompt.id))] if prompt.id else keys


def _arranged(entries: list[Entry], selection: Selection, catalog: Catalog) -> list[Entry]:
    """`entries` are by session, each in its own order. Groups follow the same direction as the prompts in them."""
    newest, by_session = selection.order == "newest", selection.group_by == "session"
    if selection.count or not by_session:
        by_time = sorted(entries, key=lambda entry: entry[0])
        if selection.count:
            by_time = by_time[-selection.count :] if newest else by_time[: selection.count]
        kept = set(by_time) if by_session else ()
        entries = [entry for entry in entries if entry in kept] if by_session else by_time
    if newest:
        entries = entries[::-1]
    if by_session:
        return entries
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(_group(entry, selection.group_by, catalog), []).append(entry)
    return [entry for group in groups.values() for entry in group]


def _group(entry: Entry, group_by: str, catalog: Catalog) -> str:
    _, session, _, time = entry
    if group_by == "day":
        return "unknown day" if time is None else local(time, "%Y-%m-%d")
    return session.ref if group_by == "session" else catalog.summaries[session.ref].cwd or "unknown project"
