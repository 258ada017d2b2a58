"""Agent transcripts: JSONL, and the older text and JSON forms."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Event
from ...model.evidence import Cite
from ..kit.fields import Fields
from .messages import Messages

_TURN = re.compile(rb"<user_query>.*?</user_query>|^(user|assistant):\r?$", re.MULTILINE | re.DOTALL)
_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*)((?:\n+[ \t].*)*)", re.MULTILINE)
_ARGUMENT = re.compile(r"^\s*(path|command|pattern|url): (.*)", re.MULTILINE)


class Transcript(Messages):
    _ended: tuple[Fields, Cite] | None = None

    def events(self, path: str) -> Iterator[Event]:
        if path.endswith(".txt"):
            self._read_text(path)
            return self.drain()
        return self.read(self.document(path) if path.endswith(".json") else self.jsonl(path))

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "role" in data and "message" in data or data.get("type") in ("turn_ended", "metadata")

    def take(self, r: Fields) -> None:
        if r.get("role") in ("user", "assistant", "tool"):
            self.message(r["role"], r.blocks("message.content") or r.blocks("text"))
            for call in r.each("toolCalls"):
                self.on_call(call)
            if result := r.flat("toolResult"):
                self.emit("tool_result", result)
        elif r.get("type") == "turn_ended":
            self._turn_end(r)
        elif r.get("type") == "metadata":
            if summary := r.name("metadata.overview"):
                self.compaction(summary)
        elif r.get("role") != "system":
            self.unknown(str(r.get("type", r.get("role"))), r)

    def metadata(self, r: Fields) -> None:
        self._ended = (r.at("turnEnded"), self.cite) if r.at("turnEnded") else None

    def end(self) -> None:
        if self._ended:
            ended, self.cite = self._ended
            self._turn_end(ended)

    def _turn_end(self, r: Fields) -> None:
        status, error = r.get("status"), r.flat("error")
        if status in ("aborted", "cancelled") or re.match(r"user (?:aborted|cancell?ed)", error, re.IGNORECASE):
            self.emit("interrupt", error)
        elif status == "error":
            self.error(error)
        else:
            self.emit("turn_end", status="done" if status == "success" else "unknown")

    def _read_text(self, path: str) -> None:
        if not (found := self.context.blob(path)):
            return
        raw, self.cite = found
        turns = [match for match in _TURN.finditer(raw) if match[1]]
        if not turns and raw.strip():
            self.unknown("text without turns", raw.decode("utf-8", "replace"))
        line, counted = 1, 0
        for turn, end in zip(turns, [*(turn.start() for turn in turns[1:]), len(raw)], strict=False):
            line, counted = line + raw.count(b"\n", counted, turn.start()), turn.start()
            self.time, self.cite = None, Cite(self.cite.path, line, turn.start(), raw[turn.start() : end])
            read = self.from_user if turn[1] == b"user" else self._from_reply
            read(raw[turn.end() : end].decode("utf-8", "replace").strip())

    def _from_reply(self, text: str) -> None:
        parts = [*_BLOCK.split(text), "", "", ""]
        for prose, label, head, body in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True):
            self.assistant(prose.strip())
            if label == "Tool call":
                self.tool_call(None, head.strip() or None, dict(_ARGUMENT.findall(body))).text = body.strip()
            elif label == "Thinking":
                self.thinking((head + body).strip())
            elif label and (result := body.strip()):
                self.emit("tool_result", result, tool=head.strip() or None)
