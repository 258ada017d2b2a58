"""MiniMax Code. The format is described in references/formats/minimax-code.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "minimax-code",
        "MiniMax Code",
        "minimax_code.store:MiniMaxCode",
        places=("$MINIMAX_DATA_DIR", "$MAVIS_DATA_DIR", "~/.minimax"),
        evidence="reported",
        supports=("titles", "archive", "subagents", "usage", "cost", "files", "resume"),
    ),
)
