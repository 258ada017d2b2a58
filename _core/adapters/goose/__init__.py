"""Goose. The format is described in references/formats/goose.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "goose",
        "Goose",
        "goose.store:Goose",
        places=(
            "$GOOSE_PATH_ROOT/data/sessions",
            "$XDG_DATA_HOME/goose/sessions",
            "~/.local/share/goose/sessions",
            "$APPDATA/Block/goose/data/sessions",
            "~/AppData/Roaming/Block/goose/data/sessions",
            "$GOOSE_PATH_ROOT/state/history.txt",
            "$XDG_STATE_HOME/goose/history.txt",
            "~/.local/state/goose/history.txt",
        ),
        evidence="recorded",
        versions="1.37.0",
        supports=("titles", "archive", "subagents", "forks", "usage", "cost", "files", "remains", "resume"),
    ),
)
