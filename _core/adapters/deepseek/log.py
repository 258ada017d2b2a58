"""The records of one log, of any generation, as events."""

import re
from typing import Any

from ...base.times import epoch
from ...containers.reader import Reader
from ...model.events import Decider, Event, FileOp
from ..kit import options, todo_lists
from ..kit.fields import Fields, fields
from ..kit.file_tools import read_by_line
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Delegate, Editor, Read, Replace, Search, Shell, Skill, Web, Write
from ..kit.values import flatten
from .inbox import Inbox
from .stream import Stream

_NEWEST_FORMAT = 4
_NOTICES = ("goal/", "schedule/", "team/", "tool-workflow/")
_CRASH_REPAIRS = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")
_GOAL_CAPTION = "Reference images for the goal objective."
_PLAN_FEEDBACK = r"(?s)(?:Error: )?The user chose to keep planning; their feedback: (.+)"
_LAST_MARKER = (
    r"(?m)^\[(?:(?:status: \w+, )?exit code: (-?\d{1,10})|killed by signal: \w+|timed out after \d+ms)\]"
    r"(?:\s*\(Omitted \d+ bytes[^\n]*)?\s*\Z"
)


class Log(Thread):
    time_key = "time"
    ignored = (
        "step/start", "step/end", "request/header", "request/context", "llm/retry-started", "permission/preset",
        "subagent/catalog", "session/title-llm-request", "session/end-seed", "compaction/start", "compaction/end",
        "compaction/prune", "system/message", "model/selection", "agent-preset/selected", "plan/mode", "hook/invoked",
        "working-directory/change", "web/deepseek-search-llm-request",
    )  # fmt: skip
    tools = {
        **dict.fromkeys(("bash", "pwsh"), Shell()),
        **dict.fromkeys(("read", "read_image"), Read("file_path")),
        **dict.fromkeys(("glob", "grep"), Search("pattern", "path")),
        **dict.fromkeys(("web_fetch", "web_search"), Web("url", "query|queries")),
        **dict.fromkeys(("ask_user_question", "exit_plan_mode"), Ask()),
        **dict.fromkeys(("subagent", "subagent_fork", "spawn_teammate", "send_message", "followup_task"), Delegate()),
        "terminal_send": Shell("text"),
        "write": Write("file_path"),
        "edit": Replace("file_path"),
        "str_replace_editor": Editor(),
        "skill": Skill("name"),
    }

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "type" in data and ("seq" in data or "seq0" in data or "createdAt" in data)

    def begin(self) -> None:
        self.inbox, self.stream = Inbox(), Stream()
        self.seed = 0
        """How many records were copied from the parent."""
        self.busy = self.replaces = False
        self.policy: str | None = None
        self.running: str | None = None
        self.refused: set[str | None] = set()
        self.requests: dict[str | None, str | None] = {}
        """The call that each request for approval is about."""
        self.tasks: dict[str, list[str | None]] = self.parent.tasks if self.parent else {}
        """By its task, each call that started a sub-agent. No id ties the two."""

    def take(self, r: Fields) -> None:
        kind, seq = r.string("type"), r.integer("seq" if "seq" in r else "seq0")
        copied = seq is not None and seq < self.seed
        if copied and self.agent:  # a sub-agent that starts with its parent's context holds a copy of it
            return
        if copied != self.marks.inherited:
            self.new_turn(inherited=copied)
        self.time = self.time or epoch(r.get("time0") or r.get("createdAt"))
        self.replaces = r.name("surfaceOp.op") == "replace"
        data = r if kind == "session" else r.at("data")
        if kind == "assistant/chunk" or kind.endswith("-chunks"):
            self.stream.add(kind, data, self.cite)
        elif kind.startswith(_NOTICES):
            self.notice(flatten(data), kind)
        else:
            self.dispatch(kind, data)

    def end(self) -> None:
        self.unfinished()
        self.out += (*self.inbox.claimed(None), *self.inbox.left())

    @handles("session")
    def on_header(self, r: Fields) -> None:
        self.describe(cwd=r.name("cwd"))
        self.seed = _seed_length(self.cite.path) if r.get("isSeeded") else r.integer("seedLength") or 0
        if not self.agent:
            self.facts.forked_from = r.name("parentSession")
        if (version := r.integer("version") or 0) > _NEWEST_FORMAT:
            self.context.note(self.cite, f"format {version} is newer than those known here, and was read like them")

    @handles("session/title")
    def on_title(self, r: Fields) -> None:
        self.title(r.name("title"))

    @handles("subagent/descriptor")
    def on_descriptor(self, r: Fields) -> None:
        if self.agent:
            self.launched(self.agent, description=r.name("label"), type=r.name("provider"))

    @handles("sandbox/mode", "approval/policy")
    def on_setting(self, r: Fields) -> None:
        self.mode, self.policy = r.name("mode") or self.mode, r.name("policy") or self.policy

    # What is said

    def typed(self, message: Fields) -> Event | None:
        """A message as a prompt, if a person typed it. A sub-agent's task has the user as its source too."""
        text = message.text("content")
        if message.name("source.kind") != "user" or text == _GOAL_CAPTION:
            return None
        if self.agent and not message.name("source.rpcId"):
            return None
        why = "its source is the user, " + ("through the web page" if self.agent else "in a top-level session")
        self.prompt(text, why, "queued" if self.busy else "prompt", id=message.name("id"))
        return self.out.pop()

    @handles("agent/inbox/spliced")
    def on_inbox(self, r: Fields) -> None:
        self.out += list(self.inbox.splice(r, self.typed))

    @handles("user/message", "developer/message")
    def on_user(self, r: Fields) -> None:
        source, text = r.at("source"), r.text("content") or r.text("message.content")
        if prompt := self.typed(r):
            queued = self.inbox.deliver(prompt.id)
            prompt.form, prompt.time = (queued.form, queued.time) if queued else ("prompt", prompt.time)
            self.out.append(prompt)
        elif self.agent and source.get("kind") == "user":
            self.emit("task", text)
            if calls := self.tasks.get(text):
                self.launched(self.agent, calls.pop(0))
        elif not (self.replaces and "compactionId" in source):  # a checkpoint repeats the summary
            skill = source.name("name") if source.get("kind") == "skill-invocation" else None
            origin = source.name("plugin") or source.name("kind") or "the developer role"
            self.injected(text, f"its source is {origin}", skill=skill)

    @handles("command/run")
    def on_command(self, r: Fields) -> None:
        text = f"/{r.string('name')} {r.string('args').lstrip(' ')}".rstrip(" ")
        if r.name("source.kind") == "user":
            self.prompt(text, "it is a command from the user", "command", status="local")
        else:
            self.notice(text, "a command")

    @handles("feedback/record")
    def on_feedback(self, r: Fields) -> None:
        self.prompt(r.string("text"), "it is the text of a /feedback command", "command", status="local")

    @handles("command/done")
    def on_command_done(self, r: Fields) -> None:
        self.notice(r.string("text"))

    @handles("todo/write")
    def on_todos(self, r: Fields) -> None:
        self.emit("notice", todos=todo_lists.from_entries(r.get("todos")), why="todo/write")

    @handles("assistant/message")
    def on_reply(self, r: Fields) -> None:
        self.stream = Stream()
        self.describe(model=r.name("message.source.model"))
        for block in r.each("message.content"):
            kind = block.get("type")
            if kind == "text":
                self.assistant(block.string("text"), unfinished="it was interrupted" if r.get("interrupted") else None)
            elif kind == "reasoning":
                self.thinking(block.string("text"))
            elif kind == "tool-call":
                self.called(block.name("id"), block)
            elif kind != "image":
                self.unknown(f"block/{kind}", block)
        self.count(r.at("usage"), r.name("message.id"))

    @handles("assistant/attempt")
    def on_attempt(self, r: Fields) -> None:
        for chunk in r.each("stream"):
            self.stream.add(chunk.string("type"), chunk, self.cite)
        self.unfinished()

    def unfinished(self) -> None:
        """What was streamed of a reply that never became a message."""
        stream, self.stream = self.stream, Stream()
        for kind, text, cite in stream.blocks():
            self.emit(kind, text, status="partial", why="the log holds only a part of the reply's stream").cite = cite
        if stream.usage:
            here, (usage, self.cite) = self.cite, stream.usage
            self.count(usage, None)
            self.cite = here

    @handles("compaction/summary")
    def on_summary(self, r: Fields) -> None:
        self.compaction(r.text("summary"))
        self.count(r.at("usage"), r.name("compactionId"), r.name("model"))

    def count(self, usage: Fields, id: str | None, model: str | None = None) -> None:
        fresh, output, read, written = (
            usage.integer(f"{k}Tokens") for k in ("input", "output", "cacheRead", "cacheWrite")
        )
        self.usage(id, fresh, output, read, written, model=model)

    # Calls

    def called(self, id: str | None, r: Fields) -> None:
        call = self.call(id, r.name("name"), r.get("arguments")).call
        if call and call.action == "agent":
            self.tasks.setdefault(self.asked(id).arguments.string("prompt"), []).append(id)

    @handles("tool/call", "tool/code-dispatch-start", "tool/code-dispatch")
    def on_call(self, r: Fields) -> None:
        """The first repeats a block of the reply. The others are the calls that a script makes in code mode."""
        self.running = r.name("subCallId") or r.name("callId")
        if not self.asked(self.running).tool:
            self.called(self.running, r)
        if "content" in r or "isError" in r:
            self.returned(self.running, r, r)

    @handles("approval/asked")
    def on_request(self, r: Fields) -> None:
        self.requests[r.name("id")] = r.name("callId")
        self.approval(r.name("callId"), allowed=None, by=None)

    @handles("approval/decided")
    def on_decision(self, r: Fields) -> None:
        """The policy "never" refuses without asking. "unavailable" means that nobody could be asked."""
        outcome = r.name("outcome")
        if outcome in ("allowed-once", "rejected", "unavailable"):
            by: Decider | None = "mode" if self.policy == "never" else None if outcome == "unavailable" else "person"
            call_id = self.requests.pop(r.name("id"), None)
            self.approval(call_id, allowed=outcome == "allowed-once", by=by)
            if outcome == "rejected" and by == "person":
                self.refused.add(call_id)

    @handles("hook/result")
    def on_hook(self, r: Fields) -> None:
        self.emit("hook", flatten(r), tool=r.name("point"))
        if r.name("point") == "PreToolUse" and r.name("decision") in ("deny", "block"):
            self.approval(self.running, allowed=False, by="hook")

    @handles("tool/result")
    def on_result(self, r: Fields) -> None:
        if self.replaces:  # a pruned copy of an earlier result
            return
        blocks = [block for block in r.each("message.content") if block.get("type") == "tool-result"]
        for block in blocks or [r.at("message")]:
            if r.name("error.code") in _CRASH_REPAIRS:
                self.notice(block.text("content"), "the harness made this result up when it repaired the log")
            else:
                self.returned(block.name("toolCallId") or r.name("message.source.callId"), block, r)

    def returned(self, id: str | None, block: Fields, r: Fields) -> None:
        text, failed = block.text("content"), bool(block.get("isError"))
        tool, arguments, _ = self.asked(id)
        result = self.result(id, text, failed=failed, files=_read(r.at("meta")) if tool == "read" else ())
        if failed and id in self.refused:
            result.status = "rejected"
        elif failed and "ABORTED" in r.string("error.code"):
            result.status = "interrupted"
        elif not failed and tool in ("bash", "pwsh", "job_output"):
            _note_exit(result, ended=tool != "job_output" and not arguments.get("run_in_background"))
        for form, words, why in _said(tool, text):
            self.prompt(words, why, form, call_id=id)

    # Turns

    @handles("turn/start", "llm/retry")
    def on_request_start(self, r: Fields) -> None:
        self.unfinished()
        self.busy = True
        if "failure" in r:
            self.failed(r.at("failure"))

    def failed(self, error: Fields) -> None:
        self.error(error.string("message"), error.integer("status"), code=error.string("code"))

    @handles("turn/end")
    def on_turn_end(self, r: Fields) -> None:
        self.unfinished()
        self.busy, end, cause = False, r.name("reason.kind"), r.name("reason.reason.kind")
        self.out += self.inbox.claimed(None if end == "interrupted" else "undelivered")
        if end == "error":
            self.failed(r.at("reason.error") or r.at("reason.failure"))
        elif end == "aborted" and cause == "user":
            self.emit("interrupt")
        elif end == "aborted":
            self.emit("turn_end", status="interrupted", why=f"the turn was aborted; the recorded cause is {cause}")
        elif end == "interrupted":  # no person did this: the records before it say how the turn really ended
            self.emit("notice", why="the harness closed this turn on finding it open after a crash")
        else:
            status = "done" if end == "completed" else "unknown"
            self.emit("turn_end", status=status, why=f"the harness recorded the turn's end as {end}")


