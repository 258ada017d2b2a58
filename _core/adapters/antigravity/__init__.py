"""Google Antigravity, the desktop app and the CLI. The format is described in references/formats/antigravity.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "antigravity",
        "Antigravity",
        "antigravity.store:Antigravity",
        places=("~/.gemini/antigravity", "~/.gemini/antigravity-ide"),
        evidence="reported",
        supports=("titles", "archive", "subagents", "usage", "files"),
    ),
    Harness(
        "antigravity-cli",
        "Antigravity CLI",
        "antigravity.store:Antigravity",
        places=("~/.gemini/antigravity-cli",),
        evidence="sample",
        versions="builds of June 2026",
        supports=("titles", "archive", "subagents", "usage", "files", "remains", "resume"),
    ),
)
