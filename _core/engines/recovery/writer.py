"""The gate, and the writing of an approved plan."""

import contextlib
import os

from ...base import paths
from ...base.errors import Refusal
from ...sessions.selection import in_project
from .. import output_files
from .destinations import MANIFEST
from .ledger import Ledger
from .manifest import manifest
from .plan import Plan
from .versions import History, Version


def check_folder(ledger: Ledger, plan: Plan, out: str) -> None:
    """Refuse an output folder that the plan may not be written to.

    Everything is written under top-level names that do not exist yet, so no link inside the folder is ever followed.
    """
    tops = sorted({MANIFEST, *(str(item.destination).partition("/")[0] for item in plan.written)})
    places = [out, *(os.path.join(out, top) for top in tops)]
    if os.path.lexists(out) and not os.path.isdir(out):
        raise Refusal(f"--out {out} is not a folder; choose a new one")
    output_files.refuse_inside_stores(out, ledger.catalog.found.stores)
    for project in _projects(ledger, plan):
        if any(in_project(spelling, project) for place in places for spelling in (place, os.path.realpath(place))):
            raise Refusal(
                f"--out {out} would put files inside {project}, the project that they came from; choose a new folder "
                "elsewhere, then copy back what you want"
            )
    for place in places[1:]:
        if os.path.lexists(place):
            raise Refusal(f"{place} exists, and nothing is overwritten or added to; choose a new folder for --out")


def _projects(ledger: Ledger, plan: Plan) -> list[str]:
    """The working folders of the sessions. A root or a home is no project; there, the file's own folder is."""
    too_wide = ("/", paths.normalise(os.path.expanduser("~")))
    projects = set()
    for history, version, _ in plan.written:
        for ref in {version.origin.ref, version.proof.ref}:
            cwd = ledger.catalog.summaries[ref].cwd
            projects.add(cwd if cwd and paths.normalise(cwd) not in too_wide else os.path.dirname(history.path))
    return sorted(p for p in projects if paths.is_absolute(p) and "\0" not in p and paths.normalise(p) not in too_wide)


def write_plan(ledger: Ledger, plan: Plan, out: str) -> None:
    """Write every file, and the manifest last. After a failure, what was written is taken away again."""
    wanted = {(item.history.key, item.version.number): item.destination for item in plan.written}
    files: list[str] = []
    folders = set() if os.path.isdir(out) else {""}

    def put(history: History, version: Version, data: bytes) -> None:
        if destination := wanted.get((history.key, version.number)):
            target = _inside(out, destination)
            folders.update(destination.rsplit("/", depth)[0] for depth in range(1, destination.count("/") + 1))
            output_files.write_file(target, data)
            files.append(target)

    try:
        ledger.contents([item.history for item in plan.written], put)
        output_files.write_file(os.path.join(out, MANIFEST), manifest(plan, ledger.catalog.coverage()))
    except Refusal as refusal:
        _take_back(files, [os.path.join(out, folder) for folder in sorted(folders, reverse=True)])
        raise Refusal(f"{refusal}. Nothing was kept") from None


def _inside(out: str, destination: str) -> str:
    target = os.path.join(os.path.realpath(out), *destination.split("/"))
    if os.path.realpath(os.path.dirname(target)) != os.path.dirname(target):
        raise Refusal(f"a link appeared on the way to {target}; choose a folder that nothing else writes to")
    return target


def _take_back(files: list[str], folders: list[str]) -> None:
    for remove, names in ((os.unlink, files), (os.rmdir, folders)):
        for name in names:
            with contextlib.suppress(OSError):
                remove(name)
