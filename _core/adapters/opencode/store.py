"""Where each product keeps its databases, and what lies beside them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit import unfiled
from ..kit.adapter import Adapter, Rows, Source
from ..kit.exclusions import BUILTIN, CREDENTIAL, MEDIA, METADATA, MIRROR, Exclusion
from ..kit.overrides import pointing_at
from ..kit.values import string
from . import layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_OBJECTS_BYTES = 1 << 20  # a guess, for sharing out work: to measure an object store is to list all of it
_LOGS = ("prompt-history.jsonl", "prompt-stash.jsonl")
_OWN_ROWS = {
    **dict.fromkeys(layout.SESSION_TABLES, "id = ?"),
    "part": "message_id IN (SELECT id FROM message WHERE session_id = ?)",
    "event": "aggregate_id = ?",
}
_SETTINGS = (
    "agent", "slug", "directory", "permission", "revert", "finish", "reason", "variant", "snapshot", "hash", "delivery",
    "tool", "mime", "semantics", "time_*", "task_type", "last_outcome", "outputPath", "worktree", "root",
)  # fmt: skip


class Tables(Adapter):
    """What the products share."""

    tables: Mapping[str, str | None] = dict.fromkeys(("session", "message", "part", "session_input", "todo"))
    excluded: Mapping[str, Exclusion] = {
        "*.responseHeaders": CREDENTIAL,
        "*.share_url": CREDENTIAL,
        "*.share.url": CREDENTIAL,
        "*.metadata.*.signature$": MEDIA,
        "*.reasoningEncryptedContent$": MEDIA,
        "message.data[user].system": BUILTIN,
        "message.data[assistant].system": BUILTIN,
        **dict.fromkeys(
            ("*.model", "*[tool].name", "*.metrics", "session.path", "*[patch].files", "patch.files"), METADATA
        ),
        **{f"*.{key}$": METADATA for key in _SETTINGS},
        **dict.fromkeys(
            ("*.permission", "*.semantics", "*.contextSnapshot", "*.error.name", "*.metadata.approval"), METADATA
        ),
        **dict.fromkeys(("event", "todo", "session_input", "*.title$", "*.state.metadata", "*.diffs"), MIRROR),
        **dict.fromkeys(("*.summary_diffs", "ses_*.json"), MIRROR),
    }

    def rows(self, session: Session, reader: Reader) -> Iterator[Rows]:
        for node in session.data.nodes.values() if session.data else ():
            for table in self.tables if node.database else ():
                if table not in ("project", "workspace", "tasks"):
                    key = "rowid" if table in ("todo", "turn_usage", "tool_usage") else "id"
                    condition = _OWN_ROWS.get(table, "session_id = ?")
                    yield Rows(node.database, table, key, condition, [node.id] * condition.count("?"))

    def verbatim(self, session: Session) -> bool:
        return session.id == unfiled.ID

    def sources(self, session: Session, reader: Reader) -> list[Source]:
        from ..kit import checkpoints
        from . import contents

        spilled = partial(contents.spilled, session, list(self.rows(session, reader)))
        found = [Source(f"{session.path}\0{session.ref}", session.size or 0, spilled)]
        project = string(session.data.nodes[session.id].row.get("project_id"))
        for folder in layout.object_folders(session.store, project, reader):
            found.append(Source(folder, _OBJECTS_BYTES, partial(checkpoints.contents, folder)))
        return found


class OpenCode(Tables):
    command_output = "(.*)"
    tables = {**Tables.tables, **dict.fromkeys(("session_v2", "session_message", "event", "project", "workspace"))}
    not_conversation = (
        "{auth,mcp-auth,model,kv,session,plugin-meta}.json", "{bin,log,locks,repos,snapshot,worktree}",
        "frecency.jsonl", "**/storage/{migration,permission,project,session_share,share}",
    )  # fmt: skip
    program = "opencode"
    keeps_orphans = True
    """Whether a child session whose parent has no row is the remains of that parent."""

    def recognises(self, root: str) -> bool:
        return self.has_layout(root) and not _is_codearts(root) and not is_kilo(root)

    def has_layout(self, root: str) -> bool:
        if not fs.is_folder(root):
            return self._is_database(root)
        has_log = os.path.basename(root) == self.program and any(fs.exists(os.path.join(root, log)) for log in _LOGS)
        return bool(has_log or self._databases(root, Reader()) or layout.storages(root, Reader()))

    def _is_database(self, path: str) -> bool:
        if (file := os.path.basename(path)).startswith(self.program) and file.endswith(".db"):
            return True
        tables = tables_in(path)
        is_zcode = tables & {"model_usage", "input_history"} or file == "db.sqlite"
        return not is_zcode and (tables >= {"session", "part"} or "session_v2" in tables)

    def _databases(self, root: str, reader: Reader) -> list[str]:
        """A relative name in the variable starts at the data folder."""
        if not fs.is_folder(root):
            return [root]
        files = sorted((file for file in reader.listing(root).files if file.endswith((".db", ".sqlite"))), key=len)
        chosen = os.environ.get(self._variable)
        files += [chosen] if chosen and not os.path.isabs(chosen) and chosen not in files else []
        return [path for file in files if fs.exists(path := os.path.join(root, file)) and self._is_database(path)]

    @property
    def _variable(self) -> str:
        return f"{self.program.upper()}_DB"

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        groups = [layout.in_database(path, reader) for path in self._databases(store.root, reader)]
        layout.add_files(groups, store.root, reader)
        for group in groups:
            yield from layout.sessions(store, group, reader, self.keeps_orphans)
        databases = (path for data in self._logged_stores(store) for path in self._databases(data.root, Reader()))
        watched = (file for path in databases for file in layout.with_log(path))
        yield from unfiled.sessions(store, (os.path.join(store.root, log) for log in _LOGS), watched)

    def _logged_stores(self, state: Store) -> list[Store]:
        """The stores whose input box writes its log in this state folder."""
        roots = [os.path.join(os.path.dirname(os.path.dirname(state.root)), "share", self.program)]
        if state.root == self._own_folder("state"):
            chosen = os.environ.get(self._variable, "")
            roots = [self._own_folder("data"), *filter(os.path.isabs, [chosen])]
        return [state._replace(root=root) for root in roots if fs.exists(root)]

    def _own_folder(self, kind: str) -> str:
        usual = os.path.join("~", ".local", "share" if kind == "data" else kind)
        base = os.path.expanduser(os.environ.get(f"XDG_{kind.upper()}_HOME") or usual)
        return os.path.join(os.path.abspath(base), self.program)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from . import input_log
        from .thread import Conversation

        if session.id != unfiled.ID:
            return Conversation(session, context).whole()
        others = (s for store in self._logged_stores(session.store) for s in self.sessions(store, Reader(self.tables)))
        return input_log.events(self, session, context, (other for other in others if other.data))

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        listed = set(session.files)
        for node in session.data.nodes.values() if session.data else ():
            yield from (path for path in layout.json_files(node, reader) if path not in listed)
            yield from filter(fs.exists, layout.beside(session.store, "storage/session_diff", f"{node.id}.json"))
            yield from layout.plans(session.store, node)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        folder = layout.data_folder(store)
        yield from self._databases(store.root, reader)
        yield from filter(fs.exists, (os.path.join(folder, log) for log in _LOGS))
        yield from reader.walk(os.path.join(folder, "tool-output"))
        for project in reader.listing(os.path.join(folder, "snapshot")).folders:
            for objects in layout.object_folders(store, project, reader):
                yield from (path for path in reader.walk(objects) if os.path.basename(os.path.dirname(path)) != "info")

    def resume(self, session: Session) -> Resume | None:
        if session.gone:
            return None
        env = pointing_at(session.path, self._variable, f"~/.local/share/{self.program}/{self.program}.db")
        return Resume((self.program, "--session", session.id), env if session.data.nodes[session.id].database else {})


class CodeArts(OpenCode):
    keeps_orphans = False  # its background jobs name a parent that never existed

    def recognises(self, root: str) -> bool:
        folder = root if fs.is_folder(root) else os.path.dirname(root)
        if is_kilo(root):
            return False
        return self.has_layout(root) and (os.path.basename(folder) != "opencode" or _is_codearts(root))

    def resume(self, session: Session) -> Resume | None:
        return None


def tables_in(path: str) -> set[str]:
    database = Reader().database(path) if fs.exists(path) else None
    return database.tables if database else set()


def is_kilo(root: str) -> bool:
    """By a name, or by a table that Kilo adds."""
    if fs.is_folder(root):
        return os.path.basename(root) == "kilo" or fs.exists(os.path.join(root, "kilo.db"))
    return os.path.basename(root).startswith("kilo") or "kilo_board" in tables_in(root)


def _is_codearts(root: str) -> bool:
    """By the folder's name, or by the tables that CodeArts adds."""
    database = os.path.join(root, "opencode.db") if fs.is_folder(root) else root
    if any(part.lstrip(".") in ("codeartsdoer", "codearts-data") for part in database.split(os.sep)[-3:]):
        return True
    return any(table.startswith("cag_") for table in tables_in(database))
