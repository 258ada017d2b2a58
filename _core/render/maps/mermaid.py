"""The map as a Mermaid sequence diagram, which needs only an order, and so can also show steps with no time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...base.text import brief, inert
from ...base.times import local, zone
from ...engines.maps.axis import duration
from ...model.answer import Answer, Row
from ...questions.execution_map import caveats
from . import wording

MOST_CHARACTERS = 48_000  # Mermaid's default limit is 50,000
_WIDTH = 60
_NOT_PLAIN = r"[^\w .,/?!'=+()…×:-]"
_ACTIVE_COLON = r":(?=\S*#)|(?<=wrap):"  # Mermaid takes these for a style's colour and for a setting


class _Line(NamedTuple):
    time: str
    """For ordering only: a step with no time follows the one before it in its lane."""
    order: float
    text: str


def plain(text: str, width: int = _WIDTH) -> str:
    """One line in which whatever Mermaid or HTML could act on is a character code."""
    coded = re.sub(_NOT_PLAIN, lambda match: f"#{ord(match[0])};", inert(brief(text, width)))
    return re.sub(_ACTIVE_COLON, "#58;", coded) or "-"


def diagram(answer: Answer) -> Iterator[str]:
    if not answer.results:
        return
    head = ["sequenceDiagram", "  actor P as Person"]
    casts = [
        {lane["agent"]: f"S{number}L{position}" for position, lane in enumerate(row["lanes"])}
        for number, row in enumerate(answer.results, 1)
    ]
    for number, (row, cast) in enumerate(zip(answer.results, casts, strict=True), 1):
        prefix = f"{number}. " if answer.total > 1 else ""
        head += (f"  participant {cast[lane['agent']]} as {prefix}{plain(lane['name'], 30)}" for lane in row["lanes"])
    if not answer.coverage.complete:
        head.append("  Note over P: Part of the history could not be read, so steps may be missing")
    yield from head
    room = (MOST_CHARACTERS - sum(len(line) + 1 for line in head)) // answer.total
    for row, cast in zip(answer.results, casts, strict=True):
        yield from _within(room, [f"  {line}" for line in _session(row, cast)])


def _within(room: int, lines: list[str]) -> Iterator[str]:
    for position, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            yield f"  Note over P: {len(lines) - position} more lines do not fit. The HTML map has them."
            return
        yield line


def _session(row: Row, cast: dict[str | None, str]) -> Iterator[str]:
    across = f"Note over P,{cast[row['lanes'][-1]['agent']]}:"
    yield f"{across} {plain(row['ref'], 100)} - {plain(row['title'] or 'untitled')}"
    if row["started"]:
        yield f"{across} Started {local(row['started'])} {plain(zone())}"
    yield from (f"{across} {plain(note, 200)}" for note in caveats(row))
    lines = [
        _Line(fold["end"], -1, f"{across} {duration(fold['seconds'])} with no new step, until {local(fold['end'])}")
        for fold in (row["axis"] or {}).get("folds", ())
    ]
    calls: dict[int, _Line] = {}
    for lane in row["lanes"]:
        lines += _lane(lane, cast, calls)
    yield from (line.text for line in sorted(lines, key=lambda line: line[:2]))
    yield f"{across} Ending: {row['ending']['ending']} - {plain(row['ending']['reason'], 100)}"


def _lane(lane: Row, cast: dict[str | None, str], calls: dict[int, _Line]) -> Iterator[_Line]:
    me, parent, spawn, join = cast[lane["agent"]], cast.get(lane["parent"], cast[None]), lane["spawn"], lane["join"]
    line = calls.get(spawn["span"]) if spawn else None
    time, order = line[:2] if line else ("", 0.0)
    if spawn:
        arrow, words = ("-)", "spawn in the background") if lane["background"] else ("->>", "spawn")
        yield _Line(time, order, f"{parent}{arrow}{me}: {_clock(spawn['time'])} {words}{_guessed(spawn)}")
    for span in lane["spans"]:
        time = span["start"] or span["end"] or time
        order = order if line else order + 1  # a sub-agent's steps stay with its call where times do not part them
        if span["kind"] not in ("wait", "ending") and (span["label"] != "Model" or span["state"] != "work"):
            calls[span["id"]] = _Line(time, order, _step(span, me))
            yield calls[span["id"]]
    if join:
        words = f"{_clock(join['time'])} join, {lane['ending']}{_guessed(join)}"
        yield _Line(max(join["time"] or "", time), order, f"{me}-->>{parent}: {words}")


def _step(span: Row, me: str) -> str:
    flags = [duration(span["seconds"])] if span["seconds"] else []
    flags += ["inherited"] * span["inherited"] + ["rewound"] * span["abandoned"]
    quoted = f" - {plain(span['text'])}" if span["text"].strip() and span["count"] == 1 else ""
    tail = f" ({', '.join(flags)})" if flags else ""
    words = f"{_clock(span['start'] or span['end'])} {plain(wording.title(span))}{quoted}{tail}"
    if span["kind"] in ("prompt", "interrupt"):
        return f"P->>{me}: {words}"
    if span["kind"] == "question":
        return f"{me}->>P: {words}"
    if span["state"] == "mark":
        return f"Note over {me}: {words}"
    return f"{me}{'-x' if span['state'] == 'failure' else '->>'}{me}: {words}"


def _guessed(link: Row) -> str:
    return " (inferred)" if link["inferred"] else ""


def _clock(time: str | None) -> str:
    return local(time, "%H:%M:%S") if time else "(time unknown)"
