"""Messages with a role and blocks, as the transcripts and the CLI's database both hold them."""

import re

from ...base.times import epoch
from ...model.events import Event
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Use
from ..kit.values import blocks_text, flatten
from . import tools

_OPENING, _CLOSING = "<user_query>", "</user_query>"
_ELEMENT = re.compile(r"\s*<(?!user_query>)([\w-]+)(?: [^>]*)?>.*?</\1>", re.DOTALL)
_STAMP = re.compile(r"<timestamp>([^<]*)</timestamp>")
_LOCAL = re.compile(r"(?:\w+, )?(\w{3})\w* (\d+), (\d{4}),? (\d+):(\d\d)\s*([AP]M) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)")
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_REDACTED = re.compile(r"(?:\A|\n+)\[REDACTED\]\Z")
_SUMMARY = ("[Previous conversation summary]", "<summary_content>")
_EXIT_CODE = re.compile(r"Exit code: (-?\d{1,10})\b")
_FAILURES = (
    ("rejected", re.compile(r"Rejected\b|(?:The )?user (?:rejected|skipped|chose not)", re.IGNORECASE)),
    ("interrupted", re.compile(r"(?:Aborted|Cancell?ed|Interrupted) by (?:the )?user", re.IGNORECASE)),
    ("error", re.compile(r"Error\b|Failed to |The string to replace was ")),
)


def unwrap(text: str) -> tuple[str | None, str]:
    """The query in a user's text, and the text around it. A tag inside an attached file or a summary is not one."""
    at = 0
    while element := _ELEMENT.match(text, at):
        at = element.end()
    start, end = text.find(_OPENING, at), text.rfind(_CLOSING)
    if start < 0 or end < start or text.lstrip().startswith(_SUMMARY):
        return None, text
    query = text[start + len(_OPENING) : end].removeprefix("\n").removesuffix("\n")
    return query, text[:start] + text[end + len(_CLOSING) :]


def stamp_time(text: str) -> float | None:
    """The time in a <timestamp> tag: ISO 8601, or an English local time with its offset."""
    tag = _STAMP.search(text)
    local = _LOCAL.fullmatch(tag[1].strip()) if tag else None
    if not local or local[1] not in _MONTHS:
        return epoch(tag[1].strip()) if tag else None
    month, day, year, hour, minute, half, sign, hours, minutes = local.groups()
    clock = f"{int(hour) % 12 + 12 * (half == 'PM'):02}:{minute}{sign or '+'}{int(hours or 0):02}:{minutes or '00'}"
    return epoch(f"{year}-{_MONTHS.index(month) + 1:02}-{int(day):02}T{clock}")


class Messages(Thread):
    ignored = ("image", "redacted-reasoning", "redacted_thinking")
    tools = tools.TABLE

    def use(self, tool: str, arguments: Fields) -> Use:
        return super().use(tools.plain(tool), arguments)

    def tool_call(self, id: str | None, tool: str | None, input: object) -> Event:
        """A patch is given as bare text. A call with no id has no result either."""
        event = self.call(id, tool, input, use=self.use(tool or "", fields(input) or Fields(input=input)))
        event.status = event.status or (None if id else "unrecorded")
        return event

    def said(self, text: str, why: str) -> None:
        if text and self.agent:
            self.emit("task", text)
        elif text:
            self.prompt(text, why)

    def message(self, role: object, blocks: list[Fields]) -> None:
        self._role = role
        for block in blocks:
            self.dispatch(block.get("type"), block)

    @handles("text")
    def on_text(self, r: Fields) -> None:
        if self._role == "user":
            self.from_user(r.string("text"))
        elif text := _REDACTED.sub("", r.string("text")):
            self.emit("tool_result" if self._role == "tool" else "assistant", text)

    def from_user(self, text: str) -> None:
        query, around = unwrap(text)
        self.time = self.time or stamp_time(around)
        if query is None and around.lstrip().startswith(_SUMMARY):
            self.compaction(around)
        elif around := _STAMP.sub("", around).strip():
            self.injected(around, "it is outside user_query")
        self.said(query or "", "it is inside user_query")

    @handles("reasoning", "thinking")
    def on_thinking(self, r: Fields) -> None:
        self.thinking(_REDACTED.sub("", r.string("text") or r.string("thinking")))

    @handles("tool_use", "tool-call", "tool_call")
    def on_call(self, r: Fields) -> None:
        id, tool = r.name("id") or r.name("toolCallId"), r.name("name") or r.name("toolName")
        self.tool_call(id, tool, r.get("input", r.get("args")))

    @handles("tool_result", "tool-result")
    def on_result(self, r: Fields) -> None:
        id, result = r.name("toolCallId") or r.name("tool_use_id"), r.get("result", r.get("content", r.get("output")))
        text = blocks_text(result) or flatten(result)
        failed = r.flag("isError") or r.flag("is_error") or bool(fields(result).get("error"))
        status = next((status for status, pattern in _FAILURES if pattern.match(text)), None)
        exited = _EXIT_CODE.match(text) if any(op.op == "shell" for op in self.asked(id).files) else None
        exit_code = int(exited[1]) if exited else None
        self.result(id, text, failed=failed, status=status, exit_code=exit_code, tool=r.name("toolName"))
