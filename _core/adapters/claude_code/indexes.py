"""The lists of sessions that some releases, and Claude Desktop, keep. They outlive the transcripts that they name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...containers.reader import Reader
from ...model.evidence import Record
from ..kit.files import Mention, entry_at
from ..kit.patterns import Finder
from ..kit.values import name, string

if TYPE_CHECKING:
    from ..kit.thread import Thread

PROJECT_INDEX, DESKTOP_RECORD = "projects/*/sessions-index.json", "*/*/local_*.json"
COWORK_ROOT = "*/*/local_*/.claude"


def project_entries(root: str, reader: Reader) -> Iterator[tuple[str, Mention]]:
    for path, _ in Finder(reader).find(root, PROJECT_INDEX):
        document = reader.document(path, ("entries",))
        for entry in document.data.get("entries", ()) if document else ():
            if (id := name(entry.data.get("sessionId"))) and entry.data.get("isSidechain") is not True:
                yield id, _mention(path, entry)


def desktop_entries(root: str, reader: Reader) -> Iterator[tuple[str, Mention]]:
    for path, _ in Finder(reader).find(root, DESKTOP_RECORD):
        if (entry := reader.document(path)) and (id := name(entry.data.get("cliSessionId"))):
            yield id, _mention(path, entry)


def _mention(path: str, entry: Record) -> Mention:
    shown = (string(entry.data.get(key)) for key in ("title", "customTitle", "summary"))
    return Mention(path, (entry.cite.line, entry.cite.offset, entry.cite.length, *shown))


def recall(thread: Thread, mention: Mention) -> None:
    for record in entry_at(thread.context, mention.path, *mention.keys[:3]):
        r = thread.at(record)
        thread.describe(cwd=r.name("projectPath") or r.name("cwd"), branch=r.name("gitBranch"))
        thread.title(r.name("summary"), rank=-2)
        thread.title(r.name("customTitle") or r.name("title"), rank=-1)
        thread.facts.archived = r.flag("isArchived")
        if thread.session.gone:
            for key in ("created", "modified", "createdAt", "lastActivityAt"):
                thread.saw(r.time(key))
