"""Qwen Code. The format is described in references/formats/qwen.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "qwen",
        "Qwen Code",
        "qwen.store:Qwen",
        places=("$QWEN_RUNTIME_DIR", "$QWEN_HOME", "~/.qwen"),
        evidence="recorded",
        versions="0.24.4",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "backups", "remains", "resume"),
        asking=("QWEN_CODE_SESSION_ID",),
        skills="~/.qwen/skills",
        skills_moved="$QWEN_HOME/skills",
    ),
)
