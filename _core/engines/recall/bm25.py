"""Ranking sessions by the words of their passages."""

from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import pairwise
from typing import NamedTuple

from ..finding.words import Query, Term, is_cjk
from .database import PASSAGE_BITS, Index

_RANK = "bm25(words, 3, 2, 1, 0.5)"  # title, prompts, replies, tool calls
_PASSAGE_WEIGHTS = (1, 0.3, 0.1)  # a session's best passages count, so that length alone does not


class WordHit(NamedTuple):
    score: float
    passage: int
    found: set[Term]
    """The query's terms that are anywhere in the session."""


def by_words(index: Index, query: Query, wanted: Container[int]) -> dict[int, WordHit]:
    """By session id, best first."""
    if not query.words:
        return {}
    tokens = {term: [*map(_token, term.needles if is_cjk(term.text) else [term.text])] for term in query.terms}
    for first, second in pairwise(term for term in query.terms if not is_cjk(term.text)):
        joined = _token(first.text + second.text)  # RateLimiter is one token
        tokens[first].append(joined)
        tokens[second].append(joined)
    found = defaultdict(set)
    for term, spellings in tokens.items():
        sessions = index.sql(f"SELECT DISTINCT rowid >> {PASSAGE_BITS} FROM words(?)", (_any(spellings),))
        for (session,) in sessions:
            found[session].add(term)
    scored = defaultdict(list)
    everything = _any(token for spellings in tokens.values() for token in spellings)
    for passage, score in index.sql(f"SELECT rowid, -{_RANK} FROM words(?)", (everything,)):
        scored[passage >> PASSAGE_BITS].append((score, passage))
    hits = {session: _hit(passages, found[session]) for session, passages in scored.items() if session in wanted}
    return dict(sorted(hits.items(), key=lambda item: -item[1].score * query.share(item[1].found)))


def _hit(passages: list[tuple[float, int]], found: set[Term]) -> WordHit:
    passages.sort(reverse=True)
    score = sum(weight * score for weight, (score, _) in zip(_PASSAGE_WEIGHTS, passages, strict=False))
    return WordHit(score, passages[0][1], found)


def _token(word: str) -> str:
    """A word holds only letters, digits and marks, and is quoted, so none of it is read as query syntax."""
    return f'"{word}"*' if is_cjk(word) and len(word) == 1 else f'"{word}"'


def _any(tokens: Iterable[str]) -> str:
    return " OR ".join(dict.fromkeys(tokens))
