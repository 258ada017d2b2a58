"""The editor's User folder: where its chats are, and what lies beside them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...base import paths
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ..kit import editor_state
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR
from ..kit.files import FileAdapter
from ..kit.values import obj, string

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_EXTENSION = "workspaceStorage/*/GitHub.copilot-chat"
_COPIES = "workspaceStorage/*/chatEditingSessions/{id}/contents/*"
_OLDER_CHATS = {"ItemTable": "key = 'interactive.sessions'"}
_SETTINGS = (
    "agent", "selectedModel", "mode", "modeInfo", "source", "uris", "uri", "baseUri", "cwd", "icon", "terminalTheme",
    "terminalCommandUri", "promptTokenDetails", "inlineReference", "contentReferences", "responderAvatarIconUri",
    "requesterAvatarIconUri", "k", "initialLocation", "*Username", "permissionLevel", "language", "isConfirmed",
    "toolCalls.name", "ctorName", "references", "details", "globalContextCacheKey", "sendOptions",
)  # fmt: skip
_REPEATS = (
    "*.v$", "*.value$", "*.text$", "*.response$", "*.invocationMessage", "*.pastTenseMessage", "*.toolSpecificData",
    "*.resultDetails", "*.renderedUserMessage", "*.codeBlocks", "*.customTitle", "*.summary", "*.arguments",
    "state.json", "session.start", "user.message", "assistant.*", "tool.execution_*",
)  # fmt: skip


class VscodeCopilot(FileAdapter):
    transcripts = (
        "workspaceStorage/*/chatSessions/{id}.{jsonl,json}",
        "globalStorage/{emptyWindow,transferred}ChatSessions/{id}.{jsonl,json}",
    )
    spills = (f"{_EXTENSION}/chat-session-resources/{{id}}/**",)
    others = (
        _COPIES,
        "workspaceStorage/*/chatEditingSessions/{id}/state.json",
        f"{_EXTENSION}/transcripts/{{id}}.jsonl",
    )
    shared = ("workspaceStorage/*/workspace.json",)
    not_conversation = (
        "*.*", "{History,snippets,profiles,prompts,sync,mcp,caches,systemExtensionsCache}", "globalStorage/*.*",
        "workspaceStorage/*/*.*",
    )  # fmt: skip
    tables = _OLDER_CHATS
    lists_blanks = False
    type_keys = ("type", "kind")
    excluded = {
        "*.renderedGlobalContext": BUILTIN,
        **dict.fromkeys(("*.encrypted", "*.statefulMarker", "*.base64Data", "*[thinking].metadata"), MEDIA),
        **{f"*.{key}": METADATA for key in _SETTINGS},
        **dict.fromkeys(_REPEATS, MIRROR),
    }

    def is_own(self, first: dict[str, Any]) -> bool:
        state = obj(first.get("v")) if first.get("kind") == 0 else first
        return "requests" in state and ("creationDate" in state or "responderUsername" in state)

    def trace(self, session: Session, reader: Reader) -> str | None:
        """An empty chat leaves an editing state too, so that proves nothing."""
        return next((path for path in self.side_files(session, reader) if not path.endswith("state.json")), None)

    def unowned_cells(self, store: Store, reader: Reader) -> Iterator[tuple[str, bytes]]:
        return editor_state.cells(store.root, _OLDER_CHATS, reader)

    def verbatim(self, session: Session) -> bool:
        """A tool's result is stored as a tree of fragments."""
        return False

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .chat import Chat

        chat = Chat(session, context)
        chat.describe(cwd=_folder(session.path, context))
        if not session.gone:
            yield from chat.of_file(session.path)
        yield from context.side(self._spills(session, context))
        for path in context.side(self.find(session, (_COPIES,), context)):
            yield from context.backup(path, None, None)


def _folder(path: str, context: Context) -> str | None:
    """The one folder of the window in which a chat was held. A remote one is given as its own machine names it."""
    above, marker, below = path.rpartition(os.path.join("workspaceStorage", ""))
    if not marker:
        return None
    workspace = context.settings(os.path.join(above + marker, below.partition(os.sep)[0], "workspace.json"))
    scheme, _, rest = string(workspace.get("folder")).partition("://")
    return paths.from_uri(f"file:///{rest.partition('/')[2]}" if scheme == "vscode-remote" else f"{scheme}://{rest}")
