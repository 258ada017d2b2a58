"""A thread's prompts and replies. Codex stores each twice, for the model and for the UI, and in either order."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ...model.events import Event, Form
from ...model.evidence import Cite
from ..kit.fields import Fields
from ..kit.pieces import Piece
from ..kit.thread import handles
from . import authorship
from .authorship import Block
from .tools import Calls

IMPLEMENT = "Implement the plan."
"""What the terminal sends when the person picks "Yes, implement this plan"."""
_IMPORT_MARKER = "<EXTERNAL SESSION IMPORTED>"
_SKILL = re.compile(r"\s*<skill>\s*<name>([^<\n]+)</name>")
_CWD = re.compile(r"<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", re.DOTALL)
_PASTE = re.compile(r"[\\/]attachments[\\/]([-0-9a-f]{36})[\\/](pasted-text[-\d]*\.txt|goal-objective\.md)")


class Sent(NamedTuple):
    """A user message as the model got it, with where and when its record stands."""

    blocks: list[Block]
    time: float | None
    cite: Cite
    ordinal: int | None


class Conversation(Calls):
    def begin(self) -> None:
        super().begin()
        self.headless = self.enveloped = self.planned = self.voiced = False
        self.delegated = self.agent is not None
        """Whether an agent, not a person, writes this thread's user messages."""
        self.busy: bool | None = None
        """Whether the running turn has had its prompt; None between turns, and where turns are not recorded."""
        self.starts: list[tuple[int, int | None, bool]] = []
        """For each turn that stands: its place in `turns`, its ordinal, and whether a rollback counts it."""
        self.sent: Sent | None = None
        """It waits for the next record, which may be its UI copy."""
        self.shown: str | None = None
        """The prompt that the UI showed, until the model speaks. The same words after that are a new prompt."""
        self.twins_kept = False
        self.unsent_reply: Event | None = None
        self.last_reply = self.goal = ""
        self.commentary = False
        """Whether the last thing that the model gave is a remark on the way, and no answer."""
        self.goal_omitted = False
        self.pastes: set[str] = set()

    # Prompts

    def user_message(self, r: Fields) -> None:
        blocks = authorship.blocks(r)
        self.goal_omitted = any(block.label == "user.goal.omitted" for block in blocks)
        if not self.cwd and (match := _CWD.match(r.text("content"))):
            self.describe(cwd=match[1])
        if self.shown is not None and authorship.is_twin(blocks, self.shown):
            pieces = authorship.judge(blocks, self.shown, True, True)
            self.pieces(p for p in pieces if p.kind in ("injected", "hook") and p.text != self.shown)
            self.shown = None
        else:
            self.sent = Sent(blocks, self.time, self.cite, self.ordinal)

    @handles("event_msg/UserMessage", "event_msg/user_message", "projected/userMessage")
    def on_shown(self, r: Fields) -> None:
        if r.get("kind") in ("environment_context", "user_instructions"):
            return
        text = shown_text(r)
        if self.sent and authorship.is_twin(self.sent.blocks, text):
            self.settle(text)
        elif text != self.shown:
            self.settle()
            self.pieces(authorship.unwrap(text, "the UI recorded it as the user's message"))
            self.shown = text
        self.twins_kept = True

    def settle(self, shown: str | None = None) -> None:
        """Give out the user message that waits."""
        if self.sent:
            here = self.time, self.cite, self.ordinal
            (blocks, self.time, self.cite, self.ordinal), self.sent = self.sent, None
            self.pieces(authorship.judge(blocks, shown, self.twins_kept, self.enveloped))
            self.time, self.cite, self.ordinal = here

    def developer_message(self, r: Fields) -> None:
        self.pieces(authorship.instructions(blocks := authorship.blocks(r)))
        for block in blocks:
            if block.text.startswith("Approved command prefix saved:"):
                self.rule_saved(block.text)

    def pieces(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if piece.kind == "prompt" or piece.status == "opens_turn":
                self.open_turn(counted=piece.form != "command" and (piece.kind != "prompt" or bool(piece.form)))
            if piece.kind == "prompt":
                self.typed(piece)
            else:
                for words in () if self.voiced else authorship.spoken(piece.text):
                    self.prompt(words, "it is the user's side of a voice transcript")
                skill = _SKILL.match(piece.text)
                self.emit(piece.kind, piece.text, why=piece.why, status=piece.status, skill=skill and skill[1])
            if piece.kind in ("prompt", "attachment"):
                self.pasted(piece.text)

    def open_turn(self, *, counted: bool) -> None:
        self.lone_reply()
        self.starts.append((len(self.turns), self.ordinal, counted))
        self.new_turn(inherited=self.marks.inherited)
        self.last_reply, self.commentary = "", False
        self.seen.clear()

    def typed(self, piece: Piece) -> None:
        """A piece without a form is a goal."""
        form: Form = piece.form or "prompt"
        if piece.form is None:
            self.goal = piece.text
        elif form == "prompt" and self.delegated:
            self.emit("task", piece.text, why="it is a user message in a sub-agent's thread")
            return
        elif form == "answer" and piece.text in self.labels or self.planned and piece.text == IMPLEMENT:
            form = "choice"
        elif form == "prompt":
            form = "headless" if self.headless else "queued" if self.busy else "prompt"
            self.busy = None if self.busy is None else True
        self.prompt(piece.text, piece.why, form, status=piece.status)

    def pasted(self, text: str) -> None:
        """A long paste or goal is kept in a file, and the message holds only its path."""
        for folder, file in _PASTE.findall(text) if "attachments" in text else ():
            path = os.path.join(self.session.store.root, "attachments", folder, file)
            if path not in self.pastes and (found := self.context.blob(path, required=False)):
                self.pastes.add(path)
                words = found[0].decode("utf-8", "replace")
                self.prompt(words, "it was pasted, and Codex kept it in a file", status="local").cite = found[1]
                self.pasted(words)

    @handles("event_msg/thread_goal_updated")
    def on_goal(self, r: Fields) -> None:
        """The agent can set a goal too. The person's have a message before this record, which omits a long one."""
        objective = r.string("goal.objective")
        if self.goal_omitted:
            self.pieces([Piece("prompt", objective, "it follows a message of the content kind user.goal.omitted")])
        elif objective != self.goal:
            self.notice(objective, "the thread's goal")
        self.goal, self.goal_omitted = objective, False

    @handles("realtime_item")
    def on_speech(self, r: Fields) -> None:
        self.voiced, said = True, r.at("channels.voice_transcript") or r
        if said.get("role") == "user" and said.name("text"):
            self.prompt(said.string("text"), "it is the user's side of a voice transcript")
        elif said.get("role") == "assistant":
            self.assistant(said.string("text"))

    @handles("inter_agent_communication", "response_item/agent_message")
    def on_agent_message(self, r: Fields) -> None:
        """A task if it comes from above, else a report."""
        texts = [part.string("text") or part.string("encrypted_content") for part in r.blocks("content")]
        text, author = "".join(text for text in texts if not text.startswith("gAAAA")), r.string("author")
        from_above = r.string("recipient").startswith(f"{author}/")
        self.emit("task" if from_above else "injected", text, why=f"the agent {author} wrote it")

    # Replies

    def reply(self, r: Fields, text: str) -> None:
        self.emit("assistant", text)
        self.commentary = r.get("phase") == "commentary"

    @handles("event_msg/AgentMessage", "event_msg/agent_message")
    def on_reply_shown(self, r: Fields) -> None:
        """It counts only if the model's copy is neither just before it nor next."""
        self.lone_reply()
        if (text := shown_text(r)) == _IMPORT_MARKER:
            self.notice(text, "the turns before it were imported from another harness")
        elif text.strip() not in self.last_reply:
            self.reply(r, text)
            self.unsent_reply = self.out.pop()

    def lone_reply(self) -> None:
        if self.unsent_reply:
            self.out.append(self.unsent_reply)
            self.unsent_reply = None


def shown_text(r: Fields) -> str:
    return r.text("message" if "message" in r else "content")
