"""A reply's stream. It repeats the finished message, and is all that is left of one that never finished."""

from collections.abc import Iterator

from ...containers.reader import Reader
from ...containers.streams import skip_to
from ...model.events import Kind
from ...model.evidence import Cite
from ..kit.fields import Fields

_KINDS: dict[str, Kind] = {"text": "assistant", "reasoning": "thinking"}


class Stream:
    def __init__(self) -> None:
        self._blocks: dict[tuple[Kind, int | None], tuple[list[str], list[Cite]]] = {}
        self.usage: tuple[Fields, Cite] | None = None

    def add(self, kind: str, data: Fields, cite: Cite) -> None:
        """Take one chunk, or one packed row of deltas."""
        if "chunk" in data:
            data = data.at("chunk")
            kind = data.string("type")
        if kind == "usage":
            self.usage = data.at("usage"), cite
        elif block := _KINDS.get(kind.partition("-")[0]):
            texts, cites = self._blocks.setdefault((block, data.integer("index")), ([], []))
            texts += data.strings("texts") or [data.string("text")]
            cites[1:] = [cite]

    def blocks(self) -> Iterator[tuple[Kind, str, Cite]]:
        for (kind, _), (texts, cites) in self._blocks.items():
            if text := "".join(texts):
                yield kind, text, _spanning(cites[0], cites[-1])


def _spanning(first: Cite, last: Cite) -> Cite:
    """One citation from the first of a block's rows to the last."""
    stream = Reader().open(first.path) if first is not last else None
    if stream is None:
        return first
    with stream:
        skip_to(stream, first.offset)
        return Cite(first.path, first.line, first.offset, stream.read(last.offset + last.length - first.offset))
