"""The editor's local.db. It encrypts messages, and keeps titles, token counts and some prompts in the clear."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...base import paths
from ...base.text import count
from ...containers.reader import Reader
from ...model.stores import Session, Store
from ..kit.adapter import Rows
from ..kit.exclusions import MEDIA, METADATA, MIRROR, Exclusion
from ..kit.fields import Fields, fields
from ..kit.files import NO_PARTS

if TYPE_CHECKING:
    from ...containers.sqlite import Database
    from ...model.events import Event
    from ..kit.thread import Thread

TABLES = ("chat_session", "chat_record", "chat_message")
EXCLUDED: dict[str, Exclusion] = {
    "chat_session.session_title": MIRROR,
    **dict.fromkeys(("chat_session", "chat_message.token_info", "chat_message.model_info"), METADATA),
    **dict.fromkeys(("chat_record.question", "chat_record.answer"), MEDIA),
}
_CIPHERTEXT = r"[A-Za-z0-9+/]{22,}={0,2}"


def sessions(store: Store, reader: Reader) -> Iterator[Session]:
    """No conversation can be read whole, so each is remains. It joins a transcript that has the same id."""
    database = reader.database(store.root)
    if database and not all("session_id" in database.columns(table) for table in ("chat_session", "chat_message")):
        reader.gap(store.root, "the Qoder editor's database has no tables of a known shape")
    elif database:
        for (id,) in database.rows("SELECT session_id FROM chat_session UNION SELECT session_id FROM chat_message"):
            files = (store.root, f"{store.root}-wal")
            yield Session(store, str(id), store.root, files, gone=True, size=10_000, data=NO_PARTS)


def rows(session: Session) -> list[Rows]:
    return [Rows(session.path, table, "rowid", "session_id = ?", (session.id,)) for table in TABLES]


def events(thread: Thread) -> Iterator[Event]:
    if (database := thread.context.database(thread.session.path)) is None:
        return
    for r in _each(database, "chat_session", "session_title", thread):
        thread.describe(cwd=paths.from_uri(r.string("project_uri")) or r.name("project_uri"))
        thread.title(r.name("session_title"))
        thread.saw(r.time("gmt_modified"))
    for r in _each(database, "chat_record", "extra", thread):
        thread.logged(fields(r.get("extra")).string("originalContent"))
    encrypted = 0
    for r in _each(database, "chat_message", "token_info", thread):
        encrypted += bool(re.fullmatch(_CIPHERTEXT, r.string("content")))
        tokens, model = fields(r.get("token_info")), fields(r.get("model_info")).name("model_key")
        sent, cached = tokens.integer("prompt_tokens"), tokens.integer("cached_tokens")
        if sent:
            thread.usage(
                r.name("id"), max(sent - (cached or 0), 0), tokens.integer("completion_tokens"), cached, model=model
            )
    if encrypted and thread.session.size:  # one that joins a transcript has no size
        thread.context.gap(database.path, f"{count(encrypted, 'message')} of {thread.session.ref} are encrypted")
    yield from thread.drain()


def _each(database: Database, table: str, cited: str, thread: Thread) -> Iterator[Fields]:
    """A session's rows in one table. Each in turn becomes the thread's current record."""
    query = f"SELECT rowid AS row, * FROM {table} WHERE session_id = ? ORDER BY rowid"
    for row in database.rows(query, (thread.session.id,)) if "session_id" in database.columns(table) else ():
        r = Fields(row)
        thread.cite, thread.time = database.cite(table, "rowid", r["row"], cited, r.get(cited)), r.time("gmt_create")
        thread.saw(thread.time)
        yield r
