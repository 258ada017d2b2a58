"""Kimi CLI, the Python predecessor of Kimi Code. The format is described in references/formats/kimi-cli.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "kimi-cli",
        "Kimi CLI",
        "kimi_cli.store:KimiCli",
        places=("$KIMI_SHARE_DIR", "~/.kimi"),
        evidence="recorded",
        versions="1.51.0",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "resume"),
    ),
)
