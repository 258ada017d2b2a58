"""OpenCode 2.x keeps a whole message in one row. These functions put such a row in the terms of 1.x."""

from collections.abc import Iterator
from typing import Any

from ..kit.values import blocks_text, obj, objects, string

Json = dict[str, Any]
SHELL = "user-shell"
IDLE = "idle"
"""Two roles that 1.x lacks."""


def converted(kind: str, data: Json) -> Iterator[tuple[Json, list[Json]]]:
    """The messages that a row stands for, each with its parts."""
    user, text = {"role": "user", "time": data.get("time")}, {"type": "text", "text": data.get("text")}
    if kind == "user":
        files = [{**file, "type": "file", "filename": file.get("name")} for file in objects(data.get("files"))]
        skills = [_skill(skill) for skill in objects(data.get("skills"))]
        yield user, [text, *files, *skills]
    elif kind in ("synthetic", "system"):
        yield user, [{**text, "synthetic": True}]
    elif kind == "skill":
        yield user, [_skill(data)]
    elif kind == "assistant":
        yield {**data, "role": "assistant", "modelID": obj(data.get("model")).get("id")}, list(_parts(data))
    elif kind == "shell":
        output = string(data.get("output")) or obj(data.get("output")).get("output")
        state = {"input": {"command": data.get("command")}, "output": output}
        yield {**user, "role": SHELL}, [{"type": "tool", "state": state}]
    elif kind == "compaction":
        if data.get("status") in (None, "completed"):
            yield user, [{"type": "compaction", "auto": data.get("reason") == "auto"}]
        yield {**data, "role": "assistant", "summary": True}, [{"type": "text", "text": data.get("summary")}]
    elif kind not in ("agent-switched", "model-switched", "location-switched"):
        yield {**data, "role": kind}, []


def _skill(data: Json) -> Json:
    return {"type": "text", "text": data.get("text"), "synthetic": True, "skill": data.get("name")}


def _parts(data: Json) -> Iterator[Json]:
    snapshot = obj(data.get("snapshot"))
    yield {"type": "step-start", "snapshot": snapshot.get("start")}
    yield from (_tool(part) if part.get("type") == "tool" else part for part in objects(data.get("content")))
    yield {"type": "step-finish", "snapshot": snapshot.get("end")}
    yield {"type": "patch", "hash": snapshot.get("start"), "files": snapshot.get("files")}


def _tool(part: Json) -> Json:
    state, times = obj(part.get("state")), obj(part.get("time"))
    state = {
        **state,
        "output": blocks_text(state.get("content")),
        "metadata": state.get("metadata") or state.get("structured"),
        "time": {"start": times.get("created"), "end": times.get("completed")},
    }
    return {"type": "tool", "tool": part.get("name"), "callID": part.get("id"), "state": state}
