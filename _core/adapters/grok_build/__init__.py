"""Grok Build. The format is described in references/formats/grok-build.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "grok-build",
        "Grok Build",
        "grok_build.store:GrokBuild",
        places=("$GROK_HOME", "~/.grok"),
        evidence="sample",
        versions="1.0.3",
        supports=("titles", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume"),
    ),
)
