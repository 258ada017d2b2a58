"""A root of pi or of omp: its sessions, which of the two wrote each, and how to reopen them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from ...base import paths
from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Session, Store
from ..kit.adapter import Rows
from ..kit.commands import is_command
from ..kit.exclusions import BUILTIN, METADATA, MIRROR
from ..kit.files import FileAdapter, Mention
from ..kit.patterns import Captured, Finder
from ..kit.values import name, string
from .transcript import Transcript, id_in, stem

if TYPE_CHECKING:
    from ..kit.thread import Thread

_FILES_TRIED = 200
_PYTHON_LINE = ("$ ", "$$ ")


def _anywhere(pattern: str) -> tuple[str, str]:
    """Transcripts lie in one folder for each project, or all together in a folder that the user chose."""
    return pattern, f"*/{pattern}"


class Family(FileAdapter):
    harness: str
    thread = Transcript
    transcripts = _anywhere("{id}.jsonl")
    archived = _anywhere("{id}.jsonl.gz")
    subagents = _anywhere("{id}/**/*.{jsonl,jsonl.gz}")
    spills = _anywhere("{id}/**")
    placeholders = r"\[(?:Paste|Image) #[^\]]*\]"
    not_conversation = tuple(
        folder + pattern
        for folder in ("", "agent/")
        for pattern in (
            "*.{md,yml,yaml,key,lock,log,bak}", "{auth,oauth,settings,keybindings,models,models-store,mcp,trust}.json",
            "{agent,models,stats,autoqa,skill-descriptions}.db*", "{gpu_cache,marketplaces}.json", "last-changelog-*",
            "{agents,bin,blobs,cache,commands,extensions,git,idbs,logs,managed-skills,modules,natives,npm,plugins}",
            "{prompts,python-env,python-gateway,run,skills,terminal-sessions,custom-session-files,themes,tools,wt}",
        )
    )  # fmt: skip
    excluded = {
        "message.message[system]": BUILTIN,
        "compaction.systemMessage": BUILTIN,
        "session_init.systemPrompt": BUILTIN,
        "session_init.task": MIRROR,
        "session_init": METADATA,
        "*.partialArgs": MIRROR,
        "message.message[toolResult].details": MIRROR,
        **dict.fromkeys(("custom.data", "custom_message.details", "*.title$", "history.prompt", "*.md"), MIRROR),
        **dict.fromkeys(("*[toolCall].name", "*.rawStopReason", "*.thinkingLevel", "*.retryRecovery"), METADATA),
        **dict.fromkeys(("session.providerPromptCacheKey", "session.titleSource"), METADATA),
        "title.pad": METADATA,
        "*.api$": METADATA,
        "*.customType$": METADATA,
        "*.attribution$": METADATA,
        "*.source$": METADATA,
        "*.toolName$": METADATA,
        "session.parentSession": METADATA,
        "thinking_level_change": METADATA,
        "service_tier_change": METADATA,
        "credential_pin": METADATA,
    }

    def bases(self, root: str) -> Iterable[str]:
        base = _agent_folder(root)
        sessions = os.path.join(base, "sessions")
        return sessions if fs.is_folder(sessions) else base, os.path.join(base, "archive", "sessions")

    def recognises(self, root: str) -> bool:
        if owner := _usual_owner(root):
            return owner == self.harness and fs.is_folder(root)
        found = islice(self.stored(root, Finder(Reader())), _FILES_TRIED)
        return any(_writer(root, path) == self.harness for file, path, _ in found if id_in(file))

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        """The file's name holds the id, unless the user named the file."""
        id = id_in(name)
        if _usual_owner(store.root) is None and not self._owns(store.root, id, transcript):
            return None
        if id or transcript is None:
            return id
        folder = os.path.dirname(transcript)
        if id_in(os.path.basename(folder)) or fs.exists(folder + ".jsonl"):  # a sub-agent, in a folder without projects
            return None
        header = next((data for data in _records(transcript) if data.get("type") != "title"), {})
        return header.get("type") == "session" and string(header.get("id")) or name

    def _owns(self, root: str, id: str | None, transcript: str | None) -> bool:
        """A file too damaged to tell goes to one harness that reads this root, so that the damage is reported."""
        if writer := transcript and _writer(root, transcript):
            return writer == self.harness
        return bool(id) and (self.harness == "omp" or not Omp().recognises(root))

    def agent_id(self, path: str, place: str, captured: Captured) -> str:
        return stem(os.path.relpath(path, place)).replace(os.sep, "/")

    def spill_name(self, path: str) -> str | None:
        """<artifact id>.bash.log. A sub-agent's <name>.md repeats its last words."""
        if path.endswith(".md") and fs.exists(path.removesuffix(".md") + ".jsonl"):
            return None
        return os.path.basename(path).partition(".")[0]

    def _location(self, session: Session) -> str:
        """An id is looked up only in the usual place; a path works anywhere."""
        usual = os.path.expanduser(f"~/.{self.harness}/agent")
        return session.id if paths.really_within(session.path, usual) else session.path


