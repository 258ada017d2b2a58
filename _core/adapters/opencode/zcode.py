"""What ZCode adds to the tables: labels of origin, an input queue and log, kept rewinds, usage and outcomes."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from ...model.events import Event, Form, Kind, Usage
from ..kit.failures import failure_ending
from ..kit.fields import Fields, fields
from . import layout
from .parts import Part
from .replies import is_over
from .thread import Conversation

_OLD_NOTICE = re.compile(r"\s*<(system-reminder|task-notification|subagent-notification)\b.*</\1>\s*", re.DOTALL)
_OLD_SUMMARY = "This session is being continued from a previous conversation"
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_QUEUED = ("queue", "guide")


class ZCodeConversation(Conversation):
    reasoning_in_output = True

    def begin(self) -> None:
        super().begin()
        inputs = self.select("session_input")
        self._queued = {row.get("promoted_message_id") for row in inputs if row.get("delivery") in _QUEUED}
        self._requests = self.select("model_usage")
        self._exit_codes = {row.get("tool_call_id"): row.integer("exit_code") for row in self.select("tool_usage")}

    def events(self) -> Iterator[Event]:
        typed: Counter[str] = Counter()
        for event in super().events():
            if event.kind == "prompt":
                typed["".join(event.text.split())] += 1
            yield event
        if not self.agent:
            self._outcome()
            for row in self.select("input_history"):
                typed[key := "".join(row.string("text").split())] -= 1
                if key and typed[key] < 0:
                    self.at_cell("input_history", row, "text", row.time("time_created"))
                    self.logged(row.string("text"))
        for row in self._requests:
            input, output, read, write = counts = [row.integer(column) for column in _TOKENS]
            if any(counts):
                time = row.time("completed_at") or row.time("started_at")
                self.at_cell("model_usage", row, _TOKENS[0] if _TOKENS[0] in row else "session_id", time)
                self.new_turn()
                self.usage(None, *_without_cache(Usage(input, output, read, write))[:4], model=row.name("model_id"))
        yield from self.drain()

    def read_title(self) -> None:
        super().read_title()
        title = None if self.agent else self.row.name("task_title")
        if title and (index := self.context.database(os.path.join(self.session.store.root, layout.ZCODE_TASKS))):
            self.cite = index.cite("tasks", "task_id", self.node.id, "title", title)
            self.title(title)

    def learn(self, info: Part) -> None:
        super().learn(info)
        self.mode = info.name("mode") or self.mode
        self.describe(branch=info.name("contextSnapshot.envInfo.gitBranch"))

    def reverted(self, revert: Fields, ids: list[str]) -> list[int]:
        """The live branch is what the rewind kept, and all that came after it."""
        if isinstance(revert.get("keptMessageIDs"), list):
            kept = set(revert.strings("keptMessageIDs"))
        elif revert.get("targetMessageID") in ids:
            kept = set(ids[: ids.index(revert["targetMessageID"])])
        else:
            return []
        cut, created = revert.get("branchCutAfterMessageID"), revert.get("createdMessageID")
        end = ids.index(cut) + 1 if cut in ids else ids.index(created) if created in ids else len(ids)
        return [index for index in range(end) if ids[index] not in kept]

    def injection(self, part: Fields) -> tuple[Kind, str] | None:
        labels, text = self.message.info.at("semantics"), part["text"]
        if labels.get("kind") == "compact_summary" or not labels and text.startswith(_OLD_SUMMARY):
            return "summary", "it is the summary of a compaction"
        if flagged := super().injection(part):
            return flagged
        if not labels:
            return ("injected", "it is wholly a notice of the harness") if _OLD_NOTICE.fullmatch(text) else None
        if labels.get("kind") not in ("user_prompt", "slash_command"):
            return "injected", f"its kind is {labels.get('kind')}"
        if not self.agent and labels.get("origin") != "real_user":
            return "injected", f"its origin is {labels.get('origin')}"
        if not self.agent and labels.get("transcriptVisibility") == "hidden":
            return "injected", "it is hidden from the transcript"
        return None

    def delivery(self, index: int) -> tuple[Form, str | None, str]:
        labels = self.message.info.at("semantics")
        if labels.get("kind") == "slash_command":
            return "command", "local", "it is labelled a slash command"
        if self.message.id in self._queued:
            return "queued", None, "it came through the input queue"
        return "prompt", None, "its origin is real_user" if labels else "it is an unflagged part of a user message"

    def unsent(self, row: Fields) -> None:
        text, status = fields(row.get("payload")).name("text"), row.get("status")
        if text and status != "promoted" and not re.search("notif|compact", row.string("kind"), re.IGNORECASE):
            self.at_cell("session_input", row, "payload", row.time("time_created"))
            form: Form = "queued" if row.get("delivery") in _QUEUED else "prompt"
            fate = "withdrawn" if status == "cancelled" else "undelivered"
            self.prompt(text, f"it is in the input queue, as {status}", form, status=fate)

    def tokens(self, r: Fields) -> Usage | None:
        """Messages repeat model_usage, and count only where it has nothing."""
        usage = None if self._requests else super().tokens(r)
        return usage and _without_cache(usage._replace(cost=None))

    def exit_code(self, call: str, state: Fields) -> int | None:
        return self._exit_codes.get(call)

    def spills(self, call: str, state: Fields) -> list[str]:
        if not state.flag("metadata.serialization.truncated"):
            return []
        paths = layout.artifacts(self.session.store, self.node.id, self.context)
        return [path for path in paths if os.path.basename(path).startswith(f"{call}-")]

    def _outcome(self) -> None:
        """The harness's verdict on the last turn. After a kill, last_outcome still speaks of the turn before."""
        if not self.messages or len(self.messages) - 1 in self.undone() or (last := self.message.info).get("error"):
            return
        asked = [message.id for message in self.messages if message.info.name("semantics.kind") == "user_prompt"]
        turns = [row for row in self.select("turn_usage") if asked and row.get("user_message_id") == asked[-1]]
        if not turns and not (self.table and last.get("role") == "assistant" and is_over(last)):
            return
        table, row, column = ("turn_usage", turns[-1], "status") if turns else (self.table, self.row, "last_outcome")
        self.at_cell(table, row, column)
        if row.get(column) == "error":
            failed = [request for request in self._requests[-1:] if request.get("status") == "error"]
            causes = (found.flat("error_type", "error_code", "error_message") for found in (row, *failed))
            ending = failure_ending(" ".join(causes))
            self.emit("turn_end", status=ending)
            if failed and (text := failed[0].name("error_message")):
                self.at_cell("model_usage", failed[0], "error_message")
                self.emit("error", text, status=ending)
        elif row.get(column) in ("cancelled", "interrupted"):
            self.emit("turn_end", status="interrupted")
        elif row.get(column) == "completed" and (turns or last.get("finish") != "tool-calls"):
            self.emit("turn_end", status="done")


def _without_cache(usage: Usage) -> Usage:
    """ZCode's input count includes both cache counts."""
    cached = (usage.cache_read or 0) + (usage.cache_write or 0)
    return usage._replace(input=usage.input - cached) if usage.input and usage.input >= cached else usage
