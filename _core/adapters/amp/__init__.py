"""Amp. The format is described in references/formats/amp.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "amp",
        "Amp",
        "amp.store:Amp",
        places=("$XDG_DATA_HOME/amp", "~/.local/share/amp"),
        evidence="source",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "remains", "resume"),
        skills="~/.config/agents/skills",
    ),
)
