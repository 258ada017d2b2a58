"""OpenCode and the products built on its tables. The formats are described in references/formats/opencode.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "opencode",
        "OpenCode",
        "opencode.store:OpenCode",
        places=(
            "$XDG_DATA_HOME/opencode",
            "~/.local/share/opencode",
            "~/Library/Application Support/opencode",
            "~/AppData/Local/opencode",
            "~/AppData/Roaming/opencode",
            "$LOCALAPPDATA/opencode",
            "$APPDATA/opencode",
            "$OPENCODE_DB",
            "$XDG_STATE_HOME/opencode",
            "~/.local/state/opencode",
        ),
        evidence="recorded",
        versions="1.19.5",
        supports=("titles", "archive", "subagents", "forks", "usage", "cost", "files", "backups", "remains", "resume"),
        skills="~/.config/opencode/skills",
        skills_moved="$XDG_CONFIG_HOME/opencode/skills",
    ),
    Harness(
        "zcode",
        "ZCode",
        "opencode.zcode_store:ZCode",
        places=("$ZCODE_HOME", "~/.zcode", "$ZCODE_SESSION_DB_PATH", "$ZCODE_SESSION_DB"),
        evidence="reported",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "remains", "resume"),
    ),
    Harness(
        "codearts-agent",
        "CodeArts Agent",
        "opencode.store:CodeArts",
        places=(
            "~/.codeartsdoer/codearts-data",
            "~/.codeartsdoer/cli-data",
            "~/.codeartsdoer/vscode-data",
            "$XDG_DATA_HOME/codeartsdoer",
            "~/.local/share/codeartsdoer",
        ),
        evidence="reported",
        supports=("titles", "archive", "subagents", "forks", "usage", "files"),
    ),
)
