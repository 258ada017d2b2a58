"""A Vibe home: the session stores of release 3, and the message logs of earlier releases."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Cite
from ...model.stores import Session, Store
from ..kit import unfiled
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, CREDENTIAL, METADATA, MIRROR, SHARED
from ..kit.fields import Fields
from ..kit.files import NO_PARTS, FileAdapter
from ..kit.nesting import nested
from ..kit.overrides import pointing_at
from ..kit.patterns import Finder
from ..kit.thread import Thread
from ..kit.values import decoded, items, string
from .entries import Entries
from .messages import Messages

_LOG = "vibehistory"
_GREETING = '"Hello Vibe!"'
"""The log's first line, which the harness writes."""
_JOURNALS = "unified/{id}/journal/*.jsonl"


class Vibe(FileAdapter):
    transcripts = ("unified/{id}/CURRENT", "{id}/messages.jsonl")
    subagents = ("{id}/agents/{agent}/messages.jsonl",)
    metadata = ("unified/{id}/meta.json", "{id}/meta.json")
    others = (
        _JOURNALS, "unified/{id}/chunks/*", "unified/{id}/generations/**", "unified/{id}/*.json",
        "{id}/agents/*/meta.json",
    )  # fmt: skip
    spills = ("unified/{id}/tool-results/*", "unified/{id}/scratchpad/**")
    resume_command, root_variable = ("vibe", "--resume", "{id}"), ("VIBE_HOME", "~/.vibe")
    command_output = "(.*)"
    not_conversation = (
        ".env", "*.{toml,json,md,lock}", "{agents,plugins,prompts,skills,tools,worktrees}", "logs/*.log*",
        "logs/session/{active,plugins,.*,unified/.*}",
    )  # fmt: skip
    excluded = {
        "meta.json.config.mcp_servers": CREDENTIAL,
        **dict.fromkeys(("meta.json.system_prompt", "meta.json.tools_available", "*.core_*", "system"), BUILTIN),
        **dict.fromkeys(("meta.json", "CURRENT", "manifest.json", "*sha256$", "*.source$", "*.format$"), METADATA),
        **dict.fromkeys(("*.approval*", "*.decision$", "*Status$", "*.display", "*.toolName$", "*.op$"), METADATA),
        **SHARED,
        "*": MIRROR,
    }

    def bases(self, root: str) -> Iterable[str]:
        usual, moved = os.path.join(root, "logs", "session"), _save_dir(root)
        return (usual, moved) if moved and os.path.realpath(moved) != os.path.realpath(usual) else (usual,)

    def recognises(self, root: str) -> bool:
        return any(self.stored(root, Finder(Reader())))

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        """An older folder's name has only the start of the id."""
        if transcript and transcript.endswith(".jsonl"):
            meta = Reader().settings(os.path.join(os.path.dirname(transcript), "meta.json"))
            return Fields(meta).name("session_id") or name
        return None if name in ("unified", "active") else name

    def sessions(self, store: Store, reader: Reader) -> Iterator[Session]:
        found = list(super().sessions(store, reader))
        for session in found:
            session.files = (*session.files, *self.find(session, [_JOURNALS], reader))
        children = (session for session in found if session.id.startswith("child-"))
        yield from nested(found, {child.id: _parent(child, reader) for child in children})
        watched = [path for session in found for path in session.files]
        for log in unfiled.sessions(store, [os.path.join(store.root, _LOG)], watched):
            log.data = NO_PARTS
            yield log

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if session.id == unfiled.ID:
            return self._unfiled(Thread(session, context))
        main = (Messages if session.path.endswith(".jsonl") else Entries)(session, context)
        return self._threads(main)

    def _threads(self, main: Entries | Messages) -> Iterator[Event]:
        session = main.session
        yield from self.main_events(main) if session.gone else main.whole(session.path)
        for path, agent in session.data.agents.items():
            yield from main.child(agent).whole(path)
        yield from main.context.side(self._spills(session, main.context))

    def _unfiled(self, log: Thread) -> Iterator[Event]:
        """The input box's log has a JSON string on each line."""
        path, offset = fs.stored(log.session.path), 0
        for number, raw in enumerate(log.context.lines(path), 1):
            log.cite, text = Cite(path, number, offset, raw.rstrip(b"\r\n")), raw.decode("utf-8", "replace").strip()
            offset += len(raw)
            if text != _GREETING:
                log.logged(string(next(iter(items(decoded(f"[{text}]"))), text)))
        others = [other for other in self.sessions(log.session.store, Reader()) if other.id != unfiled.ID]
        return unfiled.not_held(log.drain(), self, others)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, [os.path.join(store.root, _LOG)])


def _save_dir(root: str) -> str | None:
    """A setting can move the sessions. It speaks only of the root that Vibe uses on this machine."""
    if pointing_at(root, "VIBE_HOME", os.environ.get("VIBE_HOME") or "~/.vibe"):
        return None
    settings = Reader().blob(os.path.join(root, "config.toml"), required=False)
    named = settings and re.search(rb"""(?m)^\s*save_dir\s*=\s*["']([^"'\n]+)""", settings[0])
    folder = os.path.expanduser(os.fsdecode(named[1])) if named else ""
    return os.path.normpath(folder) if os.path.isabs(folder) else None


def _parent(child: Session, reader: Reader) -> str:
    for path, _ in Finder(reader).find(os.path.dirname(child.path), "generations/*/runtime-state.json"):
        if parent := Fields(reader.settings(path)).name("identity.parent_session_id"):
            return parent
    return child.id
