"""Stores whose folders are laid out like Claude Code's, whatever their records are."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ..claude_code import layout
from .adapter import Adapter

_FILES_TRIED, _RECORDS_TRIED = 8, 12


class ProjectFolders(Adapter):
    """projects/<slug>/<id>.jsonl, with sub-agents and spilled output under <id>/. A session's `data` is Parts."""

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        parts: layout.Parts = session.data
        root = session.store.root
        folders = [os.path.join(folder, kind) for folder in parts.folders for kind in ("subagents", "tool-results")]
        folders += (os.path.join(root, kind, session.id) for kind in ("file-history", "tasks"))
        for folder in folders:
            yield from (path for path in reader.walk(folder) if path not in session.files)
        if parts.logged and session.gone:
            from ..claude_code.prompt_log import pastes

            yield from pastes(session)


def transcripts(folder: str, reader: Reader) -> Iterator[tuple[str, str]]:
    """The stem and path of each JSONL file directly in a folder."""
    for name in reader.listing(folder).files:
        if name.endswith(".jsonl"):
            yield name.removesuffix(".jsonl"), os.path.join(folder, name)


def lone_session(store: Store, id: str, path: str, *, of_agent: bool = False) -> Session:
    """A transcript that lies outside the usual folders. A sub-agent's is the remains of a session that is not there."""
    parts = layout.NO_PARTS._replace(agents=[path] if of_agent else [])
    return Session(store, id, path, [path], gone=of_agent, data=parts)


def holds(root: str, is_own: Callable[[dict[str, Any]], bool]) -> bool:
    """Whether one of the first transcripts under a root opens with a record that only this family writes."""
    reader = Reader()
    paths = (path for path in fs.walk(os.path.join(root, "projects"), []) if path.endswith(".jsonl"))
    openings = (islice(reader.jsonl(path), _RECORDS_TRIED) for path in islice(paths, _FILES_TRIED))
    return any(is_own(record.data) for records in openings for record in records)


def is_named_by(root: str, *variables: str) -> bool:
    """Whether one of the environment variables points at a root."""
    values = filter(None, map(os.environ.get, variables))
    return any(os.path.abspath(os.path.expanduser(value)) == root for value in values)
