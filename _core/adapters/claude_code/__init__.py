"""Claude Code. The format is described in references/formats/claude-code.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "claude-code",
        "Claude Code",
        "claude_code.store:ClaudeCode",
        places=("$CLAUDE_CONFIG_DIR", "~/.claude", "~/.claude-profiles/*", "~/.claude-*"),
        evidence="recorded",
        versions="2.0.50, 2.1.100, 2.1.358",
        supports=("titles", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume"),
        asking=("CLAUDE_CODE_SESSION_ID",),
        skills="~/.claude/skills",
    ),
)
