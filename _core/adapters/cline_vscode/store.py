"""The extension's storage: a folder for each task, an index, and shadow repositories."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..kit.adapter import Adapter
from ..kit.ancestry import oldest_ancestor
from ..kit.exclusions import MEDIA, METADATA, MIRROR, Exclusion
from ..kit.fields import Fields
from ..kit.patterns import Finder
from . import CLINE_FOLDER, FOLDERS

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context
    from .panel import Panel

_TRANSCRIPTS = ("ui_messages.json", "api_conversation_history.json", "claude_messages.json")
_METADATA = "task_metadata.json"
_SIDE_FILES = ("{context_history,history_item}.json", "focus_chain_*.md", "command-output/*")


class ClineVscode(Adapter):
    """A session's `data` is its tasks, each with its transcripts, and its entry in the index."""

    excluded: Mapping[str, Exclusion] = {
        "*.signature$": MEDIA,
        **dict.fromkeys(("*.say$", "*.ask$", "*.modelInfo", "*Hash", "*.checkpoint", "*.apiProtocol"), METADATA),
        **dict.fromkeys(("*.content.name", _METADATA, "*.cwdOnTaskInitialization", "*.workspace"), METADATA),
        **dict.fromkeys(("say.text", "ask.text", "user.content", "assistant.content", "*.task$"), MIRROR),
        **dict.fromkeys(("context_history.json", "history_item.json", "focus_chain_*"), MIRROR),
    }
    not_conversation = (
        "{cache,checkpoints,puppeteer,settings,state}", "tasks/*/{checkpoints,settings.json}",
        "{globalState,secrets}.json",
        "{checkpoint-scratch,connectors,db,locks,logs,sessions,teams,workspaces}",  # the newer engine's
    )  # fmt: skip
    folder = CLINE_FOLDER
    index, index_key = "state/taskHistory.json", ""

    def recognises(self, root: str) -> bool:
        """By the extension's folder. A copy under another name is told by its files."""
        name = os.path.basename(root)
        return name == self.folder if name in FOLDERS else self.has_layout(root)

    def has_layout(self, root: str) -> bool:
        return fs.exists(self._index_path(root)) or line_of(root) == "cline"

    def _index_path(self, root: str) -> str:
        return os.path.join(root, *self.index.split("/"))

    def entries(self, root: str, reader: Reader) -> dict[str, Record]:
        index = reader.document(self._index_path(root), (self.index_key,), required=False)
        listed = index.data.get(self.index_key, []) if index else ()
        return {id: entry for entry in listed if (id := Fields(entry.data).name("id"))}

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        entries, folder = self.entries(store.root, reader), os.path.join(store.root, "tasks")
        parents = {id: Fields(entry.data).name("parentTaskId") for id, entry in entries.items()}
        families: dict[str, dict[str, list[str]]] = {}
        for id in dict.fromkeys([*reader.listing(folder).folders, *entries]):
            files = _present(os.path.join(folder, id), (*_TRANSCRIPTS, _METADATA)) if os.path.basename(id) == id else []
            top = oldest_ancestor(id, parents)
            families.setdefault(top, {top: []})[id] = files if files and not files[0].endswith(_METADATA) else []
        for id, tasks in families.items():
            entry, files = entries.get(id), [path for paths in tasks.values() for path in paths]
            r = Fields(entry.data if entry else ())
            stamp = (r.name("cwdOnTaskInitialization") or r.name("workspace"), r.name("modelId"))
            if files:
                yield Session(store, id, files[0], files, gone=not tasks[id], stamp=stamp, data=tasks)
            elif entry and r.name("task"):
                yield Session(store, id, entry.cite.path, gone=True, stamp=stamp, data=tasks)

    def thread(self, session: Session, context: Context) -> Panel:
        from .panel import Panel

        return Panel(session, context)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        main, root = self.thread(session, context), session.store.root
        main.describe(cwd=session.stamp[0], model=session.stamp[1])
        main.saw(epoch(session.id))
        if session.gone and (entry := self.entries(root, context).get(session.id)):
            r = main.at(entry)
            main.saw(main.time)
            main.time = epoch(session.id) or main.time
            main.prompt(r.string("task"), "it is the task's first prompt in the index", status="logged")
        for id, paths in session.data.items():
            thread = main if id == session.id else main.child(id)
            files = {os.path.basename(path): path for path in paths}
            environments = Fields(context.settings(files[_METADATA]) if _METADATA in files else ()).each(
                "environment_history"
            )
            thread.describe(version=environments[-1].name("cline_version") if environments else None)
            panel, history, old_history = map(files.get, _TRANSCRIPTS)
            yield from thread.events(panel, history or old_history, list(context.side(_objects(root, id, context))))
            for path in context.side(_side_files(root, id, _SIDE_FILES[-1:], context)):
                yield from context.spill(path, agent=thread.agent)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return [path for id in session.data for path in _side_files(session.store.root, id, _SIDE_FILES, reader)]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        yield from filter(fs.exists, [self._index_path(store.root)])
        for repository in ("checkpoints/*", "tasks/*/checkpoints"):
            yield from (path for path, _ in Finder(reader).find(store.root, f"{repository}/.git/objects/**"))

    def verbatim(self, session: Session) -> bool:
        return False  # JSON inside strings is escaped twice

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        entries = self.entries(store.root, reader).items()
        listed = {id for id, entry in entries if not entry.data.get("parentTaskId")}
        return listed if fs.exists(self._index_path(store.root)) else None


def line_of(root: str) -> Literal["cline", "roo"] | None:
    """Whose task folders a root has. Only Roo Code and its forks note the protocol of a request."""
    reader, tasks = Reader(), os.path.join(root, "tasks")
    for id in reader.listing(tasks).folders:
        for path in _present(os.path.join(tasks, id), _TRANSCRIPTS)[:1]:
            return "roo" if any(b'apiProtocol\\"' in raw for raw, _ in reader.pieces(path)) else "cline"
    return None


def _present(folder: str, files: Iterable[str]) -> list[str]:
    return [path for file in files if fs.exists(path := os.path.join(folder, file))]


def _side_files(root: str, id: str, patterns: Iterable[str], reader: Reader) -> Iterator[str]:
    finder = Finder(reader)
    for pattern in patterns if os.path.basename(id) == id else ():
        yield from (path for path, _ in finder.find(os.path.join(root, "tasks", id), pattern))


def _objects(root: str, id: str, reader: Reader) -> Iterator[str]:
    """The object folders that may hold a task's checkpoints: its own, or in Cline one for each project."""
    yield from _present(os.path.join(root, "tasks", os.path.basename(id), "checkpoints", ".git"), ["objects"])
    yield from (path for path, _ in Finder(reader).find(root, "checkpoints/*/.git/objects", folders=True))
