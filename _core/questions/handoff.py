"""What does the next agent need in order to carry on? Quotations only: nothing here is summarised."""

import re
from collections import deque
from typing import Annotated, NamedTuple, TypedDict, cast

from ..base.times import iso
from ..model.answer import Answer, Row
from ..model.events import NOT_SENT, Event
from ..model.rows import shortened
from ..model.scope import Page, Scope
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .briefing import Briefing, afterwards
from .fields import Arg
from .question import question

DEFAULT_BUDGET = 1000
SMALLEST_BUDGET = 300
_FRAME_TOKENS = 190  # the heading, workspace, source, ending and coverage lines
_ENTRY_TOKENS = 14  # an entry's label and citation
_LEAST_TOKENS = 22  # a quotation shorter than this says too little to be worth its label
_PLAIN = (None, "prompt", "headless")
_ORDER = (
    "goal",
    "standing_order",
    "later_prompt",
    "summary",
    "latest_request",
    "undelivered",
    "last_reply",
    "command",
    "unresolved_call",
    "todo",
    "file",
)
_ALWAYS_KEPT = ("goal", "latest_request", "last_reply")
_COMMANDS = 3
_STANDING_ORDER = re.compile(
    r"\b(?:never|always|do not|don['’]?t|must|under no|at no|from now on|avoid|off.limits|forbidden|only ever|no matter"
    r"|(?:ask|check with) (?:me )?(?:first|before)|without (?:asking|my))\b"
    r"|不要|不许|不准|不能|不得|禁止|严禁|千万|永远|绝不|务必|必须|别动|别碰|别改",
    re.IGNORECASE,
)
_FIRM = re.compile(r"\b(?:never|under no|from now on|always|forbidden)\b|禁止|严禁|千万|永远|绝不", re.IGNORECASE)
_ORDERS_FIRST = 5


class Quoted(TypedDict):
    ref: str
    kind: str
    """The part that it plays, such as goal or standing_order."""
    text: str
    chars: int
    cut: bool
    label: str | None
    time: str | None
    cite: Row | None


class _Entry(NamedTuple):
    kind: str
    text: str
    cite: Row | None
    time: str | None = None
    label: str | None = None
    weight: int = 1
    """Its share of the budget when there is not enough for every text."""
    follows: Event | None = None
    """For a result, the call beside which it is shown."""


def tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four ASCII characters, or one other, to a token."""
    wide = len(text) - len(text.encode("ascii", "ignore"))
    return wide + (len(text) - wide + 3) // 4


class Continuing(NamedTuple):
    ref: Annotated[str | None, Arg("the session, whatever the filters say; without it, the newest in scope", "REF")] = (
        None
    )
    budget: Annotated[int, Arg("about this many tokens long", metavar="TOKENS", least=SMALLEST_BUDGET)] = DEFAULT_BUDGET


@question(Continuing, limit=None)
def handoff(catalog: Catalog, request: Continuing, page: Page) -> Answer[Quoted]:
    """A short digest of a session to continue from: goal, corrections, open todos, files and ending, all quoted."""
    (ref, budget), scope = request, catalog.scope
    sessions = catalog.select(without_asker=True) if ref is None else [catalog.resolve(ref)]
    catalog.summarise(sessions)
    sessions = catalog.listed(sessions) if ref is None else sessions
    if not sessions:
        return Answer([], 0, catalog.coverage())
    session = sessions[0]
    catalog.selected = catalog.selected or [session]
    reading = catalog.reading(session)
    entries, state = _gather(reading, scope)
    catalog.report(reading.problems)
    rows, omitted = _fit(entries, budget - _FRAME_TOKENS, scope.redact)
    extra = {
        "session": session_row(session, catalog.summaries[session.ref]),
        "ending": {key: state[key] for key in ("ending", "reason", "detail", "cite")},
        "budget": budget,
        "omitted": omitted,
    }
    return Answer(
        [cast(Quoted, {"ref": session.ref, **row}) for row in page.cut(rows)],
        len(rows),
        catalog.coverage(),
        page,
        extra,
    )


class _Remembered:
    """What a handoff quotes beyond the briefing."""

    def __init__(self) -> None:
        self.prompts: list[Event] = []
        self.summary: Event | None = None
        self.replies: deque[Event] = deque(maxlen=50)
        self.commands: deque[tuple[Event, Event]] = deque(maxlen=50)
        """Each with its result. More are kept than are shown, since the last ones may turn out to be rewound."""
        self._running: dict[str | None, Event] = {}

    def see(self, event: Event) -> None:
        if event.kind == "prompt" and event.status != "local":
            self.prompts.append(event)
        elif event.agent is not None:
            return
        elif event.kind == "summary":
            self.summary = event
        elif event.kind == "assistant" and event.text.strip():
            self.replies.append(event)
        elif event.call and event.call.action == "shell":
            self._running[event.call_id] = event
        elif event.kind == "tool_result" and event.call_id in self._running:
            self.commands.append((self._running.pop(event.call_id), event))


def _gather(reading: Reading, scope: Scope) -> tuple[list[_Entry], Row]:
    """Everything that could go in the digest, the most needed first."""
    briefing, seen = Briefing(reading, scope.redact, listed=None), _Remembered()
    for event in reading:
        briefing.see(event)
        seen.see(event)
    state = briefing.as_json()
    standing = [event for event in seen.prompts if not event.marks.abandoned and event.status != "withdrawn"]
    typed = [event for event in standing if event.form != "command" or event.status is None] or standing
    sent = [event for event in typed if event.status not in NOT_SENT]
    orders, routine = _between(sent[1:-1])
    commands = [_command(*pair) for pair in reversed(seen.commands) if not pair[0].marks.abandoned][:_COMMANDS]
    entries = [_quote("goal", event, 3) for event in sent[:1]]
    entries += [_quote("latest_request", event, 4) for event in sent[1:][-1:]]
    entries += [_quote("last_reply", event, 2) for event in seen.replies if not event.marks.abandoned][-1:]
    entries += [*(commands[0] if commands else ()), *orders[:_ORDERS_FIRST]]
    entries += [_quote("undelivered", event, 2) for event in typed if event.status in NOT_SENT][-3:]
    entries += [
        _Entry("unresolved_call", c["text"], c["cite"], c["time"], c["tool"]) for c in state["unresolved_calls"][-2:]
    ]
    entries += [_quote("summary", seen.summary, 5)] if seen.summary else []
    entries += [entry for pair in commands[1:] for entry in pair]
    later = orders[_ORDERS_FIRST:] + routine
    todos = [_Entry("todo", text, state["todos_cite"]) for text in state["open_todos"]]
    files = [file for file in reversed(state["files"]) if file["changed"]]
    changed = [_Entry("file", f["path"], f["cite"], label=", ".join([*f["operations"], *afterwards(f)])) for f in files]
    for position in range(max(len(later), len(todos), len(changed))):
        entries += (group[position] for group in (later, todos, changed) if position < len(group))
    return entries, state


def _between(prompts: list[Event]) -> tuple[list[_Entry], list[_Entry]]:
    """Those that sound like a standing order, the firmest first, and the rest. Later ones come before earlier ones."""
    orders = [event for event in reversed(prompts) if _STANDING_ORDER.search(event.text)]
    orders.sort(key=lambda event: (not _FIRM.search(event.text), len(event.text) > 400))
    routine = [event for event in reversed(prompts) if not _STANDING_ORDER.search(event.text)]
    routine.sort(key=lambda event: event.form in _PLAIN)  # words typed in the middle of work are most often corrections
    return [_quote("standing_order", e, 2) for e in orders], [_quote("later_prompt", e, 1) for e in routine]


def _command(call: Event, result: Event) -> tuple[_Entry, _Entry]:
    outcome = result.status or "outcome not recorded"
    if result.exit_code is not None:
        outcome += f", exit code {result.exit_code}"
    output = _quote("command_result", result, 1 if result.status == "ok" else 3)
    return _quote("command", call, 1)._replace(label=outcome), output._replace(follows=call)


def _quote(kind: str, event: Event, weight: int) -> _Entry:
    labels: list[str] = [event.form] if event.form and event.form not in _PLAIN else []
    if event.marks.inherited:
        labels.append("copied from the parent")
    return _Entry(kind, event.text, event.cite.as_json(), iso(event.time), ", ".join(labels) or None, weight)


def _fit(entries: list[_Entry], budget: int, redact: bool) -> tuple[list[Row], dict[str, int]]:
    """Admit entries while each can have its least, then share out the rest by weight, the shortest texts first."""
    admitted: list[tuple[_Entry, int]] = []
    omitted: dict[str, int] = {}
    for entry in entries:
        need = tokens(entry.text[: budget * 4 + 4] if budget > 0 else entry.text[:400])
        least = need if entry.kind == "file" else min(need, _LEAST_TOKENS * entry.weight)
        if least + _ENTRY_TOKENS <= budget or entry.kind in _ALWAYS_KEPT:
            least = max(min(least, (budget - _ENTRY_TOKENS) // (2 if not admitted else 1)), min(need, 8))
            admitted.append((entry, least))
            budget -= least + _ENTRY_TOKENS
        else:
            omitted[entry.kind] = omitted.get(entry.kind, 0) + 1
    rows, weights = [], sum(entry.weight for entry, _ in admitted)
    for entry, least in sorted(admitted, key=lambda pair: len(pair[0].text) / pair[0].weight):
        allowed = least + max(budget, 0) * entry.weight // weights
        text = shortened(entry.text, _characters(entry.text, allowed), redact)
        budget, weights = budget - max(tokens(text["text"]) - least, 0), weights - entry.weight
        row = {"kind": entry.kind, **text, "label": entry.label, "time": entry.time, "cite": entry.cite}
        time = iso(entry.follows.time) if entry.follows else entry.time
        rows.append(((_ORDER.index(entry.kind.removesuffix("_result")), time or "", entries.index(entry)), row))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])], omitted


def _characters(text: str, allowed: int) -> int:
    """How many of a text's first characters fit in so many tokens."""
    left = allowed * 4
    for position, char in enumerate(text):
        left -= 1 if char.isascii() else 4
        if left < 0:
            return max(position, 1)
    return max(len(text), 1)
