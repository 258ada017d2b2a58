"""The shared questions, where a tool needs them in another shape than a script does."""

from collections.abc import Callable

from ...model.answer import Answer
from ...model.scope import Page, Scope
from ...sessions.catalog import Catalog

Question = Callable[[Scope], Answer]
_OTHER_SESSIONS = 10
_SESSION_KEYS = ("ref", "title", "cwd", "updated", "transcript_gone", "hits")


def harnesses(scope: Scope) -> Answer:
    """Each harness in scope with its stores, those that have any first. No session is read."""
    catalog = Catalog(scope)
    found, sessions = catalog.found, catalog.select()
    rows = [
        {
            "harness": harness.name,
            "product": harness.product,
            "evidence": harness.evidence,
            "supports": list(harness.supports),
            "stores": [store.root for store in found.stores if store.harness is harness],
            "sessions": sum(session.store.harness is harness for session in sessions),
        }
        for harness in found.harnesses
    ]
    return Answer(sorted(rows, key=lambda row: not row["stores"]), len(rows), catalog.coverage())


def paged(question: Question, page: Page, scope: Scope) -> Answer:
    """A page of an answer that has none of its own."""
    answer = question(scope)
    return answer._replace(results=page.cut(answer.results), page=page)


def without_briefing(question: Question, scope: Scope) -> Answer:
    answer = question(scope)
    return answer._replace(extra={key: value for key, value in answer.extra.items() if key != "briefing"})


def with_few_sessions(question: Question, scope: Scope) -> Answer:
    """A search whose list of sessions leaves room for its hits: those on the page and the newest others, in short."""
    answer = question(scope)
    on_page = {row["ref"] for row in answer.results}
    sessions = [
        {key: session[key] for key in _SESSION_KEYS}
        for position, session in enumerate(answer.extra["sessions"])
        if position < _OTHER_SESSIONS or session["ref"] in on_page
    ]
    return answer._replace(extra={**answer.extra, "sessions": sessions})
