"""A Grok Build root: which folders are sessions, and which are their sub-agents."""

import os
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from ...containers import fs
from ...containers.reader import Line, Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Retention, Session, Store
from ..kit.exclusions import BUILTIN, METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.files import FileAdapter, Mention
from ..kit.nesting import nested
from ..kit.patterns import Finder
from ..kit.prompt_logs import JsonlLog
from ..kit.thread import Thread
from . import records
from .updates import Updates

_FOLDER, _LOGS = "sessions/*/{id}/**", "sessions/*/prompt_history.jsonl"
_BESIDE = (records.SUMMARY, records.CONTEXT, records.EVENTS, records.SIDE_QUESTIONS)
"""The files beside a transcript that a listing depends on."""


class GrokBuild(FileAdapter):
    thread = Updates
    command_output = "(.*)"
    others = (_FOLDER,)
    shared = (_LOGS, "sessions/*/.cwd")
    resume_command, root_variable = ("grok", "--resume", "{id}"), ("GROK_HOME", "~/.grok")
    not_conversation = (
        "*.{toml,md,lock,log,sock}", "{.metadata_version,agent_id,hooks-paths,sandbox-events.jsonl}", "worktrees.db*",
        "{auth,active_sessions,announcements,claude_import_state,lsp,mcp_credentials,mcp_preferences}.json*",
        "{models_cache,slash-mru,version}.json", "sessions/session_search.sqlite*", "sessions/*/*.{toml,lock}",
        "{agents,bin,bundled,commands,completions,crash,debug,docs,downloads,hooks,installed-plugins,logs}",
        "{marketplace-cache,memory,memtrace,personas,plugin-data,plugins,rules,skills,vendor,workflows}",
        "{worktree_pool,worktrees}",
    )  # fmt: skip
    type_keys = ("sessionUpdate", "type", "role")
    excluded = {
        **dict.fromkeys(("system", "*[system]", "system_prompt.txt", "function", "*.tools"), BUILTIN),
        **dict.fromkeys(
            ("user", "assistant", "tool_result", "reasoning", "*.chat_history", "*.compacted_history"), MIRROR
        ),
        **dict.fromkeys(("*[tool_call_update]", "*_chunk].content", "*.task_snapshot", "*.log", "*.md"), MIRROR),
        **dict.fromkeys(
            ("*.summary", "*_summary$", "*.prompt$", "*.description$", "output.json", "*.x.ai/tool.input"), MIRROR
        ),
        **dict.fromkeys(("*[background_tasks].tasks.command", "*[task_backgrounded].command", "*_user_info"), MIRROR),
        **dict.fromkeys(("*._meta", "*.method", "*.sessionUpdate", "*.title$", "*[subagent_spawned]"), METADATA),
        **dict.fromkeys(("summary.json", "prompt_context.json", "signals.json", "usage.json", "meta.json"), METADATA),
        **dict.fromkeys(("*_state.json", "plan_mode.json", "title_refresh_idx", "*[compaction_checkpoint]"), METADATA),
        **dict.fromkeys(("turn_*", "phase_changed", "permission_*", "tool_started", "tool_completed"), METADATA),
        **dict.fromkeys(
            ("*.path$", "*.trigger$", "*.prompt_variant$", "*.reread_file_paths", "*.outcome$", "*.output_file"),
            METADATA,
        ),
    }

    def recognises(self, root: str) -> bool:
        sessions = os.path.join(root, "sessions")
        if os.path.basename(root) == ".grok":
            return fs.is_folder(sessions)
        groups = Reader().listing(sessions).folders
        return any(_is_encoded_path(group) or fs.exists(os.path.join(sessions, group, ".cwd")) for group in groups)

    def stored(self, root: str, finder: Finder) -> Iterator[tuple[str, str, bool]]:
        """The event log, or failing that the model's context. An unused session has an empty log."""
        for folder, captured in finder.find(root, "sessions/*/{id}", folders=True):
            files = finder.listing(folder).files
            paths = [os.path.join(folder, file) for file in (records.UPDATES, records.HISTORY) if file in files]
            if paths:
                yield captured["id"], next((path for path in paths if not _is_empty(path)), paths[0]), False

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        """A sub-agent's summary names its parent, or the parent has a marker for it."""
        found, named, marked = list(super().sessions(store, reader)), {}, {}
        for session in found:
            for folder in session.data.places.get(_FOLDER, ()):
                listing = reader.listing(folder)
                session.files = (*session.files, *(os.path.join(folder, f) for f in _BESIDE if f in listing.files))
                summary = Fields(Reader().settings(os.path.join(folder, records.SUMMARY)))
                if summary.string("session_kind").startswith("subagent"):
                    named[session.id] = summary.name("parent_session_id") or session.id
                if "subagents" in listing.folders:
                    marked.update(dict.fromkeys(reader.listing(os.path.join(folder, "subagents")).folders, session.id))
        return nested(found, named | marked)

    def records(self, thread: Thread, path: str) -> Iterable[Record]:
        return records.of_thread(thread.context, path)

    def trace(self, session: Session, reader: Reader) -> str | None:
        """An unused session has a folder too. With its summary for a trace, it is listed only if something was said."""
        summaries = (path for path in self.side_files(session, reader) if path.endswith(records.SUMMARY))
        typed = any(mention.proves for mention in session.data.mentions)
        return (None if typed else next(summaries, None)) or super().trace(session, reader)

    def main_events(self, main: Thread) -> Iterator[Event]:
        session = main.session
        if not session.gone:
            yield from super().main_events(main)
        elif session.id not in session.data.agents.values():
            for folder in session.data.places.get(_FOLDER, ()):
                if os.path.basename(folder) == session.id:
                    yield from main.read(records.about(main.context, folder))
        main.describe(cwd=main.facts.cwd or _group_cwd(session, main.context))

    def mentions(self, store: Store, reader: Reader) -> Iterator[tuple[str, Mention]]:
        for path, _ in Finder(reader).find(store.root, _LOGS):
            yield from JsonlLog("session_id", "prompt", "timestamp").mentions(path, reader)

    def recall(self, thread: Thread, mention: Mention) -> None:
        for record in thread.context.jsonl_at(mention.path, map(Line._make, mention.keys)):
            r = thread.at(record)
            if r.name("session_id") == thread.session.id:
                thread.time, text = r.time("timestamp"), r.string("prompt")
                thread.logged("!" + text.removeprefix("!") if r.flag("is_bash") else text)

    def input_key(self, text: str) -> str:
        """Only the start is compared, because the event log cuts a long prompt that was sent in mid-turn."""
        return super().input_key(text)[:200]

    def verbatim(self, session: Session) -> bool:
        """Text is stored in chunks, which can end inside a word."""
        return False

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        import tomllib

        path = os.path.join(store.root, "config.toml")
        found = reader.blob(path, required=False)
        try:
            days = Fields(tomllib.loads(found[0].decode("utf-8-sig")) if found else {}).integer(
                "storage.cleanup_ttl_days"
            )
        except ValueError:
            return None
        return Retention(days, f"storage.cleanup_ttl_days in {path}") if days and days > 0 else None


def _is_empty(path: str) -> bool:
    reader = Reader()
    return not any(reader.lines(fs.stored(path))) and not reader.problems


def _is_encoded_path(group: str) -> bool:
    return group.startswith(("%2F", "%5C")) or group[1:].startswith("%3A")


def _group_cwd(session: Session, reader: Reader) -> str | None:
    """A group is named after its project, unless that name would be too long."""
    sessions = os.path.join(session.store.root, "sessions")
    group = os.path.relpath(session.path, sessions).split(os.sep)[0]
    if stored := reader.blob(os.path.join(sessions, group, ".cwd"), required=False):
        return stored[0].decode("utf-8", "replace").rstrip("\r\n") or None
    return unquote(group) if _is_encoded_path(group) else None
