"""Changing the list of archives that are in the default scope."""

import json
import os

from ...sessions.archive_registry import VERSION, path, registered
from ..output_files import make_folders, write_file
from .locks import locked


def set_registered(folder: str, wanted: bool) -> bool:
    """Add or remove an archive. Gives whether that changed anything."""
    make_folders(os.path.dirname(path()))
    with locked(path() + ".lock", wait=10):
        known = registered()
        others = [other for other in known if os.path.realpath(other) != os.path.realpath(folder)]
        if (others != known) == wanted:
            return False
        data = {"version": VERSION, "archives": [{"path": entry} for entry in others + [folder] * wanted]}
        write_file(path(), json.dumps(data, indent=2).encode() + b"\n", replace=True)
        return True
