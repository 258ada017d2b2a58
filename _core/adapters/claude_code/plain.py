"""What a search needs of a routine line: a thought, a call, or a result. Most hits are in those."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ...base.bytescan import text_finder
from ..kit.skimmable import Plain
from ..kit.values import flatten, name, obj
from .skim import NEXT_KEY, RESULT
from .tools import EARLIER_TEXT

_HEAD_BYTES = 800
_TOOL = re.compile(rb'([\w.-]+)"').match
_RESULT = re.compile(rb'"message":\{' + RESULT).search
_UUID = re.compile(rb',"uuid":"(.{36})').search
_decode = json.JSONDecoder().raw_decode


def plain(line: bytes, earlier: Iterable[bytes]) -> Plain | None:
    """Never a reply's text, since whether that was finished depends on the next record."""
    try:
        record, end = _decode(stored := line.decode())
        (block,) = record["message"]["content"]
        kind, id = (record["type"], block["type"]), name(record["uuid"])
    except (ValueError, RecursionError, TypeError, KeyError):
        return None
    if end != len(stored) - len("\n"):
        return None
    if kind == ("user", "tool_result") and type(text := block.get("content")) is str:
        has_more = "userFeedback" in record or not obj(record.get("toolUseResult")).keys().isdisjoint(EARLIER_TEXT)
        tool = None if has_more else _tool_of(block, earlier)
        return Plain("tool_result", text, tool, id) if tool else None
    if kind == ("assistant", "thinking") and type(text := block.get("thinking")) is str:
        return Plain("thinking", text, None, id)
    if kind == ("assistant", "tool_use") and type(arguments := block.get("input")) is dict:
        return Plain("tool_call", flatten(arguments), name(block.get("name")), id)
    return None


def bare(line: bytes) -> Plain | None:
    """A result, from its text alone. Its twin in `toolUseResult` is as long again, and is not decoded."""
    if (start := _RESULT(line, 0, _HEAD_BYTES)) is None:
        return None
    end = text_finder()(line, NEXT_KEY, start.end())
    try:
        text, id = _decode(line[start.end() - 1 : end].decode())[0], _UUID(line, end)
        return id and Plain("tool_result", text, None, id[1].decode())
    except ValueError:
        return None


def _tool_of(result: dict[str, Any], earlier: Iterable[bytes]) -> str | None:
    call = f'{{"type":"tool_use","id":"{result.get("tool_use_id")}","name":"'.encode("utf-8", "replace")
    for line in earlier:
        if (at := line.find(call, 0, _HEAD_BYTES)) >= 0:
            tool = _TOOL(line, at + len(call))
            return tool[1].decode() if tool else None
    return None
