"""An Antigravity root, and a whole session. The desktop app and the CLI write one format."""

import os
from collections.abc import Iterable, Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Resume, Session, Store
from ..kit import todo_lists
from ..kit.adapter import Adapter, Rows
from ..kit.commands import is_command
from ..kit.context import Context
from ..kit.exclusions import METADATA, MIRROR, SHARED
from ..kit.fields import Fields
from ..kit.input_log import InputLog
from ..kit.patterns import Finder
from . import index, layout, steps
from .database import Trajectory
from .thread import Steps

_SAME_MOMENT = 10
_TABLES = ("steps", "gen_metadata", "trajectory_metadata_blob")


class Antigravity(Adapter):
    tables = dict.fromkeys((*_TABLES, *index.TABLES))
    not_conversation = (
        "{settings,keybindings,mcp_config,browserOnboardingStatus}.*", "{installation_id,user_settings.pb,cli.log}",
        "*{token,credential,oauth}*", "{bin,log,cache,updater,plugins,skills,mcp}", "brain/*/*.metadata.json",
    )  # fmt: skip
    excluded = {
        "*.source$": METADATA,
        "trajectory_metadata_blob": METADATA,
        "*.workspace$": METADATA,
        "*.workspace_uris": METADATA,
        **SHARED,
        "*": MIRROR,
    }

    def recognises(self, root: str) -> bool:
        if os.path.basename(root).startswith("antigravity"):
            return any(fs.exists(os.path.join(root, name)) for name in ("brain", "conversations", index.HISTORY))
        finder = Finder(Reader())
        generated = finder.find(root, f"brain/*/{layout.GENERATED}", folders=True)
        return (
            any(finder.find(root, index.INDEX)) or any(generated) or any(finder.find(root, "conversations/*.{db,pb}"))
        )

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return layout.sessions(store, reader)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if session.id == layout.LOG_ID:
            yield from _first_prompts(session.data)
            return
        parts: layout.Parts = session.data
        main, root, first = Steps(session, context), session.store.root, None
        main.describe(cwd=parts.entry.cwd)
        for data, _ in parts.logged:
            main.describe(cwd=Fields(data).name("workspace"))
        if parts.entry.title and (cite := index.title_cite(root, session.id, context)):
            main.cite = cite
            main.title(parts.entry.title)
        logged = [Record({**data, "message": data["display"]}, cite) for data, cite in parts.logged]
        for event in InputLog(logged, context, bare_commands=False).merged(_conversation(main, parts.main)):
            first = first or (event if event.kind == "prompt" else None)
            yield event
        if context.facts.cwd is None and first:
            context.facts.cwd = _workspace(root, first)
        if context.facts.updated is None:
            context.facts.saw(parts.entry.updated)
        for child in parts.children:
            yield from _conversation(main.child(child.id), child)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        for conversation in _conversations(session):
            for pattern in (layout.ARTEFACTS, layout.OUTPUTS, layout.LINKS):
                yield from (path for path in conversation.find(pattern, reader) if path not in session.files)

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        summaries = os.path.join(session.store.root, index.INDEX)
        for own in _conversations(session):
            yield from (Rows(own.database, table, "rowid", "1") for table in _TABLES if own.database)
            if fs.exists(summaries):
                yield Rows(summaries, index.SUMMARIES, "conversation_id", "conversation_id = ?", [own.id])

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (os.path.join(store.root, name) for name in (index.INDEX, index.HISTORY)))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        entries = index.entries(store.root, reader)
        return None if entries is None else {id for id, entry in entries.items() if not entry.nested}

    def resume(self, session: Session) -> Resume | None:
        is_cli = session.store.harness.name == "antigravity-cli"
        return Resume(("agy", "--conversation", session.id)) if is_cli else None


def _conversations(session: Session) -> tuple[layout.Conversation, ...]:
    return () if session.id == layout.LOG_ID else (session.data.main, *session.data.children)


def _first_prompts(log: layout.FirstPrompts) -> Iterator[Event]:
    """The logged prompts that no conversation opens with, because theirs is deleted or encrypted."""
    held = {" ".join(steps.first_request(own, Context(_TABLES)).split()) for own in log.conversations}
    for data, cite in log.logged:
        text, time = data["display"], Fields(data).time("timestamp")
        if is_command(text):  # searched, but no sign of a conversation
            yield Event("notice", text, time, cite, why="it is a command in the input log")
        elif " ".join(text.split()) not in held:
            why = "it is in the input log, and no readable conversation opens with it"
            yield Event("prompt", text, time, cite, form="prompt", status="logged", why=why)


def _conversation(thread: Steps, own: layout.Conversation) -> Iterator[Event]:
    context = thread.context
    trajectory = Trajectory(own.database, context)
    found = steps.ordered(own, trajectory, context)
    if own.encrypted and not found:
        context.gap(own.encrypted, "this conversation is encrypted, and only Antigravity can read it")
    thread.describe(cwd=thread.cwd or trajectory.cwd, model=trajectory.model)
    thread.counts_usage = not trajectory.requests
    yield from thread.read(thread.records(found))
    for usage, id, time, cite in trajectory.requests.values():
        yield Event("usage", "", time, cite, usage=usage, id=id, agent=thread.agent)
    yield from context.side(_side_files(own, thread.agent, context))


def _side_files(own: layout.Conversation, agent: str | None, context: Context) -> Iterator[Event]:
    for path in own.find(layout.ARTEFACTS, context):
        file = os.path.basename(path)
        for text, cite in context.text(path):
            todos = todo_lists.from_checklist(text) if file == "task.md" else None
            yield Event("attachment", text, None, cite, agent=agent, todos=todos, why=f"the agent's artefact {file}")
    for path in own.find(layout.OUTPUTS, context):
        yield from context.spill(path, agent=agent)


def _workspace(root: str, prompt: Event) -> str | None:
    """The log has a first prompt without an id. The same words at the same moment are the same prompt."""
    folders = {
        entry.name("workspace")
        for entry in (Fields(data) for data, _ in index.history(root, Reader()).get("", ()))
        if entry["display"].split() == prompt.text.split()
        and abs((entry.time("timestamp") or 0) - (prompt.time or -_SAME_MOMENT)) < _SAME_MOMENT
    }
    return folders.pop() if len(folders) == 1 else None
