"""A session's briefing and events as text."""

from collections.abc import Iterator

from ..base.text import brief, count, one_line, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from ..questions.briefing import afterwards
from .quoting import bracketed, flags, quoted
from .table import place, session_marks

_SECTIONS = {
    "unresolved_calls": "Unresolved calls",
    "undelivered_prompts": "Undelivered prompts",
    "subagents": "Sub-agents",
    "files": "Files touched",
    "open_todos": "Open todos",
}


def timeline(answer: Answer, with_briefing: bool = True) -> Iterator[str]:
    session = answer.extra["session"]
    yield unbroken(f"{session['ref']}  {session['title'] or '(untitled)'}{bracketed(session_marks(session))}")
    if with_briefing:
        yield from map(unbroken, _workspace(session))
        yield from _state(answer.extra["briefing"], session["path"])
    yield ""
    day = None
    for row in answer.results:
        if row["time"] and day != (day := local(row["time"], "%Y-%m-%d")):
            yield f"-- {day} {zone()} --"
        yield from _event(row, session["path"])


def _workspace(session: Row) -> Iterator[str]:
    details = "".join(f", {key} {session[key]}" for key in ("branch", "model", "version") if session[key])
    yield f"Workspace: {session['cwd'] or 'unknown'}{details}"
    prompts = count(session["prompts"], "prompt")
    compactions = f", {count(session['compactions'], 'compaction')}" if session["compactions"] else ""
    yield f"Time: {local(session['started'])} to {local(session['updated'])} {zone()}; {prompts}{compactions}"
    yield f"Source: {session['path']}"
    yield from (f"Copy: {copy['path']}" for copy in session["copies"] if copy["path"] != session["path"])
    if session["forked_from"]:
        yield f"Forked from: {session['forked_from']}"


def _state(briefing: Row, main: str) -> Iterator[str]:
    yield unbroken(f"Ending: {briefing['ending']}: {briefing['reason']} ({place(briefing['cite'], main)})")
    for key, heading in _SECTIONS.items():
        if entries := briefing[key]:
            total = briefing["totals"][key]
            yield f"{heading}:" if total == len(entries) else f"{heading} (the last {len(entries)} of {total:,}):"
            yield from (f"  {unbroken(_entry(key, entry, main))}" for entry in entries)


def _entry(key: str, entry: Row, main: str) -> str:
    if key == "unresolved_calls":
        return f"{entry['tool']}: {brief(entry['text'], 120)} ({place(entry['cite'], main)})"
    if key == "undelivered_prompts":
        return f"{one_line(entry['text'])} ({entry['status']}, {place(entry['cite'], main)})"
    if key == "subagents":
        task = one_line(entry["description"] or "")
        return f"{entry['id']} ({entry['state']}, {count(entry['events'], 'event')}) {task}"
    if key == "files":
        operations = [f"{op} {number}" for op, number in entry["operations"].items()]
        return f"{entry['path']} ({', '.join(operations + afterwards(entry))})"
    return one_line(str(entry))


def _event(row: Row, main: str) -> Iterator[str]:
    kind = f"{row['kind']}/{row['form']}" if row["form"] not in (None, "prompt") else row["kind"]
    label = " ".join(part for part in (row["author"], kind, row["tool"], row["status"]) if part)
    marks = [f"sub-agent {row['agent']}"] * bool(row["agent"]) + flags(row)
    why = f": {row['why']}" if row["why"] and row["kind"] != "prompt" else ""
    yield unbroken(
        f"#{row['n']} {local(row['time'], '%H:%M:%S')} {label}{why}{bracketed(marks)} ({place(row['cite'], main)})"
    )
    yield from quoted(row["text"])
    if row["cut"]:
        yield f"  [cut; --event {row['n']} prints all {row['chars']:,} characters]"
