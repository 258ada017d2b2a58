"""The first generation: one JSON document of chat-completions messages, with no times but the session's start."""

import re
from collections.abc import Iterator

from ...base.times import epoch
from ...model.events import Event
from ..kit.context import Context
from ..kit.values import blocks_text, items, obj, objects
from .tools import Tools

_WRAPPER = re.compile(r"\A<current_datetime>[^<]*</current_datetime>\s*|\s*<reminder>\n.*</reminder>\s*\Z", re.DOTALL)


def events(path: str, context: Context) -> Iterator[Event]:
    document = context.document(path, ("chatMessages",))
    if document is None:
        return
    context.facts.saw(epoch(document.data.get("startTime")))
    tools = Tools()
    for message, cite in items(document.data.get("chatMessages")):
        role, text = message.get("role"), blocks_text(message.get("content"))
        if role == "user":
            yield Event("prompt", _WRAPPER.sub("", text), None, cite, form="prompt", why="it is a user message")
        elif role == "assistant":
            if text:
                yield Event("assistant", text, None, cite)
            for call in objects(message.get("tool_calls")):
                function = obj(call.get("function"))
                event = Event("tool_call", "", None, cite)
                yield tools.call(call.get("id"), function.get("name"), function.get("arguments"), event)
        elif role == "tool":
            yield tools.unflagged_result(message.get("tool_call_id"), Event("tool_result", text, None, cite))
        elif role != "system":
            yield context.unknown(role, message, cite)
