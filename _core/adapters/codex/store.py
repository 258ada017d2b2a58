"""A Codex root: which rollouts make up each session, and the command that reopens a thread."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Rows
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.files import NO_PARTS, FileAdapter, Mention
from ..kit.nesting import nested
from ..kit.patterns import Finder
from . import indexes

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context
    from ..kit.thread import Thread

_FOLDERS = {"sessions": False, "archived_sessions": True}
_ROLLOUT = re.compile(r"rollout-(?:[-\d]{10}(?:T[-\d]{8})?-)?(.+?)(?:_([-0-9a-f]{36}))?\.(?:jsonl(?:\.zst)?|json)")
_UUID_LENGTH = 36


class Codex(FileAdapter):
    shared = (indexes.LOG, indexes.NAMES, "attachments/**")
    tables = dict.fromkeys(table for tables in indexes.TABLES.values() for table in tables)
    placeholders = r"(?s)\[[$@][^\]]+\]\([^)]*\)|\[Pasted Content \d+[^\]]*\]|\[Image #\d+\]|\A/.*"
    records_cwd = True
    resume_command, root_variable = ("codex", "resume", "{id}"), ("CODEX_HOME", "~/.codex")
    not_conversation = (
        "*.{toml,md,lock,log}", "{auth,.credentials,config,hooks,models_cache,slash_command_usage,version}.json*",
        "{.env,.sandbox_migration,cap_sid,installation_id}", "external_agent_session_imports.json",
        "{logs,turn_metadata}_*.sqlite*", "sqlite/{logs,turn_metadata}_*.sqlite*",
        "{.sandbox,.sandbox-secrets,.tmp,agents,cache,generated_images,log,memories,packages,plugins}",
        "{prompts,rules,secrets,shell_snapshots,skills,themes,thread-writer-locks,tmp,worktrees}",
        "tui-thread-reference-capabilities",
    )  # fmt: skip
    excluded = {
        "world_state.payload.state.agents_md": MIRROR,
        "*.user_instructions": MIRROR,
        "*.developer_instructions": MIRROR,
        "*.internal_chat_message_metadata_passthrough": METADATA,
        **dict.fromkeys(("*.base_instructions", "*.instructions", "*[additional_tools]", "*.tools"), BUILTIN),
        **dict.fromkeys(("*.host_skills", "response_item.payload[message].content"), BUILTIN),
        "*[image_generation_call].result": MEDIA,
        **dict.fromkeys(("session_meta", "turn_context", "world_state", "token_usage_record", "*.metadata"), METADATA),
        **dict.fromkeys(("*[token_count]", "*[task_started]", "*[thread_settings_applied]"), METADATA),
        **dict.fromkeys(("*[ghost_snapshot]", "*.record_type", "*.git"), METADATA),
        **dict.fromkeys(("*.phase$", "*.namespace$", "*.source$", "*.reason$", "*.codex_error_info"), METADATA),
        **dict.fromkeys(("response_item.payload.name$", "*.author$", "*.recipient$", "*.agent_path$"), METADATA),
        **dict.fromkeys(("threads.title", "threads.first_user_message", "threads.preview", "threads.name"), MIRROR),
        **dict.fromkeys(("threads", "thread_items.item_type", "thread_realtime_items.item_type"), METADATA),
        **dict.fromkeys(("thread_*_json", "thread_goals.objective", "compacted", "retained_context"), MIRROR),
        **dict.fromkeys(("event_msg.payload[item_completed]", "event_msg.*.message$", "*_end]"), MIRROR),
        **dict.fromkeys(("*.last_agent_message", "*[agent_reasoning*]", "*.goal", "*_output].output"), MIRROR),
        **dict.fromkeys(("*[custom_tool_call].input", "*[reasoning]", "realtime_item.payload.input"), MIRROR),
    }

    def recognises(self, root: str) -> bool:
        if os.path.basename(root) == ".codex" and any(fs.is_folder(os.path.join(root, f)) for f in _FOLDERS):
            return True
        if any(self.stored(root, Finder(Reader()))) or "state" in indexes.databases(root, Reader()):
            return True
        return _first_record(os.path.join(root, indexes.LOG)).keys() >= {"session_id", "ts", "text"}

    def stored(self, root: str, finder: Finder) -> Iterator[tuple[str, str, bool]]:
        for folder, archived in _FOLDERS.items():
            paths = dict(finder.find(os.path.join(root, folder), "**"))
            for path in paths:
                match = _ROLLOUT.fullmatch(os.path.basename(path))
                if match and not (path.endswith(".zst") and path[:-4] in paths):
                    yield match[1], path, archived

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        """The file's name holds the id, unless someone has renamed the file."""
        return transcript and len(name) != _UUID_LENGTH and _header(transcript).name("id") or name

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        files = defaultdict(list)
        for file in super().sessions(store, reader):
            files[file.id].append(file)
        found: list[Session] = []
        parents = {}
        for id, own in files.items():
            own.sort(key=lambda file: _segment(file.path))
            if parent := indexes.parent(own[0]) if own[0].gone else _parent(id, _header(own[0].path)):
                parents[id] = parent
                found += {_segment(file.path): file for file in own}.values()
            else:
                found += _joined(own) if len(own) > 1 else own
        return nested(found, parents)

    def loose(self, store: Store, path: str) -> Session | None:
        id = _header(path).name("id") if _first_record(path).get("type") == "session_meta" else None
        return Session(store, id, path, data=NO_PARTS) if id else None

    def main_thread(self, session: Session, context: Context) -> Thread:
        from .thread import Rollout

        return Rollout(session, context)

    def threads(self, main: Thread) -> Iterator[Event]:
        from .remains import records
        from .thread import Rollout

        assert isinstance(main, Rollout)
        session, files = main.session, defaultdict(list)
        for agent in session.data.agents.values():
            main.launched(agent)
        for path in session.files:
            files[session.data.agents.get(path)].append((path, _segment(path)))
        yield from main.read(records(session, main.context) if session.gone else main.files(files[None]))
        for agent in filter(None, files):
            thread = main.child(agent)
            yield from (event for event in thread.read(thread.files(files[agent])) if not event.marks.inherited)

    def mentions(self, store: Store, reader: Reader) -> Iterable[tuple[str, Mention]]:
        return indexes.mentions(store.root, reader)

    def recall(self, thread: Thread, mention: Mention) -> None:
        indexes.recall(thread, mention)

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        ids = list({*indexes.thread_ids(session), *filter(None, map(_segment, session.files))})
        for kind, path in indexes.databases(session.store.root, reader).items():
            for table, key in indexes.TABLES[kind].items():
                yield Rows(path, table, "rowid", f"{key} IN ({', '.join('?' * len(ids))})", ids)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        databases = indexes.databases(store.root, reader).values()
        return [*super().shared_files(store, reader), *(path for path in databases if path.startswith(store.root))]

    def verbatim(self, session: Session) -> bool:
        return not session.gone

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        """The list of names holds only the threads that were named, so without the database there is no index."""
        return {id for id, known in indexes.threads(store.root, reader) if not known.keys[1]} or None

    def resume(self, session: Session) -> Resume | None:
        resume = super().resume(session)
        if resume and session.archived and not session.store.archive:
            return resume._replace(note="Codex has archived this session; run `codex unarchive` on it first")
        return resume


