"""An input box's log that names no session. What no session holds of it is listed as one session, which is gone."""

from collections.abc import Iterable, Iterator

from ...containers import fs
from ...model.events import Event
from ...model.stores import INPUT_LOG, Session, Store
from .adapter import Adapter
from .commands import is_slash_command
from .context import Context

ID = INPUT_LOG


def sessions(store: Store, logs: Iterable[str], watched: Iterable[str]) -> list[Session]:
    """The session, if there is a log. The `watched` paths change whenever a session gains or loses a prompt."""
    if not (found := [path for path in logs if fs.exists(path)]):
        return []
    stamp = [(status.st_size, status.st_mtime_ns) for status in map(fs.status, watched) if status]
    return [Session(store, ID, found[0], found, gone=True, stamp=stamp)]


def not_held(logged: Iterable[Event], adapter: Adapter, newest_first: Iterable[Session]) -> Iterator[Event]:
    """The logged prompts that none of these sessions has. A log holds the latest few, so the search ends early."""
    entries = [(_key(event), event) for event in logged]
    awaited = {key for key, event in entries if not is_slash_command(event.text)}
    held: set[str] = set()
    for session in newest_first:
        events = adapter.events(session, Context(adapter.tables, "outline", skim=True))
        held.update(_key(event) for event in events if event.kind == "prompt")
        if awaited <= held:
            break
    left = [event for key, event in entries if key not in held]
    only_bare_commands = all(is_slash_command(event.text) and len(event.text.split()) == 1 for event in left)
    return iter(() if only_bare_commands else left)  # a row of /exit lines is no session


def _key(event: Event) -> str:
    return "".join(event.text.split())
