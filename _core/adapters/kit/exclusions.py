"""Which stored strings are not conversation. `Adapter.excluded` explains the tables and their paths."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Final, Literal

Exclusion = Literal["builtin", "metadata", "mirror", "media", "credential", "text"]

BUILTIN: Final = "builtin"
"""What the harness tells every model: system prompts, tool definitions. Shown by `--where builtin`."""
METADATA: Final = "metadata"
"""Ids, times, settings, names of models and folders. Shown by `--where metadata`."""
MIRROR: Final = "mirror"
"""A second copy of what an event says. It is a hit only for a term that no event of the session holds."""
MEDIA: Final = "media"
"""An encoded image or sound, a signature, a ciphertext. It is not text, and is never matched."""
CREDENTIAL: Final = "credential"
"""The harness's own keys and tokens. They are neither shown nor counted."""
TEXT: Final = "text"
"""Not excluded: a hit with `where: unknown`, as any path that no table names. It overrides a wider pattern."""

_SETTINGS = (
    "id", "uuid", "*Id", "*ID", "*_id", "*Ids", "*IDs", "*_ids", "*Uuid", "*Uuids", "*_uuid",
    "type", "subtype", "kind", "role", "status", "state", "mode", "level", "*Type", "*Mode", "*_mode",
    "version", "*Version", "*_version", "hash", "*Hash", "*_hash", "effort", "*_effort", "*Model", "slug",
    "timestamp", "time", "ts", "*At", "*Time", "*_at", "cwd", "gitBranch", "model", "provider",
    "stop_reason", "stopReason", "finish_reason", "finishReason", "mimeType", "mime_type", "media_type", "mediaType",
)  # fmt: skip

SHARED: Mapping[str, Exclusion] = {
    **{f"*.{key}$": METADATA for key in _SETTINGS},
    "*.usage": METADATA,
    "*[tool_use].name$": METADATA,
    "*[thinking].signature$": MEDIA,
    "*[redacted_thinking].data$": MEDIA,
    "*.thinkingSignature$": MEDIA,
    "*.thoughtSignature$": MEDIA,
    "*.encrypted_content$": MEDIA,
}
"""What holds in every family, unless its own table says otherwise."""

_ANY_TYPE = r"(?:\[[^\]]*\])?"
_SIGNS = {"*": ".*", ".": _ANY_TYPE + r"\.", "$": "$"}
_PATHS_REMEMBERED = 10_000


class Exclusions:
    """A family's table, followed by the shared one. Credentials come first, so that no wider pattern lets one out."""

    def __init__(self, own: Mapping[str, Exclusion]) -> None:
        self._rules = sorted((*own.items(), *SHARED.items()), key=lambda rule: rule[1] != CREDENTIAL)
        self._known: dict[str, Exclusion | None] = {}

    def of(self, path: str) -> Exclusion | None:
        """What the first pattern that matches the path says; None if none does."""
        if path not in self._known:
            if len(self._known) >= _PATHS_REMEMBERED:
                self._known.clear()
            self._known[path] = next((why for pattern, why in self._rules if _matches(pattern, path)), None)
        return self._known[path]


def _matches(pattern: str, path: str) -> bool:
    """Compiling a whole table would be a visible part of a search, so most patterns are ruled out by their words."""
    return all(word in path for word in _words(pattern)) and _compiled(pattern).match(path) is not None


@cache
def _words(pattern: str) -> list[str]:
    return re.split(r"[*.$]", pattern)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("".join(_SIGNS.get(char) or re.escape(char) for char in pattern) + r"(?:[.\[]|$)", re.DOTALL)
