"""Which session, call and prompt wrote each line of a file?"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NamedTuple, TypedDict

from ..base import paths
from ..base.errors import Refusal
from ..base.text import count
from ..base.times import iso
from ..engines.recovery import hints, spool
from ..engines.recovery.blaming import Authors, Blame, split
from ..engines.recovery.gather import is_project
from ..engines.recovery.ledger import Ledger, open_by_name
from ..engines.recovery.selector import Selector, own_name
from ..engines.recovery.spool import Step
from ..engines.recovery.versions import History
from ..model.answer import Answer, Row
from ..model.rows import shortened
from ..model.scope import Page
from ..sessions.catalog import Catalog
from ..sessions.masking import mask_lines
from .fields import Arg
from .file_diffs import is_binary, only_one, read_disk
from .question import question

_PROMPT_WIDTH = 300


class Lines(NamedTuple):
    file: Annotated[str, Arg("a file on disk, or the name or path of one that is gone", "FILE", reads_path=True)]
    lines: Annotated[str | None, Arg("only these lines, counted from 1: 12, 10-20 or 10-", metavar="A-B")] = None


class Author(TypedDict):
    """All None for a line that no session is recorded as writing."""

    ref: str | None
    time: str | None
    tool: str | None
    agent: str | None
    prompt: Row | None
    cite: Row | None


class LineRow(Author):
    line: int
    text: str


@question(Lines, limit=400)
def blame(catalog: Catalog, request: Lines, page: Page) -> Answer[LineRow]:
    """For each line of a file on disk, or of its last recorded state, the session, call and prompt that wrote it. A
    line that was edited by hand since, or was only read, has no session."""
    if not request.file.strip() or "\0" in request.file:
        raise Refusal("give a file's path, or the name of one that is gone")
    path = os.path.abspath(os.path.expanduser(request.file))
    first, last = _range(request.lines)
    if os.path.isdir(path):
        raise Refusal(f"{request.file!r} is a folder; give one file")
    data = read_disk(catalog, path) if os.path.lexists(path) else None
    if data and is_binary(data):
        raise Refusal(f"{path} is not text; recover_content.py history --path FILE lists its versions")
    with opened(catalog, [path]) as ledger:
        histories = at_path(ledger, path) or ([] if data is not None else _matching(ledger, request.file))
        blames = [Blame(ledger, history) for history in histories]
        lines = split(data) if data is not None else next(filter(None, (each.last_lines() for each in blames)), None)
        if lines is None or not histories and not _is_in_a_project(catalog, path):
            catalog.summarise(catalog.selected)  # damage is reported before absence is claimed
            coverage = catalog.coverage()
            return Answer([], 0, coverage, page, {"near": hints.near(catalog, [request.file])})
        if request.lines and first > len(lines):
            raise Refusal(f"--lines {request.lines} is past the end: the file has {count(len(lines), 'line')}")
        authors, numbers = authors_of(blames, lines), range(first, min(last or len(lines), len(lines)) + 1)
        shown, described = _masked(catalog, histories, lines), dict[Step | None, Author]()
        rows: list[LineRow] = []
        for number in page.cut(numbers):
            if (step := authors[number - 1]) not in described:
                described[step] = author_row(step, catalog)
            rows.append({"line": number, "text": shown[number - 1], **described[step]})
        extra = {
            "path": path if data is not None else histories[0].path,
            "state": "disk" if data is not None else "recorded",
            "attributed": sum(authors[number - 1] is not None for number in numbers),
        }
        return Answer(rows, len(numbers), catalog.coverage(), page, extra)


def _range(text: str | None) -> tuple[int, int | None]:
    if text is None:
        return 1, None
    match = re.fullmatch(r"\s*L?([0-9]{1,9})\s*(?:([-–,:]|\.\.)\s*L?([0-9]{0,9})\s*)?", text, re.IGNORECASE)
    if not match or not int(match[1]) or match[3] and int(match[3]) < int(match[1]):
        raise Refusal(f"--lines {text!r} is no range; give 12, 10-20 or 10-, counting from 1")
    return int(match[1]), int(match[3]) if match[3] else None if match[2] else int(match[1])


@contextmanager
def opened(catalog: Catalog, files: list[str]) -> Iterator[Ledger]:
    """The ledger of these files. It looks further afield only while one of them may have been moved to its place."""
    spellings = {each for file in files for each in (file, os.path.realpath(file))}
    selector = Selector((), frozenset(map(own_name, spellings)))
    folder: str | None = os.path.commonpath([os.path.dirname(each) for each in spellings])
    with open_by_name(catalog, selector, folder) as ledger:
        if not (unexplained := [file for file in files if not _is_made(at_path(ledger, file))]):
            yield ledger
            return
        folder = _project(ledger, unexplained, folder)
    with open_by_name(catalog, selector, folder) as ledger:
        if not any(_has_namesake(ledger, file) for file in unexplained):
            yield ledger
            return
    with open_by_name(catalog, selector, with_later=True) as ledger:
        yield ledger


def _is_made(histories: list[History]) -> bool:
    return any(history.versions and history.versions[0].made for history in histories)


def _project(ledger: Ledger, files: list[str], folder: str | None) -> str | None:
    """The widest working directory around the folder, of the sessions that know these files; None if one is unknown."""
    histories = [at_path(ledger, file) for file in files]
    refs = {step.ref for own in histories for history in own for step in ledger.steps(history)}
    around = [
        cwd for ref in refs if (cwd := ledger.catalog.summaries[ref].cwd) and folder and paths.within(folder, cwd)
    ]
    return min(around, key=len, default=None) if all(histories) else None


def _has_namesake(ledger: Ledger, file: str) -> bool:
    """Whether a session wrote a file of this name elsewhere in the project."""
    own = at_path(ledger, file)
    others = (history for history in ledger.histories if history not in own and own_name(history.key) == own_name(file))
    made = (version for history in others for version in history.versions if version.made)
    projects = {ledger.catalog.summaries[version.origin.ref].cwd for version in made}
    return any(project and paths.within(file, project) for project in projects)


def _is_in_a_project(catalog: Catalog, path: str) -> bool:
    """A file that has nothing to do with any session is not shown: this is no way to read the disk."""
    projects = {summary.cwd for summary in catalog.summarise(catalog.selected).values()}
    return any(is_project(cwd) and paths.within(os.path.realpath(path), cwd) for cwd in filter(None, projects))


def at_path(ledger: Ledger, path: str) -> list[History]:
    """The histories of a local path, this machine's first. A project is often carried from one to another."""
    real = os.path.realpath(path)
    keys = {paths.normalise(path), paths.normalise(real)}
    return sorted((h for h in ledger.histories if h.key in keys), key=lambda history: history.machine or "")


