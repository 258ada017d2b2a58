"""A Kimi CLI root, and the files of each session. The wire log is the authority; the model's context adds to it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Resume, Session, Store
from ..kit import compactions
from ..kit.adapter import Adapter
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, METADATA, MIRROR, SHARED
from ..kit.fields import Fields
from ..kit.patterns import Finder
from . import input_log
from .conversation import ModelContext, is_summary, messages
from .wire import Wire

_WORKSPACES = "kimi.json"
_CONTEXT = re.compile(r"(.+?)(?:_(sub(?:_\d+)?))?(?:_(\d{1,9}))?\.jsonl")
_SIDES = ("tasks/*/output.log", "uploads/**")


class Logs(NamedTuple):
    """The files of one thread."""

    contexts: list[str]
    """Oldest first: a context is renamed to NAME_<N>.jsonl when it is cleared, compacted or reverted."""
    wire: str | None = None
    state: str | None = None

    @property
    def files(self) -> list[str]:
        return [path for path in (self.wire, *reversed(self.contexts), self.state) if path]


Threads = dict[str | None, Logs]
"""A session's `data`: its own thread under None, and each sub-agent's under its id. Its `stamp` is the cwd."""


class KimiCli(Adapter):
    resume_command = ("kimi", "--session", "{id}")
    root_variable = ("KIMI_SHARE_DIR", "~/.kimi")
    not_conversation = (
        "{mcp.json,device_id,latest_version.txt,skipped_version.txt}", "config.*", ".*", "prompt-cache/images",
        "{credentials,mcp-oauth,bin,logs,plugins,skills,telemetry}", "sessions/*/*/notifications",
        "sessions/*/*/tasks/*/*.json", "sessions/*/*/subagents/*/{prompt.txt,output,meta.json}",
    )  # fmt: skip
    excluded = {
        "_system_prompt": BUILTIN,
        "metadata": METADATA,
        "state.json": METADATA,
        "meta*.json": METADATA,
        **SHARED,
        "*": MIRROR,
    }

    def recognises(self, root: str) -> bool:
        sessions = os.path.join(root, "sessions")
        if fs.exists(os.path.join(root, _WORKSPACES)) or os.path.basename(root) == ".kimi" and fs.is_folder(sessions):
            return True
        found = Finder(Reader()).find(sessions, "{workspace}/*/context.jsonl")
        return any(re.fullmatch(r"(?:.+_)?[0-9a-f]{32}", captured["workspace"]) for _, captured in found)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        finder, listed = Finder(reader), Fields(reader.settings(os.path.join(store.root, _WORKSPACES)))
        cwds = {input_log.folder_hash(cwd): cwd for entry in listed.each("work_dirs") if (cwd := entry.name("path"))}
        transcripts: dict[str, list[str]] = {}
        workspaces = [path for path, _ in finder.find(store.root, "sessions/*", folders=True)]
        for folder in (*workspaces, os.path.join(store.root, "imported_sessions")):
            names, project = reader.listing(folder), folder[-32:]
            found = _contexts(folder, names.files)
            for id in names.folders:
                found[id] = _in_folder(os.path.join(folder, id), reader, found.get(id, {}))
            for id, threads in found.items():
                files = [path for agent in sorted(threads, key=bool) for path in threads[agent].files]
                if logs := [path for path in files if path.endswith(".jsonl")]:
                    transcripts.setdefault(project, []).extend(logs)
                    yield Session(store, id, logs[0], files, stamp=cwds.get(project), data=threads)
        for path, log in finder.find(store.root, input_log.LOGS + "/{id}.jsonl"):
            yield input_log.remains(store, input_log.log_at(path, cwds.get(log["id"]), transcripts.get(log["id"], ())))

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        return input_log.combined(copies)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if session.gone:
            context.facts.cwd = session.data.cwd
            yield from input_log.events(session.data, context)
            return
        main = Wire(session, context)
        main.describe(cwd=session.stamp)
        children: dict[str, Logs] = {id: logs for id, logs in session.data.items() if id}
        for id, logs in children.items():
            if logs.state:
                meta = Fields(context.settings(logs.state))
                main.launched(id, None, meta.name("description"), meta.name("subagent_type"))
        stored_apart = {id for id, logs in children.items() if _opening(logs) is not None}
        if own := session.data.get(None):
            if own.state and (record := context.document(own.state)):
                state = main.at(record)
                context.facts.archived, title = (
                    state.flag("archived"),
                    state.name("custom_title") or state.name("title"),
                )
                main.mode = next((mode for mode in ("afk", "yolo") if state.flag(f"approval.{mode}")), None)
                main.title(None if title == "Untitled" else title)
                yield from main.drain()
            yield from _thread(main, own, stored_apart)
        relayed = {id for id, agent in context.facts.agents.items() if agent.call_id} - stored_apart
        for id, logs in children.items():
            # The oldest sub-agents are relayed under their call's id, which nothing ties to a context file.
            if id in stored_apart or id not in relayed and relayed <= children.keys():
                yield from _thread(main.child(id), logs, stored_apart)
        yield from context.side(self._sides(session, context))

    def _sides(self, session: Session, context: Context) -> Iterator[Event]:
        for path in self.side_files(session, context):
            yield from context.backup(path, path, None) if path.endswith(".md") else context.spill(path)

    def side_files(self, session: Session, reader: Reader) -> Iterator[str]:
        """Task output, uploads, and the plan that state.json names."""
        folder = os.path.dirname(session.path)
        if os.path.basename(folder) == session.id:
            yield from (path for pattern in _SIDES for path, _ in Finder(reader).find(folder, pattern))
            slug = Fields(Reader().settings(os.path.join(folder, "state.json"))).string("plan_slug")
            yield from filter(fs.exists, [os.path.join(session.store.root, "plans", f"{os.path.basename(slug)}.md")])

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        logs = reader.walk(os.path.join(store.root, input_log.LOGS))
        return [*filter(fs.exists, [os.path.join(store.root, _WORKSPACES)]), *logs]

    def verbatim(self, session: Session) -> bool:
        """Arguments are JSON inside a string, and can be stored in pieces."""
        return False

    def resume(self, session: Session) -> Resume | None:
        resume = super().resume(session)
        note = "the last release of Kimi CLI only points to Kimi Code, where `kimi migrate` copies this session"
        return resume and resume._replace(note=note)


def _contexts(folder: str, files: list[str]) -> dict[str, Threads]:
    """The context files in a folder, by their stem. The oldest sub-agents are STEM_sub_<N>.jsonl."""
    found: dict[str, Threads] = {}
    for match in sorted(filter(None, map(_CONTEXT.fullmatch, files)), key=lambda m: (not m[3], int(m[3] or 0))):
        found.setdefault(match[1], {}).setdefault(match[2], Logs([])).contexts.append(os.path.join(folder, match[0]))
    return found


def _in_folder(folder: str, reader: Reader, older: Threads) -> Threads:
    files = reader.listing(folder).files
    newer = _contexts(folder, files).get("context", {})
    contexts = [path for threads in (older, newer) for path in threads.get(None, Logs([])).contexts]
    states = (os.path.join(folder, file) for file in ("state.json", "metadata.json", "meta.json") if file in files)
    wire = os.path.join(folder, "wire.jsonl") if "wire.jsonl" in files else None
    threads = {**older, **newer, None: Logs(contexts, wire, next(states, None))}
    if os.path.basename(os.path.dirname(folder)) != "subagents":
        for agent in reader.listing(os.path.join(folder, "subagents")).folders:
            threads[agent] = _in_folder(os.path.join(folder, "subagents", agent), reader, {})[None]
    return threads


def _thread(wire: Wire, logs: Logs, stored_apart: Collection[str | None]) -> Iterator[Event]:
    """The context before the wire log began, that log, and then the summaries and injected text that it lacks."""
    model = ModelContext(wire.session, wire.context, wire.agent)
    model.cwd, model.mode = wire.cwd, wire.mode
    opening, seen = _opening(logs), messages(logs.contexts, wire.context)
    yield from compactions.once_each(model.read(seen if opening is None else islice(seen, _before(opening, logs))))
    said = set()
    for event in wire.read(wire.records(logs.wire, stored_apart) if logs.wire else ()):
        if event.kind in ("prompt", "task", "injected"):
            said.add(event.text)
        yield event
    unshown = (record for record in seen if record.data.get("role") == "user" or is_summary(record.data))
    for event in model.read(unshown):
        if event.text not in said and event.text.strip():
            if event.kind in ("prompt", "task"):
                event.kind, event.form, event.why = "injected", None, "the wire log has no such input"
            yield event


def _opening(logs: Logs) -> str | None:
    """The first input in the wire log; None if there is no log, or nothing but its header."""
    records = Reader().jsonl(logs.wire, Wire.is_record) if logs.wire else ()
    return next((Fields(data).text("message.payload.user_input") for data, _ in records if "message" in data), None)


def _before(opening: str, logs: Logs) -> int:
    """How many messages precede the wire log, in a session that a release without one began."""
    for count, (data, _) in enumerate(messages(logs.contexts, Reader()) if opening else ()):
        if not count and is_summary(data):
            break
        if data.get("role") == "user" and Fields(data).text("content") == opening:
            return count
    return 0
