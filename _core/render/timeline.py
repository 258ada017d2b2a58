"""A timeline across sessions: as text, as CSV, and as the JSON lines that Timesketch imports."""

import json
from collections.abc import Iterator

from ..base.text import one_line, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from .quoting import bracketed, flags
from .spreadsheet import csv_lines
from .table import place

_COLUMNS = (
    "time", "ref", "agent", "kind", "tool", "action", "status", "exit_code", "decided_by", "permission_mode", "ending",
    "text",
)  # fmt: skip
_MEANING_OF_TIME = {
    "prompt": "Prompt typed",
    "task": "Sub-agent started",
    "tool_call": "Tool called",
    "file": "File changed",
    "ending": "Session ended",
}
_ON_PATHS = ("read", "write", "delete")
_NO_TIME = "1970-01-01T00:00:00.000Z"


def entries(answer: Answer) -> Iterator[str]:
    """A heading names the session whenever it changes, so that each line can be short."""
    heading, source = None, None
    for row in answer.results:
        if heading != (heading := f"{row['ref']}, {local(row['time'], '%Y-%m-%d')} {zone()}"):
            source = row["cite"]["path"] if row["agent"] is None else None
            yield unbroken(heading)
        at = place(row["cite"], source or row["cite"]["path"])
        said = _said(row) if row["kind"] == "file" or row.get("action") in _ON_PATHS else one_line(_said(row))
        yield "  " + unbroken(f"{local(row['time'], '%H:%M:%S')} {said} ({at})")


def _said(row: Row) -> str:
    marks = flags(row) + ([f"sub-agent {row['agent']}"] if row["agent"] else [])
    if row["kind"] == "ending":
        return f"ended {row['ending']}: {row['reason']}"
    if row["kind"] != "tool_call":
        return f"{row['kind']}{bracketed(marks)}: {row['text'] or ', '.join(row['changed'])}"
    status = "awaiting approval" if row["awaiting_approval"] else row["status"]
    code = f" (exit {row['exit_code']})" if row["exit_code"] else ""
    decider = f", decided by {row['decided_by']}" if row["decided_by"] else ""
    return f"{row['tool']} {status}{code}{decider}{bracketed(marks)}: {', '.join(row['targets']) or row['text']}"


def as_csv(answer: Answer) -> Iterator[str]:
    rows = (
        [*map(row.get, _COLUMNS), "; ".join(row.get("changed", ())), place(row["cite"]), row["cite"]["sha256"]]
        for row in answer.results
    )
    return csv_lines((*_COLUMNS, "changed", "cite", "sha256"), rows)


def for_timesketch(answer: Answer) -> Iterator[str]:
    """Timesketch needs a time for each row, so one that has none takes its neighbour's, and says so."""
    latest = _NO_TIME
    for row in answer.results:
        latest = row["time"] or latest
        required = {
            "message": _said(row),
            "datetime": latest.replace("Z", "+00:00"),
            "timestamp_desc": _MEANING_OF_TIME[row["kind"]] if row["time"] else "Time not recorded",
        }
        values = {key: row[key] for key in (*_COLUMNS[1:], "changed") if row.get(key) is not None}
        yield json.dumps(required | values | {"cite": place(row["cite"]), "sha256": row["cite"]["sha256"]})
