"""One transcript's records as events."""

from collections.abc import Iterable, Iterator
from typing import Any

from _core.adapters.claude_code import attachments, authorship, tools
from _core.adapters.claude_code.authorship import Piece
from _core.adapters.claude_code.backups import Backups
from _core.adapters.claude_code.queue import Queue
from _core.adapters.context import Context
from _core.adapters.failures import failure_ending
from _core.adapters.values import blocks_text, flatten, integer, name, number, obj, objects, string
from _core.events import Agent, Event, FileOp, Marks, Usage
from _core.evidence import Record
from _core.times import epoch

_BOOKKEEPING = frozenset(
    (
        "api-request", "api-request-shape", "api-request-blob", "api-request-route", "call-started", "declined-call",
        "agent-name", "agent-color", "agent-setting", "last-prompt", "mode", "permission-mode", "tools-used",
        "atis-latch", "progress", "tag", "pr-link", "worktree-state", "attribution-snapshot", "content-replacement",
        "bridge-session",
    )
)  # fmt: skip
"""State, and mirror copies of what other records hold."""


class Transcript:
    """Reads the main transcript, or with `agent` one sub-agent's."""

    def __init__(self, context: Context, own_id: str, backups: Backups | None = None, agent: str | None = None) -> None:
        self.context, self.facts, self.own_id = context, context.facts, own_id
        self.spills: dict[str, tuple[float | None, str | None, str | None]] = {}
        """By file name: the time, call and agent of the result that names a spill file."""
        self._backups, self._file_agent = backups, agent
        self._agent = agent
        self._marks = Marks()
        self._turns: list[tuple[str | None, Marks]] = [(None, self._marks)]
        self._parents: dict[str | None, int] = {}
        self._queue = Queue()
        self._calls: dict[str | None, tuple[str | None, tuple[FileOp, ...]]] = {}
        self._threads: dict[str, str] = {}
        self._seen: set[str] = set()
        self._titles: dict[str, str] = {}
        self._title_events: dict[str, Event] = {}
        self._leaf: str | None = None
        self._anchors: list[str] = []
        self._idle = True
        self._time: float | None = None

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        handlers = {"user": self._user, "assistant": self._assistant, "attachment": self._attachment}
        for record in records:
            data = record.data
            kind = string(data.get("type")) or string(data.get("role"))
            self._time = epoch(data.get("timestamp"))
            if uuid := name(data.get("uuid")):
                if uuid in self._seen and kind != "assistant":
                    continue
                self._enter(data, uuid)
            if self._file_agent is None:
                self.facts.saw(self._time)
            yield from handlers.get(kind, self._other)(record)
        self._agent = self._file_agent
        yield from self._queue.flush()
        if self._file_agent is None:
            yield from self._title_events.values()
            self.facts.title = self._titles.get("customTitle") or self._titles.get("aiTitle")
            if not (self.facts.version or "").startswith("2.1") or self.facts.titles_for:
                self.facts.anchors = [*self._anchors, *([self._leaf] if self._leaf else [])]

    def _enter(self, data: dict[str, Any], uuid: str) -> None:
        """Take in what every chained record says: its thread, its workspace and its session."""
        if data.get("type") != "assistant":
            self._seen.add(uuid)
        if self._file_agent is not None:
            return
        if data.get("isSidechain") is True:  # release 1.0 keeps sub-agents in the main file, each a chain of its own
            thread = name(data.get("agentId")) or self._threads.get(string(data.get("parentUuid"))) or uuid[:8]
            self._agent = self._threads[uuid] = thread
            self.facts.agents.setdefault(thread, Agent(thread))
            return
        facts, self._agent, self._leaf = self.facts, None, uuid
        if not (facts.cwd and facts.version and facts.branch):
            facts.cwd = facts.cwd or name(data.get("cwd"))
            facts.version = facts.version or name(data.get("version"))
            facts.branch = facts.branch or name(data.get("gitBranch"))
        # `session_id` is no evidence of a copy: after /clear it still names the session before.
        if "requestSessionId" in data or "forkedFrom" in data:
            source = name(data.get("requestSessionId")) or name(obj(data.get("forkedFrom")).get("sessionId"))
            if source and source != self.own_id:
                facts.forked_from = source
                self._inherit(data)

    def _inherit(self, data: dict[str, Any]) -> None:
        if data.get("type") != "user":
            for _, marks in reversed(self._turns):
                if marks.inherited:
                    break
                marks.inherited = True

    def _event(self, piece: Piece, record: Record, id: str | None = None) -> Event:
        return Event(
            piece.kind, piece.text, self._time, record.cite, form=piece.form, why=piece.why or None,
            status=piece.status, agent=self._agent, marks=self._marks, id=id,
        )  # fmt: skip

    def _user(self, record: Record) -> Iterator[Event]:
        data = record.data
        content = obj(data.get("message")).get("content", data.get("content"))
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
        texts = [string(block.get("text")) for block in blocks if block.get("type") == "text"]
        pieces = []
        for block in blocks:
            if block.get("type") == "tool_result":
                yield from self._result(block, record, len(blocks) == 1)
            elif block.get("type") not in ("text", "image", "document"):
                yield self.context.unknown(f"user/{block.get('type')}", block, record.cite, self._time, self._agent)
        for text in filter(None, texts):
            pieces += authorship.judge(text, data, self._agent is not None, len(texts) == 1)
        typed = [piece for piece in pieces if piece.kind == "prompt"]
        if typed:
            yield from self._prompt(typed[0]._replace(text="\n".join(piece.text for piece in typed)), record)
        for piece in pieces:
            if piece.kind != "prompt":
                if self._queue.entries:
                    self._queue.claim(piece.text)
                yield self._event(piece, record)

    def _prompt(self, piece: Piece, record: Record) -> Iterator[Event]:
        data, queue = record.data, self._queue
        queued = queue.claim(piece.text) if queue.entries else None
        parts = queue.split(piece.text) if queue.entries and not queued else []
        if queue.entries:
            if not queued and not parts and piece.status != "local":
                queue.forget_dequeued()
            yield from queue.flush("remove")
        queue.given.clear()
        yield from self._open_turn(record, piece)
        event = self._event(piece, record, name(data.get("uuid")))
        if queued and piece.form == "prompt":
            gap = (self._time or 0) - (queued.time or 0)
            known = "entrypoint" in data or "promptSource" in data
            event.form = "headless" if not known and (queued.form == "headless" or gap < 0.5) else "queued"
        if queued and event.form == "queued":
            event.time = queued.time or event.time
        for part in parts:
            part.marks = self._marks
        yield from parts or [event]

    def _open_turn(self, record: Record, piece: Piece) -> Iterator[Event]:
        """A rewind leaves no marker: the new prompt just has the same parent as the first one that it abandons."""
        data = record.data
        parent, owner = name(data.get("parentUuid")), name(data.get("sessionId"))
        copied = "forkedFrom" in data or owner not in (None, self.own_id)
        self._marks, self._idle = Marks(inherited=copied), False
        if copied and owner != self.own_id and all(marks.inherited for _, marks in self._turns[1:]):
            self.facts.forked_from = owner
        if parent:
            self._anchors.append(parent)
        if "parentUuid" in data and piece.status != "local":
            first = self._parents.get(parent)
            if first is not None:
                for _, marks in self._turns[first:]:
                    marks.abandoned = True
                yield Event(
                    "rewind", "", self._time, record.cite, marks=self._marks, why="an earlier prompt has this parent"
                )
            self._parents[parent] = len(self._turns)
        self._turns.append((parent, self._marks))

    def _result(self, block: dict[str, Any], record: Record, alone: bool) -> Iterator[Event]:
        data, call_id = record.data, name(block.get("tool_use_id"))
        text, twin = tools.result_text(block), obj(data.get("toolUseResult")) if alone else {}
        tool, asked = self._calls.pop(call_id, (None, ()))
        words = list(tools.human_words(block, text, data))
        event = self._event(Piece("tool_result", text, "", status=tools.result_status(block, text, data)), record)
        event.tool, event.call_id = tool, call_id
        if self.context.focus == "all":
            event.files = tools.result_files(asked, twin, text)
        if data.get("toolCallEnded") == "end_unknown":
            event.why = "the session ended during a tool call, and the harness noted that when it was resumed"
        if "<persisted-output>" in text[:40]:
            self.spills[tools.spill_name(text, twin)] = (self._time, call_id, self._agent)
        agent = name(twin.get("agentId"))
        if agent in self.facts.agents and not self.facts.agents[agent].call_id:
            self.facts.agents[agent] = self.facts.agents[agent]._replace(call_id=call_id)
        yield event
        for index, (form, said, why) in enumerate(words):
            prompt = self._event(Piece("prompt", said, why, form), record, call_id and f"{call_id}/{index}")
            prompt.call_id = call_id
            yield prompt

    def _assistant(self, record: Record) -> Iterator[Event]:
        data = record.data
        message = obj(data.get("message"))
        content, model = message.get("content", data.get("content")), name(message.get("model"))
        if self._queue.entries:
            yield from self._queue.flush("remove")
        if data.get("isApiErrorMessage") is True:
            text = blocks_text(content)
            ending = failure_ending(f"{string(data.get('error'))} {text}", integer(data.get("apiErrorStatus")))
            yield self._event(Piece("error", text, "", status=ending), record)
            return
        if model == "<synthetic>":
            yield self._event(Piece("notice", blocks_text(content), "the harness wrote it"), record)
            return
        if self._agent is None:
            self.facts.model = self.facts.model or model
        if self.context.focus != "usage" or not self.context.shortcuts:
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else objects(content):
                yield from self._block(block, record, message)
        if usage := obj(message.get("usage")):
            yield self._usage(usage, model, record, name(message.get("id")) or name(data.get("requestId")))

    def _block(self, block: dict[str, Any], record: Record, message: dict[str, Any]) -> Iterator[Event]:
        kind, cite, agent, marks = block.get("type"), record.cite, self._agent, self._marks
        if kind == "text":
            unfinished = record.data.get("isAbortedMidStream") or message.get("stop_reason") in (
                "tool_use",
                "max_tokens",
            )
            if text := string(block.get("text")):
                yield Event(
                    "assistant",
                    text,
                    self._time,
                    cite,
                    status="partial" if unfinished else None,
                    agent=agent,
                    marks=marks,
                )
        elif kind == "thinking":
            if text := string(block.get("thinking")):
                yield Event("thinking", text, self._time, cite, agent=agent, marks=marks)
        elif kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
            tool, call_id, arguments = name(block.get("name")), name(block.get("id")), obj(block.get("input"))
            files = tools.call_files(tool, arguments, name(record.data.get("cwd")))
            self._calls[call_id] = (tool, files or tools.asked_read(tool, arguments))
            yield Event(
                "tool_call", flatten(block.get("input")), self._time, cite, tool=tool, call_id=call_id, agent=agent,
                marks=marks, status="question" if tool in ("AskUserQuestion", "ExitPlanMode") else None, files=files,
                skill=name(arguments.get("skill")) if tool == "Skill" else None, todos=tools.todos(tool, arguments),
            )  # fmt: skip
        elif string(kind).endswith("_tool_result"):
            call_id = name(block.get("tool_use_id"))
            yield Event(
                "tool_result",
                tools.result_text(block),
                self._time,
                cite,
                status="ok",
                call_id=call_id,
                agent=agent,
                marks=marks,
            )
        elif kind != "redacted_thinking":
            yield self.context.unknown(f"assistant/{kind}", block, cite, self._time, agent)

    def _usage(self, usage: dict[str, Any], model: str | None, record: Record, id: str | None) -> Event:
        counts = Usage(
            integer(usage.get("input_tokens")),
            integer(usage.get("output_tokens")),
            integer(usage.get("cache_read_input_tokens")),
            integer(usage.get("cache_creation_input_tokens")),
            number(record.data.get("costUSD")),
            model,
        )
        return Event("usage", "", self._time, record.cite, usage=counts, id=id, agent=self._agent, marks=self._marks)

    def _attachment(self, record: Record) -> Iterator[Event]:
        attachment = obj(record.data.get("attachment"))
        kind = string(attachment.get("type"))
        if kind == "queued_command":
            yield from self._absorbed(attachment, record)
        elif kind == "model_call":
            came = obj(attachment.get("came"))
            self._titles["model"] = string(obj(attachment.get("sent")).get("model")) or self._titles.get("model", "")
            if usage := obj(came.get("usage")):
                yield self._usage(usage, self._titles["model"] or None, record, name(came.get("requestId")))
        elif kind not in attachments.BOILERPLATE:
            described, text, tool = attachments.describe(attachment)
            event = self._event(Piece(described, text, kind), record)
            event.tool = tool
            if kind == "file":
                event.files = tools.file_read(obj(attachment.get("content")))
            yield event

    def _absorbed(self, attachment: dict[str, Any], record: Record) -> Iterator[Event]:
        """A text that was queued, and given to the model inside the running turn."""
        text, origin = (
            authorship.unwrap_pastes(blocks_text(attachment.get("prompt"))),
            obj(attachment.get("origin")).get("kind"),
        )
        queued = self._queue.claim(text)
        if queued is None and text in self._queue.given:
            self._queue.given.remove(text)
            return
        unlabelled = origin is None and queued is not None and queued.kind == "prompt" and not attachment.get("isMeta")
        if (origin == "human" or unlabelled) and attachment.get("commandMode", "prompt") == "prompt":
            why = "a queued command whose origin is human" if origin else "it came through the input queue"
            yield self._event(Piece("prompt", text, why, "queued"), record, name(record.data.get("uuid")))
        elif text:
            yield self._event(
                Piece("injected", text, f"a queued command whose origin is {origin or 'the harness'}"), record
            )

    def _system(self, record: Record) -> Iterator[Event]:
        data = record.data
        subtype, text = data.get("subtype"), string(data.get("content"))
        if subtype == "compact_boundary":
            trigger = string(obj(data.get("compactMetadata")).get("trigger"))
            yield self._event(Piece("compaction", "", trigger), record)
        elif subtype == "api_error":
            text = flatten({key: value for key, value in obj(data.get("error")).items() if key != "headers"})
            ending = failure_ending(text, integer(obj(data.get("error")).get("status")))
            yield self._event(
                Piece("error", text, "a model request failed and was to be retried", status=ending), record
            )
        elif subtype == "stop_hook_summary":
            event = self._event(
                Piece("hook", flatten([data.get("hookInfos"), data.get("hookAdditionalContext")]), ""), record
            )
            event.tool = "Stop"
            yield event
        elif subtype == "local_command" and (piece := authorship.command(text)):
            self._queue.claim(piece.text)
            yield self._event(piece._replace(status="local"), record, name(data.get("uuid")))
        elif text:
            yield self._event(Piece("notice", text, string(subtype)), record)

    def _other(self, record: Record) -> Iterator[Event]:
        data = record.data
        kind = string(data.get("type"))
        if kind == "system":
            yield from self._system(record)
        elif kind == "queue-operation":
            yield from self._queue.operate(record, self._time, self._marks, self._idle)
        elif kind in ("file-history-snapshot", "file-history-delta"):
            if self._backups:
                self._backups.note(record, self._marks)
        elif kind in ("ai-title", "custom-title"):
            key = "aiTitle" if kind == "ai-title" else "customTitle"
            if name(data.get(key)) and data.get("sessionId", self.own_id) == self.own_id:
                self._titles[key] = data[key]
                self._title_events.setdefault(data[key], self._event(Piece("title", data[key], kind), record))
        elif kind == "summary":
            if name(data.get("leafUuid")) and name(data.get("summary")):
                self.facts.titles_for[data["leafUuid"]] = data["summary"]
        elif kind == "cost-state":
            self.facts.cost = number(data.get("totalCostUSD"))
        elif kind not in _BOOKKEEPING:
            yield self.context.unknown(kind or None, data, record.cite, self._time, self._agent)
