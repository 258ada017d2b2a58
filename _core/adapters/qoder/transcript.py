"""Where Qoder's records differ from Claude Code's."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...model.events import Event, Marks
from ...model.evidence import Record
from ..claude_code import authorship
from ..claude_code.transcript import Transcript
from ..kit import file_tools
from ..kit.commands import is_slash_command
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.file_history import Backups
from ..kit.pieces import Piece
from ..kit.values import blocks_text, flatten, integer, items, name, obj, objects, string

_SUMMARY = "This session is being continued from a previous conversation"
_NOT_TYPED = ("isSidechain", "isMeta", "isCompactSummary", "toolUseResult")
_BOILERPLATE = ("critical_system_reminder",)


class QoderTranscript(Transcript):
    def __init__(self, context: Context, own_id: str, backups: Backups | None = None, agent: str | None = None) -> None:
        super().__init__(context, own_id, backups, agent)
        self.directory: str | None = None
        self._turn_of: dict[str, Marks] = {}
        self._turn_before: dict[Marks, Marks | None] = {}
        self._active: tuple[str, Record, float | None] | None = None

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        for event in super().events(self._placing(records)):
            if event.usage is None or any(event.usage[:4]):  # under plan billing every count is written as 0
                yield event
        yield from self._follow_leaf()

    def _placing(self, records: Iterable[Record]) -> Iterator[Record]:
        """Note each record's turn once it has been read, and the turn from which each turn branches."""
        for record in records:
            before = self._marks
            yield record
            if self._marks is not before:
                parent = record.data.get("parentUuid", "")
                self._turn_before[self._marks] = None if parent is None else self._turn_of.get(string(parent), before)
                self._active = None
            if uuid := name(record.data.get("uuid")):
                self._turn_of.setdefault(uuid, self._marks)

    def _follow_leaf(self) -> Iterator[Event]:
        """A last active-leaf in an earlier turn shows a rewind that no new prompt has followed."""
        if self._active is None:
            return
        leaf, record, time = self._active
        turn: Marks | None = self._turn_of.get(leaf, self._marks)
        if turn is self._marks:
            return
        live = set()
        while turn is not None:
            live.add(turn)
            turn = self._turn_before.get(turn)
        for marks in self._turn_before:
            marks.abandoned = marks not in live
        yield Event("rewind", "", time, record.cite, agent=self._agent, why="the active leaf is in an earlier turn")

    def _user(self, record: Record) -> Iterator[Event]:
        data = record.data
        content = obj(data.get("message")).get("content")
        typed, sent = string(obj(data.get("humanInput")).get("text")), blocks_text(content)
        human = obj(data.get("origin")).get("kind") in (None, "human") and self._agent is None
        answers_call = any(block.get("type") == "tool_result" for block in objects(content))
        if not typed or not human or answers_call or any(data.get(key) for key in _NOT_TYPED):
            plain = {**data, "origin": None} if human else data  # the origin alone does not rule out a wrapper
            summary = sent.startswith(_SUMMARY)
            yield from super()._user(Record({**plain, "isCompactSummary": True} if summary else plain, record.cite))
            return
        command = authorship.command(sent) if sent != typed else None
        if command and command.kind == "prompt":
            yield from self._prompt(command, record)
            return
        expanded = typed not in sent and is_slash_command(typed)
        yield from self._prompt(Piece("prompt", typed, "it is humanInput", "command" if expanded else "prompt"), record)
        if rest := _without(sent, typed):
            yield self._event(Piece("injected", rest, "it was sent with the prompt, and is not in humanInput"), record)

    def _assistant(self, record: Record) -> Iterator[Event]:
        data = record.data
        if data.get("isApiErrorMessage") is not True:
            yield from super()._assistant(record)
            return
        fields = (flatten(data.get(key)) for key in ("error", "errorDetails", "errorFallbackMessage"))
        text = "\n".join(filter(None, dict.fromkeys((blocks_text(obj(data.get("message")).get("content")), *fields))))
        ending = failure_ending(text, integer(data.get("apiErrorStatus")))
        yield self._event(Piece("error", text, "", status=ending), record)

    def _block(self, block: dict[str, Any], record: Record, message: dict[str, Any]) -> Iterator[Event]:
        arguments = obj(block.get("input"))
        for event in super()._block(block, record, message):
            if event.kind == "tool_call":
                if event.tool == "mcp_call":
                    event.tool = name(arguments.get("toolName")) or event.tool
                else:
                    tool = "edit" if event.tool == "StrReplace" else string(event.tool).lower()
                    given = arguments or {"input": block.get("input")}
                    event.files = file_tools.operations(tool, given, name(record.data.get("cwd")))
                self._calls[event.call_id] = (event.tool, event.files if len(event.files) == 1 else ())
            yield event

    def _attachment(self, record: Record) -> Iterator[Event]:
        if obj(record.data.get("attachment")).get("type") not in _BOILERPLATE:
            yield from super()._attachment(record)

    def _other(self, record: Record) -> Iterator[Event]:
        data = record.data
        kind, details = data.get("type"), obj(data.get("data"))
        if kind == "workspace-directories":
            self.directory = self.directory or next(map(name, items(data.get("directories"))), None)
        elif kind == "runtime-config":
            if self._agent is None:
                self.facts.model = self.facts.model or name(data.get("model"))
        elif kind == "active-leaf":
            self._active = (string(data.get("leafUuid")), record, self._time)
        elif kind == "progress" and details.get("type") == "hook_progress":
            event = self._event(Piece("hook", string(details.get("command")), ""), record)
            event.tool = name(details.get("hookName"))
            yield event
        elif kind != "session_meta":
            yield from super()._other(record)


def _without(sent: str, typed: str) -> str:
    """What was sent besides the typed text, which a reminder before it may also happen to contain."""
    before, _, after = sent.rpartition(typed) if sent.endswith(typed) else sent.partition(typed)
    return f"{before}\n{after}".strip()
