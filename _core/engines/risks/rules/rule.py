"""What a rule is."""

from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from ..conditions import CHANGES
from ..steps import Step

Risk = Literal[
    "destructive", "git_history", "remote_code", "credentials", "upload", "publish", "privilege", "persistence",
    "tamper", "outside_project",
]  # fmt: skip
Severity = Literal["high", "medium", "low"]
RISKS: tuple[Risk, ...] = get_args(Risk)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

ANY = ""
"""In place of programs: every program, and the file and web tools."""
ALWAYS = ""
"""In place of a pattern: whatever the arguments are."""
Test = str | Callable[[Step], bool]


class Rule(NamedTuple):
    name: str
    risk: Risk
    severity: Severity
    about: str
    when: dict[str, Test]
    """By the programs that it applies to, or ANY: a test, or a pattern to search for in `Step.line`."""
    flags: tuple[str, ...]
    """Commands that it must find."""
    passes: tuple[str, ...]
    """Commands like them in which no rule may find anything."""


def changes(test: Callable[[str], bool]) -> Callable[[Step], bool]:
    return lambda step: step.touches(CHANGES, test)
