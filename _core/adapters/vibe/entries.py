"""A session store of release 3: a snapshot of the entries that the screen shows, and a journal of changes to it."""

import os
import re
from collections.abc import Iterator

from ...model.events import Decider, Event, FileOp
from ...model.evidence import Cite, Record
from ..kit import options
from ..kit.fields import Fields
from ..kit.thread import Thread, handles
from ..kit.tokens import uncached
from ..kit.tools import Ask, Delegate, Read, Replace, Shell, Skill, Todos, Web, Write

_DECIDERS: dict[str, Decider] = {"user": "person", "bypass": "mode", "smart": "mode", "config": "rule", "never": "rule"}
_SUMMARY = r"(?s)<compaction_summary>\n(.*)\n</compaction_summary>"
_SPILLED = r"saved to the file system under .*[\\/]tool-results[\\/]([^\\/\n]+)\.\n"


class Entries(Thread):
    time_key = "createdAt"
    tools = {
        "file_system.bash": Shell(), "process.start": Shell(), "file_system.read_file": Read("path"),
        "file_system.write_file": Write("path"), "skill.read": Skill("name"), "agents.spawn": Delegate(),
        "file_system.search_replace": Replace("file_path", "old_str", "new_str", steps="content"),
        "agents.send_message": Delegate(), "ask_user_question": Ask(), "todo": Todos(), "web_fetch": Web("url"),
        "web_search": Web("query"),
    }  # fmt: skip

    def begin(self) -> None:
        self._entries: dict[object, Record] = {}
        self._envelope: tuple[Fields, Record] | None = None
        """The latest state of the session as a whole, and the record that holds it."""
        self._summary: tuple[str, Cite] | None = None
        """Only the latest is kept, in the model's context."""

    def whole(self, current: str) -> Iterator[Event]:
        folder = os.path.dirname(current)
        if meta := self.context.document(os.path.join(folder, "meta.json"), required=False):
            self.metadata(self.at(meta))
        if generation := self._document(current).name("generation"):
            self._replay(folder, os.path.join(folder, "generations", os.path.basename(generation)))
        else:
            self.context.gap(current, "it names no generation, so the session cannot be read", "damaged")
        return self.read(self._entries.values())

    def metadata(self, r: Fields) -> None:
        self.describe(cwd=r.name("environment.working_directory"), branch=r.name("git_branch"))
        self.describe(model=r.name("config.model_name") or r.name("config.active_model"))
        self.title(r.name("title"))
        if self.agent is None:
            self.facts.archived = bool(r.get("archived_at"))

    def _document(self, path: str) -> Fields:
        record = self.context.document(path)
        return Fields(record.data if record else {})

    def _chunks(self, folder: str, listed: Fields) -> Iterator[Record]:
        for digest in listed.strings("chunks"):
            chunk = self.context.document(os.path.join(folder, "chunks", f"{os.path.basename(digest)}.json"), [""])
            yield from chunk.data.get("", ()) if chunk else ()

    def _replay(self, folder: str, generation: str) -> None:
        manifest = self._document(os.path.join(generation, "manifest.json"))
        if snapshot := self.context.document(os.path.join(generation, "projection-state.json")):
            self._replace_all(Fields(snapshot.data).at("snapshot"), snapshot)
        for entry in self._chunks(folder, manifest.at("projection_state")):
            self._entries[Fields(entry.data).name("id")] = entry
        if journal := manifest.name("recovery_journal_segment.path"):
            for record in self.context.jsonl(os.path.join(folder, "journal", os.path.basename(journal))):
                self._apply(Fields(record.data), record)
        if any(entry.data.get("kind") == "compaction" for entry in self._entries.values()):
            for data, cite in self._chunks(folder, manifest.at("checkpoint")):
                if data.get("source") == "injection" and (
                    found := re.search(_SUMMARY, Fields(data).text("message.content"))
                ):
                    self._summary = found[1], cite
        session = self._envelope[0].at("session") if self._envelope else Fields()
        if self.agent is None and (parent := session.name("parentSessionId")):
            self.facts.forked_from, self.forked_at = parent, session.time("createdAt")

    def _replace_all(self, state: Fields, record: Record) -> None:
        self._envelope = state, record
        self._entries = {entry.name("id"): Record(entry, record.cite) for entry in state.each("history.entries")}

    def _apply(self, r: Fields, record: Record) -> None:
        if r.get("type") == "projection_advanced":
            self._replace_all(r.at("payload.snapshot"), record)
        for change in r.each("payload.delta") if r.get("type") == "projection_delta" else ():
            if change.get("op") == "set_envelope":
                self._envelope = change.at("state"), record
            elif change.get("op") == "remove_entry":
                self._entries.pop(change.name("id"), None)
            elif change.get("op") == "set_history_entries":
                self._entries = {entry.name("id"): Record(entry, record.cite) for entry in change.each("entries")}
            elif entry := change.at("entry"):
                self._entries[entry.name("id")] = Record(entry, record.cite)

    def end(self) -> None:
        if self._envelope is None:
            return
        state, record = self._envelope
        self.cite, turn, tokens = record.cite, state.at("latestTurn"), state.at("session.tokenUsage")
        self.time = turn.time("completedAt") or self.time
        self.title(state.name("session.title"), rank=-1)
        cached = tokens.integer("cachedInputTokens")
        fresh = uncached(tokens.integer("inputTokens"), cached, None)
        self.usage(state.name("session.id"), fresh, tokens.integer("outputTokens"), cached, is_total=True)
        if turn.get("status") == "failed":
            self.error(turn.string("error.message"), code=turn.string("error.code"))
        elif turn.get("status") == "interrupted":
            self.emit("interrupt")
        elif state.get("activeCallbacks"):
            for id in self._asked:
                self.approval(id, allowed=None, by=None)

    @handles("message")
    def on_message(self, r: Fields) -> None:
        text, source = r.text("content"), r.get("source")
        if r.get("role") == "assistant":
            finished = r.get("generationStatus") == "completed" and r.value("outcome.type") != "discarded"
            self.assistant(text, unfinished=None if finished else "the reply was never committed")
        elif r.get("role") != "user":
            self.notice(text)
        elif self.agent:
            self.emit("task", text)
        elif source in ("turn_start", "turn_steer") or r.get("turnId") is None:
            self.new_turn(inherited=r.get("turnId") is None)  # what a fork or an import copied belongs to no turn
            self.prompt(text, "it is a user entry", "queued" if source == "turn_steer" else "prompt")
        else:
            self.injected(text, "its source is the harness")

    @handles("reasoning")
    def on_reasoning(self, r: Fields) -> None:
        self.thinking(r.string("text"))

    @handles("notice")
    def on_notice(self, r: Fields) -> None:
        self.notice(r.string("message"))

    @handles("checkpoint")
    def on_checkpoint(self, r: Fields) -> None:
        if r.get("kind") == "compaction" and "summaryLength" in r.at("details"):
            self.compaction()
            if self._summary and len(self._summary[0]) == r.integer("details.summaryLength"):
                self.emit("summary", self._summary[0]).cite = self._summary[1]
        elif r.get("kind") == "rewind":
            self.emit("rewind", why="the harness removed the entries that were undone")
        else:
            self.notice(r.string("message"))
        self.describe(model=r.name("details.model"))
        self.mode = r.name("details.agent") or self.mode

    @handles("effect")
    def on_effect(self, r: Fields) -> None:
        id, tool, state = r.name("id"), r.string("detail.toolName"), r.at("state")
        if r.value("detail.kind") == "shell" and r.get("turnId") is None:
            command = r.string("detail.input.command")
            self.prompt("!" + command, "it is a shell line", "command", status="local")
            self.emit("file", files=(FileOp("shell", "", command),))
            self.injected(state.string("outputText"), "it is the output of the person's command")
            return
        known = tool if tool in self.tools else tool.rpartition(".")[2]  # the application's own tools are in groups
        self.call(id, tool, r.value("detail.input"), use=self.use(known, r.at("detail.input")))
        if child := r.name("detail.childSessionId"):
            self.launched(child, id, r.name("detail.agentName"), r.name("detail.input.agent"))
        if state.name("decision"):
            self.approval(id, allowed=state["decision"] == "execute", by=_DECIDERS.get(state.string("approvalSource")))
        if r.get("generationStatus") == "completed":
            self.time = r.time("updatedAt")
            self._finish(id, tool, state)

    def _finish(self, id: str | None, tool: str, state: Fields) -> None:
        output = state.at("output.structured_content")
        text, code = state.string("outputText") or state.flat("error.message", "reason"), output.integer("returncode")
        if spilled := re.search(_SPILLED, text):
            self.spilled(spilled[1], id)
            code = int(found[1]) if (found := re.search(r'\n  "returncode": (-?\d{1,9}),', text)) else None
        elif "stdout" in output:
            text = output.flat("stdout", "stderr")
        elif not text:
            text = state.flat("output.structured_content")
        refused = state.get("decision") == "skip" and state.get("approvalSource") == "user"
        status = "rejected" if refused else "interrupted" if state.get("status") == "cancelled" else None
        result = self.result(id, text, failed=state.get("status") != "completed", status=status, exit_code=code)
        if tool.endswith(".read_file") and (path := output.name("path")):
            whole = not output.get("offset") and not output.get("was_truncated")
            result.files = (FileOp("read", path, output.string("content"), whole=whole),)
        for answer in output.each("answers") if tool.endswith("ask_user_question") else ():
            typed = answer.flag("isOther") or answer.flag("is_other")
            form, words, why = (options.typed if typed else options.picked)(answer.string("answer"))
            self.prompt(words, why, form, call_id=id)
