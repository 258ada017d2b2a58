"""Which session was that? Ranked candidates from a few remembered words, with no index."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import Annotated, Any, NamedTuple

from ..engines.finding import candidates
from ..engines.finding.candidates import Candidate, Card, is_of_project
from ..engines.finding.hints import current_project, period
from ..engines.finding.names import by_name
from ..engines.finding.ranking import Clues, ranked
from ..engines.finding.words import Query
from ..model.answer import Answer
from ..model.evidence import Problem
from ..model.scope import Page
from ..model.stores import Session
from ..sessions.catalog import Catalog
from ..sessions.parts import Prompts
from .fields import Arg
from .question import question

_ONLY_EXCLUDED = (
    "the words are only in built-in prompts or metadata; analyze.py search --where builtin,metadata shows them"
)

Around = Annotated[
    str | None, Arg("lift sessions near a day, a month (2026-03) or a time; none is left out", metavar="DATE")
]
Here = Annotated[
    str | None,
    Arg("the current project's folder or name, which wins ties; by default the working one", only=("mcp", "python")),
]


class Memory(NamedTuple):
    words: Annotated[
        str, Arg("keywords, or part of an id or path; none lists this project's sessions", "WORDS", "WORDS")
    ] = ""
    deep: Annotated[bool, Arg("look in replies, tool calls and all other text, even if prompts match")] = False
    around: Around = None
    project: Here = None


@question(Memory, limit=8)
def find_sessions(catalog: Catalog, request: Memory, page: Page) -> Answer[Card]:
    """Ranked candidates from a vague memory, by id, path, title and prompts, and failing those by all the text.

    If the scope's harnesses have no good candidate, the others are tried.
    """
    text, deep, around, project = request
    query, project = Query(text), project or catalog.scope.cwd or current_project()
    rank = partial(matching, query, text.strip(), deep) if query.text else partial(_recent, project, bool(around))
    answer = candidates.answer(rank, catalog, page, period(around), project)
    notices = [answer.extra["notice"]]
    if not query.text and answer.results and not page.offset and not any(r["current_project"] for r in answer.results):
        notices.append(f"None of these is from this project ({project}).")
    if query.text and not answer.total and answer.coverage.sessions:
        notices.append("Next, try other words, or history_index.py recall for a match by meaning.")
    return answer._replace(extra={"notice": " ".join(filter(None, notices)) or None})


def _recent(project: str | None, dated: bool, catalog: Catalog, sessions: Sequence[Session]) -> list[Candidate]:
    """This project's sessions. Other projects' follow if it has none, or if the person gave a time instead."""
    summaries = catalog.summarise(sessions)
    listed = catalog.listed(sessions)
    is_here = cache(partial(is_of_project, project))
    here = {session.ref for session in listed if is_here(summaries[session.ref].cwd)}
    if here and not dated and len(here) < len(listed):
        catalog.notes.append(f"only sessions of {project} are listed; give words, or use list_history.py, for the rest")
    return [
        Candidate(s, "recent", 0, s.ref in here, f"from {'this' if s.ref in here else 'another'} project", lambda: None)
        for s in listed
        if s.ref in here or dated or not here
    ]


def matching(query: Query, text: str, deep: bool, catalog: Catalog, sessions: Sequence[Session]) -> list[Candidate]:
    prompts = catalog.prompts(sessions)
    clues = [Clues(query, s, catalog.summaries[s.ref], _excerpts(prompts[s.ref])) for s in catalog.listed(sessions)]
    named = by_name(text, catalog, [each.session for each in clues])
    found = [] if deep else [*named, *ranked(query, clues)]
    if any(candidate.strong for candidate in found):
        catalog.notes.append("only ids, paths, titles and prompts were searched; --deep searches all the text")
    else:
        from ..engines.finding.deep import check_unknown, look_everywhere

        in_excluded = look_everywhere(query, catalog, clues)
        found = [*named, *ranked(query, clues)]
        if not found:
            check_unknown(query, catalog)
        if in_excluded and not found:
            catalog.report([Problem("", _ONLY_EXCLUDED, code="note")])
    found.sort(key=lambda candidate: (candidate.strong, candidate.score))
    return list({candidate.session.ref: candidate for candidate in found}.values())


def _excerpts(prompts: Prompts) -> list[tuple[Any, ...]]:
    """Each prompt and title as the first fields of an Excerpt."""
    return [(prompt.where, prompt.text, prompt.time, prompt.cite) for prompt in prompts.with_titles()]
