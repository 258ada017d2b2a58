"""Making one part of a session's digest, in one reading. This is the side of the work that runs in workers."""

import marshal
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import filterfalse
from typing import Any, NamedTuple

from ..adapters import adapter_of
from ..adapters.kit.context import Depth
from ..base.bytescan import places
from ..base.secrets import spans
from ..containers import fs
from ..containers.streams import may_pass
from ..model.answer import Row
from ..model.events import NOT_SENT, OTHER_SESSION, UNMARKED, Event, Marks, Usage
from ..model.evidence import Problem
from ..model.rows import where
from ..model.stores import Session
from ..model.summary import Summary
from .cache import Owners, Part
from .masking import mask_texts
from .parts import Prompt, Step, Tally, id_checksum, pack, tokens_sent, total
from .reading import Reading, is_typed, read_steadily
from .verdicts import SessionEnding

Hide = Callable[[str], str]

_DEPTHS: dict[Part, Depth] = {"ending": "ending", "requests": "requests", "event_ids": "requests"}


class Made(NamedTuple):
    root: str | None
    """Not looked for by the part "misfiled"."""
    misfiled: Owners | None
    """None if it was not looked for."""
    value: bytes
    """Packed: whether anything in it was masked, the summary, the problems, and the fields of the part itself."""
    storable: bool
    """False if it holds a secret, or was read with a fault that may pass."""


def make(part: Part, skim: bool, redact: bool, session: Session) -> Made:
    if part == "root":
        return read_steadily(_root, lambda: Reading(session, "outline", True))[0]
    if part == "misfiled":
        return _misfiled(Reading(session, "outline", True))
    depth = _DEPTHS.get(part, "outline")
    return read_steadily(lambda reading: _digest(part, redact, reading), lambda: Reading(session, depth, skim))[0]


def _root(reading: Reading) -> Made:
    root = next((event.id for event in reading if event.kind == "prompt" and event.id), None)
    return Made(root, None, b"", not reading.met_passing_fault())


def _misfiled(reading: Reading) -> Made:
    if any(map(_may_name_others, (reading.session, *reading.session.copies))):
        deque(reading, maxlen=0)
    return Made(None, _owners(reading), b"", not reading.met_passing_fault())


def _may_name_others(copy: Session) -> bool:
    name = f'{adapter_of(copy.store.harness).misfiles_by}"'[-5:]
    needle, own = name.encode(), f'{name}:"{copy.id}"'.encode("utf-8", "replace")

    def names_another(data: bytes) -> bool:
        first = next(filterfalse(partial(data.startswith, own), places(data, needle)), len(data))
        return first + len(own) <= len(data)  # one that is cut off is whole in the next piece

    return may_pass(fs.stored(copy.path), names_another)


def _owners(reading: Reading) -> Owners:
    misfiled = reading.facts.misfiled if adapter_of(reading.session.store.harness).misfiles_by else {}
    return {id: (reading.summary.path, offsets) for id, offsets in misfiled.items()}


class _Gathered:
    """What a digest is made from. It keeps few whole events, since a citation holds on to its record's bytes."""

    def __init__(self, reading: Reading, part: Part) -> None:
        self.said: list[Event] = []
        """Prompts and titles."""
        self.requests: dict[str | int, tuple[Usage, float | None, str | None, Marks]] = {}
        self.steps: list[tuple[str, float | None, Marks, bool]] = []
        self.turns: dict[Marks, str] = {}
        self.ending = SessionEnding(reading)
        for position, event in enumerate(reading):
            if part == "ending":
                self.ending.see(event)
            if event.id and event.marks is not UNMARKED:
                self.turns.setdefault(event.marks, event.id)
            if part == "event_ids" and event.id and event.agent is None:
                self.steps.append((event.id, event.time, event.marks, is_typed(event)))
            if part == "prompts" and event.kind in ("prompt", "title") and event.status != OTHER_SESSION:
                self.said.append(event)
            elif part == "requests" and event.usage is not None:
                self.requests[event.id or position] = event.usage, event.time, event.id, event.marks


