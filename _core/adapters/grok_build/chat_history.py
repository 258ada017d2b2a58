"""chat_history.jsonl, the model's context. It has no times, and is read only where there is no event log."""

from collections.abc import Iterator
from typing import Any

from ...model.events import Event
from ...model.evidence import Cite
from ..kit.context import Context
from ..kit.pieces import Piece
from ..kit.values import blocks_text, decoded, flatten, name, obj, objects, string
from . import authorship, tools


def events(path: str, context: Context, agent: str | None) -> Iterator[Event]:
    calls: dict[str | None, str | None] = {}
    for data, cite in context.jsonl(path, lambda data: "role" in data or "type" in data and "text" not in data):
        kind, text = data.get("type") or data.get("role"), blocks_text(data.get("content"))
        if kind == "user":
            for piece in _user(text, string(data.get("synthetic_reason"))):
                if piece.kind == "prompt" and agent:
                    piece = Piece("task", piece.text, "it is in a sub-agent's log")
                yield Event(piece.kind, piece.text, None, cite, form=piece.form, why=piece.why, agent=agent)
        elif kind == "assistant":
            for event in _assistant(data, text, cite, agent):
                calls[event.call_id] = event.tool
                yield event
        elif kind in ("tool_result", "tool"):
            id, failure = name(data.get("tool_call_id")), tools.failure_status(text)
            status = "ok" if failure == "error" else failure
            yield Event(
                "tool_result", text, None, cite, tool=calls.pop(id, None), call_id=id, status=status, agent=agent
            )
        elif kind == "reasoning":
            if text := text or blocks_text(data.get("summary")):
                yield Event("thinking", text, None, cite, agent=agent)
        elif kind == "backend_tool_call":
            call = obj(data.get("kind"))
            tool, id = name(call.get("tool_type")), name(call.get("id"))
            yield Event("tool_call", flatten(call), None, cite, tool=tool, call_id=id, status="unrecorded", agent=agent)
        elif kind != "system":
            yield context.unknown(kind, data, cite, None, agent)


def _user(text: str, synthetic: str) -> list[Piece]:
    if text.startswith(authorship.SUMMARY):
        return [Piece("summary", text, "it opens with the harness's words for a summary")]
    if synthetic not in ("", "interjection"):
        return [Piece("injected", text, f"its synthetic_reason is {synthetic}")]
    why = "it is an interjection" if synthetic else "it has no synthetic_reason"
    pieces = authorship.judge(text, why, for_model=True)
    return [piece._replace(form="queued") if synthetic and piece.form else piece for piece in pieces]


def _assistant(data: dict[str, Any], text: str, cite: Cite, agent: str | None) -> Iterator[Event]:
    """No result here says whether its call worked, so no write or edit is offered for recovery."""
    if thought := name(data.get("reasoning_content")):
        yield Event("thinking", thought, None, cite, agent=agent)
    if text:
        yield Event("assistant", text, None, cite, agent=agent)
    for call in objects(data.get("tool_calls")):
        function = obj(call.get("function")) or call
        given, tool = decoded(function.get("arguments")), name(function.get("name"))
        event = Event("tool_call", flatten(given), None, cite, tool=tool, call_id=name(call.get("id")), agent=agent)
        event.files = tuple(op for op in tools.describe_call(event, obj(given)).files if op.op == "shell")
        yield event
