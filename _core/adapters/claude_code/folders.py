"""The layout that Claude Code's root shares with its imitators', whatever their records are."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Retention, Session, Store
from ..kit.exclusions import METADATA, MIRROR
from ..kit.files import FileAdapter, Mention
from ..kit.patterns import Captured
from ..kit.values import number
from . import prompt_log

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context
    from ..kit.thread import Thread

BACKUPS, TASKS, UPLOADS = "file-history/{id}/**", "tasks/{id}/*.json", "uploads/{id}/**"
_LINES_TRIED = 50


class ProjectFolders(FileAdapter):
    transcripts: tuple[str, ...] = ("projects/*/{id}.jsonl",)
    subagents: tuple[str, ...] = ("projects/*/{id}/subagents/**/agent-*.jsonl",)
    spills = ("projects/*/{id}/**",)
    others: tuple[str, ...] = ("projects/*/{id}/subagents/**/*.meta.json", BACKUPS, TASKS, UPLOADS)
    shared: tuple[str, ...] = (prompt_log.NAME, "paste-cache/*")
    placeholders = r"\[(?:Pasted text|Image|\.\.\.Truncated text) #\d[^\]]*\]"
    not_conversation: tuple[str, ...] = (
        ".*", "*.{md,json,lock,log,bak,sh,js,mjs,py}", "projects/*/memory", "tasks/*/.*",
        "{agents,bin,cache,commands,hooks,ide,local,logs,output-styles,plugins,rules,skills,themes}",
        "{backups,debug,session-env,sessions,shell-snapshots,statsig,telemetry,todos}",
    )  # fmt: skip
    excluded = {
        "*.meta.json.description": MIRROR,
        "*.meta.json": METADATA,
        **{f"*.json.{key}": MIRROR for key in ("subject", "description", "activeForm")},
        "history.jsonl.project": METADATA,
        "history.jsonl.*.contentHash": METADATA,
        "history.jsonl": MIRROR,
        "file-history-*": METADATA,
    }

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        return None if name in ("memory", "journal") or name.startswith("agent-") else name

    def agent_id(self, path: str, place: str, captured: Captured) -> str:
        return os.path.basename(path).removeprefix("agent-").removesuffix(".jsonl")

    def trace(self, session: Session, reader: Reader) -> str | None:
        """Todos and settings alone are debris: a launch leaves them even if nothing was said."""
        logs = [mention.path for mention in session.data.mentions if mention.proves]
        found = [*logs, *session.data.agents] or self.find(session, (*self.spills, BACKUPS, UPLOADS), reader)
        return next(iter(found), None)

    def mentions(self, store: Store, reader: Reader) -> Iterable[tuple[str, Mention]]:
        return prompt_log.mentions(store.root, reader)

    def recall(self, thread: Thread, mention: Mention) -> None:
        prompt_log.recall(thread, mention)

    def input_key(self, text: str) -> str:
        """The log has a command as it was typed, the transcript under its full name; the arguments agree."""
        words = text.split()
        return "".join(words[1:] if text.startswith("/") and len(words) > 1 else words)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        events = super().events(session, context)
        return prompt_log.with_pastes(events, session, context) if session.data.mentions else events

    def name_in_records(self, path: str) -> str | None:
        """A paste's hash is in the prompt log, and a plan's slug in the transcript."""
        return os.path.splitext(os.path.basename(path))[0].partition("-agent-")[0]

    def verbatim(self, session: Session) -> bool:
        return not session.gone  # pastes are put back into logged prompts, which are few and quickly read

    def retention_setting(self, store: Store, reader: Reader) -> Retention:
        settings = os.path.join(store.root, "settings.json")
        days = number(reader.settings(settings).get("cleanupPeriodDays"))
        return Retention(30, "the default") if days is None else Retention(days, f"cleanupPeriodDays in {settings}")


def first_value(path: str, key: str, reader: Reader) -> str | None:
    """The first value of a key near the start of a transcript, found without parsing it."""
    search = re.compile(rb'"%b":\s*"([^"\\]+)"' % key.encode()).search
    match = next(filter(None, map(search, islice(reader.lines(fs.stored(path)), _LINES_TRIED))), None)
    return match[1].decode("utf-8", "replace") if match else None


def is_named_by(root: str, *variables: str) -> bool:
    """Whether one of the environment variables points at a root."""
    values = filter(None, map(os.environ.get, variables))
    return any(os.path.abspath(os.path.expanduser(value)) == root for value in values)
