"""A session's manifest, the lead's messages with the compaction beside them, and its sub-agents."""

import os
import re
from collections.abc import Iterable, Iterator

from ...base.text import brief, one_line
from ...containers import fs
from ...model.events import Event, Form, Marks
from ...model.evidence import Record
from ..kit import options
from ..kit.adapter import Rows
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from . import tools

_MESSAGES, _SUMMARY = ".messages.json", "compaction_summary"
_NOTICE = re.compile(r"\s*<mode_notice>The user switched from \w+ mode to \w+ mode[^<]*</mode_notice>\n?")
_OPENING = re.compile(r'\s*<(user_input|user_command)(?: \w+="([^"]*)")?>')
_RUNTIME_IN_WRAPPER = re.compile(
    r"System-delivered teammate async run updates:\n"
    r"|The user approved switching to act mode\. Continue with the approved plan now\.\Z"
    r"|\[TASK RESUMPTION\] Please continue where you left off\.\Z"
)
_RUNTIME = ("[SYSTEM]", "System-delivered", "Your previous response was cut off", "[TASK RESUMPTION]", "<hook_context")


class Messages(Thread):
    time_key = "ts"
    ignored = ("image", "redacted_thinking")
    tools = tools.TABLE

    def begin(self) -> None:
        self._form: Form = "prompt"
        self._message = Fields()
        self._bare_is_human = self.agent is not None
        self._auto_approves = self._scheduled = self._copied = False
        self._tasks: dict[str, list[str | None]] = self.parent._tasks if self.parent else {}
        """The calls that handed each task to another agent."""

    def whole(self, rows: Iterable[Rows]) -> Iterator[Event]:
        index, *hub_logs = rows
        stem = self.session.data
        manifest = self.context.document(f"{stem}.json", required=False) if stem else self._indexed(index)
        if manifest:
            self._describe(self.at(manifest))
        records = [] if self.session.gone else list(self.document(stem + _MESSAGES))
        self._bare_is_human = not self._copied and not any(_is_wrapped(Fields(data)) for data, _ in records)
        yield from self.drain()
        main = list(self._with_compaction(records) if stem else ())
        if manifest and (not main or main[0].kind == "compaction"):
            yield from self._first_prompt(manifest, main)
        yield from main
        for log in hub_logs:
            self._read_hub(log, Fields(records[-1].data if records else ()))
        yield from self.drain()
        yield from self._sub_agents(p for p in self.session.files if p.endswith(_MESSAGES) and p != stem + _MESSAGES)

    def _select(self, rows: Rows, column: str) -> Iterator[Record]:
        """Whole rows, each cited by one column."""
        database = self.context.database(rows.database) if fs.exists(rows.database) else None
        if database and rows.table in database.tables:
            query = f"SELECT * FROM {rows.table} WHERE {rows.condition} ORDER BY {rows.key}"
            for row in map(dict, database.rows(query, rows.parameters)):
                yield Record(row, database.cite(rows.table, rows.key, row[rows.key], column, row.get(column)))

    def _indexed(self, index: Rows) -> Record | None:
        """The index's copy of the manifest, for a session whose folder is gone."""
        found = [
            Record({**row, "metadata": fields(row.get("metadata_json"))}, cite)
            for row, cite in self._select(index, "prompt")
        ]
        return found[0] if found else None

    def _describe(self, r: Fields) -> None:
        metadata = r.at("metadata")
        self.describe(cwd=r.name("cwd") or r.name("workspace_root"), branch=metadata.name("git.branch"))
        self.describe(model=r.name("model"), version=metadata.name("sessionHistoryOrigin.version"))
        self.facts.forked_from, self.forked_at = (
            metadata.name("fork.forkedFromSessionId"),
            metadata.time("fork.forkedAt"),
        )
        self.saw(r.time("started_at"))
        self._form = "headless" if r.get("interactive") is False else "prompt"
        origin, self._auto_approves = metadata.name("sessionHistoryOrigin.mode"), metadata.flag("autoApproveTools")
        self._scheduled = origin in ("automation", "task")
        self._copied = origin == "import" or metadata.flag("legacyTask") or metadata.flag("migratedFromLegacyTask")
        if one_line(title := metadata.string("title")) in one_line(r.string("prompt")):
            return  # until the session is renamed, its title is the first prompt
        if self.session.data:
            self.title(title)
        else:
            self.facts.title = title

    def _first_prompt(self, manifest: Record, main: list[Event]) -> Iterator[Event]:
        """The manifest keeps it when the messages have lost their beginning."""
        self._message, self._bare_is_human, self.marks = Fields(), not self._copied, Marks()
        r = self.at(manifest)
        self.time = r.time("started_at")
        self._from_user(r.string("prompt"))
        said = {event.text for event in main}
        for event in self.drain():
            if event.text and event.text not in said:
                event.status = "logged" if event.kind == "prompt" and (self.session.gone or main) else event.status
                yield event

    def _with_compaction(self, records: list[Record]) -> Iterator[Event]:
        """The compaction file holds the latest summary, then copies of the messages that were kept."""
        document = self.context.document(f"{self.session.data}.compaction.json", ("messages",), required=False)
        held: list[Record] = document.data.get("messages", []) if document else []
        count = max(Fields(document.data).integer("source_message_count") or 0, 0) if document else 0
        in_main = set(map(_identity, records if held else ()))
        extra = [record for record in held if _identity(record) not in in_main]
        compacted = list(filter(_is_summary, extra))
        if count > len(records):  # the main file was trimmed or torn, so the copies may be all that is left
            last = max(map(_time, held), default=0)
            count = next((at for at, record in enumerate(records) if _time(record) > last), len(records))
            compacted += (record for record in extra if not _is_summary(record))
        yield from self.read(records[:count] + compacted)
        if document and held and not any(map(_is_summary, held)):
            self.time = self.at(document).time("updated_at")
            self.compaction()
        yield from self.read(records[count:])

    def _read_hub(self, log: Rows, last: Fields) -> None:
        """Only the daemon's log tells of a reply that was stopped, and of a request for approval."""
        calls, since = {}, last.time("ts") if last.get("role") == "user" else None
        for r in map(
            self.at,
            self._select(log._replace(condition=f"{log.condition} AND event NOT GLOB 'assistant.*'"), "envelope_json"),
        ):
            payload = fields(r.get("envelope_json")).at("payload")
            if r.get("event") == "approval.requested":
                call = calls[payload.name("approvalId")] = payload.name("toolCallId")
                if self.asked(call).tool:
                    self.approval(call, allowed=None, by=None)
            elif payload.flag("approved"):  # the program that was asked may have answered by itself
                self.approval(calls.get(payload.name("approvalId")), allowed=True, by=None)
            elif r.get("event") == "run.aborted" and since and (r.time("created_at") or 0) >= since:
                self.emit("interrupt", why="the daemon's log shows that the last run was aborted")
                since = None

    def _sub_agents(self, paths: Iterable[str]) -> Iterator[Event]:
        """A teammate has a file for each task, which may repeat the messages of its earlier ones."""
        threads = {os.path.basename(path).removesuffix(_MESSAGES): list(self.document(path)) for path in paths}
        seen: set[str] = set()
        for id, records in sorted(threads.items(), key=lambda pair: max(map(_time, pair[1]), default=0)):
            yield from self.child(id).read(record for record in records if Fields(record.data).name("id") not in seen)
            seen.update(filter(None, (Fields(record.data).name("id") for record in records)))

    def take(self, r: Fields) -> None:
        self._message, self.time = r, self.time or r.time("metadata.generatedAt")
        self._copied = self._copied and not _is_wrapped(r)
        self.marks = Marks(self._copied or bool(self.time and self.forked_at and self.time <= self.forked_at))
        self.describe(model=r.name("modelInfo.id"))
        if r.name("metadata.kind") == _SUMMARY:
            self.compaction(r.text("content"))
        elif r.name("metadata.displayRole") == "error":
            self.error(r.text("content"))
        elif r.flag("metadata.displayOnly"):
            self.notice(r.text("content"))
        elif r.get("role") in ("user", "assistant", "tool"):
            for block in r.blocks("content"):
                self.dispatch(block.get("type"), block)
        else:
            self.unknown(str(r.get("role")), r)
        if not self._copied:
            keys = ("input", "output", "cacheRead", "cacheWrite")
            total, output, read, write = (r.integer(f"metrics.{key}Tokens") for key in keys)
            cached = (read or 0) + (write or 0)
            fresh = total - cached if total is not None and total >= cached else total
            self.usage(r.name("id"), fresh, output, read, write, r.number("metrics.cost"))

    @handles("text")
    def on_text(self, r: Fields) -> None:
        text, metadata = r.string("text"), self._message.at("metadata")
        if not text or self._message.get("role") == "assistant":
            self.assistant(text)
        elif metadata.get("displayRole") in ("system", "status") or metadata.get("userRunSpan") == 0:
            self.injected(text, "its metadata marks it as the harness's")
        else:
            self._from_user(text)

    def _from_user(self, text: str) -> None:
        """What is inside a wrapper is not escaped, so only the outer tags are markup."""
        text = self._less_notice(text)
        if not (opening := _OPENING.match(text)):
            self._bare(text, self._bare_is_human and (bool(self.agent) or not self._message.name("metadata.kind")))
            return
        closing, rest = f"</{opening[1]}>", text[opening.end() :]
        files = re.search(closing + r'\s*<file_content path="', rest) if not rest.endswith(closing) else None
        end = files.start() if files else rest.rfind(closing)
        inside, after = (rest, "") if end < 0 else (rest[:end], rest[end + len(closing) :].strip())
        inside = self._less_notice(inside)
        if opening[1] == "user_input":
            self.mode = "autoApproveTools" if self._auto_approves else opening[2]
        if opening[1] == "user_command":
            self._said(f"/{opening[2] or ''} {inside}".rstrip(), "it is wrapped in user_command", "command")
        elif inside.startswith("<user_command slash=") and inside.endswith("</user_command>"):
            self._from_user(inside)
        elif _RUNTIME_IN_WRAPPER.match(inside):
            self.injected(inside, "it is a sentence that the harness sends to carry a run on")
        elif inside:
            self._said(inside, "it is wrapped in user_input", self._form)
        if after:
            self._bare(after, is_human=False)

    def _less_notice(self, text: str) -> str:
        if notice := _NOTICE.match(text):
            self.injected(notice[0].strip(), "it is the harness's notice of a change of mode")
        return text[notice.end() :] if notice else text

    def _bare(self, text: str, is_human: bool) -> None:
        if text.startswith('<file_content path="'):
            self.emit("attachment", text, why="it is a file that the harness attached")
        elif text and is_human and not text.startswith(_RUNTIME):
            self._said(text, "it is user text, in a session written without wrappers", self._form)
        elif text:
            self.injected(
                text, "it was imported from another store" if self._copied else "it lacks the user_input wrapper"
            )

    def _said(self, text: str, why: str, form: Form) -> None:
        if self.agent:
            calls = self._tasks.get(text.strip())
            self.launched(self.agent, calls.pop(0) if calls else None, brief(text, 100))
            self.emit("task", text)
        elif self._scheduled:
            self._scheduled = False
            self.injected(text, "a schedule or the task list started the session with it", status="opens_turn")
        else:
            self.prompt(text, why, form, id=self._message.name("id"))

    @handles("thinking")
    def on_thinking(self, r: Fields) -> None:
        self.thinking(r.string("thinking"))

    @handles("file")
    def on_file(self, r: Fields) -> None:
        self.emit("attachment", r.flat("path", "content"))

    @handles("tool_use")
    def on_call(self, r: Fields) -> None:
        tool, input = r.string("name"), r.get("input")
        arguments = fields(input) or Fields(input=input)
        self.call(r.name("id"), tool or None, input, use=self.use(tool, arguments))
        if task := arguments.name("task") or arguments.name("prompt"):
            self._tasks.setdefault(task.strip(), []).append(r.name("id"))

    @handles("tool_result")
    def on_result(self, r: Fields) -> None:
        id, answer = r.name("tool_use_id"), r.string("content")
        asked = self.asked(id)
        result = tools.Result(asked.tool or r.name("name"), r)
        text, status = result.text(), result.status()
        if decider := result.forbidden_by():
            self.approval(id, allowed=False, by=decider)
        is_answer = result.tool == "ask_question" and status == "ok" and self._form == "prompt"
        if is_answer and answer and answer != "[User dismissed the question]":
            form, _, why = (
                options.picked(answer) if answer in asked.arguments.strings("options") else options.typed(answer)
            )
            self.prompt(answer, why, form, id=self._message.name("id"))
            text = ""
        if status == "rejected" and (feedback := tools.FEEDBACK.search(text)):
            text = text.replace(feedback[1], "", 1)
            self.prompt(feedback[1], "it follows the harness's words for a refusal", "feedback")
        self.result(
            id, text, status=status, exit_code=result.exit_code(), files=result.files(asked.files), tool=result.tool
        )
        if result.tool == "submit_and_exit" and status == "ok":
            self.emit("turn_end", status="done", why="the model submitted its work")


def _is_wrapped(message: Fields) -> bool:
    notice = _NOTICE.match(text := message.text("content"))
    return bool(_OPENING.match(text, notice.end() if notice else 0))


def _time(record: Record) -> float:
    r = Fields(record.data)
    return r.time("ts") or r.time("metadata.generatedAt") or 0


def _is_summary(record: Record) -> bool:
    return Fields(record.data).name("metadata.kind") == _SUMMARY


def _identity(record: Record) -> str:
    r = Fields(record.data)
    return not _is_summary(record) and r.name("id") or r.text("content")