def _seed_length(path: str) -> int:
    """From format 2 only a marker says where the copy ends. There are several if the parent was a copy too."""
    ends = (Fields(data) for data, _ in Reader().jsonl(path, Log.is_record) if data.get("type") == "session/end-seed")
    return max((end.integer("seq") or 0 for end in ends if end.value("data.inherited")), default=0)


def _note_exit(result: Event, *, ended: bool) -> None:
    """A command that has ended gets a last line that says how, unless it exited with 0."""
    if marker := re.search(_LAST_MARKER, result.text[-2000:]):
        result.exit_code = int(marker[1]) if marker[1] else None
        result.status = "ok" if result.exit_code == 0 else "error"
    elif ended:
        result.exit_code = 0


def _read(meta: Fields) -> tuple[FileOp, ...]:
    path, total = meta.name("path"), meta.integer("totalLines")
    lines = [line.string("text") for line in meta.each("lines")]
    if not path or not lines and total != 0:
        return ()
    cut = any(re.search(r"\(line truncated[^()]*\)\Z", line) for line in lines if line.endswith(")"))
    return (read_by_line(path, lines, whole=len(lines) == total and not cut),)


def _said(tool: str | None, text: str) -> list[options.Said]:
    """The person's words in the result of a question."""
    said: list[options.Said] = []
    if tool == "exit_plan_mode" and (feedback := re.match(_PLAN_FEEDBACK, text)):
        said.append(("feedback", feedback[1], "it is the feedback on a plan"))
    for answer in fields(text).each("answers") if tool == "ask_user_question" else ():
        if picked := ", ".join(answer.strings("selected")):
            said.append(options.picked(picked))
        if words := answer.name("custom"):
            said.append(("answer", words, "it is a custom answer to a question"))
    return said
