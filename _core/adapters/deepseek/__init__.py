"""DeepSeek Harness (dsh). The format is described in references/formats/deepseek.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "deepseek",
        "DeepSeek Harness",
        "deepseek.store:DeepSeek",
        places=("$DSH_HOME", "~/.dsh"),
        evidence="recorded",
        versions="0.1.0-rc.8",
        supports=("titles", "archive", "subagents", "forks", "usage", "files", "remains", "resume"),
        asking=("DSH_SESSION_ID",),
        skills="~/.dsh/skills",
        skills_moved="$DSH_HOME/skills",
    ),
)
