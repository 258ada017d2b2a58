"""Zed's own agent. The format is described in references/formats/zed.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "zed",
        "Zed",
        "zed.store:Zed",
        places=(
            "$XDG_DATA_HOME/zed/threads",
            "~/.local/share/zed/threads",
            "~/.var/app/dev.zed.Zed/data/zed/threads",
            "~/Library/Application Support/Zed/threads",
            "$LOCALAPPDATA/Zed/threads",
            "~/AppData/Local/Zed/threads",
        ),
        evidence="source",
        supports=("titles", "subagents", "usage", "files"),
    ),
)
