"""Printing an answer, as text or as JSON."""

import argparse
import json
import os
import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TextIO

from ...base.text import inert, unbroken
from ...model.answer import Answer
from ...model.streamed import Streamed
from ...questions.redaction import counted_in

Renderer = Callable[[Answer], Iterable[str]]

CONTEXT_CHARACTERS = 2500
"""What piped text is kept to, unless --limit is given."""
_UNSAFE_IN_JSON = "[\x80-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_ROWS_AT_ONCE = 20  # few enough to stay in the processor's cache


def show(
    answer: Answer, args: argparse.Namespace, render: Renderer, *, table: bool = False, totals: Renderer | None = None
) -> int:
    """Print an answer and give its exit code. A piped `table` keeps stdout for its rows; coverage goes to stderr."""
    try:
        if args.json:
            print_json(answer.streaming_json())
        else:
            fits = getattr(args, "fit", False) and answer.page.limit and not sys.stdout.isatty()
            _print_text(_fitted(answer, render, totals) if fits else answer, render, table, totals)
    except BrokenPipeError:  # the reader has had enough, which changes nothing about the answer
        drop(sys.stdout, sys.stderr)
    return answer.exit_code


def _fitted(answer: Answer, render: Renderer, totals: Renderer | None) -> Answer:
    """As many of the first results as fit an agent's context, and at least one."""

    def first(number: int) -> Answer:
        return answer._replace(results=answer.results[:number])

    def size(number: int) -> int:
        return sum(len(line) + 1 for line in (*render(first(number)), *_closing(first(number), totals)))

    if size(len(answer.results)) <= CONTEXT_CHARACTERS:
        return answer
    shorter = first(1 + bisect_right(range(2, len(answer.results)), CONTEXT_CHARACTERS, key=size))
    return counted_in(shorter, "\n".join(render(shorter)))


def _closing(answer: Answer, totals: Renderer | None) -> list[str]:
    from ...render.coverage import footer

    return [*(f"# {unbroken(line)}" for line in (totals(answer) if totals else ())), *footer(answer)]


def _print_text(answer: Answer, render: Renderer, table: bool, totals: Renderer | None) -> None:
    from ...render.table import Aside

    for line in render(answer):
        (sys.stderr if isinstance(line, Aside) else sys.stdout).write(f"{inert(line)}\n")
    sys.stdout.flush()
    out = sys.stderr if table and not sys.stdout.isatty() else sys.stdout
    out.writelines(f"{inert(line)}\n" for line in _closing(answer, totals))


def print_json(value: dict[str, Any]) -> None:
    """Readable UTF-8 where the console takes it; escapes for everything else, and for what could drive a terminal."""
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    encode = json.JSONEncoder(ensure_ascii=not is_utf8, check_circular=False).encode
    for text in _json_pieces(value, encode):
        sys.stdout.write(text if text.isascii() or text.isprintable() else re.sub(_UNSAFE_IN_JSON, _json_escape, text))


def _json_pieces(value: dict[str, Any], encode: Callable[[Any], str]) -> Iterator[str]:
    """The text of one object, a long list or mapping a part at a time so that it is never all in memory."""
    yield "{"
    for position, (key, item) in enumerate(value.items()):
        yield f"{', ' * bool(position)}{encode(key)}: "
        if isinstance(item, list | dict | Streamed):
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


def drop(*streams: TextIO) -> None:
    """Keep the interpreter from failing again when it flushes these at exit."""
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
