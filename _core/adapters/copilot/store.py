"""A Copilot CLI root: its sessions of three generations, its index, and its running processes."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Session, Store
from ..kit.adapter import Rows
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.files import FileAdapter, Mention
from ..kit.patterns import Finder
from ..kit.thread import Thread
from . import workspace
from .log import Log

_STATE, _EARLY_STATE, _INDEX = "session-state", "history-session-state", "session-store.db"
_INDEX_KEYS = {"sessions": "id", "turns": "session_id", "checkpoints": "session_id"}
_LEFT_BY_ANY_LAUNCH = (workspace.NAME, "index.md", "tracking.json", "session.db", "vscode.metadata.json")
_OWN_TABLES = ("todos", "inbox_entries", "workflow_runs", "workflow_progress", "workflow_journal")


class Copilot(FileAdapter):
    thread = Log
    command_output = r"(.*)\n<[^<>\n]* exit code 0>"
    transcripts = (_STATE + "/{id}.jsonl", _STATE + "/{id}/events.jsonl")
    spills = (_STATE + "/{id}/{files,research}/**",)
    others = (
        _STATE + "/{id}/{plan.md,session.db,vscode.metadata.json,workspace.yaml}",
        _STATE + "/{id}/{checkpoints,rewind-file-snapshots,rewind-snapshots}/**",
    )
    shared = (_INDEX, "command-history-state.json")
    tables = dict.fromkeys((*_INDEX_KEYS, *_OWN_TABLES))
    resume_command, root_variable = ("copilot", "--resume={id}"), ("COPILOT_HOME", "~/.copilot")
    not_conversation = (
        "{config,settings,providers,lsp-config,mcp-config,open-sessions-state}.json*", "permissions-config*", "*.md",
        "{agents,extensions,hooks,ide,installed-plugins,instructions,logs,mcp-oauth-config,mcp-secrets,pkg}",
        "{plugin-data,sidebar-sessions-state,skills}", _STATE + "/**/*.{lock,hold}",
    )  # fmt: skip
    excluded = {
        **dict.fromkeys(("system.message", "*[system]", "*.toolDescription", "*.tools"), BUILTIN),
        **dict.fromkeys(("*.reasoningOpaque", "*.encryptedContent", "session.binary_asset.data.data"), MEDIA),
        **dict.fromkeys(("model", "tool.execution_start", "permission.requested", "human_response.recorded"), MIRROR),
        **dict.fromkeys(("*.transformedContent", "*.detailedContent", "*.intentionSummary", "*.description$"), MIRROR),
        **dict.fromkeys(("turns", "sessions", "checkpoints", "*.md", "index.json.snapshots.userMessage"), MIRROR),
        "*.firstUserMessage": MIRROR,
        "vscode.metadata.json": METADATA,
        **dict.fromkeys(("session.start", "session.resume", "session.shutdown", "session.*_change*"), METADATA),
        **dict.fromkeys(("session.usage_*", "session.compaction_*", "subagent", "permission.completed"), METADATA),
        **dict.fromkeys(("index.json", "tracking.json", "workspace.yaml", "*.toolTelemetry", "*.fileEdits"), METADATA),
        **dict.fromkeys(("*.name$", "*.toolName", "*.toolTitle", "*.delivery", "*.source$", "*.code$"), METADATA),
        **dict.fromkeys(("*.errorType", "*.infoType", "*.warningType", "*.stack", "*.reasoningWireField"), METADATA),
    }

    def recognises(self, root: str) -> bool:
        return any(fs.exists(os.path.join(root, part)) for part in (_STATE, _EARLY_STATE, _INDEX))

    def stored(self, root: str, finder: Finder) -> Iterator[tuple[str, str, bool]]:
        yield from super().stored(root, finder)
        for path, captured in finder.find(root, _EARLY_STATE + "/session_{id}.json"):
            yield re.sub(r"_\d+$", "", captured["id"]), path, False

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        """The harness converts a session when it is resumed, so a later generation replaces an earlier one."""
        found = sorted(super().sessions(store, reader), key=_generation)
        for session in found:
            if (folder := _folder(session)) and fs.exists(path := os.path.join(folder, workspace.NAME)):
                session.files = (*session.files, path)
        return {session.id: session for session in found}.values()

    def trace(self, session: Session, reader: Reader) -> str | None:
        """A launch in which nothing was said leaves a folder too."""
        proofs = [mention.path for mention in session.data.mentions if mention.proves]
        kept = [path for path in self.side_files(session, reader) if not path.endswith(_LEFT_BY_ANY_LAUNCH)]
        named = [path for path in self.side_files(session, reader) if path.endswith(workspace.NAME)]
        return next(iter(proofs or kept or named), None)

    def threads(self, main: Thread) -> Iterator[Event]:
        assert isinstance(main, Log)
        folder = _folder(main.session)
        main.backups.folder = folder
        for mention in main.session.data.mentions if main.session.gone else ():
            self.remains(main, mention)
        yield from super().threads(main)
        if folder:
            workspace.read(main, os.path.join(folder, workspace.NAME))
            main.later(main.backups.rest())
            if fs.exists(plan := os.path.join(folder, "plan.md")):
                main.backup(plan, plan)
            yield from main.drain()

    def mentions(self, store: Store, reader: Reader) -> Iterator[tuple[str, Mention]]:
        path = os.path.join(store.root, _INDEX)
        if (database := reader.database(path) if fs.exists(path) else None) and "turns" in database.tables:
            turns = dict(map(tuple, database.rows("SELECT session_id, count(*) FROM turns GROUP BY session_id")))
            named = [id for (id,) in database.rows("SELECT id FROM sessions")] if "sessions" in database.tables else []
            for id in dict.fromkeys((*named, *turns)):
                if id and isinstance(id, str):
                    yield id, Mention(path, (turns.get(id),), proves=id in turns)

    def remains(self, thread: Thread, mention: Mention) -> None:
        """The index misses prompts and does not say who wrote them, so it speaks only where the events are gone."""
        if not (database := thread.context.database(mention.path)):
            return
        for table, order in (("sessions", "id"), ("turns", "turn_index")):
            query = f"SELECT rowid AS _row, * FROM {table} WHERE {_INDEX_KEYS[table]} = ? ORDER BY {order}"
            for row in map(Fields, database.rows(query, (thread.session.id,)) if table in database.tables else ()):
                thread.time = row.time("timestamp")
                thread.describe(cwd=row.name("cwd"), branch=row.name("branch"))
                for column in filter(row.name, ("summary", "user_message", "assistant_response")):
                    thread.cite = database.cite(table, "rowid", row["_row"], column, row[column])
                    _recalled(thread, column, row[column])

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        for mention in session.data.mentions:
            for table, key in _INDEX_KEYS.items():
                yield Rows(mention.path, table, "rowid", f"{key} = ?", (session.id,))
        if (folder := _folder(session)) and fs.exists(path := os.path.join(folder, "session.db")):
            yield from (Rows(path, table, "rowid", "1") for table in _OWN_TABLES)

    def verbatim(self, session: Session) -> bool:
        return not session.gone

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        return {id for id, _ in self.mentions(store, reader)} or None

    def live(self, session: Session, reader: Reader) -> Literal["running", "awaiting_user"] | None:
        """The lock outlives a kill, so its process must be there, and have started when the session was opened."""
        folder = None if session.store.archive else _folder(session)
        for file in reader.listing(folder).files if folder else ():
            if lock := re.fullmatch(r"inuse\.(\d{1,9})\.lock", file):
                from ...base.processes import is_alive

                states = Reader().settings(os.path.join(session.store.root, "open-sessions-state.json"))
                state = Fields(states).at(session.id)
                opened = state.time("openedAt")
                if state.flag("working") and opened and is_alive(int(lock[1]), "", opened * 1000):
                    return "running"
        return None


def _generation(session: Session) -> int:
    return 2 if session.path.endswith("events.jsonl") else 1 if session.path.endswith(".jsonl") else 0


def _folder(session: Session) -> str | None:
    """The folder of a session's side files."""
    return next((place for places in session.data.places.values() for place in places), None)


def _recalled(thread: Thread, column: str, text: str) -> None:
    if column == "summary":
        thread.title(text, rank=-1)
    elif column == "user_message":
        thread.prompt(text, "it is in the session index", status="logged")
    else:
        thread.assistant(text, unfinished="only the index survives, and it does not say how a turn ended")
