"""The CLI's input log: a line for each text, with no time and no session. It outlives deleted sessions."""

import os
import re
from collections.abc import Collection, Iterator

from ...containers import fs
from ...model.events import Event
from ...model.evidence import Cite
from ...model.stores import Store
from ..kit.thread import Thread

HEADER = b"#V2"


def is_log(root: str) -> bool:
    return os.path.basename(root) == "history.txt" and not fs.is_folder(root)


def stores_beside(log: Store) -> list[Store]:
    """The folders of sessions that the same Goose writes."""
    state = os.path.dirname(log.root)
    above = os.path.dirname(state)
    roots = [
        os.path.join(above, "data", "sessions"),
        os.path.join(os.path.dirname(above), "share", "goose", "sessions"),
    ]
    if above == os.path.expanduser(os.environ.get("XDG_STATE_HOME") or "~/.local/state"):
        roots.append(os.path.expanduser(f"{os.environ.get('XDG_DATA_HOME') or '~/.local/share'}/goose/sessions"))
    return [log._replace(root=root) for root in dict.fromkeys(roots) if fs.is_folder(root)]


def prompts(thread: Thread) -> Iterator[Event]:
    path, offset = fs.stored(thread.session.path), 0
    for number, line in enumerate(thread.context.lines(path), 1):
        thread.cite, offset = Cite(path, number, offset, line.rstrip(b"\r\n")), offset + len(line)
        if thread.cite.raw != HEADER:
            thread.logged(_unescaped(thread.cite.raw).strip())
    return (event for event in thread.drain() if event.form == "prompt")


def without(content: bytes, texts: Collection[str]) -> bytes:
    return re.sub(
        rb"[^\r\n]+", lambda line: b" " * len(line[0]) if _unescaped(line[0]).strip() in texts else line[0], content
    )


def _unescaped(line: bytes) -> str:
    return re.sub(r"\\([n\\])", lambda pair: "\n" if pair[1] == "n" else "\\", line.decode("utf-8", "replace"))
