"""A whole session: its manifest, the lead's messages with the compaction beside them, and its sub-agents."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from ...base.text import brief, one_line
from ...base.times import epoch
from ...model.events import Agent, Event, Facts
from ...model.evidence import Cite, Record
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import blocks_text, decoded, integer, name, obj, string
from . import authorship
from .store import ABORTED, MESSAGES, hub_logs
from .thread import SUMMARY, Thread, time_of


def events(session: Session, context: Context) -> Iterator[Event]:
    if session.size is not None:
        yield from _from_index(session, context)
        return
    stem = next((path for path in session.files if os.path.basename(os.path.dirname(path)) == session.id), session.path)
    stem = os.path.join(os.path.dirname(stem), session.id)
    manifest = context.document(f"{stem}.json", required=False)
    fields = manifest.data if manifest else {}
    _describe(fields, context.facts)
    records = [] if session.gone else _messages(stem + MESSAGES, context)
    lead = Thread(
        context,
        form="headless" if fields.get("interactive") is False else "prompt",
        bare_is_human=not any(authorship.is_wrapped(blocks_text(record.data.get("content"))) for record in records),
        forked_at=epoch(obj(obj(fields.get("metadata")).get("fork")).get("forkedAt")),
    )
    main = list(_with_compaction(lead, records, f"{stem}.compaction.json", context))
    if manifest and _lost_its_beginning(main):
        yield from _first_prompt(fields, manifest.cite, main, "logged" if session.gone or main else None)
    yield from main
    if records and context.focus in ("ending", "all"):
        yield from _abort(session, records[-1], context)
    yield from _sub_agents([p for p in session.files if p.endswith(MESSAGES) and p != stem + MESSAGES], lead, context)


def _describe(manifest: dict[str, Any], facts: Facts) -> None:
    metadata = obj(manifest.get("metadata"))
    facts.cwd = name(manifest.get("cwd")) or name(manifest.get("workspace_root"))
    facts.model = name(manifest.get("model"))
    facts.branch = name(obj(metadata.get("git")).get("branch"))
    facts.version = name(obj(metadata.get("sessionHistoryOrigin")).get("version"))
    facts.forked_from = name(obj(metadata.get("fork")).get("forkedFromSessionId"))
    facts.saw(epoch(manifest.get("started_at")))
    title = string(metadata.get("title"))
    if one_line(title) not in one_line(string(manifest.get("prompt"))):  # until it is renamed, it is the first prompt
        facts.title = title


def _messages(path: str, context: Context) -> list[Record]:
    known = len(context.problems)
    document = context.document(path, ("messages", ""))
    return _listed(document, context, len(context.problems) > known) if document else []


def _listed(document: Record, context: Context, damaged: bool) -> list[Record]:
    records: list[Record] | None = document.data.get("messages", document.data.get(""))
    if records is None and not damaged:
        context.gap(document.cite.path, "it holds no list of messages")
    return records or []


def _with_compaction(lead: Thread, records: list[Record], path: str, context: Context) -> Iterator[Event]:
    """The compaction file holds the latest summary, then copies of the messages that were kept."""
    document = context.document(path, ("messages",), required=False)
    if document is None:
        yield from _each(lead, records)
        return
    held: list[Record] = document.data.get("messages", [])
    count = max(integer(document.data.get("source_message_count")) or 0, 0)
    in_main = {_identity(record) for record in records}
    extra = [record for record in held if _identity(record) not in in_main]
    if count > len(records):  # the main file was trimmed or torn, so the copies may be all that is left
        last = max((time_of(record) or 0 for record in held), default=0)
        count = next((at for at, record in enumerate(records) if (time_of(record) or 0) > last), len(records))
        compacted = [*filter(_is_summary, extra), *(record for record in extra if not _is_summary(record))]
    else:
        compacted = [*filter(_is_summary, extra)]
    yield from _each(lead, records[:count] + compacted)
    if held and not any(map(_is_summary, held)):
        yield Event("compaction", "", epoch(document.data.get("updated_at")), document.cite)
    yield from _each(lead, records[count:])


def _each(thread: Thread, records: Iterable[Record]) -> Iterator[Event]:
    for record in records:
        yield from thread.events(record)


def _is_summary(record: Record) -> bool:
    return obj(record.data.get("metadata")).get("kind") == SUMMARY


def _identity(record: Record) -> str:
    return not _is_summary(record) and name(record.data.get("id")) or blocks_text(record.data.get("content"))


def _lost_its_beginning(main: list[Event]) -> bool:
    return not main or main[0].kind == "compaction"


def _first_prompt(manifest: dict[str, Any], cite: Cite, main: list[Event], status: str | None) -> Iterator[Event]:
    for kind, text, _, command in authorship.pieces(string(manifest.get("prompt")), bare_is_human=True):
        if kind == "prompt" and text and not any(event.kind == "prompt" and event.text == text for event in main):
            time, why = epoch(manifest.get("started_at")), "it is the session's recorded first prompt"
            yield Event("prompt", text, time, cite, form="command" if command else "prompt", why=why, status=status)


def _from_index(session: Session, context: Context) -> Iterator[Event]:
    """What the index keeps of a session whose folder is gone."""
    if database := context.database(session.path):
        for row in database.rows("SELECT * FROM sessions WHERE session_id = ?", (session.id,)):
            manifest = dict(row)
            _describe({**manifest, "metadata": decoded(manifest.get("metadata_json"))}, context.facts)
            cite = database.cite("sessions", "session_id", session.id, "prompt", row["prompt"])
            yield from _first_prompt(manifest, cite, [], "logged")


def _abort(session: Session, last: Record, context: Context) -> Iterator[Event]:
    """A reply that was stopped leaves nothing among the messages; only the daemon's log tells of it."""
    since = time_of(last)
    if last.data.get("role") != "user" or since is None:
        return
    query = f"SELECT sequence, created_at, envelope_json FROM hub_events WHERE session_id = ? AND {ABORTED}"
    for database in filter(None, map(context.database, hub_logs(session.store.root, context))):
        for key, created, envelope in database.rows(query, (session.id,)) if "hub_events" in database.tables else ():
            if (epoch(created) or 0) >= since:
                cite = database.cite("hub_events", "sequence", key, "envelope_json", envelope)
                yield Event("interrupt", "", None, cite, why="the daemon's log shows that the last run was aborted")
                return


def _sub_agents(paths: list[str], lead: Thread, context: Context) -> Iterator[Event]:
    """A teammate has a file for each task, which may repeat the messages of its earlier ones."""
    threads = {os.path.basename(path).removesuffix(MESSAGES): _messages(path, context) for path in paths}
    seen: set[str] = set()
    for id, records in sorted(threads.items(), key=lambda pair: max((time_of(r) or 0 for r in pair[1]), default=0)):
        thread = Thread(context, id)
        own = list(_each(thread, (record for record in records if name(record.data.get("id")) not in seen)))
        seen.update(filter(None, (name(record.data.get("id")) for record in records)))
        task = next((event.text for event in own if event.kind == "task"), "")
        call = next((call for call in lead.tasks if call[0].strip() == task.strip()), None)
        if call:
            lead.tasks.remove(call)
        context.facts.agents[id] = Agent(id, brief(task, 100) or None, call[1] if call else None)
        yield from own
