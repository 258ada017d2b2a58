"""history/<project>/: a git repository in which checkpointing commits the project while a change awaits approval."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...containers import fs
from ...containers.git import ObjectStore
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Cite
from ...model.stores import Session
from ..kit.checkpoints import Checkpoint, Checkpoints
from ..kit.fields import Fields
from ..kit.values import flatten

_LOGGED = re.compile(rb"[0-9a-f]{40} ([0-9a-f]{40}) .*> (\d{1,12}) \S+\tcommit: Snapshot for (\w+)")


class Commit(NamedTuple):
    checkpoint: Checkpoint
    tool: str | None
    arguments: str | None
    """Of the call that it was made for, where they are known."""

    def precedes(self, call: Event, result: Event) -> bool:
        """The log's times are whole seconds."""
        if self.arguments is not None:
            return (self.tool, self.arguments) == (call.tool, call.text)
        begun, made, ended = call.time or 0, self.checkpoint.time or 0, result.time or 0
        return self.tool == call.tool and begun - 1 < made <= ended - 1


def repository(session: Session) -> str | None:
    path = os.path.join(session.store.root, "history", os.path.basename(session.data.folder), ".git")
    return path if session.data.folder and fs.is_folder(path) else None


def among(events: Iterable[Event], session: Session, git: str, reader: Reader) -> Iterator[Event]:
    """A session's events, with what a commit holds just before the result of the call that it was made for."""
    commits = [*_described(session, reader), *_logged(git, reader)]
    ids = list(dict.fromkeys(commit.checkpoint.id for commit in reversed(commits)))
    following = dict(zip(ids[1:], ids, strict=False))
    calls: dict[str | None, Event] = {}
    with ObjectStore([os.path.join(git, "objects")], reader.problems) as objects:
        tree = Checkpoints(objects, reader, session.data.cwd or "")
        for event in events:
            if event.call and event.call.action == "write":
                calls[event.call_id] = event
            call = calls.pop(event.call_id, None) if event.kind == "tool_result" else None
            if call and (commit := next((commit for commit in commits if commit.precedes(call, event)), None)):
                id = commit.checkpoint.id
                commits = [other for other in commits if other.checkpoint.id != id]
                files = {file for op in call.files if (file := tree.relative(op.path))}
                files |= tree.changed(tree.last, id) | tree.changed(id, following.get(id))
                time = max(call.time or 0, commit.checkpoint.time or 0) or None
                for copy in tree.read(commit.checkpoint._replace(time=time), files):
                    copy.agent, copy.marks = call.agent, call.marks
                    yield copy
            yield event


def _described(session: Session, reader: Reader) -> Iterator[Commit]:
    """The files that /restore lists. The next launch deletes them."""
    folder = os.path.join(session.data.folder, "checkpoints")
    for file in reader.listing(folder).files:
        if record := reader.document(os.path.join(folder, file)):
            saved = Fields(record.data)
            owner = (saved.name("messageId") or session.id).partition("#")[0]
            if owner == session.id and (id := saved.name("commitHash")):
                arguments = flatten(saved.value("toolCall.args"))
                yield Commit(Checkpoint(id, None, record.cite), saved.name("toolCall.name"), arguments)


def _logged(git: str, reader: Reader) -> Iterator[Commit]:
    """Git's own log, which stays."""
    path, offset = fs.stored(os.path.join(git, "logs", "HEAD")), 0
    for number, line in enumerate(reader.lines(path) if fs.exists(path) else (), 1):
        if match := _LOGGED.match(line):
            checkpoint = Checkpoint(match[1].decode(), int(match[2]), Cite(path, number, offset, match[0]))
            yield Commit(checkpoint, match[3].decode(), None)
        offset += len(line)
