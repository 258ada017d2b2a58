"""The messages of one session or sub-agent as events: who wrote each, and which were undone or copied."""

import re
from collections.abc import Iterator, Sequence
from heapq import merge
from typing import Any

from ...base import paths
from ...containers.git import ObjectStore
from ...model.events import Event, FileOp, Form, Kind, Marks
from ...model.evidence import Cite
from ..kit.fields import Fields, fields
from ..kit.thread import handles
from ..kit.values import decoded, name, objects
from . import layout, tools
from .messages import Message, messages
from .parts import Part
from .replies import Replies, is_over, is_summary
from .second_generation import IDLE, SHELL
from .snapshots import Snapshots

_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z")
_AGENT_TITLE = re.compile(r"(.+?)(?: \(@(\S+) subagent\))?", re.DOTALL)
_SHELL_MARKER = "The following tool was executed by the user"
_CONTINUE = "Continue if you have next steps"
_INIT = "Create or update `AGENTS.md` for this repository.\n\n"
_MENTION = "Called the Read tool with the following input: "
_QUOTED_ARGUMENT = re.compile(r'"((?:[^"]|(?<=\\)")*)"(?=\n|\Z)')
"""`run` quotes an argument that holds a space, and adds what was piped to it on the next line."""
_OUTCOMES = {"succeeded": "done", "interrupted": "interrupted"}
_TELLING = (b"following feedback", b'"answers"', b'essionId"', b'essionID"', b"agentId", b"compaction")
"""A reply's part is routine unless it holds one of these: the person's words, a sub-agent's start, a compaction."""


