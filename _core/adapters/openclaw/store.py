"""OpenClaw's state folder. Each of its agents has a database of sessions, and transcripts from before that."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter, Rows, Source
from ..kit.ancestry import oldest_ancestor
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.overrides import pointing_at
from ..kit.patterns import Finder
from ..pi.store import Family
from .transcript import COLD, EVENTS, NODES, RUN_ENDED, RUNS, WINDOWS, Claw

_DATABASES = "agents/*/agent/openclaw-agent.sqlite"
_INDEXES = "agents/*/sessions/sessions.json"
_TRANSCRIPT = r"([^.]+)\.jsonl(\.(?:reset|deleted)\..+)?"
_EVENT_BYTES = 2000


class Member(NamedTuple):
    """One transcript: a session's, or a sub-agent's."""

    id: str
    path: str
    """A JSONL file or a database."""
    key: str | None = None
    """The address of the chat. Over time it leads to several sessions."""
    spawned_by: str | None = None
    """The key of the chat that started it as a sub-agent."""
    created: float = 0
    archived: bool = False
    size: int = 0
    """Roughly its bytes in a database; 0 for a file."""
    stamp: str = ""
    cold: bool = False
    label: str | None = None
    """The title that the index gives a file."""


def _in_a_row(path: str) -> str:
    """A path of pi's, for an entry that is a cell: its type is then in brackets."""
    kind, dot, rest = path.partition(".")
    return f"{EVENTS}.event_*[{kind}]{dot}{rest}"


class OpenClaw(Adapter):
    tables = {**dict.fromkeys((WINDOWS, NODES, EVENTS, COLD)), RUNS: RUN_ENDED}
    command_output = "(.*)"
    not_conversation = (
        "*.{json,bak,md,log,lock}", "*.json.*", ".*", "agents/*/agent/{*.json,*.lock*,plugins}",
        "{browser,cache,canvas,completions,credentials,devices,extensions,identity,locks,logs,npm,plugin-skills}",
        "{sandboxes,skills,state,tmp,tools,workspace*}", "agents/*/sessions/*.lock",
    )  # fmt: skip
    excluded = {
        f"{NODES}.entry_json.skillsSnapshot": BUILTIN,
        **dict.fromkeys((f"{NODES}.label", f"{NODES}.display_name", f"{RUNS}.event_json.data.promptError"), MIRROR),
        **dict.fromkeys((WINDOWS, NODES, RUNS, f"{EVENTS}.navigation_json"), METADATA),
        **dict.fromkeys(("*.__openclaw", "*.idempotencyKey$", "*.provenance", "*.textSignature"), METADATA),
        **dict.fromkeys(("*.errorBody", "*[assistant].diagnostics"), MIRROR),
        "*.errorCode$": METADATA,
        **Family.excluded,
        **{_in_a_row(path): why for path, why in Family.excluded.items() if not path.startswith("*")},
    }

    def recognises(self, root: str) -> bool:
        finder = Finder(Reader())
        if any(finder.find(root, _DATABASES)) or any(finder.find(root, _INDEXES)):
            return True
        return os.path.basename(root) == ".openclaw" and any(finder.find(root, "agents/*/sessions/*.jsonl*"))

    def sessions(self, store: Store, reader: Reader) -> Iterator[Session]:
        finder = Finder(reader)
        members = [member for path, _ in finder.find(store.root, _DATABASES) for member in _in_database(path, reader)]
        for folder, _ in finder.find(store.root, "agents/*/sessions", folders=True):
            members += _in_files(folder, reader)
        parents = _parents(members)
        below: dict[str, dict[str, Member]] = defaultdict(dict)
        for member in members:
            if (oldest := oldest_ancestor(member.id, parents)) != member.id:
                below[oldest].setdefault(member.id, member)
        for top in members:
            if oldest_ancestor(top.id, parents) == top.id:
                family = [top, *below[top.id].values()]
                files = [member.path for member in family if not member.size]
                size = sum(member.size for member in family) or None
                stamp = [(member.stamp, member.label) for member in family]
                yield Session(
                    store, top.id, top.path, files, archived=top.archived, stamp=stamp, size=size, data=family
                )

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        main = Claw(session, context)
        for member in session.data:
            thread = main if member.id == session.id else main.child(member.id)
            if member.size:
                yield from thread.from_database(member.path, member.id)
            else:
                yield from thread.read(thread.jsonl(member.path))
        context.facts.title = session.data[0].label or context.facts.title

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        for member in session.data:
            if member.size:
                yield Rows(member.path, EVENTS, "rowid", "session_id = ?", [member.id])
                yield Rows(member.path, RUNS, "rowid", f"session_id = ? AND {RUN_ENDED}", [member.id])
                yield Rows(member.path, WINDOWS, "session_id", "session_id = ?", [member.id])
                yield Rows(member.path, NODES, "session_key", "current_session_id = ?", [member.id])

    def verbatim(self, session: Session) -> bool:
        return not any(member.size for member in session.data)

    def sources(self, session: Session, reader: Reader) -> list[Source] | None:
        """The rows hold every word, unless they were moved to cold storage."""
        return None if any(member.cold for member in session.data) else []

    def shared_files(self, store: Store, reader: Reader) -> list[str]:
        patterns = (_DATABASES, _INDEXES, "agents/*/sessions/cold/*")
        return [path for pattern in patterns for path, _ in Finder(reader).find(store.root, pattern)]

    def resume(self, session: Session) -> Resume | None:
        """A chat is opened by its key, which leads only to the latest of its sessions."""
        if key := session.data[0].key:
            where = pointing_at(session.store.root, "OPENCLAW_STATE_DIR", "~/.openclaw")
            return Resume(("openclaw", "tui", "--session", key), where, "it opens the latest session of that chat")
        return None


