"""Did the tests pass? Only facts: a session's last test command, its recorded result, and what changed after it."""

from functools import partial
from typing import NamedTuple, TypedDict

from ..base import paths
from ..base.text import count
from ..engines.risks.activity import changed_paths, is_testing
from ..engines.risks.judging import commands_of
from ..model.answer import Answer, Row
from ..model.events import Event
from ..model.scope import Page, Scope
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .audit import Quotation, quotation
from .calls import CallRow, Fate, Fates, Width, asked
from .fields import Refs
from .question import question

_FILES_LISTED = 50


class Testing(NamedTuple):
    refs: Refs = ()
    width: Width = 300


class ChangedFile(TypedDict):
    path: str
    inferred: bool
    """Whether a shell command's words are all that shows it."""
    cite: Row


class LastTest(CallRow):
    own_exit_code: bool
    """False if the command line ends with another command's exit code, as `pytest | tail` does."""
    output: Quotation | None
    changed_after: list[ChangedFile]
    changed_after_total: int


@question(Testing, limit=5)
def last_tests(catalog: Catalog, request: Testing, page: Page) -> Answer[LastTest]:
    """Each session's last test command, its recorded result and output, and the files changed after it."""
    sessions = catalog.select(request.refs)
    found = {s.ref: row for s, row in catalog.each(partial(_last_test, request.width, catalog.scope), sessions)}
    listed = catalog.listed(sessions)
    rows = [row for session in listed if (row := found[session.ref])]
    if len(rows) < len(listed):
        silent = count(len(listed) - len(rows), "session")
        catalog.notes.append(f"no known test runner was called in {silent}; a script may have run one")
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page)


def _last_test(width: int, scope: Scope, reading: Reading) -> LastTest | None:
    fates = Fates()
    test: Event | None = None
    result: Event | None = None
    its_fate: Fate | None = None
    changes: list[tuple[tuple[float, int], Fate, ChangedFile]] = []
    last = (-1.0, 0)
    for position, event in enumerate(reading):
        fate, moment = fates.see(event), (event.time or 0, position)
        if fate is its_fate:
            result = event
        if not event.call or not scope.covers(event.time):
            continue
        cwd, inferred = reading.facts.cwd, event.call.action == "shell"
        if moment > last and any(map(is_testing, commands_of(event, cwd))):
            test, result, its_fate, last = event, None, fate, moment
        for path in changed_paths(event, cwd):
            changes.append((moment, fate, {"path": path, "inferred": inferred, "cite": event.cite.as_json()}))
    if test is None or its_fate is None:
        return None
    later = (file for moment, fate, file in changes if moment > last and _may_have_run(fate, file))
    changed = list({paths.normalise(file["path"]): file for file in later}.values())
    runners = filter(is_testing, commands_of(test, reading.facts.cwd))
    return {
        **asked(test, reading.session.ref, width, scope.redact),
        **its_fate.outcome(),
        "own_exit_code": all(command.checked for command in runners),
        "output": quotation(result, width, scope.redact),
        "changed_after": changed[:_FILES_LISTED],
        "changed_after_total": len(changed),
    }


def _may_have_run(fate: Fate, file: ChangedFile) -> bool:
    """A file tool that failed changed nothing. A command line that failed may have got that far."""
    return bool(fate.status != "rejected" and (fate.status != "error" or file["inferred"]))
