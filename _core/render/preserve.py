"""What a run of preserve kept, and the registered archives."""

from collections.abc import Iterator

from ..base.text import count
from ..engines.preserving.mirroring import OUTCOMES
from ..model.answer import Answer
from .table import table

_REFS_SHOWN = 5


def stores(answer: Answer) -> Iterator[str]:
    keys = ("harness", "sessions", *OUTCOMES, "source")
    return table(keys, ([row[key] for key in keys] for row in answer.results))


def totals(answer: Answer) -> Iterator[str]:
    extra = answer.extra
    yield f"{extra['archive']} holds {count(extra['files'], 'file')} in {extra['stored_bytes'] / 1e6:,.1f} MB."
    if refs := [ref for row in answer.results for ref in row["earlier_states"]]:
        named = ", ".join(refs[:_REFS_SHOWN]) + ", …" * (len(refs) > _REFS_SHOWN)
        yield f"The source lost part of {count(len(refs), 'session')}, whose earlier state stays readable: {named}"
    if not extra["registered"]:
        yield "It is not registered: read it with --home, or add --register to put it in the default scope."


def archives(answer: Answer) -> Iterator[str]:
    keys = ("path", "state", "sessions")
    return table(keys, ([row[key] for key in keys] for row in answer.results))


def schedule(answer: Answer) -> Iterator[str]:
    for row in answer.results:
        yield from (f"# {row['scheduler']}: {row['how']}", row["text"], "")
