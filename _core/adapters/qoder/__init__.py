"""Qoder and its China edition. The format is described in references/formats/qoder.md."""

from ...model.stores import Harness

APP_DATA = ("~/Library/Application Support", "~/.config", "~/AppData/Roaming", "$XDG_CONFIG_HOME", "$APPDATA")
EDITOR_DATABASE = "SharedClientCache/cache/db/local.db"
_SUPPORTS = ("titles", "archive", "subagents", "forks", "usage", "files", "resume")


def _editor(folder: str) -> tuple[str, ...]:
    return tuple(f"{base}/{folder}/{part}" for base in APP_DATA for part in ("SharedClientCache/cli", EDITOR_DATABASE))


HARNESSES = (
    Harness(
        "qoder",
        "Qoder",
        "qoder.store:Qoder",
        places=("$QODER_CONFIG_DIR", "~/.qoder", "~/.qoderwork", *_editor("Qoder")),
        evidence="reported",
        supports=_SUPPORTS,
    ),
    Harness(
        "qoder-cn",
        "Qoder CN",
        "qoder.store:Qoder",
        places=("$QODERCN_CONFIG_DIR", "~/.qoder-cn", *_editor("QoderCN")),
        evidence="reported",
        supports=_SUPPORTS,
    ),
)
