"""A message log of the releases before 3. Its messages have no times."""

import os
import re
from collections.abc import Iterator

from ...model.events import Event
from ..kit.fields import Fields
from ..kit.thread import Thread, handles
from ..kit.tokens import uncached
from ..kit.tools import Ask, Change, Delegate, Read, Replace, Search, Shell, Skill, Todos, Web, Write

_CANCELLED = "<user_cancellation>"
_EXIT_CODE = r"\n(?:returncode|Return code): (-?\d{1,9})(?:\n|</tool_error>|\Z)"


class Messages(Thread):
    kind_key = "role"
    ignored = ("system",)
    tools = {
        "bash": Shell(), "read_file": Read("path"), "read": Read("file_path"), "write_file": Write("path"),
        "edit": Replace("file_path"), "search_replace": Change("file_path"), "grep": Search("pattern", "path"),
        "task": Delegate(), "ask_user_question": Ask(), "todo": Todos(), "skill": Skill("name"),
        "web_fetch": Web("url"), "web_search": Web("query"),
    }  # fmt: skip

    def whole(self, path: str) -> Iterator[Event]:
        if meta := self.context.document(os.path.join(os.path.dirname(path), "meta.json"), required=False):
            self.metadata(self.at(meta))
        return self.read(self.jsonl(path))

    def metadata(self, r: Fields) -> None:
        self.describe(cwd=r.name("environment.working_directory"), branch=r.name("git_branch"))
        self.describe(model=r.name("config.active_model"))
        self.saw(r.time("start_time"))
        self.time = r.time("end_time")
        self.saw(self.time)
        self.title(r.name("title"))
        if self.agent is None:
            self.facts.archived, self.facts.forked_from = bool(r.get("archived_at")), r.name("parent_session_id")
        cached, output = r.integer("stats.session_cached_tokens"), r.integer("stats.session_completion_tokens")
        fresh = uncached(r.integer("stats.session_prompt_tokens"), cached, None)
        self.usage(r.name("session_id"), fresh, output, cached, is_total=True)

    @handles("user")
    def on_user(self, r: Fields) -> None:
        text = r.text("content")
        if r.get("context_boundary") == "compaction":
            self.compaction(text)
        elif r.flag("injected") or text.startswith(("<vibe_warning>", "<vibe_stop_event>", _CANCELLED)):
            if command := r.name("manual_shell.command"):
                self.prompt("!" + command, "it is a shell line", "command", status="local")
            self.injected(text, "it is marked as the harness's")
        elif self.agent:
            self.emit("task", text)
        else:
            self.new_turn()
            self.prompt(r.name("input_text") or text, "it is a user message", id=r.name("message_id"))

    @handles("assistant")
    def on_reply(self, r: Fields) -> None:
        self.thinking(r.text("reasoning_content"))
        self.assistant(r.text("content"))
        for call in r.each("tool_calls"):
            self.call(call.name("id"), call.name("function.name"), call.value("function.arguments"))

    @handles("tool")
    def on_result(self, r: Fields) -> None:
        id, text, status = r.name("tool_call_id"), r.text("content"), None
        if text.startswith(_CANCELLED):
            status = "interrupted" if "interrupted" in text else "rejected"
        codes = re.findall(_EXIT_CODE, text) if self.asked(id).tool == "bash" else []
        failed = text.startswith("<tool_error>") or text.endswith(("is permanently disabled", "not permitted."))
        code = int(codes[0 if failed else -1]) if codes else None
        self.result(id, text, failed=failed, status=status, exit_code=code)
