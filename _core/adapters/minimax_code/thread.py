"""A conversation: the database's rows for display, which hold all of it, and the model's context in its files."""

import html
import re
from typing import Any

from ...base.media import without_media
from ...model.events import Form
from ..kit import todo_lists
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Delegate, Patch, Read, Replace, Search, Shell, Skill, Todos, Web, Write
from ..kit.values import decoded, flatten

_TAGS = "system-reminder|agent-context|agent-message|inbound-context|locale-context"
_LEADING = re.compile(rf"\s*<({_TAGS})\b[^>]*>.*?</\1>\s*", re.DOTALL)
_CLOSING = re.compile(rf"</({_TAGS})>\s*\Z")
_ANSWER = re.compile(r"<(item|otherText)>([^<]+)</\1>")
_EXITED = re.compile(r"^Command exited with code (-?\d{1,10})\s*\Z", re.MULTILINE)
_NOT_TYPED = ("system", "communication", "team-engine", "cron")
_UNFINISHED = ("error", "aborted", "length")
_FINISHED, _FAILED = 2, 3
_PATH = "filePath|file_path|path"
_REPLACE = Replace(_PATH, "oldString|old_string|oldText", "newString|new_string|newText", "replaceAll|replace_all")


class Conversation(Thread):
    """What the rows and the files share."""

    kind_key = "role"
    tools = {
        **dict.fromkeys(("bash", "shell", "powershell"), Shell()),
        **dict.fromkeys(("patch", "apply_patch"), Patch("patchText|patch|input")),
        **dict.fromkeys(("edit", "multiedit"), _REPLACE),
        "write": Write(_PATH),
        "read": Read(_PATH),
        **dict.fromkeys(("grep", "glob"), Search("pattern", "path")),
        **dict.fromkeys(("web_fetch", "web_search"), Web("url|query")),
        "task": Delegate(),
        "ask_user": Ask(),
        "skill": Skill("name|skill"),
        "todowrite": Todos(),
    }

    def user(self, pieces: tuple[str, str, str], form: Form, why: str) -> None:
        """The text before what was typed, that itself, and the text after it."""
        before, typed, after = pieces
        if before.strip():
            self.injected(before, "it wraps the input")
        if typed.lstrip().startswith(("<questionnaire-response", "<permission-response")):
            self.injected(typed, "the harness wrote it from a form")
            self._answers(typed, None)
        elif typed.strip() and self.agent:
            self.emit("task", typed)
        elif typed.strip():
            self.prompt(typed, why, form)
        if after.strip():
            self.injected(after, "it wraps the input")

    def _answers(self, text: str, call_id: str | None) -> None:
        """A questionnaire that timed out is answered by the harness, and says so."""
        form = text.partition("<questionnaire-response>")[2].partition("</questionnaire-response>")[0]
        for tag, words in () if "<explicitUserConfirmation>false" in form else _ANSWER.findall(form):
            if tag == "item":
                self.prompt(html.unescape(words), "it is the id of an option", "choice", call_id=call_id)
            else:
                self.prompt(html.unescape(words), "it is a questionnaire's free text", "answer", call_id=call_id)

    def returned(self, id: str | None, tool: str | None, text: str, result: Fields, *, failed: bool = False) -> None:
        failed, code = failed or result.flag("isError"), result.integer("details.execution.exitCode")
        if code is None and tool == "bash" and failed and (exited := _EXITED.search(text[-100:])):
            code = int(exited[1])
        self.result(id, without_media(text), failed=failed, tool=tool, exit_code=code)
        if tool == "ask_user":
            self._answers(text, id)

    def stop(self, reason: str | None, error: str) -> None:
        if reason == "aborted":
            self.emit("interrupt", error)
        elif reason == "error":
            self.error(error)


