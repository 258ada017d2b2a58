"""A whole Grok Build session: its log, its sub-agents' logs, its rewind points and its typed history."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from ...base import paths
from ...base.times import epoch
from ...containers import fs
from ...model.events import Agent, Event, FileOp
from ...model.stores import Session
from ..kit import compactions
from ..kit.context import Context
from ..kit.values import name, obj, string
from . import chat_history, store
from .records import Update
from .updates import Updates

_COMPARED = 200


def events(session: Session, context: Context) -> Iterator[Event]:
    parts: store.Parts = session.data
    record = context.document(os.path.join(parts.folder, store.SUMMARY), required=False) if parts.folder else None
    summary = record.data if record else {}
    _describe(summary, parts.group, context)
    if record and context.facts.title:
        yield Event("title", context.facts.title, None, record.cite)
    typed: Counter[str] = Counter()
    if parts.folder:
        headless = context.settings(os.path.join(parts.folder, "prompt_context.json")).get("is_non_interactive")
        for event in compactions.once_each(_thread(parts.folder, context, _fork_test(session.id, summary), None)):
            if event.kind == "prompt":
                typed[_key(event.text)] += not event.marks.inherited
                event.form = "headless" if headless is True and event.form == "prompt" else event.form
            yield event
    for event in _logged(session, context):
        typed[_key(event.text)] -= 1
        if typed[_key(event.text)] < 0:
            yield event
    yield from _agents(session, context)
    context.facts.model = context.facts.model or name(summary.get("current_model_id"))
    if context.facts.started is None:
        context.facts.saw(epoch(summary.get("created_at")))
        context.facts.saw(epoch(summary.get("last_active_at")) or epoch(summary.get("updated_at")))


def _describe(summary: dict[str, Any], group: str, context: Context) -> None:
    facts = context.facts
    facts.title = name(summary.get("generated_title")) or name(summary.get("session_summary"))
    facts.branch, facts.forked_from = name(summary.get("head_branch")), name(summary.get("parent_session_id"))
    facts.cwd = name(obj(summary.get("info")).get("cwd"))
    if not facts.cwd and (stored := context.blob(os.path.join(group, ".cwd"), required=False)):
        facts.cwd = stored[0].decode("utf-8", "replace").rstrip("\r\n") or None
    if not facts.cwd and store.is_encoded_path(encoded := os.path.basename(group)):
        facts.cwd = unquote(encoded)


def _fork_test(id: str, summary: dict[str, Any]) -> Callable[[Update], bool]:
    forked, forked_at = name(summary.get("parent_session_id")), epoch(summary.get("forked_at"))

    def is_copy(update: Update) -> bool:
        if not forked or update.origin:
            return bool(forked) and update.origin != id
        return update.time is not None and forked_at is not None and update.time < int(forked_at)

    return is_copy


def _thread(folder: str, context: Context, is_copy: Callable[[Update], bool], agent: str | None) -> Iterator[Event]:
    if path := store.transcript(folder):
        logged = os.path.basename(path) == store.UPDATES
        yield from (
            Updates(context, path, is_copy, agent).events() if logged else chat_history.events(path, context, agent)
        )
    if context.deep and fs.exists(points := os.path.join(folder, store.REWIND_POINTS)):
        cwd = name(obj(context.settings(os.path.join(folder, store.SUMMARY)).get("info")).get("cwd"))
        yield from _snapshots(points, cwd or context.facts.cwd, context, agent)


def _agents(session: Session, context: Context) -> Iterator[Event]:
    """The harness adds a sub-agent's tokens to its parent's turn, so they count here only if the parent is gone."""
    folders = {os.path.basename(folder): folder for folder in session.data.agents}
    for id, folder in folders.items():
        context.facts.agents.setdefault(id, Agent(id))
        others = {session.id, *folders} - {id}
        for event in _thread(folder, context, _written_by(others), id):
            if session.gone and event.kind not in ("file", "snapshot"):
                context.facts.saw(event.time)
            if session.gone or event.kind != "usage":
                yield event


def _written_by(sessions: set[str]) -> Callable[[Update], bool]:
    return lambda update: update.origin in sessions


def _snapshots(path: str, cwd: str | None, context: Context, agent: str | None) -> Iterator[Event]:
    for data, cite in context.jsonl(path, lambda data: "prompt_index" in data):
        for moment in ("file_snapshots", "after_snapshots"):
            for key, snapshot in obj(data.get(moment)).items():
                file = paths.join(cwd, name(obj(snapshot).get("path")) or key)
                time = epoch(obj(snapshot).get("captured_at")) or epoch(data.get("created_at"))
                content = obj(snapshot).get("content", False)
                if content is None:
                    yield Event("file", "", time, cite, files=(FileOp("absent", file),), agent=agent)
                elif isinstance(content, str):
                    files = (FileOp("backup", file, content.encode("utf-8", "surrogatepass")),)
                    yield Event("snapshot", content, time, cite, files=files, agent=agent, why=file)


def _logged(session: Session, context: Context) -> Iterator[Event]:
    for log, lines in session.data.logged.items():
        for data, cite in context.jsonl_at(log, lines, lambda data: "prompt" in data):
            if data.get("session_id") == session.id and (text := string(data.get("prompt"))):
                shell = data.get("is_bash") is True
                yield Event(
                    "prompt", f"!{text}" if shell and text[0] != "!" else text, epoch(data.get("timestamp")), cite,
                    form="command" if shell or _is_command(text) else "prompt", status="logged",
                    why="it is in the input box's log",
                )  # fmt: skip


def _is_command(text: str) -> bool:
    return text.startswith("/") and "/" not in text.split()[0][1:]


def _key(text: str) -> str:
    """Only the start is compared, because the event log cuts a long prompt that was sent in mid-turn."""
    return "".join(text.lstrip("!").split())[:_COMPARED]
