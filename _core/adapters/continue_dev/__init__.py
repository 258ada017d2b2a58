"""Continue, whose CLI and editor extensions share one store. See references/formats/continue-dev.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "continue",
        "Continue",
        "continue_dev.store:Continue",
        places=("$CONTINUE_GLOBAL_DIR", "~/.continue"),
        evidence="recorded",
        versions="1.5.47",
        supports=("titles", "forks", "usage", "cost", "files", "remains", "resume"),
    ),
)