def _matching(ledger: Ledger, name: str) -> list[History]:
    selector = Selector.of([name])
    found = [history for history in ledger.histories if history.versions and selector.wants(history.path)]
    return [only_one(found, name)] if found else []


def authors_of(blames: list[Blame], lines: list[str]) -> Authors:
    found = [each.authors(lines) for each in blames]
    return [next(filter(None, (authors[index] for authors in found)), None) for index in range(len(lines))]


def _masked(catalog: Catalog, histories: list[History], lines: list[str]) -> list[str]:
    """The whole file is masked, since one line of a key is not known for one."""
    if not catalog.scope.redact:
        return lines
    sessions = {catalog.found.sessions[version.origin.ref] for history in histories for version in history.versions}
    return mask_lines(sessions, ["\n".join(lines)])[0].split("\n")


def author_row(step: Step | None, catalog: Catalog) -> Author:
    if step is None:
        return {"ref": None, "time": None, "tool": None, "agent": None, "prompt": None, "cite": None}
    entry, asked = spool.load(step), spool.prompt_of(step)
    prompt = {**shortened(asked.text, _PROMPT_WIDTH, catalog.scope.redact), "cite": asked.cite} if asked else None
    return {
        "ref": step.ref, "time": iso(step.time), "tool": entry.tool, "agent": entry.agent, "prompt": prompt,
        "cite": entry.cite,
    }  # fmt: skip
