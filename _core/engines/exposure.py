"""Where a session holds secrets. The rows made here are masked; the values beside them must reach no answer."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..adapters import adapter_of
from ..adapters.kit.exclusions import CREDENTIAL, MEDIA
from ..base.clues import around
from ..base.detection.private_keys import content
from ..base.secrets import Known, Span, masked, masked_forms, spans, values
from ..base.times import iso
from ..containers.reader import Reader
from ..containers.strings import leaves
from ..model.answer import Row
from ..model.events import Event
from ..model.evidence import Cite, Problem
from ..model.rows import shortened, where
from ..model.scope import Scope
from ..sessions.discovery import Discovery
from ..sessions.reading import Reading
from ..sessions.stored_records import Records, SharedFiles, format_of
from ..sessions.stored_text import Wanted, Watch, exclusion, matches

_LEAD = 48
_INPUT_WIDTH = 200


Entries = Mapping[str | None, Sequence[Event]]
"""The strings with a secret in the logs and indexes that sessions share, by the ref of the session that they name."""


class Held(NamedTuple):
    """One secret in one session."""

    value: str
    known: Known
    """What gives it away where no name stands beside it."""
    row: Row


def shared_entries(found: Discovery) -> Entries:
    """Such a file can keep what no event does, such as a title from before a session was renamed."""
    entries: dict[str | None, list[Event]] = defaultdict(list)
    for store in found.stores:
        adapter, records = adapter_of(store.harness), Records(store)
        paths = [path for path in sorted(SharedFiles()[store]) if format_of(path) != "database"]
        for stored in (stored for path in paths for stored in records.of_file(path)):
            strings = [leaf for leaf in leaves(stored.value, stored.root, adapter.type_keys) if leaf[3] == "value"]
            refs = (f"{store.harness.name}:{text}" for _, _, text, _ in strings)
            ref = next((ref for ref in refs if ref in found.sessions), None)
            texts = {f"{leaf[1]}: {leaf[2]}" if leaf[1] else leaf[2]: leaf for leaf in strings}
            for text in masked_forms(texts):
                if exclusion(adapter, texts[text]) not in (CREDENTIAL, MEDIA):
                    entries[ref].append(Event("unknown", text, None, stored.cite))
        for path, cell in adapter.unowned_cells(store, Reader(adapter.tables)):
            inside = leaves(cell.decode("utf-8", "replace"), "", adapter.type_keys)
            for text in masked_forms(leaf.text for leaf in inside):
                entries[None].append(Event("unknown", text, None, Cite(path, 0, 0, b"")))
    return dict(entries)


def unclaimed(entries: Entries, held: Collection[str], kinds: Sequence[str]) -> Iterator[Problem]:
    """The shared entries that name no session, and hold a secret which was found in none."""
    for event in entries.get(None, ()):
        others = {places[0].span.kind for value, places in _by_value(event.text).items() if value not in held}
        for kind in sorted(others.intersection(kinds or others)):
            problem = f"an entry that names no session holds a likely secret ({kind})"
            yield Problem(event.cite.path, problem, event.cite.line, code="index")


def held_in(scope: Scope, kinds: Sequence[str], entries: Entries, reading: Reading) -> dict[str, Held]:
    """A session's secrets by value, each with its first place. Those that only a name gives away need a second pass."""
    held = _tallied(reading, scope, entries, {})
    named = {value: found.row["kind"] for value, found in held.items() if value in found.known and not spans(value)}
    if named:
        for value, found in _tallied(Reading(reading.session), scope, entries, named).items():
            if value in named:
                held[value].row.update(found.row, what=held[value].row["what"])
    return {value: found for value, found in held.items() if not kinds or found.row["kind"] in kinds}


def _tallied(reading: Reading, scope: Scope, entries: Entries, known: Known) -> dict[str, Held]:
    held: dict[str, Held] = {}
    for event, found in _everywhere(reading, lambda text: _by_value(text, known), entries):
        for value, places in found.items() if scope.covers(event.time) else ():
            span = places[0].span
            if value not in held:
                row = {"ref": reading.session.ref, "kind": span.kind, "what": span.what, **_sight(event, places[0])}
                held[value] = Held(value, values(event.text, [span]), row | {"occurrences": 0, "places": []})
            row = held[value].row
            row["occurrences"] += len(places)
            if where(event) not in row["places"]:
                row["places"].append(where(event))
    return held


def places_in(scope: Scope, secret: Held, entries: Entries, reading: Reading) -> list[Row]:
    """Each event or stored string that holds one secret, with the call that it belongs to."""
    calls: dict[tuple[str | None, str | None], Event] = {}

    def note(event: Event) -> None:
        if event.kind == "tool_call" and event.call_id:
            calls[event.agent, event.call_id] = event

    def find(text: str) -> dict[str, list[_Place]]:
        if not any(value in text for value in secret.known or [secret.value]):
            return {}
        found = _by_value(text, secret.known)
        same = [p for value in found if value == secret.value or value in secret.known for p in found[value]]
        return {secret.value: same} if same else {}

    rows = []
    for event, found in _everywhere(reading, find, entries, note):
        if scope.covers(event.time):
            row = {"ref": reading.session.ref, **_sight(event, found[secret.value][0])}
            rows.append((row, (event.agent, event.call_id), calls.get((event.agent, event.call_id))))
    return [row | {"call": _call(call or calls.get(key), secret.known)} for row, key, call in rows]


class _Place(NamedTuple):
    span: Span
    near: list[Span]
    """It and the spans before it that a snippet could show."""


def _everywhere(
    reading: Reading, find: Callable[[str], dict[str, list[_Place]]], entries: Entries, watch: Watch | None = None
) -> Iterator[tuple[Event, Mapping[str, list[_Place]]]]:
    """What a session's own events and strings hold, and then what only its shared entries do."""
    given: set[str] = set()
    for event, found, _ in matches(reading, Wanted(find, with_keys=True), watch):
        given.update(found)
        yield event, found
    for event in entries.get(reading.session.ref, ()):
        if new := {value: places for value, places in find(event.text).items() if value not in given}:
            given.update(new)
            yield event, new


def _by_value(text: str, known: Known | None = None) -> dict[str, list[_Place]]:
    found, places = spans(text, known), defaultdict(list)
    for position, span in enumerate(found):
        value = text[span.start : span.end]
        near = found[max(position - _LEAD, 0) : position + 1]
        places[content(value) if span.what == "PEM private key" else value].append(_Place(span, near))
    return places


def _sight(event: Event, place: _Place) -> Row:
    """The snippet is what leads up to the secret on its line, since that is what says whose it is."""
    text, span = event.text, place.span
    start = around(text, max(span.start - _LEAD, 0))[0]
    start = max(start, text.rfind("\n", start, span.start) + 1)
    return {
        "snippet": "…" * (start > 0) + masked(text, place.near, start, span.end) + "…" * (span.end < len(text)),
        "where": where(event),
        "author": event.author,
        "tool": event.tool,
        "agent": event.agent,
        "time": iso(event.time),
        "cite": event.cite.as_json(),
    }


def _call(call: Event | None, known: Known) -> Row | None:
    if call is None:
        return None
    shown = shortened(masked(call.text, spans(call.text, known)), _INPUT_WIDTH, redact=False)
    return {"tool": call.tool, "input": shown["text"], "time": iso(call.time), "cite": call.cite.as_json()}