def _digest(part: Part, redact: bool, reading: Reading) -> Made:
    gathered = _Gathered(reading, part)
    summary = reading.summary
    ending = gathered.ending.verdict() if part == "ending" else None
    texts = [text for text in _texts(summary, reading.problems, ending, gathered.said) if text]
    masks = {
        text: masked for text, masked in zip(texts, mask_texts(reading.session, texts), strict=True) if masked != text
    }

    def hide(text: str) -> str:
        return masks.get(text, text) if redact else text

    fields: tuple[Any, ...] = ()
    if ending:
        fields = ending["ending"], marshal.dumps(_hidden(ending, hide) if masks else ending)
    elif part == "prompts":
        fields = _prompts(gathered, hide)
    elif part == "requests":
        fields = _requests(gathered, reading.facts.model_costs)
    elif part == "event_ids":
        steps = [Step(id, time, marks.inherited, typed) for id, time, marks, typed in gathered.steps]
        fields = reading.facts.created, pack(steps)
    head: Any = tuple(summary), [tuple(problem) for problem in reading.problems]
    if masks:
        head = _hidden(head, hide)
    value = marshal.dumps((bool(masks), *head, fields))
    models = {usage.model for usage, *_ in gathered.requests.values()} | reading.facts.model_costs.keys()
    in_the_clear = bool(masks) and not redact or _has_secret_in_a_name(summary, models)
    root = adapter_of(reading.session.store.harness).root(reading.session) or summary.root
    return Made(root, _owners(reading), value, not in_the_clear and not reading.met_passing_fault())


def _texts(summary: Summary, problems: list[Problem], ending: Row | None, said: list[Event]) -> Iterator[str | None]:
    """Every text of a digest that can quote the conversation."""
    yield from (summary.title, summary.goal, *summary.titles_for.values())
    yield from (problem.problem for problem in problems)
    yield from (event.text for event in said)
    if ending:
        yield from (ending["reason"], ending["detail"])
        yield from (quote["text"] for quote in (ending["last_prompt"], ending["last_reply"]) if quote)


def _hidden(value: Any, hide: Hide) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item, hide) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_hidden(item, hide) for item in value)
    return hide(value) if isinstance(value, str) else value


def _has_secret_in_a_name(summary: Summary, models: Iterable[str | None]) -> bool:
    """A masked folder or model would match no filter, so such a session is not stored at all."""
    return any(map(_holds_secret, filter(None, (summary.cwd, summary.branch, summary.model, summary.version, *models))))


@lru_cache(maxsize=1024)
def _holds_secret(name: str) -> bool:
    return bool(spans(name))


def _prompts(gathered: _Gathered, hide: Hide) -> tuple[Any, ...]:
    prompts = [event for event in gathered.said if event.kind == "prompt"]
    if all(event.time is not None for event in prompts):
        prompts.sort(key=lambda event: event.time or 0)
    rows = [
        Prompt(
            where=where(event),
            text=hide(event.text),
            time=event.time,
            cite=event.cite.as_json(),
            form=event.form,
            id=event.id,
            turn=gathered.turns.get(event.marks),
            inherited=event.marks.inherited,
            abandoned=event.marks.abandoned,
            delivered=None if event.status == "logged" else event.status not in NOT_SENT,
            why=event.why,
        )
        for event in (*prompts, *(event for event in gathered.said if event.kind == "title"))
    ]
    heads = [(event.time, event.form) for event in prompts]
    return heads, any(event.marks.inherited for event in prompts), pack(rows)


def _requests(gathered: _Gathered, model_costs: dict[str, float]) -> tuple[Any, ...]:
    rows = []
    by_model: dict[tuple[str | None, bool], list[tuple[Any, ...]]] = defaultdict(list)
    for usage, time, id, marks in gathered.requests.values():
        rows.append((tuple(usage), time, id, None if id else gathered.turns.get(marks), marks.inherited))
        by_model[usage.model, time is None].append((*usage, time, tokens_sent(usage)))
    checksums = array("I", sorted(id_checksum(id) for id in gathered.requests if isinstance(id, str)))
    sums = [tuple(_summed(requests)) for requests in by_model.values()]
    return len(rows), any(row[-1] for row in rows), sums, model_costs, checksums.tobytes(), pack(rows)


def _summed(requests: list[tuple[Any, ...]]) -> Tally:
    *amounts, models, hourly, _, times, sent = zip(*requests, strict=True)
    first, last = (None, None) if times[0] is None else (min(times), max(times))
    return Tally._make((*map(total, amounts), models[0], total(hourly), first, last, len(requests), max(sent)))
