"""A Kimi Code root: its sessions, their side files, its index and its input logs."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Session, Store
from ..kimi_cli import input_log
from ..kimi_cli.input_log import Log
from ..kit.adapter import Adapter
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, METADATA, MIRROR, SHARED
from ..kit.fields import Fields
from ..kit.patterns import Finder
from .calls import spill_name
from .wire import Wire

_INDEX, _STATE, _GOALS = "session_index.jsonl", "state.json", "upcoming-goals.json"
_SIDES = ("tasks/*/**", "{attachments,cron}/**", "agents/*/{tasks,tool-results,plan,plans,file-history}/**")


class Parts(NamedTuple):
    """A session's `data`, unless that is an input log."""

    folder: str
    wires: dict[str | None, str]
    """The main agent's under None, then the others in the order in which they were started."""
    cwd: str | None
    """As the index has it."""
    log: Log | None = None


class KimiCode(Adapter):
    command_output = r"(?!Command executed successfully)(.*\n)"
    resume_command = ("kimi", "--session", "{id}")
    root_variable = ("KIMI_CODE_HOME", "~/.kimi-code")
    not_conversation = (
        "*.{toml,md,token}", "{mcp.json,workspaces.json,migrations-effort.json,device_id,region}", ".*",
        "{credentials,bin,cache,logs,updates,plugins,skills,themes,telemetry,workspace-trust,file-history,search-index}",
        "server", "sessions/.*", "sessions/*/*/{logs,notify,media,media-originals}", "sessions/*/*/tasks/*.json",
        "sessions/*/*/agents/*/blobs",
    )  # fmt: skip
    excluded = {
        **dict.fromkeys(("profile.bind", "config.update", "llm.tools_snapshot", "mcp.tools_discovered"), BUILTIN),
        **dict.fromkeys(("metadata", "llm", "runtime", "permission.set_mode", "file_history", "usage"), METADATA),
        **dict.fromkeys(("state.json.title", "state.json.lastPrompt"), MIRROR),
        "state.json": METADATA,
        **SHARED,
        "*.origin": METADATA,
        "*": MIRROR,
    }

    def recognises(self, root: str) -> bool:
        sessions = os.path.join(root, "sessions")
        indexed = any(entry.name("sessionDir") for entry in _index(root).values())
        named = os.path.basename(root) == ".kimi-code" and fs.is_folder(sessions)
        return named or indexed or any(folder.startswith("wd_") for folder in Reader().listing(sessions).folders)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        finder, index = Finder(reader), _index(store.root)
        projects, folders = defaultdict(list), set()
        for folder, found in finder.find(store.root, "sessions/{project}/{id}", folders=True):
            if not found["project"].startswith(".") and not found["id"].startswith("."):
                folders.add(found["id"])
                cwd = index.get(found["id"], Fields()).name("workDir")
                if session := self._session(store, folder, cwd, finder):
                    projects[found["project"]].append(session)
        lost = {id: entry for id, entry in index.items() if id not in folders}
        logs = [input_log.remains(store, log) for log in _logs(store.root, projects.values(), index, lost, finder)]
        named = [
            Session(store, id, os.path.join(store.root, _INDEX), (), gone=True, stamp=cwd, data=Parts("", {}, cwd))
            for id, cwd in ((id, entry.name("workDir")) for id, entry in lost.items() if not entry.flag("deleted"))
        ]
        return [*(session for found in projects.values() for session in found), *logs, *named]

    def _session(self, store: Store, folder: str, cwd: str | None, finder: Finder) -> Session | None:
        """Without a main wire, a folder is a session only if something of a conversation is left in it."""
        found = {captured["agent"]: path for path, captured in finder.find(folder, "agents/{agent}/wire.jsonl")}
        order = sorted(found, key=lambda id: (id != "main", len(id), id))
        wires = {None if id == "main" else id: found[id] for id in order}
        files = [*wires.values(), *(path for name in (_GOALS, _STATE) for path, _ in finder.find(folder, name))]
        path = wires.get(None) or (files[-1] if files else folder)
        parts = Parts(folder, wires, cwd)
        session = Session(store, os.path.basename(folder), path, files, gone=None not in wires, stamp=cwd, data=parts)
        spoke = wires or self.side_files(session, Reader()) or _state(session).name("lastPrompt")
        return session if spoke else None

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        return input_log.combined(copies)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if isinstance(session.data, Log):
            context.facts.cwd = session.data.cwd
            yield from input_log.events(session.data, context)
            return
        parts: Parts = session.data
        main, known = Wire(session, context), len(context.problems)
        if parts.folder and (state := context.document(os.path.join(parts.folder, _STATE), required=False)):
            main.metadata(main.at(state))
        context.problems[known:] = [problem._replace(gap=session.gone) for problem in context.problems[known:]]
        for id, path in parts.wires.items():
            thread = main.child(id) if id else main
            yield from thread.read(thread.jsonl(path))
        if parts.folder and (goals := context.document(os.path.join(parts.folder, _GOALS), ("goals",), required=False)):
            for goal in map(main.at, goals.data.get("goals", ())):
                main.time = goal.time("createdAt")
                main.prompt(goal.string("objective"), "it was queued with /goal next", "queued", status="undelivered")
        main.conclude(parts.cwd)
        yield from main.drain()
        if parts.log:
            yield from input_log.events(parts.log, context, session.path)
        yield from context.side(_sides(main))

    def side_files(self, session: Session, reader: Reader) -> list[str]:
        if isinstance(session.data, Log):
            return []
        return [*_find(session, reader), *([session.data.log.path] if session.data.log else [])]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        index = os.path.join(store.root, _INDEX)
        return [*filter(fs.exists, [index]), *reader.walk(os.path.join(store.root, input_log.LOGS))]

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        if not fs.exists(os.path.join(store.root, _INDEX)):
            return None
        return {id for id, entry in _index(store.root).items() if not entry.flag("deleted")}


