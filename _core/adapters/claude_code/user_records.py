"""Records under the user's label: prompts, tool results, and what the harness puts there."""

from collections.abc import Iterator
from typing import Any

from ...model.events import Event
from ...model.evidence import Record
from ..kit.pieces import Piece
from ..kit.values import blocks_text, name, obj, objects, string
from . import answers, authorship, tools
from .thread import Thread

_AFTER_TOOL_SEARCH = "Tool loaded."


def _asks_for_reply(data: dict[str, Any]) -> bool:
    """A task's notification, or the output of a shell line in releases that show it to the model at once."""
    notified = obj(data.get("origin")).get("kind") == "task-notification"
    return (notified or "turnOrigin" in data) and not data.get("isMeta")


class UserRecords(Thread):
    def _user(self, record: Record) -> Iterator[Event]:
        data = record.data
        content = obj(data.get("message")).get("content", data.get("content"))
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
        texts, results = [], []
        for block in blocks:
            kind = block.get("type")
            if kind == "tool_result":
                results.append(block)
            elif kind == "text":
                texts.append(string(block.get("text")))
            elif kind not in ("image", "document"):
                yield self.context.unknown(f"user/{kind}", block, record.cite, self._time, self._agent)
        for block in results:
            yield from self._result(block, record, len(results) == 1)
        if texts and results and ("toolUseResult" in data or "permissionDecision" in data):
            yield from self._beside_result(texts, record, name(results[0].get("tool_use_id")))
        elif texts:
            yield from self._texts(texts, record)

    def _texts(self, texts: list[str], record: Record) -> Iterator[Event]:
        queue, alone = self._queue, len(texts) == 1
        typed_ahead = alone and bool(queue.entries) and queue.holds_prompt(texts[0], self._time)
        pieces = [
            piece
            for text in filter(None, texts)
            for piece in authorship.judge(text, record.data, self._agent is not None, alone, typed_ahead)
        ]
        if typed := [piece for piece in pieces if piece.kind == "prompt"]:
            yield from self._prompt(typed[0]._replace(text="\n".join(piece.text for piece in typed)), record)
        for piece in pieces:
            if piece.kind == "summary":
                self._turns.note_copy(record.data)
            if piece.kind != "prompt":
                if queue.entries and piece.kind != "interrupt":
                    queue.claim(piece.text)
                asks = piece.kind == "injected" and _asks_for_reply(record.data)
                yield self._event(piece._replace(status="opens_turn") if asks else piece, record)

    def _beside_result(self, texts: list[str], record: Record, call_id: str | None) -> Iterator[Event]:
        """What the person types on allowing a call is a text block after its result. It opens no turn."""
        decided_by = string(obj(record.data.get("permissionDecision")).get("source")) or "user"
        for text in filter(None, texts):
            for piece in authorship.judge(text, record.data, False, False):
                if piece.kind != "prompt":
                    yield self._event(piece, record)
                elif piece.text == _AFTER_TOOL_SEARCH or not decided_by.startswith("user"):
                    yield self._event(Piece("injected", piece.text, "the harness added it to a tool's result"), record)
                else:
                    note = Piece("prompt", piece.text, "it is a note on allowing a call", "feedback")
                    event = self._event(note, record, call_id and f"{call_id}/note")
                    event.call_id = call_id
                    yield event

    def _prompt(self, piece: Piece, record: Record) -> Iterator[Event]:
        data, queue = record.data, self._queue
        originals: list[Event] = []
        if queue.entries:
            queue.forget_withdrawn(piece.text)
            if data.get("promptSource") != "typed":
                originals = queue.deliver(piece, self._time)
            yield from queue.flush("remove", "popAll")
            if not originals and piece.form != "command":
                yield from queue.flush_stranded(self._time)
        queue.given.clear()
        self._marks, rewound = self._turns.open(data, piece.status == "local")
        if rewound:
            why = "an earlier prompt has this parent"
            yield Event("rewind", "", self._time, record.cite, marks=self._marks, why=why)
        if len(originals) > 1:
            for original in originals:
                original.marks = self._marks
            yield from originals
            return
        event = self._event(piece, record, name(data.get("uuid")))
        for queued in originals:
            if piece.form == "prompt":
                at_once = queued.form == "headless" or (self._time or 0) - (queued.time or 0) < 0.5
                interactive = any(key in data for key in ("entrypoint", "promptSource", "thinkingMetadata"))
                event.form = "headless" if at_once and not interactive else "queued"
            if event.form == "queued":
                event.time = queued.time or event.time
        yield event

    def _result(self, block: dict[str, Any], record: Record, alone: bool) -> Iterator[Event]:
        data, call_id = record.data, name(block.get("tool_use_id"))
        text, twin = tools.result_text(block), obj(data.get("toolUseResult")) if alone else {}
        tool, asked = self._calls.pop(call_id, (None, ()))
        words = list(answers.human_words(block, text, data))
        event = self._event(Piece("tool_result", text, "", status=tools.result_status(block, text, data)), record)
        event.tool, event.call_id = tool, call_id
        if self.context.focus == "all" or self.context.deep and twin and "file" not in twin:
            event.files = tools.result_files(asked, twin, text)
        if data.get("toolCallEnded") == "end_unknown":
            event.why = "the session ended during a tool call, and the harness noted that when it was resumed"
        if "<persisted-output>" in text[:40]:
            self.spills[tools.spill_name(text, twin)] = (self._time, call_id, self._agent)
        if agent := name(twin.get("agentId")):
            self.agent_calls.setdefault(agent, call_id)
            if agent in self.facts.agents and not self.facts.agents[agent].call_id:
                self.facts.agents[agent] = self.facts.agents[agent]._replace(call_id=call_id)
        yield event
        for index, (form, said, why) in enumerate(words):
            prompt = self._event(Piece("prompt", said, why, form), record, call_id and f"{call_id}/{index}")
            prompt.call_id = call_id
            yield prompt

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
            event = self._event(Piece("prompt", text, why, "queued"), record, name(record.data.get("uuid")))
            event.time = queued.time if queued and queued.time else event.time
            yield event
        elif text:
            yield self._event(
                Piece("injected", text, f"a queued command whose origin is {origin or 'the harness'}"), record
            )
