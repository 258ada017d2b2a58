"""One transcript's records as events: the main thread's, or one sub-agent's."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...base import paths
from ...model.events import OTHER_SESSION, Event
from ...model.evidence import Cite, Record
from ...model.stores import Session
from ..kit.context import Context
from ..kit.fields import Fields
from ..kit.file_history import Backups
from ..kit.skimmable import Classifier, Plain
from ..kit.thread import Thread, handles
from ..kit.values import flatten, integer, name
from . import authorship, skim, tools
from .housekeeping import BOILERPLATE, COPIES, STATE
from .plain import bare, plain
from .user_records import UserRecords

HARNESS_THREAD = "harness"
"""The agent of a side thread of which only the usage is given."""
_STOCK_LINES = (
    "No response requested", "(no content)", "[Request interrupted", "[Empty text removed]", "API Error",
    "Prompt is too long", "Credit balance", "Invalid API key", "Claude AI usage limit", "You've hit your",
)  # fmt: skip
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_KEPT_AN_HOUR = "cache_creation.ephemeral_1h_input_tokens"
_HOOK_FIELDS = ("command", "content", "stdout", "stderr", "message", "blockingError", "response")


class Transcript(UserRecords):
    ignored = frozenset((*STATE, *COPIES, "api-request-shape"))
    tools = tools.TABLE
    opening, drops_repeats = skim.OPENING, True

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "type" in data and any(key in data for key in ("uuid", "sessionId", "leafUuid", "messageId"))

    def classifier(self) -> Classifier | None:
        return skim.classifier(self.session.id, sidechain=self.parent is not None, ids=self.context.depth == "requests")

    def opens_turn(self, r: Fields) -> bool:
        own = r.get("sessionId") == self.session.id and r.name("uuid") not in self._seen
        return own and r.get("isSidechain") is (self.parent is not None) and skim.opens_turn(r)

    def ending_lines(self, lines: Sequence[bytes]) -> Sequence[int]:
        return skim.ending_lines(lines)

    def lines_for_hits(self, lines: Sequence[bytes], passing: Sequence[int]) -> Iterable[int]:
        return skim.lines_for_hits(lines, passing)

    def plain(self, line: bytes, earlier: Iterable[bytes]) -> Plain | None:
        return plain(line, earlier)

    def bare(self, line: bytes) -> Plain | None:
        return bare(line)

    def admits(self, plain: Plain) -> bool:
        kind = "user" if plain.kind == "tool_result" else "assistant"
        return self.agent != HARNESS_THREAD and self._admit(Fields(type=kind, uuid=plain.id), kind)

    def begin(self) -> None:
        super().begin()
        self.may_skip = False  # until a reply of its own: what precedes that may be a fork's copy
        self.backups = Backups(self.session)
        self.relocated: str | None = None
        self.slugs: set[str] = set()
        self.plans: dict[str, str] = self.parent.plans if self.parent else {}
        """The path under which each plan was written, by its file's name."""
        self._sidechains: dict[str, str] = {}
        self._neighbours: dict[str, Transcript] = {}
        self._seen: set[str] = set()
        self._named: dict[tuple[str, int], tuple[float | None, Cite, str]] = {}
        self._leaf: str | None = None
        self._request: tuple[Any, ...] = (None,) * 5
        self._before_call: list[Event] = []

    def take(self, r: Fields) -> None:
        kind = r.get("type") or r.get("role")
        if r.get("sessionId") != self.session.id and self._is_a_neighbours(r):
            self._pass_on(r)
            return
        if not self._admit(r, kind):
            return
        cwd = r.get("cwd")
        if cwd != self.cwd or self.facts.branch is None:
            self.describe(cwd=r.name("cwd"), version=r.name("version"), branch=r.name("gitBranch"))
        self.dispatch(kind, r)

    def _admit(self, r: Fields, kind: object) -> bool:
        """What comes before any record's own events. It gives False for one that was stored a second time."""
        if (uuid := r.get("uuid")) and type(uuid) is str:
            if kind != "assistant":
                if uuid in self._seen:
                    return False
                self._seen.add(uuid)
            if self.parent is None:
                self._enter(r, uuid)
        if self._before_call and kind in ("user", "assistant"):
            self.release_text(r)
        return True

    def _is_a_neighbours(self, r: Fields) -> bool:
        """Two sessions of one project could write to each other's file. A fork's copies precede any own turn."""
        return (
            self.parent is None and not self._turns.only_copies and "forkedFrom" not in r and bool(r.name("sessionId"))
        )

    def _pass_on(self, r: Fields) -> None:
        """It is read here only if its session is not there to take it: as a thread apart, which does not end this."""
        owner = r["sessionId"]
        self.facts.misfiled.setdefault(owner, []).append(self.cite.offset)
        if owner not in self._neighbours:
            self._neighbours[owner] = Transcript(Session(self.session.store, owner, self.session.path), Context())
            ref = self._neighbours[owner].session.ref
            self.context.note(self.cite, f"records of {ref} landed in this file; they are read here, as a thread apart")
        neighbour = self._neighbours[owner]
        neighbour.time, neighbour.cite = self.time, self.cite
        neighbour.take(r)
        neighbour.release_text(Fields(type="assistant"))
        self._show(neighbour)
        self.facts.reached(self.time)
        self.time = None

    def _show(self, neighbour: Thread) -> None:
        for event in neighbour.drain():
            event.agent = neighbour.session.id
            self.out.append(event)

    def _enter(self, r: Fields, uuid: str) -> None:
        """Take in what every chained record of the main file says: its thread and its session."""
        if r.get("isSidechain") is True:  # release 1.0 keeps sub-agents in the main file, each a chain of its own
            self.agent = r.name("agentId") or self._sidechains.get(r.string("parentUuid")) or uuid[:8]
            self._sidechains[uuid] = self.agent
            self.launched(self.agent)
            return
        self.agent, self._leaf = None, uuid
        if "slug" in r:
            self.slugs.add(r.string("slug"))
        # `session_id` is no evidence of a copy: after /clear it still names the session before.
        if "requestSessionId" in r or "forkedFrom" in r:
            source = r.name("requestSessionId") or r.name("forkedFrom.sessionId")
            if source and source != self.session.id:
                self.facts.forked_from = source
                if r.get("type") != "user":
                    self.inherit()

    def end(self) -> None:
        self.release_text(Fields())
        self.out += self._queue.flush()
        for neighbour in self._neighbours.values():
            neighbour.out += neighbour._queue.flush()
            self._show(neighbour)
        if self.parent is None:
            self.agent = None
            for (title, rank), (time, cite, why) in self._named.items():
                self.time, self.cite = time, cite
                self.title(title, rank=rank, why=why)
            # Before 2.1 a title is stored in another session's file, under the id of this one's last record.
            if not (self.facts.version or "").startswith("2.1") or self.facts.titles_for:
                self.facts.anchors = [*self._turns.anchors, *([self._leaf] if self._leaf else [])]

    @handles("assistant")
    def on_reply(self, r: Fields) -> None:
        message = r.at("message") or r
        model = message.name("model")
        if self._queue.entries:
            self.out += self._queue.flush("remove")
        if r.get("isApiErrorMessage") is True:
            self.failure(r)
        elif model == "<synthetic>" and message.text("content").startswith(_STOCK_LINES):
            self.notice(message.text("content"), "the harness wrote it")
        elif model == "<synthetic>":
            self.assistant(message.text("content"), unfinished="the harness stored it when the reply was cut off")
        else:
            if model != self.model or self.facts.model is None:
                self.describe(model=model)
            for block in message.blocks("content"):
                self._block(block, r, message)
            self.take_usage(r)
            own = r.get("requestSessionId", r.get("sessionId")) == self.session.id and "forkedFrom" not in r
            self.may_skip = own and model is not None and (self.agent is None or self.parent is not None)

    def take_usage(self, r: Fields) -> None:
        message = r.get("message")
        if isinstance(message, dict) and isinstance(usage := message.get("usage"), dict):
            cost = r.number("costUSD") if "costUSD" in r else None
            self.requests(usage, self._request_id(r, message, usage), name(message.get("model")), cost)

    def take_usage_from(self, line: bytes, request: str) -> bool:
        if found := skim.usage_in(line):
            model, usage = found
            self.requests(usage, request, model)
        return found is not None

    def failure(self, r: Fields) -> None:
        self.error(r.text("message.content"), r.integer("apiErrorStatus"), code=r.string("error"))

    def _block(self, block: Fields, r: Fields, message: Fields) -> None:
        kind = block.get("type")
        if kind == "thinking":
            self.thinking(block.string("thinking"))
        elif kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
            self.tool_call(block)
        elif kind == "text":
            stop = message.get("stop_reason")
            cut = r.get("isAbortedMidStream") or stop == "max_tokens"
            self.assistant(block.string("text"), unfinished="the reply was cut off" if cut else None)
            if stop == "tool_use" and not cut and block.name("text") and len(message.blocks("content")) == 1:
                self._before_call.append(self.out.pop())
        elif block.string("type").endswith("_tool_result"):
            self.result(block.name("tool_use_id"), tools.result_text(block), failed=block.flag("is_error"))
        elif kind != "redacted_thinking":
            self.unknown(f"assistant/{kind}", block)

    def release_text(self, following: Fields) -> None:
        """Each block has a record of its own. Text that announces a call is finished only if the model went on."""
        for event in self._before_call if following.get("type") != "assistant" else ():
            event.status, event.why = "partial", "the call that was to follow the reply is not recorded"
        self.out += self._before_call
        self._before_call = []

    def tool_call(self, block: Fields) -> None:
        use = tools.MCP if block.get("type") == "mcp_tool_use" else None
        for op in self.call(block.name("id"), block.name("name"), block.get("input"), use=use).files:
            if op.path.endswith(".md") and "plans" in op.path:
                self.plans[paths.base_name(op.path)] = op.path

    def _request_id(self, r: Fields, message: dict[str, Any], usage: dict[str, Any]) -> str | None:
        """Behind some relays all replies have one id, and no request id. There a reply is known by its first record."""
        id = name(message.get("id"))
        if "requestId" in r or id is None or "uuid" not in r:
            return id or r.name("requestId")
        sent = [usage.get(key) for key in _COUNTS if key != "output_tokens"]
        same_id, turn, sent_before, last, first = self._request
        if same_id != id or turn is not self.marks or sent != sent_before and last != r.get("parentUuid"):
            first = r["uuid"]
        self._request = id, self.marks, sent, r["uuid"], first
        return f"{id}/{first}"

    def requests(self, usage: dict[str, Any], id: str | None, model: str | None, cost: float | None = None) -> None:
        """An advisor's tokens, and those of a compaction on the server, are in no count but their own."""
        fresh, output, read, written = map(integer, map(usage.get, _COUNTS))
        for_an_hour = Fields(usage).integer(_KEPT_AN_HOUR) if "cache_creation" in usage else None
        self.usage(id, fresh, output, read, written, cost, model, for_an_hour)
        if "iterations" in usage:
            for number, step in enumerate(Fields(usage).each("iterations")):
                if step.get("type") in ("advisor_message", "compaction"):
                    self.requests(step, id and f"{id}/{number}", step.name("model") or model)

    @handles("attachment")
    def on_attachment(self, r: Fields) -> None:
        """One of a new type is still an attachment."""
        a = r.at("attachment")
        kind = a.string("type")
        if kind == "queued_command":
            self.absorbed(a, r.name("uuid"))
        elif kind == "model_call":
            self.model = a.name("sent.model") or self.model
            self.requests(a.at("came.usage"), a.name("came.requestId"), self.model)
        elif kind == "hook_permission_decision" and a.get("decision") in ("allow", "deny"):
            self.approval(a.name("toolUseID"), allowed=a["decision"] == "allow", by="hook")
        elif kind.startswith(("hook_", "async_hook")):
            texts = dict.fromkeys(a.flat(field).strip() for field in _HOOK_FIELDS)
            self.emit("hook", "\n".join(filter(None, texts)), tool=a.name("hookName"), why=kind)
        elif kind == "file":
            text = f"{a.string('filename')}\n{a.string('content.file.content')}"
            self.emit("attachment", text, why=kind, files=tools.file_read(a.at("content")))
        elif kind not in BOILERPLATE:
            self.emit("attachment", flatten({**a, "type": None}), why=kind or None)

    @handles("system")
    def on_system(self, r: Fields) -> None:
        subtype, text = r.name("subtype"), r.string("content")
        if subtype == "compact_boundary":
            self.emit("compaction", why=r.name("compactMetadata.trigger"))
        elif subtype == "api_error":
            why = "a model request failed and was to be retried"
            self.error(flatten({**r.at("error"), "headers": None}), r.integer("error.status"), why=why)
        elif subtype == "stop_hook_summary":
            self.emit("hook", r.flat("hookInfos", "hookAdditionalContext"), tool="Stop")
        elif subtype == "local_command" and (piece := authorship.command(text)):
            self._queue.claim(piece.text)
            self.give(piece._replace(status="local"), id=r.name("uuid"))
        elif blocked := authorship.blocked_prompt(text):
            self._queue.claim(blocked[1].text)
            self.give(blocked[0])
            self.give(blocked[1], id=r.name("uuid"))
        else:
            self.notice(text, subtype)

    @handles("file-history-snapshot", "file-history-delta")
    def on_snapshot(self, r: Fields) -> None:
        self._turns.saw_before_first_prompt(r.time("snapshot.timestamp"))
        self.backups.note(Record(r, self.cite), self.marks, self.relocated)

    @handles("ai-title", "custom-title")
    def on_title(self, r: Fields) -> None:
        """Titles are appended again and again, so each is given once, at the end, in the order last set."""
        key = r.string("customTitle") or r.string("aiTitle"), int("customTitle" in r)
        if r.get("sessionId", self.session.id) == self.session.id:
            self._named[key] = self._named.pop(key, (self.time, self.cite, r.string("type") or "custom-title"))

    def metadata(self, r: Fields) -> None:
        if self.session.gone:
            self.on_title(r)

    @handles("summary")
    def on_title_for_another(self, r: Fields) -> None:
        if (leaf := r.name("leafUuid")) and (title := r.name("summary")):
            self.facts.titles_for[leaf] = title
            self.emit("title", title, why="summary", status=OTHER_SESSION)

    @handles("permission-mode")
    def on_mode(self, r: Fields) -> None:
        self.mode = r.name("permissionMode") or self.mode

    @handles("relocated")
    def on_move(self, r: Fields) -> None:
        self.relocated = r.name("relocatedCwd") or self.relocated

    @handles("cost-state")
    def on_cost(self, r: Fields) -> None:
        self.facts.cost = r.number("totalCostUSD")
        models = r.at("modelUsage")
        costs = {model: Fields(usage).number("costUSD") for model, usage in models.items() if isinstance(usage, dict)}
        self.facts.model_costs = {model: cost for model, cost in costs.items() if cost is not None}
