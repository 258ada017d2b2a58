"""A Claude Code root, or one of Claude Desktop's: its sessions, its archives, its settings and its processes."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Literal

from ...containers import fs
from ...containers.reader import Reader
from ...model.scope import Scope
from ...model.stores import Harness, Retention, Session, Store
from ..kit.exclusions import BUILTIN, CREDENTIAL, MEDIA, METADATA, MIRROR, TEXT
from ..kit.files import NO_PARTS, Mention
from ..kit.heads import first_records
from ..kit.patterns import Finder
from ..kit.values import integer, number, string
from . import indexes, policy, prompt_log
from .folders import ProjectFolders, first_value
from .housekeeping import BOILERPLATE, COPIES, STATE, is_warm_up

if TYPE_CHECKING:
    from ...model.events import Event
    from ...model.evidence import Record
    from ..kit.context import Context
    from ..kit.thread import Thread

_CHAINED = ("user", "assistant", "attachment", "system")
_SETTINGS = (
    "userType", "entrypoint", "slug", "origin", "promptSource", "turnOrigin", "permissionMode", "permissionDecision",
    "toolDenialKind", "toolCallEnded", "thinkingMetadata", "compactMetadata", "apiError",
    "attributionAgent", "madeBy", "perTurnEffort", "promptCacheRequested", "requestRef", "thinkingDisplay",
    "toolLimits", "renderedRole", "brief", "rowSource",
)  # fmt: skip
_DESKTOP_ENTRYPOINTS = ("claude-desktop", "claude-desktop-3p", "local-agent")


class ClaudeCode(ProjectFolders):
    shared_layout = True
    lists_blanks = False  # release 2.0 leaves one at each resume
    misfiles_by = "sessionId"
    join_markers = (b"<pasted_content id=",)
    transcripts = (*ProjectFolders.transcripts, "projects/*/{id}.jsonl.superseded-*")
    subagents = (
        *ProjectFolders.subagents,
        "projects/*/{id}/subagents/model-calls/*.jsonl.record",
        "projects/*/agent-{id}.jsonl",  # release 2.0
    )
    metadata = ("projects/*/{id}/custom-title.json",)
    shared = (*ProjectFolders.shared, indexes.PROJECT_INDEX, "plans/*.md")
    not_conversation = (
        *ProjectFolders.not_conversation,
        "{chrome,downloads,dump-prompts,image-cache,session-memory,startup-perf,usage-data,scheduled-tasks}",
        "projects/*/agent-*.jsonl",  # the warm-ups of a launch in which nothing was said
        "skills-plugin",
        "*-*-*-*-*/*/{local_*,cowork_*,*.json,debug,rpm}",  # Claude Desktop; a Cowork task's own root is another store
    )
    excluded = {
        **ProjectFolders.excluded,
        **dict.fromkeys(("*.source[base64].data", "user.toolUseResult.file.base64"), MEDIA),
        **dict.fromkeys((f"attachment.attachment[{kind}]" for kind in BOILERPLATE), BUILTIN),
        **dict.fromkeys(("api-request-shape", "attachment.rendered"), BUILTIN),
        **dict.fromkeys((*STATE, "permission-mode", "cost-state", "relocated"), METADATA),
        **dict.fromkeys((f"{kind}.{key}" for kind in _CHAINED for key in _SETTINGS), METADATA),
        **dict.fromkeys(
            ("queue-operation.operation", "attachment.attachment.commandMode", "assistant.error"), METADATA
        ),
        **dict.fromkeys((*COPIES, "queue-operation", "user.toolUseResult", "user.message.content$"), MIRROR),
        "attachment.attachment[model_call]": MIRROR,
        **dict.fromkeys(("custom-title*", "ai-title", "system.content"), MIRROR),
        "local_*.json.title": TEXT,
        "local_*.json.initialMessage": MIRROR,
        "local_*.json.*Config": CREDENTIAL,
        "local_*.json": METADATA,
        "sessions-index.json.*firstPrompt": MIRROR,
        "sessions-index.json": METADATA,
    }
    command_output, records_cwd = "(.*)", True
    resume_command, root_variable = ("claude", "--resume", "{id}"), ("CLAUDE_CONFIG_DIR", "~/.claude")

    def recognises(self, root: str) -> bool:
        finder = Finder(Reader())
        if fs.is_folder(projects := os.path.join(root, "projects")):
            return ".claude" in root or not finder.listing(projects).folders or any(self.stored(root, finder))
        if first := next(Reader().jsonl(os.path.join(root, prompt_log.NAME)), None):
            return "pastedContents" in first.data
        return any(finder.find(root, indexes.DESKTOP_RECORD)) or any(
            finder.find(root, indexes.COWORK_ROOT, folders=True)
        )

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        found = list(super().sessions(store, reader))
        for session in found:
            if session.id.startswith(prompt_log.UNOWNED):  # which of its lines are shown depends on which remain
                session.stamp = session.stamp, [zlib.crc32(os.fsencode(other.path)) for other in found]
        return found

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        """A transcript that was set aside is one more copy of its session."""
        return super().session_id(store, name.partition(".orphaned-")[0], transcript)

    def owner(self, path: str, name: str, reader: Reader) -> str:
        return first_value(path, "sessionId", reader) or name if path.endswith(f"agent-{name}.jsonl") else name

    def trace(self, session: Session, reader: Reader) -> str | None:
        real = {path: id for path, id in session.data.agents.items() if not is_warm_up(path, reader)}
        without = Session(session.store, session.id, "", session.files, data=session.data._replace(agents=real))
        return super().trace(without, reader)

    def mentions(self, store: Store, reader: Reader) -> Iterable[tuple[str, Mention]]:
        if _is_desktop(store):
            return indexes.desktop_entries(store.root, reader)
        return chain(super().mentions(store, reader), indexes.project_entries(store.root, reader))

    def recall(self, thread: Thread, mention: Mention) -> None:
        if mention.path.endswith(".json"):
            indexes.recall(thread, mention)
        else:
            super().recall(thread, mention)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        if _is_desktop(store):
            return [path for path, _ in Finder(reader).find(store.root, indexes.DESKTOP_RECORD)]
        return super().shared_files(store, reader)

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        """Claude Desktop's record of a session is a part of it, and no copy."""
        records = [copy for copy in copies if copy.gone and _is_desktop(copy.store)]
        stored = [copy for copy in copies if copy not in records]
        if not records or not stored:
            return list(copies)
        first, *others = stored
        mentions = [mention for copy in (first, *records) for mention in copy.data.mentions]
        parts = first.data._replace(mentions=mentions)
        whole = Session(first.store, first.id, first.path, first.files, gone=first.gone, data=parts)
        whole.misfiled = first.misfiled
        return [whole, *others]

    def loose(self, store: Store, path: str) -> Session | None:
        first = (record.data for record in islice(Reader().jsonl(path), 50))
        ours = next((data for data in first if "isSidechain" in data and "userType" in data), None)
        if ours is None or not string(ours.get("sessionId")):
            return None
        return Session(store, ours["sessionId"], path, data=NO_PARTS)

    def root(self, session: Session) -> str | None:
        """The first record under the user's label."""
        for record in () if session.gone else first_records(session.path, b'"user"'):
            if record.get("type") == "user" and not record.get("isSidechain"):
                return string(record.get("uuid")) or None
        return None

    def main_thread(self, session: Session, context: Context) -> Thread:
        from .transcript import Transcript

        return Transcript(session, context)

    def records(self, thread: Thread, path: str) -> Iterable[Record]:
        if thread.session.misfiled is None:
            return thread.jsonl(path)
        from .misfiled import sorted_out

        return sorted_out(thread, path, thread.session.misfiled)

    def threads(self, main: Thread) -> Iterator[Event]:
        from .session import threads

        return threads(self, main)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        events = super().events(session, context)
        if not session.id.startswith(prompt_log.UNOWNED):
            return events
        from .session import not_stored

        return not_stored(list(events), session, context)

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterator[Store]:
        for store in filter(_is_desktop, found):
            roots = Finder(reader).find(store.root, indexes.COWORK_ROOT, folders=True)
            yield from (Store(harness, root) for root, _ in roots)
        registry = os.path.abspath(os.path.expanduser(scope.history_sources or "~/.claude/history-sources.json"))
        if scope.history_sources or not scope.homes and os.path.lexists(registry):
            from .history_sources import archives

            active = {os.path.realpath(store.root) for store in found if not store.archive}
            yield from (Store(harness, root, label, archive=True) for label, root in archives(registry, active, reader))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        if not any(Finder(reader).find(store.root, indexes.PROJECT_INDEX)):
            return None
        return {id for id, _ in indexes.project_entries(store.root, reader)}

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        """An organisation's policy holds for all sessions. Otherwise Claude Desktop's have a setting of their own."""
        if _is_desktop(store):
            return None
        for path in policy.files(store.root, reader):
            if (days := number(reader.settings(path).get("cleanupPeriodDays"))) is not None:
                return Retention(days, f"cleanupPeriodDays in {path}, an organisation's policy")
        usual = self.retention_setting(store, reader)
        settings = reader.settings(os.path.join(store.root, "settings.json"))
        stored = self.stored(store.root, Finder(reader))
        desktop = [id for id, path, _ in stored if first_value(path, "entrypoint", reader) in _DESKTOP_ENTRYPOINTS]
        if ceiling := number(settings.get("desktopSessionCleanupPeriodDays")):
            return usual._replace(longer=dict.fromkeys(desktop, max(ceiling, usual.days)))
        return usual._replace(exempt=desktop)

    def live(self, session: Session, reader: Reader) -> Literal["running", "awaiting_user"] | None:
        """sessions/<pid>.json outlives a kill, so the process must be there, and have started when the file says."""
        folder = os.path.join(session.store.root, "sessions")
        for name in () if session.store.archive else reader.listing(folder).files:
            state = Reader().settings(os.path.join(folder, name)) if re.fullmatch(r"\d+\.json", name) else {}
            if state.get("sessionId") == session.id and state.get("status") in ("busy", "waiting"):
                from ...base.processes import is_alive

                if is_alive(integer(state.get("pid")), string(state.get("procStart")), number(state.get("startedAt"))):
                    return "running" if state["status"] == "busy" else "awaiting_user"
        return None


def _is_desktop(store: Store) -> bool:
    return not any(fs.exists(os.path.join(store.root, name)) for name in ("projects", prompt_log.NAME))
