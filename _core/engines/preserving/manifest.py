"""The whole manifest: a head, one line for each file, and a last line that holds the hash of the others."""

import codecs
import hashlib
import json
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from ...base.errors import reason
from ...base.times import iso
from ...containers import fs
from ...containers.archive_layout import FORMAT, MANIFEST, VERSION, DamagedManifest, Mirror, is_plain, parse_head
from ..output_files import write_file


class Entry(NamedTuple):
    """One kept file. `sha256` and `size` are of its content, and the `stored_` ones of the compressed file."""

    sha256: str
    size: int
    stored_sha256: str
    stored_size: int
    crc32: int
    source_state: list[int] = []
    """The source's size and times when it was copied."""
    settled: bool = False
    """Whether the source was old enough then that it cannot have changed again within the same clock tick."""


class Manifest:
    def __init__(self, archive: str) -> None:
        self.archive = archive
        self.path = os.path.join(archive, MANIFEST)
        self.mirrors: dict[tuple[str, str], Mirror] = {}
        self.files: dict[str, Entry] = {}
        """By name: the path in the archive, with forward slashes and without the suffix of kept files."""
        self.discard: list[str] = []
        """Names that are no longer needed, and that a killed run may not have removed."""

    def load(self) -> "Manifest":
        try:
            with open(fs.open_regular(self.path), "rb") as stream:
                lines = stream.readlines() or [b""]
        except OSError as error:
            raise DamagedManifest(self.archive, reason(error)) from None
        head, mirrors = parse_head(self.archive, lines[0])
        if lines[-1] != _seal(lines[:-1]):
            resaved = lines[0].startswith(codecs.BOM_UTF8) or lines[0].endswith(b"\r\n")
            cause = ", because it was saved again with a byte order mark or CRLF line ends" if resaved else ""
            raise DamagedManifest(self.archive, f"it does not match the hash on its last line{cause}")
        try:
            for data in map(json.loads, lines[1:-1]):
                self.files[data["name"]] = Entry(**{key: data[key] for key in Entry._fields if key in data})
            self.discard = list(head.get("discard", ()))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise DamagedManifest(self.archive, "a line does not describe a file") from None
        if not all(map(is_plain, (*self.files, *self.discard))):
            raise DamagedManifest(self.archive, "it names a file outside the archive")
        for mirror in mirrors:
            self.put(mirror)
        return self

    def put(self, mirror: Mirror) -> None:
        self.mirrors[mirror.harness, mirror.root] = mirror

    def save(self) -> None:
        lines = [json.dumps(data, separators=(",", ":")).encode() + b"\n" for data in self._objects()]
        write_file(self.path, [*lines, _seal(lines)], replace=True)

    def _objects(self) -> Iterator[dict[str, object]]:
        head = {"format": FORMAT, "version": VERSION, "written": iso(time.time()), "discard": self.discard}
        yield head | {"stores": [mirror._asdict() for mirror in self.mirrors.values()]}
        for name, entry in sorted(self.files.items()):
            yield {"name": name, **entry._asdict()}


def _seal(lines: list[bytes]) -> bytes:
    return b'{"sha256":"%s"}\n' % hashlib.sha256(b"".join(lines)).hexdigest().encode()


def file_hash(path: str) -> str:
    with open(fs.open_regular(path), "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
