"""Gemini CLI. The format is described in references/formats/gemini-cli.md."""

from ...model.stores import Harness

HARNESSES = (
    Harness(
        "gemini-cli",
        "Gemini CLI",
        "gemini_cli.store:GeminiCli",
        places=("$GEMINI_CLI_HOME/.gemini", "~/.gemini", "~/.cache/.gemini"),
        evidence="recorded",
        versions="0.36.0, 0.72.0",
        supports=("titles", "subagents", "usage", "files", "remains", "resume"),
        skills="~/.gemini/skills",
        skills_moved="$GEMINI_CLI_HOME/.gemini/skills",
    ),
)
