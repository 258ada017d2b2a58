"""A whole session: its facts, its main thread, then its sub-agents."""

import re
from collections.abc import Iterator
from typing import Any

from ...base import paths
from ...base.times import epoch
from ...containers.git import ObjectStore
from ...containers.sqlite import Database
from ...model.events import Agent, Event
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import name, string
from .layout import Family, object_folders
from .snapshots import Snapshots
from .thread import Thread

_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z")
_AGENT_TITLE = re.compile(r"(.*?)(?: \(@(\S+) subagent\))?", re.DOTALL)


def events(session: Session, context: Context, kind: type[Thread]) -> Iterator[Event]:
    family: Family = session.data
    main = kind(session, family.nodes[0], context)
    _learn(main, family)
    if main.table and context.facts.title and context.facts.title == main.stored_title:
        yield Event("title", context.facts.title, None, main.cite(main.table, main.row, "title"))
    folders = object_folders(session.store, string(main.row.get("project_id")), context) if context.deep else []
    with ObjectStore(folders, context.problems) as objects:
        snapshots = Snapshots(objects, context, _work_tree(main)) if context.deep else None
        yield from main.events(snapshots)
        calls = main.launches
        for node in family.nodes[1:]:
            thread = kind(session, node, context)
            yield from thread.events(snapshots and snapshots.for_sub_agent())
            calls.update(thread.launches)
            title = _AGENT_TITLE.fullmatch(string(thread.row.get("title")))
            description, type = title.groups() if title else (None, None)
            context.facts.agents[node.id] = Agent(node.id, name(description), calls.get(node.id), type)
            if session.gone:
                _learn_place(thread)


def _learn(main: Thread, family: Family) -> None:
    facts, row = main.context.facts, main.row
    title = name(row.get("title"))
    facts.title = None if title and _UNTITLED.fullmatch(title) else title
    facts.version = name(row.get("version"))
    facts.branch = name(_looked_up(main.database, "workspace", row.get("workspace_id")).get("branch"))
    _learn_place(main)
    copied = [message.time for message in main.messages if message.time and message.time < main.created]
    if copied and family.sources:
        main.forked = True
        holders = (source for source in family.sources if _holds(main.database, source, max(copied)))
        facts.forked_from = next(holders, family.sources[0])
    facts.forked_from = name(row.get("fork_session_id")) or facts.forked_from


def _learn_place(thread: Thread) -> None:
    facts = thread.context.facts
    facts.cwd = facts.cwd or name(thread.row.get("directory"))
    facts.saw(epoch(thread.row.get("time_created")))
    facts.saw(epoch(thread.row.get("time_updated")))


def _holds(database: Database | None, session: str, time: float) -> bool:
    """Whether a session has a message of this time."""
    query = "SELECT 1 FROM message WHERE session_id = ? AND time_created = ?"
    return bool(database and "message" in database.tables and list(database.rows(query, [session, round(time * 1000)])))


def _looked_up(database: Database | None, table: str, id: Any) -> dict[str, Any]:
    if not database or not name(id) or table not in database.tables or table not in database.allowed:
        return {}
    return next(map(dict, list(database.rows(f"SELECT * FROM {table} WHERE id = ?", [id]))), {})


def _work_tree(main: Thread) -> str:
    """The folder that snapshots are of, for messages that do not say."""
    directory = string(main.row.get("directory"))
    project = string(_looked_up(main.database, "project", main.row.get("project_id")).get("worktree"))
    return project if len(project) > 1 and paths.within(directory, project) else directory