class Display(Conversation):
    cut_off: dict[str, Any] | None = None
    """The last message, if the session's turn never ended."""

    def take(self, r: Fields) -> None:
        text, kind, role = r.string("msg_content") or r.string("msgContent"), r.name("kind"), r.get("role")
        if kind == "compaction":
            self.compaction()
        elif r.get("msg_content_source") == "system_error":
            self._tool_calls(r)
            self.error(text)
        elif role == "user":
            self._user(r, text, kind)
        elif role == "assistant" and not (kind or "").startswith(("compaction", "review")):
            self._reply(r, text)
        elif not kind and r.get("msg_type") != 3:
            self.unknown(f"role {role}", r)
        elif notice := flatten(decoded(text)):
            event = self.emit("notice", notice, why=kind)
            if (change := fields(text)).get("eventType") == "todo_updated":
                event.todos = todo_lists.from_entries(change.get("todos"))
        counts = [r.integer(f"usage.{key}") for key in ("input_tokens", "output_tokens", "cache_read", "cache_write")]
        if any(counts):
            self.usage(None, counts[0], counts[1], counts[2], counts[3])

    def _user(self, r: Fields, text: str, kind: str | None) -> None:
        if kind not in (None, "steered_user") or r.get("source") in _NOT_TYPED and not self.agent:
            if text.strip():
                self.injected(text, f"it is marked as {kind or r['source']}")
        else:
            before, typed, after = _unwrapped(text)
            pieces = before, r.name("editContent") or typed, after
            self.user(pieces, "queued" if kind else "prompt", "it is a user row from no automatic source")

    def _reply(self, r: Fields, text: str) -> None:
        reason = r.name("finish_reason")
        cut = reason in _UNFINISHED or r == self.cut_off and reason != "stop" and not r.each("tool_calls")
        self.thinking(r.string("thinking_content"))
        self.assistant(text if text.strip() else "", unfinished="the last reply did not finish" if cut else None)
        self._tool_calls(r)
        self.stop(reason, "")

    def _tool_calls(self, r: Fields) -> None:
        """A row holds its calls with their results. All were made before any result was seen."""
        calls = [(c.name("tool_call_id") or f"{r.get('msg_id')}:{n}", c) for n, c in enumerate(r.each("tool_calls"))]
        for id, call in calls:
            self.call(id, call.name("tool_name"), call.get("tool_call_args"))
        for id, call in calls:
            result, status = decoded(call.get("tool_call_result_data")), call.integer("tool_call_status")
            text = fields(result).text("content") or flatten(result)
            if status in (_FINISHED, _FAILED):
                self.returned(id, call.name("tool_name"), text, fields(result), failed=status == _FAILED)
            elif text.strip():
                self.emit("spill", without_media(text), call_id=id, why="the output of an unfinished call")


class History(Conversation):
    """messages.jsonl, and its snapshots from before each rewrite. A handler is given a record's `message`."""

    time_key = "message.timestamp"

    def take(self, r: Fields) -> None:
        self.dispatch(r.value("message.role"), r.at("message"))

    @handles("user")
    def on_user(self, message: Fields) -> None:
        """The offsets of the typed text count UTF-16 units."""
        text = message.text("content")
        units = text.encode("utf-16-le", "surrogatepass")
        start, end = (message.integer(f"canonicalTextRange.{key}Offset") for key in ("start", "end"))
        if start is None or end is None or not 0 <= start <= end <= len(units) // 2:
            self.user(_unwrapped(text), "prompt", "it is a user message, less its wrappers")
            return
        pieces = units[: start * 2], units[start * 2 : end * 2], units[end * 2 :]
        before, typed, after = (piece.decode("utf-16-le", "surrogatepass") for piece in pieces)
        self.user((before, typed, after), "prompt", "canonicalTextRange selects it")

    @handles("assistant")
    def on_reply(self, message: Fields) -> None:
        reason = message.name("stopReason")
        self.describe(model=message.name("model"))
        for block in message.blocks("content"):
            if block.get("type") == "toolCall":
                self.call(block.name("id"), block.name("name"), block.get("arguments"))
            self.thinking(block.string("thinking"))
            self.assistant(block.string("text"), unfinished=f"it ended as {reason}" if reason in _UNFINISHED else None)
        counts = [message.integer(f"usage.{key}") for key in ("input", "output", "cacheRead", "cacheWrite")]
        if any(counts):
            self.usage(None, counts[0], counts[1], counts[2], counts[3], message.number("usage.cost.total") or None)
        self.stop(reason, message.string("errorMessage"))

    @handles("toolResult")
    def on_result(self, r: Fields) -> None:
        self.returned(r.name("toolCallId"), r.name("toolName"), r.text("content"), r)

    @handles("custom")
    def on_custom(self, message: Fields) -> None:
        if text := message.text("content"):
            self.injected(text, "its role is custom")

    @handles("compactionSummary")
    def on_summary(self, message: Fields) -> None:
        self.compaction(message.string("summary"))


def _unwrapped(text: str) -> tuple[str, str, str]:
    """Only whole blocks at the start, or on lines of their own at the end, are wrappers. Others are quoted."""
    start, end = 0, len(text)
    while block := _LEADING.match(text, start):
        start = block.end()
    while (closing := _CLOSING.search(text, start, end)) and (at := text.rfind(f"\n<{closing[1]}", start, end)) >= 0:
        end = start + len(text[start:at].rstrip("\n"))
    return text[:start], text[start:end], text[end:]
