"""Each model request once. Telemetry and the reply both record its tokens, and either may be missing."""

from collections import Counter
from typing import Any

from ...model.events import Usage
from ..gemini_cli import parts

_TELEMETRY = (
    "input_token_count", "output_token_count", "cached_content_token_count", "thoughts_token_count",
    "total_token_count",
)  # fmt: skip
_REPLY = (
    "promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "thoughtsTokenCount", "totalTokenCount",
)  # fmt: skip


class Requests:
    """Shared by a session's threads, since the parent's telemetry covers its sub-agents. Equal counts pair off."""

    def __init__(self) -> None:
        self._balance: Counter[tuple[int, int, int]] = Counter()

    def from_telemetry(self, event: dict[str, Any]) -> Usage | None:
        return self._unpaired(parts.usage(event, _TELEMETRY, event.get("model")), 1)

    def from_reply(self, record: dict[str, Any]) -> Usage | None:
        return self._unpaired(parts.usage(record.get("usageMetadata"), _REPLY, record.get("model")), -1)

    def _unpaired(self, usage: Usage | None, side: int) -> Usage | None:
        if usage is None or not any(key := (usage.input or 0, usage.output or 0, usage.cache_read or 0)):
            return None  # telemetry holds zeros where the provider reported nothing
        self._balance[key] += side
        return usage if self._balance[key] * side > 0 else None
