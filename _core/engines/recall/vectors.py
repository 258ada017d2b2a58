"""Embedding passages, and ranking sessions by the passage nearest in meaning."""

from __future__ import annotations

import time
from collections.abc import Container
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ...base.progress import Progress
from ...model.evidence import sha256
from .database import PASSAGE_BITS, Damaged, Index
from .model import Matrix, Model
from .passages import chunks, encodable

_PROBE = "A fixed sentence, whose vector tells one model from another."
_BATCH_PASSAGES = 64
_SCAN_PASSAGES = 2000
_STORED = "<f2"


class VectorHit(NamedTuple):
    similarity: float
    passage: int
    chunk: int


def made_by(index: Index, model: Model) -> bool:
    """Whether the index's vectors are this model's. A name is not enough: a folder's contents can be replaced."""
    then, now = np.frombuffer(index.setting("probe") or b"", _STORED), model.documents([_PROBE])[0]
    return bool(then.shape == now.shape and now @ then > 0.995)


def adopt(index: Index, model: Model) -> None:
    """Make this the index's model, dropping any other's vectors."""
    probe = _packed(model.documents([_PROBE]))
    with index.transaction():
        if not made_by(index, model):
            index.sql("DELETE FROM vectors")
            index.set("probe", probe)
            index.set("space", sha256(probe)[:12])
        index.set("model", model.name)


def fill(index: Index, model: Model, wanted: Container[int], seconds: float | None) -> int:
    """Embed what the wanted sessions lack, newest first, until done or out of time. Gives the number of chunks."""
    space, started, done = index.setting("space"), time.monotonic(), 0
    lacking = list({digest: id for id, digest in index.unembedded() if id >> PASSAGE_BITS in wanted}.items())
    with Progress("embedding, newest first", len(lacking)) as progress:
        for at in range(0, len(lacking), _BATCH_PASSAGES):
            batch = {
                d: [text for _, text in chunks(index.excerpts(id))] for d, id in lacking[at : at + _BATCH_PASSAGES]
            }
            done += _embed(index, model, space, {digest: texts for digest, texts in batch.items() if texts})
            progress.advance(len(batch))
            if seconds is not None and time.monotonic() - started >= seconds:
                break
    return done


def _embed(index: Index, model: Model, space: str, batch: dict[str, list[str]]) -> int:
    texts = [text for pieces in batch.values() for text in pieces]
    matrix = model.documents(texts) if texts else ()
    spans = pairwise(accumulate(map(len, batch.values()), initial=0))
    with index.transaction():
        for digest, (start, end) in zip(batch, spans, strict=True):
            index.sql("REPLACE INTO vectors VALUES (?, ?, ?)", (digest, space, _packed(matrix[start:end])))
    return len(texts)


def _packed(matrix: Matrix) -> bytes:
    return bytes(matrix.astype(_STORED).tobytes())


def by_meaning(index: Index, model: Model, text: str, wanted: Container[int]) -> dict[int, VectorHit]:
    """By session id, nearest first."""
    query = model.query(encodable(text))[0].astype("f4")
    best: dict[int, VectorHit] = {}
    cursor = index.sql(
        "SELECT id, matrix FROM digests JOIN vectors USING (digest) WHERE space = ?", (index.setting("space"),)
    )
    while fetched := cursor.fetchmany(_SCAN_PASSAGES):
        rows = [(id, matrix) for id, matrix in fetched if id >> PASSAGE_BITS in wanted]
        if any(not isinstance(matrix, bytes) or not matrix or len(matrix) % (2 * len(query)) for _, matrix in rows):
            raise Damaged("a vector has the wrong length")
        stored = np.frombuffer(b"".join(matrix for _, matrix in rows), _STORED).reshape(-1, len(query))
        similarities = iter((stored.astype("f4") @ query).tolist())
        for id, matrix in rows:
            for chunk in range(len(matrix) // (2 * len(query))):
                hit = VectorHit(next(similarities), id, chunk)
                best[id >> PASSAGE_BITS] = max(hit, best.get(id >> PASSAGE_BITS, hit))
    return dict(sorted(best.items(), key=lambda item: -item[1].similarity))
