"""GitHub Copilot CLI. The format is described in references/formats/copilot.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "copilot",
        "GitHub Copilot CLI",
        "copilot.store:Copilot",
        places=("$COPILOT_HOME", "~/.copilot", "$XDG_STATE_HOME/.copilot", "$XDG_CONFIG_HOME/.copilot"),
        evidence="recorded",
        versions="1.0.102",
        supports=("titles", "subagents", "forks", "usage", "files", "backups", "remains", "resume"),
        asking=("COPILOT_AGENT_SESSION_ID",),
        skills="~/.copilot/skills",
        skills_moved="$COPILOT_HOME/skills",
    ),
)
