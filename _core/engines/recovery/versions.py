"""What a replay learns about one file."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .spool import Step

Fidelity = Literal["exact", "replayed", "partial"]
COMMANDS_KEPT = 5


@dataclass(slots=True, eq=False)
class Version:
    """One state of a file. Its bytes are not kept: a replay gives them again."""

    number: int
    origin: Step
    """The step that made it, or that first showed it."""
    made: bool
    """Whether `origin` made it."""
    proof: Step
    """The best evidence for its bytes."""
    fidelity: Fidelity
    guessed: bool = False
    """Whether its line ends, mark or encoding may be wrong, so that an exact copy of the same text corrects it."""
    fragment: bool = False
    open_end: bool = False
    """Whether its final newline is only assumed."""
    base: "Version | None" = None
    """The version on which `proof` was replayed."""
    parent: "Version | None" = None
    """The version that `origin` changed, moved or copied to make it."""
    held_since: float | None = None
    """If it is the first that a session saw of the file: the time of the record before, or 0."""
    caveat: str | None = None
    sha256: str = ""
    size: int = 0
    commands: tuple[Step, ...] = ()
    """The last few commands that may have changed the file after this state was last seen."""
    command_count: int = 0
    stop: tuple[Step, str] | None = None
    """The first later change that could not be replayed, and why."""
    unsettled: Step | None = None
    deletion: Step | None = None


class State(NamedTuple):
    """What is known of a file at one moment."""

    version: Version | None = None
    absent: bool = False
    doubts: int = 0
    """How many commands may have changed it since it was last seen."""
    seen_by: str | None = None
    """The session that last showed or changed it."""

    @property
    def known(self) -> bool:
        return self.absent or self.version is not None

    @property
    def whole(self) -> bool:
        return self.absent or self.version is not None and self.version.fidelity != "partial"


@dataclass(slots=True)
class Crossing:
    """A file on either side of the steps that are being undone."""

    step: Step
    """The first of them that changed it."""
    before: State
    after: State
    certain: bool
    """False if they only may have changed it."""
    tentative: bool = False
    """Whether `before` gives way to the state at the first certain change."""
    seen_late: bool = False
    """Whether it did."""
    changed_since: Step | None = None


@dataclass(slots=True, eq=False)
class History:
    key: str
    path: str
    """As last recorded."""
    machine: str | None = None
    versions: list[Version] = field(default_factory=list)
    baseless: Step | None = None
    """The first change or deletion that was made before any state is known."""
    crossing: Crossing | None = None
