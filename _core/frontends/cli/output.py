"""Printing an answer, as text or as JSON."""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TextIO

from ...base.text import inert, one_line
from ...model.answer import Answer
from ...model.streamed import Streamed

Renderer = Callable[[Answer], Iterable[str]]

_UNSAFE_IN_JSON = "[\x80-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_ROWS_AT_ONCE = 500


def show(
    answer: Answer, args: argparse.Namespace, render: Renderer, *, table: bool = False, totals: Renderer | None = None
) -> int:
    """Print an answer and give its exit code. A piped `table` keeps stdout for its rows; coverage goes to stderr."""
    try:
        if args.json:
            print_json(answer.streaming_json())
        else:
            _print_text(answer, render, table, totals)
    except BrokenPipeError:  # the reader has had enough, which changes nothing about the answer
        drop(sys.stdout, sys.stderr)
    return answer.exit_code


def _print_text(answer: Answer, render: Renderer, table: bool, totals: Renderer | None) -> None:
    from ...render.coverage import footer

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
