"""Droid's folder: its sessions, of which some are sub-agents, and the input box's log."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit import unfiled
from ..kit.exclusions import BUILTIN, METADATA, MIRROR
from ..kit.files import NO_PARTS, FileAdapter
from ..kit.heads import first_records
from ..kit.nesting import nested
from ..kit.overrides import pointing_at
from ..kit.values import name
from .transcript import OUTPUTS, Transcript, settings_of

if TYPE_CHECKING:
    from ...model.events import Event
    from ...model.evidence import Record
    from ..kit.context import Context
    from ..kit.thread import Thread

_LOG = "history.json"


class Droid(FileAdapter):
    thread = Transcript
    transcripts = ("sessions/{id}.jsonl", "sessions/*/{id}.jsonl")
    metadata = ("sessions/{id}.settings.json", "sessions/*/{id}.settings.json")
    others = ("snapshots/manifests/{id}.snapshots.json",)
    shared = (_LOG, f"{OUTPUTS}/*", "snapshots/content/*/*")
    not_conversation = (
        "*.*", "last-startup-version", "sessions/**/*.settings.json.bak", "snapshots/{*.json,content/.metadata.json}",
        "{bin,cache,certs,commands,crons,droids,logs,mermaid,plugins,skills,sounds,telemetry,temp,tools,updates}",
    )  # fmt: skip
    lists_blanks = False
    resume_command = ("droid", "--resume", "{id}")
    excluded = {
        **dict.fromkeys(("compaction_state.systemInfo", "compaction_state.systemInfoText"), BUILTIN),
        **dict.fromkeys(("session_start.title", "*.chatCompletionReasoningContent", "todo_state", _LOG), MIRROR),
        **dict.fromkeys(("session_start", "agent_turn_outcome", "*.settings.json", "*.snapshots.json"), METADATA),
        **dict.fromkeys(("*.visibility", "*.reasoningEffort", "*.chatCompletionReasoningField"), METADATA),
        **dict.fromkeys(("*Provider", "*.userMessageSource", "*.summaryKind", "*.loadedDeferredToolNames"), METADATA),
    }

    def is_own(self, first: dict[str, Any]) -> bool:
        return {"type", "id", "title", "owner"} <= first.keys()

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        found = self._stored_sessions(store, reader)
        logs = unfiled.sessions(store, [os.path.join(store.root, _LOG)], [session.path for session in found])
        for session in logs:
            session.data = NO_PARTS
        return [*found, *logs]

    def _stored_sessions(self, store: Store, reader: Reader) -> list[Session]:
        found = list(super().sessions(store, reader))
        headers = {s.id: next(first_records(s.path, b"session_start"), {}) for s in found if not s.gone}
        callers = {id: caller for id, header in headers.items() if (caller := name(header.get("callingSessionId")))}
        return nested(found, callers)

    def name_in_records(self, path: str) -> str | None:
        return os.path.basename(path) if path.endswith(".log") else None

    def records(self, thread: Thread, path: str) -> Iterable[Record]:
        if thread.agent and (settings := thread.context.document(settings_of(path), required=False)):
            thread.metadata(thread.at(settings))
        return thread.jsonl(path)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if session.id != unfiled.ID:
            return super().events(session, context)
        log, document = Transcript(session, context), context.document(session.path, ("",))
        for record in document.data.get("", ()) if document else ():
            entry = log.at(record)
            log.logged(entry.string("command"), command=entry.get("type") != "message")
        newest_first = sorted(self._stored_sessions(session.store, Reader()), key=_written, reverse=True)
        return unfiled.not_held(log.drain(), self, newest_first)

    def resume(self, session: Session) -> Resume | None:
        resume, home = super().resume(session), os.path.dirname(session.store.root)
        return resume and resume._replace(env=pointing_at(home, "FACTORY_HOME_OVERRIDE", "~"))


def _written(session: Session) -> float:
    status = fs.status(session.path)
    return status.st_mtime if status else 0
