"""Qoder and its China edition. The format is described in references/formats/qoder.md."""

from ...model.stores import Harness

APP_DATA = ("~/Library/Application Support", "~/.config", "~/AppData/Roaming", "$XDG_CONFIG_HOME", "$APPDATA")
_SUPPORTS = ("titles", "archive", "subagents", "forks", "usage", "files", "resume")


def _editor(folder: str, plugin_root: str) -> tuple[str, ...]:
    own = (f"{base}/{folder}/SharedClientCache/{part}" for base in APP_DATA for part in ("cli", "cache/db/local.db"))
    return (*own, f"~/{plugin_root}/shared_client/cache/db/local.db")


HARNESSES = (
    Harness(
        "qoder",
        "Qoder",
        "qoder.store:Qoder",
        places=("$QODER_CONFIG_DIR", "~/.qoder", "~/.qoderwork", *_editor("Qoder", ".qoder")),
        evidence="reported",
        supports=_SUPPORTS,
    ),
    Harness(
        "qoder-cn",
        "Qoder CN",
        "qoder.store:Qoder",
        places=("$QODERCN_CONFIG_DIR", "~/.qoder-cn", *_editor("QoderCN", ".qoder-cn")),
        evidence="reported",
        supports=_SUPPORTS,
    ),
)
