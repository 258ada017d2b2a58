"""Kiro CLI. The formats are described in references/formats/kiro.md."""

from ...model.stores import Harness

_DATA = ("$XDG_DATA_HOME", "~/.local/share", "~/Library/Application Support")

HARNESSES = (
    Harness(
        "kiro",
        "Kiro CLI",
        "kiro.store:Kiro",
        places=("$KIRO_HOME", "~/.kiro", *(f"{folder}/kiro-cli/data.sqlite3" for folder in _DATA)),
        evidence="sample",
        versions="public session logs of June to August 2026",
        supports=("titles", "subagents", "forks", "files", "resume"),
        skills="~/.kiro/skills",
        skills_moved="$KIRO_HOME/skills",
    ),
)
