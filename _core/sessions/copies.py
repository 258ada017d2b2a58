"""Which copies of a session add nothing to another, judged by their bytes."""

import os

from ..adapters import adapter_of
from ..containers import fs
from ..containers.reader import Reader
from ..containers.streams import open_stream
from ..model.evidence import Problem
from ..model.stores import Session

_CHUNK = 1 << 18


def distinct(session: Session, with_side_files: bool) -> list[Session]:
    """The session's copies, less any whose every file is the same as, or the beginning of, another copy's."""
    kept: list[tuple[Session, dict[str, str]]] = []
    for copy in (session, *session.copies):
        files = _files(copy, with_side_files)
        if not any(_within(copy, files, other, its_files) for other, its_files in kept):
            kept = [(other, its_files) for other, its_files in kept if not _within(other, its_files, copy, files)]
            kept.append((copy, files))
    return [copy for copy, _ in kept]


def _files(copy: Session, with_side_files: bool) -> dict[str, str]:
    paths = [
        *copy.files,
        *(
            adapter_of(copy.store.harness).side_files(copy, Reader(adapter_of(copy.store.harness).tables))
            if with_side_files
            else ()
        ),
    ]
    root = copy.store.root + os.sep
    return {path.removeprefix(root): path for path in paths}


def _within(copy: Session, files: dict[str, str], other: Session, its_files: dict[str, str]) -> bool:
    if copy.size is not None or copy.gone != other.gone or not files.keys() <= its_files.keys():
        return False
    return all(_begins(its_files[name], path) for name, path in files.items())


def _begins(path: str, beginning: str) -> bool:
    problems: list[Problem] = []
    try:
        with open_stream(fs.stored(path), problems) as long, open_stream(fs.stored(beginning), problems) as short:
            while chunk := short.read(_CHUNK):
                if long.read(len(chunk)) != chunk:
                    return False
    except OSError:
        return False
    return not problems
