"""Writing files for the user: never inside a store, owner-only, and whole or not at all."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from ..base import paths
from ..base.errors import Refusal, reason
from ..model.scope import Scope
from ..model.stores import Store
from ..sessions.discovery import Discovery

UNFINISHED = ".unfinished-"
"""How the name of a file that is still being written begins. Only a kill leaves one behind."""


def refuse_inside_stores(target: str, stores: Iterable[Store]) -> None:
    """Refuse a file or folder in one of these stores, or in any of the user's own, in scope or not."""
    if store := store_holding(target, stores):
        raise Refusal(
            f"{target} is inside the {store.harness.name} store {store.root}, and stores are never written to; "
            "choose another place"
        )


def store_holding(path: str, stores: Iterable[Store]) -> Store | None:
    every = (*stores, *_StoresOnly(Scope()).stores)
    return next((s for s in every if paths.really_within(path, s.root) or _beside_database(path, s.root)), None)


class _StoresOnly(Discovery):
    """Finds the default stores without listing their sessions, and without failing on a broken registry."""

    def _add_named(self) -> None:
        with contextlib.suppress(Refusal):
            super()._add_named()

    def _list(self, store: Store) -> None:
        return


def _beside_database(target: str, root: str) -> bool:
    """A store that is one file also owns the -wal, -shm and -journal names beside it."""
    return os.path.realpath(target).startswith(os.path.realpath(root) + "-") and os.path.isfile(root)


def make_folders(folder: str) -> None:
    """Create a folder and its missing parents, each owner-only."""
    missing = []
    folder = os.path.abspath(folder)
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        missing.append(folder)
        folder = os.path.dirname(folder)
    for path in reversed(missing):
        os.makedirs(path, 0o700, exist_ok=True)


def write_file(path: str, content: bytes | Iterable[bytes], *, replace: bool = False) -> None:
    """Write a whole file, as `creating` does."""
    with creating(path, replace=replace) as stream:
        stream.writelines([content] if isinstance(content, bytes) else content)


@contextlib.contextmanager
def creating(path: str, *, replace: bool = False) -> Iterator[BinaryIO]:
    """A stream to an owner-only file that takes its name only when the block ends well. Missing folders are made.

    Without `replace`, anything that has the name is left alone, even if it appears meanwhile. With it, a symbolic link
    is replaced and not followed. A failure is a Refusal.
    """
    temporary = None
    try:
        if not replace and os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "it exists")
        folder = os.path.dirname(os.path.abspath(path))
        make_folders(folder)
        descriptor, temporary = tempfile.mkstemp(prefix=UNFINISHED, dir=folder)
        with open(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        (os.replace if replace else _name_if_free)(temporary, path)
    except FileExistsError:
        raise Refusal(f"{path} exists and is not overwritten; move it, or choose another name") from None
    except OSError as error:
        raise Refusal(f"cannot write {path}: {reason(error)}; put that right, or choose another place") from None
    finally:
        if temporary:
            with contextlib.suppress(OSError):
                os.unlink(temporary)


def _name_if_free(temporary: str, path: str) -> None:
    """A hard link fails if the name is taken, where a rename would replace. FAT and some shares have no links."""
    try:
        os.link(temporary, path)
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "it exists") from None
        os.rename(temporary, path)
