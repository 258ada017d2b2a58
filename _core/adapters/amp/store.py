"""Amp's threads: one JSON document each, rewritten whole."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...base import paths
from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event, FileOp
from ...model.stores import Session, Store
from ..kit import unfiled
from ..kit.context import Context
from ..kit.exclusions import MEDIA, METADATA, MIRROR, TEXT
from ..kit.fields import Fields
from ..kit.files import NO_PARTS, FileAdapter
from ..kit.nesting import nested
from ..kit.thread import Thread, handles
from ..kit.tools import Change, Delegate, Delete, Patch, Read, Replace, Search, Shell, Skill, Todos, Web, Write
from ..kit.values import flatten

_MAIN_THREAD = rb'"mainThreadID":\s*"([\w-]+)"'
_HANDOFF = "Continuing work from thread T-"
_UNDER_WAY = ("in-progress", "queued", "cancellation-requested")


class Messages(Thread):
    kind_key, time_key = "role", "meta.sentAt"
    ignored = ("block/redacted_thinking", "block/image")
    tools = {
        "Bash": Shell("cmd|command"), "shell_command": Shell(), "Read": Read("path"), "read_file": Read("path"),
        "create_file": Write("path"), "edit_file": Replace("path", "old_str", "new_str"), "delete_file": Delete("path"),
        "apply_patch": Patch("patchText"), "undo_edit": Change("path"), "format_file": Change("path"),
        "Grep": Search("pattern", "path"), "glob": Search("filePattern"), "finder": Search("query"),
        "web_search": Web("objective|query"), "read_web_page": Web("url"), "todo_write": Todos(),
        "skill": Skill("name"), "Task": Delegate(), "oracle": Delegate(), "librarian": Delegate(),
    }  # fmt: skip

    def begin(self) -> None:
        self._document = Fields()
        self._position = self._copied = 0
        self._sent: int | None = None

    def metadata(self, r: Fields) -> None:
        self._document, self._document_cite = r, self.cite
        trees = r.each("env.initial.trees")
        folder = paths.from_uri(trees[0].string("uri")) if trees else None
        self.describe(cwd=folder, version=r.name("env.initial.platform.clientVersion"))
        self.time = r.time("created")
        self.saw(self.time)
        self.title(r.name("title"))
        if self.agent:
            self.launched(self.agent, description=r.name("title"))
            return
        self.facts.created, self.facts.archived = self.time, r.flag("archived")
        if (last := r.integer("forkPointIndex")) is not None:
            self.facts.forked_from, self._copied = r.name("originThreadID"), last + 1

    def take(self, r: Fields) -> None:
        self._position += 1
        self.dispatch(r.get("role"), r)

    def end(self) -> None:
        """What the document holds beside its messages: the queue, and requests that are not among those."""
        if not self._document:
            return
        self.new_turn()
        self.cite = self._document_cite
        for waiting in self._document.each("queuedMessages"):
            self.time = waiting.time("queuedMessage.meta.sentAt")
            if (text := waiting.text("queuedMessage.content")) and not self.agent:
                self.prompt(text, "it waits in the queue", "queued", status="undelivered")
        for entry in self._document.each("usageLedger.events"):
            if entry.get("operationType") != "inference" and entry.name("subagentThreadID") not in self.facts.agents:
                self.time = entry.time("timestamp")
                counts = entry.integer("tokens.input"), entry.integer("tokens.output")
                self.usage(entry.name("id"), *counts, model=entry.name("model"), is_total=True)

    def _id(self) -> str | None:
        """A fork's copy of a message has the same place, and follows a prompt that was sent at the same moment."""
        return f"{self._sent}/{self._position}" if self._sent else None

    @handles("user")
    def on_user(self, r: Fields) -> None:
        for block in r.each("content"):
            if block.get("type") != "text":
                self.dispatch(f"block/{block.get('type')}", block)
        if text := "\n".join(block.string("text") for block in r.blocks("content") if block.get("type") == "text"):
            self._said(text, r)
        for file in r.each("fileMentions.files"):
            self.emit("attachment", file.flat("uri", "content"))

    def _said(self, text: str, r: Fields) -> None:
        self._sent = r.integer("meta.sentAt")
        self.new_turn(inherited=self._position <= self._copied)
        if source := r.name("source.type"):
            self.injected(text, f"its source is {source}", status="opens_turn")
        elif self.agent:
            self.emit("task", text)
        elif r.flag("meta.fromAggman") or r.name("meta.fromExecutorThreadID"):
            self.injected(text, "another thread's agent sent it", status="opens_turn")
        elif text.startswith(_HANDOFF) and self._position == 1:
            self.injected(text, "a handoff drafted it", status="opens_turn")
        else:
            self.prompt(text, "it is a user message with no other source", id=self._id())

    @handles("assistant")
    def on_reply(self, r: Fields) -> None:
        self.time, state = r.time("usage.timestamp"), r.name("state.type")
        self.describe(model=r.name("usage.model"))
        cut = f"the reply's state is {state}" if state in ("streaming", "cancelled", "error") else None
        for block in r.blocks("content"):
            if block.get("type") == "text":
                self.assistant(block.string("text"), unfinished=cut)
            else:
                self.dispatch(f"block/{block.get('type')}", block)
        keys = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        fresh, output, read, written = map(r.at("usage").integer, keys)
        self.usage(self._id(), fresh, output, read, written)
        if state == "cancelled":
            self.emit("interrupt")
        elif state == "error":
            self.error(r.string("state.error.message"))

    @handles("info")
    def on_info(self, r: Fields) -> None:
        for block in r.blocks("content"):
            self.dispatch(f"block/{block.get('type')}", block)

    @handles("block/text")
    def on_reminder(self, block: Fields) -> None:
        self.injected(block.string("text"), "it is an info message")

    @handles("block/summary")
    def on_summary(self, block: Fields) -> None:
        self.compaction(block.string("summary.summary"))

    @handles("block/manual_bash_invocation")
    def on_shell_line(self, block: Fields) -> None:
        """A doubled sign keeps the output from the model."""
        command, failed = block.string("args.cmd"), block.integer("toolRun.result.exitCode")
        self.prompt("$" * (2 if block.flag("hidden") else 1) + command, "it is a shell line", "command", status="local")
        self.emit("file", files=(FileOp("shell", "", command),), status="error" if failed else None)
        if output := block.string("toolRun.result.output"):
            self.injected(output, "it is the output of the person's command")

    @handles("block/thinking")
    def on_thinking(self, block: Fields) -> None:
        self.thinking(block.string("thinking"))

    @handles("block/tool_use")
    def on_call(self, block: Fields) -> None:
        self.call(block.name("id"), block.name("name"), block.get("input") or block.get("inputIncomplete"))

    @handles("block/tool_result")
    def on_result(self, block: Fields) -> None:
        """A rule's refusal has the status of the person's. Only the person's comes with `userInput`."""
        id, run, accepted = block.name("toolUseID"), block.at("run"), block.value("userInput.accepted")
        state = run.get("status")
        if agent := run.name("progress.threadID"):
            self.launched(agent, id)
        if isinstance(accepted, bool):
            self.approval(id, allowed=accepted, by="person")
        elif state == "rejected-by-user":
            self.approval(id, allowed=False, by="rule")
        elif state == "blocked-on-user":
            self.approval(id, allowed=None, by=None)
        if state not in (*_UNDER_WAY, "blocked-on-user"):
            output = run.value("result.output")
            text = output if isinstance(output, str) else flatten(run.get("result"))
            status = "interrupted" if state == "cancelled" else "rejected" if accepted is False else None
            text = text or run.string("error.message") or run.string("reason")
            self.result(id, text, failed=state != "done", status=status, exit_code=run.integer("result.exitCode"))


