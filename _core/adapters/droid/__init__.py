"""Factory's Droid. The format is described in references/formats/droid.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "droid",
        "Factory Droid",
        "droid.store:Droid",
        places=("$FACTORY_HOME_OVERRIDE/.factory", "~/.factory"),
        evidence="recorded",
        versions="0.215.0",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "backups", "remains", "resume"),
        skills="~/.factory/skills",
        skills_moved="$FACTORY_HOME_OVERRIDE/.factory/skills",
    ),
)
