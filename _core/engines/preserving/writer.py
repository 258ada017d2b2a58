"""Changing an archive so that a kill at any point loses nothing.

New files wait in incoming/. Replacing the manifest commits them; only then are they renamed into place. Whoever opens
the archive next moves in the waiting files that the manifest vouches for, and deletes the rest.
"""

import contextlib
import hashlib
import importlib
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from ...base.errors import Refusal, install_hint
from ...containers import archive_layout as layout
from ...containers import fs
from ..output_files import UNFINISHED, creating, make_folders
from .locks import locked
from .manifest import Entry, Manifest, file_hash

if TYPE_CHECKING:
    from zstandard import ZstdCompressor

_CHUNK = 1 << 20
_LEVEL = 6
_COMMIT_EVERY = 20  # seconds: how much of a long first run a kill can cost


@contextlib.contextmanager
def writing(archive: str, wait: float) -> Iterator["Writer"]:
    """Lock an archive, making it if need be, and finish what a killed run left."""
    refuse_unusable(archive)
    import zstandard

    make_folders(archive)
    with locked(os.path.join(archive, layout.LOCK), wait):
        with contextlib.suppress(OSError):  # FAT and some shares have no modes
            os.chmod(archive, 0o700)
        manifest = Manifest(archive)
        if layout.is_archive(archive):
            manifest.load()
        else:
            manifest.save()
        writer = Writer(manifest, zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True))
        writer.recover()
        try:
            yield writer
        except BaseException:
            with contextlib.suppress(Refusal, OSError):  # give a full disk its room back
                Writer(Manifest(archive).load(), writer.compressor).recover()
            raise


def refuse_unusable(archive: str) -> None:
    try:
        importlib.import_module("zstandard")
    except ImportError:
        raise Refusal(install_hint("zstandard")) from None
    if broken := fs.broken_link(archive):
        raise Refusal(f"{archive}: {broken.problem}")
    if os.path.lexists(archive) and not _is_usable(archive):
        raise Refusal(f"{archive} is neither an archive nor an empty folder; choose a new folder")


def _is_usable(folder: str) -> bool:
    if not os.path.isdir(folder):
        return False
    others = [name for name in os.listdir(folder) if name != layout.LOCK and not name.startswith(UNFINISHED)]
    return not others or layout.is_archive(folder)


class Writer:
    def __init__(self, manifest: Manifest, compressor: "ZstdCompressor") -> None:
        self.manifest, self.compressor = manifest, compressor
        self.archive = manifest.archive
        self._accepted: dict[str, Entry] = {}
        self._committed = time.monotonic()

    def kept(self, name: str) -> str:
        return self._place(name + fs.KEPT)

    def waiting(self, name: str) -> str:
        return self.kept(f"{layout.INCOMING}/{name}")

    def _place(self, name: str) -> str:
        if path := layout.inside(self.archive, name):
            return path
        raise Refusal(f"{name} would lead out of {self.archive}; remove the link on the way to it")

    def stage(self, name: str, stream: BinaryIO, modified: int, beginning: int = 0) -> tuple[Entry, str]:
        """Compress a stream into incoming/. Gives its entry, and the hash of its first `beginning` bytes.

        The file takes the source's time, which is all the time that some sessions have. A failed read is an OSError.
        """
        whole, start, stored = hashlib.sha256(), hashlib.sha256(), hashlib.sha256()
        size = checksum = 0
        packer, failure, target = self.compressor.compressobj(), None, self.waiting(name)
        with creating(target, replace=True) as out:
            while True:
                try:
                    chunk = stream.read(_CHUNK)
                except OSError as error:
                    chunk, failure = b"", error
                whole.update(chunk)
                start.update(chunk[: max(beginning - size, 0)])
                size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
                packed = packer.compress(chunk) if chunk else packer.flush()
                stored.update(packed)
                out.write(packed)
                if not chunk:
                    break
        if failure:
            raise failure
        os.utime(target, ns=(modified, modified))
        return Entry(whole.hexdigest(), size, stored.hexdigest(), os.path.getsize(target), checksum), start.hexdigest()

    def stage_kept(self, name: str, original: str) -> None:
        """Put a file that is already kept into incoming/ under another name, without using space if possible."""
        source, target = self.kept(original), self.waiting(name)
        make_folders(os.path.dirname(target))
        try:
            os.link(source, target)
        except OSError:
            with open(fs.open_regular(source), "rb") as stream, creating(target, replace=True) as out:
                shutil.copyfileobj(stream, out)
            shutil.copystat(source, target)

    def accept(self, name: str, entry: Entry) -> None:
        """Make a staged file part of the next commit."""
        self._accepted[name] = entry

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed > _COMMIT_EVERY:
            self.commit()

    def commit(self) -> None:
        self.manifest.files.update(self._accepted)
        self.manifest.discard = [name for name in self.manifest.discard if name not in self.manifest.files]
        self.manifest.save()
        for name in self._accepted:
            self._move_in(name)
        self._accepted.clear()
        self._discard()
        self._committed = time.monotonic()

    def recover(self) -> None:
        """Move in what was committed, and clear away the rest."""
        incoming = self._place(layout.INCOMING)
        for folder, _, files in os.walk(incoming):
            for path in (os.path.join(folder, file) for file in files):
                name = os.path.relpath(path, incoming).replace(os.sep, "/").removesuffix(fs.KEPT)
                if (entry := self.manifest.files.get(name)) and entry.stored_sha256 == file_hash(path):
                    self._move_in(name)
        shutil.rmtree(incoming, ignore_errors=True)
        self._discard()
        for name in os.listdir(self.archive):
            if name.startswith(UNFINISHED):
                os.unlink(os.path.join(self.archive, name))

    def _move_in(self, name: str) -> None:
        target = self.kept(name)
        make_folders(os.path.dirname(target))
        os.replace(self.waiting(name), target)

    def _discard(self) -> None:
        for name in self.manifest.discard:
            if name.startswith(layout.EARLIER + "/") and name not in self.manifest.files:
                with contextlib.suppress(OSError):
                    os.unlink(self.kept(name))
                    os.removedirs(os.path.dirname(self.kept(name)))
        self.manifest.discard = []