class Amp(FileAdapter):
    thread = Messages
    transcripts = ("threads/{id}.json",)
    shared = ("history.jsonl",)
    not_conversation = ("{session,device-id}.json", "ide")
    resume_command = ("amp", "threads", "continue", "{id}")
    excluded = {
        "*[image].source.data": MEDIA,
        "*[tool_result].run.progress": TEXT,
        **dict.fromkeys(("*.userState", "*.env", "*.usageLedger", "*.~debug", "*.relationships", "*.meta"), METADATA),
        **dict.fromkeys(("*.run.trackFiles", "*.toAllow"), METADATA),
        **dict.fromkeys(("*.originalToolUseInput", "*.inputPartialJSON", "*.nativeMessage", "history.jsonl"), MIRROR),
    }

    def is_own(self, first: dict[str, Any]) -> bool:
        return str(first.get("id")).startswith("T-") and {"v", "created", "messages"} <= first.keys()

    def recognises(self, root: str) -> bool:
        """Later releases keep threads on Amp's servers, and only the prompt log here."""
        only_log = os.path.basename(root) == "amp" and fs.exists(os.path.join(root, "history.jsonl"))
        return only_log or super().recognises(root)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        found = self._threads(store, reader)
        logs = unfiled.sessions(store, self.shared_files(store, reader), [session.path for session in found])
        for session in logs:
            session.data = NO_PARTS
        return [*found, *logs]

    def _threads(self, store: Store, reader: Reader) -> list[Session]:
        found = list(super().sessions(store, reader))
        return nested(found, {session.id: main for session in found if (main := _main_thread(session.path))})

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        if session.id != unfiled.ID:
            return super().events(session, context)
        log = Messages(session, context)
        for record in context.jsonl(session.path):
            log.logged(log.at(record).string("text"))
        threads = sorted(self._threads(session.store, Reader()), key=lambda thread: thread.id, reverse=True)
        return unfiled.not_held(log.drain(), self, threads)


def _main_thread(path: str) -> str | None:
    """The key follows the messages, so the whole file is scanned. Inside a message its quotes would be escaped."""
    found = (re.search(_MAIN_THREAD, raw) for raw, _ in Reader().pieces(path))
    return next((match[1].decode() for match in found if match), None)
