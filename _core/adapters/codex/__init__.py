"""Codex: the CLI, the IDE extension and the desktop app. The format is described in references/formats/codex.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "codex",
        "Codex",
        "codex.store:Codex",
        places=("$CODEX_HOME", "~/.codex"),
        evidence="recorded",
        versions="0.98.0, 0.177.3",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "remains", "resume"),
        asking=("CODEX_THREAD_ID",),
        skills="~/.codex/skills",
        skills_moved="$CODEX_HOME/skills",
    ),
)
