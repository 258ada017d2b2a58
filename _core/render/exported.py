"""What the exports say alike: a session's heading, a table of contents, citations, masking and coverage."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..base.times import local
from ..base.times import zone as zone
from ..model.answer import Answer, Row
from ..questions.redaction import hides_secrets
from .coverage import footer
from .markdown_text import fold, plain
from .table import place, session_marks

_FILES_NAMED = 12

Contents = dict[str, list[tuple[Row, str]]]
"""Under each heading, sessions with their addresses."""


def title(session: Row) -> str:
    return str(session["title"] or session["ref"])


def period(session: Row) -> str:
    if not session["started"]:
        return "time unknown"
    start, end = local(session["started"]), local(session["updated"])
    return start if start == end else f"{start} to {end.removeprefix(start[:11])}"


def facts(session: Row) -> list[tuple[str, str]]:
    """Labels and values for the lines under a session's title."""
    found = {
        "Time": f"{period(session)} {zone()}" if session["started"] else None,
        "Project": session["cwd"] and session["cwd"] + (f" (branch {session['branch']})" if session["branch"] else ""),
        "Ending": f"{session['ending']}: {session['reason']}",
        "Changed": _files(session),
        "Session": ", ".join(filter(None, (session["ref"], session["model"], *session_marks(session)))),
        "Source": session["path"] if "entries" in session else None,
    }
    return [(label, value) for label, value in found.items() if value]


def _files(session: Row) -> str:
    names = [relative(path, session["cwd"]) for path in session["changed_files"]]
    more = f", and {len(names) - _FILES_NAMED:,} more" if len(names) > _FILES_NAMED else ""
    return ", ".join(names[:_FILES_NAMED]) + more


def relative(path: str, project: str | None) -> str:
    return path[len(project) + 1 :] if project and path.startswith((f"{project}/", f"{project}\\")) else path


def project(session: Row) -> str:
    return str(session["cwd"] or "unknown project")


def contents(sessions: Iterable[Row], links: Iterable[str]) -> Contents:
    """Sessions under their projects."""
    groups: Contents = {}
    for session, link in zip(sessions, links, strict=True):
        groups.setdefault(project(session), []).append((session, link))
    return groups


def masking(answer: Answer) -> str:
    if hides_secrets(answer):
        return "Likely secrets are masked. Masking can miss one, so read this before you share it."
    return "Secrets are NOT masked."


def coverage(answer: Answer) -> list[str]:
    return [line.removeprefix("# ") for line in footer(answer)]


def coverage_lines(answer: Answer) -> list[str]:
    return ["## Coverage", "", *(f"- {plain(line)}" for line in coverage(answer)), ""]


def fact_lines(session: Row) -> list[str]:
    return [*(f"- **{label}:** {plain(value)}" for label, value in facts(session)), ""]


def contents_lines(groups: Contents) -> Iterator[str]:
    for name, group in groups.items():
        yield from (f"**{plain(name)}**", "")
        yield from (f"- [{plain(title(s))}]({link}) · {period(s)} · {s['ending']}" for s, link in group)
        yield ""


def citation_lines(cited: Iterable[tuple[int, Row]]) -> list[str]:
    """A fold with the citations of numbered things. A file is named once for each run of them."""
    lines: list[str] = []
    for path, run in groupby(cited, key=lambda pair: str(pair[1]["path"])):
        entries = (f"- \\#{number} {plain(place(cite, path))}, sha256 {cite['sha256']}" for number, cite in run)
        lines += (plain(path), "", *entries, "")
    return fold("Citations", lines) if lines else []
