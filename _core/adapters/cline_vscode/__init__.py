"""The task folders of Cline's editor extension up to 3.x, and of Roo Code. See references/formats/cline-vscode.md."""

from ...model.stores import Harness

CLINE_FOLDER, ROO_FOLDER, KILO_FOLDER = "saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code"
FOLDERS = (CLINE_FOLDER, ROO_FOLDER, KILO_FOLDER)
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_SETTINGS = ("~/Library/Application Support", "$XDG_CONFIG_HOME", "~/.config", "$APPDATA", "~/AppData/Roaming")
_SERVERS = ("vscode-server", "vscode-server-insiders", "vscodium-server", "cursor-server", "windsurf-server")
_HOSTS = (
    *(f"{folder}/{editor}" for folder in _SETTINGS for editor in _EDITORS),
    *(f"~/.{server}/data" for server in _SERVERS),
)


def places_of(extension: str) -> tuple[str, ...]:
    return tuple(f"{host}/User/globalStorage/{extension}" for host in _HOSTS)


HARNESSES = (
    Harness(
        "cline-vscode",
        "Cline for VS Code",
        "cline_vscode.store:ClineVscode",
        places=(*places_of(CLINE_FOLDER), "$CLINE_DATA_DIR", "$CLINE_DIR/data", "~/.cline/data"),
        evidence="source",
        supports=("subagents", "usage", "cost", "files", "backups", "remains"),
        skills="~/.cline/skills",
    ),
    Harness(
        "roo",
        "Roo Code",
        "cline_vscode.roo:Roo",
        places=places_of(ROO_FOLDER),
        evidence="source",
        supports=("subagents", "usage", "cost", "files", "backups", "remains"),
        skills="~/.roo/skills",
    ),
)
