"""The entries of one transcript, as events."""

import re
from typing import Any

from ...base import paths
from ...model.events import Agent, FileOp, Form, Marks
from ..kit import options, todo_lists
from ..kit.fields import Fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Change, Delegate, Patch, Search, Shell, Web
from . import files
from .tree import Tree

_STEM = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)")
_SKILL = r'(?s)<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>(?:\n\n(.+))?'
_FILE = r'(?s)<file name="(?:/|[A-Za-z]:)[^"\n]*">(?:\n.*?\n|[^\n]*?(?:\n\[[^\n]*?)*)</file>\n'
_REQUEST_STOPPED = r"(?:This operation|The operation|Request) was aborted\.?"
_TOOL_STOPPED = (
    r"(?:Command|Operation) (?:aborted|cancelled)\]?\s*\Z|\A\[Command cancelled\]|\ATool execution was aborted"
    r"|\AAsk (?:tool|input) was cancelled"
)
_EXITED = r"(?:\A|\n\n)Command exited with code (-?\d{1,9})\s*\Z"


def stem(file: str) -> str:
    return file.removesuffix(".gz").removesuffix(".jsonl")


def id_in(file_stem: str) -> str | None:
    match = _STEM.fullmatch(file_stem)
    return match[1] if match else None


class Transcript(Thread):
    ignored = (
        "thinking_level_change", "service_tier_change", "mode_change", "reset_boundary", "ttsr_injection",
        "credential_pin", "session_init", "message/system", "block/redactedThinking", "block/image",
    )  # fmt: skip
    tools = {
        "bash": Shell(), "powershell": Shell(), "read": files.read, "write": files.write, "edit": files.edit,
        "apply_patch": Patch("input"), "ast_edit": Change("path|paths"), "grep": Search("pattern", "path"),
        "search": Search("pattern", "paths"), "ast_grep": Search("pat", "path"), "find": Search("pattern", "path"),
        "glob": Search("pattern", "path"), "ls": Search("path"), "web_search": Web("query"), "fetch": Web("url"),
        "task": Delegate(), "ask": Ask(),
    }  # fmt: skip

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "type" in data and ("timestamp" in data or "pad" in data)

    def begin(self) -> None:
        self._tree = Tree()
        self._worked_until = 0.0
        self._id: str | None = None

    def take(self, r: Fields) -> None:
        if r.get("type") not in ("title", "session"):
            copied = self.forked_at is not None and self.time is not None and self.time < self.forked_at
            self.marks = Marks(inherited=copied)
            self._id = f"{r['id']}@{self.time}" if r.name("id") else None
            if self._tree.add(r, self.marks):
                self.emit("rewind", why="this entry's parent is not the entry before it")
        self.dispatch(r.get("type"), r)

    def end(self) -> None:
        self._tree.mark_abandoned()

    @handles("title")
    def on_first_line(self, r: Fields) -> None:
        self.title(r.name("title"), rank=1)  # this line is overwritten in place, so it is the newest

    @handles("session")
    def on_header(self, r: Fields) -> None:
        self.describe(cwd=r.name("cwd"))
        self.title(r.name("title"))
        if self.agent is None and (parent := r.name("parentSession") or r.name("branchedFrom")):
            source = stem(paths.base_name(parent))
            self.facts.forked_from, self.forked_at = id_in(source) or source, self.time

    @handles("session_info", "title_change")
    def on_rename(self, r: Fields) -> None:
        self.title(r.name("name") or r.name("title"))
        if self.agent is None and r.get("name") == "":
            self.facts.title = None

    @handles("model_change")
    def on_model(self, r: Fields) -> None:
        self._use_model(r.name("modelId") or r.string("model").partition("/")[2])

    def _use_model(self, model: str | None) -> None:
        self.model = model or self.model
        if self.agent is None:
            self.facts.model = self.model

    @handles("compaction", "branch_summary")
    def on_summary(self, r: Fields) -> None:
        if r["type"] == "compaction":
            self.compaction()
        summary, short = r.string("summary"), r.string("shortSummary")
        self.emit("summary", summary if short in summary else f"{summary}\n\n{short}")
        self.on_usage(r)

    @handles("usage", "model_usage")
    def on_usage(self, r: Fields, id: str | None = None) -> None:
        """A request that failed or was stopped holds zeros, which stand for "not reported"."""
        fresh, output, read, written = map(r.at("usage").integer, ("input", "output", "cacheRead", "cacheWrite"))
        if fresh or output or read or written:
            cost = r.number("usage.cost.total") or None
            self.usage(id or self._id, fresh, output, read, written, cost, r.name("model"))

    @handles("custom", "label", "context_edit")
    def on_note(self, r: Fields) -> None:
        if r.get("customType") not in ("tool_execution_start", "session_exit"):
            self.notice(r.flat("data", "label", "replacement"), r.name("customType") or r["type"])

    @handles("message")
    def on_message(self, r: Fields) -> None:
        self.dispatch(f"message/{r.name('message.role')}", r.at("message"))

    @handles("message/user")
    def on_user(self, m: Fields) -> None:
        text = m.text("content")
        if m.flag("synthetic"):
            self.injected(text, "it is marked synthetic")
        elif self.agent:
            self.emit("task", text)
        elif m.get("attribution") not in (None, "user"):
            self.injected(text, "it is not attributed to the user")
        else:
            self._typed(text, m)

    def _typed(self, text: str, m: Fields) -> None:
        """pi stores `/skill:name words` expanded, and puts the files of `@file` arguments before the prompt."""
        typed_at, why = m.time("timestamp") or self.time, "the harness put it into the prompt"
        if skill := re.fullmatch(_SKILL, text):
            words = skill[2] or ""
            typed = f"/skill:{skill[1]} {words}".rstrip(" ")
            self.prompt(typed, "it is a user message", "command", skill=skill[1], id=self._id).time = typed_at
            self.injected(text[: len(text) - len(words)].rstrip("\n"), why)
            return
        start = 0
        while file := re.compile(_FILE).match(text, start):
            self.emit("attachment", file[0], why=why)
            start = file.end()
        if text[start:] or not start:
            busy = m.flag("steering") or typed_at is not None and typed_at < self._worked_until
            form: Form = "queued" if busy else "prompt"
            self.prompt(text[start:], "it is a user message", form, id=self._id).time = typed_at

    @handles("custom_message", "message/custom", "message/hookMessage", "message/developer")
    def on_custom(self, m: Fields) -> None:
        label = m.name("customType")
        skill = m.name("details.name") if label == "skill-prompt" else None
        if skill and m.get("attribution") == "user" and not self.agent:
            text = m.name("details.prompt") or f"/skill:{skill} {m.string('details.args')}".rstrip(" ")
            self.prompt(text, "the user invoked this skill", "command", id=self._id)
        why = f"it is a {label or m.name('role') or 'custom'} message"
        self.emit("attachment" if label == "async-result" else "injected", m.text("content"), skill=skill, why=why)

    @handles("message/fileMention")
    def on_mention(self, m: Fields) -> None:
        self.emit("attachment", m.flat("files"))

    @handles("message/bashExecution", "message/pythonExecution")
    def on_execution(self, m: Fields) -> None:
        """A line that the person ran with ! or $. A doubled sign keeps its output from the model."""
        code = m.string("command") or m.string("code")
        sign = ("!" if "command" in m else "$") * (2 if m.flag("excludeFromContext") else 1)
        self.prompt(sign + code, "it is a shell line", "command", status="local", id=self._id)
        self.emit("file", files=(FileOp("shell", "", code),), status="error" if m.integer("exitCode") else None)
        if output := m.string("output"):
            self.injected(output, "it is the output of the person's command")

    @handles("message/assistant")
    def on_reply(self, m: Fields) -> None:
        self._worked_until = self.time or 0
        self._use_model(m.name("model"))
        stop = m.get("stopReason")
        cut = f"the reply stopped: {stop}" if stop in ("aborted", "error", "length") else None
        for block in m.blocks("content"):
            if block.get("type") == "text":
                self.assistant(block.string("text"), unfinished=cut)
            else:
                self.dispatch(f"block/{block.get('type')}", block)
        answered = any(event.kind in ("assistant", "tool_call") for event in self.out)
        self.on_usage(m)
        if stop in ("aborted", "error"):
            self._failure(m)
        elif stop == "stop" and not answered:
            self.emit("turn_end", status="done", why="the model ended the turn without text")

    def _failure(self, m: Fields) -> None:
        text = m.string("errorMessage")
        if "process exited before" in text:  # written on reopening a session that was killed
            self.notice(text)
        elif m["stopReason"] == "error" and not re.fullmatch(_REQUEST_STOPPED, text):
            code = re.match(r"([45]\d\d)\b", text)
            self.error(text, m.integer("errorStatus") or (int(code[1]) if code else None))
        elif text != "__omp.silent_abort__":
            self.emit("interrupt", text)

    @handles("block/thinking")
    def on_thinking(self, block: Fields) -> None:
        self.thinking(block.string("thinking"))

    @handles("block/toolCall")
    def on_call(self, block: Fields) -> None:
        id = block.name("id")
        if self.call(id, block.name("name"), block.get("arguments")).tool == "task" and self.agent is None:
            arguments = self.asked(id).arguments
            for task in arguments.each("tasks") or [arguments]:
                self._link(task.name("name") or task.name("id"), Fields(arguments | task), id)

    @handles("message/toolResult")
    def on_result(self, m: Fields) -> None:
        self._worked_until = self.time or 0
        id, tool, text, details = m.name("toolCallId"), m.name("toolName"), m.text("content"), m.at("details")
        failed, exit_code, status = m.flag("isError"), details.integer("exitCode"), None
        if failed and text.startswith("Tool call denied by user"):
            status = "rejected"
        elif failed and re.match(r'Tool "[^"]+" is blocked by (?:user|tool) policy', text):
            self.approval(id, allowed=False, by="rule")
        elif failed and re.search(_TOOL_STOPPED, text):
            status = "interrupted"
        elif failed and exit_code is None and (exited := re.search(_EXITED, text)):
            exit_code = int(exited[1])
        done = files.done_by_omp if self.session.store.harness.name == "omp" else files.done_by_pi
        changes = done(tool, self.asked(id).arguments, m)
        result = self.result(id, text, failed=failed, status=status, exit_code=exit_code, files=changes, tool=tool)
        if artifact := details.name("meta.truncation.artifactId"):
            self.spilled(artifact, id)
        if "phases" in details:
            result.todos = todo_lists.from_entries([t for phase in details.each("phases") for t in phase.each("tasks")])
        if tool == "ask" and not failed:
            self._answers(details, id)
        elif tool == "yield" and not failed:
            self.emit("turn_end", status="done", why="the sub-agent handed in its result")
        elif tool == "task":
            for outcome in details.each("results"):
                self._outcome(outcome, id)

    def _answers(self, details: Fields, id: str | None) -> None:
        """What the person picked or typed for omp's `ask`. On a timeout it is the harness that picks."""
        for answer in details.each("results") or [details]:
            if (picked := ", ".join(answer.strings("selectedOptions"))) and not answer.get("timedOut"):
                form, text, why = options.picked(picked)
                self.prompt(text, why, form, call_id=id)
            for key in ("customInput", "note"):
                if typed := answer.name(key):
                    self.prompt(typed, f"it is an answer's {key}", "answer", call_id=id)

    def _outcome(self, outcome: Fields, call_id: str | None) -> None:
        """A result repeats its sub-agents' tokens, which count here only if their own transcripts are gone."""
        id = outcome.name("id")
        if self.agent is None:
            self._link(id, outcome, call_id, final=True)
        if id and not any(known.rpartition("/")[2] == id for known in self.facts.agents):
            own, self.agent = self.agent, id
            self.on_usage(outcome, self._id and f"{self._id}/{id}")
            self.agent = own

    def _link(self, id: str | None, task: Fields, call_id: str | None, *, final: bool = False) -> None:
        """A name that is asked for twice is changed for the second sub-agent, so the result has the last word."""
        known = self.facts.agents.get(id or "")
        if known and (final or known.call_id is None):
            description = task.name("description") or task.name("assignment") or task.name("task") or known.description
            self.facts.agents[known.id] = Agent(known.id, description, call_id, task.name("agent"))
