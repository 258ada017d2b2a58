"""Zed's threads.db: a row for each thread, which holds all of it as one compressed JSON document."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...containers.streams import unpacked
from ...model.events import FileOp
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..kit.context import Context
from ..kit.databases import DatabaseAdapter, cell
from ..kit.exclusions import MEDIA, METADATA, MIRROR
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Change, Delegate, Delete, Read, Search, Shell, Skill, Todos, Use, Web
from ..kit.values import flatten, items

if TYPE_CHECKING:
    from ...containers.sqlite import Database

_PATHS = ("path", "source_path", "destination_path", "cd")


def _variant(value: object) -> tuple[str, Fields]:
    """An enum is stored as "Name", or as {"Name": content}. Content that is no object is given as `text`."""
    if isinstance(value, dict) and value:
        kind, content = next(iter(value.items()))
        return kind, Fields(content if isinstance(content, dict) else {"text": content})
    return (value, Fields()) if isinstance(value, str) else ("?", Fields(text=value))


class Conversation(Thread):
    """Messages have no times, so only the thread is dated."""

    ignored = ("Image", "RedactedThinking")
    tools = {
        "terminal": Shell("command", "cd"),
        "read_file": Read("path"),
        **dict.fromkeys(("edit_file", "streaming_edit_file", "write_file", "restore_file_from_disk"), Change("path")),
        "move_path": Change("source_path", "destination_path"),
        "copy_path": Change("destination_path"),
        "delete_path": Delete("path"),
        **dict.fromkeys(("grep", "find_path", "list_directory"), Search("regex|glob|path")),
        **dict.fromkeys(("fetch", "web_search"), Web("url|query")),
        **dict.fromkeys(("spawn_agent", "subagent"), Delegate()),
        "update_plan": Todos("plan", "step"),
        "skill": Skill("name"),
        "ask_user": Ask(),
    }

    def begin(self) -> None:
        self._folders: list[str] = self.parent._folders if self.parent else []

    def use(self, tool: str, arguments: Fields) -> Use:
        resolved = {key: self._resolved(path) for key in _PATHS if (path := arguments.name(key))}
        return super().use(tool, Fields(arguments | resolved))

    def _resolved(self, path: str) -> str:
        """A tool's path starts with the name of one of the project's folders."""
        first = re.split(r"[/\\]", path)[0]
        named = (folder for folder in self._folders if re.split(r"[/\\]", folder)[-1] == first)
        return next((folder + path[len(first) :] for folder in named), path)

    @handles("row")
    def on_row(self, r: Fields) -> None:
        self._folders = r.string("folder_paths").splitlines() or self._folders
        self.saw(r.time("created_at"))
        self.saw(r.time("updated_at"))
        if r.name("summary") != "New Thread":
            self.title(r.name("summary"))

    @handles("thread")
    def on_thread(self, r: Fields) -> None:
        worktrees = r.each("initial_project_snapshot.worktree_snapshots")
        self._folders = self._folders or [path for tree in worktrees if (path := tree.name("worktree_path"))]
        branch = worktrees[0].name("git_state.current_branch") if worktrees else None
        self.describe(cwd=next(iter(self._folders), None), model=r.name("model.model"), branch=branch)
        self.saw(r.time("initial_project_snapshot.timestamp"))
        for tree in worktrees:
            if diff := tree.string("git_state.diff"):
                self.emit("attachment", diff, why="the uncommitted changes when the thread began")
        for message in items(r.get("messages")):
            if isinstance(message, dict) and "role" in message:
                self._on_earlier_message(Fields(message))
            else:
                self.dispatch(*_variant(message))
        self.notice(r.flat("detailed_summary", "detailed_summary_state.Generated.text"), "the thread's summary")
        self.notice(r.text("draft_prompt"), "it is in the input box, and was not sent")
        self.time = r.time("updated_at")
        counts = ("input", "output", "cache_read_input", "cache_creation_input")
        fresh, output, read, written = (r.integer(f"cumulative_token_usage.{count}_tokens") for count in counts)
        self.usage(None, fresh, output, read, written, is_total=True)

    def _on_earlier_message(self, message: Fields) -> None:
        """Before version 0.3.0 of the format."""
        segments = message.each("segments") or [Fields(type="text", text=message.string("text"))]
        for segment in segments:
            text = segment.string("text")
            if segment.get("type") == "thinking":
                self.thinking(text)
            elif message.get("role") == "assistant":
                self.assistant(text)
            elif message.get("role") == "user" and not message.flag("is_hidden") and not message.get("tool_results"):
                self._asked_for(text, None)
            elif text:
                self.injected(text, "it is hidden from the person, or only carries results")
        if context := message.string("context"):
            self.emit("attachment", context)
        for call in message.each("tool_uses"):
            self.on_call(call)
        for result in message.each("tool_results"):
            self._on_result(result)

    def _asked_for(self, text: str, id: str | None) -> None:
        if text and self.agent:
            self.emit("task", text)
        elif text:
            self.new_turn()
            self.prompt(text, "it is a user message of a top-level thread", id=id)

    @handles("User")
    def on_user(self, message: Fields) -> None:
        """A mention stands in the prompt as the path or name that it refers to."""
        parts = [_variant(part) for part in items(message.get("content"))]
        words = (part.string("text") if kind != "Mention" else _label(part) for kind, part in parts)
        self._asked_for("".join(words), message.name("id"))
        for kind, part in parts:
            if kind == "Mention" and part.string("content"):
                self.emit("attachment", part.string("content"))
            elif kind not in ("Mention", "Text", "Image"):
                self.unknown(kind, part)

    @handles("Agent")
    def on_agent(self, message: Fields) -> None:
        for part in items(message.get("content")):
            self.dispatch(*_variant(part))
        for result in message.at("tool_results").values():
            self._on_result(fields(result))

    @handles("Resume")
    def on_resume(self, _: Fields) -> None:
        self.injected("", "the person had the agent carry on", status="opens_turn")

    @handles("Compaction")
    def on_compaction(self, message: Fields) -> None:
        self.compaction(message.string("Summary"))

    @handles("Text")
    def on_text(self, part: Fields) -> None:
        self.assistant(part.string("text"))

    @handles("Thinking")
    def on_thinking(self, part: Fields) -> None:
        self.thinking(part.string("text"))

    @handles("ToolUse")
    def on_call(self, part: Fields) -> None:
        is_wrapped = part.at("input").keys() == {"type", "value"}
        self.call(part.name("id"), part.name("name"), part.value("input.value" if is_wrapped else "input"))

    def _on_result(self, result: Fields) -> None:
        id, content, failed = result.name("tool_use_id"), result.get("content"), result.flag("is_error")
        parts = content if isinstance(content, list) else [content]
        text = "\n".join(part if isinstance(part, str) else _variant(part)[1].string("text") for part in parts)
        asked, status, code, files = self.asked(id), None, None, list[FileOp]()
        if failed and text.startswith("Permission to run tool denied by user"):
            status = "rejected"
        elif failed and text.startswith("Tool canceled by user"):
            status = "interrupted"
        elif asked.tool == "terminal" and not failed:
            code = _exit_code(text)
            failed = code is None
        if asked.files and isinstance(after := result.value("output.new_text"), str):
            files.append(asked.files[0]._replace(before=result.name("output.old_text"), after=after))
        self.result(id, text, failed=failed, status=status, exit_code=code, files=tuple(files))
        for op in files:
            self.emit("snapshot", "\n".join(filter(None, (op.before, op.after))), why=op.path)


def _label(mention: Fields) -> str:
    target = _variant(mention.get("uri"))[1]
    return target.name("abs_path") or target.name("url") or target.name("name") or flatten(target)


def _exit_code(text: str) -> int | None:
    """None for a command that was stopped or timed out."""
    if text.startswith(("```", "Command executed successfully.", "Command output too long.")):
        return 0
    found = re.match(r'Command ".*?" failed with exit code (\d{1,9})\.', text, re.DOTALL)
    return int(found[1]) if found else None


class Zed(DatabaseAdapter):
    database, thread, owners = "threads.db", Conversation, {"threads": "id"}
    own_columns, parent_column = {"summary", "data_type", "data"}, "parent_id"
    excluded = {
        **dict.fromkeys(("threads.summary", "threads.data.title", "threads.data.summary"), MIRROR),
        **dict.fromkeys(("*.raw_input", "*.tool_results*.output"), MIRROR),
        **dict.fromkeys(("*.Image", "*.signature", "*.thought_signature", "*.RedactedThinking"), MEDIA),
        **dict.fromkeys(("*.ToolUse.name", "*.tool_uses.name", "*.tool_name", "*.uri", "*.creases"), METADATA),
        **dict.fromkeys(("threads.data.initial_project_snapshot", "threads.data.profile"), METADATA),
        **dict.fromkeys(("threads.data_type", "threads.folder_paths", "threads.folder_paths_order"), METADATA),
    }

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        for name in reader.listing(store.root).folders:
            if name.endswith(".mdb") and fs.exists(path := f"{store.root}/{name}/data.mdb"):
                reader.gap(path, "threads from before threads.db are kept in LMDB, which is not read", "unsupported")
        return super().sessions(store, reader)

    def records(self, database: "Database", id: str, context: Context) -> Iterator[Record]:
        for row in database.rows("SELECT * FROM threads WHERE id = ?", [id]):
            yield cell(database, "threads", row, "summary", "row")
            cite = cell(database, "threads", row, "data", "thread").cite
            raw = unpacked(cite.raw, database.path, context.problems) if row["data_type"] == "zstd" else cite.raw
            if thread := fields(raw.decode("utf-8", "replace")):
                yield Record({**thread, "type": "thread"}, cite)
            else:
                context.gap(cite, f"threads row {id}: data is not a JSON object", "damaged")
                context.unparsed.append((cite, raw))
