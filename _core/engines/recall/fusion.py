"""One ranking from the ranking by words and the ranking by meaning."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from ...model.stores import Session
from ..finding import excerpts
from ..finding.candidates import Candidate
from ..finding.excerpts import Excerpt
from ..finding.words import Query
from .bm25 import WordHit
from .database import Index
from .passages import chunks

if TYPE_CHECKING:
    from .vectors import VectorHit

DEPTH = 100
"""How many sessions each ranking proposes."""

_LEADING = 3
_MOST_WORDS = 0.6
_RELATED, _CLOSE = 0.3, 0.5  # cosines, on the default model's scale
_MEANING_POINTS, _WORD_POINTS = 100, 50


def fuse(
    index: Index,
    query: Query,
    sessions: Mapping[int, Session],
    words: dict[int, WordHit],
    meaning: dict[int, VectorHit],
) -> list[Candidate]:
    """The cosine, plus points for words. Scores are added, not ranks, since a rank hides how far ahead a session is.

    Points for words fall with the square of the share of the query that the session holds. Otherwise one common word,
    or any text in the query's language, would outvote the right session in another language.
    """
    best_words = max((hit.score for hit in words.values()), default=0) or 1
    word_ranks = {id: rank for rank, id in enumerate(islice(words, DEPTH))}
    vector_ranks = {id: rank for rank, id in enumerate(islice(meaning, DEPTH)) if meaning[id].similarity >= _RELATED}
    candidates = []
    for id in word_ranks | vector_ranks:
        word, vector = words[id] if id in word_ranks else None, meaning[id] if id in vector_ranks else None
        share = query.share(word.found) if word else 0
        by_word = _WORD_POINTS * share**2 * word.score / best_words if word else 0
        by_vector = _MEANING_POINTS * max(meaning[id].similarity, 0) if id in meaning else 0
        strong = share >= _MOST_WORDS and word_ranks[id] < _LEADING
        strong = strong or bool(vector and vector.similarity >= _CLOSE and vector_ranks[id] < _LEADING)
        reasons = [
            word and f"holds {query.spell(word.found)}",
            vector and f"near in meaning (cosine {vector.similarity:.2f})",
        ]
        place = (vector.passage, vector.chunk) if vector and share < _MOST_WORDS else (words[id].passage, None)
        candidates.append(
            Candidate(
                sessions[id],
                "bm25+vector" if word and vector else "bm25" if word else "vector",
                by_word + by_vector,
                strong,
                "; ".join(filter(None, reasons)),
                partial(_excerpt, index, query, *place),
            )
        )
    return candidates


def _excerpt(index: Index, query: Query, passage: int, chunk: int | None) -> Excerpt | None:
    """The chunk that is near in meaning, or else the text with most of the words."""
    stored = index.excerpts(passage)
    if chunk is None:
        found = excerpts.best(query, stored) or next(iter(stored), None)
    else:
        found = next((excerpt for excerpt, _ in islice(chunks(stored), chunk, None)), None)
    if found and not found.cite:  # a title that the store gives no record of: the first turn is cited instead
        return next(iter(index.excerpts(passage + 1)), found)
    return found
