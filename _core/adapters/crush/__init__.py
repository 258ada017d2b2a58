"""Crush. The format is described in references/formats/crush.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "crush",
        "Crush",
        "crush.store:Crush",
        places=(
            "$CRUSH_GLOBAL_DATA",
            "$XDG_DATA_HOME/crush",
            "~/.local/share/crush",
            "$LOCALAPPDATA/crush",
            "~/AppData/Local/crush",
            "~/.crush",
        ),
        evidence="recorded",
        versions="0.46.1",
        supports=("titles", "subagents", "cost", "files", "resume"),
        in_projects=".crush",
    ),
)
