"""An archive's folders, and the first line of its manifest: all that reading needs. Nothing in it is trusted."""

import contextlib
import json
import os
from typing import Any, NamedTuple

from ..base.errors import Refusal, reason
from ..model.stores import Harness, Store
from . import fs

FORMAT, VERSION = "session-forensics-archive", 1
MANIFEST, LOCK = "archive-manifest.jsonl", "archive.lock"
CURRENT, EARLIER, INCOMING = "current", "earlier", "incoming"


class Mirror(NamedTuple):
    """One store root in an archive: the latest state of a store, or an earlier generation of some of its sessions."""

    harness: str
    root: str
    """Relative to the archive, with forward slashes."""
    source: str
    """Where the store was. It serves only to tell that a store in scope is the same one."""
    sessions: list[str]
    """Their ids. A generation holds pieces of others too, and only these are read."""
    better: list[str] = []
    """Those of a generation whose title or project the latest state no longer knows."""
    rewritten: list[str] = []
    """The superseded files of a generation that has not been trimmed yet."""
    unkept: list[str] = []
    """What the last run could not copy."""
    live: dict[str, Any] = {}
    """The source's files as the last run saw them; see twins.py."""
    host: str = ""
    """`this_host` where it was last copied. Two machines can have a store at the same path."""
    copied: str | None = None
    """When a run last found something new in the source. In a manifest of 1.0.0, when that was written."""
    project: str | None = None
    """The one that the store lay in, for a harness whose sessions do not name theirs."""

    @property
    def is_generation(self) -> bool:
        return self.root.startswith(EARLIER + "/")

    def store(self, harness: Harness, archive: str) -> Store:
        label = os.path.basename(archive) + (f"@{self.root.split('/')[1]}" if self.is_generation else "")
        return Store(harness, os.path.join(archive, *self.root.split("/")), label, True, self.project)


def this_host() -> str:
    """Tells machines apart without naming them."""
    import hashlib
    import platform

    return hashlib.sha256(os.fsencode(platform.node())).hexdigest()[:12]


def is_archive(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, MANIFEST))


def archive_holding(path: str) -> str | None:
    while not is_archive(path):
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)
    return path


def is_plain(name: Any) -> bool:
    """Whether a name from a manifest is relative, and cannot climb out of its folder."""
    if not isinstance(name, str) or "\0" in name or os.name == "nt" and ("\\" in name or ":" in name):
        return False
    return {"", ".", ".."}.isdisjoint(name.split("/"))


def inside(folder: str, name: Any) -> str | None:
    """The path of a manifest's name; None if the name, or a link on the way, leads elsewhere."""
    if not is_plain(name):
        return None
    try:
        real = os.path.join(os.path.realpath(folder), *name.split("/"))
        return os.path.join(folder, *name.split("/")) if os.path.realpath(real) == real else None
    except ValueError:
        return None


def read_mirrors(archive: str) -> list[Mirror]:
    try:
        with open(fs.open_regular(os.path.join(archive, MANIFEST)), "rb") as stream:
            return parse_head(archive, stream.readline())[1]
    except OSError as error:
        raise DamagedManifest(archive, reason(error)) from None


def committed_but_waiting(archive: str) -> list[str]:
    """The files in incoming/ that the manifest vouches for, by name. There are none, unless a run was killed."""
    incoming = os.path.join(archive, INCOMING, "")
    paths = {path[len(incoming) :].replace(os.sep, "/"): path for path in fs.walk(incoming, [])}
    names = []
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        if paths:
            with open(fs.open_regular(os.path.join(archive, MANIFEST)), "rb") as stream:
                for entry in map(json.loads, stream.readlines()[1:-1]):
                    status = fs.status(paths[entry["name"]]) if entry["name"] in paths else None
                    if status and status.st_size == entry["stored_size"]:
                        names.append(entry["name"])
    return names


def parse_head(archive: str, line: bytes) -> tuple[dict[str, Any], list[Mirror]]:
    try:
        head = json.loads(line)
        if head["format"] != FORMAT:
            raise ValueError
        if head["version"] != VERSION:
            raise DamagedManifest(archive, f"its version is not {VERSION}, so a newer release may have written it")
        entries = ({"copied": head.get("written"), **entry} for entry in head["stores"])
        mirrors = [Mirror(**{key: entry[key] for key in Mirror._fields if key in entry}) for entry in entries]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise DamagedManifest(archive, "its first line does not describe an archive") from None
    if not all(_is_sound(archive, mirror) for mirror in mirrors):
        raise DamagedManifest(archive, "it describes a store wrongly, or one outside the archive")
    return head, mirrors


def _is_sound(archive: str, mirror: Mirror) -> bool:
    lists = (mirror.sessions, mirror.better, mirror.rewritten, mirror.unkept)
    return (
        all(isinstance(items, list) and all(isinstance(item, str) for item in items) for items in lists)
        and all(isinstance(text, str) for text in (mirror.harness, mirror.source, mirror.host, mirror.copied or ""))
        and isinstance(mirror.project, str | None)
        and inside(archive, mirror.root) is not None
        and mirror.root.startswith((CURRENT + "/", EARLIER + "/"))
    )


class DamagedManifest(Refusal):
    def __init__(self, archive: str, why: str) -> None:
        self.why = why
        super().__init__(
            f"{os.path.join(archive, MANIFEST)} cannot be used: {why}. Restore it from a backup; meanwhile each folder "
            f"under {os.path.join(archive, CURRENT)} can be read with --home"
        )


def earlier_states(path: str) -> list[str]:
    """The superseded states of an archive's file, the newest first, whether or not sessions are read from them."""
    archive = archive_holding(path)
    if archive is None or not path.startswith(current := os.path.join(archive, CURRENT, "")):
        return []
    generations = fs.listing(os.path.join(archive, EARLIER), []).folders
    states = (os.path.join(archive, EARLIER, number, path.removeprefix(current)) for number in reversed(generations))
    return list(filter(fs.exists, states))
