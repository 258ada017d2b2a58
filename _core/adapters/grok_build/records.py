"""The files of one session's folder, as one series of flat records. `record` is the kind of each."""

import heapq
import os
from collections.abc import Iterable, Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ..kit.fields import Fields
from ..kit.spans import Spans

UPDATES, HISTORY, EVENTS = "updates.jsonl", "chat_history.jsonl", "events.jsonl"
SUMMARY, CONTEXT, SIDE_QUESTIONS = "summary.json", "prompt_context.json", "btw_history.jsonl"
_USER = "user_message_chunk"
_CHUNKS = (_USER, "agent_message_chunk", "agent_thought_chunk")
_PERMISSIONS = ("turn_started", "permission_requested", "permission_resolved")


def about(reader: Reader, folder: str) -> Iterator[Record]:
    for file in (SUMMARY, CONTEXT):
        if document := reader.document(os.path.join(folder, file), required=False):
            yield Record({**document.data, "record": file}, document.cite)


def of_thread(reader: Reader, transcript: str) -> Iterator[Record]:
    folder, file = os.path.split(transcript)
    yield from about(reader, folder)
    if file == HISTORY:
        for data, cite in reader.jsonl(
            transcript, lambda data: "role" in data or "type" in data and "text" not in data
        ):
            yield Record({**data, "record": data.get("type") or data.get("role")}, cite)
    else:
        updates = _with_prompt_ids(_joined(Spans(reader, transcript, lambda data: "params" in data)))
        yield from heapq.merge(updates, _permissions(reader, folder), key=_moment)
    for data, cite in _optional(reader, folder, SIDE_QUESTIONS):
        yield Record({**data, "record": SIDE_QUESTIONS, "time": data.get("askedAt")}, cite)


def _optional(reader: Reader, folder: str, file: str) -> Iterable[Record]:
    return reader.jsonl(path) if fs.exists(path := os.path.join(folder, file)) else ()


def _permissions(reader: Reader, folder: str) -> Iterator[Record]:
    """These name no call, so their place in time has to show which one they are about."""
    for data, cite in _optional(reader, folder, EVENTS):
        if data.get("type") in _PERMISSIONS:
            yield Record({**data, "record": data["type"]}, cite)


def _moment(record: Record) -> float:
    r = Fields(record.data)
    return round(r.time("ts" if "ts" in r else "time") or 0, 3)


def _joined(spans: Spans) -> Iterator[Record]:
    """Each update out of its envelope. The adjacent chunks of one message become one record."""
    run: list[Record] = []
    for data, cite in spans.records():
        params = Fields(data).at("params") or Fields(data)
        update, envelope = params.at("update") or Fields(data), params.at("_meta")
        time = envelope.get("agentTimestampMs") or data.get("timestamp")
        update.update(record=update.get("sessionUpdate"), envelope=envelope, time=time)
        if run and not _continues(Fields(run[-1].data), update):
            yield from _whole(run, spans)
            run = []
        run.append(Record(update, cite))
        spans.holding = update["record"] in _CHUNKS
    yield from _whole(run, spans)


def _continues(last: Fields, update: Fields) -> bool:
    """Prompts with no index are separate, since nothing shows that two of them belong together."""
    if update["record"] != last["record"] or update["record"] not in _CHUNKS:
        return False
    return update["record"] != _USER or "promptIndex" in update.at("_meta") and update.get("_meta") == last.get("_meta")


def _whole(run: list[Record], spans: Spans) -> Iterator[Record]:
    if not run or run[0].data["record"] not in _CHUNKS:
        yield from run
        return
    blocks = [(Fields(record.data).at("content"), record) for record in run]
    written = [(block, record) for block, record in blocks if block.name("text")] or blocks[:1]
    signs = {key: value for block, _ in reversed(written) for key, value in block.at("_meta").items()}
    content = {"text": "".join(block.string("text") for block, _ in written), "_meta": signs}
    first, last = written[0][1], written[-1][1]
    yield Record({**first.data, "content": content}, spans.cite(first.cite, last.cite))
    for block, record in blocks:
        if block.get("type") in ("resource", "resource_link"):
            yield Record({**record.data, "record": "resource"}, record.cite)


def _with_prompt_ids(updates: Iterable[Record]) -> Iterator[Record]:
    """Only a turn's later records have its prompt id, and only that shows that a scheduler wrote the prompt."""
    held: list[Record] = []
    for record in updates:
        r = Fields(record.data)
        if r["record"] == _USER and "promptIndex" in r.at("_meta"):
            yield from held
            held = [record]
        elif not held:
            yield record
        else:
            held.append(record)
            if r["record"] == "turn_completed" or r.name("envelope.promptId"):
                held[0].data["prompt_id"] = r.name("envelope.promptId") or r.name("prompt_id")
                yield from held
                held = []
    yield from held
