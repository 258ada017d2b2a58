"""An input box's log. It outlives transcripts, and holds commands and prompts that never reached them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Line, Reader
from .files import Mention

if TYPE_CHECKING:
    from .thread import Thread


class JsonlLog:
    """A log with one object to a line, given the keys of its fields. It serves `mentions` and `recall`."""

    def __init__(self, session: str, text: str, time: str, cwd: str = "cwd") -> None:
        self._session, self._text, self._time, self._cwd = session, text, time, cwd

    def mentions(self, path: str, reader: Reader) -> Iterator[tuple[str, Mention]]:
        """Every listing does this, so the lines are not parsed."""
        owner = re.compile(rb'"%b":\s*"([^"\\]+)"' % self._session.encode())
        command = re.compile(rb'"%b":\s*"/[\w:.-]+[ "\\]' % self._text.encode())
        lines, spoke, offset = defaultdict(list), set(), 0
        for number, line in enumerate(reader.lines(fs.stored(path)) if fs.exists(path) else (), 1):
            if match := owner.search(line):
                lines[match[1]].append((number, offset))
                if match[1] not in spoke and not command.search(line):
                    spoke.add(match[1])
            offset += len(line)
        for id, places in lines.items():
            yield id.decode("utf-8", "replace"), Mention(path, tuple(places), id in spoke)

    def recall(self, thread: Thread, mention: Mention) -> None:
        for record in thread.context.jsonl_at(mention.path, map(Line._make, mention.keys)):
            r = thread.at(record)
            if r.name(self._session) == thread.session.id:
                thread.time = r.time(self._time)
                thread.describe(cwd=r.name(self._cwd))
                thread.logged(r.string(self._text))
