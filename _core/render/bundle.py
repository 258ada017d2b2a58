"""A bundle's report, and what to say once it is written."""

import os
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..base.text import count
from ..engines.verifying.claims import QUOTES
from ..model.answer import Answer, Row
from ..questions.redaction import hides_secrets
from . import pages

_HEADINGS = ("tool", "ending", "kind", "where")
_FACTS = (
    "title", "cwd", "path", "author", "agent", "status", "exit_code", "decided_by", "permission_mode", "risks",
    "evidence", "reason", "what", "version", "fidelity", "line", "requests", "input", "output", "cache_read",
    "cache_write", "cost",
)  # fmt: skip


class Card(NamedTuple):
    heading: str
    facts: list[tuple[str, str]]
    quotes: list[str]
    entry: Row


def report(answer: Answer) -> str:
    by_result = groupby(answer.results, key=lambda entry: entry["result"])
    sections = [(name, [_card(entry) for entry in entries]) for name, entries in by_result]
    return pages.render("bundle.html.j2", sections=sections, extra=answer.extra, masked=hides_secrets(answer))


def _card(entry: Row) -> Card:
    row = entry["row"]
    quotes = {key: row[key] for key in QUOTES if isinstance(row.get(key), str) and row[key]}
    heading = next((str(row[key]) for key in _HEADINGS if row.get(key)), entry["role"] or "record")
    facts = [(key, row[key]) for key in _FACTS if row.get(key) not in (None, "", []) and key not in quotes]
    shown = [(key.replace("_", " "), ", ".join(map(str, v)) if isinstance(v, list) else str(v)) for key, v in facts]
    return Card(heading.replace("_", " ") if "tool" not in row else heading, shown, list(quotes.values()), entry)


def written(answer: Answer) -> Iterator[str]:
    extra = answer.extra
    yield f"Bundled {count(len(extra['saved']), 'result')} and {count(extra['records'], 'record')}."
    yield os.path.join(extra["written"], "data", "report.html")
    yield "A record is given whole, and can hold more than was quoted from it. Read them before you share the folder."