class Conversation(Replies):
    def begin(self) -> None:
        self.node: layout.Node = self.session.data.nodes[self.agent or self.session.id]
        self.database = self.context.database(self.node.database) if self.node.database else None
        rows = [(row, table) for table in layout.SESSION_TABLES for row in self.select(table, "id")]
        stored, self.table = max(reversed(rows), key=lambda r: r[0].time("time_updated") or 0, default=(Fields(), ""))
        self.row = Fields(self.node.row | {key: value for key, value in stored.items() if value not in (None, "")})
        self.messages = messages(self.node, self.database, self.context)
        replies = (index for index, message in enumerate(self.messages) if message.info.get("role") == "assistant")
        self._last_reply = max(replies, default=-1)
        self._reply = Fields()
        self._compaction: Fields | None = None
        """The part that began a compaction, until the next user message."""
        self._prompt: str | None = None
        self._shell = False
        self._latest: float | None = None

    def select(self, table: str, column: str = "session_id", value: str | None = None) -> list[Fields]:
        """The rows that have this session's id, or `value`, in a column. An older release may lack the table."""
        if not self.database or table not in self.database.tables or table not in self.database.allowed:
            return []
        query = f"SELECT rowid AS rowid, * FROM {table} WHERE {column} = ? ORDER BY rowid"
        return list(map(Fields, self.database.rows(query, [self.node.id if value is None else value])))

    def at_cell(self, table: str, row: Fields, column: str, time: float | None = None) -> Cite:
        """Make one value of a row the current record."""
        assert self.database
        key = "id" if row.get("id") is not None else "rowid"
        self.time, self.cite = time, self.database.cite(table, key, row[key], column, row.get(column))
        return self.cite

    def whole(self) -> Iterator[Event]:
        """The events of the main thread, then those of each sub-agent."""
        store, ids = self.session.store, list(self.session.data.nodes)[1:]
        folders = self.context.side(layout.object_folders(store, self.row.string("project_id"), self.context))
        with ObjectStore(list(folders), self.context.problems) as objects:
            self.snapshots = Snapshots(objects, self.context, self._work_tree())
            self._find_source()
            yield from self.events()
            for thread in map(self.child, ids):  # read after the main thread, but run during it
                thread.snapshots = Snapshots(objects, self.context, self.snapshots.work_tree)
                thread.snapshots.searched = self.snapshots.searched
                yield from thread.events()

    def _work_tree(self) -> str:
        """The folder that snapshots are of, for messages that do not say."""
        directory = self.row.string("directory")
        roots = (project.string("worktree") for project in self.select("project", "id", self.row.string("project_id")))
        return next((root for root in roots if len(root) > 1 and paths.within(directory, root)), directory)

    def _find_source(self) -> None:
        """A fork's source is the one among the candidates that has the last of the copied messages."""
        created, sources = self.row.time("time_created") or 0, self.session.data.sources
        copied = [message.time for message in self.messages if message.time and message.time < created]
        if copied and sources:
            self.forked_at, last = created, round(max(copied) * 1000)
            holders = (id for id in sources if self.select("message", f"time_created = {last} AND session_id", id))
            self.facts.forked_from = next(holders, sources[0])
        self.facts.forked_from = self.row.name("fork_session_id") or self.facts.forked_from

    def events(self) -> Iterator[Event]:
        row = self.row
        self.describe(cwd=row.name("directory"), version=row.name("version"))
        for workspace in self.select("workspace", "id", row.string("workspace_id")):
            self.describe(branch=workspace.name("branch"))
        self.saw(row.time("time_created"))
        self.saw(row.time("time_updated"))
        rules = objects(decoded(row.get("permission")))
        self.headless = any(rule.get("permission") == "question" and rule.get("action") == "deny" for rule in rules)
        if self.session.store.harness.name == "opencode":
            self.reasoning_in_output = row.string("version").startswith(("0.", "1.0.", "1.1."))
        self.read_title()
        yield from self.drain()
        for input in () if self.agent else self.select("session_input"):
            self.unsent(input)
        unsent = list(self.drain())
        yield from merge(self._stored(), unsent, key=lambda event: event.time or 0) if unsent else self._stored()
        self.marks = Marks()
        for plan in layout.plans(self.session.store, self.node):
            self.backup(plan, plan)
        yield from self.drain()

    def _own(self, column: str) -> Any:
        """A value of the session's own row or file, which becomes the current record."""
        if self.table:
            self.at_cell(self.table, self.row, column)
            return self.row.get(column)
        info = self.context.document(self.node.info) if self.node.info else None
        return self.at(info).get(column) if info else None

    def read_title(self) -> None:
        title = name(self._own("title"))
        if self.agent and (named := _AGENT_TITLE.fullmatch(title or "")):
            self.launched(self.agent, None, *named.groups())
        elif title and not _UNTITLED.fullmatch(title):
            self.title(title, rank=1)

    def unsent(self, row: Fields) -> None:
        """Input that was accepted and never became a message."""
        if row.get("promoted_seq") is None and (text := fields(row.get("prompt")).name("text")):
            self.at_cell("session_input", row, "prompt", row.time("time_created"))
            self.prompt(text, "it waits in the input queue", "queued", status="undelivered")

    def undone(self) -> dict[int, Cite]:
        """The places of the messages that were undone, with the record of each undo."""
        reverted = self.reverted(fields(self._own("revert")), [message.id for message in self.messages])
        removed = {index: message.removal for index, message in enumerate(self.messages) if message.removal}
        return dict.fromkeys(reverted, self.cite) | removed if reverted else removed

    def reverted(self, revert: Fields, ids: list[str]) -> Sequence[int]:
        """An undo deletes nothing until the next prompt."""
        first = revert.get("messageID")
        return range(ids.index(first) + bool(revert.get("partID")), len(ids)) if first in ids else ()

    def _stored(self) -> Iterator[Event]:
        undone, (routine_until, wanted) = self.undone(), self._skimming()
        after_turn: Iterator[Event] = iter(())
        for index, message in enumerate(self.messages):
            info, role, after_marker, self._shell = message.info, message.info.get("role"), self._shell, False
            if role == "user":
                yield from after_turn
            inherited = bool(self.forked_at and message.time and message.time < self.forked_at)
            self.message, self.marks = message, Marks(inherited, abandoned=index in undone)
            self.learn(info)
            if role == "user":
                yield from self.side(self.snapshots.in_diffs(info, self._latest, after=False))
                after_turn = self._after_turn(info, self.marks)
                self._user(message.parts(()), index)
            elif role == SHELL or role == "assistant" and after_marker:
                self._shell_line(message.parts(()))
            elif role == "assistant":
                self._reply, is_whole = info, index >= routine_until or is_summary(info)
                parts = message.parts(() if is_whole else wanted)
                if is_whole or info.get("error") or any(part.get("type") != "step-finish" for part in parts):
                    yield from self.reply(parts)
                elif wanted is not _TELLING:
                    self.count(parts)
            else:
                self._other(message)
            if index in undone and undone.get(index + 1) is not undone[index]:
                why = "the person undid what precedes"
                self.out.append(Event("rewind", "", None, undone[index], agent=self.agent, why=why))
            yield from self.drain()
        yield from after_turn

    def _after_turn(self, prompt: Part, marks: Marks) -> Iterator[Event]:
        self.marks = marks
        yield from self.side(self.snapshots.in_diffs(prompt, self._latest, after=True))

    def _skimming(self) -> tuple[int, tuple[bytes, ...]]:
        """The message before which routine parts may go unparsed, and the bytes that show that a part is wanted."""
        if not self.context.skim or self.context.depth == "full":
            return 0, ()
        wanted = (*_TELLING, b"step-finish") if self.context.depth == "requests" else _TELLING
        return self._last_turn(), wanted  # its parts can be dated later than any message

    def _last_turn(self) -> int:
        """Where the last answered prompt is. A compaction, and what the harness sends after one, open no turn."""
        found, undone = None, self.undone()
        for index in range(self._last_reply, -1, -1):
            self.message = self.messages[index]
            if self.message.info.get("role") == "user" and index not in undone:
                parts = self.message.parts(())
                if found is not None and not any(part.get("type") == "compaction" for part in parts):
                    return found
                texts = (part for part in parts if part.get("type") == "text" and part.name("text"))
                typed = any(not part["text"].startswith(_CONTINUE) and not self.injection(part) for part in texts)
                found = index if typed and self.delivery(index)[1] is None else None
        return found or 0

    def learn(self, info: Part) -> None:
        """Take the facts of a message, and make it the current record."""
        self.time, self.cite, self.ended = (
            self.message.time,
            info.cite,
            info.time("time.completed") or self.message.time,
        )
        self._latest = max(self._latest or 0, self.ended or 0) or None
        self.saw(self.time)
        self.saw(self.ended)
        self.describe(cwd=info.name("path.cwd"), model=info.name("modelID") or info.name("modelId"))

    def _other(self, message: Message) -> None:
        role = message.info.get("role")
        if role != IDLE:
            for part in (message.info, *message.parts(())):
                self.cite = part.cite
                self.unknown(f"message {role}", part)
        elif ending := _OUTCOMES.get(message.info.string("outcome")):
            self.emit("turn_end", status=ending)

    def _user(self, parts: list[Part], index: int) -> None:
        compaction = self._compaction
        if compaction and compaction.flag("overflow") and any(part.string("text") == self._prompt for part in parts):
            self._compaction = None  # the harness sends the message again, with notes in place of its media
            return
        for before, part in zip([Fields(), *parts], parts, strict=False):
            self.cite = part.cite
            if part.get("type") != "text":
                self.part(part)
            elif files := _mentioned(before, part):
                self.emit("attachment", part.string("text"), files=files)
            elif text := part.name("text"):
                self._user_text(text, part, index)
        if self._compaction is compaction:
            self._compaction = None
        if index > self._last_reply and all(part.get("type") == "file" for part in parts):
            self.cite, why = self.message.info.cite, "the last message is the person's, holds no text, and has no reply"
            self.emit("turn_end", status="unanswered", why=why)

    def _user_text(self, text: str, part: Part, index: int) -> None:
        if injection := self.injection(part):
            self._shell = self._shell or text == _SHELL_MARKER
            status = "opens_turn" if text.startswith(_INIT) else None
            self.emit(injection[0], text, why=injection[1], skill=part.name("skill"), status=status)
            return
        first, self._prompt = self._prompt is None, text
        if self.agent:
            self.emit("task", text)
            return
        form, status, why = self.delivery(index)
        if self.headless and ((quoted := _QUOTED_ARGUMENT.match(text)) or first):
            form, why = "headless", "the session denies questions, as one made by `run` does"
            text = quoted[1].replace('\\"', '"') + text[quoted.end() :] if quoted and " " in quoted[1] else text
        self.prompt(text, why, form, status=status)

    def injection(self, part: Fields) -> tuple[Kind, str] | None:
        """The kind of a text under the user's label that no person wrote, and the evidence."""
        if part.get("synthetic") or self.message.info.get("synthetic"):
            return "injected", "it is flagged synthetic"
        if part.get("ignored"):
            return "injected", "it is flagged ignored, as the notices of plugins are"
        if part["text"].startswith(_INIT):
            return "injected", "it is the template of /init"
        by_hand = self._compaction and self._compaction.get("auto") is False
        if part["text"].startswith(_CONTINUE) and is_summary(self._reply) and not by_hand:
            return "injected", "these are the harness's words after a compaction"
        return None

    def delivery(self, index: int) -> tuple[Form, str | None, str]:
        """A prompt's form and status, and the evidence. Only times tell that it was typed during a reply."""
        completed, unanswered = self._reply.time("time.completed"), index > self._last_reply
        if completed and self.message.time and self.message.time < completed:
            status = "undelivered" if unanswered and self._reply.get("error") else None
            return "queued", status, "it was stored before the reply in progress was complete"
        if unanswered and self._reply and not is_over(self._reply):
            return "queued", "undelivered", "it follows a reply that never ended, and no request follows it"
        return "prompt", None, "it is an unflagged text part of a user message"

    @handles("compaction")
    def on_compaction(self, r: Fields) -> None:
        self._compaction = r
        if r.get("timelineStatus") in (None, "completed"):
            self.emit("compaction", why="automatic" if r.get("auto") else None)

    @handles("file")
    def on_file(self, r: Fields) -> None:
        self.emit("attachment", r.name("source.path") or r.string("filename"))

    @handles("subtask")
    def on_subtask(self, r: Fields) -> None:
        if command := r.name("command"):
            self.prompt("/" + command, "it names the command that started a sub-agent", "command")
        self.injected(r.string("prompt"), "a command's template")

    def _shell_line(self, parts: list[Part]) -> None:
        """A line that the person ran with `!`. It is stored as a reply, but no model was asked."""
        self.snapshots.after_command = True
        for part in parts:
            self.cite = part.cite
            if command := part.name("state.input.command"):
                self.prompt("!" + command, "the harness ran it for the person", "command", status="local")
                self.emit("file", files=(FileOp("shell", self.cwd or "", command),))
            if output := tools.output(part.at("state")):
                self.injected(output, "the output of the person's command")


def _mentioned(before: Fields, part: Fields) -> tuple[FileOp, ...]:
    """An @ mention adds two synthetic parts: a read's arguments, then its output."""
    call = before.string("text")
    if not (before.get("synthetic") and part.get("synthetic") and call.startswith(_MENTION)):
        return ()
    return tools.read(fields(call.removeprefix(_MENTION)), part.string("text"))
