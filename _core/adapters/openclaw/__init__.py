"""OpenClaw, which stores pi's entries. The format is described in references/formats/openclaw.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "openclaw",
        "OpenClaw",
        "openclaw.store:OpenClaw",
        places=("$OPENCLAW_STATE_DIR", "$OPENCLAW_HOME/.openclaw", "~/.openclaw", "~/.openclaw-*"),
        evidence="recorded",
        versions="2026.9.6",
        supports=("titles", "archive", "subagents", "forks", "usage", "cost", "files", "resume"),
        skills="~/.openclaw/skills",
        skills_moved="$OPENCLAW_STATE_DIR/skills",
    ),
)
