"""Kimi Code: the CLI and the desktop app. The format is described in references/formats/kimi-code.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "kimi-code",
        "Kimi Code",
        "kimi_code.store:KimiCode",
        places=("$KIMI_CODE_HOME", "$KIMI_HOME", "~/.kimi-code"),
        evidence="recorded",
        versions="2.1.0",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "backups", "remains", "resume"),
        skills="~/.kimi-code/skills",
        skills_moved="$KIMI_CODE_HOME/skills",
    ),
)
