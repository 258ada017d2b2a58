"""Where Roo Code's tasks differ from Cline's: more tools, results in JSON, and counts that include the cache."""

import re

from ...model.events import FileOp, Form, Usage
from ..kit import todo_lists, tools
from ..kit.fields import Fields, fields
from ..kit.thread import handles
from .ending import Shown
from .panel import Panel

_EXITED = re.compile(r"Command executed in [^\n]*\n?Exit code: (-?\d{1,10})")
_STATUSES = {"denied": "rejected", "error": "error"}


class RooPanel(Panel):
    ignored = (*Panel.ignored, "image", "subtask_result", "api_req_rate_limit_wait")
    asks_only_the_person = False
    mcp_prefixes = ("mcp_", "mcp-")
    tools = {
        **Panel.tools,
        **dict.fromkeys(("edit", "edit_file", "search_replace"), tools.Replace("file_path")),
        **dict.fromkeys(("apply_diff", "search_and_replace", "insert_content"), tools.Change("path|file_path")),
        **dict.fromkeys(("switch_mode", "fetch_instructions", "run_slash_command"), tools.Tool()),
        "apply_patch": tools.Patch("patch"),
        "delete_file": tools.Delete("path"),
        "codebase_search": tools.Search("query", "path"),
        "skill": tools.Skill("skill"),
        "update_todo_list": lambda r, _: tools.Use(
            "other", todos=todo_lists.from_checklist(_bulleted(r.string("todos")))
        ),
    }

    def prepare(self, shown: list[Shown]) -> None:
        self._is_delegated = not self.agent and any(message.payload.get("tool") == "finishTask" for message in shown)
        self._suggested: list[str] = []
        self._opening = next(iter(shown), None)
        self._base = next(filter(None, (message.r.name("checkpoint.from") for message in shown)), None)
        """The commit that was made as the task began. Only the first checkpoint names it."""

    def said(self, text: str, why: str, form: Form) -> None:
        if self._is_delegated and not self.began:
            self.injected(text, "the task reports to a parent task, which wrote this", status="opens_turn")
        elif form == "answer" and text in self._suggested:
            self.prompt(text, "it is one of the suggested answers", "choice")
        else:
            super().said(text, why, form)

    def on_call(self, r: Fields) -> None:
        self._suggested = [entry.string("answer") for entry in self.shown.payload.each("suggest")]
        if self.shown.payload.get("tool") != "finishTask":
            super().on_call(r)

    def commit(self, message: Shown) -> str | None:
        if message.label == "checkpoint_saved":
            return message.r.name("text")
        return self._base if message is self._opening else None

    def outcome(self, id: str | None, text: str) -> tuple[str, int | None, tuple[FileOp, ...]]:
        """A read is laid out in too many ways to be taken for the file."""
        call, said = self.asked(id), fields(text)
        status = _STATUSES.get(said.string("status")) or super().outcome(id, text)[0]
        exited = _EXITED.match(text) if call.tool == "execute_command" else None
        files: tuple[FileOp, ...] = ()
        if call.tool == "write_to_file" and (path := call.arguments.name("path")):
            as_asked = (
                "operation" in said and "user_edits" not in said and "```" not in call.arguments.string("content")[:3]
            )
            before = "" if said.get("operation") == "created" else None
            files = (FileOp("edit", path, before=before, after=call.arguments.string("content") if as_asked else None),)
        elif "user_edits" in said and call.files:
            files = (FileOp("edit", call.files[0].path),)
        return status, int(exited[1]) if exited else None, files

    def is_forbidden(self, text: str) -> bool:
        return fields(text).get("type") == "access_denied" or super().is_forbidden(text)

    def tokens(self, r: Fields) -> Usage:
        usage = super().tokens(r)
        cached = (usage.cache_read or 0) + (usage.cache_write or 0)
        return usage._replace(input=usage.input - cached) if usage.input and usage.input >= cached else usage

    @handles("condense_context", "sliding_window_truncation")
    def on_compaction(self, r: Fields) -> None:
        if not r.get("partial"):
            self.compaction(r.string("contextCondense.summary"))
            self.usage(None, cost=r.number("contextCondense.cost") or None)

    @handles("rooignore_error", "condense_context_error", "user_edit_todos", "too_many_tools_warning")
    def on_other_notice(self, r: Fields) -> None:
        self.on_notice(r)


def _bulleted(checklist: str) -> str:
    """Its items may lack a bullet, and [-] marks one in progress."""
    return re.sub(r"(?m)^\s*(?:- )?\[(?:-|(.))\]", lambda box: f"- [{box[1] or '/'}]", checklist)
