"""The parts of a digest: what one session's files say, in plain values, and packed, since few are ever unpacked."""

import marshal
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..model.events import Form


def pack(rows: Sequence[tuple[Any, ...]]) -> bytes:
    return zlib.compress(marshal.dumps(list(map(tuple, rows))), 1)


def unpack(packed: bytes) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = marshal.loads(zlib.decompress(packed))
    return rows


class Prompt(NamedTuple):
    """A prompt, or a title."""

    where: str
    """As in a search hit."""
    text: str
    time: float | None
    cite: dict[str, Any]
    form: Form | None
    """None for a title."""
    id: str | None
    turn: str | None
    """The id of the first event that shares its marks."""
    inherited: bool
    abandoned: bool
    delivered: bool | None
    why: str | None


class Prompts(NamedTuple):
    """One session's prompts in the order typed, and then its titles."""

    heads: Sequence[tuple[float | None, Form | None]]
    """The time and kind of each prompt."""
    marked: bool
    """Whether the session's own records mark any as inherited."""
    packed: bytes
    copied: frozenset[str] = frozenset()
    """The ids that other sessions show to be copies. It is never stored."""

    def with_titles(self) -> list[Prompt]:
        prompts = list(map(Prompt._make, unpack(self.packed)))
        if not self.copied:
            return prompts
        return [p._replace(inherited=True) if p.id in self.copied or p.turn in self.copied else p for p in prompts]

    def unpacked(self) -> list[Prompt]:
        return self.with_titles()[: len(self.heads)]


class Tally(NamedTuple):
    """The sum of some requests to one model, or a single request. None is not recorded."""

    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None
    cost: float | None
    model: str | None
    cache_write_1h: int | None
    first: float | None
    last: float | None
    requests: int
    longest: int
    """The most tokens that any of them sent, cached ones included. Prices can depend on it. 0 is unknown."""


class Request(NamedTuple):
    """One model request, at its final value."""

    tally: Tally
    id: str | None
    inherited: bool


class Requests(NamedTuple):
    """One session's requests. There can be millions in all, so most questions are answered from their sums."""

    number: int
    marked: bool
    """Whether the session's own records mark any as inherited."""
    sums: Sequence[tuple[Any, ...]]
    """The fields of one Tally for each model, with undated requests apart."""
    model_costs: dict[str, float]
    """The harness's own total for the session, by model, where it is recorded so."""
    checksums: bytes
    """An array of those of their ids, sorted. They only narrow down which ids are compared."""
    packed: bytes
    copied: frozenset[str] = frozenset()
    """The ids that other sessions show to be copies. It is never stored."""

    def unpacked(self) -> list[Request]:
        return [
            Request(single(counts, time), id, inherited or (id or turn) in self.copied)
            for counts, time, id, turn, inherited in unpack(self.packed)
        ]


def single(counts: tuple[Any, ...], time: float | None) -> Tally:
    """The Tally of one request, from the fields of its Usage."""
    return Tally._make((*counts[:-1], time, time, 1, tokens_sent(counts)))


def tokens_sent(counts: tuple[Any, ...]) -> int:
    fresh, _, read, written, _, _, _, is_total = counts
    return 0 if is_total else (fresh or 0) + (read or 0) + (written or 0)


def total(values: Iterable[Any]) -> Any:
    """The sum of the values that are known, or None if none is."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def id_checksum(id: str) -> int:
    return zlib.crc32(id.encode("utf-8", "surrogatepass"))


class Step(NamedTuple):
    """An event of the main thread that has an id."""

    id: str
    time: float | None
    inherited: bool
    typed: bool
    """Whether it counts as a prompt in a listing."""


class EventIds(NamedTuple):
    created: float | None
    packed: bytes

    def unpacked(self) -> list[Step]:
        return list(map(Step._make, unpack(self.packed)))


class StoredEnding(NamedTuple):
    ending: str
    packed: bytes
    """All of its keys."""
