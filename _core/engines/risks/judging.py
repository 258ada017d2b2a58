"""Applying the rules to one call."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from ...base import paths
from ...model.events import Event
from .. import shell
from .accesses import Access, How
from .places import Project
from .rules import RULES
from .rules.rule import ANY, SEVERITIES, Rule, Test
from .steps import Step, step_of

_REHEARSAL = re.compile(r"(?i) (?:--dry-?run(?:=(?!none|false)\S+)?|-whatif|--help|--version) ")
_HOW: dict[str, How] = {"read": "read", "search": "read", "write": "write", "delete": "delete"}
_EARLIER = 8


class Finding(NamedTuple):
    rule: Rule
    start: int
    end: int
    """Where the risky part is in the call's target."""
    target: str


class Verdict(NamedTuple):
    findings: tuple[Finding, ...]
    """The worst first."""
    understood: bool = True
    """False for a command that could be read only in part."""


def judge(event: Event, project: str | None) -> Verdict:
    """`project` is where the event's session began."""
    folder, call = _folder(event, project), event.call
    if command := _command(event):
        return judge_command(command, event.tool, folder, project)
    return _judge_targets(call.action, call.targets, folder, project) if call else Verdict(())


@lru_cache(maxsize=4096)
def _judge_targets(action: str, targets: tuple[str, ...], folder: str | None, project: str | None) -> Verdict:
    place, found = _project(project), []
    for target in targets:
        if how := _HOW.get(action):
            step = Step("", "", [Access(how, place.spelled(paths.join(folder, target)))], place)
        else:
            step = Step("", "", (), place, addresses=[target] if action == "web" else ())
        found += [Finding(rule, 0, len(target), target) for rule in _broken(step)]
    return Verdict(_worst_first(found))


def commands_of(event: Event, project: str | None) -> list[shell.Command]:
    """The simple commands of a shell call, and none for any other."""
    text = _command(event)
    return shell.read(text, _folder(event, project), shell.dialect_of(text, event.tool)).commands if text else []


def _command(event: Event) -> str | None:
    if event.form == "command" and event.text.startswith("!"):
        return event.text.lstrip("!")
    return event.call.targets[0] if event.call and event.call.action == "shell" and event.call.targets else None


def _folder(event: Event, project: str | None) -> str | None:
    """Where a call ran."""
    return next((paths.join(project, op.path) for op in event.files if op.op == "shell" and op.path), project)


@lru_cache(maxsize=4096)
def judge_command(text: str, tool: str | None, folder: str | None, project: str | None) -> Verdict:
    script = shell.read(text, folder, shell.dialect_of(text, tool))
    steps: list[Step] = []
    found = []
    for command in script.commands:
        step = step_of(command, _project(project), steps[-_EARLIER:])
        steps.append(step)
        if not _is_rehearsal(step):
            start = min(each.start for each in (command, *command.sources()))
            found += [Finding(rule, start, command.end, text) for rule in _broken(step)]
    return Verdict(_worst_first(found), script.complete)


def _is_rehearsal(step: Step) -> bool:
    return bool(_REHEARSAL.search(step.line) or step.program == "rsync" and re.search(r" -[a-zA-Z]*n", step.line))


def _broken(step: Step) -> Iterator[Rule]:
    seen = set()
    for rule, test in _tests().get(step.program) or _tests()[ANY]:
        if rule.name not in seen and (re.search(test, step.line) if isinstance(test, str) else test(step)):
            seen.add(rule.name)
            yield rule


@cache
def _tests() -> dict[str, list[tuple[Rule, Test]]]:
    """By program, each with the tests for any program too."""
    tests = {ANY: [(rule, rule.when[ANY]) for rule in RULES if ANY in rule.when]}
    for rule in RULES:
        for programs, test in rule.when.items():
            for program in programs.split():
                tests.setdefault(program, list(tests[ANY])).append((rule, test))
    return tests


_project = lru_cache(maxsize=64)(Project)


def _worst_first(found: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(found, key=lambda finding: SEVERITIES.index(finding.rule.severity)))
