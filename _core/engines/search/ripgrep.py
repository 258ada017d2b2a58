"""ripgrep as the scanner, where it is installed."""

import os
from collections.abc import Callable, Iterator, Sequence

from .probes import Choice, literal

_OPTIONS = ("--no-config", "--no-mmap", "--text", "--encoding=none", "--no-unicode", "--files-with-matches", "--null")
"""Without --encoding=none, a file that starts with a byte order mark would be scanned as UTF-16 throughout."""
_ARGUMENT_BYTES = 28_000 if os.name == "nt" else 600_000


def program() -> str | None:
    """Only absolute PATH entries count, so that a project folder cannot supply the program."""
    name = "rg.exe" if os.name == "nt" else "rg"
    found = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((path for path in found if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def passing(
    rg: str,
    files: Sequence[str],
    choice: Choice,
    join_markers: Sequence[bytes],
    meanwhile: Callable[[], None] | None = None,
) -> set[str] | None:
    """The regular, uncompressed files that pass a probe or hold a marker; None if ripgrep did not read them all."""
    from subprocess import DEVNULL, PIPE, Popen

    patterns = [*map(literal, join_markers), *(pattern for probe in choice for pattern in probe.patterns())]
    command = [rg, *_OPTIONS, "-e", "|".join(patterns)]
    found: set[str] = set()
    for batch in _batches(files):
        try:
            process = Popen([*command, "--", *batch], stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        except OSError:
            return None
        with process:
            try:
                if meanwhile:
                    meanwhile()
                    meanwhile = None
                names, complaints = process.communicate()
            finally:
                process.kill()
        if process.returncode not in (0, 1) or complaints:
            return None
        found.update(os.fsdecode(name) for name in names.split(b"\0") if name)
    return found if found <= set(files) else None


def _batches(files: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in files:
        if size > _ARGUMENT_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(path)
        size += len(path) + 9
    if batch:
        yield batch
