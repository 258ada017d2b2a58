"""The only way adapters look at the disk.

An archive keeps each file compressed, under its own name plus KEPT. These functions hide that suffix, so an adapter
reads an archive exactly as it reads a live store.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from itertools import filterfalse
from typing import NamedTuple

from ..base.errors import reason
from ..model.evidence import Problem
from ..model.stores import Session

SETTLE_NS = 2_000_000_000
"""A file this new could change again without its times changing, on a coarse file system."""

KEPT = ".kept.zst"

_OUT_OF_REACH = (errno.EACCES, errno.EPERM, errno.ELOOP, errno.EIO, errno.ESTALE)
_READING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_RECORD_FILES = (".jsonl", ".jsonl.zst", ".jsonl.zstd", ".json", ".db")
_MISNAMED = "it is named like a file of records, but is a folder"


class Listing(NamedTuple):
    """The names in one folder, sorted. Anything that is not a folder counts as a file; opening it tells the rest."""

    files: list[str]
    folders: list[str]


def listing(folder: str, problems: list[Problem]) -> Listing:
    """A folder's entries. One that is absent is empty; one that cannot be read is a problem too."""
    files, folders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    is_folder = entry.is_dir()
                except OSError as error:
                    problems.append(Problem(entry.path, f"cannot follow it: {reason(error)}"))
                    is_folder = False
                if is_folder:
                    folders.append(entry.name)
                    if entry.name.endswith(_RECORD_FILES):
                        problems.append(Problem(entry.path, _MISNAMED, gap=False, code="note"))
                else:
                    files.append(entry.name.removesuffix(KEPT))
                    if entry.is_symlink() and not entry.name.endswith(_RECORD_FILES):  # opening those reports it
                        problems += filter(None, [broken_link(entry.path)])
    except FileNotFoundError:
        problems += filter(None, [broken_link(folder)])
    except NotADirectoryError:
        pass
    except OSError as error:
        if not os.path.isfile(folder):  # Windows has more than one error for that
            problems.append(Problem(folder, f"cannot list it: {reason(error)}"))
    return Listing(sorted(files), sorted(folders))


def broken_link(path: str) -> Problem | None:
    """A link to nothing shows that something is meant to be there, as on a disk that is not plugged in."""
    try:
        target = os.readlink(path)
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        if os.path.lexists(path):
            return Problem(path, f"it links to {target}, which is not there; is its disk attached?", code="link")
    except (OSError, ValueError):
        pass
    return None


def walk(folder: str, problems: list[Problem], skips: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
    """Every file under a folder, but for the files and folders that it `skips`. A linked folder is entered once."""
    seen, pending = set(), [folder]
    while pending:
        current = pending.pop()
        found = listing(current, problems)
        if found.folders:
            real = os.path.realpath(current)
            if real in seen:
                continue
            seen.add(real)
        prefix = os.path.join(current, "")
        yield from filterfalse(skips, (prefix + name for name in found.files))
        pending += filterfalse(skips, (prefix + name for name in reversed(found.folders)))


def stored(path: str) -> str:
    """The name under which a file is really on disk."""
    return path + KEPT if not os.path.lexists(path) and os.path.lexists(path + KEPT) else path


def exists(path: str) -> bool:
    """False only if it is known to be absent. What is out of reach may be there, and opening it says why not."""
    return _may_be(path, stat.S_IFMT, follow=False) or _may_be(path + KEPT, stat.S_IFMT, follow=False)


def is_folder(path: str) -> bool:
    """Likewise true of what is out of reach, so that listing it says why."""
    return _may_be(path, stat.S_ISDIR, follow=True)


def _may_be(path: str, test: Callable[[int], object], *, follow: bool) -> bool:
    try:
        return bool(test(os.stat(path, follow_symlinks=follow).st_mode))
    except OSError as error:
        return error.errno in _OUT_OF_REACH
    except ValueError:
        return False


def status(path: str) -> os.stat_result | None:
    """A file's status, or None if it is absent or out of reach."""
    for suffix in ("", KEPT):
        try:
            return os.stat(path + suffix)
        except (OSError, ValueError):
            continue
    return None


def open_regular(path: str) -> int:
    """A read-only descriptor. A pipe or a device is refused without waiting on it."""
    descriptor = os.open(path, _READING)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError("not a regular file")
    return descriptor


def status_in(session: Session, path: str) -> os.stat_result | None:
    """The status of a session's file. The main transcript's is asked for often, so it stays as it first was."""
    if path != session.path:
        return status(path)
    session.known_status = found = session.known_status or status(path)
    return found
