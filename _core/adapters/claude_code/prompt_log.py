"""history.jsonl, the input box's log. It outlives transcripts, and holds commands that they omit."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Session
from ..kit.commands import is_command
from ..kit.context import Context
from ..kit.values import name, obj, string
from .layout import LOG, UNOWNED

_PLACEHOLDER = re.compile(r"\[Pasted text #(\d+)[^\]]*\]")


def logged(session: Session, context: Context, commands_only: bool = False) -> Iterator[Event]:
    for record in _records(session, context):
        if commands_only and not string(record.data.get("display")).startswith("/"):
            continue
        text = _PLACEHOLDER.sub(partial(_paste, record, session, context), string(record.data.get("display")))
        context.facts.cwd = context.facts.cwd or name(record.data.get("project"))
        if text:
            yield Event(
                "prompt",
                text,
                epoch(record.data.get("timestamp")),
                record.cite,
                form="command" if is_command(text) else "prompt",
                status="logged",
                why="it is in the input box's log",
            )


def as_pasted(session: Session) -> dict[str, str]:
    """The logged prompts that span lines, by their text without line ends, which a paste's wrapper blurs."""
    texts = (event.text for event in logged(session, Context()))
    return {text.replace("\n", ""): text for text in texts if "\n" in text}


def pastes(session: Session) -> Iterator[str]:
    """The surviving files of the paste cache that the session's log lines name."""
    for record in _records(session, Reader()):
        paths = (_paste_path(session, obj(entry)) for entry in obj(record.data.get("pastedContents")).values())
        yield from (path for path in paths if path and fs.exists(path))


def _records(session: Session, reader: Reader) -> Iterator[Record]:
    """Some releases write one entry several times over, with the same millisecond."""
    path, seen = os.path.join(session.store.root, LOG), set()
    for record in reader.jsonl_at(path, session.data.logged, lambda data: "display" in data):
        if record.data.get("sessionId") == session.id or session.id.startswith(UNOWNED):
            entry = epoch(record.data.get("timestamp")), string(record.data.get("display"))
            if entry[0] is None or entry not in seen:
                seen.add(entry)
                yield record


def _paste(record: Record, session: Session, context: Context, placeholder: re.Match[str]) -> str:
    entry = obj(obj(record.data.get("pastedContents")).get(placeholder[1]))
    if text := string(entry.get("content")):
        return text
    path = _paste_path(session, entry)
    if found := path and context.blob(path, required=False):
        return found[0].decode("utf-8", "replace")
    context.gap(record.cite, f"the text behind {placeholder[0]} has not survived", "damaged")
    return placeholder[0]


def _paste_path(session: Session, entry: dict[str, Any]) -> str | None:
    digest = string(entry.get("contentHash"))
    return os.path.join(session.store.root, "paste-cache", f"{digest}.txt") if digest.isalnum() else None