def _in_database(path: str, reader: Reader) -> Iterator[Member]:
    database = reader.database(path)
    if database is None or EVENTS not in database.tables:  # a release that kept only other things here
        return
    counts = {
        id: rest for id, *rest in database.rows(f"SELECT session_id, count(*), max(seq) FROM {EVENTS} GROUP BY 1")
    }
    if COLD in database.tables:
        counts |= {id: rest for id, *rest in database.rows(f"SELECT session_id, event_count, archive_name FROM {COLD}")}
    query = f"SELECT session_id, max(seq) FROM {RUNS} GROUP BY 1"
    ends = {row[0]: row[1] for row in database.rows(query)} if RUNS in database.tables else {}
    windows = {row["session_id"]: Fields(row) for row in database.rows(f"SELECT * FROM {WINDOWS}")}
    query = f"SELECT current_session_id, label, display_name, archived_at FROM {NODES}"
    nodes = {row["current_session_id"]: Fields(row) for row in database.rows(query)}
    for id, (count, last) in counts.items():
        window, node = windows.get(id, Fields()), nodes.get(id, Fields())
        if count != 1:  # a chat that was only opened has its header alone
            yield Member(
                str(id),
                path,
                window.name("session_key"),
                window.name("spawned_by"),
                window.time("created_at") or 0,
                bool(node.get("archived_at")),
                _EVENT_BYTES * (count if type(count) is int and count else 1),
                repr((last, ends.get(id), window, node)),
                cold=type(last) is str,
            )


def _in_files(folder: str, reader: Reader) -> Iterator[Member]:
    index = Fields(reader.settings(os.path.join(folder, "sessions.json")))
    entries = {index.at(key).name("sessionId"): (key, Fields(index[key])) for key in index if type(index[key]) is dict}
    for name in reader.listing(folder).files:
        if match := re.fullmatch(_TRANSCRIPT, name):
            key, entry = entries.get(match[1], (None, Fields()))
            path, label = os.path.join(folder, name), entry.name("label") or entry.name("displayName")
            yield Member(match[1], path, key, entry.name("spawnedBy"), archived=bool(match[2]), label=label)


def _parents(members: list[Member]) -> dict[str, str]:
    """A sub-agent belongs to the session that its parent's chat had when it began."""
    chats = defaultdict(list)
    for member in sorted(members, key=lambda member: member.created):
        chats[member.key].append(member)
    parents = {}
    for member in members:
        if member.spawned_by and (sessions := chats.get(member.spawned_by)):
            earlier = [session for session in sessions if session.created <= member.created]
            parents[member.id] = (earlier or sessions)[-1].id
    return parents
