"""history.jsonl, the input box's log. It outlives transcripts, and holds commands that they omit."""

from __future__ import annotations

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Line, Reader
from ...model.evidence import Record
from ...model.stores import Session
from ..kit.files import Mention
from ..kit.values import obj, string

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.thread import Thread

NAME = "history.jsonl"
UNOWNED = "prompt-log-"
"""Old lines name no session. Those of one project are gathered under an id that starts with this."""
_PLACEHOLDER = r"\[Pasted text #(\d+)[^\]]*\]"


def mentions(root: str, reader: Reader) -> Iterator[tuple[str, Mention]]:
    """Every listing does this, so lines are not parsed. The keys are their places, and their pastes that survive."""
    path = os.path.join(root, NAME)
    if not fs.exists(path):
        return
    lines, spoke, offset = defaultdict(list), set(), 0
    pastes: dict[bytes, set[bytes]] = defaultdict(set)
    owner = re.compile(rb'"sessionId":\s*"([^"\\]+)"').search
    for number, line in enumerate(reader.lines(fs.stored(path)), 1):
        if match := owner(line, max(line.rfind(b'"sessionId"'), 0)):
            id = match[1]
        else:
            project = re.search(rb'"project":\s*"((?:[^"\\]|\\.)*)"', line)
            id = b"%b%08x" % (UNOWNED.encode(), zlib.crc32(project[1] if project else b""))
        if match or line.strip():
            lines[id].append((number, offset))
            if b'"contentHash"' in line:
                pastes[id].update(b"%b.txt" % name for name in re.findall(rb'"contentHash":\s*"(\w+)"', line))
            if not (match and line.startswith((b'{"display":"/', b'{"display": "/'))):
                spoke.add(id)
        offset += len(line)
    cached = set(map(os.fsencode, reader.listing(os.path.join(root, "paste-cache")).files))
    for id, places in lines.items():
        yield id.decode("utf-8", "replace"), Mention(path, (places, sorted(pastes[id] & cached)), id in spoke)


def recall(thread: Thread, mention: Mention) -> None:
    for record in _records(thread.session, mention, thread.context):
        r = thread.at(record)
        thread.describe(cwd=r.name("project"))
        text = _expanded(r, mention, thread.context)
        if thread.session.gone or text.strip() != "/clear":  # the transcript that /clear opens has it
            thread.logged(text)


def with_pastes(events: Iterable[Event], session: Session, reader: Reader) -> Iterator[Event]:
    """Restore the line ends that a paste's wrapper blurs, and report each paste that is now stored nowhere."""
    exact = cache(partial(_spanning_lines, session))
    for event in events:
        if event.status == "logged":
            for lost in re.finditer(_PLACEHOLDER, event.text):
                reader.gap(event.cite, f"the text behind {lost[0]} has not survived", "damaged")
        elif event.kind == "prompt" and "\n" in event.text:
            event.text = exact().get(event.text.replace("\n", ""), event.text)
        yield event


def _spanning_lines(session: Session) -> dict[str, str]:
    """The logged prompts that span lines, by their text without line ends."""
    reader = Reader()
    logs = (mention for mention in session.data.mentions if mention.path.endswith(NAME))
    texts = (_expanded(record.data, log, reader) for log in logs for record in _records(session, log, reader))
    return {text.replace("\n", ""): text for text in texts if "\n" in text}


def _records(session: Session, mention: Mention, reader: Reader) -> Iterator[Record]:
    for record in reader.jsonl_at(mention.path, map(Line._make, mention.keys[0]), lambda data: "display" in data):
        if record.data.get("sessionId") == session.id or session.id.startswith(UNOWNED):
            yield record


def _expanded(entry: dict[str, Any], mention: Mention, reader: Reader) -> str:
    def paste(placeholder: re.Match[str]) -> str:
        stored = obj(obj(entry.get("pastedContents")).get(placeholder[1]))
        if text := string(stored.get("content")):
            return text
        digest = string(stored.get("contentHash"))
        path = os.path.join(os.path.dirname(mention.path), "paste-cache", f"{digest}.txt")
        found = reader.blob(path, required=False) if digest.isalnum() else None
        return found[0].decode("utf-8", "replace") if found else placeholder[0]

    return re.sub(_PLACEHOLDER, paste, string(entry.get("display")))
