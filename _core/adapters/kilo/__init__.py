"""Kilo Code. It began as a fork of Roo Code, and is now built on OpenCode. See references/formats/kilo.md."""

from ...model.stores import Harness
from ..cline_vscode import KILO_FOLDER, places_of

HARNESSES = (
    Harness(
        "kilo",
        "Kilo Code",
        "kilo.store:Kilo",
        places=(
            "$XDG_DATA_HOME/kilo",
            "~/.local/share/kilo",
            "$KILO_DB",
            "$XDG_STATE_HOME/kilo",
            "~/.local/state/kilo",
            *places_of(KILO_FOLDER),
        ),
        evidence="recorded",
        versions="7.7.7",
        supports=("titles", "archive", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume"),
    ),
)
