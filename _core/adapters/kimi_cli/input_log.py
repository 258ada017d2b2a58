"""user-history/: a project's input box, with neither times nor session ids. Kimi Code inherited it."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..kit.commands import is_command
from ..kit.fields import Fields, fields
from ..kit.values import string

LOGS = "user-history"
_PLACEHOLDER = re.compile(r"\[(?:image|video)(?: #\d|:)[^\]\n]*\]")
_LEAVES = re.compile(r"/(?:exit|quit|q|new|clear|sessions|resume|fork)\b")
_INPUTS = ("input", "content", "message.content", "message.payload.user_input", "lastPrompt")
_UNSENT = "inferred: the input log has it after a prompt of this session, no session holds it, and none was deleted"
_UNPLACED = "it is in the project's input log, and no stored session holds it"


class Log(NamedTuple):
    path: str
    cwd: str | None
    transcripts: tuple[str, ...]
    """Of the sessions that may hold its entries."""
    sizes: tuple[int, int]
    """Its own, and that of all the transcripts."""
    whole: bool
    """Whether the project is known to have lost no session."""


def folder_hash(cwd: str) -> str:
    return hashlib.md5(cwd.encode("utf-8", "surrogatepass"), usedforsecurity=False).hexdigest()


def log_at(path: str, cwd: str | None, transcripts: Iterable[str], *, whole: bool = False) -> Log:
    transcripts = tuple(transcripts)
    return Log(path, cwd, transcripts, (_size(path), sum(map(_size, transcripts))), whole)


def remains(store: Store, log: Log) -> Session:
    """Stands for the entries that cannot be given to a session. While there are none it is empty, and is not listed."""
    id = "input-" + os.path.basename(log.path).removesuffix(".jsonl")
    stamp = [len(log.transcripts), log.sizes, log.whole]
    return Session(store, id, log.path, gone=True, stamp=stamp, size=log.sizes[0], data=log)


def combined(copies: Sequence[Session]) -> list[Session]:
    """An entry is accounted for by a session in any copy of the store."""
    logs = [copy for copy in copies if isinstance(copy.data, Log)]
    transcripts = tuple(dict.fromkeys(path for copy in logs for path in copy.data.transcripts))
    for copy in logs:
        copy.data = copy.data._replace(transcripts=transcripts)
    return list(copies)


def events(log: Log, reader: Reader, transcript: str | None = None) -> Iterator[Event]:
    """The entries that no session holds: those that were typed into the one with this transcript, or else the rest."""
    if transcript is None:
        reader.problems += _unheld(log)[1].problems
    for owner, (data, cite) in _unheld(log)[0]:
        if owner != transcript:
            continue
        if owner:
            yield Event("prompt", data["content"], None, cite, form="queued", status="undelivered", why=_UNSENT)
        elif is_command(data["content"]):  # searched, but no sign of a conversation
            yield Event("notice", data["content"], None, cite, why="it is a command in the project's input log")
        else:
            yield Event("prompt", data["content"], None, cite, form="prompt", status="logged", why=_UNPLACED)


@lru_cache(maxsize=64)
def _unheld(log: Log) -> tuple[list[tuple[str | None, Record]], Reader]:
    """All of a project's sessions ask for this, and it reads them all, so it is worked out once."""
    holders = defaultdict(set)
    for path in log.transcripts:
        for text in _inputs(path):
            holders["".join(text.split())].add(path)
    unheld: list[tuple[str | None, Record]] = []
    reader, owner = Reader(), None
    for record in reader.jsonl(log.path, lambda data: "content" in data):
        text = string(record.data.get("content"))
        if not text.strip() or text[0] == "!" and _holding(f"<bash-input>{text[1:]}</bash-input>", holders):
            continue
        if found := _holding(text, holders):
            owner = next(iter(found)) if len(found) == 1 else owner if owner in found else None
        elif is_command(text):
            unheld.append((None, record))
            owner = None if _LEAVES.match(text) else owner
        else:
            unheld.append((owner if log.whole else None, record))
    return unheld, reader


def _inputs(path: str) -> Iterator[str]:
    """Whatever is wrong with the file is reported when its own session is read."""
    lines = (line for line in Reader().lines(fs.stored(path)) if _may_hold_input(line))
    records = (fields(line.decode("utf-8", "replace")) for line in lines)
    for record in [Fields(Reader().settings(path))] if path.endswith(".json") else records:
        texts = [block.string("text") for block in next(filter(None, map(record.blocks, _INPUTS)), ())]
        yield from texts if len(texts) < 2 else (*texts, "".join(texts))


def _may_hold_input(line: bytes) -> bool:
    """Kimi Code's journal only repeats its other records."""
    return (b'"user' in line or b'"prompt.steered"' in line) and b'"agent.message.appended"' not in line[:60]


def _holding(text: str, holders: dict[str, set[str]]) -> set[str]:
    """The log may have a placeholder where the session has a pasted image."""
    pieces = ["".join(piece.split()) for piece in _PLACEHOLDER.split(text)]
    if len(pieces) == 1:
        return holders.get(pieces[0], set())
    return {path for sent, paths in holders.items() if all(piece in sent for piece in pieces) for path in paths}


def _size(path: str) -> int:
    status = fs.status(path)
    return status.st_size if status else 0
