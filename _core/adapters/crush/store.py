"""Crush keeps a database in each project's .crush folder, and a list of those folders in the user's home."""

import base64
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ...base import paths
from ...containers import fs
from ...containers.reader import Reader
from ...model.events import FileOp
from ...model.evidence import Cite, Record
from ...model.scope import Scope
from ...model.stores import Harness, Session, Store
from ..kit.adapter import Source
from ..kit.context import Context
from ..kit.databases import DatabaseAdapter, cell, listing_cell
from ..kit.exclusions import MEDIA, METADATA, MIRROR
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Change, Delegate, Read, Replace, Search, Shell, Todos, Web, Write

if TYPE_CHECKING:
    from ...containers.sqlite import Database

_PROJECTS = "projects.json"
_RESUMED = "The previous session was interrupted because it got too long"
_UNTITLED = ("New Session", "Untitled Session", "New Agent Session")


class Conversation(Thread):
    time_key = "created_at"
    ignored = ("image_url",)
    tools = {
        "bash": Shell("command", "working_dir"),
        "view": Read("file_path"),
        "write": Write("file_path"),
        **dict.fromkeys(("edit", "multiedit"), Replace("file_path")),
        **dict.fromkeys(("download", "lsp_replace_symbol", "lsp_rename"), Change("file_path|path")),
        **dict.fromkeys(("ls", "glob", "grep"), Search("pattern", "path")),
        **dict.fromkeys(("fetch", "web_fetch", "agentic_fetch", "web_search", "sourcegraph"), Web("url|query")),
        "agent": Delegate(),
        "todos": Todos(),
        "question": Ask(),
    }

    def begin(self) -> None:
        self._message = Fields()
        self._finish: str | None = None
        self._versions: dict[str, list[tuple[Fields, Cite]]] = {}
        self._reached: dict[str, int] = {}

    @handles("session")
    def on_session(self, r: Fields) -> None:
        self.describe(cwd=self.session.store.project)
        if r.name("title") not in _UNTITLED:
            self.title(r.name("title"))
        if self.agent:
            self.launched(self.agent, self.agent.rpartition("$$")[2])
        else:
            self.facts.cost = r.number("cost") or None

    @handles("message")
    def on_message(self, r: Fields) -> None:
        parts = r.each("parts")
        self._message = r
        self._finish = next((part.name("data.reason") for part in parts if part.get("type") == "finish"), None)
        self.describe(model=r.name("model"))
        for part in parts:
            self.dispatch(part.get("type"), part.at("data"))

    @handles("text")
    def on_text(self, part: Fields) -> None:
        text, message = part.string("text"), self._message
        if message.get("is_summary_message") and self._finish == "end_turn":
            self.compaction(text)
        elif message.get("role") != "user":
            self.assistant(text, unfinished=None if self._finish in ("end_turn", "tool_use") else self._cut_off())
        elif text.startswith(_RESUMED):
            self.injected(text, "Crush asks again after a compaction", status="opens_turn")
        elif self.agent:
            self.emit("task", text)
        else:
            self.new_turn()
            self.prompt(text, "it is a user message of a top-level session")

    def _cut_off(self) -> str | None:
        """A message is finished only once its calls have returned."""
        if any(part.get("type") == "tool_call" for part in self._message.each("parts")):
            return None
        return f"its message ended as {self._finish}" if self._finish else "its message has no finish"

    @handles("reasoning")
    def on_reasoning(self, part: Fields) -> None:
        self.thinking(part.string("thinking"))

    @handles("binary")
    def on_attachment(self, part: Fields) -> None:
        """A long paste becomes one too."""
        if part.string("MIMEType").startswith("text/"):
            try:
                self.emit("attachment", base64.b64decode(part.string("Data")).decode("utf-8", "replace"))
            except ValueError:
                self.context.gap(self.cite, "an attachment is not base64", "damaged")

    @handles("shell_command")
    def on_shell_line(self, part: Fields) -> None:
        command, code = part.string("command"), part.integer("exit_code")
        self.prompt(command, "it is stored as the person's own command", "command", status="local")
        self.emit("file", status="error" if code else None, files=(FileOp("shell", self.cwd or "", command),))
        self.notice(part.string("output"))

    @handles("tool_call")
    def on_call(self, part: Fields) -> None:
        self.call(part.name("id"), part.name("name"), part.get("input"))

    @handles("tool_result")
    def on_result(self, part: Fields) -> None:
        id, text, failed = part.name("tool_call_id"), part.string("content"), part.flag("is_error")
        details, status, code = fields(part.get("metadata")), None, None
        if (decision := details.name("hook.decision")) in ("allow", "deny"):
            self.approval(id, allowed=decision == "allow", by="hook")
        if failed and text.lower().startswith("user denied permission"):
            status = "rejected"
        elif failed and text.startswith(("Error: user cancelled", "Tool execution canceled by user")):
            status = "interrupted"
        elif part.get("name") == "bash" and "end_time" in details and not details.flag("background"):
            code = _exit_code(text)
            failed = failed or code is None
        self.result(id, text, failed=failed, status=status, exit_code=code, files=self._seen(id, details))
        if part.get("name") == "question":
            for answer in re.findall(r"^User provided: (.+)", text, re.MULTILINE):
                self.prompt(answer, "it was typed in answer to a question", "answer")

    def _seen(self, id: str | None, details: Fields) -> tuple[FileOp, ...]:
        """What a write replaced, or what an edit did, which may be less than it asked for."""
        asked = self.asked(id).files
        if asked and asked[0].op == "write":
            return (asked[0]._replace(before=self._replaced(asked[0])),)
        if not asked or asked[0].op != "edit" or "new_content" not in details:
            return ()
        edits = () if details.get("edits_failed") else asked[0].edits
        return (asked[0]._replace(edits=edits, before=details.name("old_content"), after=details.name("new_content")),)

    def _replaced(self, write: FileOp) -> str | None:
        """The version before the one that a write made. It is empty for a new file too."""
        contents = [version.string("content") for version, _ in self._versions.get(write.path, ())]
        start = self._reached.get(write.path, 0) + 1
        if write.content not in contents[start:]:
            return None
        self._reached[write.path] = at = contents.index(str(write.content), start)
        return contents[at - 1]

    @handles("finish")
    def on_finish(self, part: Fields) -> None:
        self.time = part.time("time") or self.time
        said = "\n".join(filter(None, (part.string("message"), part.string("details"))))
        if part.get("reason") == "canceled":
            self.emit("interrupt", said)
        elif part.get("reason") == "error" and not self._message.get("is_summary_message"):
            self.error(said)
        else:
            self.notice(said)

    @handles("version")
    def on_version(self, r: Fields) -> None:
        self.time = None
        self._versions.setdefault(r.string("path"), []).append((r, self.cite))

    def end(self) -> None:
        for path, versions in self._versions.items():
            for version, self.cite in versions:
                if content := version.string("content"):
                    self.time = version.time("created_at")
                    self.emit("snapshot", content, why=path)


