"""What ZCode adds to the tables: labels of origin, an input queue and log, kept rewinds, usage and outcomes."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event, Form, Kind, Marks, Usage
from ...model.stores import Session
from ..kit.commands import is_command
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import decoded, flatten, integer, items, name, obj, string
from . import layout, replies
from .messages import Message
from .snapshots import Snapshots
from .thread import Thread

_OLD_NOTICE = re.compile(r"\s*<(system-reminder|task-notification|subagent-notification)\b.*</\1>\s*", re.DOTALL)
_OLD_SUMMARY = "This session is being continued from a previous conversation"
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class ZCodeThread(Thread):
    def __init__(self, session: Session, node: layout.Node, context: Context) -> None:
        super().__init__(session, node, context)
        self._inputs = self.select("session_input")
        self._queued = {row.get("promoted_message_id") for row in self._inputs if _was_queued(row)}
        self._requests = self.select("model_usage")

    def events(self, snapshots: Snapshots | None) -> Iterator[Event]:
        typed: Counter[str] = Counter()
        for event in super().events(snapshots):
            if event.kind == "prompt":
                typed["".join(event.text.split())] += 1
            yield event
        yield from self._usage()
        if not self.agent:
            yield from self._outcome()
            yield from self._logged(typed)

    def learn(self, message: Message) -> None:
        super().learn(message)
        if not self.agent:
            branch = obj(obj(message.info.get("contextSnapshot")).get("envInfo")).get("gitBranch")
            self.context.facts.branch = name(branch) or self.context.facts.branch

    def reverted(self, revert: dict[str, Any], ids: list[str]) -> list[int]:
        """The live branch is what the rewind kept, and all that came after it."""
        if isinstance(revert.get("keptMessageIDs"), list):
            kept = set(map(string, items(revert["keptMessageIDs"])))
        elif revert.get("targetMessageID") in ids:
            kept = set(ids[: ids.index(revert["targetMessageID"])])
        else:
            return []
        cut, created = revert.get("branchCutAfterMessageID"), revert.get("createdMessageID")
        end = ids.index(cut) + 1 if cut in ids else ids.index(created) if created in ids else len(ids)
        return [index for index in range(end) if ids[index] not in kept]

    def injection(self, text: str, part: dict[str, Any], message: Message) -> tuple[Kind, str] | None:
        labels = obj(message.info.get("semantics"))
        if labels.get("kind") == "compact_summary" or not labels and text.startswith(_OLD_SUMMARY):
            return "summary", "it is the summary of a compaction"
        if flagged := super().injection(text, part, message):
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

    def delivery(self, message: Message, index: int) -> tuple[Form, str | None, str]:
        labels = obj(message.info.get("semantics"))
        if labels.get("kind") == "slash_command":
            return "command", "local", "it is labelled a slash command"
        if message.id in self._queued:
            return "queued", None, "it came through the input queue"
        return "prompt", None, "its origin is real_user" if labels else "it is an unflagged part of a user message"

    def unsent(self) -> Iterator[Event]:
        for row in self._inputs if not self.agent else ():
            text, status = name(obj(decoded(row.get("payload"))).get("text")), row.get("status")
            automatic = re.search("notif|compact", string(row.get("kind")), re.IGNORECASE)
            if text and status != "promoted" and not automatic:
                yield Event(
                    "prompt",
                    text,
                    epoch(row.get("time_created")),
                    self.cite("session_input", row, "payload"),
                    form="queued" if _was_queued(row) else "prompt",
                    status="withdrawn" if status == "cancelled" else "undelivered",
                    why=f"it is in the input queue, as {status}",
                )

    def _logged(self, typed: Counter[str]) -> Iterator[Event]:
        for row in self.select("input_history"):
            text = string(row.get("text"))
            typed[key := "".join(text.split())] -= 1
            if key and typed[key] < 0:
                time, cite = epoch(row.get("time_created")), self.cite("input_history", row, "text")
                form: Form = "command" if is_command(text) else "prompt"
                yield Event("prompt", text, time, cite, form=form, status="logged", why="it is in the input box's log")

    def usage(self, data: dict[str, Any], model: str | None) -> Usage | None:
        """Messages repeat model_usage, and count only where it has nothing."""
        usage = None if self._requests else replies.usage(data, model, early=True)
        return usage and _without_cache(usage._replace(cost=None))

    def _usage(self) -> Iterator[Event]:
        for row in self._requests:
            input, output, read, write = counts = [integer(row.get(column)) for column in _TOKENS]
            if any(counts):
                time = epoch(row.get("completed_at")) or epoch(row.get("started_at"))
                usage = _without_cache(Usage(input, output, read, write, model=name(row.get("model_id"))))
                marks = Marks(inherited=self.forked and (time or self.created) < self.created)
                cite = self.cite("model_usage", row, _TOKENS[0] if _TOKENS[0] in row else "session_id")
                yield Event("usage", "", time, cite, usage=usage, agent=self.agent, marks=marks)

    def _outcome(self) -> Iterator[Event]:
        """The harness's verdict on the last turn. After a kill, last_outcome still speaks of the turn before."""
        undone = self._undone()
        if not self.messages or len(self.messages) - 1 in undone or self.messages[-1].info.get("error"):
            return
        last = self.messages[-1].info
        asked = [m.id for m in self.messages if obj(m.info.get("semantics")).get("kind") == "user_prompt"]
        turns = [row for row in self.select("turn_usage") if asked and row.get("user_message_id") == asked[-1]]
        if turns:
            table, row, column = "turn_usage", turns[-1], "status"
        elif last.get("role") == "assistant" and replies.is_over(last):
            table, row, column = self.table, self.row, "last_outcome"
        else:
            return
        if row.get(column) == "error":
            failed = [request for request in self._requests[-1:] if request.get("status") == "error"]
            causes = [found.get(f"error_{key}") for found in (row, *failed) for key in ("type", "code", "message")]
            ending = failure_ending(flatten(causes))
            yield Event("turn_end", "", None, self.cite(table, row, column), status=ending)
            for request in failed:
                if text := name(request.get("error_message")):
                    yield Event("error", text, None, self.cite("model_usage", request, "error_message"), status=ending)
        elif row.get(column) in ("cancelled", "interrupted"):
            yield Event("turn_end", "", None, self.cite(table, row, column), status="interrupted")
        elif row.get(column) == "completed" and (turns or last.get("finish") != "tool-calls"):
            yield Event("turn_end", "", None, self.cite(table, row, column), status="done")

    def spills(self, call: str | None, state: dict[str, Any]) -> list[str]:
        if not obj(obj(state.get("metadata")).get("serialization")).get("truncated"):
            return []
        paths = layout.artifacts(self.session.store, self.node.id, self.context)
        return [path for path in paths if os.path.basename(path).startswith(f"{call}-")]


def _was_queued(row: dict[str, Any]) -> bool:
    return row.get("delivery") in ("queue", "guide")


def _without_cache(usage: Usage) -> Usage:
    """ZCode's input count includes both cache counts."""
    cached = (usage.cache_read or 0) + (usage.cache_write or 0)
    return usage._replace(input=usage.input - cached) if usage.input and usage.input >= cached else usage
