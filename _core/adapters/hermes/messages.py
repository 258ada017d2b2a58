"""The rows of one Hermes thread, as events."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ...base.times import local_epoch
from ...model.events import Event, FileOp
from ...model.evidence import Cite, Record
from ..kit import options, todo_lists
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Change, Delegate, Patch, Read, Search, Shell, Skill, Use, Web, Write
from ..kit.values import blocks_text, decoded, flatten, objects

if TYPE_CHECKING:
    from ...containers.sqlite import Database

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_SUMMARY_END = "--- END OF CONTEXT SUMMARY"
_MERGED = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_INJECTED = (
    r"\[(?:System: |IMPORTANT: |ASYNC DELEGATION |Continuing toward |Your active task list was preserved)"
    r"|You've reached the maximum number of tool-calling iterations"
)
_NOTES = r"(?s)(?:\[(?:System note: |Note: model was just switched|The user (?:sent|attached) an? ).*?\](?:\n\n|\Z))+"
_SKILL = r'\[IMPORTANT: The user has invoked the "([^"]+)"'
_SKILL_WORDS = r"(?s)instruction alongside the skill invocation: (.*?)(?:\n\n\[Runtime note: .*)?\Z"
_STEER = r"(?s)\n\n\[OUT-OF-BAND USER MESSAGE[^\n]*\]\n(.*?)\n\[/OUT-OF-BAND USER MESSAGE\]"
_STOPPED = r"\[?Tool execution (?:cancelled|skipped)"
_REFUSED = r"BLOCKED: (?:User denied|[\w ]+ denied by user)"
_FORBIDDEN = r"BLOCKED(?: \(hardline\)|: this command matches the user-defined deny rule)"
_ONE_BATCH = 0.5
"""Seconds between rows that were copied together. A person's next prompt comes later."""


def _patch(arguments: Fields, cwd: str | None) -> Use:
    """A replacement matches loosely, so only the diff in its result says what happened."""
    return (Patch("patch") if arguments.get("mode") == "patch" else Change("path"))(arguments, cwd)


