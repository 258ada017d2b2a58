"""What an ordinary call does: the paths that it names, and whether it runs tests."""

import re
from collections.abc import Iterator

from ...base import paths
from ...model.events import Event
from ..shell import Command
from .accesses import accesses
from .judging import commands_of
from .places import Project, is_scratch
from .steps import step_of

_RUNNERS = frozenset((
    "pytest", "py.test", "unittest", "tox", "nox", "jest", "vitest", "mocha", "ava", "rspec", "phpunit", "pest",
    "ctest", "prove", "bats", "invoke-pester",
))  # fmt: skip
_WITH_TEST_COMMAND = frozenset((
    "npm", "pnpm", "yarn", "bun", "deno", "node", "go", "cargo", "make", "just", "mvn", "mvnw", "gradle", "gradlew",
    "dotnet", "swift", "mix", "rake", "rails", "bazel", "flutter", "dart", "playwright", "sbt", "zig", "hatch", "meson",
    "python", "php", "composer",
))  # fmt: skip
_TEST_COMMAND = re.compile(
    r"^ (?:run |run-script |manage\.py |artisan |clean |-\S+ )*(?:(?:--)?tests?(?::\S+)?|nextest) "
)
_TEST_SCRIPT = re.compile(r"(?:run[_-]?)?tests?(?:[_-]\w+)?\.(?:sh|py)")
_ONLY_LISTS = re.compile(r" (?:--collect-only|--co|--help|--version|--no-run|--listTests) ")


def is_testing(command: Command) -> bool:
    step = step_of(command, Project(None), ())
    script = step.line.split()[0] if step.program in ("sh", "bash", "python") and step.line.strip() else step.program
    known = step.program in _RUNNERS or step.program in _WITH_TEST_COMMAND and _TEST_COMMAND.match(step.line)
    return bool(known or _TEST_SCRIPT.fullmatch(paths.base_name(script))) and not _ONLY_LISTS.search(step.line)


def named_paths(event: Event, cwd: str | None) -> Iterator[tuple[str, bool]]:
    """Each path that a call names, and whether it changes it. Those of a shell call are inferred from its words."""
    action = event.call.action if event.call else None
    if event.call and action in ("read", "write", "delete", "search"):
        yield from ((paths.join(cwd, target), action in ("write", "delete")) for target in event.call.targets)
    for command in commands_of(event, cwd):
        yield from ((access.path, access.how != "read") for access in accesses(command) if not command.remote)


def changed_paths(event: Event, cwd: str | None) -> list[str]:
    """Scratch space aside."""
    project = Project(cwd)
    changed = (path for path, changes in named_paths(event, cwd) if changes)
    return [p for p in changed if project.inner(project.spelled(p)) is not None or not is_scratch(project.spelled(p))]
