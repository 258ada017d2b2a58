"""A session's own files out of an archive, laid out as its harness keeps them. The person copies them back."""

import copy
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...adapters import adapter_of
from ...base.errors import Refusal, reason
from ...base.times import iso
from ...containers import fs
from ...containers.reader import Reader
from ...containers.streams import open_stream
from ...model.answer import Row
from ...model.evidence import Problem
from ...model.stores import Session, Store
from ...sessions.discovery import Discovery
from ...sessions.stored_records import SharedFiles, format_of, own_files
from .. import output_files
from ..recovery import manifest
from ..recovery.destinations import MANIFEST
from ..reopen import command_line

_CHUNK = 1 << 20


class Restoring(NamedTuple):
    session: Session
    """The archive's copy."""
    place: str
    """Where the store lies in a home, with forward slashes. The files have the same place in the output folder."""
    root: str
    """The live store that they belong in."""

    def name(self, path: str) -> str:
        return os.path.relpath(path.removesuffix(fs.KEPT), self.session.store.root).replace(os.sep, "/")

    def copy_back(self, out: str, *, windows: bool = sys.platform == "win32") -> str:
        """A command that overwrites nothing. The files are dated now, so that the next sweep leaves them."""
        source = os.path.join(out, *self.place.split("/"))
        if windows:
            return command_line(["robocopy", source, self.root, "/E", "/XC", "/XN", "/XO"], {}, None, windows=True)
        steps = (["mkdir", "-p", self.root], ["cp", "-Rn", f"{source}/.", self.root])
        return " && ".join(command_line(step, {}, None, windows=False) for step in steps)

    def put_back(self) -> Session:
        """The session as it will be found afterwards."""
        session = copy.copy(self.session)
        session.store, session.archived = Store(session.store.harness, self.root), False
        session.path = os.path.join(self.root, *self.name(self.session.path).split("/"))
        return session


def restoring(session: Session, found: Discovery) -> Restoring:
    """Refuses a session whose files cannot be put back."""
    harness = session.store.harness
    kept = next((each for each in (session, *session.copies) if each.store.archive and not each.gone), None)
    if kept is None:
        state = "no archive in scope holds its transcript" if session.gone else f"it is still in {session.store.root}"
        raise Refusal(f"there is nothing to put back of {session.ref}: {state}")
    if format_of(kept.path) == "database":
        raise Refusal(
            f"{harness.product} keeps {session.ref} as rows of a database, which cannot be put back by copying files; "
            "handoff.py gives a digest to continue from"
        )
    places = [place[2:] for place in harness.places if place.startswith("~/")]
    spelled = kept.store.root.replace(os.sep, "/")
    place = next((place for place in places if fnmatchcase(spelled, f"*/{place}")), None)
    place = "/".join(spelled.split("/")[-place.count("/") - 1 :]) if place else next(iter(places), harness.name)
    source = found.mirrors[kept.store].mirror.source if kept.store in found.mirrors else ""
    root = source if os.path.isabs(source) and os.path.isdir(source) else os.path.expanduser(f"~/{place}")
    return Restoring(kept, place, os.path.normpath(root))


def planned_files(way: Restoring, problems: list[Problem]) -> list[Row]:
    """Indexes and logs are left out: the live store has newer ones."""
    session, rows = way.session, []
    reader = Reader(adapter_of(session.store.harness).tables)
    for path in sorted(filter(fs.exists, own_files(session, reader, SharedFiles()[session.store]))):
        name = way.name(path)
        if name.startswith("../") or os.path.isdir(path):
            continue
        digest, size = hashlib.sha256(), 0
        for chunk in _content(path):
            digest.update(chunk)
            size += len(chunk)
        rows.append(
            {
                "ref": session.ref,
                "path": os.path.join(way.root, *name.split("/")),
                "sha256": digest.hexdigest(),
                "size": size,
                "fidelity": "exact",
                "destination": f"{way.place}/{name}",
                "source": fs.stored(path),
            }
        )
    problems += reader.problems
    return rows


def digest_of(rows: list[Row], out: str) -> str:
    listed = [os.path.realpath(out), *([row["destination"], row["sha256"]] for row in rows)]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:16]


def check_folder(out: str, found: Discovery) -> None:
    output_files.refuse_inside_stores(out, found.stores)
    if os.path.lexists(out) and (not os.path.isdir(out) or os.listdir(out)):
        raise Refusal(f"{out} exists, and nothing is overwritten or added to; choose a new folder for --out")


def write(rows: list[Row], out: str) -> str:
    """All of the files or none. Gives the path of the manifest, which verify.py can check."""
    head = {"format": manifest.FORMAT, "version": manifest.VERSION, "plan": digest_of(rows, out)}
    with output_files.creating_folder(out) as folder:
        for row in rows:
            output_files.write_file(os.path.join(folder, *row["destination"].split("/")), _as_planned(row))
        listed = json.dumps({**head, "written": iso(time.time()), "files": rows}, indent=1)
        output_files.write_file(os.path.join(folder, MANIFEST), listed.encode())
    return os.path.join(out, MANIFEST)


def _as_planned(row: Row) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in _content(row["source"]):
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != row["sha256"]:
        raise Refusal(f"{row['source']} changed meanwhile, so nothing was written; run the report again")


def _content(path: str) -> Iterator[bytes]:
    """As the harness wrote it: only the archive's own compression is undone."""
    problems: list[Problem] = []
    try:
        with open_stream(fs.stored(path), problems, unpack=False) as stream:
            yield from iter(lambda: stream.read(_CHUNK), b"")
    except OSError as error:
        problems.append(Problem(path, reason(error)))
    if problems:
        raise Refusal(f"cannot read {path}: {problems[0].problem}; check the archive with verify.py")
