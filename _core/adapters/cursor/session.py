"""A whole chat. The richest of its stores tells it; the others add only what that one lacks."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from ...base.text import brief, one_line
from ...containers import fs
from ...model.events import Agent, Event
from ...model.stores import Session
from ..kit.context import Context
from ..kit.thread import Thread
from ..kit.values import name
from . import layout
from .cli_store import Blobs
from .composer import Composer
from .editor_index import Chat
from .transcript import Transcript

_PATH = re.compile(r"^(?:[\w ]+): ((?:/|[A-Za-z]:[\\/]).*)$", re.MULTILINE)


def events(session: Session, context: Context) -> Iterator[Event]:
    chat: Chat = session.data
    facts, indexed = context.facts, Thread(session, context)
    main: list[Event] = []
    for told in _tellings(session, context):
        main = _completed(main, list(told))
    if chat.title and chat.title != facts.title and chat.titled_in and (index := context.database(chat.titled_in)):
        indexed.cite = index.cite("conversations", "id", session.id, "title", chat.title)
        indexed.title(chat.title, rank=-1)
    indexed.describe(cwd=facts.cwd or chat.cwd or _cwd(chat, main, context), branch=chat.branch)
    facts.archived = facts.archived or chat.archived
    if not facts.updated and not any(event.time for event in main) and (status := fs.status(session.path)):
        facts.saw(status.st_mtime)
        facts.extra["times"] = "the file's modification time; the chat records none"
    yield from indexed.drain()
    yield from main
    yield from _sub_agents(session, main, context)
    yield from context.side(event for path in layout.spills(chat, context) for event in context.spill(path))


def _tellings(session: Session, context: Context) -> Iterator[Iterator[Event]]:
    chat: Chat = session.data
    if chat.editor:
        yield Composer(session, context).events(chat.editor, session.id)
    if chat.cli:
        yield Blobs(session, context).events(chat.cli)
    if chat.transcript:
        yield Transcript(session, context).events(chat.transcript)


def _completed(main: list[Event], other: list[Event]) -> list[Event]:
    """`main`, then the turns that the other store has after the last one that they share, or its verdict on that."""
    ours = Counter(one_line(event.text) for event in main if event.kind == "prompt")
    if not ours:
        return other + [event for event in main if event.kind in ("usage", "title")] if other else main
    starts = [at for at, event in enumerate(other) if event.kind == "prompt"]
    standing = sum(event.kind == "prompt" and not event.marks.abandoned for event in main)
    unmatched = []
    for at in starts:
        ours[one_line(other[at].text)] -= 1
        if ours[one_line(other[at].text)] < 0:
            unmatched.append(at)
    # The stores may spell one prompt differently, so only a greater count shows that a prompt is missing.
    surplus = unmatched[len(unmatched) - (len(starts) - standing) :] if len(starts) > standing else []
    end = len(other)
    while surplus and surplus[-1] == starts[-1]:
        end = starts.pop()
        surplus.pop()
    for at in surplus:
        other[at].status = "logged"
    last = next(event for event in reversed(main) if event.kind in ("prompt", "error", "interrupt"))
    ended = last.kind != "prompt" or len(starts) < standing
    verdict = [] if ended else [e for e in other[end - 1 : end] if e.kind in ("error", "interrupt", "turn_end")]
    titles = [event for event in other[:1] if event.kind == "title" and all(e.text != event.text for e in main)]
    return [*main, *(other[at] for at in surplus), *verdict, *other[end:], *titles]


def _cwd(chat: Chat, main: list[Event], context: Context) -> str | None:
    """A folder on a path that the chat names, if it gives the name of the folder that the chat is stored under."""
    import hashlib

    folder = os.path.dirname(chat.cli) if chat.cli else ""
    if folder and (recorded := name(context.settings(os.path.join(folder, "meta.json")).get("cwd"))):
        return recorded
    digest, slug = os.path.basename(os.path.dirname(folder)), layout.slug(os.path.basename(chat.project or ""))
    named = (path for e in main if e.kind in ("injected", "tool_call") for path in _PATH.findall(e.text))
    for path in dict.fromkeys(named if digest or slug else ()):
        for end in (match.start() for match in re.finditer(r"[\\/]|\Z", path[:1000])):
            start: str = path[:end]
            hashed = hashlib.md5(start.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()
            if hashed == digest or not digest and layout.slug(start) == slug:
                return start
    return None


def _sub_agents(session: Session, main: list[Event], context: Context) -> Iterator[Event]:
    chat: Chat = session.data
    threads = {os.path.splitext(os.path.basename(path))[0]: path for path in chat.threads}
    calls = [event for event in main if event.call and event.call.action == "agent"]
    for id in dict.fromkeys([*chat.composers, *threads]):
        editor = chat.editor if id in chat.composers else None
        own = list(Composer(session, context, id).events(editor, id)) if editor else []
        own = own or (list(Transcript(session, context, id).events(threads[id])) if id in threads else [])
        task = next((event.text for event in own if event.kind == "task"), "")
        call = next((call for call in calls if task and task in call.text), None)
        if call:
            calls.remove(call)
        context.facts.agents[id] = Agent(id, brief(task, 100) or None, call.call_id if call else None)
        yield from own
