"""A session's briefing and events as text."""

from collections.abc import Iterator

from _core.answer import Answer, Row
from _core.render.quoting import bracketed, flags, quoted
from _core.render.table import place, session_marks
from _core.text import brief, count, one_line
from _core.times import local, zone


def timeline(answer: Answer, with_briefing: bool = True) -> Iterator[str]:
    session = answer.extra["session"]
    yield f"{session['ref']}  {session['title'] or '(untitled)'}{bracketed(session_marks(session))}"
    if with_briefing:
        yield from map(one_line, _workspace(session))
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
    yield one_line(f"Ending: {briefing['ending']}: {briefing['reason']} ({_at(briefing['cite'], main)})")
    sections = {
        "unresolved_calls": ("Unresolved calls", lambda e: f"{e['tool']}: {brief(e['text'], 120)} ({_at(e['cite'], main)})"),
        "undelivered_prompts": ("Undelivered prompts", lambda e: f"{e['text']} ({e['status']}, {_at(e['cite'], main)})"),
        "subagents": ("Sub-agents", lambda e: f"{e['id']}: {e['state']}, {count(e['events'], 'event')}  {e['description'] or ''}"),
        "files": ("Files touched", lambda e: f"{e['path']} ({', '.join(f'{op} {n}' for op, n in e['operations'].items())})"),
        "open_todos": ("Open todos", str),
    }  # fmt: skip
    for key, (heading, line) in sections.items():
        if entries := briefing[key]:
            total = briefing["totals"][key]
            yield f"{heading}:" if total == len(entries) else f"{heading} (the last {len(entries)} of {total:,}):"
            yield from (f"  {one_line(line(entry))}" for entry in entries)


def _at(cite: Row | None, main: str) -> str:
    return f"line {cite['line']}" if cite and cite["path"] == main and "line" in cite else place(cite)


def _event(row: Row, main: str) -> Iterator[str]:
    kind = f"{row['kind']}/{row['form']}" if row["form"] not in (None, "prompt") else row["kind"]
    label = " ".join(part for part in (row["author"], kind, row["tool"], row["status"]) if part)
    marks = [f"sub-agent {row['agent']}"] * bool(row["agent"]) + flags(row)
    why = f": {row['why']}" if row["why"] and row["kind"] != "prompt" else ""
    yield one_line(
        f"#{row['n']} {local(row['time'], '%H:%M:%S')} {label}{why}{bracketed(marks)} ({_at(row['cite'], main)})"
    )
    yield from quoted(row["text"])
    if row["cut"]:
        yield f"  [cut; --event {row['n']} prints all {row['chars']:,} characters]"
