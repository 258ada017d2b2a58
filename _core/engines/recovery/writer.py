"""The gate, and the writing of an approved plan."""

import contextlib
import os
import shutil
import tempfile

from ...base import paths
from ...base.errors import Refusal, reason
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
    """Write everything into a hidden folder, and only then give it its names, the manifest last."""
    is_new, staging, moved = not os.path.isdir(out), None, []
    try:
        output_files.make_folders(out)
        staging = tempfile.mkdtemp(prefix=output_files.UNFINISHED, dir=out)
        _write_into(staging, ledger, plan)
        for name in sorted(os.listdir(staging), key=lambda name: name == MANIFEST):
            if os.path.lexists(target := os.path.join(out, name)):
                raise Refusal(f"{target} appeared meanwhile; choose a folder that nothing else writes to")
            os.rename(os.path.join(staging, name), target)
            moved.append(target)
        moved, is_new = [], False
    except OSError as error:
        raise Refusal(f"cannot write in {out}: {reason(error)}; put that right, or choose another place") from None
    except Refusal as refusal:
        raise Refusal(f"{refusal}. Nothing was kept") from None
    finally:
        for folder in filter(None, (*moved, staging)):
            shutil.rmtree(folder, ignore_errors=True)
        if is_new:
            with contextlib.suppress(OSError):
                os.rmdir(out)


def _write_into(folder: str, ledger: Ledger, plan: Plan) -> None:
    wanted = {(history.machine, history.key, version.number): to for history, version, to in plan.written}

    def put(history: History, version: Version, data: bytes) -> None:
        if destination := wanted.get((history.machine, history.key, version.number)):
            output_files.write_file(os.path.join(folder, *destination.split("/")), data)

    ledger.contents([item.history for item in plan.written], put)
    output_files.write_file(os.path.join(folder, MANIFEST), manifest(plan, ledger.catalog.coverage()))
