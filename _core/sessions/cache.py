"""The files that keep digests between runs. They are only a shortcut: any doubt about an entry or a file is a miss.

Each store has one file, which is replaced whole, so it never holds a part of a session that its other parts lack.
It is a run of blocks, each with its length and checksum: whose file it is, and then the name and entries of each part.
"""

import contextlib
import marshal
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, BinaryIO, Literal

from ..base.paths import own_folder
from ..containers import fs
from ..model.stores import Session
from .stamps import code_version

Part = Literal["root", "misfiled", "outline", "ending", "prompts", "requests", "event_ids"]
"""root       the id of the first record or prompt, by which forks are found
misfiled   the records that belong to other sessions; it is stored with the root, since every question needs both
outline    the summary
ending     the summary, and the ending with the last exchange
prompts    the summary, and each prompt and title
requests   the summary, and each model request's tokens
event_ids  the summary, and the ids by which a fork's copies are told from its own events
"""
ROOT = "root"
"""The part that is stored with every other, so it lists the sessions that a file holds."""
SUFFIX = ".digests"

_BLOCK_ENTRIES = 250
_UNFINISHED = ".digests-unfinished"
_OLD_FILES = ("summaries.cache", "endings.cache", "trails.cache", "prompts-to-find.cache")
_DAMAGE = (OSError, ValueError, EOFError, TypeError, OverflowError, MemoryError)

Place = tuple[str, str]
"""A harness's name, and a store's root."""
Owners = dict[str, tuple[str, list[int]]]
"""For each session whose records a transcript holds, by id: that transcript's path, and their offsets."""
Entries = dict[str, tuple[bytes, Any]]
"""By ref, a stamp and a value."""


def cache_folder() -> str:
    """The user's cache folder for this toolkit. It may not exist yet."""
    windows = os.environ.get("LOCALAPPDATA", "~/AppData/Local")
    return own_folder("XDG_CACHE_HOME", "~/.cache", "~/Library/Caches", windows)


