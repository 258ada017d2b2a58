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
_GIST_SHARE = 0.35  # of a chunk, for each of the first and the last message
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
    """The pieces of a passage to embed, each with the excerpt placed at it.

    The first is the gist: what was asked, what came of it, and what was run. A problem and its cure each hold half of
    what a person remembers, and the commands often name the tool that neither does. Only a message that the gist does
    not hold whole has chunks of its own.
    """
    said = [excerpt for excerpt in excerpts if excerpt.where != _CALL]
    if not said:
        return
    ends = said if len(said) <= 2 else [said[0], said[-1]]
    starts = [_piece(excerpt.text, 0, _GIST_SHARE) for excerpt in ends]
    calls = [re.sub(r"(?m)^\w+: ", "", excerpt.text) for excerpt in excerpts if excerpt.where == _CALL]
    yield said[0], encodable(_piece("\n".join([*starts, *calls]), 0))
    for excerpt in said:
        at = 0
        for _ in range(0 if excerpt.text in starts else _MOST_CHUNKS):
            if piece := _piece(excerpt.text, at):
                yield excerpt._replace(at=at), encodable(piece)
            at += len(piece)


def _piece(text: str, at: int, share: float = 1) -> str:
    """The text from a place on, to a break within this share of a chunk."""
    width, cjk_width = int(_CHUNK_WIDTH * share), int(_CJK_CHUNK_WIDTH * share)
    piece = text[at : at + width]
    if not piece.isascii() and sum(map(len, re.findall(_CJK_RUN, piece))) > cjk_width // 2:
        piece = piece[:cjk_width]
    return piece[: _last_break(piece)] if at + len(piece) < len(text) else piece


def _last_break(piece: str) -> int:
    for marks in (("\n", ". ", "。"), (" ", "，")):
        if (at := max(piece.rfind(mark, len(piece) // 2) for mark in marks)) > 0:
            return at + 1
    return len(piece)
