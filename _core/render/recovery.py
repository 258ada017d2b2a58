"""Recovery reports, file histories and diffs as text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..base.text import count, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from .table import place

_SECONDS = "%Y-%m-%d %H:%M:%S"
_OTHERS_SHOWN = 5
_DISK = {"same": "same as on disk", "different": "differs from disk", "gone": "not on disk"}


def report(answer: Answer) -> Iterator[str]:
    extra = answer.extra
    yield from history(answer)
    if extra["partial_withheld"]:
        yield f"Not in the plan: {count(extra['partial_withheld'], 'partial version')}. --partial adds them."
    yield from _plan(answer)
    yield from _other_versions(answer)


def _other_versions(answer: Answer) -> Iterator[str]:
    chosen = {row["version"] for row in answer.results}
    others = [row for row in answer.extra.get("history", ()) if row["version"] not in chosen]
    if others:
        yield f"\nOther versions of {_name(others[0]['path'])}, for --version N (the history command gives them all):"
        yield from (unbroken(_facts(row)) for row in others[-_OTHERS_SHOWN:])


def session_files(answer: Answer) -> Iterator[str]:
    for row in answer.results:
        yield f"{row['sha256'][:12]}  {row['size']:,} B  {_name(row['destination'])}"
    if "manifest" not in answer.extra:
        yield from _plan(answer)
        return
    yield _wrote(answer)
    yield "To put them back in the store, where nothing is overwritten (resume.py then gives the command to reopen):"
    yield from map(_name, answer.extra["copy_back"])


def _plan(answer: Answer) -> Iterator[str]:
    extra = answer.extra
    if not extra["plan_files"]:
        return
    if extra["plan"] is None:
        yield "Nothing was written. Add --out DIR to get a plan to approve."
        return
    yield f"Plan {extra['plan']}: {_size(answer)} into {_name(extra['out'])}. Nothing was written."
    if len(answer.results) < answer.total:
        yield f"This report is cut, but the plan is not: it covers all {answer.total:,} results. --limit 0 shows them."
    if extra["blocked"]:
        yield f"write will refuse this: {extra['blocked']}."
    else:
        yield f"To write it, repeat these arguments with: write --approve {extra['plan']}"


def written(answer: Answer) -> Iterator[str]:
    yield from history(answer)
    if answer.extra["manifest"]:
        yield _wrote(answer)


def _wrote(answer: Answer) -> str:
    return f"Wrote {_size(answer)} into {_name(answer.extra['out'])}. Manifest: {_name(answer.extra['manifest'])}"


def history(answer: Answer) -> Iterator[str]:
    yield from _files(answer.results)
    if answer.results and "created" in answer.extra:
        yield f"\nTimes are {zone()}. These are the files as they were before."
    elif answer.results:
        yield f"\nTimes are {zone()}. A file's last version is its last recorded state, not necessarily its last."
    elif not answer.total and (answer.extra.get("created") or answer.extra.get("transient")):
        yield "There is no earlier file to restore, but the session made new ones."
    yield from map(unbroken, asides(answer.extra))


def asides(extra: Row) -> Iterator[str]:
    inferred = set(extra.get("created_inferred", ()))
    for path in extra.get("created", ()):
        how = "Probably created, by a move" if path in inferred else "Created"
        yield f"{how}, so delete it to undo: {_name(path)}"
    for path in extra.get("transient", ()):
        yield f"Created and removed again, so nothing to undo (--path recovers it): {_name(path)}"
    lost = extra.get("unrecoverable", ())
    for row in lost:
        yield f"Changed, but cannot be restored: {_name(row['path'])}: {row['why']} ({place(row['cite'])})"
    if (more := extra.get("unrecoverable_total", 0) - len(lost)) > 0:
        yield f"Likewise {count(more, 'other file')}; narrow the report with --path."
    for row in extra.get("wide_commands", ()):
        yield f"May also have changed files that no session recorded: {row['command']} ({place(row['cite'])})"
    for path in extra.get("changed_since", ()):
        yield f"Changed again since, and undoing would lose that: {_name(path)}"
    for path in extra.get("already_deleted", ()):
        yield f"Already deleted by then: {_name(path)}"
    for key, label in (("near", "Did you mean"), ("elsewhere", "Another session holds")):
        for row in extra.get(key, ()):
            yield f"{label}: {_name(row['path'])} ({count(row['versions'], 'version')}, the last in {row['ref']})"
    if extra.get("elsewhere"):
        yield "To get them as they were before this session, give --before REF in place of REF."


def patch(answer: Answer) -> Iterator[str]:
    for row in answer.results:
        yield from row["diff"]


def diff(answer: Answer) -> Iterator[str]:
    if not answer.results:
        yield from history(answer)
    for row in answer.results:
        for sign, side in (("---", row["from"]), ("+++", row["to"])):
            label = f"v{side['version']} {side['fidelity']} {place(side['cite'])}" if "cite" in side else "on disk now"
            yield f"{sign} {_name(row['path'])}\t{label}"
        yield from row["diff"]
        if row["same"]:
            yield "# The two are the same."
        elif row["binary"]:
            yield "# They differ, and are not text."
        elif row["form_differs"]:
            yield "# Their line ends, byte order mark or encoding differ, which the lines do not show."
        elif not row["diff_lines"]:
            yield "# They differ only in line ends, or in bytes that are not text."
        if row["next_line_offset"]:
            yield f"# Cut from {row['diff_lines']:,} lines; next: --offset {row['next_line_offset']}; all: --limit 0"


def _size(answer: Answer) -> str:
    return f"{count(answer.extra['plan_files'], 'file')}, {count(answer.extra['plan_bytes'], 'byte')},"


def _name(path: str | None) -> str:
    return "(a backup whose path is not recorded)" if path is None else unbroken(path)


def _files(rows: Sequence[Row]) -> Iterator[str]:
    for _, group in groupby(rows, lambda row: (row["machine"], row["path"] or row["cite"]["path"])):
        versions = list(group)
        machine = f"  [on {_name(versions[0]['machine'])}]" if versions[0]["machine"] else ""
        yield _name(versions[0]["path"]) + machine + _deletion(versions[-1]["deletion"])
        for row in versions:
            yield from map(unbroken, _version(row))


def _deletion(deletion: Row | None) -> str:
    if not deletion:
        return ""
    if deletion["moved_to"]:
        return f"  [moved to {_name(deletion['moved_to'])}]"
    return "  [deleted, inferred from a command]" if deletion["inferred"] else "  [deleted]"


def _facts(row: Row) -> str:
    who = f"{row['how']} in {row['ref']}"
    if row["agent"]:
        who += f" (sub-agent {row['agent']})"
    if row["abandoned"]:
        who += " (rewound)"
    facts = (
        f"v{row['version']} of {row['versions']}", row["fidelity"], f"{row['size']:,} B", row["sha256"][:12],
        local(row["time"], _SECONDS), who, _DISK.get(row["on_disk"]),
    )  # fmt: skip
    return "  " + "  ".join(filter(None, facts))


def _version(row: Row) -> Iterator[str]:
    yield _facts(row)
    if "destination" in row:
        yield f"    to {row['destination']}" if row["destination"] else "    not written without --partial"
    yield f"    from {row['source']} {place(row['cite'])}" + (f", on v{row['base']['version']}" if row["base"] else "")
    if undoes := row.get("undoes"):
        yield f"    {'then changed' if undoes['certain'] else 'then possibly changed'} at {place(undoes['cite'])}"
    if row["caveat"]:
        yield f"    caveat: {row['caveat']}"
    if "undoes" not in row:
        yield from _afterwards(row)


def _afterwards(row: Row) -> Iterator[str]:
    if stop := row["replay_stopped"]:
        yield f"    NOT THE LATEST: a later change cannot be replayed, since {stop['why']} ({place(stop['cite'])})"
    if row["unsettled"]:
        yield f"    not applied: a later change with no recorded result ({place(row['unsettled']['cite'])})"
    for command in row["later_commands"]:
        yield f"    later command: {command['command']} ({place(command['cite'])})"
    if (more := row["later_commands_total"] - len(row["later_commands"])) > 0:
        yield f"    and {count(more, 'command')} before those"
