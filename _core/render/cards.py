"""Candidate sessions as cards, and how to reopen them."""

from collections.abc import Iterator

from _core.answer import Answer


def resume(answer: Answer) -> Iterator[str]:
    way = answer.results[0]["resume"]
    yield way["command"] or f"# No command: {way['reason']}."
