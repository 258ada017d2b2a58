"""The conversation as the database keeps it for display: all of it, whatever compaction took from the model."""

from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...containers.sqlite import Database, stored_bytes
from ...model.events import Event, Usage
from ...model.evidence import Record
from ..kit import todo_lists
from ..kit.context import Context
from ..kit.values import blocks_text, decoded, flatten, integer, name, obj, objects, string, without_base64
from .speech import Voice, unwrapped
from .store import ARRAYS, MIGRATED, ROWS

_NOT_TYPED = ("system", "communication", "team-engine", "cron")
_RESULTS = {2: "ok", 3: "error"}


def select(database: Database, table: str, id: str) -> Iterator[dict[str, Any]]:
    query = f"SELECT * FROM {table} WHERE session_id = ? ORDER BY rowid"
    return map(dict, database.rows(query, [id]) if table in database.tables else ())


def records(database: Database, id: str, context: Context) -> list[Record]:
    """A session's messages, with the row's columns put among their keys."""
    older = [] if list(select(database, MIGRATED, id)) else list(_in_array(database, id, context))
    newer = []
    for row in select(database, ROWS, id):
        value = row.pop("data_json", None)
        if record := database.record(ROWS, "id", row.get("id"), "data_json", value):
            record.data.update((key, row[key]) for key in ("role", "source", "msg_id") if row.get(key))
            record.data.setdefault("timestamp", row.get("created_at_ms"))
            newer.append(record)
        else:
            context.scraps.append((database.cite(ROWS, "id", row.get("id"), "data_json", value), stored_bytes(value)))
    moved = {name(record.data.get("msg_id")) for record in newer} - {None}
    return [record for record in older if name(record.data.get("msg_id")) not in moved] + newer


def _in_array(database: Database, id: str, context: Context) -> Iterator[Record]:
    for row in select(database, ARRAYS, id):
        raw = stored_bytes(row.get("display_messages_json"))
        cite = database.cite(ARRAYS, "session_id", id, "display_messages_json", raw)
        messages = decoded(raw.decode("utf-8", "replace"))
        if raw and not isinstance(messages, list):
            context.gap(cite, f"{ARRAYS} row {id}: display_messages_json is not a JSON array", "damaged")
            context.scraps.append((cite, raw))
        yield from (Record(message, cite) for message in objects(messages))


def events(record: Record, agent: str | None, context: Context, unfinished: bool) -> Iterator[Event]:
    """`unfinished` says that the session's turn never ended, and that this is its last message."""
    data, voice = record.data, Voice(record.cite, epoch(record.data.get("timestamp")), agent)
    text = string(data.get("msg_content")) or string(data.get("msgContent"))
    role, kind = data.get("role"), name(data.get("kind"))
    if kind == "compaction":
        yield voice.event("compaction", "")
    elif data.get("msg_content_source") == "system_error":
        yield from _calls(data, voice, context)
        yield from voice.stop("error", text)
    elif role == "user":
        yield from _user(data, text, kind, voice)
    elif role == "assistant" and not (kind or "").startswith(("compaction", "review")):
        reason = data.get("finish_reason")
        cut = reason in ("error", "aborted", "length") or unfinished and reason != "stop"
        yield from voice.said("thinking", string(data.get("thinking_content")))
        yield from voice.said("assistant", text, status="partial" if cut else None)
        yield from _calls(data, voice, context)
        yield from voice.stop(reason, "")
    elif kind or data.get("msg_type") == 3:
        notice = decoded(text)
        todos = todo_lists.from_entries(notice.get("todos")) if obj(notice).get("eventType") == "todo_updated" else None
        yield from voice.said("notice", flatten(notice), todos=todos, why=kind)
    else:
        yield context.unknown(f"role {role}", data, record.cite, voice.time, agent)


def _user(data: dict[str, Any], text: str, kind: str | None, voice: Voice) -> Iterator[Event]:
    if kind not in (None, "steered_user"):
        yield from voice.said("injected", text, why=f"its kind is {kind}")
    elif data.get("source") in _NOT_TYPED and not voice.agent:
        yield from voice.said("injected", text, why=f"its source is {data['source']}")
    else:
        before, typed, after = unwrapped(text)
        pieces = before, name(data.get("editContent")) or typed, after
        yield from voice.user(pieces, "queued" if kind else "prompt", "it is a user row from no automatic source")


def _calls(data: dict[str, Any], voice: Voice, context: Context) -> Iterator[Event]:
    """A row holds its calls with their results. All were made before any result was seen."""
    results = []
    for number, call in enumerate(objects(data.get("tool_calls"))):
        tool, id = name(call.get("tool_name")), name(call.get("tool_call_id")) or f"{data.get('msg_id')}:{number}"
        yield voice.call(tool, id, call.get("tool_call_args"), context.facts.cwd)
        result = decoded(call.get("tool_call_result_data"))
        text = without_base64(blocks_text(obj(result).get("content")) or flatten(result))
        if status := _RESULTS.get(integer(call.get("tool_call_status")) or 0):
            status = "error" if obj(result).get("isError") else status
            results.append(voice.event("tool_result", text, tool=tool, call_id=id, status=status))
        else:
            results += voice.said("spill", text, call_id=id, why="the output of an unfinished call")
    yield from results


def usage(record: Record, model: str | None) -> Usage | None:
    tokens = obj(record.data.get("usage"))
    input, output, read, write = counts = [
        integer(tokens.get(key)) for key in ("input_tokens", "output_tokens", "cache_read", "cache_write")
    ]
    return Usage(input, output, read, write, None, model) if any(counts) else None
