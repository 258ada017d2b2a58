"""What every script shares: the scope and paging flags, output, exit codes, closed pipes and Ctrl-C."""

import argparse
import atexit
import gc
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NoReturn, TextIO

from ..base.errors import Refusal, reason
from ..base.text import inert, one_line
from ..base.times import parse_moment
from ..model.answer import REFUSED, Answer
from ..model.scope import Page, Scope

Renderer = Callable[[Answer], Iterable[str]]
EXIT_CODES = (
    "exit codes: 0 an answer; 1 nothing found, and everything in scope was read; 2 bad arguments or a refusal; "
    "3 nothing found, but absence is not shown"
)

_UNSAFE_IN_JSON = "[\x80-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_ROWS_AT_ONCE = 500
_CUT_OFF = 141  # as a shell reports a closed pipe; only if it closed before there was an answer


class _Help(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=110, max_help_position=30)  # a fixed width spares importing shutil on every run


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, epilog=EXIT_CODES, formatter_class=_Help)


def subcommand(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, help: str
) -> argparse.ArgumentParser:
    return commands.add_parser(name, help=help, description=help, epilog=EXIT_CODES, formatter_class=_Help)


def natural(text: str) -> int:
    if not text.isascii() or not text.isdigit():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return min(int(text), sys.maxsize // 4)


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,7}(\.\d+)?|\.\d+", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)


def names(values: Iterable[str] | None) -> tuple[str, ...]:
    """The items of a flag that is repeatable and takes a list with commas."""
    return tuple(name.strip() for value in values or () for name in value.split(",") if name.strip())


