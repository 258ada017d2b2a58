"""OpenHands' command line. The format is described in references/formats/openhands.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "openhands",
        "OpenHands CLI",
        "openhands.store:OpenHands",
        places=("$OPENHANDS_CONVERSATIONS_DIR", "$OPENHANDS_PERSISTENCE_DIR", "~/.openhands"),
        evidence="recorded",
        versions="1.16.0",
        supports=("subagents", "usage", "cost", "files", "resume"),
        skills="~/.openhands/skills",
    ),
)