class Cache:
    """Parts of digests, as plain values. They hold titles and prompts, so the folder and the files are owner-only."""

    def __init__(self, stamps: Mapping[Session, bytes | None]) -> None:
        """`stamps` has every session that was found. One whose stamp is None is neither read nor stored."""
        self._folder = cache_folder()
        self._stamps = {
            place: {session.ref: stamps[session] for session in sessions}
            for place, sessions in _by_place(stamps).items()
        }

    def sweep(self, searched: Iterable[Place]) -> dict[str, Any]:
        """Delete what is held of vanished and changed sessions, and give the ROOT part of the others, by ref.

        `searched` has each place that this run looked at. The file of any other is deleted only if the store is gone.
        """
        roots: dict[str, Any] = {}
        ours = {_file_name(place): place for place in self._stamps}
        emptied = set(searched) - self._stamps.keys()
        for name in fs.listing(self._folder, []).files:
            path = os.path.join(self._folder, name)
            if place := ours.get(name):
                held = self._load(place, ROOT)
                current = self._values(place, held)
                roots |= current
                if not current or len(current) < len(held) and not self._rewrite(place, {}):
                    _remove(path)
            elif _is_left_over(path, emptied):
                _remove(path)
        return roots

    def get(self, part: str, sessions: Sequence[Session]) -> dict[str, Any]:
        """What is held of one part of these sessions, and of others in their stores, by ref."""
        values: dict[str, Any] = {}
        for place in _by_place(sessions).keys() & self._stamps.keys():
            values |= self._values(place, self._load(place, part))
        return values

    def put(self, digests: Mapping[Session, Mapping[str, Any]]) -> None:
        """Store some parts of each session."""
        for place, sessions in _by_place(digests).items():
            added: dict[str, Entries] = {}
            for session in sessions:
                if stamp := self._stamps.get(place, {}).get(session.ref):
                    for part, value in digests[session].items():
                        added.setdefault(part, {})[session.ref] = stamp, value
            if added:
                self._rewrite(place, added)

    def _current(self, place: Place, entries: Entries) -> Entries:
        stamp_of = self._stamps[place].get
        return {ref: entry for ref, entry in entries.items() if entry[0] == stamp_of(ref)}

    def _values(self, place: Place, entries: Entries) -> dict[str, Any]:
        stamp_of = self._stamps[place].get
        return {ref: value for ref, (stamp, value) in entries.items() if stamp == stamp_of(ref)}

    def _load(self, place: Place, part: str) -> Entries:
        return next((entries for _, entries in self._parts(place, part)), {})

    def _parts(self, place: Place, only: str | None = None) -> Iterator[tuple[str, Entries]]:
        """The parts in a store's file, as far as it is whole. It has none if other code wrote it."""
        path = os.path.join(self._folder, _file_name(place))
        with contextlib.suppress(*_DAMAGE), open(fs.open_regular(path), "rb") as file:
            ours = _read_block(file) == (place, code_version(place[0]))
            while ours:
                part, blocks = _read_block(file)
                if only is None or part == only:
                    yield part, dict(chain.from_iterable(_read_block(file) for _ in range(blocks)))
                else:
                    for _ in range(blocks):
                        file.seek(int.from_bytes(file.read(8)) + 4, os.SEEK_CUR)

    def _rewrite(self, place: Place, added: dict[str, Entries]) -> bool:
        """Replace a store's file by one with its current entries and these. Gives whether that could be done."""
        path = os.path.join(self._folder, _file_name(place))
        temporary = os.path.join(self._folder, os.urandom(8).hex() + _UNFINISHED)
        try:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                _write_block(file, (place, code_version(place[0])))
                for part, entries in self._merged(place, added):
                    _write_part(file, part, entries)
            os.replace(temporary, path)
        except _DAMAGE:
            return False
        finally:
            _remove(temporary)
        return True

    def _merged(self, place: Place, added: dict[str, Entries]) -> Iterator[tuple[str, Entries]]:
        """One part at a time, so that a large file is never all in memory."""
        left = dict(added)
        for part, entries in self._parts(place):
            yield part, self._current(place, entries) | left.pop(part, {})
        yield from left.items()


def _by_place(sessions: Iterable[Session]) -> dict[Place, list[Session]]:
    groups: dict[Place, list[Session]] = {}
    for store, members in groupby(sessions, attrgetter("store")):
        groups.setdefault((store.harness.name, store.root), []).extend(members)
    return groups


def _file_name(place: Place) -> str:
    harness, root = place
    return f"{harness}-{zlib.crc32(root.encode('utf-8', 'surrogatepass')):08x}{SUFFIX}"


def _is_left_over(path: str, emptied: set[Place]) -> bool:
    """Whether a file is an earlier release's, a killed run's, or that of a store which no longer holds sessions."""
    if not path.endswith(SUFFIX):
        return path.endswith(_UNFINISHED) or os.path.basename(path).startswith(_OLD_FILES)
    with contextlib.suppress(*_DAMAGE), open(fs.open_regular(path), "rb") as file:
        (harness, root), _ = _read_block(file)
        return (harness, root) in emptied or not fs.exists(root)
    return True


def _read_block(file: BinaryIO) -> Any:
    length, checksum = int.from_bytes(file.read(8)), file.read(4)
    body = file.read(min(length, os.fstat(file.fileno()).st_size))
    if zlib.crc32(body).to_bytes(4) != checksum:
        raise ValueError("the block is damaged")
    return marshal.loads(body)


def _write_part(file: BinaryIO, part: str, entries: Entries) -> None:
    """In several blocks, so that neither writing nor reading holds a second copy of it all."""
    items, starts = list(entries.items()), range(0, len(entries), _BLOCK_ENTRIES)
    _write_block(file, (part, len(starts)))
    for start in starts:
        _write_block(file, items[start : start + _BLOCK_ENTRIES])


def _write_block(file: BinaryIO, value: Any) -> None:
    body = marshal.dumps(value)
    file.writelines((len(body).to_bytes(8), zlib.crc32(body).to_bytes(4), body))


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
