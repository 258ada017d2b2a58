"""Grok Build. The format is described in references/formats/grok-build.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "grok-build",
        "Grok Build",
        "grok_build.store:GrokBuild",
        places=("$GROK_HOME", "~/.grok"),
        evidence="recorded",
        versions="1.0.41",
        supports=("titles", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume"),
        asking=("GROK_SESSION_ID",),
        skills="~/.grok/skills",
        skills_moved="$GROK_HOME/skills",
    ),
)
