"""A Hermes home: the sessions of its state.db, and the dumps of their failed requests."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Session, Store
from ..kit import unfiled
from ..kit.adapter import Adapter, Rows, Source
from ..kit.ancestry import oldest_ancestor
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, CREDENTIAL, METADATA, MIRROR, TEXT
from ..kit.fields import Fields, fields
from ..kit.patterns import Finder

_DATABASE, _LOG = "state.db", ".hermes_history"
_DUMP = r"request_dump_(.+)_\d{8}_\d{6}_\d+\.json"
_MESSAGE_BYTES = 3000


class Member(NamedTuple):
    """A row of `sessions`: a conversation, a sub-agent of it, or the one that carried either on after a compaction."""

    id: str
    thread: str
    """The id of the first row of its thread."""
    dumps: list[str]


class Hermes(Adapter):
    tables = dict.fromkeys(("sessions", "messages", "session_model_usage"))
    resume_command, root_variable = ("hermes", "--resume", "{id}"), ("HERMES_HOME", "~/.hermes")
    command_output = "(.*)"
    not_conversation = (
        ".{env,managed,container-mode,install_method}", ".{update,skills,anthropic,codex,gateway}*",
        "*.{md,yaml,json,lock,log,pid,bak}", "{verification_evidence,projects}.db*", "sessions/sessions.json",
        "{bin,cache,*_cache,gateway,hermes-agent,hooks,images,logs,lsp,mcp-*,memories,node,node_modules,optional-*}",
        "{pairing,pets,plugins,profiles,sandboxes,scripts,skill-bundles,skills,skins,whatsapp}", "cron/{.*,*.json}",
    )  # fmt: skip
    excluded = {
        "*.request.headers": CREDENTIAL,
        **dict.fromkeys(("sessions.system_prompt", "*.body.tools", "*.messages[system]"), BUILTIN),
        "sessions.title": TEXT,
        **dict.fromkeys(("sessions", "session_model_usage", "messages.tool_name", "*.function.name"), METADATA),
        **dict.fromkeys(("messages.effect_disposition", "request_dump_*.reason", "*.request.url"), METADATA),
        **dict.fromkeys(("messages.content", "messages.api_content", "messages.tool_calls"), MIRROR),
        **dict.fromkeys(("messages.reasoning*", "messages.codex_*", "request_dump_*"), MIRROR),
    }

    def recognises(self, root: str) -> bool:
        path = os.path.join(root, _DATABASE)
        database = Reader(self.tables).database(path) if fs.exists(path) else None
        if database and {"source", "end_reason", "model_config"} <= database.columns("sessions"):
            return True
        return fs.exists(path) and os.path.basename(root) in (".hermes", "hermes")  # so that damage is reported

    def sessions(self, store: Store, reader: Reader) -> Iterator[Session]:
        path = os.path.join(store.root, _DATABASE)
        yield from unfiled.sessions(store, [os.path.join(store.root, _LOG)], [path, path + "-wal"])
        if (database := reader.database(path)) is None:
            return
        columns = ", ".join(f'"{name}"' for name in sorted(database.columns("sessions") - {"system_prompt"})) or "*"
        rows = {str(row["id"]): Fields(row) for row in database.rows(f"SELECT {columns} FROM sessions")}
        query = "SELECT session_id, count(*), max(id) FROM messages GROUP BY 1"
        counts = {str(id): (count, last) for id, count, last in database.rows(query)}
        parents = {id: row.name("parent_session_id") for id, row in rows.items() if not _forked_from(row, rows)}
        continued = {id: parent for id, parent in parents.items() if _continues(rows[id], rows.get(parent or ""))}
        dumps, families = _dumps(store.root, reader), defaultdict(list)
        for id in sorted({**rows, **counts}, key=lambda id: rows.get(id, Fields()).time("started_at") or 0):
            families[oldest_ancestor(id, parents)].append(Member(id, oldest_ancestor(id, continued), dumps[id]))
        for id, members in families.items():
            if count := sum(counts[member.id][0] for member in members if member.id in counts):
                own = rows.get(id, Fields())
                stamp = [(repr(rows.get(member.id)), counts.get(member.id)) for member in members]
                yield Session(
                    store,
                    id,
                    path,
                    [dump for member in members for dump in member.dumps],
                    archived=bool(own.get("archived")),
                    gone=id not in rows and id not in counts,
                    stamp=stamp,
                    size=count * _MESSAGE_BYTES,
                    data=(members, _forked_from(own, rows)),
                )

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .messages import Messages

        main = Messages(session, context)
        if session.id == unfiled.ID:
            main.read_log()
            others = [other for other in self.sessions(session.store, Reader(self.tables)) if other.data]
            yield from unfiled.not_held(main.drain(), self, reversed(others))
        elif database := context.database(session.path):
            members, context.facts.forked_from = session.data
            for name in sorted({member.thread for member in members}, key=lambda name: (name != session.id, name)):
                thread = main if name == session.id else main.child(name)
                yield from thread.whole(database, {each.id: each.dumps for each in members if each.thread == name})

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        for member in session.data[0] if session.data else ():
            yield Rows(session.path, "sessions", "id", "id = ?", [member.id])
            yield Rows(session.path, "messages", "id", "session_id = ?", [member.id])
            yield Rows(session.path, "session_model_usage", "rowid", "session_id = ?", [member.id])

    def sources(self, session: Session, reader: Reader) -> list[Source]:
        return []

    def shared_files(self, store: Store, reader: Reader) -> Iterator[str]:
        return filter(fs.exists, (os.path.join(store.root, name) for name in (_DATABASE, _LOG)))


def _forked_from(row: Fields, rows: dict[str, Fields]) -> str | None:
    """Older releases leave no mark on a branch but that its parent ended for it."""
    parent = rows.get(row.string("parent_session_id"))
    unmarked = parent and parent.get("end_reason") == "branched" and _follows(row, parent)
    return fields(row.get("model_config")).name("_branched_from") or (row["parent_session_id"] if unmarked else None)


def _continues(row: Fields, parent: Fields | None) -> bool:
    delegated = "_delegate_from" in fields(row.get("model_config"))
    return parent is not None and parent.get("end_reason") == "compression" and _follows(row, parent) and not delegated


def _follows(row: Fields, parent: Fields) -> bool:
    return (row.time("started_at") or 0) >= (parent.time("ended_at") or 0)


def _dumps(root: str, reader: Reader) -> defaultdict[str, list[str]]:
    dumps = defaultdict(list)
    for path, _ in Finder(reader).find(root, "sessions/request_dump_*.json"):
        if match := re.fullmatch(_DUMP, os.path.basename(path)):
            dumps[match[1]].append(path)
    return dumps
