"""Aider. The format is described in references/formats/aider.md."""

from ...model.stores import Harness

HISTORY = ".aider.chat.history.md"

HARNESSES = (
    Harness(
        "aider",
        "Aider",
        "aider.store:Aider",
        places=(f"~/{HISTORY}", "$AIDER_CHAT_HISTORY_FILE"),
        evidence="recorded",
        versions="0.86.2",
        supports=("usage", "cost", "files"),
        in_projects=HISTORY,
        sign_of_use="~/.aider",
    ),
)
