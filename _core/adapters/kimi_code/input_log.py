"""user-history/: a project's input box, with neither times nor session ids. Only what no session holds is given."""

import os
import re
from collections.abc import Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import decoded, name, obj, string
from .authorship import texts
from .store import INDEX, MAIN, STATE, WIRE, InputLog, log_name

_COMMAND = re.compile(r"!|/[\w:.-]+(?:\s|\Z)")
_PLACEHOLDER = re.compile(r"\[(?:image|video) #\d+[^\]\n]*\]")
_WHY = "it is in the project's input log and in no session: its session is gone, or it was queued and never sent"


def events(session: Session, context: Context) -> Iterator[Event]:
    log: InputLog = session.data
    context.facts.cwd = log.cwd or _indexed_project(session)
    held = {_key(text) for folder in log.sessions for text in _inputs(folder)}
    for data, cite in context.jsonl(session.path, lambda data: "content" in data):
        text = string(data.get("content"))
        if text.strip() and not _COMMAND.match(text) and not _is_held(text, held):
            context.facts.title = "Input that no session holds"
            yield Event("prompt", text, None, cite, form="prompt", status="logged", why=_WHY)


def _indexed_project(session: Session) -> str | None:
    folders = (name(data.get("workDir")) for data, _ in Reader().jsonl(os.path.join(session.store.root, INDEX)))
    return next((cwd for cwd in folders if cwd and log_name(cwd) == os.path.basename(session.path)), None)


def _inputs(folder: str) -> Iterator[str]:
    """Whatever is wrong with these files is reported when their own session is read."""
    reader, wire = Reader(), os.path.join(folder, "agents", MAIN, WIRE)
    if not fs.exists(wire):
        yield string(reader.settings(os.path.join(folder, STATE)).get("lastPrompt"))
        return
    for line in reader.lines(fs.stored(wire)):
        if b'"user"' in line or b'"prompt.steered"' in line:
            data = obj(decoded(line.decode("utf-8", "replace")))
            parts = texts(data.get("input") or data.get("content") or obj(data.get("message")).get("content"))
            yield from (*parts, "".join(parts))


def _is_held(text: str, held: set[str]) -> bool:
    """The log may have a placeholder where the session has a pasted image."""
    pieces = [_key(piece) for piece in _PLACEHOLDER.split(text)]
    if len(pieces) == 1:
        return pieces[0] in held
    return any(all(piece in sent for piece in pieces) for sent in held)


def _key(text: str) -> str:
    return "".join(text.split())
