"""One transcript of the engine as events."""

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Agent, Event, FileOp, Kind, Marks, Usage
from ...model.evidence import Record
from ..claude_code import tools
from ..kit import file_tools
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.file_history import Backups
from ..kit.project_sides import Spill
from ..kit.values import blocks_text, decoded, flatten, integer, name, obj, objects, string
from . import authorship

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "topic": "topic"}
"""By record type, the key of its title; best first."""
_BOOKKEEPING = ("session-meta", "model-usage", "credit-usage", "turn-metrics")
_NOTICES = ("goal-progress", "goal-result", "resend-fork-notice")
_ENVELOPE = ("type", "id", "parentId", "sessionId", "timestamp", "cwd")
_MEDIA = ("image_blob_ref", "input_image", "image")
_REFUSED = re.compile(r"reject|denied|declin|doesn't want|拒绝", re.IGNORECASE)
_SPILL = re.compile(r"tool-results[\\/]([\w.-]*\w)")
_LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)


class Transcript:
    """Reads the main transcript, or with `agent` one sub-agent's."""

    def __init__(self, context: Context, backups: Backups, agent: str | None = None) -> None:
        self.spills: dict[str, Spill] = {}
        self._context, self._facts, self._backups, self._agent = context, context.facts, backups, agent
        self._calls: dict[str | None, tuple[str | None, dict[str, Any]]] = {}
        self._titles: dict[str, str] = {}
        self._marks = Marks()
        self._time: float | None = None

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        handlers = {"message": self._message, "function_call": self._call, "function_call_result": self._result}
        facts = self._facts
        for record in records:
            data, provider = record.data, obj(record.data.get("providerData"))
            self._time = epoch(data.get("timestamp"))
            model = name(provider.get("model")) or name(provider.get("requestModelId"))
            if self._agent is None:
                facts.saw(self._time)
                facts.cwd, facts.model = facts.cwd or name(data.get("cwd")), facts.model or model
            yield from handlers.get(string(data.get("type")), self._other)(record, provider)
            if usage := _usage(provider, model):
                yield self._event("usage", "", record, usage=usage, id=name(provider.get("messageId")))
        if self._agent is None:
            facts.title = next((self._titles[kind] for kind in _TITLES if kind in self._titles), None)

    def _event(self, kind: Kind, text: str, record: Record, **fields: Any) -> Event:
        return Event(kind, text, self._time, record.cite, agent=self._agent, marks=self._marks, **fields)

    def _message(self, record: Record, provider: dict[str, Any]) -> Iterator[Event]:
        role, content = record.data.get("role"), record.data.get("content")
        for block in objects(content):
            if "text" not in block and block.get("type") not in _MEDIA:
                yield self._context.unknown(f"message/{block.get('type')}", block, record.cite, self._time, self._agent)
        if role == "user":
            texts = [content] if isinstance(content, str) else [string(b.get("text")) for b in objects(content)]
            yield from self._user(list(filter(None, texts)), record, provider)
        elif role == "assistant":
            yield from self._assistant(blocks_text(content), record, provider)
        elif text := blocks_text(content):
            yield self._event("notice", text, record, why=name(role))

    def _user(self, texts: list[str], record: Record, provider: dict[str, Any]) -> Iterator[Event]:
        for piece in authorship.judge(texts, provider, self._agent is not None) if texts else ():
            id = None
            if piece.kind == "prompt":
                self._marks = Marks()
                if self._time:  # a fork's copy gets a new id, but keeps the millisecond and the text
                    id = f"{self._time}/{zlib.crc32(piece.text.encode('utf-8', 'surrogatepass'))}"
            yield self._event(
                piece.kind, piece.text, record, form=piece.form, why=piece.why, status=piece.status, id=id
            )

    def _assistant(self, text: str, record: Record, provider: dict[str, Any]) -> Iterator[Event]:
        error, own = flatten(provider.get("error") or None), provider.get("skipRun")
        unfinished = record.data.get("status") == "incomplete" or provider.get("isPartialAborted")
        if (own or unfinished) and text.startswith("Interrupted by user"):
            yield self._event("interrupt", text, record)
        elif error or own and unfinished:
            text = f"{text}\n{error}".strip()
            status = integer(obj(provider.get("error")).get("status"))
            yield self._event("error", text, record, status=failure_ending(text, status))
        elif text and (own or authorship.is_compaction(provider)):
            yield self._event("notice" if own else "summary", text, record, why="the harness wrote it" if own else None)
        elif text:
            yield self._event("assistant", text, record, status="partial" if unfinished else None)

    def _call(self, record: Record, provider: dict[str, Any]) -> Iterator[Event]:
        data = record.data
        tool, call_id, given = name(data.get("name")), name(data.get("callId")), decoded(data.get("arguments"))
        arguments = obj(given)
        self._calls[call_id] = (tool, arguments)
        files = file_tools.operations(string(tool).lower(), arguments or {"input": given}, name(data.get("cwd")))
        yield self._event(
            "tool_call", flatten(given), record, tool=tool, call_id=call_id,
            status="question" if tool in ("AskUserQuestion", "ExitPlanMode") else None,
            files=files, todos=tools.todos(tool, arguments),
            skill=name(arguments.get("skill")) or name(arguments.get("command")) if tool == "Skill" else None,
        )  # fmt: skip

    def _result(self, record: Record, provider: dict[str, Any]) -> Iterator[Event]:
        data, details = record.data, obj(provider.get("toolResult"))
        call_id, output = name(data.get("callId")), data.get("output")
        tool, arguments = self._calls.pop(call_id, (name(data.get("name")), {}))
        text = tools.result_text({"content": [output] if isinstance(output, dict) else output})
        text = text or flatten([details.get("content"), details.get("error")])
        if provider.get("skipRun"):
            status = "rejected" if _REFUSED.search(text[:200]) else "interrupted"
        else:
            status = "error" if data.get("status") not in (None, "completed") or details.get("error") else "ok"
        if child := name(obj(details.get("subAgent")).get("sessionId")):
            id = child.removeprefix("agent-")
            description, kind = name(arguments.get("description")), name(arguments.get("subagent_type"))
            self._facts.agents[id] = Agent(id, description, call_id, kind)
        if "tool-results" in text and (spill := _SPILL.search(text)):
            self.spills.setdefault(spill[1], (self._time, call_id, self._agent))
        files: tuple[FileOp, ...] = ()
        if tool == "Read" and (path := name(arguments.get("file_path"))) and _LINE_NUMBER.match(text):
            lines = (_LINE_NUMBER.sub("", line) for line in text.split("\n") if _LINE_NUMBER.match(line))
            files = (FileOp("read", path, "\n".join(lines), whole=False),)
        yield self._event("tool_result", text, record, tool=tool, call_id=call_id, status=status, files=files)

    def _other(self, record: Record, provider: dict[str, Any]) -> Iterator[Event]:
        data, kind = record.data, string(record.data.get("type"))
        if kind == "reasoning":
            if text := blocks_text(data.get("rawContent")) or blocks_text(data.get("content")):
                yield self._event("thinking", text, record)
        elif kind in _TITLES:
            if title := name(data.get(_TITLES[kind])):
                if title not in self._titles.values():
                    yield self._event("title", title, record, why=kind)
                self._titles[kind] = title
        elif kind == "summary":
            if provider.get("source") != "initial-user-message" and (text := string(data.get("summary"))):
                yield self._event("notice", text, record, why="it is the harness's summary of the session")
        elif kind == "file-history-snapshot":
            self._backups.note(record, self._marks)
        elif kind in _NOTICES:
            text = flatten({key: value for key, value in data.items() if key not in _ENVELOPE})
            yield self._event("notice", text, record, why=kind)
        elif kind not in _BOOKKEEPING:
            yield self._context.unknown(kind or None, data, record.cite, self._time, self._agent)


def _usage(provider: dict[str, Any], model: str | None) -> Usage | None:
    """The stored input includes both cache counts. A release may fill one name for a count and leave the rest at 0."""
    raw, plain = obj(provider.get("rawUsage")), obj(provider.get("usage"))
    total = _count(raw.get("prompt_tokens"), plain.get("inputTokens"))
    output = _count(raw.get("completion_tokens"), plain.get("outputTokens"))
    if total is None and output is None:
        return None
    read = _count(
        obj(raw.get("prompt_tokens_details")).get("cached_tokens"),
        raw.get("cache_read_input_tokens"),
        raw.get("prompt_cache_hit_tokens"),
        *(details.get("cached_tokens") for details in objects(plain.get("inputTokensDetails"))),
    )
    written = _count(raw.get("cache_creation_input_tokens"))
    fresh = None if total is None else max(total - (read or 0) - (written or 0), 0)
    return Usage(fresh, output, read, written, model=model)


def _count(*values: Any) -> int | None:
    return max((count for count in map(integer, values) if count is not None), default=None)
