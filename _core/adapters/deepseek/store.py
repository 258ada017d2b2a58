"""A dsh root: one folder for each session, with those of sub-agents beside their parents'."""

import os
import re
from collections.abc import Iterable, Iterator

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.exclusions import BUILTIN, METADATA, MIRROR
from ..kit.fields import Fields, fields
from ..kit.files import FileAdapter, Mention
from ..kit.nesting import nested
from ..kit.overrides import pointing_at
from ..kit.patterns import Finder
from ..kit.thread import Thread
from .log import Log

_INDEX = "storages/workspace.json"
_LOG = r"session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd)?"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class DeepSeek(FileAdapter):
    thread = Log
    command_output = "(.*)"
    others = ("sessions/*/{id}/session*.jsonl*",)
    shared = (_INDEX, "storages/message_feedback.json")
    not_conversation = (
        ".credentials.yaml*", ".env", ".anonymous-user-id", "*.{md,yml,yaml,lock}", "storages/session_projcache*",
        "{.agent-presets,attachments,llm-deepseek,profiles,skills}",
    )  # fmt: skip
    excluded = {
        **dict.fromkeys(("request/header", "system/message", "session/title-llm-request.data.system"), BUILTIN),
        **dict.fromkeys(("*-chunks", "assistant/chunk", "*.stream", "agent/inbox/spliced.data.inserted"), MIRROR),
        **dict.fromkeys(("*.rawOutput", "tool/call", "tool/result.data.meta", "session/title-llm-request"), MIRROR),
        **dict.fromkeys(("session", "request/context", "llm/retry", "subagent/descriptor", "*.target$"), METADATA),
        **dict.fromkeys(
            ("permission/preset", "approval/policy", "sandbox/mode", "*.surfaceOp", "*.code$", "*.name$"), METADATA
        ),
        **dict.fromkeys(("*.content", "*.summary", "*.title$", "*.text$"), MIRROR),  # in an older generation
        "user/message.data.source": METADATA,
        "approval/decided": METADATA,
    }

    def recognises(self, root: str) -> bool:
        if os.path.basename(root) == ".dsh":
            return fs.is_folder(root)
        projects = Reader().listing(os.path.join(root, "sessions")).folders
        encoded = any(project.startswith("--") or project == "_no-cwd" for project in projects)
        return encoded and any(self.stored(root, Finder(Reader())))

    def stored(self, root: str, finder: Finder) -> Iterator[tuple[str, str, bool]]:
        """A migration leaves the older generations of a log behind, so only the highest is the transcript."""
        for folder, captured in finder.find(root, "sessions/*/{id}", folders=True):
            matches = (re.fullmatch(_LOG, file) for file in finder.listing(folder).files)
            if newest := max(((int(match[1] or 0), match[0]) for match in matches if match), default=None):
                yield captured["id"], os.path.join(folder, newest[1]), False

    def session_id(self, store: Store, name: str, transcript: str | None) -> str | None:
        return re.sub(r"~([0-9A-F]{4})", lambda match: chr(int(match[1], 16)), name)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        found = list(super().sessions(store, reader))
        tops = nested(found, {session.id: parent for session in found if (parent := _delegator(session))})
        archived = set(_index(store, Reader()).strings("global.archivedSessionIds"))
        for session in tops:
            session.archived |= session.id in archived
        for path, _ in Finder(reader).find(store.root, "{session,sessions}.{db,sqlite,sqlite3}"):
            reader.gap(path, "dsh's optional SQLite backend has a schema that is not known here")
        return tops

    def mentions(self, store: Store, reader: Reader) -> Iterator[tuple[str, Mention]]:
        for workspace in map(fields, _index(store, reader).at("tables.workspaces").values()):
            mention = Mention(os.path.join(store.root, *_INDEX.split("/")), (workspace.name("path"),))
            yield from ((id, mention) for id in workspace.strings("sessionIds") if id)

    def recall(self, thread: Thread, mention: Mention) -> None:
        thread.describe(cwd=mention.keys[0])

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        return {id for id, _ in self.mentions(store, reader)} or None

    def verbatim(self, session: Session) -> bool:
        """A reply that was cut off is stored only as deltas."""
        return False

    def resume(self, session: Session) -> Resume | None:
        note = "dsh takes no session id: pick the session in the page that this opens"
        return Resume(("dsh", "web"), pointing_at(session.store.root, "DSH_HOME", "~/.dsh"), note)


def _index(store: Store, reader: Reader) -> Fields:
    return Fields(reader.settings(os.path.join(store.root, *_INDEX.split("/"))))


def _delegator(session: Session) -> str | None:
    """The parent of a sub-agent. A fork names a parent too, but is at depth 0."""
    if session.gone or session.id.startswith("session-"):
        return None
    first = next(Reader().jsonl(session.path, Log.is_record), None)
    header = Fields(first.data if first else {})
    if header.get("type") != "session":  # with the header lost, only the form of the id shows a sub-agent
        return session.id if re.fullmatch(_UUID, session.id) else None
    delegated = header.get("origin") == "subagent" or header.integer("delegationDepth")
    return header.name("parentSession") or session.id if delegated else None
