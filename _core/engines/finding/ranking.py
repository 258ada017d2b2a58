"""Ranking sessions by where a query's words are found: the title first, then prompts, then anywhere."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...base import paths
from ...model.stores import Session
from ...model.summary import Summary
from . import excerpts
from .candidates import Candidate
from .excerpts import Excerpt
from .typos import corrections
from .words import PHRASE, Query, Term, comparable, locate, split

SOME, NEARLY_ALL = 0.5, 0.75
"""The share of a query that makes a session possibly related, and that makes it relevant."""

_PARTIAL_SCORE = 30


class Grade(NamedTuple):
    via: str
    score: float
    why: str
    strong: bool = True


class Clues:
    """What one session holds of a query."""

    def __init__(self, query: Query, session: Session, summary: Summary, texts: Sequence[Sequence[Any]]) -> None:
        self.query, self.session, self._texts = query, session, texts
        self.title = summary.title or summary.shown_title or ""
        self.goal = summary.goal or ""
        self.in_title = _found(query, comparable(self.title))
        self.in_prompts = _found(query, "\n".join(self.typed()))
        self.in_project = _found(query, comparable(f"{paths.base_name(summary.cwd or '')}\n{summary.branch or ''}"))
        self.elsewhere: set[Term] = set()
        self.found = self.in_title | self.in_prompts | self.in_project
        self.deep: tuple[float, Excerpt] | None = None
        """The strength and the place of the best match in any event."""

    def typed(self) -> list[str]:
        return [comparable(text) for where, text, _, _ in self._texts if where != "title"]

    def add(self, elsewhere: set[Term], best: tuple[float, Excerpt] | None) -> None:
        self.elsewhere, self.deep = elsewhere, best
        self.found |= elsewhere

    def excerpt(self) -> Excerpt | None:
        """A prompt goes before the title, which the card shows anyway, and which not every store can cite."""
        if self.deep and self.elsewhere - self.in_prompts - self.in_title:
            return self.deep[1]
        stored = sorted((Excerpt(*text) for text in self._texts), key=lambda text: text.where == "title")
        title = next((text for text in stored if text.text == self.title), Excerpt("title", self.title))
        return excerpts.best(self.query, stored) or (title if self.title else None)


def _found(query: Query, folded: str) -> set[Term]:
    return {term for term in query.terms if term.place_in(folded) >= 0}


def ranked(query: Query, sessions: Sequence[Clues]) -> list[Candidate]:
    holders = Counter(term for clues in sessions for term in clues.found)
    rarity = {term: term.weight * math.log(2 + len(sessions) / (holders[term] + 1)) for term in query.terms}
    graded = (
        (
            clues,
            _by_title(query, clues, holders)
            or _by_text(query, clues)
            or _by_goal(query, clues, holders)
            or _by_part(query, clues, rarity),
        )
        for clues in sessions
    )
    return [
        Candidate(clues.session, grade.via, grade.score - _reworded(clues), grade.strong, grade.why, clues.excerpt)
        for clues, grade in graded
        if grade
    ]


def _reworded(clues: Clues) -> bool:
    """Whether the title has a word only in another form, which costs a point: signature for signing."""
    return any(term.text not in comparable(clues.title) for term in clues.in_title)


def _by_title(query: Query, clues: Clues, holders: Counter[Term]) -> Grade | None:
    title = " ".join(comparable(clues.title).split())
    whole = query.share(clues.in_title) == 1
    if title == query.phrase or whole and query.words and split(title) == split(query.phrase):
        return Grade("title-exact", 100, "the title is these words")
    if whole and locate(query.phrase, title) >= 0:
        return Grade("title-substr", 90, "the title holds this phrase")
    if whole:
        return Grade("title-tokens", 70, "the title holds every word")
    lacking = [word for word in query.words if not clues.in_title.issuperset(query.terms_of[word])]
    fixes = corrections(lacking, split(title))
    if not fixes:
        return None
    why = f"the title matches with {_read_as(fixes)}"
    if any(all(holders[term] for term in query.terms_of[word]) for word in fixes):
        # Some session holds the word as it was typed, so it is probably no slip: batch is not patch.
        return None if query.share(clues.found) == 1 else Grade("title-fuzzy", _PARTIAL_SCORE, why, strong=False)
    return Grade("title-fuzzy", 80, why)


def _by_text(query: Query, clues: Clues) -> Grade | None:
    if query.share(clues.found) < 1:
        return None
    whole = query.share(clues.in_prompts) == 1
    strength = (
        max((match.strength for text in clues.typed() if (match := query.match(text))), default=0) if whole else 0
    )
    if strength == PHRASE:
        return Grade("prompts", 60, "a prompt holds this phrase")
    if strength == 1:
        return Grade("prompts", 55, "one prompt holds every word")
    if query.share(clues.in_prompts | clues.in_title | clues.in_project) == 1:
        return Grade(_via(clues), 50 if clues.in_prompts or clues.in_title else 45, _places(query, clues))
    if clues.deep and clues.deep[0] >= 1:
        what = "this phrase" if clues.deep[0] == PHRASE else "every word"
        return Grade(
            "full-text", 44 if clues.deep[0] == PHRASE else 40, f"one event ({clues.deep[1].where}) holds {what}"
        )
    said = bool(clues.in_title or clues.in_prompts)
    return Grade("full-text", 37 if said else 33, _places(query, clues), strong=said)


def _by_goal(query: Query, clues: Clues, holders: Counter[Term]) -> Grade | None:
    """A slip in a word of the first prompt. Only a word that no session holds as it was typed is taken for one."""
    lacking = [word for word in query.words if not clues.found.issuperset(query.terms_of[word])]
    if any(all(holders[term] for term in query.terms_of[word]) for word in lacking):
        return None
    fixes = corrections(lacking, split(comparable(clues.goal)))
    return Grade("prompts", 48, f"the first prompt matches with {_read_as(fixes)}") if fixes else None


def _read_as(fixes: dict[str, str]) -> str:
    return ", ".join(f"{word} read as {fix}" for word, fix in fixes.items())


def _by_part(query: Query, clues: Clues, rarity: dict[Term, float]) -> Grade | None:
    """Rare words count for more than common ones, and words of the title for more than words elsewhere."""
    found = clues.found
    if query.share(found) < SOME or found == clues.in_project:
        return None
    said = clues.in_title | clues.in_prompts | clues.in_project
    worth = sum(rarity[term] * (1 if term in clues.in_title else 0.85 if term in said else 0.6) for term in found)
    why = f"{_places(query, clues)}; not found: {query.spell(set(query.terms) - found)}"
    via = "full-text" if found - said else _via(clues)
    return Grade(via, round(_PARTIAL_SCORE * worth / sum(rarity.values())), why, query.share(said) >= NEARLY_ALL)


def _via(clues: Clues) -> str:
    return "prompts" if clues.in_prompts - clues.in_title else "title-tokens" if clues.in_title else "path"


def _places(query: Query, clues: Clues) -> str:
    places = {
        "the title": clues.in_title,
        "prompts": clues.in_prompts,
        "the project or branch name": clues.in_project,
        "other events": clues.elsewhere,
    }
    parts, told = [], set[Term]()
    for place, terms in places.items():
        if terms - told:
            parts.append(f"{query.spell(terms - told)} in {place}")
        told |= terms
    return "; ".join(parts)
