"""Where one chat is stored, and what the indexes say of it."""

from __future__ import annotations

from typing import NamedTuple


class Chat(NamedTuple):
    editor: str | None = None
    """The editor's database, if the chat is in it."""
    cli: str | None = None
    """The CLI's store.db."""
    transcript: str | None = None
    composers: tuple[str, ...] = ()
    """The ids of its sub-agents in the editor's database."""
    threads: tuple[str, ...] = ()
    """The transcripts of its sub-agents."""
    project: str | None = None
    """The folder that holds its agent-transcripts and agent-tools."""
    cwd: str | None = None
    title: str | None = None
    branch: str | None = None
    archived: bool = False

    def overlaps(self, other: Chat) -> bool:
        return bool(self.editor and other.editor or self.cli and other.cli or self.transcript and other.transcript)

    def joined(self, other: Chat) -> Chat:
        return Chat._make(mine or theirs for mine, theirs in zip(self, other, strict=True))
