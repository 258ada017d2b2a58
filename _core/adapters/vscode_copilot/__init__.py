"""VS Code's own chat, in which GitHub Copilot runs. The format is described in references/formats/vscode-copilot.md."""

from ...model.stores import Harness

_SETTINGS = ("~/Library/Application Support", "$XDG_CONFIG_HOME", "~/.config", "$APPDATA", "~/AppData/Roaming")
_PLACES = (
    *(f"{folder}/{editor}/User" for folder in _SETTINGS for editor in ("Code", "Code - Insiders", "VSCodium")),
    "~/.vscode-server/data/User",
    "~/.vscode-server-insiders/data/User",
    "~/.local/share/code-server/User",
    "$VSCODE_PORTABLE/user-data/User",
)

HARNESSES = (
    Harness(
        "vscode-copilot",
        "Copilot Chat in VS Code",
        "vscode_copilot.store:VscodeCopilot",
        places=_PLACES,
        evidence="source",
        supports=("titles", "subagents", "forks", "usage", "files", "remains"),
        skills="~/.copilot/skills",
    ),
)
