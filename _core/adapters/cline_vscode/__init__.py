"""The task folders of Cline's editor extension up to 3.x. See references/formats/cline-vscode.md."""

from ...model.stores import Harness

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_SETTINGS = ("~/Library/Application Support", "$XDG_CONFIG_HOME", "~/.config", "$APPDATA", "~/AppData/Roaming")
_SERVERS = ("vscode-server", "vscode-server-insiders", "vscodium-server", "cursor-server", "windsurf-server")
_HOSTS = (
    *(f"{folder}/{editor}" for folder in _SETTINGS for editor in _EDITORS),
    *(f"~/.{server}/data" for server in _SERVERS),
)

HARNESSES = (
    Harness(
        "cline-vscode",
        "Cline for VS Code",
        "cline_vscode.store:ClineVscode",
        places=(
            *(f"{host}/User/globalStorage/saoudrizwan.claude-dev" for host in _HOSTS),
            "$CLINE_DATA_DIR",
            "$CLINE_DIR/data",
            "~/.cline/data",
        ),
        evidence="reported",
        supports=("subagents", "usage", "cost", "files", "remains"),
        skills="~/.cline/skills",
    ),
)
