"""One bubble of an editor chat: a prompt, or a piece of a reply."""

from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event, Usage
from ...model.evidence import Cite, Record
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import decoded, flatten, integer, items, name, obj, objects, string
from . import tools

_PERSON, _AGENT = 1, 2
_STATUSES = {"completed": "ok", "error": "error", "cancelled": "interrupted"}
_ACCOUNT = ("repositoryInfo", "pathEncryptionKey")


def time_of(bubble: dict[str, Any]) -> float | None:
    return epoch(bubble.get("createdAt")) or epoch(bubble.get("timestamp"))


def events(bubble: Record, context: Context, agent: str | None) -> Iterator[Event]:
    data, cite = bubble
    time, facts = time_of(data), context.facts
    text = string(data.get("text")) or string(data.get("rawText"))
    if agent is None:
        facts.cwd = facts.cwd or name(data.get("workspaceProjectDir"))
        facts.model = name(obj(data.get("modelInfo")).get("modelName")) or facts.model
    if data.get("type") == _PERSON:
        yield from _from_person(data, text, time, cite, agent)
    elif data.get("type") == _AGENT:
        yield from _from_agent(data, text, time, cite, agent)
    else:
        yield context.unknown(f"bubble {data.get('type')}", text, cite, time, agent)
    used = [integer(obj(data.get("tokenCount")).get(key)) for key in ("inputTokens", "outputTokens")]
    if any(used):  # later builds write zeros, which mean that nothing was recorded
        usage = Usage(used[0], used[1], model=None if agent else facts.model)
        yield Event("usage", "", time, cite, usage=usage, agent=agent)


def _from_person(data: dict[str, Any], text: str, time: float | None, cite: Cite, agent: str | None) -> Iterator[Event]:
    if text and agent:
        yield Event("task", text, time, cite, agent=agent)
    elif text and data.get("isSimulatedMsg") is True:
        yield Event("injected", text, time, cite, why="the bubble is marked as simulated")
    elif text:
        yield Event("prompt", text, time, cite, form="prompt", why="it is a bubble of type 1")
    given = obj(data.get("context"))
    attached = [entry.get("text") for key in ("selections", "terminalSelections") for entry in objects(given.get(key))]
    attached += ("\n".join(map(string, items(chunk.get("lines")))) for chunk in objects(data.get("attachedCodeChunks")))
    if attachment := flatten(attached):
        yield Event("attachment", attachment, time, cite, agent=agent)


def _from_agent(data: dict[str, Any], text: str, time: float | None, cite: Cite, agent: str | None) -> Iterator[Event]:
    if thought := string(obj(data.get("thinking")).get("text")):
        yield Event("thinking", thought, time, cite, agent=agent)
    if text:
        yield Event("assistant", text, time, cite, agent=agent)
    call = obj(data.get("toolFormerData"))
    if call.keys() & {"name", "rawArgs", "params", "result"}:
        yield from _tool(call, name(call.get("toolCallId")) or name(data.get("bubbleId")), time, cite, agent)
    if details := obj(data.get("errorDetails")):
        error = flatten([details.get(key) for key in ("title", "message", "error")])
        yield Event("error", error, time, cite, status=failure_ending(error), agent=agent)


def _tool(call: dict[str, Any], id: str | None, time: float | None, cite: Cite, agent: str | None) -> Iterator[Event]:
    """`params` repeats `rawArgs` and adds account ids, so it is used only where there is nothing else."""
    tool, result = name(call.get("name")), decoded(call.get("result"))
    arguments = decoded(call.get("rawArgs")) or {
        key: value for key, value in obj(decoded(call.get("params"))).items() if key not in _ACCOUNT
    }
    yield tools.call(tool, arguments, id, time, cite, agent)
    status = _STATUSES.get(string(call.get("status")), "ok" if result and not call.get("status") else None)
    if call.get("userDecision") == "rejected" or obj(result).get("rejected") is True:
        status = "rejected"
    elif call.get("error") and status != "interrupted":
        status = "error"
    text = flatten([result, decoded(call.get("error"))])
    if status:
        files = tools.read_files(tool, arguments, obj(result))
        yield Event("tool_result", text, time, cite, tool=tool, call_id=id, status=status, files=files, agent=agent)
    elif text:
        yield Event("tool_result", text, time, cite, tool=tool, agent=agent)
