"""OpenCode 2.x keeps a whole message in one row. These functions put such a row in the terms of 1.x."""

from collections.abc import Iterator
from typing import Any

from ..kit.fields import Fields

Json = dict[str, Any]
SHELL = "user-shell"
IDLE = "idle"
"""Two roles that 1.x lacks."""


def converted(kind: str, r: Fields) -> Iterator[tuple[Json, list[Json]]]:
    """The messages that a row stands for, each with its parts."""
    user, text = {"role": "user", "time": r.get("time")}, {"type": "text", "text": r.get("text")}
    if kind == "user":
        files = [{**file, "type": "file", "filename": file.get("name")} for file in r.each("files")]
        yield user, [text, *files, *map(_skill, r.each("skills"))]
    elif kind in ("synthetic", "system"):
        yield user, [{**text, "synthetic": True}]
    elif kind == "skill":
        yield user, [_skill(r)]
    elif kind == "assistant":
        yield {**r, "role": "assistant", "modelID": r.name("model.id")}, list(parts(r))
    elif kind == "shell":
        state = {"input": {"command": r.get("command")}, "output": r.name("output") or r.name("output.output")}
        yield {**user, "role": SHELL}, [{"type": "tool", "state": state}]
    elif kind == "compaction":
        if r.get("status") in (None, "completed"):
            yield user, [{"type": "compaction", "auto": r.get("reason") == "auto"}]
        yield {**r, "role": "assistant", "summary": True}, [{"type": "text", "text": r.get("summary")}]
    elif kind not in ("agent-switched", "model-switched", "location-switched"):
        yield {**r, "role": kind}, []


def _skill(r: Fields) -> Json:
    return {"type": "text", "text": r.get("text"), "synthetic": True, "skill": r.get("name")}


def parts(r: Fields) -> Iterator[Json]:
    yield {"type": "step-start", "snapshot": r.name("snapshot.start")}
    yield from (_tool(part) if part.get("type") == "tool" else part for part in r.each("content"))
    yield {"type": "step-finish", "snapshot": r.name("snapshot.end")}
    yield {"type": "patch", "hash": r.name("snapshot.start"), "files": r.strings("snapshot.files")}


def _tool(part: Fields) -> Json:
    state = part.at("state")
    state["output"], state["metadata"] = state.text("content"), state.at("metadata") or state.at("structured")
    state["time"] = {"start": part.value("time.created"), "end": part.value("time.completed")}
    return {"type": "tool", "tool": part.get("name"), "callID": part.get("id"), "state": state}
