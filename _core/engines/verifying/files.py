"""Checking files against the hashes in a manifest: an archive's, a recovery's or a bundle's."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterator
from typing import Any

from ...base.errors import Refusal, reason
from ...base.progress import Progress
from ...containers import archive_layout as layout
from ...containers import fs
from ...containers.archive_layout import MANIFEST
from ...containers.streams import open_stream
from ...model.answer import Row
from ...model.evidence import Problem
from ..preserving.locks import locked
from ..preserving.manifest import Entry, Manifest, file_hash

_WAIT = 120
_CLUTTER = (".DS_Store", "Thumbs.db", "desktop.ini")
_Outcome = tuple[str, str | None]
_HOLDS: _Outcome = ("holds", None)


def file_row(what: str, at: str, path: str | None, outcome: _Outcome, ref: Any = None) -> Row:
    status, detail = outcome
    return {
        "ref": ref if isinstance(ref, str) else None,
        "status": status,
        "what": what,
        "at": at,
        "detail": detail,
        "checked": ["bytes"] if status == "holds" else [],
        "unchecked": [],
        "found_in": None if status == "missing" else path,
        "cite": None,
    }


def check_archive(archive: str) -> tuple[list[Row], list[Problem]]:
    with locked(os.path.join(archive, layout.LOCK), _WAIT, shared=True):
        try:
            manifest = Manifest(archive).load()
        except layout.DamagedManifest as damage:
            return [file_row("manifest", MANIFEST, os.path.join(archive, MANIFEST), ("changed", damage.why))], []
        if not manifest.files:
            raise Refusal(f"{archive} holds no file, so there is nothing to verify; preserve.py {archive} fills it")
        rows = []
        with Progress("verifying", len(manifest.files)) as progress:
            for name, entry in manifest.files.items():
                rows.append(_kept_file(archive, name, entry))
                progress.advance()
        rows += _strays(manifest)
    gaps = (gap for mirror in manifest.mirrors.values() for gap in mirror.unkept)
    return rows, [Problem(archive, f"when it was last preserved, {gap}") for gap in gaps]


def _kept_file(archive: str, name: str, entry: Entry) -> Row:
    """A run that was killed just after its commit leaves the file in incoming/."""
    path, waiting = (layout.inside(archive, prefix + name + fs.KEPT) for prefix in ("", layout.INCOMING + "/"))
    outcome = _compare(path, entry.stored_sha256)
    if outcome != _HOLDS and _compare(waiting, entry.stored_sha256) == _HOLDS:
        path, outcome = waiting, ("holds", "a run was interrupted; the next one moves this file into place")
    if path and outcome[0] == "holds" and _content_hash(path) != entry.sha256:
        outcome = ("changed", "its content does not have the manifest's hash")
    return file_row("archived file", name + fs.KEPT, path, outcome)


def _content_hash(path: str) -> str:
    digest = hashlib.sha256()
    try:
        with open_stream(path, [], unpack=False) as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
    except OSError as error:
        raise Refusal(f"cannot read {path}: {reason(error)}") from None
    return digest.hexdigest()


def _compare(path: str | None, expected: Any) -> _Outcome:
    if path is None:
        return "changed", "its name, or a link, leads out of the folder, so it was not read"
    try:
        if file_hash(path) == expected:
            return _HOLDS
        cause = ", because its line ends were changed to CRLF" if _line_ends_differ(path, expected) else ""
        return "changed", f"it does not have the manifest's hash{cause}"
    except OSError as error:
        return "missing", reason(error)


def _line_ends_differ(path: str, expected: Any) -> bool:
    """An editor, or git on Windows, can turn each LF into CRLF."""
    digest = hashlib.sha256()
    with open(fs.open_regular(path), "rb") as stream:
        while piece := stream.readline(1 << 20):
            digest.update(piece.replace(b"\r\n", b"\n"))
    return bool(digest.hexdigest() == expected)


def check_listed(what: str, folder: str, name: str, expected: str) -> Row:
    path = layout.inside(folder, name)
    return file_row(what, name, path, _compare(path, expected))


def _strays(manifest: Manifest) -> Iterator[Row]:
    """Files that the manifest does not vouch for would be read as history all the same."""
    known = {name + fs.KEPT for name in (*manifest.files, *manifest.discard)}
    for top in (layout.CURRENT, layout.EARLIER):
        yield from unlisted("archived file", manifest.archive, top, known)


def unlisted(what: str, root: str, top: str, known: Collection[str]) -> Iterator[Row]:
    """The files and links under one of a root's folders that its manifest does not name."""
    for folder, folders, files in os.walk(os.path.join(root, top)):
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        for path in (os.path.join(folder, file) for file in (*files, *links) if file not in _CLUTTER):
            if (name := os.path.relpath(path, root).replace(os.sep, "/")) not in known:
                yield file_row(what, name, path, ("changed", "it is not in the manifest"))


def check_recovered(manifest: Row, folder: str) -> Iterator[Row]:
    """The files beside a recovery's manifest."""
    with contextlib.suppress(TypeError):
        for position, file in enumerate(manifest.get("files", ())):
            entry = file if isinstance(file, dict) else {}
            path = layout.inside(folder, entry.get("destination"))
            outcome = _compare(path, entry.get("sha256"))
            yield file_row(
                "recovered file", f"files[{position}] {entry.get('destination')}", path, outcome, entry.get("ref")
            )
