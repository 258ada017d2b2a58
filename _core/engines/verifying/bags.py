"""BagIt bags (RFC 8493): a folder of payload files under data/, with manifests of their hashes."""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping

from ...base.errors import Refusal
from ...containers import archive_layout as layout
from ...containers import fs
from ...model.answer import Row
from ...model.evidence import sha256
from ..output_files import creating_folder, write_file
from .files import check_listed, file_row, unlisted

DECLARATION, MANIFEST, TAG_MANIFEST = "bagit.txt", "manifest-sha256.txt", "tagmanifest-sha256.txt"
PAYLOAD = "data"
_WHAT = "bundled file"


def is_bag(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in (DECLARATION, TAG_MANIFEST))


def refuse_taken(folder: str) -> None:
    with contextlib.suppress(OSError):
        if not os.path.islink(folder) and not os.listdir(folder):
            return
    if os.path.lexists(folder):
        raise Refusal(f"{folder} exists and is not an empty folder; choose a new one")


def write_bag(folder: str, files: Mapping[str, bytes]) -> None:
    """Write a bag, owner-only, and whole or not at all. The names need no escaping in a manifest."""
    payload = {f"{PAYLOAD}/{name}": content for name, content in files.items()}
    info = {
        "Bag-Software-Agent": "session-forensics",
        "Bagging-Date": time.strftime("%Y-%m-%d"),
        "Payload-Oxum": f"{sum(map(len, payload.values()))}.{len(payload)}",
    }
    tags = {
        DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "bag-info.txt": "".join(f"{label}: {value}\n" for label, value in info.items()).encode(),
        MANIFEST: _manifest(payload),
    }
    with creating_folder(folder) as unfinished:
        for name, content in {**payload, **tags, TAG_MANIFEST: _manifest(tags)}.items():
            write_file(os.path.join(unfinished, *name.split("/")), content)


def _manifest(files: Mapping[str, bytes]) -> bytes:
    return "".join(f"{sha256(content)}  {name}\n" for name, content in sorted(files.items())).encode()


def read(folder: str, name: str) -> bytes | None:
    """A file of the bag. None if it cannot be read, or if its name or a link leads out of the bag."""
    if (path := layout.inside(folder, name)) is None:
        return None
    try:
        with open(fs.open_regular(path), "rb") as stream:
            return stream.read()
    except OSError:
        return None


def check_bag(folder: str) -> Iterator[Row]:
    """Each file against its manifest. A payload file that the manifest lacks fails too."""
    listed: dict[str, str] = {}
    for manifest in (TAG_MANIFEST, MANIFEST):
        lines = (read(folder, manifest) or b"").decode("utf-8-sig", "replace")
        entries = re.findall(r"^([0-9A-Fa-f]{64})[ \t]+(.+?)\r?$", lines, re.MULTILINE)
        if not entries:
            yield file_row(_WHAT, manifest, None, ("missing", "it cannot be read, or lists no file"))
        for digest, name in entries:
            listed[name] = digest.lower()
    yield from (check_listed(_WHAT, folder, name, digest) for name, digest in listed.items())
    yield from unlisted(_WHAT, folder, PAYLOAD, listed)
