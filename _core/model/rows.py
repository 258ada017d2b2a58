"""An event's keys, as every script gives them."""

from ..base.secrets import mask
from ..base.text import clip
from .answer import Row
from .events import Event

WHERE_OF_KIND = {
    "prompt": "prompt",
    "assistant": "assistant",
    "thinking": "thinking",
    "tool_call": "tool_input",
    "tool_result": "tool_result",
    "summary": "summary",
    "attachment": "attachment",
    "hook": "attachment",
    "spill": "spilled_output",
    "snapshot": "snapshot",
    "task": "agent_prompt",
    "injected": "injected",
    "title": "title",
    "unknown": "unknown",
    "damaged": "damaged",
}
WHERE = (*dict.fromkeys(WHERE_OF_KIND.values()), "subagent", "notice")


def where(event: Event) -> str:
    place = WHERE_OF_KIND.get(event.kind, "notice")
    own_place = ("prompt", "agent_prompt", "spilled_output", "snapshot")
    return "subagent" if event.agent is not None and place not in own_place else place


def shortened(text: str, width: int, redact: bool) -> Row:
    """The keys `text`, `chars` and `cut` for a text kept to `width` characters; 0 keeps it whole."""
    shown = (mask(text[: width + 16384], 0, width + 8192) if width else mask(text)) if redact else text
    cut = bool(width) and (len(shown) > width or len(text) > width + 8192)
    return {"text": clip(shown, width) if cut else shown, "chars": len(text), "cut": cut}
