"""The records of updates.jsonl, out of their envelopes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...base.times import epoch
from ...model.evidence import Cite
from ..kit.spans import Spans
from ..kit.values import obj, string

CHUNKS = ("user_message_chunk", "agent_message_chunk", "agent_thought_chunk")


class Update(NamedTuple):
    """One record's `update`, with what its envelope says."""

    kind: str
    data: dict[str, Any]
    meta: dict[str, Any]
    time: float | None
    cite: Cite

    @property
    def origin(self) -> str:
        """The session that first wrote it. A copy gets a new sessionId, but keeps its eventId, <session>-<number>."""
        return string(self.meta.get("eventId")).rpartition("-")[0]


def runs(spans: Spans) -> Iterator[list[Update]]:
    """Each record alone, except that the adjacent chunks of one message come together."""
    run: list[Update] = []
    for data, cite in spans.records():
        params = obj(data.get("params")) or data
        body, meta = obj(params.get("update")), obj(params.get("_meta"))
        time = epoch(meta.get("agentTimestampMs")) or epoch(data.get("timestamp"))
        update = Update(string(body.get("sessionUpdate")), body or data, meta, time, cite)
        if run and not _continues(run[-1], update):
            yield run
            run = []
        run.append(update)
        spans.holding = update.kind in CHUNKS
    if run:
        yield run


def _continues(last: Update, update: Update) -> bool:
    """Prompts with no index are separate, since nothing shows that two of them belong together."""
    if update.kind != last.kind or update.kind not in CHUNKS:
        return False
    meta = obj(update.data.get("_meta"))
    return update.kind != "user_message_chunk" or "promptIndex" in meta and meta == last.data.get("_meta")