class Messages(Thread):
    ignored = ("system", "session_meta")
    tools = {
        "terminal": Shell(), "read_file": Read("path"), "write_file": Write("path"), "patch": _patch,
        "search_files": Search("pattern", "path"), "web_search": Web("query"), "web_extract": Web("urls"),
        "browser_navigate": Web("url"), "delegate_task": Delegate(), "clarify": Ask(), "skill_view": Skill("name"),
    }  # fmt: skip

    def begin(self) -> None:
        self._failures: list[Record] = []
        self._unanswered: str | None = None
        """The text that opened the turn, until the model ends that turn."""
        self._copied_at: float | None = None
        """While a branch's copies last, the time of the latest."""
        self._undone = False
        self._at_terminal = False
        self.delegated: dict[str, str | None] = {}
        """The call that handed over each goal. Nothing else ties a sub-agent to its call."""

    def whole(self, database: Database, members: Mapping[str, Sequence[str]]) -> Iterator[Event]:
        """`members` gives the dumps of each of the thread's rows in `sessions`, oldest row first."""
        self._database = database
        rows: list[Fields] = []
        for id, dumps in members.items():
            for row in database.rows("SELECT * FROM sessions WHERE id = ?", [id]):
                self._describe(Fields(row))
            self._failures += filter(None, map(self.context.document, dumps))
            rows += map(Fields, database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", [id]))
        yield from self.read(Record(row, self._cell("messages", row, "content")) for row in _without_copies(rows))

    def read_log(self) -> None:
        """The input box's log: each entry is a line with its local time, then its lines behind a plus sign."""
        raw, cite = self.context.blob(self.session.path) or (b"", None)
        line, counted = 1, 0
        for entry in re.finditer(rb"(?m)^# (.*)\n((?:\+.*\n)+)", raw):
            line, counted = line + raw.count(b"\n", counted, entry.start()), entry.start()
            self.cite = Cite(cite.path if cite else "", line, entry.start(), entry[0])
            self.time = local_epoch(entry[1].decode("ascii", "replace").strip())
            self.logged(entry[2][1:-1].replace(b"\n+", b"\n").decode("utf-8", "replace"))

    def _cell(self, table: str, row: Fields, column: str) -> Cite:
        return self._database.cite(table, "id", row.get("id"), column, row.get(column))

    def _describe(self, row: Fields) -> None:
        self.describe(cwd=row.name("cwd"), model=row.name("model"), branch=row.name("git_branch"))
        self.time, self.cite = row.time("started_at"), self._cell("sessions", row, "title")
        self.title(row.name("title"))
        self._at_terminal = row.get("source") in ("cli", "tui")
        if row.get("id") == self.session.id and self.facts.forked_from:
            self._copied_at = self.time
        self.cite = self._cell("sessions", row, "input_tokens")
        counts = [row.integer(f"{kind}_tokens") for kind in ("input", "output", "cache_read", "cache_write")]
        if any(counts):
            cost = row.number("actual_cost_usd") or row.number("estimated_cost_usd") or None
            self.usage(row.name("id"), counts[0], counts[1], counts[2], counts[3], cost, is_total=True)

    def take(self, r: Fields) -> None:
        content = r.string("content")
        r["text"] = blocks_text(decoded(content[6:])) if content.startswith("\0json:") else content
        if self._copied_at is not None:
            copied = (self.time or 0) < self._copied_at + _ONE_BATCH
            self._copied_at = max(self._copied_at, self.time or 0) if copied else None
        undone = r.get("active") == 0 and not r.get("compacted")
        if self._undone and not undone:
            self.new_turn()
            self.emit("rewind", why="the rows before this one are no longer active")
        self._undone = undone
        if _is_summary(r["text"]):
            self.compaction(r["text"].rpartition(_MERGED)[2].partition(_SUMMARY_END)[0].strip())  # the rest is a copy
        else:
            self.dispatch(r.name("role"), Fields({key: cell for key, cell in r.items() if type(cell) is not bytes}))

    def end(self) -> None:
        """A turn that was given up leaves no row, only a dump of its last request."""
        for dump in reversed(self._failures) if self._unanswered else ():
            r = Fields(dump.data)
            sent = [
                m for m in r.each("request.body.messages") or r.each("request.body.input") if m.get("role") == "user"
            ]
            if r.at("error") and sent and (self._unanswered or "") in sent[-1].text("content"):
                self._failures.remove(dump)
                self.cite = dump.cite
                self.error(r.string("error.message"), r.integer("error.status_code"), code=r.string("error.code"))
                break
        self._unanswered = None

    @handles("user")
    def on_user(self, r: Fields) -> None:
        time, cite = self.time, self.cite
        self.end()
        self.time, self.cite, text = time, cite, r["text"]
        self.new_turn(inherited=self._copied_at is not None).abandoned = self._undone
        self._unanswered = text
        if skill := re.match(_SKILL, text):
            words = re.search(_SKILL_WORDS, text)
            self.prompt(f"/{skill[1]} {words[1] if words else ''}".strip(), "the user invoked a skill", "command")
            self.injected(text[: words.start(1)] if words else text, "it is the skill's text", skill=skill[1])
        elif re.match(_INJECTED, text):
            self.injected(text, "it has the harness's fixed wording", status="opens_turn")
        elif self.agent:
            self.emit("task", text)
            self.launched(self.agent, self.parent.delegated.get(text) if self.parent else None, text)
        else:
            if notes := re.match(_NOTES, text):
                self.injected(notes[0].strip(), "the harness put it before the prompt")
            if typed := text[notes.end() if notes else 0 :]:
                self.prompt(typed, "it is a user message, without the harness's fixed wording")

    @handles("assistant")
    def on_reply(self, r: Fields) -> None:
        text, content, calls = r["text"], self.cite, objects(decoded(r.get("tool_calls")))
        self.cite = self._cell("messages", r, column := "reasoning" if r.name("reasoning") else "reasoning_content")
        self.thinking(r.string(column))
        self.cite = content
        if text.startswith("Operation interrupted"):
            self.emit("interrupt", text)
        elif text.startswith("I apologize, but I encountered ") and not r.get("finish_reason"):
            self.error(text)
        elif self._is_cut(r) and not calls:
            self.assistant(text, unfinished="the reply has no finish reason")
            self.emit("interrupt", why="the reply has no finish reason, as when the person stops it")
        else:
            self.assistant(text, unfinished="it reached the limit" if r.get("finish_reason") == "length" else None)
        self.cite = self._cell("messages", r, "tool_calls")
        for call in map(Fields, calls):
            function = call.at("function") or call
            id = call.name("id")
            if self.call(id, function.name("name"), function.get("arguments")).tool == "delegate_task":
                asked = self.asked(id).arguments
                self.delegated.update((task.string("goal"), id) for task in asked.each("tasks") or [asked])
        if not calls:
            self._unanswered = None

    def _is_cut(self, r: Fields) -> bool:
        """Other replies lack a finish reason too: a branch's copies, a chat platform's, that to the limit of steps."""
        asked_for = self._unanswered is None or self._unanswered.startswith("You've reached the maximum")
        return self._at_terminal and not r.get("finish_reason", True) and self._copied_at is None and not asked_for

    @handles("tool")
    def on_result(self, r: Fields) -> None:
        id, (stored, *steering) = r.name("tool_call_id"), re.split(_STEER, r["text"])
        tool, arguments, _ = self.asked(id)
        result = fields(stored) or fields(stored.partition("\n")[0])  # hints may follow the object
        error, note, status = result.string("error"), result.string("approval"), None
        if re.match(_REFUSED, error):
            status = "rejected"
        elif re.match(_STOPPED, error or stored) or result.string("output").endswith("[Command interrupted]"):
            status = "interrupted"
        elif re.match(_FORBIDDEN, error):
            self.approval(id, allowed=False, by="rule")
        elif "approv" in note:
            self.approval(id, allowed=True, by="person" if "approved by the user" in note else "mode")
        code = result.integer("exit_code")
        text = result.flat("output", "error") if "exit_code" in result else flatten(decoded(stored))
        failed = bool(error) or result.get("success") is False
        event = self.result(id, text, failed=failed, status=status, exit_code=None if code == -1 else code)
        event.files = _files(tool, arguments, result)
        if tool == "todo" and "todos" in result:
            event.todos = todo_lists.from_entries(result["todos"])
        if tool == "clarify" and (answer := result.name("user_response")):
            form, words, why = options.picked_or_typed(answer, set(result.strings("choices_offered")))
            self.prompt(words, why, form, call_id=id)
        for words in steering[::2]:
            self.prompt(words, "the harness marks it as the person's, sent during the turn", "queued")


def _files(tool: str | None, arguments: Fields, result: Fields) -> tuple[FileOp, ...]:
    path = result.name("resolved_path") or arguments.name("path")
    if path and tool == "patch" and arguments.get("mode") != "patch" and (diff := result.name("diff")):
        return (FileOp("patch", path, diff),)
    if path and tool == "read_file" and (numbered := result.name("content")):
        text = "\n".join(line.partition("|")[2] for line in numbered.split("\n"))
        return (FileOp("read", path, text, whole=len(text.encode("utf-8", "replace")) == result.get("file_size")),)
    if path and tool == "write_file" and "bytes_written" in result:
        # It keeps the line ends and the byte order mark of a file that was there.
        text = arguments.string("content")
        exact = len(text.encode("utf-8", "replace")) == result["bytes_written"]
        return (FileOp("write" if exact else "read", path, text),)
    return ()


def _is_summary(text: str) -> bool:
    return text.rpartition(_MERGED)[2].lstrip().startswith(_SUMMARIES)


def _without_copies(rows: list[Fields]) -> Iterator[Fields]:
    """A compaction stores the messages that it keeps again: at their old time, or together with its summary."""
    summaries = [row.time("timestamp") or 0 for row in rows if _is_summary(row.string("content"))]
    seen: dict[str, float] = {}
    for row in rows:
        if summaries:
            calls = [call.get("id") for call in objects(decoded(row.get("tool_calls")))]
            ids = None if _is_summary(row.string("content")) else row.get("tool_call_id") or calls
            key = repr((row.get("role"), ids or row.get("content")))
            time = row.time("timestamp") or 0
            if key in seen and (seen[key] == time or any(abs(time - at) < _ONE_BATCH for at in summaries)):
                continue
            seen[key] = time
        yield row
