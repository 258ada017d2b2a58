"""The manifest that is left beside recovered files: what each one is, and the records that it came from."""

import json
import time
from collections.abc import Iterator

from ...base.times import iso
from ...model.answer import Coverage
from .plan import Plan
from .rows import version_row

FORMAT, VERSION = "session-forensics-recovery", 1


def manifest(plan: Plan, coverage: Coverage) -> Iterator[bytes]:
    """One JSON object, in pieces: each file is a line of `files`."""
    head = {"format": FORMAT, "version": VERSION, "plan": plan.digest, "written": iso(time.time())}
    yield json.dumps({**head, "coverage": coverage.as_json()})[:-1].encode() + b', "files": ['
    for index, (history, version, destination) in enumerate(plan.written):
        row = {"destination": destination, **version_row(history, version, plan.request.at)}
        row["later_commands"] = [_cited_only(command) for command in row["later_commands"]]
        yield b"," * bool(index) + b"\n" + json.dumps(row).encode()
    yield b"\n]}\n"


def _cited_only(command: dict[str, object]) -> dict[str, object]:
    """A manifest travels with the files, and a command line may hold a secret."""
    return {key: value for key, value in command.items() if key != "command"}
