"""A question's fields as command-line flags, and parsed flags as its scope, request and page."""

import argparse
import re
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ...model.answer import Answer
from ...model.scope import Page, Scope
from ...questions.fields import Field, fields
from ...questions.question import Question
from ...questions.scoping import EVERY_ARGUMENT, MASKING, Scoping, scope_of

EXIT_CODES = (
    "exit codes: 0 an answer; 1 nothing found, and everything in scope was read; 2 bad arguments or a refusal; "
    "3 nothing found, but absence is not shown"
)


class _Help(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=110, max_help_position=30)  # a fixed width spares importing shutil on every run


class _Parser(argparse.ArgumentParser):
    def parse_intermixed_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Before Python 3.13, the intermixed form takes a term after `--` for a flag."""
        if "--" in (sys.argv[1:] if args is None else args):
            return self.parse_args(args, namespace)
        return super().parse_intermixed_args(args, namespace)


class _Limit(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        namespace.limit, namespace.fit = values, False


def parser(description: str | None, question: Question[Any, Any] | None = None) -> argparse.ArgumentParser:
    """A script's parser, with all of a question's flags. `parse_intermixed_args` lets flags stand between terms."""
    made = _Parser(description=description, epilog=EXIT_CODES, formatter_class=_Help)
    if question:
        for field in fields(question.request, "cli"):
            _add(made, field)
        add_scope(made, [name for name in question.scoping if name not in question.request._fields])
        add_output(made, question.limit)
    return made


def command(description: str | None, commands: Mapping[str, str]) -> tuple[str, list[str]]:
    """Which of a script's commands was asked for, and the arguments after it. Only that one's code need be loaded."""
    listed = "".join(f"\n  {name:10}{about}" for name, about in commands.items())
    top = parser(f"{description}\n\ncommands:{listed}")
    top.add_argument("command", type=str.lower, choices=commands, metavar="COMMAND", help="it has its own --help")
    return top.parse_args(sys.argv[1:2]).command, sys.argv[2:]


def command_parser(name: str, question: Question[Any, Any]) -> argparse.ArgumentParser:
    made = parser(question.about, question)
    made.prog += f" {name}"
    return made


def add_scope(parser: argparse.ArgumentParser, names: Collection[str] = EVERY_ARGUMENT) -> None:
    narrowing, masking = map(parser.add_argument_group, ("scope (everything by default)", "masking"))
    for field in fields(Scoping, "cli"):
        if field.name in names:
            _add(masking if field.name in MASKING else narrowing, field, dest=f"scope_{field.name}")


def add_output(parser: argparse.ArgumentParser, limit: int | None) -> None:
    """`limit` is the default page size; None for an answer that has no pages."""
    add = parser.add_argument_group("output").add_argument
    if limit is not None:
        about = f"at most N results; 0 is all (default {limit}, or as many as fit in a short piped text)"
        add("--limit", action=_Limit, type=natural, default=limit, metavar="N", help=about)
        parser.set_defaults(fit=True)
        add("--offset", type=natural, default=0, metavar="N", help="skip the first N results")
    add("--json", action="store_true", help="print one JSON object")


def _add(parser: argparse._ActionsContainer, field: Field, dest: str = "") -> None:
    options: dict[str, Any] = {"default": field.default, "help": described(field).replace("%", "%%")}
    names, dest = spellings(field), dest or field.name
    if field.positional:
        many = "+" if field.required else "*"
        count = many if field.many or field.arg.metavar == "WORDS" else None if field.required else "?"
        parser.add_argument(dest, nargs=count, metavar=names[0], **options)
    elif field.kind is not bool:
        options |= {"metavar": metavar(field), "type": {int: natural, float: seconds}.get(field.kind, str)}
        if field.many:
            options |= {"action": "extend", "default": [], "type": _items if field.arg.metavar == "A,B" else _whole}
        action = parser.add_argument(*names, dest=dest, required=field.required, **options)
        vars(action)["offered"] = field.arg.choices  # for completion; the question checks them, with their aliases
    elif len(names) == 2 and field.default:
        parser.add_argument(names[0], dest=dest, action="store_true", **options)
        parser.add_argument(names[1], dest=dest, action="store_false", help=f"do not {field.arg.help}")
    else:
        parser.add_argument(*names, dest=dest, action="store_false" if field.default else "store_true", **options)


def spellings(field: Field) -> list[str]:
    """A field that is true by default is turned off by --no-NAME."""
    if field.default is True and not field.arg.flag:
        return [field.flags[0].replace("--", "--no-", 1)]
    return field.flags


def metavar(field: Field) -> str:
    return field.arg.metavar or {int: "N", float: "SECONDS"}.get(field.kind, field.name.upper())


def described(field: Field) -> str:
    text = f"do not {field.arg.help}" if spellings(field)[0].startswith("--no-") and field.default else field.arg.help
    if field.arg.choices:
        text += f": {', '.join(field.arg.choices)}"
    if field.many and not field.positional and field.arg.metavar != "A,B":
        text += " (repeatable)"
    if field.default is True and field.arg.flag:
        text += " (the default)"
    elif field.default and field.kind is not bool:
        text += f" (default {', '.join(field.default) if field.many else field.default})"
    return text


def natural(text: str) -> int:
    if not text.isascii() or not text.isdigit():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return min(int(text), sys.maxsize // 4)


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,7}(\.\d+)?|\.\d+", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)


def choices(*known: str) -> Callable[[str], list[str]]:
    """The type of a script's own flag that takes some of these words, with commas between."""

    def chosen(text: str) -> list[str]:
        words = _items(text.lower())
        if not words or not set(words) <= set(known):
            raise argparse.ArgumentTypeError(f"cannot read {text!r}; choose from: {', '.join(known)}")
        return words

    return chosen


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,，]", text) if item.strip()]


def _whole(text: str) -> list[str]:
    return [text]


def scope(args: argparse.Namespace) -> Scope:
    given = {name.removeprefix("scope_"): value for name, value in vars(args).items() if name.startswith("scope_")}
    return scope_of(Scoping(**given))


def ask(question: Question[Any, Any], args: argparse.Namespace) -> Answer:
    values = {}
    for field in fields(question.request, "cli"):
        value = getattr(args, field.name)
        if isinstance(value, list) and not field.many:
            value = " ".join(value)
        if value or not field.many:
            values[field.name] = value
    page = Page(getattr(args, "limit", 0), getattr(args, "offset", 0))
    return question(scope(args), question.request(**values), page)
