"""Claude Code. The format is described in references/formats/claude-code.md."""

from ...model.stores import Harness

DESKTOP_FOLDERS = ("claude-code-sessions", "local-agent-mode-sessions")
_APP_DATA = ("~/Library/Application Support", "~/AppData/Roaming", "$APPDATA", "~/.config")

HARNESSES = (
    Harness(
        "claude-code",
        "Claude Code",
        "claude_code.store:ClaudeCode",
        places=(
            "$CLAUDE_CONFIG_DIR",
            "~/.claude",
            "~/.claude-profiles/*",
            "~/.claude-*",
            "$XDG_CONFIG_HOME/claude",
            "~/.config/claude",
            *(f"{base}/Claude/{folder}" for base in _APP_DATA for folder in DESKTOP_FOLDERS),
        ),
        evidence="recorded",
        versions="2.0.50, 2.1.100, 2.1.358",
        supports=("titles", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume"),
        asking=("CLAUDE_CODE_SESSION_ID",),
        skills="~/.claude/skills",
        skills_moved="$CLAUDE_CONFIG_DIR/skills",
    ),
)
