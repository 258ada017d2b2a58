"""Writing files for the user: never inside a store, owner-only, and whole or not at all."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import BinaryIO

from ..base import paths
from ..base.errors import Refusal, reason
from ..model.scope import Scope
from ..model.stores import Store
from ..sessions.discovery import Discovery

UNFINISHED = ".unfinished-"
"""How the name of a file that is still being written begins. Only a kill leaves one behind."""
_REPLACED = ".replaced"

Content = bytes | Iterable[bytes]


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
    for path in reversed(_missing(folder)):
        os.makedirs(path, 0o700, exist_ok=True)


def _missing(folder: str) -> list[str]:
    """The folder and its parents, as far up as they do not exist."""
    missing = []
    folder = os.path.abspath(folder)
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        missing.append(folder)
        folder = os.path.dirname(folder)
    return missing


def write_file(path: str, content: Content, *, replace: bool = False) -> None:
    write_files({path: content}, replace=replace)


def write_files(contents: Mapping[str, Content], *, replace: bool = False) -> None:
    """Write all of these files or none, as `creating` writes one. A content that is a generator is not held whole."""
    with _Batch(replace) as batch:
        for path, content in contents.items():
            with batch.staging(path) as stream:
                stream.writelines([content] if isinstance(content, bytes) else content)


@contextlib.contextmanager
def creating(path: str, *, replace: bool = False) -> Iterator[BinaryIO]:
    """A stream to an owner-only file that takes its name only when the block ends well. Missing folders are made.

    Without `replace`, anything that has the name is left alone, even if it appears meanwhile. With it, a symbolic link
    is replaced and not followed. A failure is a Refusal. After one, or after Ctrl-C, all is as it was before.
    """
    with _Batch(replace) as batch, batch.staging(path) as stream:
        yield stream


@contextlib.contextmanager
def creating_folder(folder: str) -> Iterator[str]:
    """A hidden folder to fill, which becomes `folder` only when the block ends well. That must be absent or empty."""
    with _refusing(folder), contextlib.ExitStack() as undo:
        parent = _folder_for(folder, undo)
        unfinished = tempfile.mkdtemp(prefix=UNFINISHED, dir=parent)
        undo.callback(shutil.rmtree, unfinished, ignore_errors=True)
        yield unfinished
        with contextlib.suppress(FileNotFoundError):
            os.rmdir(folder)
        os.rename(unfinished, folder)
        undo.pop_all()


class _Batch:
    """Files that are written under hidden names, and get their own together at the end."""

    def __init__(self, replace: bool) -> None:
        self._replace = replace
        self._staged: dict[str, str] = {}
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> "_Batch":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._undo:
            if failure is None:
                self._name_all()

    @contextlib.contextmanager
    def staging(self, path: str) -> Iterator[BinaryIO]:
        with _refusing(path):
            if os.path.lexists(path) and (not self._replace or os.path.isdir(path) and not os.path.islink(path)):
                raise FileExistsError(errno.EEXIST, "it exists")
            descriptor, self._staged[path] = tempfile.mkstemp(prefix=UNFINISHED, dir=_folder_for(path, self._undo))
            self._undo.callback(_try, os.unlink, self._staged[path])
            with open(descriptor, "wb") as stream:
                yield stream
                stream.flush()
                os.fsync(descriptor)

    def _name_all(self) -> None:
        for path, temporary in self._staged.items():
            with _refusing(path):
                self._name(path, temporary)
        self._undo.pop_all()
        for temporary in self._staged.values():
            _try(os.unlink, temporary)
            _try(os.unlink, temporary + _REPLACED)

    def _name(self, path: str, temporary: str) -> None:
        if not self._replace or not os.path.lexists(path):
            self._undo.callback(_remove_if_same, path, os.stat(temporary))
        elif len(self._staged) > 1:  # a file alone is replaced in one step, so that its name is never missing
            self._undo.callback(_try, os.replace, temporary + _REPLACED, path)
            os.rename(path, temporary + _REPLACED)
        (os.replace if self._replace else _name_if_free)(temporary, path)


def _folder_for(path: str, undo: contextlib.ExitStack) -> str:
    folder = os.path.dirname(os.path.abspath(path))
    for new in reversed(_missing(folder)):
        undo.callback(_try, os.rmdir, new)
    make_folders(folder)
    return folder


@contextlib.contextmanager
def _refusing(path: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise Refusal(f"{path} exists and is not overwritten; move it, or choose another name") from None
    except OSError as error:
        raise Refusal(f"cannot write {path}: {reason(error)}; put that right, or choose another place") from None


def _try(step: Callable[..., object], *paths: str) -> None:
    with contextlib.suppress(OSError):
        step(*paths)


def _remove_if_same(path: str, ours: os.stat_result) -> None:
    with contextlib.suppress(OSError):
        if os.path.samestat(os.lstat(path), ours):
            os.unlink(path)


def _name_if_free(temporary: str, path: str) -> None:
    """A hard link fails if the name is taken, where a rename would replace. FAT and some shares have no links."""
    try:
        os.link(temporary, path)
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "it exists") from None
        os.rename(temporary, path)
