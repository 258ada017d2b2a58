"""Cursor, the editor and the CLI. The formats are described in references/formats/cursor.md."""

from ...model.stores import Harness

EDITOR_PLACES = (
    "~/Library/Application Support/Cursor/User",
    "$XDG_CONFIG_HOME/Cursor/User",
    "~/.config/Cursor/User",
    "$APPDATA/Cursor/User",
    "~/AppData/Roaming/Cursor/User",
)
_AGENT_PLACES = ("$CURSOR_DATA_DIR", "$CURSOR_CONFIG_DIR", "$XDG_CONFIG_HOME/cursor", "~/.config/cursor", "~/.cursor")

HARNESSES = (
    Harness(
        "cursor",
        "Cursor",
        "cursor.store:Cursor",
        places=(*EDITOR_PLACES, *_AGENT_PLACES),
        evidence="sample",
        versions="a transcript, and an editor database of October 2025",
        supports=("titles", "archive", "subagents", "usage", "files", "backups", "resume"),
        skills="~/.cursor/skills",
    ),
)
