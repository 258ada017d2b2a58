"""The settings that an organisation imposes, which outrank the user's."""

import os
import sys

from ...base import paths
from ...containers.reader import Reader
from .folders import is_named_by

_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}


def files(root: str, reader: Reader) -> list[str]:
    """Those that can hold for a root, the strongest first: the server's, then this machine's."""
    found = [os.path.join(root, "remote-settings.json")]
    is_local = paths.within(root, os.path.expanduser("~")) or is_named_by(root, "CLAUDE_CONFIG_DIR")
    if is_local and (folder := system_folder()):
        drop_ins = os.path.join(folder, "managed-settings.d")
        names = [name for name in reader.listing(drop_ins).files if name.endswith(".json") and name[0] != "."]
        found += (os.path.join(drop_ins, name) for name in sorted(names, reverse=True))
        found.append(os.path.join(folder, "managed-settings.json"))
    return found


def system_folder() -> str | None:
    """None if HOME is not the account's own, since a copy of a home need not come from this machine."""
    if sys.platform != "win32":
        import pwd

        try:
            own = pwd.getpwuid(os.getuid()).pw_dir
        except KeyError:
            return None
        if os.path.realpath(own) != os.path.realpath(os.path.expanduser("~")):
            return None
    return _FOLDERS.get(sys.platform, "/etc/claude-code")
