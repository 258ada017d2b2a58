"""A Kimi CLI root: its workspaces, and the files of each session."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at
from ..kit.values import name, objects

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_WORKSPACES = "kimi.json"
_WORKSPACE = re.compile(r"(?:.+_)?[0-9a-f]{32}")
_CONTEXT = re.compile(r"(.+?)(?:_(sub(?:_\d+)?))?(?:_(\d{1,9}))?\.jsonl")


class Thread(NamedTuple):
    wire: str | None
    contexts: list[str]
    """Oldest first: a context is renamed to NAME_<N>.jsonl when it is cleared, compacted or reverted."""
    state: str | None

    @property
    def files(self) -> list[str]:
        return [path for path in (self.wire, *reversed(self.contexts), self.state) if path]


Threads = dict[str | None, Thread]
"""A session's `data`: its own thread under None, and each sub-agent's under its id. Its `stamp` is the cwd."""


class KimiCli(Adapter):
    def recognises(self, root: str) -> bool:
        sessions = os.path.join(root, "sessions")
        if fs.exists(os.path.join(root, _WORKSPACES)) or os.path.basename(root) == ".kimi" and fs.is_folder(sessions):
            return True
        reader = Reader()
        folders = (os.path.join(sessions, n) for n in reader.listing(sessions).folders if _WORKSPACE.fullmatch(n))
        return any(os.path.basename(path) == "context.jsonl" for folder in folders for path in reader.walk(folder))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        top, cwds = os.path.join(store.root, "sessions"), _cwds(store, reader)
        for workspace in reader.listing(top).folders:
            folder = os.path.join(top, workspace)
            names = reader.listing(folder)
            found = _contexts(folder, names.files)
            for id in names.folders:
                found[id] = _in_folder(os.path.join(folder, id), reader, found.get(id, {}))
            for id, threads in found.items():
                files = [path for agent in sorted(threads, key=bool) for path in threads[agent].files]
                if logs := [path for path in files if path.endswith(".jsonl")]:
                    yield Session(store, id, logs[0], files, stamp=cwds.get(workspace[-32:]), data=threads)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, [os.path.join(store.root, _WORKSPACES)])

    def verbatim(self, session: Session) -> bool:
        """Arguments are JSON inside a string, and can be stored in pieces."""
        return False

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        note = "the last release of Kimi CLI only points to Kimi Code, where `kimi migrate` copies this session"
        return Resume(("kimi", "--session", session.id), pointing_at(root, "KIMI_SHARE_DIR", "~/.kimi"), note)


def _cwds(store: Store, reader: Reader) -> dict[str, str]:
    """Each known working directory, by the MD5 that names its folder."""
    import hashlib

    entries = objects(reader.settings(os.path.join(store.root, _WORKSPACES)).get("work_dirs"))
    paths = filter(None, (name(entry.get("path")) for entry in entries))
    return {hashlib.md5(p.encode("utf-8", "surrogatepass"), usedforsecurity=False).hexdigest(): p for p in paths}


def _contexts(folder: str, files: list[str]) -> dict[str, Threads]:
    """The context files in a folder, by their stem. The oldest sub-agents are STEM_sub_<N>.jsonl."""
    found: dict[str, Threads] = {}
    matches = filter(None, map(_CONTEXT.fullmatch, files))
    for match in sorted(matches, key=lambda match: (not match[3], int(match[3] or 0))):
        thread = found.setdefault(match[1], {}).setdefault(match[2], Thread(None, [], None))
        thread.contexts.append(os.path.join(folder, match[0]))
    return found


def _in_folder(folder: str, reader: Reader, older: Threads) -> Threads:
    files = reader.listing(folder).files
    threads = {**older, **_contexts(folder, files).get("context", {})}
    contexts = [*older[None].contexts] if None in older else []
    contexts += (path for path in (threads[None].contexts if None in threads else ()) if path not in contexts)
    states = [os.path.join(folder, file) for file in ("state.json", "metadata.json", "meta.json") if file in files]
    wire = os.path.join(folder, "wire.jsonl") if "wire.jsonl" in files else None
    threads[None] = Thread(wire, contexts, states[0] if states else None)
    if os.path.basename(os.path.dirname(folder)) != "subagents":
        for agent in reader.listing(os.path.join(folder, "subagents")).folders:
            threads[agent] = _in_folder(os.path.join(folder, "subagents", agent), reader, {})[None]
    return threads
