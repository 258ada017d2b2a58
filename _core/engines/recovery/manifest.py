"""The manifest that is left beside recovered files: what each one is, and the records that it came from."""

import json
import time
from collections.abc import Iterator

from ...base.times import iso
from ...model.answer import Coverage
from .plan import Plan
from .rows import CommandRow, StepRow, planned_row

FORMAT, VERSION = "session-forensics-recovery", 1


def manifest(plan: Plan, coverage: Coverage) -> Iterator[bytes]:
    """One JSON object, in pieces: each file is a line of `files`."""
    head = {"format": FORMAT, "version": VERSION, "plan": plan.digest, "written": iso(time.time())}
    yield json.dumps({**head, "coverage": coverage.as_json()})[:-1].encode() + b', "files": ['
    separator = b"\n"
    for item in plan.written:
        row = planned_row(item, plan.request)
        commands = [_cited_only(command) for command in row["later_commands"]]
        yield separator + json.dumps({**row, "later_commands": commands}).encode()
        separator = b",\n"
    yield b"\n]}\n"


def _cited_only(command: CommandRow) -> StepRow:
    """A manifest travels with the files, and a command line may hold a secret."""
    return {"ref": command["ref"], "time": command["time"], "cite": command["cite"]}
