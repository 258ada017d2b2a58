"""Cline's shared engine: the CLI, the desktop app and the 4.x extension. See references/formats/cline.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "cline",
        "Cline",
        "cline.store:Cline",
        places=("$CLINE_DATA_DIR", "$CLINE_DIR/data", "~/.cline/data", "$CLINE_SESSION_DATA_DIR"),
        evidence="recorded",
        versions="3.0.76",
        supports=("titles", "subagents", "forks", "usage", "cost", "files", "remains", "resume"),
        skills="~/.cline/skills",
        skills_moved="$CLINE_DIR/skills",
    ),
)
