"""Prompts as a Markdown file and a self-contained HTML page."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..base.errors import Refusal
from ..base.secrets import spans
from ..base.text import count, inert, one_line
from ..base.times import local, zone
from ..engines.output_files import refuse_inside_stores, write_files
from ..model.answer import Answer, Row
from ..model.scope import Scope
from ..questions.redaction import for_sharing
from ..sessions.discovery import Discovery
from . import pages
from .coverage import footer
from .quoting import bracketed, flags
from .table import place


class Group(NamedTuple):
    title: str
    detail: str
    rows: list[Row]


def export(answer: Answer, base: str, scope: Scope, *, replace: bool = False) -> Answer:
    """Write BASE.md and BASE.html, unless there is nothing to put in them. The answer gains `written`."""
    targets = _targets(base, scope, replace)
    if not answer.results:
        return answer._replace(extra={**answer.extra, "written": []})
    shown = for_sharing(answer)
    contents = (text.encode("utf-8", "backslashreplace") for text in (_markdown(shown), _html(shown)))
    write_files(dict(zip(targets, contents, strict=True)), replace=replace)
    secrets = Counter() if scope.redact else _secrets(answer)
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(secrets.items()))
    warning = (
        [f"WARNING: the export holds likely secrets ({kinds}); leave out --no-redact to mask them"] if secrets else []
    )
    coverage = answer.coverage._replace(notes=[*answer.coverage.notes, *warning])
    return answer._replace(extra={**answer.extra, "written": targets, "secrets": dict(secrets)}, coverage=coverage)


def _secrets(answer: Answer) -> Counter[str]:
    """By kind, in all that is written. A title often repeats a prompt's start, and then its secret counts once."""
    texts = [row["text"] for row in answer.results]
    found = [(span.kind, text[span.start : span.end]) for text in texts for span in spans(text)]
    headings = {*answer.extra["titles"].values(), *(row["cwd"] for row in answer.results)}
    others = {(span.kind, text[span.start : span.end]) for text in filter(None, headings) for span in spans(text)}
    return Counter(kind for kind, _ in (*found, *others.difference(found)))


def written(answer: Answer) -> Iterator[str]:
    if answer.extra["written"]:
        yield f"Wrote {count(len(answer.results), 'prompt')}. They are private: read them before you share them."
        yield from answer.extra["written"]


def _targets(base: str, scope: Scope, replace: bool) -> list[str]:
    if not os.path.basename(base) or os.path.isdir(base):
        raise Refusal(f"--out takes the files' name without its ending, such as {os.path.join(base, 'prompts')}")
    base = os.path.abspath(os.path.expanduser(re.sub(r"\.(md|html)$", "", base)))
    targets, stores = [f"{base}.md", f"{base}.html"], Discovery(scope).stores
    for path in targets:
        refuse_inside_stores(path, stores)
        if os.path.lexists(path) and not replace:
            raise Refusal(f"{path} exists; choose another --out, or replace it with --force")
    return targets


def _groups(answer: Answer) -> list[Group]:
    groups = []
    for label, grouped in groupby(answer.results, key=lambda row: str(row["group"])):
        rows = list(grouped)
        if answer.extra["group_by"] == "session":
            groups.append(Group(answer.extra["titles"][label] or label, f"{rows[0]['cwd'] or '?'} · {label}", rows))
        else:
            groups.append(Group(label, _amount(rows), rows))
    return groups


def _amount(rows: Sequence[Row]) -> str:
    return f"{count(len(rows), 'prompt')} from {count(len({row['ref'] for row in rows}), 'session')}"


def _lead(answer: Answer) -> str:
    times = [row["time"] for row in answer.results if row["time"]]
    span = f", {local(min(times))} to {local(max(times))} {zone()}" if times else ""
    return (
        f"{_amount(answer.results)}{span}. {answer.extra['order'].capitalize()} first, by {answer.extra['group_by']}."
    )


def _coverage(answer: Answer) -> list[str]:
    return [line.removeprefix("# ") for line in footer(answer)]


def _html(answer: Answer) -> str:
    return pages.render(
        "export.html.j2",
        lead=_lead(answer),
        groups=_groups(answer),
        by_session=answer.extra["group_by"] == "session",
        titles=answer.extra["titles"],
        flags=flags,
        complete=answer.coverage.complete,
        coverage=_coverage(answer),
    )


def _markdown(answer: Answer) -> str:
    lines = ["# Prompts", "", _lead(answer), ""]
    for group in _groups(answer):
        lines += (f"## {_plain(group.title)}", "", _plain(group.detail), "")
        for row in group.rows:
            text = inert(row["text"])
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            lines += (f"### {row['index']}. {local(row['time'])} {row['kind']}{_plain(bracketed(flags(row)))}", "")
            lines += (f"{fence}text", text, fence, "")
            lines += (_plain(f"{row['ref']}, {place(row['cite'])}, sha256 {row['cite']['sha256']}"), "")
    lines += ("## Coverage", "", *(f"- {_plain(line)}" for line in _coverage(answer)), "")
    return "\n".join(lines)


def _plain(text: str) -> str:
    """One line that no Markdown renderer takes for markup."""
    line = " " * text.startswith(" ") + one_line(inert(text))
    return re.sub(r"([\\`*_\[\]#|])", r"\\\1", line).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