def _exit_code(text: str) -> int | None:
    """Crush adds a line only if the command failed. None if it was stopped."""
    last = text.rpartition("\n\n<cwd>")[0].rpartition("\n")[2]
    if last == "Command was aborted before completion":
        return None
    return int(found[1]) if (found := re.fullmatch(r"Exit code (\d{1,9})", last)) else 0


class Crush(DatabaseAdapter):
    database, thread = "crush.db", Conversation
    owners = {"sessions": "id", "messages": "session_id", "files": "session_id"}
    own_columns, parent_column = {"parent_session_id", "prompt_tokens", "message_count"}, "parent_session_id"
    resume_command = ("crush", "--session", "{id}")
    not_conversation = ("*.json", "init", "logs", "commands", "skills", "cache")
    excluded = {
        **dict.fromkeys(("sessions.title", "sessions.todos", "*[tool_result].data.metadata"), MIRROR),
        **dict.fromkeys(("sessions", "files.path", "*.data.name$", "*.data.reason$", "*.data.Path$"), METADATA),
        **dict.fromkeys(("*.data.Data", "*.data.data", "*signature$", "*[image_url]"), MEDIA),
        **dict.fromkeys(("*.MIMEType", "*.responses_data"), METADATA),
    }

    def recognises(self, root: str) -> bool:
        if os.path.basename(root) == "crush" and fs.exists(os.path.join(root, _PROJECTS)):
            return True
        return super().recognises(root) or any("data_dir" in entry for entry in _projects(root, Reader()))

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        for store in found:
            for entry in _projects(store.root, reader):
                folder = entry.string("data_dir")
                for root in _candidates(folder, store.root):
                    in_scope = not scope.homes or any(paths.really_within(root, home) for home in scope.homes)
                    if in_scope and super().recognises(root):
                        yield Store(harness, root, origin=entry.name("path"))
                        break

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (os.path.join(store.root, name) for name in (self.database, _PROJECTS)))

    def records(self, database: "Database", id: str, context: Context) -> Iterator[Record]:
        for row in database.rows("SELECT * FROM sessions WHERE id = ?", [id]):
            yield cell(database, "sessions", row, "title", "session")
        for row in context.side(database.rows("SELECT * FROM files WHERE session_id = ? ORDER BY rowid", [id])):
            yield cell(database, "files", row, "content", "version")
        for row in database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY rowid", [id]):
            yield listing_cell(database, "messages", row, "parts", "message", context)

    def sources(self, session: Session, reader: Reader) -> Sequence[Source] | None:
        """The rows do not hold the words of an attachment, which is base64."""
        database = reader.database(session.path)
        query = """SELECT 1 FROM messages WHERE session_id = ? AND role = 'user' AND instr(parts, '"binary"')"""
        return () if database and not any(any(database.rows(query, [id])) for id in session.data) else None


def _projects(root: str, reader: Reader) -> list[Fields]:
    return Fields(reader.settings(os.path.join(root, _PROJECTS))).each("projects") if fs.is_folder(root) else []


def _candidates(recorded: str, root: str) -> Iterator[str]:
    """Where a listed folder may be: at its place in the home that holds the list, which may have moved, or as it is."""
    home = re.fullmatch(r"(.+)[/\\](?:\.local[/\\]share|AppData[/\\]Local)[/\\]crush", root)
    inside = re.fullmatch(r"(?:(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\][^/\\]+|/root)[/\\](.+)", recorded)
    if home and inside and ".." not in (parts := re.split(r"[/\\]", inside[1])):
        yield os.path.join(home[1], *parts)
    if os.path.isabs(recorded):
        yield recorded
