"""Hermes Agent. The format is described in references/formats/hermes.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "hermes",
        "Hermes Agent",
        "hermes.store:Hermes",
        places=("$HERMES_HOME", "~/.hermes", "~/.hermes/profiles/*", "~/AppData/Local/hermes", "$LOCALAPPDATA/hermes"),
        evidence="recorded",
        versions="0.19.0",
        supports=("titles", "archive", "subagents", "forks", "usage", "cost", "files", "resume"),
        asking=("HERMES_SESSION_ID",),
        skills="~/.hermes/skills",
        skills_moved="$HERMES_HOME/skills",
    ),
)
