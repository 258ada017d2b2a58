"""Continue's folder: a JSON document for each session, an index that dates them, and the CLI's input log."""

import os
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Resume, Session, Store
from ..kit import unfiled
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.files import NO_PARTS, FileAdapter, Mention
from ..kit.thread import Thread
from .history import History

_INDEX, _LOG = "sessions/sessions.json", "input_history.json"
_SLACK = 3
"""Seconds by which a session's first prompt is logged before the session is first saved."""


class Continue(FileAdapter):
    thread = History
    transcripts, shared = ("sessions/{id}.json",), (_INDEX, _LOG)
    resume_command, root_variable = ("cn", "--fork", "{id}"), ("CONTINUE_GLOBAL_DIR", "~/.continue")
    not_conversation = (
        "{.*,config.*,package*.json,tsconfig.json,settings.json,sharedConfig.json,permissions.yaml}",
        "{index,logs,dev_data,out,types,rules,prompts,skills,agents,assistants,models,mcpServers}",
    )
    excluded = {
        **dict.fromkeys(("*.editorState", "*.toolCalls", "*.parsedArgs", "*.processedArgs", "*.promptLogs"), MIRROR),
        **dict.fromkeys(("*[tool].content", "*.contextItems.content", "*.json.title"), MIRROR),
        **dict.fromkeys(("*.tool", "*.appliedRules", "*[system].content"), BUILTIN),
        **dict.fromkeys(("*.imageUrl", "*.signature", "*.redactedThinking"), MEDIA),
        **dict.fromkeys(("*.workspaceDirectory", "*.chatModelTitle", "*.dateCreated", "*.function.name"), METADATA),
        **{
            f"*.{holder}.{key}": METADATA
            for holder in ("output", "contextItems")
            for key in ("name", "description", "icon", "uri", "id")
        },
    }

    def is_own(self, first: dict[str, Any]) -> bool:
        return {"sessionId", "workspaceDirectory", "history"} <= first.keys()

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        return None if name == "sessions" else name

    def mentions(self, store: Store, reader: Reader) -> Iterator[tuple[str, Mention]]:
        """Each entry of the index, with its time and that of the next."""
        entries = [(Fields(record.data), record.cite.path) for record in _listed(store, _INDEX, reader)]
        dated = sorted((r.time("dateCreated") or 0, r.string("sessionId"), path) for r, path in entries)
        for (created, id, path), following in zip(dated, [*dated[1:], (0,)], strict=False):
            if id:
                yield id, Mention(path, (created, following[0]))

    def recall(self, thread: Thread, mention: Mention) -> None:
        thread.saw(mention.keys[0] or None)
        for record in _listed(thread.session.store, _INDEX, thread.context) if thread.session.gone else ():
            if record.data.get("sessionId") == thread.session.id:
                thread.metadata(thread.at(record))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        return {id for id, _ in self.mentions(store, reader)} if fs.exists(os.path.join(store.root, _INDEX)) else None

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        found = list(super().sessions(store, reader))
        logs = unfiled.sessions(store, [os.path.join(store.root, _LOG)], (session.path for session in found))
        for log in logs:
            log.data = NO_PARTS
        return [*found, *logs]

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if session.id != unfiled.ID:
            return super().events(session, context)
        others = [other for other in super().sessions(session.store, Reader()) if not other.gone]
        others.sort(key=_created, reverse=True)
        return unfiled.not_held(_logged(History(session, context)), self, others)

    def main_events(self, main: Thread) -> Iterator[Event]:
        """No message has a time. The session ends when its file was last written."""
        assert isinstance(main, History)
        session = main.session
        if session.gone:
            return
        main.was_typed = lambda text: any(event.text == text for event in _logged(History(session, Context())))
        events = list(main.read(main.document(session.path)))
        if main.is_partial:
            yield from self._lost_prompts(main, {event.text.strip() for event in events if event.kind == "prompt"})
        yield from events
        if status := fs.status(session.path):
            main.saw(status.st_mtime)
        if main.last_copied:
            main.facts.forked_from = next(self._holders(session, main.last_copied.raw), None)

    def _lost_prompts(self, main: History, kept: set[str]) -> Iterator[Event]:
        """The log's entries from the session's start to its first kept prompt, that no other session holds."""
        session = main.session
        logged = _logged(History(session, main.context))
        for created, following in (mention.keys for mention in session.data.mentions):
            during = (e for e in logged if created <= (e.time or 0) + _SLACK < (following or float("inf")))
            lost = list(takewhile(lambda event: event.text.strip() not in kept, during))
            held: set[str] = set()
            for other in super().sessions(session.store, Reader()) if lost else ():
                status = (
                    None if other.gone or _created(other) > (lost[-1].time or 0) + _SLACK else fs.status(other.path)
                )
                if status and status.st_mtime >= created:
                    held |= _prompts(History(other, Context()).document(other.path))
            for event in lost:
                if event.text.strip() not in held:
                    event.status, event.why = None, "the input log has it from this session's time, and no session does"
                    yield event

    def _holders(self, session: Session, item: bytes) -> Iterator[str]:
        """The other sessions that hold these bytes, oldest first."""
        for id, _ in self.mentions(session.store, Reader()):
            found = Reader().blob(os.path.join(os.path.dirname(session.path), f"{os.path.basename(id)}.json"))
            if id != session.id and found and item in found[0]:
                yield id

    def resume(self, session: Session) -> Resume | None:
        resume = super().resume(session)
        return resume and resume._replace(note="this opens a copy, because cn --resume takes only the latest session")


def _created(session: Session) -> float:
    return float(next((mention.keys[0] for mention in session.data.mentions), 0))


def _listed(store: Store, name: str, reader: Reader) -> list[Record]:
    document = reader.document(os.path.join(store.root, *name.split("/")), ("",), required=False)
    return document.data.get("", []) if document else []


def _logged(log: Thread) -> list[Event]:
    """The log's prompts, oldest first, without its commands."""
    for record in reversed(_listed(log.session.store, _LOG, log.context)):
        log.logged(log.at(record).string("text"))
    return [event for event in log.drain() if event.form == "prompt"]


def _prompts(records: Iterable[Record]) -> set[str]:
    messages = (Fields(record.data).at("message") for record in records)
    return {message.text("content").strip() for message in messages if message.get("role") == "user"}
