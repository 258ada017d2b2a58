"""Messages with a role and blocks, as the transcripts and the CLI's database both hold them."""

import re
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event, Kind
from ...model.evidence import Cite
from ..kit.context import Context
from ..kit.values import blocks_text, flatten, name, obj, objects, string
from . import tools

_OPENING, _CLOSING = "<user_query>", "</user_query>"
_ELEMENT = re.compile(r"\s*<(?!user_query>)([\w-]+)(?: [^>]*)?>.*?</\1>", re.DOTALL)
_STAMP = re.compile(r"<timestamp>([^<]*)</timestamp>")
_LOCAL = re.compile(r"(?:\w+, )?(\w{3})\w* (\d+), (\d{4}),? (\d+):(\d\d)\s*([AP]M) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)")
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_REDACTED = re.compile(r"(?:\A|\n+)\[REDACTED\]\Z")
_SUMMARY = ("[Previous conversation summary]", "<summary_content>")
_SILENT = ("image", "redacted-reasoning", "redacted_thinking")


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


class Messages:
    """One agent's messages. `results` says whether the store keeps the results of tool calls."""

    def __init__(self, context: Context, agent: str | None = None, *, results: bool) -> None:
        self._context, self._agent, self._results = context, agent, results

    def events(self, role: Any, content: Any, cite: Cite, time: float | None = None) -> Iterator[Event]:
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else objects(content):
            kind = string(block.get("type")).replace("-", "_")
            if kind == "text" and role == "user":
                yield from self._from_user(string(block.get("text")), cite, time)
            elif kind in ("text", "reasoning", "thinking"):
                if text := _REDACTED.sub("", string(block.get("text")) or string(block.get("thinking"))):
                    said: Kind = "thinking" if kind != "text" else "tool_result" if role == "tool" else "assistant"
                    yield Event(said, text, time, cite, agent=self._agent)
            elif kind in ("tool_use", "tool_call"):
                tool, id = (
                    name(block.get("name", block.get("toolName"))),
                    name(block.get("id", block.get("toolCallId"))),
                )
                event = tools.call(tool, block.get("input", block.get("args")), id, time, cite, self._agent)
                event.status = event.status or (None if self._results and id else "unrecorded")
                yield event
            elif kind == "tool_result":
                yield self._result(block, cite, time)
            elif block.get("type") not in _SILENT:
                yield self._context.unknown(f"block {kind}", block, cite, time, self._agent)

    def _from_user(self, text: str, cite: Cite, time: float | None) -> Iterator[Event]:
        query, around = unwrap(text)
        time = time or stamp_time(around)
        if query is None and around.lstrip().startswith(_SUMMARY):
            yield Event("compaction", "", time, cite, agent=self._agent)
            yield Event("summary", around, time, cite, agent=self._agent)
        elif around := _STAMP.sub("", around).strip():
            yield Event("injected", around, time, cite, agent=self._agent, why="it is outside user_query")
        if query and self._agent:
            yield Event("task", query, time, cite, agent=self._agent)
        elif query:
            yield Event("prompt", query, time, cite, form="prompt", why="it is inside user_query")

    def _result(self, block: dict[str, Any], cite: Cite, time: float | None) -> Event:
        result = block.get("result", block.get("content", block.get("output")))
        text = blocks_text(result) or flatten(result)
        failed = block.get("isError") is True or block.get("is_error") is True or bool(obj(result).get("error"))
        tool, id = name(block.get("toolName")), name(block.get("toolCallId", block.get("tool_use_id")))
        status = tools.text_status(text) or ("error" if failed else "ok")
        return Event("tool_result", text, time, cite, tool=tool, call_id=id, status=status, agent=self._agent)
