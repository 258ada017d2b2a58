"""What an audit or a blame says of one record, worked out again from it."""

import re
from collections.abc import Iterator

from ...base import paths
from ...base.secrets import MASK, Known
from ...model.answer import Row
from ...model.events import Edit, Event, FileOp
from ..recovery.blaming import split
from ..recovery.certainty import Outcome
from ..recovery.forms import plain
from ..recovery.shell_effects import Effects, read
from ..risks.judging import judge
from ..risks.rules.rule import SEVERITIES
from .quotes import is_quoted


def risk_answers(row: Row, event: Event, cwd: str | None) -> Iterator[tuple[str, bool]]:
    """An audit's --severity drops a call's lesser findings, so the row may have those down to any level."""
    rules = [finding.rule for finding in judge(event, cwd).findings]
    levels = [[rule for rule in rules if rule.severity in SEVERITIES[: at + 1]] for at in range(len(SEVERITIES))]
    if "severity" in row:
        yield "severity", bool(rules) and row["severity"] == rules[0].severity
    for key, field in (("risks", "risk"), ("rules", "name")):
        if key in row:
            yield key, row[key] in (list(dict.fromkeys(getattr(r, field) for r in level)) for level in levels if level)


def line_answers(line: str, event: Event, cwd: str | None, known: Known) -> Iterator[tuple[str, bool]]:
    """Whether the record wrote this line. There is no answer if it wrote only a part, and does not show the rest."""
    changes = list(_changes(event, cwd))
    if re.search(MASK, line):  # masked with the whole file, which shows more secrets than one record does
        if any(is_quoted(line, whole, folded=False, known=known) for op in changes for whole in _whole_lines(op)):
            yield "text", True
        elif not changes:
            yield "text", False
    elif any(line in _whole_lines(op) for op in changes):
        yield "text", True
    elif not any(_may_have_changed(line, op) for op in changes):
        yield "text", False


def _changes(event: Event, cwd: str | None) -> Iterator[FileOp]:
    for op in event.files:
        if op.op == "shell":
            text = str(op.content or "")
            script = read(text, paths.join(cwd, op.path), event.tool)
            yield from (effect.op for effect in Effects().of(text, script, Outcome.of("ok", 0, "")))
        elif op.op not in ("read", "backup", "absent"):
            yield op


def _whole_lines(op: FileOp) -> list[str]:
    if op.op == "edit":
        return split(_edited(op) or "") + [line for edit in op.edits for line in split(edit.new)]
    lines = split(op.content or "") if op.op != "shell" else []
    return [line[1:] for line in lines if line[:1] in ("", "+", " ")] if op.op == "patch" else lines


def _edited(op: FileOp) -> str | None:
    """The whole file after an edit, where the record shows it."""
    if op.after is not None or op.before is None:
        return op.after
    text = plain(op.before)
    for edit in op.edits:
        if plain(edit.old) not in text:
            return None
        text = text.replace(plain(edit.old), plain(edit.new), -1 if edit.every else 1)
    return text


def _may_have_changed(line: str, op: FileOp) -> bool:
    if op.op == "append":  # to a file whose last line had no end
        return any(line.endswith(first) for first in split(op.content or "")[:1])
    return op.op == "edit" and _edited(op) is None and any(_is_at_an_end(line, edit) for edit in op.edits)


def _is_at_an_end(line: str, edit: Edit) -> bool:
    """An edit can begin and end in the middle of a line."""
    first, *rest = plain(edit.new).split("\n")
    if not rest:
        return first in line
    ends_a_line = not rest[-1] and edit.old.endswith("\n")
    return line.endswith(first) or not ends_a_line and line.startswith(rest[-1])
