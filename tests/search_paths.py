"""Making a search of a small store take the shortcuts of a large one."""

from _core.base import limits
from _core.engines.search import ripgrep


def shortcuts(patch, scanner):
    patch.setattr(limits, "SHORTCUT_BYTES", 0)
    patch.setattr("_core.base.workers.cores", lambda: 1)
    if scanner == "stdlib":
        patch.setattr(ripgrep, "program", lambda: None)
        patch.setattr("_core.containers.streams._PIECE", 523)
