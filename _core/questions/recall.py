"""Which sessions were about this, in whatever words? And the building and the state of the index that answers."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, NamedTuple

from ..base.errors import Refusal
from ..engines.finding import candidates
from ..engines.finding.candidates import Candidate, Card
from ..engines.finding.hints import current_project, period
from ..engines.finding.words import Query
from ..engines.recall import database
from ..engines.recall.bm25 import by_words
from ..engines.recall.database import Damaged, Index
from ..engines.recall.freshness import Freshness
from ..engines.recall.fusion import fuse
from ..engines.recall.model import DEFAULT_MODEL, Model, Unavailable, local_model, model_name, no_vectors
from ..model.answer import Answer, Row
from ..model.evidence import Problem
from ..model.scope import Page
from ..model.stores import Session
from ..sessions.catalog import Catalog
from .fields import Arg, Nothing
from .find import Around, Here
from .question import question


class Recollection(NamedTuple):
    words: Annotated[str, Arg("a few words or a sentence, in any language", "WORDS", "WORDS")]
    mode: Annotated[str, Arg("the ranking", choices=("fused", "bm25", "vector"))] = "fused"
    around: Around = None
    project: Here = None


class Building(NamedTuple):
    model: Annotated[
        str | None, Arg(f"a model's name or folder (default: the index's own, or {DEFAULT_MODEL})", metavar="NAME")
    ] = None
    download: Annotated[bool, Arg("fetch the model if needed; nothing else uses the network", "--download-model")] = (
        False
    )
    vectors: Annotated[bool, Arg("make vectors, beside the index of words")] = True
    seconds: Annotated[int | None, Arg("stop embedding after N seconds; the next build goes on", "--embed-seconds")] = (
        None
    )
    rebuild: Annotated[bool, Arg("delete the whole index first, vectors included")] = False


@question(Recollection, limit=8)
def recall(catalog: Catalog, request: Recollection, page: Page) -> Answer[Card]:
    """Rank sessions by words (BM25) and, with a model, by meaning, from the index that history_index.py builds. It
    proposes, and never shows absence."""
    (text, mode, around, project), scope = request, catalog.scope
    query = Query(text)
    if not query.text:
        raise Refusal("give a few words or a sentence about the session; find_session.py lists recent ones")
    hints = period(around), project or scope.cwd or current_project()

    def ask(index: Index | None, trouble: str | None) -> Answer:
        ranker = _Ranker(index, trouble, query, mode)
        answer = candidates.answer(ranker, catalog, page, *hints)
        notice = " ".join(filter(None, (trouble and f"{trouble[0].upper()}{trouble[1:]}.", answer.extra["notice"])))
        totals = ranker.totals[len(answer.coverage.sources)]
        return answer._replace(extra={"notice": notice or None, "mode": ranker.mode, "index": totals})

    return _with_index(ask)


def _with_index(ask: Callable[[Index | None, str | None], Answer]) -> Answer:
    """Ask of the index, or of none and with the reason."""
    try:
        with database.opened() as index:
            return ask(index, None if index else "there is no index yet; run history_index.py build")
    except Damaged as damage:
        return ask(None, f"the index cannot be used ({damage}); run history_index.py build --rebuild")


class _Ranker:
    def __init__(self, index: Index | None, trouble: str | None, query: Query, mode: str) -> None:
        self._index, self._trouble, self._query, self.mode = index, trouble, query, mode
        self._why_no_vectors = "that was asked for"
        self.totals: dict[int, Row] = {}
        """By the number of stores in scope, since a scope that names harnesses may be widened."""

    def __call__(self, catalog: Catalog, sessions: Sequence[Session]) -> list[Candidate]:
        index, model = self._index, self._model
        catalog.summarise(sessions)
        if index:
            index.hold()
        state = Freshness(index, catalog, sessions)
        self.totals[len(catalog.found.stores)] = _report(state, catalog, self._trouble)
        wanted = {state.entries[s.ref].id: s for s in sessions if s.ref in state.entries}
        found = self._rank(index, model, wanted) if index else []
        if index and not model:
            catalog.notes.append(f"ranked by words (BM25) alone, not by meaning: {self._why_no_vectors}")
        stale = {session.ref for session in state.outdated}
        warning = "; the session or this toolkit has changed since it was indexed, so check the citation"
        return [c._replace(why=c.why + warning) if c.session.ref in stale else c for c in found]

    def _rank(self, index: Index, model: Model | None, wanted: dict[int, Session]) -> list[Candidate]:
        words = by_words(index, self._query, wanted) if self.mode != "vector" else {}
        if not model:
            return fuse(index, self._query, wanted, words, {})
        from ..engines.recall.vectors import by_meaning

        return fuse(index, self._query, wanted, words, by_meaning(index, model, self._query.text, wanted))

    @cached_property
    def _model(self) -> Model | None:
        try:
            if self._index and self.mode != "bm25":
                return _model_of(self._index)
        except Unavailable as why:
            if self.mode == "vector":
                raise Refusal(f"cannot rank by meaning: {why}") from why
            self._why_no_vectors = str(why)
        self.mode = "bm25"
        return None


def _model_of(index: Index) -> Model:
    name = index.setting("model")
    if not name:
        raise Unavailable(no_vectors())
    model = local_model(name)
    from ..engines.recall.vectors import made_by

    if not made_by(index, model):
        local_model.cache_clear()
        raise Unavailable(f"the model {name} has changed since it made the vectors; run history_index.py build")
    return model


def _report(state: Freshness, catalog: Catalog, trouble: str | None) -> Row:
    if trouble:
        catalog.report([Problem(database.index_path(), trouble, code="index")])
    return {**state.report(catalog), "bytes": None if trouble else os.path.getsize(database.index_path())}


@question(Nothing, limit=None)
def status(catalog: Catalog, request: Nothing, page: Page) -> Answer:
    """Say what the index covers of each harness, and what it does not."""
    return _with_index(lambda index, trouble: _status(index, trouble, catalog, catalog.select()))


def _status(index: Index | None, trouble: str | None, catalog: Catalog, sessions: Sequence[Session]) -> Answer:
    state = Freshness(index, catalog, sessions)
    rows, totals = state.by_harness(), _report(state, catalog, trouble)
    if index and not state.model:
        catalog.notes.append(f"recall ranks by words (BM25) alone: {no_vectors()}")
    return Answer(rows, len(rows), catalog.coverage(), extra={"index": totals})


@question(Building, limit=None)
def build(catalog: Catalog, request: Building, page: Page) -> Answer:
    """Index new and changed sessions: their words first, then vectors.

    The answer is that of `status`, with what was done under `built`.
    """
    from ..engines.output_files import refuse_inside_stores
    from ..engines.recall.building import update

    model, download, vectors, seconds, rebuild = request
    if not vectors and (model or download):
        raise Refusal("--no-vectors does not go with --model or --download-model")
    sessions = catalog.select()
    refuse_inside_stores(database.index_path(), catalog.found.stores)

    def attempt(afresh: bool) -> Answer:
        if afresh:
            database.remove()
        with database.opened(create=True) as index:
            assert index
            built = update(index, catalog, sessions)
            built["chunks_embedded"] = _embed(index, catalog, model, download, seconds) if vectors else 0
            answer = _status(index, None, catalog, sessions)
        return answer._replace(extra={"built": built, **answer.extra})

    try:
        return attempt(rebuild)
    except Damaged as damage:
        catalog.notes.append(f"the old index could not be used ({damage}), so it was started again")
        return attempt(True)


def _embed(index: Index, catalog: Catalog, named: str | None, download: bool, seconds: float | None) -> int:
    try:
        model = Model(model_name(named) if named else index.setting("model") or DEFAULT_MODEL, download=download)
    except Unavailable as why:
        if named or download:
            raise Refusal(f"the words are indexed, and recall can use them, but no vectors were made: {why}") from why
        if index.setting("model"):
            catalog.notes.append(f"no vectors were added: {why}")
        return 0
    from ..engines.recall import vectors

    vectors.adopt(index, model)
    wanted = {entry.id for entry in Freshness(index, catalog, catalog.selected).entries.values()}
    return vectors.fill(index, model, wanted, seconds)
