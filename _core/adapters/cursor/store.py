"""Cursor's two kinds of root: the editor's folder, and the agent's with its transcripts and CLI chats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter, Rows, Source
from ..kit.exclusions import BUILTIN, CREDENTIAL, MEDIA, METADATA, MIRROR, TEXT
from . import editor_index, layout
from .editor_index import Chat

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context


_ROWS_OF_A_CHAT = ("bubbleId", "checkpointId", "codeBlockDiff", "messageRequestContext")


class Cursor(Adapter):
    # state.vscdb holds the account's tokens in ItemTable, so rows are only ever selected by their keys.
    tables = {
        "cursorDiskKV": " OR ".join(map(editor_index.keys, ("composerData", *_ROWS_OF_A_CHAT))),
        "ItemTable": f"key IN ('{editor_index.HEADERS}', '{editor_index.WORKSPACE_CHATS}')",
        "composerHeaders": None,
        "conversations": None,
        "meta": "key = '0'",
        "blobs": None,
    }
    excluded = {
        # Each chat has keys of its own. A row that does not parse, and so may hold them anywhere, is not shown at all.
        **dict.fromkeys(("*EncryptionKey", "*.repositoryInfo", "meta.value", "cursorDiskKV.value$"), CREDENTIAL),
        **dict.fromkeys(("*.conversationState", "*.thinking.signature", "blobs.data$"), MEDIA),
        **dict.fromkeys(("system", "blobs.data[system]"), BUILTIN),
        "*.codeBlocks.content": TEXT,
        **dict.fromkeys(("*.richText", "*.rawText", "*.toolFormerData", "*[text].text", "*.codeBlocks"), MIRROR),
        **dict.fromkeys(("*ModelDiffWrtV0", "*.subtitle", "conversations", "prompt_history.json"), MIRROR),
        **dict.fromkeys(("*.key$", "*.uri", "*Uris", "*UUID", "*Mode", "*.modelName", "*.codeBlockData"), METADATA),
        **dict.fromkeys(
            ("*Path", "*Dir", "*Branch", "*Links", "*.toolName", "*[tool_use].name", "meta.json"), METADATA
        ),
    }
    not_conversation = (
        "{argv,auth,blocklist,cli-config,hooks,ide_state,mcp,agent-cli-state,statsig-cache,settings,keybindings}.json",
        "{agents,ai-tracking,commands,extensions,plugins,rules,skills,skills-cursor,worktrees}", ".gitignore",
        "projects/*/{mcps,mcp-cache.json,mcp-approvals.json,mcp-auth.json,repo.json,worker.log,worker.sock}",
        "{globalStorage,workspaceStorage,History,profiles,snippets,sync}",
    )  # fmt: skip

    def recognises(self, root: str) -> bool:
        return editor_index.recognises(root) or layout.recognises(root)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        yield from editor_index.sessions(store, reader)
        yield from layout.sessions(store, reader)

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        """Join the parts of one chat that lie in different roots. Two of the same kind stay two copies."""
        joined: list[Session] = []
        for copy in copies:
            for at, first in enumerate(joined):
                if first.store.archive == copy.store.archive and not first.data.overlaps(copy.data):
                    files, data = [*first.files, *copy.files], first.data.joined(copy.data)
                    joined[at] = Session(first.store, first.id, first.path, files, size=first.size, data=data)
                    break
            else:
                joined.append(copy)
        return joined

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return layout.spills(session.data, reader)

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        chat: Chat = session.data
        if chat.editor:
            for id in (session.id, *chat.composers):
                yield Rows(chat.editor, "cursorDiskKV", "key", "key = ?", [f"composerData:{id}"])
                for kind in _ROWS_OF_A_CHAT:
                    yield Rows(
                        chat.editor, "cursorDiskKV", "key", "key > ? AND key < ?", [f"{kind}:{id}:", f"{kind}:{id};"]
                    )
        if chat.cli:
            yield from (Rows(chat.cli, "meta", "key", "key = '0'"), Rows(chat.cli, "blobs", "id", "1"))
        if chat.titled_in:
            yield Rows(chat.titled_in, "conversations", "id", "id = ?", [session.id])

    def sources(self, session: Session, reader: Reader) -> list[Source] | None:
        """The CLI's database is always parsed, since its title is stored in hexadecimal."""
        return None if session.data.cli else []

    def unowned_cells(self, store: Store, reader: Reader) -> Iterable[tuple[str, bytes]]:
        return editor_index.unowned(store.root, reader)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, [*editor_index.shared_files(store.root, reader), *layout.trusts(store.root, reader)])

    def resume(self, session: Session) -> Resume | None:
        chats: list[Chat] = [copy.data for copy in (session, *session.copies)]
        return Resume(("cursor-agent", "--resume", session.id)) if any(chat.cli for chat in chats) else None