def _index(root: str) -> dict[str, Fields]:
    """A later line amends an earlier one. The index is no conversation, so damage to it is no gap."""
    entries: dict[str, Fields] = {}
    for data, _ in Reader().jsonl(os.path.join(root, _INDEX)):
        if id := Fields(data).name("sessionId"):
            entries[id] = Fields({"workDir": entries.get(id, Fields()).get("workDir"), **data})
    return entries


def _state(session: Session) -> Fields:
    return Fields(Reader().settings(os.path.join(session.data.folder, _STATE)))


def _logs(
    root: str, projects: Iterable[list[Session]], index: dict[str, Fields], lost: dict[str, Fields], finder: Finder
) -> Iterator[Log]:
    """Each input log. Where the index shows that its project has lost no session, the sessions are given it too."""
    paths = {found["id"]: path for path, found in finder.find(root, input_log.LOGS + "/{id}.jsonl")}
    cwds = {entry.name("workDir") for entry in index.values()}
    by_hash: dict[str | None, list[Session]] = defaultdict(list)
    for sessions in projects if paths else ():
        stated = (s.data.cwd or _state(s).name("cwd") or _state(s).name("workDir") for s in sessions)
        cwds.add(cwd := next(filter(None, stated), None))
        by_hash[cwd and input_log.folder_hash(cwd)] += sessions
    names = {input_log.folder_hash(cwd): cwd for cwd in cwds if cwd}
    incomplete = {entry.name("workDir") for entry in lost.values()}
    for hash, path in paths.items():
        sessions = by_hash[hash] + by_hash[None]
        whole = incomplete.isdisjoint((names.get(hash), None)) and all(s.id in index and not s.gone for s in sessions)
        log = input_log.log_at(path, names.get(hash), (s.path for s in sessions if s.files), whole=whole)
        for session in by_hash[hash] if whole else ():
            session.data, session.stamp = session.data._replace(log=log), [session.stamp, log.sizes[0], len(sessions)]
        yield log


def _find(session: Session, reader: Reader) -> list[str]:
    finder, folder = Finder(reader), session.data.folder
    return [path for pattern in _SIDES if folder for path, _ in finder.find(folder, pattern)]


def _sides(main: Wire) -> Iterator[Event]:
    """Spilled output, plans, and the backups that no record names."""
    session, context = main.session, main.context
    for path in _find(session, context):
        place = os.path.relpath(path, session.data.folder).split(os.sep)
        agent, kind = (place[1] if place[1] != "main" else None, place[2]) if place[0] == "agents" else (None, place[0])
        if kind in ("plan", "plans", "file-history") and path not in main.given:
            yield from context.backup(path, path if kind == "plans" else None, None, agent=agent)
        elif kind != "file-history" and not (kind == "tasks" and path.endswith(".json")):
            yield from context.spill(path, *context.spills.get(spill_name(path), (None, None, agent)))
