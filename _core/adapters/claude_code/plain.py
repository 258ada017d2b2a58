"""What a search needs of a routine line: a thought, a call, or a result. Most of its hits are in those."""

import json
import re
from collections.abc import Iterable

from ...base.bytescan import contains
from ..kit.skimming import Plain
from ..kit.values import flatten

_HEAD = 600
_RESULT = re.compile(rb'"content":\[\{"tool_use_id":("[\w-]+"),"type":"tool_result","content":(?=")').search
_AFTER_RESULT = re.compile(r'(?:,"is_error":false)?\}\]\},"uuid":"([\w-]+)"').match
_TOOL = re.compile(rb',"name":"([\w.-]+)"').match
_value_at = json.JSONDecoder().raw_decode


def plain(line: bytes, earlier: Iterable[bytes]) -> Plain | None:
    try:
        result = _RESULT(line, 0, _HEAD)
        return _result(line, result, earlier) if result else _reply(line)
    except (ValueError, RecursionError):
        return None


def _result(line: bytes, head: re.Match[bytes], earlier: Iterable[bytes]) -> Plain | None:
    """Its structured twin, which is half of the line, is not parsed."""
    rest = line[head.end() :].decode()
    text, end = _value_at(rest)
    after = _AFTER_RESULT(rest, end)
    if after is None or contains(line, b'"original') or contains(line, b'"userFeedback"'):
        return None
    call = b'{"type":"tool_use","id":' + head[1]
    for other in earlier:
        if (at := other.find(call, 0, _HEAD)) >= 0:
            tool = _TOOL(other, at + len(call))
            return Plain("tool_result", text, tool[1].decode(), after[1]) if tool else None
    return None


def _reply(line: bytes) -> Plain | None:
    """Not its text, since whether that was finished depends on the next record."""
    stored = line.decode()
    record, end = _value_at(stored)
    message = record.get("message")
    blocks = message.get("content") if type(message) is dict and record.get("type") == "assistant" else None
    if end != len(stored) - 1 or type(blocks) is not list or len(blocks) != 1 or type(block := blocks[0]) is not dict:
        return None
    kind, thought, tool, arguments = block.get("type"), block.get("thinking"), block.get("name"), block.get("input")
    if kind == "thinking" and type(thought) is str:
        return Plain("thinking", thought, None, record.get("uuid"))
    if kind == "tool_use" and tool and type(tool) is str and type(arguments) is dict:
        return Plain("tool_call", flatten(arguments), tool, record.get("uuid"))
    return None
