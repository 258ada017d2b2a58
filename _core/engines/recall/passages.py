"""What the index keeps of a session: its conversation, cut into passages of one turn or less."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...model.evidence import sha256
from ...model.rows import WHERE_OF_KIND
from ...sessions.masking import mask_texts
from ..finding.excerpts import Excerpt
from ..finding.words import CJK, pairs

if TYPE_CHECKING:
    from ...sessions.reading import Reading

LEFT_OUT = "tool output, thinking, attachments and all but the start of each tool call"
_KINDS = {"prompt": 1, "assistant": 2, "summary": 2, "task": 2, "tool_call": 3}
_COLUMN = {"title": 0} | {WHERE_OF_KIND[kind]: column for kind, column in _KINDS.items()}
_CALL = WHERE_OF_KIND["tool_call"]
_PASSAGE_WIDTH, _CALL_WIDTH = 4000, 160
_CHUNK_WIDTH, _CJK_CHUNK_WIDTH, _MOST_CHUNKS = 480, 180, 8  # a chunk is about the 128 tokens that small models read
_CJK_RUN = "[" + "".join(f"{first}-{last}" for first, last in CJK) + "]+"


class Passage(NamedTuple):
    columns: tuple[str, ...]
    """The text to rank by: title, prompts, replies and tool calls."""
    body: bytes
    """Its excerpts, packed."""
    digest: str | None
    """Of the chunks to embed, so that vectors last exactly as long as those do. None if there are none."""


def passages(reading: Reading) -> list[Passage]:
    """The title, if there is one, and then the turns, with secrets masked."""
    excerpts = _excerpts(reading)
    texts = mask_texts(reading.session, [excerpt.text for excerpt in excerpts])
    turns: list[list[Excerpt]] = []
    width = _PASSAGE_WIDTH + 1
    for excerpt, text in zip(excerpts, texts, strict=True):
        if excerpt.where == "prompt" or width > _PASSAGE_WIDTH or turns[-1][0].where == "title":
            turns.append([])
            width = 0
        turns[-1].append(excerpt._replace(text=text))
        width += len(text)
    return [_passage(turn) for turn in turns]


def _excerpts(reading: Reading) -> list[Excerpt]:
    found: list[Excerpt] = []
    calls: set[str] = set()
    titles: dict[str, Excerpt] = {}
    for event in reading:
        kind, text = event.kind, event.text
        if kind == "title":
            titles[text] = Excerpt("title", text, event.time, event.cite.as_json())
        if kind not in _KINDS or not text or text.isspace():
            continue
        if kind == "tool_call":
            text = _start_of_call(text)
            if text in calls:
                continue
            calls.add(text)
        found.append(Excerpt(WHERE_OF_KIND[kind], text, event.time, event.cite.as_json()))
    title = reading.facts.title
    return [titles.get(title, Excerpt("title", title)), *found] if title else found


def _start_of_call(text: str) -> str:
    """The command or the path. It ends at white space, since half a secret would escape masking."""
    if len(text) <= _CALL_WIDTH:
        return text
    return text[: max(text.rfind(" ", 0, _CALL_WIDTH), text.rfind("\n", 0, _CALL_WIDTH), 0)]


def _passage(excerpts: Sequence[Excerpt]) -> Passage:
    columns: list[list[str]] = [[], [], [], []]
    for excerpt in excerpts:
        columns[_COLUMN[excerpt.where]].append(excerpt.text)
    prose = [text for _, text in chunks(excerpts)]
    return Passage(
        tuple(_spaced("\n".join(column)) for column in columns),
        zlib.compress(json.dumps(excerpts).encode(), 1),
        sha256("\0".join(prose).encode())[:32] if prose else None,
    )


def unpack(body: bytes) -> list[Excerpt]:
    return [Excerpt(*fields) for fields in json.loads(zlib.decompress(body))]


def _spaced(text: str) -> str:
    """Text that SQLite's own tokenizer can split. A CJK run becomes its pairs, and then its last character, so that
    every character starts a token."""
    if text.isascii():
        return text
    return re.sub(_CJK_RUN, lambda run: f" {' '.join(pairs(run[0]))} {run[0][-1]} ", encodable(text))


def encodable(text: str) -> str:
    """Without lone surrogates, which neither SQLite nor a tokenizer takes."""
    return text.encode("utf-8", "replace").decode()


def chunks(excerpts: Sequence[Excerpt]) -> Iterator[tuple[Excerpt, str]]:
    """The pieces of a passage to embed, each with the excerpt placed at it."""
    for excerpt in excerpts:
        text, at = excerpt.text, 0
        for _ in range(_MOST_CHUNKS if excerpt.where != _CALL else 0):
            piece = text[at : at + _CHUNK_WIDTH]
            if not piece.isascii() and sum(map(len, re.findall(_CJK_RUN, piece))) > _CJK_CHUNK_WIDTH // 2:
                piece = piece[:_CJK_CHUNK_WIDTH]
            if at + len(piece) < len(text):
                piece = piece[: _last_break(piece)]
            if piece:
                yield excerpt._replace(at=at), encodable(piece)
            at += len(piece)


def _last_break(piece: str) -> int:
    for marks in (("\n", ". ", "。"), (" ", "，")):
        if (at := max(piece.rfind(mark, len(piece) // 2) for mark in marks)) > 0:
            return at + 1
    return len(piece)
