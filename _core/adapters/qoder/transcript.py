"""Where Qoder's records differ from Claude Code's."""

from collections.abc import Iterator
from typing import Any

from ...model.events import Event, Marks
from ...model.evidence import Cite
from ..claude_code import authorship, sides, tools
from ..claude_code.transcript import Transcript
from ..kit.commands import is_slash_command
from ..kit.fields import Fields, fields
from ..kit.files import FileAdapter
from ..kit.pieces import Piece
from ..kit.thread import Thread, handles
from ..kit.tools import Delete, Mcp, Patch, Replace, Write
from ..kit.values import integer

_SUMMARY = "This session is being continued from a previous conversation"
_NOT_TYPED = ("isSidechain", "isMeta", "isCompactSummary", "toolUseResult")
_PATH = "file_path|filePath|path"
_REPLACE = Replace(_PATH, "old_string|oldString", "new_string|newString")


def threads(adapter: FileAdapter, main: Thread) -> Iterator[Event]:
    assert isinstance(main, QoderTranscript)
    yield from sides.threads(adapter, main, main.backups)
    main.facts.cwd = main.relocated or main.facts.cwd


class QoderTranscript(Transcript):
    ignored = Transcript.ignored | {"session_meta", "token-stats"}
    tools = {
        **tools.TABLE, "Write": Write(_PATH), "Edit": _REPLACE, "MultiEdit": _REPLACE, "StrReplace": _REPLACE,
        "Delete": Delete(_PATH), "Shell": tools.TABLE["Bash"], "apply_patch": Patch("patchText|patch|input"),
    }  # fmt: skip

    def classifier(self) -> None:
        """Any record can be the one that an active leaf names, so none is routine."""

    def begin(self) -> None:
        super().begin()
        self._directory: str | None = None
        self._turn_of: dict[str, Marks] = {}
        self._turn_before: dict[Marks, Marks | None] = {}
        self._active: tuple[str, Cite, float | None] | None = None

    def metadata(self, r: Fields) -> None:
        self.title(r.name("title"), rank=-1)
        self._directory, self.facts.forked_from = r.name("working_dir"), r.name("fork_from")
        if parent := r.name("parent_session_id"):
            self.facts.extra["parent_session"] = parent

    def take(self, r: Fields) -> None:
        """Note each record's turn, and the turn from which each turn branches."""
        before = self.marks
        super().take(r)
        if self.marks is not before:
            root = r.get("parentUuid", "") is None
            self._turn_before[self.marks] = None if root else self._turn_of.get(r.string("parentUuid"), before)
            self._active = None
        if uuid := r.name("uuid"):
            self._turn_of.setdefault(uuid, self.marks)

    def end(self) -> None:
        """A last active-leaf in an earlier turn shows a rewind that no new prompt has followed."""
        super().end()
        self.describe(cwd=self._directory)
        if self._active is None:
            return
        leaf, self.cite, self.time = self._active
        turn: Marks | None = self._turn_of.get(leaf, self.marks)
        if turn is not self.marks:
            live = set()
            while turn is not None:
                live.add(turn)
                turn = self._turn_before.get(turn)
            for marks in self._turn_before:
                marks.abandoned = marks not in live
            self.rewind(len(self.turns), "the active leaf is in an earlier turn")

    def on_user(self, r: Fields) -> None:
        typed, sent = r.string("humanInput.text"), r.text("message.content")
        human = r.value("origin.kind") in (None, "human") and self.agent is None
        answers_call = any(block.get("type") == "tool_result" for block in r.each("message.content"))
        if not typed or not human or answers_call or any(r.get(key) for key in _NOT_TYPED):
            plain = Fields(r, origin=None) if human else r  # the origin alone does not rule out a wrapper
            super().on_user(Fields(plain, isCompactSummary=True) if sent.startswith(_SUMMARY) else plain)
            return
        self.mode = r.name("permissionMode") or self.mode
        command = authorship.command(sent) if sent != typed else None
        if command and command.kind == "prompt":
            self.open_turn(command, r)
            return
        expanded = typed not in sent and is_slash_command(typed) or r.name("humanInput.mode") == "bash"
        self.open_turn(Piece("prompt", typed, "it is humanInput", "command" if expanded else "prompt"), r)
        before, _, after = sent.rpartition(typed) if sent.endswith(typed) else sent.partition(typed)
        if rest := f"{before}\n{after}".strip():
            self.injected(rest, "it was sent with the prompt, and is not in humanInput")

    def failure(self, r: Fields) -> None:
        texts = (r.text("message.content"), *map(r.flat, ("error", "errorDetails", "errorFallbackMessage")))
        self.error("\n".join(filter(None, dict.fromkeys(texts))), r.integer("apiErrorStatus"))

    def requests(self, usage: dict[str, Any], id: str | None, model: str | None, cost: float | None = None) -> None:
        if any(map(integer, usage.values())):  # under plan billing every count is written as 0
            super().requests(usage, id, model, cost)

    def tool_call(self, block: Fields) -> None:
        id, tool, given = block.name("id"), block.name("name"), block.get("input")
        if tool == "mcp_call":
            self.call(id, block.name("input.toolName") or tool, given, use=Mcp()(fields(given), self.cwd))
        else:
            self.call(id, tool, given, use=self.use(tool or "", fields(given) or Fields(input=given)))

    @handles("workspace-directories")
    def on_directories(self, r: Fields) -> None:
        self._directory = next(iter(r.strings("directories")), self._directory)

    @handles("runtime-config")
    def on_config(self, r: Fields) -> None:
        self.describe(model=r.name("model"))

    @handles("active-leaf")
    def on_leaf(self, r: Fields) -> None:
        self._active = r.string("leafUuid"), self.cite, self.time

    @handles("progress")
    def on_progress(self, r: Fields) -> None:
        if r.name("data.type") == "hook_progress":
            self.emit("hook", r.string("data.command"), tool=r.name("data.hookName"))