def _segment(path: str) -> str:
    """Empty for a thread's first file. Later ones sort in the order in which they were opened."""
    match = _ROLLOUT.fullmatch(os.path.basename(path))
    return match and match[2] or ""


def _joined(files: list[Session]) -> Iterator[Session]:
    """One thread's files as a session, and as another for each second copy of a file."""
    first = {_segment(file.path): file for file in reversed(files)}
    spares = [file for file in files if file is not first[_segment(file.path)]]
    for chosen in (first, *({**first, _segment(spare.path): spare} for spare in spares)):
        ordered = [chosen[segment] for segment in sorted(chosen)]
        last, paths = ordered[-1], [file.path for file in ordered]
        yield Session(last.store, last.id, last.path, paths, archived=last.archived, stamp=last.stamp, data=last.data)


def _first_record(path: str) -> Fields:
    """Whatever is wrong with the file is reported when its session is read, so nothing is reported here."""
    record = None if path.endswith(".json") else next(Reader().jsonl(path), None)
    return Fields(record.data if record else {})


def _header(path: str) -> Fields:
    first = _first_record(path)
    return first.at("payload") if first.get("type") == "session_meta" else Fields() if "type" in first else first


def _parent(id: str, header: Fields) -> str | None:
    """The top-level thread above a sub-agent, or where the header does not name that, the next one up."""
    if header.value("source.subagent") is None and header.get("thread_source") != "subagent":
        return None
    if (top := header.name("session_id")) and top != id:
        return top
    return header.name("source.subagent.thread_spawn.parent_thread_id") or header.name("parent_thread_id")
