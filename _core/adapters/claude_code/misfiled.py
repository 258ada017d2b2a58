"""A transcript's records, less those that it holds for a neighbour, and with its own that neighbours hold."""

from collections.abc import Iterable, Iterator
from heapq import merge
from operator import itemgetter

from ...base.text import count
from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ...model.stores import Misfiled
from ..kit.thread import Thread
from ..kit.values import name


def sorted_out(thread: Thread, path: str, misfiled: Misfiled) -> Iterator[Record]:
    own = (r for r in thread.context.jsonl(path, thread.is_record) if r.cite.offset not in misfiled.of_others)
    stored = {name(r.data.get("uuid")) for r in Reader().jsonl(path) if misfiled.elsewhere} - {None}
    theirs = (
        (record for record in _held_by(thread, *host) if name(record.data.get("uuid")) not in stored)
        for host in sorted(misfiled.elsewhere.items())
    )
    return map(itemgetter(1), merge(*map(_timed, (own, *theirs)), key=itemgetter(0)))


def _held_by(thread: Thread, host: str, offsets: frozenset[int]) -> Iterator[Record]:
    """Damage in the rest of that file is the neighbour's to report."""
    host, left = fs.stored(host), len(offsets)
    for record in Reader().jsonl(host, thread.is_record):
        if record.cite.offset in offsets:
            left -= 1
            yield record
    what = f"{count(len(offsets), 'record')} of {thread.session.ref} landed in this file"
    if left:
        thread.context.gap(host, f"{what}, and {left} could not be read again", "changed")
    else:
        thread.context.note(host, f"{what}; they are read with their own session")


def _timed(records: Iterable[Record]) -> Iterator[tuple[float, Record]]:
    """A record without a time stays behind the one before it."""
    time = 0.0
    for record in records:
        time = epoch(record.data.get("timestamp")) or time
        yield time, record
