"""What every script shares: a question's flags, printing its answer, and the exit code."""

from collections.abc import Sequence
from typing import Any

from ...questions.question import Question
from .flags import add_output, add_scope, ask, choices, command, command_parser, natural, parser, scope, seconds
from .output import Renderer, print_json, show
from .running import run

__all__ = [
    "add_output", "add_scope", "answer", "answer_command", "ask", "choices", "command", "command_parser", "natural",
    "parser", "print_json", "run", "scope", "seconds", "show",
]  # fmt: skip


def answer(description: str | None, question: Question[Any, Any], render: Renderer, **form: Any) -> int:
    """All of a script that only asks its question. `form` is as for `show`."""
    args = parser(description, question).parse_intermixed_args()
    return show(ask(question, args), args, render, **form)


def answer_command(name: str, words: Sequence[str], question: Question[Any, Any], render: Renderer, **form: Any) -> int:
    """`answer`, for one of a script's commands."""
    args = command_parser(name, question).parse_intermixed_args(words)
    return show(ask(question, args), args, render, **form)
