"""A whole task. Its two files tell one story, so each kind of event is taken from the file that tells it better.

The panel gives what was said, with times; the model's history gives tool calls, results and injected text. Where one
file is missing or ends early, the other gives everything.
"""

import os
from collections.abc import Iterator

from ...base.times import epoch
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import integer, name, objects, string
from . import ending
from .history import History
from .panel import SPEECH, Panel, label_of
from .store import HISTORIES, METADATA, PANEL, index_entries


def events(session: Session, context: Context) -> Iterator[Event]:
    context.facts.cwd, context.facts.model = session.data
    context.facts.saw(epoch(session.id))
    if session.gone:
        yield from _from_index(session, context)
        return
    files = {os.path.basename(path): path for path in session.files}
    if METADATA in files:
        for entry in objects(context.settings(files[METADATA]).get("environment_history")):
            context.facts.version = name(entry.get("cline_version")) or context.facts.version
    shown = _records(files.get(PANEL), context)
    sent = _records(next((files[file] for file in HISTORIES if file in files), None), context)
    yield from _merged(shown, sent, context)


def _records(path: str | None, context: Context) -> list[Record]:
    document = context.document(path, ("",)) if path else None
    if document and document.data and "" not in document.data:
        context.gap(document.cite.path, "it holds no list of messages")
    records: list[Record] = document.data.get("", []) if document else []
    return records


def _merged(shown: list[Record], sent: list[Record], context: Context) -> Iterator[Event]:
    """Each request in the panel is a pair in the history: what was sent, then at `reply` what came back."""
    panel, history, reply = Panel(context), History(sent, context), -1
    for record in shown:
        label, time = label_of(record), epoch(record.data.get("ts"))
        if label == "api_req_started":
            yield from history.through(reply, time)
            yield from panel.close_request()
            before = integer(record.data.get("conversationHistoryIndex"))
            reply = (reply if before is None else before) + 2
            yield from history.through(reply - 1, time)
        elif label not in SPEECH:
            yield from history.through(reply, time)
        yield from panel.events(record, has_call=0 <= reply < len(sent), has_result=0 <= reply < len(sent) - 1)
    yield from history.through(reply, None)
    yield from panel.close_request()
    rest = list(history.rest(known=panel.last_prompts))
    yield from rest
    if not any(event.kind in ("prompt", "assistant", "tool_call") for event in rest):
        yield from ending.verdict(shown)


def _from_index(session: Session, context: Context) -> Iterator[Event]:
    if entry := index_entries(session.store.root, context).get(session.id):
        context.facts.saw(epoch(entry.data.get("ts")))
        text, why = string(entry.data.get("task")), "it is the task's first prompt in the index"
        yield Event("prompt", text, epoch(session.id), entry.cite, form="prompt", why=why, status="logged")
