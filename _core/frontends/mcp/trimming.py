"""Leaving out of an answer what a tool's caller has seen already, or what would crowd out its results."""

from typing import Any

from ...model.answer import Answer

_OTHER_SESSIONS = 10
_SESSION_KEYS = ("ref", "title", "cwd", "updated", "transcript_gone", "hits")


def trimmed(name: str, answer: Answer, request: Any, text_offset: int | None) -> Answer:
    if name == "search":
        return _with_few_sessions(answer)
    if name == "read_session" and (answer.page.offset or text_offset or request.event or request.around):
        return answer._replace(extra={key: value for key, value in answer.extra.items() if key != "briefing"})
    return answer


def _with_few_sessions(answer: Answer) -> Answer:
    """Those on the page and the newest others, in short."""
    on_page = {row["ref"] for row in answer.results}
    sessions = [
        {key: session[key] for key in _SESSION_KEYS}
        for position, session in enumerate(answer.extra["sessions"])
        if position < _OTHER_SESSIONS or session["ref"] in on_page
    ]
    return answer._replace(extra={**answer.extra, "sessions": sessions})
