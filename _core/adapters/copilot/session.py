"""A whole session: its metadata, its events, its backups and its files."""

import os
from collections.abc import Iterator

from ...model.events import Event
from ...model.stores import Session
from ..kit.context import Context
from . import early, index, workspace
from .backups import Backups
from .log import Log
from .store import FILES, WORKSPACE, side_folder


def events(session: Session, context: Context) -> Iterator[Event]:
    folder = side_folder(session)
    backups = Backups(folder if context.deep else None, context)
    if session.gone:
        yield from index.remains(session, context)
    elif session.path.endswith(".json"):
        yield from early.events(session.path, context)
    else:
        records = context.jsonl(session.path, lambda data: "type" in data and "data" in data and "id" in data)
        yield from Log(context, session.id, backups).events(records)
    for path in session.files:
        if os.path.basename(path) == WORKSPACE:
            fields, facts = workspace.read(path, context), context.facts
            facts.title = fields.get("name") or fields.get("summary") or facts.title
            facts.cwd, facts.branch = facts.cwd or fields.get("cwd"), facts.branch or fields.get("branch")
    yield from backups.rest()
    for path in context.walk(os.path.join(folder, FILES)) if folder and context.deep else ():
        yield from context.spill(path)
