"""After /clear or /resume the CLI goes on logging input under the id that it was launched with."""

import os
from collections import defaultdict
from collections.abc import Iterator

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ..kit.values import decoded, obj, string
from .layout import is_switch
from .parts import texts

_SLACK = 5


def rehomed(logged: dict[str, list[Record]], chats: dict[str, list[str]]) -> dict[str, list[Record]]:
    """The log's entries by session. Those after a switch go to the session whose transcript holds one of them."""
    files = sorted(((path, id) for id, paths in chats.items() for path in paths), reverse=True)
    entries: dict[str, list[Record]] = defaultdict(list)
    for id, own in logged.items():
        first, *later = _runs(own)
        entries[id] += first
        for run in filter(None, later):
            entries[_owner(run, files) or id] += run
    return {id: sorted(found, key=lambda entry: entry.cite.offset) for id, found in entries.items()}


def _runs(entries: list[Record]) -> list[list[Record]]:
    runs: list[list[Record]] = [[]]
    for entry in entries:
        runs[-1].append(entry)
        if is_switch(entry):
            runs.append([])
    return runs


def _owner(run: list[Record], files: list[tuple[str, str]]) -> str | None:
    """`files` are newest first. Only one that was begun before the run's first prompt, and written since, is read."""
    prompts = [entry.data for entry in run if not entry.data["message"].startswith("/")]
    typed = [(data["message"].strip(), time) for data in prompts if (time := epoch(data.get("timestamp")))]
    if not typed:
        return None
    latest = "session-" + string(prompts[0].get("timestamp"))[:16].replace(":", "-") + "~"
    for path, id in files:
        status = fs.status(path) if os.path.basename(path) < latest else None
        for text, time in _user_messages(path) if status and status.st_mtime > typed[0][1] - _SLACK else ():
            if any(text == words and abs(time - when) <= _SLACK for words, when in typed):
                return id
    return None


def _user_messages(path: str) -> Iterator[tuple[str, float]]:
    """Whatever is wrong with the file is reported when its session is read."""
    for line in Reader().lines(fs.stored(path)):
        data = obj(decoded(line.decode("utf-8", "replace"))) if b'"type":"user"' in line else {}
        if data.get("type") == "user" and (time := epoch(data.get("timestamp"))):
            yield "\n".join(texts(data.get("displayContent") or data.get("content"))).strip(), time
