"""Mistral Vibe. The format is described in references/formats/vibe.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "vibe",
        "Mistral Vibe",
        "vibe.store:Vibe",
        places=("$VIBE_HOME", "~/.vibe"),
        evidence="recorded",
        versions="3.0.2",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "resume"),
        skills="~/.vibe/skills",
        skills_moved="$VIBE_HOME/skills",
    ),
)
