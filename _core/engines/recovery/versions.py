"""What a replay learns about one file."""

from dataclasses import dataclass, field
from typing import Literal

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
    caveat: str | None = None
    sha256: str = ""
    size: int = 0
    commands: tuple[Step, ...] = ()
    """The last few commands that name the file after this state was last seen."""
    command_count: int = 0
    stop: tuple[Step, str] | None = None
    """The first later change that could not be replayed, and why."""
    unsettled: Step | None = None
    deletion: Step | None = None


@dataclass(slots=True, eq=False)
class History:
    key: str
    path: str
    """As last recorded."""
    versions: list[Version] = field(default_factory=list)
    baseless: Step | None = None
    """The first change that was made before any state is known."""
    preexisting: bool = True
    """False if a record shows that the file did not exist before its first version."""
