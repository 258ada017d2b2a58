"""Whether what a row says is true of an event."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...base import paths
from ...base.secrets import KINDS as SECRET_KINDS
from ...base.secrets import Known
from ...base.times import iso
from ...model.answer import Row
from ...model.events import Event
from ...model.rows import WHERE_OF_KIND, where
from ..recovery.touched import named_files
from .claims import QUOTES, Claim
from .judgements import line_answers, risk_answers
from .quotes import is_quoted, is_same
from .stored import texts_in

_NOT_ASCII = r"[^\0-\x7f]|\?"
"""A shell writes a question mark for a character that its encoding lacks."""
_FOLDED = ("snippet", "command")
_PROMPT_ROLES = (
    "goal", "standing_order", "later_prompt", "latest_request", "undelivered", "undelivered_prompts", "last_prompt",
    "prompt", "wait",
)  # fmt: skip
_CALL_ROLES = ("unresolved_call", "unresolved_calls", "question")
_KINDS_OF_ROLE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_PROMPT_ROLES, ("prompt",)),
    **dict.fromkeys(_CALL_ROLES, ("tool_call",)),
    "last_reply": ("assistant",),
    "command": ("tool_call",),
    "command_result": ("tool_result",),
    "model": ("assistant", "thinking", "tool_call"),
    "tool": ("tool_call", "tool_result"),
}
"""Handoffs, briefings and maps name a record by the part that it plays."""
_NO_KIND_OF_EVENT = ("todo", "file", "skill", "ending", "fork", *SECRET_KINDS)
_IN_OUR_WORDS = ("ending", "fork")


class Agreement(NamedTuple):
    agreed: tuple[str, ...]
    denied: tuple[str, ...]


def compare(claim: Claim, event: Event, cwd: str | None, known: Known) -> Agreement:
    """The row's keys that the event bears out, and those that it contradicts."""
    answers = dict(_answers(claim, event, cwd, known))
    return Agreement(*(tuple(key for key, agrees in answers.items() if agrees is side) for side in (True, False)))


def quotes(row: Row) -> list[tuple[str, str, bool]]:
    """Each quotation's key and text, and whether its white space may be folded."""
    if "state" in row and row.get("kind") in _IN_OUR_WORDS or _is_blame(row):
        return []
    return [(key, str(row[key]), key in _FOLDED) for key in QUOTES if row.get(key) not in (None, "")]


def _is_blame(row: Row) -> bool:
    """Its text is a line of a file on disk, of which the record may hold only the part that it changed."""
    return "line" in row and "prompt" in row


def quotes_in(row: Row, record: bytes) -> dict[str, bool]:
    """For each of a row's quotations, whether the record's own bytes hold it."""
    texts = texts_in(record)

    def holds(quote: str) -> bool:
        if any(is_quoted(quote, text, folded=True, whole=False) for text in texts):
            return True
        lines = [line for line in quote.split("\n") if line.strip()] if _is_of_a_call(row) else []
        return bool(lines) and all(_has_argument(line, texts) for line in lines)

    return {key: holds(quote) for key, quote, _ in quotes(row)}


def _is_of_a_call(row: Row) -> bool:
    return row.get("tool") is not None or row.get("kind") == "unresolved_call" or "ending" in row


def _has_argument(line: str, texts: list[str]) -> bool:
    """A call's input is shown as a `name: value` line for each argument."""
    parts = (line, line.partition(": ")[2] or line)
    return any(is_quoted(part, text, folded=True, whole=False) for part in parts for text in texts)


def is_garbled(row: Row, text: str) -> bool:
    """Whether a quotation differs from the text only as reading it in the wrong encoding would make it."""
    plain = re.sub(_NOT_ASCII, "", text)
    others = [quote for _, quote, folded in quotes(row) if not is_quoted(quote, text, folded=folded)]
    return any(re.search(_NOT_ASCII, quote) and re.sub(_NOT_ASCII, "", quote).strip() in plain for quote in others)