def add_scope(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scope (everything by default)").add_argument
    add("--harness", action="append", metavar="A,B", help="only these harnesses")
    add("--home", action="append", metavar="DIR", help="read only this home, store root or archive (repeatable)")
    add("--history-sources", metavar="FILE", help="a registry of archived homes, instead of the default one")
    add("--cwd", metavar="PATH", help="only sessions started in or under this folder")
    add("--since", metavar="TIME", help="7d, 12h, yesterday, a date or an ISO time, on the local clock")
    add("--until", metavar="TIME", help="likewise; a date includes that whole day")
    add("--no-archived", action="store_true", help="leave out archived sessions and archives")
    add("--exclude-session", action="append", metavar="REF", help="leave out this session (repeatable)")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--thorough", action="store_true", help="parse every record, so that all damage is reported; slower")


def add_output(parser: argparse.ArgumentParser, limit: int | None, *, redact: bool = True) -> None:
    """The output flags. `limit` is the default page size; None for an answer that has no pages."""
    add = parser.add_argument_group("output").add_argument
    if limit is not None:
        add("--limit", type=natural, default=limit, metavar="N", help=f"at most N results; 0 is all (default {limit})")
        add("--offset", type=natural, default=0, metavar="N", help="skip the first N results")
    add("--json", action="store_true", help="print one JSON object")
    if redact:
        add("--redact", action="store_true", help="mask API keys, tokens, private keys and passwords")


def scope(args: argparse.Namespace) -> Scope:
    return Scope(
        harnesses=harness_names(args),
        homes=tuple(args.home or ()),
        history_sources=args.history_sources,
        cwd=args.cwd,
        since=None if args.since is None else parse_moment(args.since),
        until=None if args.until is None else parse_moment(args.until, end=True),
        archived=not args.no_archived,
        exclude=names(args.exclude_session),
        cache=not args.no_cache,
        thorough=args.thorough,
        redact=getattr(args, "redact", False),
    )


def harness_names(args: argparse.Namespace) -> tuple[str, ...]:
    return tuple(dict.fromkeys(full for name in names(args.harness) for full in _harnesses_called(name)))


def _harnesses_called(name: str) -> list[str]:
    """People write Claude Code, or just kimi. An unknown name is kept, for discovery to refuse."""
    from ..adapters import harnesses

    known, plain = harnesses(), "-".join(name.lower().split())
    return [plain] if plain in known else [full for full in known if full.startswith(f"{plain}-")] or [name]


def page(args: argparse.Namespace) -> Page:
    return Page(args.limit, args.offset)


def show(
    answer: Answer, args: argparse.Namespace, render: Renderer, *, table: bool = False, totals: Renderer | None = None
) -> int:
    """Print an answer and give its exit code. A piped `table` keeps stdout for its rows; coverage goes to stderr."""
    if getattr(args, "redact", False):
        from ..questions.redaction import redacted

        answer = redacted(answer)
    try:
        if args.json:
            print_json(answer.as_json())
        else:
            _print_text(answer, render, table, totals)
    except BrokenPipeError:  # the reader has had enough, which changes nothing about the answer
        _drop(sys.stdout, sys.stderr)
    return answer.exit_code


def _print_text(answer: Answer, render: Renderer, table: bool, totals: Renderer | None) -> None:
    from ..render.coverage import footer

    sys.stdout.writelines(f"{inert(line)}\n" for line in render(answer))
    sys.stdout.flush()
    out = sys.stderr if table and not sys.stdout.isatty() else sys.stdout
    out.writelines(f"# {inert(one_line(line))}\n" for line in (totals(answer) if totals else ()))
    out.writelines(f"{inert(line)}\n" for line in footer(answer))


def print_json(value: dict[str, Any]) -> None:
    """Readable UTF-8 where the console takes it; escapes for everything else, and for what could drive a terminal."""
    encode = json.JSONEncoder(ensure_ascii=(sys.stdout.encoding or "").lower().replace("-", "") != "utf8").encode
    for text in _json_pieces(value, encode):
        sys.stdout.write(text if text.isascii() else re.sub(_UNSAFE_IN_JSON, _json_escape, text))


def _json_pieces(value: dict[str, Any], encode: Callable[[Any], str]) -> Iterator[str]:
    """The text of one object, a long list or mapping a part at a time so that it is never all in memory."""
    yield "{"
    for position, (key, item) in enumerate(value.items()):
        yield f"{', ' * bool(position)}{encode(key)}: "
        if isinstance(item, list | dict):
            kind: type = dict if isinstance(item, dict) else list
            members, separator = iter(item.items() if isinstance(item, dict) else item), ""
            yield "{" if kind is dict else "["
            while part := kind(islice(members, _ROWS_AT_ONCE)):
                yield separator + encode(part)[1:-1]
                separator = ", "
            yield "}" if kind is dict else "]"
        else:
            yield encode(item)
    yield "}\n"


def _json_escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def run(main: Callable[[], int]) -> NoReturn:
    """Run a script's main, turning whatever goes wrong into a message and an exit code."""
    gc.set_threshold(100_000)  # nearly nothing here forms a cycle, and the default costs a tenth of a run
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = _CUT_OFF
    try:
        code = main()
        sys.stdout.flush()
        _leave(code)
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        _drop(sys.stdout, sys.stderr)
    except Refusal as refusal:
        code = _fail(str(refusal))
    except MemoryError:
        code = _fail("there is not enough memory; narrow the scope, or allow the process more")
    except OSError as error:
        code = _fail(f"{error.filename}: {reason(error)}" if error.filename else reason(error))
        _drop(sys.stdout)
    except Exception as error:
        if os.environ.get("SESSION_FORENSICS_DEBUG"):
            raise
        code = _fail(f"a fault in this program ({error!r}); SESSION_FORENSICS_DEBUG=1 shows where, for a bug report")
    sys.exit(code)


def _leave(code: int) -> NoReturn:
    """Exit without taking the interpreter apart, which is a few milliseconds of a quick run."""
    sys.stderr.flush()
    atexit._run_exitfuncs()
    os._exit(code)


def _fail(message: str) -> int:
    try:
        print(f"error: {inert(message)}", file=sys.stderr, flush=True)
    except OSError:
        _drop(sys.stderr)
    return REFUSED


def _drop(*streams: TextIO) -> None:
    """Keep the interpreter from failing again when it flushes these at exit."""
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
