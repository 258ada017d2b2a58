"""One transcript of the engine as events."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

from ...model.events import Event
from ...model.evidence import Record
from ..claude_code import sides, tools
from ..kit.commands import is_slash_command
from ..kit.fields import Fields, fields
from ..kit.file_history import Backups
from ..kit.files import FileAdapter
from ..kit.thread import Thread, handles
from ..kit.tools import Patch, Replace
from ..kit.values import flatten
from . import authorship

_TITLES = {"topic": ("topic", 0), "ai-title": ("aiTitle", 1), "custom-title": ("customTitle", 2)}
"""By record type, the key of its title and its rank."""
_ENVELOPE = dict.fromkeys(("type", "id", "parentId", "sessionId", "timestamp", "cwd"))
_FAILED = ("error", "isError", "rawResponse.is_error")
_REFUSED = r"(?i)reject|denied|declin|doesn't want|拒绝"


def threads(adapter: FileAdapter, main: Thread) -> Iterator[Event]:
    assert isinstance(main, Transcript)
    return sides.threads(adapter, main, main.backups)


class Transcript(Thread):
    ignored = ("session-meta", "model-usage", "credit-usage", "turn-metrics")
    tools = {
        **tools.TABLE, "Edit": Replace("file_path"), "MultiEdit": Replace("file_path"),
        "apply_patch": Patch("patchText|patch|input"),
    }  # fmt: skip

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "type" in data and any(key in data for key in ("timestamp", "aiTitle", "topic"))

    def begin(self) -> None:
        self.backups: Backups = self.parent.backups if self.parent else Backups(self.session)
        self._copies: set[tuple[str | None, ...]] = set()

    def metadata(self, r: Fields) -> None:
        self.facts.forked_from, self.forked_at = r.name("forkedFrom"), r.time("forkedAt")

    def _is_copy(self, r: Fields) -> bool:
        """--fork-session leaves the source's id on what it copies."""
        forked = self.agent is None and self.facts.forked_from is not None
        return forked and r.name("sessionId") not in (None, self.session.id)

    def take(self, r: Fields) -> None:
        if copied := self._is_copy(r):
            key = r.name("id"), r.name("type"), r.name("callId")
            if key in self._copies:  # it writes the copies twice
                return
            self._copies.add(key)
        provider = r.at("providerData")
        self.describe(cwd=r.name("cwd"), model=provider.name("model") or provider.name("requestModelId"))
        self.dispatch(r.get("type"), r)
        self._usage(provider)
        if copied:
            self.inherit()

    def _usage(self, provider: Fields) -> None:
        """The stored input includes both cache counts. A release may fill one name for a count and leave the rest 0."""

        def count(*paths: str) -> int | None:
            return max((value for value in map(provider.integer, paths) if value is not None), default=None)

        total = count("rawUsage.prompt_tokens", "usage.inputTokens")
        output = count("rawUsage.completion_tokens", "usage.outputTokens")
        if total is None and output is None:
            return
        names = ("prompt_tokens_details.cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
        counts = [count(*(f"rawUsage.{name}" for name in names))]
        counts += (details.integer("cached_tokens") for details in provider.each("usage.inputTokensDetails"))
        read = max((value for value in counts if value is not None), default=None)
        written = count("rawUsage.cache_creation_input_tokens")
        fresh = None if total is None else max(total - (read or 0) - (written or 0), 0)
        self.usage(provider.name("messageId"), fresh, output, read, written)

    @handles("message")
    def on_message(self, r: Fields) -> None:
        for block in r.each("content"):
            if "text" not in block and block.get("type") not in ("image_blob_ref", "input_image", "image"):
                self.unknown(f"message/{block.get('type')}", block)
        typed = (block.string("providerData.content") for block in r.each("content"))
        if r.get("role") == "user" and not self.agent and (command := next(filter(is_slash_command, typed), None)):
            self.new_turn()
            self.prompt(command, "it is stored beside the text that it expanded to", "command")
            self.injected(r.text("content"), "a slash command expanded to it")
        elif r.get("role") == "user":
            self._user([text for block in r.blocks("content") if (text := block.name("text"))], r.at("providerData"))
        elif r.get("role") == "assistant":
            self._reply(r.text("content"), r.get("status"), r.at("providerData"))
        else:
            self.notice(r.text("content"), r.name("role"))

    def _user(self, texts: list[str], provider: Fields) -> None:
        for piece in authorship.judge(texts, provider, self.agent is not None) if texts else ():
            id = None
            if piece.kind == "prompt":
                self.new_turn()
                if self.time:  # a fork's copy may get a new id, but keeps the millisecond and the text
                    id = f"{self.time}/{zlib.crc32(piece.text.encode('utf-8', 'surrogatepass'))}"
            self.give(piece, id=id)

    def _reply(self, text: str, status: Any, provider: Fields) -> None:
        error, own = flatten(provider.get("error") or None), provider.get("skipRun")
        unfinished = status == "incomplete" or provider.get("isPartialAborted")
        if (own or unfinished) and text.startswith("Interrupted by user"):
            self.emit("interrupt", text)
        elif error or own and unfinished:
            self.error(f"{text}\n{error}".strip(), provider.integer("error.status"))
        elif own:
            self.notice(text, "the harness wrote it")
        elif text and authorship.is_compaction(provider):
            self.emit("summary", text)
        else:
            self.assistant(text, unfinished="the reply is marked incomplete" if unfinished else None)

    @handles("reasoning")
    def on_reasoning(self, r: Fields) -> None:
        self.thinking(r.text("rawContent") or r.text("content"))

    @handles("function_call")
    def on_call(self, r: Fields) -> None:
        given = r.get("arguments")
        use = self.use(r.string("name"), fields(given) or Fields(input=given))
        self.call(r.name("callId"), r.name("name"), given, use=use)

    @handles("function_call_result")
    def on_result(self, r: Fields) -> None:
        id, output, details = r.name("callId"), r.get("output"), r.at("providerData.toolResult")
        asked = self.asked(id)
        text = tools.result_text({"content": [output] if isinstance(output, dict) else output})
        text = text or details.flat("content", "error")
        status = None
        if r.value("providerData.skipRun"):
            status = "rejected" if re.search(_REFUSED, text[:200]) else "interrupted"
        if child := details.name("subAgent.sessionId"):
            arguments = asked.arguments
            self.launched(
                child.removeprefix("agent-"), id, arguments.name("description"), arguments.name("subagent_type")
            )
        if "tool-results" in text and (spill := re.search(r"tool-results[\\/]([\w.-]*\w)", text)):
            self.spilled(spill[1], id)
        failed = r.get("status") not in (None, "completed") or any(map(details.value, _FAILED))
        read = tools.numbered(asked.arguments, text) if asked.tool == "Read" else ()
        self.result(
            id, text, failed=failed, status=status, exit_code=details.integer("rawResponse.exitCode"),
            files=tuple(op._replace(whole=False) for op in read), tool=asked.tool or r.name("name"),
        )  # fmt: skip

    @handles(*_TITLES)
    def on_title(self, r: Fields) -> None:
        key, rank = _TITLES[r["type"]]
        self.title(r.name(key), rank=rank, why=r["type"])

    @handles("summary")
    def on_summary(self, r: Fields) -> None:
        if r.name("providerData.source") != "initial-user-message":
            self.notice(r.string("summary"), "it is the harness's summary of the session")

    @handles("file-history-snapshot")
    def on_snapshot(self, r: Fields) -> None:
        self.backups.note(Record(r, self.cite), self.marks)

    @handles("goal-progress", "goal-result", "resend-fork-notice")
    def on_notice(self, r: Fields) -> None:
        self.notice(flatten(r | _ENVELOPE), r["type"])
