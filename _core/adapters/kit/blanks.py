"""Transcripts of no bytes, which some harnesses leave at a resume, and any can after a crash or on a full disk."""

import stat

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Session

_EMPTY_WHEN_ARCHIVED = 32


def is_blank(session: Session) -> bool:
    """Such a transcript counts as gone, so that whatever else survives of its session is read."""
    path = session.path
    status = fs.status_in(session, path)
    if status is None or status.st_size > _EMPTY_WHEN_ARCHIVED or not stat.S_ISREG(status.st_mode):
        return False
    return not status.st_size or fs.stored(path) != path and not any(Reader().lines(fs.stored(path)))
