"""One launch's Markdown. Aider marks input with #### and its own output with >, and leaves the model's text bare."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from ...containers.reader import Line
from ...model.events import Decider, Event, FileOp
from ...model.evidence import Cite, Record
from ..kit.commands import is_command
from ..kit.fields import Fields
from ..kit.thread import Thread, handles
from ..kit.tokens import uncached
from ..kit.tools import Shell, changing
from . import edits

_QUESTION = re.compile(r"(.*) \(Y\)es/\(N\)o[^[]*\[\w+\]: (\w+)")
_TO_THE_MODEL = re.compile(r"/(?:ask|code|architect|context|help)\s+\S|/ok\b")
_SHELL_LINE = re.compile(r"(?:!|/run |/test |/(?=git ))(.+)", re.DOTALL)
_THINKING = re.compile(r"<(thinking-content-\w+)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_COUNT = re.compile(r"(\d[\d,]{0,14}(?:\.\d)?)(k?) (sent|cache write|cache hit|received)")
_COST = re.compile(r"Cost: \$(\d+\.\d+) (?:message|request)")
_BANNER = re.compile(
    r"Aider v(?P<version>\S+)$|(?:Main model|Models?): (?P<model>\S+) with (?P<format>\S+) edit format"
)


def blocks(path: str, start: Line, lines: Sequence[bytes]) -> Iterator[Record]:
    """Each input, reply and message of Aider's own, as a record with a `type` and a `text`."""
    number, offset = start
    texts = [line.decode("utf-8", "replace").rstrip("\r\n").removeprefix("\ufeff") for line in lines]
    while texts and not texts[-1].strip():
        texts.pop()
    for kind, first, end in _spans(texts):
        raw = b"".join(lines[first:end])
        if text := _unmarked(kind, texts[first:end]):
            yield Record({"type": kind, "text": text}, Cite(path, number + first, offset, raw.rstrip()))
        offset += len(raw)


