"""The list of archives that are in the default scope."""

import os

from ..base.errors import Refusal, reason
from ..base.paths import own_folder
from ..containers import edited_json, fs
from ..model.evidence import Problem

VERSION = 1


def path() -> str:
    windows = os.environ.get("APPDATA", "~/AppData/Roaming")
    folder = own_folder("XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support", windows)
    return os.path.join(folder, "archives.json")


def registered(problems: list[Problem] | None = None) -> list[str]:
    """The folders of the registered archives. Having no registry is normal.

    Given `problems`, a registry that is out of reach is one of them, since there may be none.
    """
    try:
        data = edited_json.load(path())
    except (FileNotFoundError, NotADirectoryError):
        if problems is not None and (broken := fs.broken_link(path()) or fs.broken_link(os.path.dirname(path()))):
            problems.append(broken)
        return []
    except (OSError, ValueError) as error:
        if problems is not None and isinstance(error, OSError):
            problems.append(Problem(path(), f"cannot open the registry of archives: {reason(error)}"))
            return []
        raise _broken(reason(error)) from None
    if not isinstance(data, dict) or data.get("version") != VERSION:
        raise _broken(f"its version is not {VERSION}")
    entries = data.get("archives")
    folders = [isinstance(e, dict) and e.get("path") for e in entries] if isinstance(entries, list) else [None]
    usable = [folder for folder in folders if isinstance(folder, str) and folder and "\0" not in folder]
    if usable != folders:
        raise _broken('"archives" is not a list of objects with a "path"')
    return [os.path.abspath(os.path.join(os.path.dirname(path()), os.path.expanduser(folder))) for folder in usable]


def _broken(why: str) -> Refusal:
    return Refusal(
        f"the registry of archives {path()} cannot be used: {why}; mend it, or delete it and register each archive "
        "again with preserve.py ARCHIVE --register-only"
    )