class Pi(Family):
    harness = "pi"
    command_output = "(.*)"

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        for store in found:
            settings = reader.settings(os.path.join(_agent_folder(store.root), "settings.json"))
            folder = os.path.expanduser(string(settings.get("sessionDir")))
            in_scope = not scope.homes or any(paths.really_within(folder, home) for home in scope.homes)
            elsewhere = os.path.isabs(folder) and not paths.really_within(folder, store.root + "/sessions")
            if in_scope and elsewhere and self.recognises(folder):
                yield Store(harness, folder)

    def resume(self, session: Session) -> Resume | None:
        return None if session.gone else Resume(("pi", "--session", self._location(session)))


class Omp(Family):
    """Adds history.db, the input box's log. It outlives transcripts, and holds the commands that they omit."""

    harness = "omp"
    command_output = r"(.*)\n\nWall time: [\d.]+ seconds"
    tables = {"history": None, "session_titles": None}

    def shared_files(self, store: Store, reader: Reader) -> list[str]:
        path = os.path.join(_agent_folder(store.root), "history.db")
        return [path] if fs.exists(path) else []

    def mentions(self, store: Store, reader: Reader) -> Iterator[tuple[str, Mention]]:
        for database in filter(None, map(reader.database, self.shared_files(store, reader))):
            keys: dict[str, list[Any]] = defaultdict(list)
            spoke = set()
            query = "SELECT rowid, session_id, created_at, substr(prompt, 1, 80) FROM history ORDER BY 3, 1"
            for row, id, time, start in database.rows(query) if "session_id" in database.columns("history") else ():
                keys[string(id)].append((row, epoch(time)))
                if not (is_command(string(start)) or string(start).startswith(_PYTHON_LINE)):
                    spoke.add(id)
            query = "SELECT session_id, title FROM session_titles"
            for id, title in database.rows(query) if "session_titles" in database.tables else ():
                keys[string(id)].append((None, string(title)))
                spoke.add(id)
            yield from ((id, Mention(database.path, tuple(found), id in spoke)) for id, found in keys.items() if id)

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        for mention in session.data.mentions:
            yield from (Rows(mention.path, table, "rowid", "session_id = ?", (session.id,)) for table in self.tables)

    def recall(self, thread: Thread, mention: Mention) -> None:
        if (database := thread.context.database(mention.path)) is None:
            return
        query = "SELECT rowid, title FROM session_titles WHERE session_id = ?"
        for row, title in database.rows(query, (thread.session.id,)) if "session_titles" in database.tables else ():
            thread.time, thread.cite = None, database.cite("session_titles", "rowid", row, "title", title)
            thread.title(name(title), rank=-1)
        for row, _ in mention.keys:
            for text, time, cwd in database.rows("SELECT prompt, created_at, cwd FROM history WHERE rowid = ?", (row,)):
                thread.time, thread.cite = epoch(time), database.cite("history", "rowid", row, "prompt", text)
                thread.describe(cwd=name(cwd))
                thread.logged(string(text), command=string(text).startswith(_PYTHON_LINE))

    def resume(self, session: Session) -> Resume | None:
        if session.gone:
            return None
        if session.path.endswith(".gz"):
            return Resume(("omp", "--resume", session.path.removesuffix(".gz")), note="unpack it with gunzip first")
        return Resume(("omp", "--resume", self._location(session)))


def _agent_folder(root: str) -> str:
    """A root may be the agent folder, or the folder above it: ~/.pi, or one of omp's profiles."""
    inner = os.path.join(root, "agent")
    return inner if fs.is_folder(os.path.join(inner, "sessions")) else root


def _usual_owner(root: str) -> str | None:
    """The harness that a root's own name gives it to."""
    if re.search(r"[\\/](?:\.omp(?:[\\/]profiles[\\/][^\\/]+)?(?:[\\/]agent)?|share[\\/]omp)(?:[\\/]sessions)?$", root):
        return "omp"
    return "pi" if re.search(r"[\\/]\.pi(?:[\\/]agent(?:[\\/]sessions)?)?$", root) else None


def _records(transcript: str) -> Iterator[dict[str, Any]]:
    return (record.data for record in Reader().jsonl(transcript, Transcript.is_record))


def _writer(root: str, transcript: str) -> str | None:
    """Both harnesses obey the same variables, so in a folder of the user's choosing each file speaks for itself."""
    first = next(_records(transcript), {})
    if first.get("type") == "title" and "pad" in first:
        return "omp"
    if first.get("type") != "session" or not {"id", "timestamp", "cwd"} <= first.keys():
        return None
    base = _agent_folder(root)
    only_omp = fs.exists(os.path.join(base, "history.db")) and not fs.exists(os.path.join(base, "settings.json"))
    return "omp" if only_omp or "title" in first else "pi"