def _spans(lines: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Aider ends its own lines with two spaces, and puts a blank line around a reply, which may hold #### and > too."""
    first_output = next((line for line in lines if line.startswith("> ")), "  ")
    mark = "  " if first_output.endswith("  ") else ""  # an editor may have stripped them all
    kind, first, previous, is_open = "heading", 0, "", False
    for at, line in enumerate(lines):
        starts = None
        is_input = line.endswith(mark) and line[:5] in ("####", "#### ")
        if is_input and not (previous and kind in ("input", "reply")):
            starts = "input"
        elif is_open or is_input or line.startswith("# aider chat started at "):
            pass
        elif line.startswith(">") and (kind != "reply" or not previous and line.endswith(mark)):
            starts = "output"
        elif line and not previous and kind != "reply":
            starts = "reply"
        if starts:
            yield kind, first, at
            kind, first = starts, at
        is_open = (is_open or starts == "output") and kind == "output" and not line.endswith(mark)
        previous = line
    yield kind, first, len(lines)


def _unmarked(kind: str, lines: Sequence[str]) -> str:
    if kind == "input":
        lines = [line.removesuffix("  ")[5:] for line in lines]
    text = "\n".join(lines)
    return text[1:].strip() if kind == "output" else text.strip("\n")


class Chat(Thread):
    """Aider has no tool calls. Its messages say which of a reply's edits and commands it carried out."""

    ignored = ("heading",)
    tools = {"shell": Shell()}

    def begin(self) -> None:
        self.typed_at: dict[str, deque[float]] = {}
        self._now: float | None = None
        self._format = ""
        self._reply: tuple[str, Cite] | None = None
        self._last_output = ""
        self._stopped = self._running = False
        self._edited: dict[str, FileOp] = {}
        self._created: set[str] = set()
        self._decider: Decider | None = None

    def take(self, r: Fields) -> None:
        """Only inputs have a time. What follows one is given its time."""
        if r["type"] == "input" and (times := self.typed_at.get("".join(r["text"].split()))):
            self._now = times.popleft()
        self.time = self._now = self._now or self.facts.started
        if self._running:
            self._running = False
            self.emit("turn_end", status="done", why="the reply's commands have ended")
        super().take(r)

    @handles("input")
    def on_input(self, r: Fields) -> None:
        text = r["text"]
        self._stopped = False
        if _QUESTION.fullmatch(text):
            self.injected(text, "Aider repeats an answer that was given for a whole group")
        elif is_command(text) and not _TO_THE_MODEL.match(text):
            self.prompt(text, "it is marked as input", "command", status="local")
            if typed := _SHELL_LINE.fullmatch(text):
                self.emit("file", files=(FileOp("shell", self.cwd or "", typed[1]),))
        elif text != "<blank>":
            self.new_turn()
            self._reply = None
            self.prompt(text, "it is marked as input")

    @handles("reply")
    def on_reply(self, r: Fields) -> None:
        text = r["text"]
        if thought := _THINKING.match(text):
            self.thinking(thought[2].strip())
            text = text[thought.end() :].lstrip()
        self._reply = text + "\n", self.cite
        self.assistant(text, unfinished="^C came before it" if self._stopped else None)
        if self._stopped:
            self.emit("interrupt")

    @handles("output")
    def on_output(self, r: Fields) -> None:
        text = r["text"]
        if text.startswith("litellm."):
            self.error(text)
        elif text.startswith("^C "):
            self._on_control_c(text)
        elif text.startswith("Applied edit to "):
            self._on_edit(text)
        elif text.startswith("Running ") and self._decider:
            self._command(text.removeprefix("Running "), allowed=True).status = "unrecorded"
            self._running = True
        else:
            self.notice(text)
            self._on_notice(text)
        self._last_output = text

    def _on_notice(self, text: str) -> None:
        self._decider = None
        if text.startswith("Tokens: "):
            counts = {what: _number(digits, bool(k)) for digits, k, what in _COUNT.findall(text)}
            read, written, cost = counts.get("cache hit"), counts.get("cache write"), _COST.search(text)
            fresh = uncached(counts.get("sent"), read, written)
            self.usage(None, fresh, counts.get("received"), read, written, float(cost[1]) if cost else None)
        elif banner := _BANNER.match(text):
            self.describe(model=banner["model"], version=banner["version"])
            self._format = banner["format"] or self._format
        elif text.startswith("Removed: "):  # /undo took a commit back, and does not say which files were in it
            self.emit("file", files=tuple(self._edited.values()))
        elif self._reply and re.search(r"SEARCH/REPLACE blocks? were applied successfully", text):  # and others failed
            self.emit("file", files=tuple(FileOp("edit", path) for path in edits.named_in(self._reply[0])))
        elif answered := _QUESTION.fullmatch(text):
            if answered[1].startswith("Run shell command"):
                self._on_decision(allowed=answered[2] == "y")
            elif answered.groups() == ("Create new file?", "y"):
                self._created.add(self._last_output)

    def _on_control_c(self, text: str) -> None:
        """It is written for an empty input box too. A reply that it cut off is written after it."""
        if self._reply is None and len(self.turns) > 1:
            self._stopped = True
            self.emit("interrupt", text)
        else:
            self.notice(text)

    def _on_decision(self, *, allowed: bool) -> None:
        """Only a person can allow a command. --yes-always refuses it, in the same words as a person does."""
        if allowed:
            self._decider = "person"
        else:
            self.result(self._command(self._last_output, allowed=False).call_id, "", failed=True)
            self.emit("turn_end", status="done", why="the reply's command was declined")

    def _command(self, command: str, *, allowed: bool) -> Event:
        id = f"line-{self.cite.line}"
        event = self.call(id, "shell", {"command": command})
        event.text = command
        self.approval(id, allowed=allowed, by=self._decider)
        return event

    def _on_edit(self, text: str) -> None:
        path, id, applied = text.removeprefix("Applied edit to "), f"line-{self.cite.line}", self.cite
        reply, self.cite = self._reply or ("", applied)
        operations, words = edits.changes(reply, path, self._format, is_new=path in self._created)
        self._created.discard(path)
        self.call(id, "edit", words, use=changing(operations))
        self.cite, self._edited[path] = applied, FileOp("edit", path)
        self.result(id, text)
        self.emit("turn_end", status="done", why="the reply's edits were applied")


def _number(digits: str, thousands: bool) -> int:
    return round(float(digits.replace(",", "")) * (1000 if thousands else 1))
