"""An event's keys, as every script gives them."""

from ..base.secrets import mask
from ..base.text import clip, tail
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
    "builtin": "builtin",
    "metadata": "metadata",
}
WHERE = (*dict.fromkeys(WHERE_OF_KIND.values()), "subagent", "notice")
GAP = "…[cut]…"
"""Stands between the start and the end of a shortened text."""
_ROOM_FOR_BOTH_ENDS = 80
_MARGIN = 16384
"""Characters beyond a cut that are searched for secrets too: more than the longest private key."""


def where(event: Event) -> str:
    place = WHERE_OF_KIND.get(event.kind, "notice")
    own_place = ("prompt", "agent_prompt", "spilled_output", "snapshot", "builtin", "metadata")
    return "subagent" if event.agent is not None and place not in own_place else place


def shortened(text: str, width: int, redact: bool) -> Row:
    """The keys `text`, `chars` and `cut` for a text kept to about `width` characters; 0 keeps it whole.

    A cut text keeps its end as well as its start, since a command's verdict or error comes last.
    """
    if width and len(text) > 2 * (width + _MARGIN):
        start, end = text[: width + _MARGIN], text[-width - _MARGIN :]
        if redact:
            start, end = mask(start, 0, width + _MARGIN // 2), mask(end, _MARGIN // 2)
        return {"text": _ends(start, end, width), "chars": len(text), "cut": True}
    shown = mask(text) if redact else text
    cut = 0 < width < len(shown)
    return {"text": _ends(shown, shown, width) if cut else shown, "chars": len(text), "cut": cut}


def _ends(start: str, end: str, width: int) -> str:
    if width < _ROOM_FOR_BOTH_ENDS:
        return clip(start, width).removesuffix("…") + "…"
    head = clip(start, (width - len(GAP)) // 2).removesuffix("…")
    return head + GAP + tail(end, width - len(GAP) - len(head)).removeprefix("…")