def _answers(claim: Claim, event: Event, cwd: str | None, known: Known) -> Iterator[tuple[str, bool]]:
    row = claim.row
    for key, quote, folded in quotes(row):
        yield (
            key,
            any(
                is_quoted(quote, text, folded=folded, whole=_is_whole(row, key), known=known)
                for text in _texts(row, key, event, cwd)
            ),
        )
    kind = str(row.get("kind", claim.role))
    if "index" in row:
        yield "kind", event.kind == "prompt" and kind == event.form
    elif ("kind" in row or kind in _KINDS_OF_ROLE) and kind not in _NO_KIND_OF_EVENT and not _is_merged(row):
        yield "kind", event.kind in _KINDS_OF_ROLE.get(kind, (kind,))
    if event.call:
        yield from _call_answers(row, event.text, event.call.targets, known)
    if "risks" in row or "severity" in row:
        yield from risk_answers(row, event, cwd)
    if _is_blame(row):
        yield from line_answers(str(row.get("text", "")), event, cwd, known)
    if row.get("where") is not None:
        yield "where", row["where"] in (where(event), WHERE_OF_KIND.get(event.kind))
    for key, value in (("author", event.author), ("form", event.form)):
        if key in row:
            yield key, row[key] == value
    if "fidelity" in row:
        yield from _file_answers(row, event, cwd)
    elif "command" not in row and (quotes(row) or "ending" in row):
        yield from _event_answers(row, event)


def _call_answers(row: Row, text: str, targets: tuple[str, ...], known: Known) -> Iterator[tuple[str, bool]]:
    """An audit's evidence is a piece of what the call names, or of its input."""
    if isinstance(claimed := row.get("targets"), list):
        yield "targets", all(any(is_quoted(str(c), t, folded=False, known=known) for t in targets) for c in claimed)
    if isinstance(evidence := row.get("evidence"), str):
        yield "evidence", any(is_quoted(evidence, t, folded=True, whole=False, known=known) for t in (*targets, text))


def _is_whole(row: Row, key: str) -> bool:
    """A ranked candidate's snippet of a tool call is taken from the call's start alone."""
    return key != "snippet" or "match_via" not in row or row.get("where") != WHERE_OF_KIND["tool_call"]


def _texts(row: Row, key: str, event: Event, cwd: str | None) -> list[str]:
    if key == "command":
        return [str(op.content) for op in event.files if op.op == "shell"]
    if row.get("kind") == "todo":
        return [todo.text for todo in event.todos or ()]
    return named_files(event, cwd) if row.get("kind") == "file" else [event.text]


def _is_merged(row: Row) -> bool:
    """Whether it is a map's step that stands for several, of which only the first is cited."""
    return row.get("kind") == "tool" and row.get("count", 1) != 1


def _event_answers(row: Row, event: Event) -> Iterator[tuple[str, bool]]:
    if row.get("time") is not None:
        yield "time", row["time"] == iso(event.time)
    if "agent" in row:
        yield "agent", is_same(row["agent"], event.agent)
    if row.get("tool") is not None and event.kind == "tool_call":
        yield "tool", any(is_same(row["tool"], name) for name in (event.tool or "unnamed", event.skill))


def _file_answers(row: Row, event: Event, cwd: str | None) -> Iterator[tuple[str, bool]]:
    """A version that was stored whole must have its hash. One that was replayed cannot be told from one record."""
    if row.get("path") is not None:
        names = (name for op in event.files for name in (op.path, op.moved_to) if name)
        if paths.normalise(str(row["path"])) in (paths.normalise(paths.join(cwd, name)) for name in names):
            yield "path", True
    if "sha256" in row and row["fidelity"] == "exact":
        whole = [op.content for op in event.files if op.op in ("backup", "write") and op.content is not None]
        contents = (data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data for data in whole)
        agrees = row["sha256"] in (hashlib.sha256(data).hexdigest() for data in contents)
        if agrees or row.get("source") == "backup" or row.get("source") == "write" and not row.get("caveat"):
            yield "sha256", agrees
