"""pi, and its fork Oh My Pi. The format is described in references/formats/pi.md."""

from ...model.stores import Harness

_OVERRIDES = ("$PI_CODING_AGENT_DIR", "$PI_CODING_AGENT_SESSION_DIR")

HARNESSES = (
    Harness(
        "pi",
        "pi",
        "pi.store:Pi",
        places=(*_OVERRIDES, "~/.pi/agent"),
        evidence="recorded",
        versions="1.10.0",
        supports=("titles", "forks", "usage", "cost", "files", "resume"),
        skills="~/.pi/agent/skills",
        skills_moved="$PI_CODING_AGENT_DIR/skills",
    ),
    Harness(
        "omp",
        "Oh My Pi",
        "pi.store:Omp",
        places=(*_OVERRIDES, "~/.omp/agent", "~/.omp/profiles/*", "$XDG_DATA_HOME/omp", "~/.local/share/omp"),
        evidence="recorded",
        versions="18.2.3",
        supports=("titles", "archive", "subagents", "forks", "usage", "cost", "files", "remains", "resume"),
        skills="~/.omp/agent/skills",
        skills_moved="$PI_CODING_AGENT_DIR/skills",
    ),
)
