"""CodeBuddy and WorkBuddy, which share an engine. The formats are described in references/formats/buddy.md."""

from ...model.stores import Harness

OLD_WINDOWS_USERS = "$PROGRAMDATA/WorkBuddy/users"
_APP_DATA = ("~/Library/Application Support", "~/.config", "$XDG_CONFIG_HOME")
_EDITOR = (*_APP_DATA, "~/.local/share", "$XDG_DATA_HOME", "~/AppData/Local", "$LOCALAPPDATA")
_DESKTOP = (*_APP_DATA, "~/AppData/Roaming", "$APPDATA")
_SUPPORTS = ("titles", "subagents", "forks", "usage", "files")

HARNESSES = (
    Harness(
        "codebuddy",
        "CodeBuddy",
        "buddy.store:CodeBuddy",
        places=(
            "$CODEBUDDY_CONFIG_DIR",
            "~/.codebuddy",
            *(f"{base}/CodeBuddyExtension/Data" for base in _EDITOR),
            *(f"{base}/{folder}" for base in _DESKTOP for folder in ("CodeBuddy", "CodeBuddy CN")),
        ),
        evidence="recorded",
        versions="the CLI in Agent SDK 0.3.201",
        supports=(*_SUPPORTS, "backups", "resume"),
    ),
    Harness(
        "workbuddy",
        "WorkBuddy AI",
        "buddy.store:WorkBuddy",
        places=("$WORKBUDDY_CONFIG_DIR", "$CODEBUDDY_CONFIG_DIR", "~/.workbuddy-ai"),
        evidence="reported",
        supports=(*_SUPPORTS, "archive"),
    ),
    Harness(
        "workbuddy-cn",
        "WorkBuddy (China)",
        "buddy.store:WorkBuddyChina",
        places=("$WORKBUDDY_CONFIG_DIR", "$CODEBUDDY_CONFIG_DIR", "~/.workbuddy", OLD_WINDOWS_USERS),
        evidence="reported",
        supports=(*_SUPPORTS, "archive"),
    ),
)
