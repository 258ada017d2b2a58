"""Which files make up each conversation, and which conversations are the sub-agents of another."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..kit.ancestry import oldest_ancestor
from ..kit.patterns import Finder
from ..kit.values import string
from . import index

LOG_ID = "input-history"
GENERATED = ".system_generated"
FULL, CLIPPED = "transcript_full.jsonl", "transcript.jsonl"
ARTEFACTS = "*.md"
"""The plans, task lists and walkthroughs that the agent keeps beside its transcript."""
OUTPUTS, LINKS = f"{GENERATED}/**/*.{{log,txt,md}}", f"{GENERATED}/subagents/*.json"
SPAWNED = "Created the following subagents"
CHILD_ID = re.compile(r'"conversationId":\s*"([\w-]+)"')


class Conversation(NamedTuple):
    id: str
    brain: str
    transcripts: tuple[str, ...] = ()
    """The full one first."""
    database: str | None = None
    encrypted: str | None = None

    @property
    def files(self) -> list[str]:
        log = [self.database + "-wal"] if self.database and fs.exists(self.database + "-wal") else []
        return [*self.transcripts, *filter(None, (self.database, self.encrypted)), *log]

    def find(self, pattern: str, reader: Reader) -> list[str]:
        return [path for path, _ in Finder(reader).find(self.brain, pattern)]


class Parts(NamedTuple):
    main: Conversation
    children: tuple[Conversation, ...]
    entry: index.Entry
    logged: tuple[Record, ...]


class FirstPrompts(NamedTuple):
    """The `data` of the remains that stand for logged prompts with no id; listed if one is held nowhere else."""

    logged: tuple[Record, ...]
    conversations: tuple[Conversation, ...]


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    root = store.root
    entries = index.entries(root, reader) or {}
    logged = index.history(root, reader)
    found = _conversations(root, reader)
    parents = _parents(found, entries, reader)
    children = defaultdict(list)
    for id in parents:
        children[oldest_ancestor(id, parents)].append(found[id])
    unattributed = tuple(logged.pop("", ()))
    if unattributed:
        path, sizes = os.path.join(root, index.HISTORY), [(id, *map(_size, own.files)) for id, own in found.items()]
        yield Session(
            store, LOG_ID, path, gone=True, stamp=sizes, data=FirstPrompts(unattributed, tuple(found.values()))
        )
    named = {id for id, entry in entries.items() if id not in found and not entry.nested}
    named = {id for id in named if not _held_elsewhere(root, id)}
    for id in dict.fromkeys([*found, *children, *logged, *sorted(named)]):
        if id in parents and oldest_ancestor(id, parents) != id:
            continue
        main = found.get(id) or Conversation(id, os.path.join(root, "brain", re.sub(r"[^\w-]", "_", id)))
        family = tuple(child for child in children[id] if child.id != id)
        parts = Parts(main, family, entries.get(id, index.Entry()), tuple(logged.get(id, ())))
        files = [path for each in (main, *family) for path in each.files]
        typed = any(not record.data["display"].startswith("/") for record in parts.logged)
        files = files or main.find(ARTEFACTS, reader)
        if files or typed or id in named:
            path = files[0] if files else os.path.join(root, index.HISTORY if typed else index.INDEX)
            stamp = (tuple(parts.entry), [r.cite.offset for r in parts.logged], parts.entry.cwd or len(unattributed))
            archived, gone = parts.entry.archived, not main.files
            yield Session(store, id, path, files, archived=archived, gone=gone, stamp=stamp, data=parts)


def _size(path: str) -> int | None:
    status = fs.status(path)
    return status and status.st_size


def _held_elsewhere(root: str, id: str) -> bool:
    """An index can name the conversations of the other product, whose root lies beside its own."""
    places = (f"antigravity*/{folder}" for folder in ("brain", "conversations"))
    folders = (
        path for place in places for path, _ in Finder(Reader()).find(os.path.dirname(root), place, folders=True)
    )
    return any(fs.exists(os.path.join(folder, id + suffix)) for folder in folders for suffix in ("", ".db", ".pb"))


def _conversations(root: str, reader: Reader) -> dict[str, Conversation]:
    stored: dict[str, dict[str, str]] = {id: {} for id in reader.listing(os.path.join(root, "brain")).folders}
    for folder in (os.path.join(root, "implicit"), os.path.join(root, "conversations")):
        for file in reader.listing(folder).files:
            id, suffix = os.path.splitext(file)
            if suffix in (".db", ".pb"):
                stored.setdefault(id, {})[suffix] = os.path.join(folder, file)
    found = {}
    for id, paths in stored.items():
        brain = os.path.join(root, "brain", id)
        logs = os.path.join(brain, GENERATED, "logs")
        present = reader.listing(logs).files
        transcripts = tuple(os.path.join(logs, file) for file in (FULL, CLIPPED) if file in present)
        found[id] = Conversation(id, brain, transcripts, paths.get(".db"), paths.get(".pb"))
    return found


def _parents(found: dict[str, Conversation], entries: dict[str, index.Entry], reader: Reader) -> dict[str, str]:
    """Transcripts are searched for links only if the index leaves some conversation's place open."""
    parents = {id: entry.parent for id, entry in entries.items() if entry.parent}
    for id, conversation in found.items():
        for path in conversation.find(LINKS, reader):
            parents.setdefault(os.path.basename(path).removesuffix(".json"), id)
    readable = (id for id, each in found.items() if each.transcripts or each.database)
    unplaced = {id for id in readable if id not in parents and (id not in entries or entries[id].nested)}
    for id, conversation in found.items() if unplaced else ():
        for child in unplaced.intersection(_spawned(conversation)):
            parents.setdefault(child, id)
    return {child: parent for child, parent in parents.items() if child in found and child != parent}


def _spawned(conversation: Conversation) -> Iterator[str]:
    """Damage is reported when the session is read."""
    reader = Reader()
    for path in conversation.transcripts[:1]:
        for line in reader.lines(fs.stored(path)):
            for record in reader.parse(path, 0, 0, line) if b"conversationId" in line else ():
                yield from spawned_in(string(record.data.get("type")), string(record.data.get("content")))


def spawned_in(kind: str, content: str) -> list[str]:
    invokes = kind == "INVOKE_SUBAGENT" or kind == "GENERIC" and f"\n{SPAWNED}" in f"\n{content[:160]}"
    return CHILD_ID.findall(content) if invokes else []
