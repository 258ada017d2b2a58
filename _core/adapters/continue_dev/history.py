"""The items of a session's `history`, as the CLI and the editor extensions write them."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from ...model.events import FileOp
from ...model.evidence import Cite
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.todo_lists import from_checklist
from ..kit.tokens import uncached
from ..kit.tools import Ask, Change, Delegate, Read, Replace, Search, Shell, Skill, Use, Web, Write

_Tokens = tuple[int | None, int | None, int | None, int | None]
_UNTITLED = ("Untitled Session", "New Session")
_EXIT_CODE = r"(?:Command failed with |(?:Error executing tool \w+: )?Error \()exit code (\d{1,9})"


class History(Thread):
    kind_key, list_key = "message.role", "history"
    ignored = ("system",)
    tools = {
        **dict.fromkeys(("Bash", "run_terminal_command"), Shell()),
        **dict.fromkeys(("Read", "read_file", "read_file_range"), Read("filepath")),
        **dict.fromkeys(("Write", "create_new_file"), Write("filepath", "content|contents")),
        **dict.fromkeys(("Edit", "MultiEdit", "single_find_and_replace", "multi_edit"), Replace("file_path|filepath")),
        "edit_existing_file": Change("filepath"),
        **dict.fromkeys(("Search", "List", "grep_search", "file_glob_search", "ls"), Search("pattern|query|dirpath")),
        **dict.fromkeys(("Fetch", "fetch_url_content", "search_web"), Web("url|query")),
        **dict.fromkeys(("Skills", "read_skill"), Skill("skill_name|skillName")),
        "Subagent": Delegate(),
        "AskQuestion": Ask(),
        "Checklist": lambda arguments, _: Use("other", todos=from_checklist(arguments.string("checklist"))),
    }

    def begin(self) -> None:
        self.was_typed: Callable[[str], bool] = bool
        """Whether the CLI's input log holds a text."""
        self.is_partial = False
        """Whether the CLI has dropped earlier messages."""
        self.last_copied: Cite | None = None
        self._totals: tuple[Fields, Cite] | None = None
        self._requests: list[tuple[int, _Tokens, Cite]] = []
        self._answered: set[str | None] = set()

    def metadata(self, r: Fields) -> None:
        folder = r.name("workspaceDirectory")
        if folder and folder.startswith("file://"):
            folder = re.sub(r"^/(?=\w:)", "", unquote(folder.removeprefix("file://")))
        self.describe(cwd=folder)
        self.mode = r.name("mode")
        if r.name("title") not in _UNTITLED:
            self.title(r.name("title"))
        if r.at("usage"):
            self._totals, self.facts.cost = (r.at("usage"), self.cite), r.number("usage.totalCost") or None

    def take(self, r: Fields) -> None:
        """The CLI's compaction leaves only its summary. An editor's puts it on the last item that it covers."""
        summary = r.string("conversationSummary")
        if summary and summary == r.text("message.content"):
            self.is_partial = True
        else:
            super().take(r)
        if summary:
            self.compaction(summary)

    @handles("user")
    def on_user(self, r: Fields) -> None:
        text = r.text("message.content")
        if text == "continue" and self.is_partial and not self.was_typed(text):
            self.injected(text, "it follows a compaction, and is not in the input log", status="opens_turn")
        else:
            self.new_turn()
            self.prompt(text, "it is a user message", id=r.name("message.id"))
        for item in r.each("contextItems"):
            self.emit("attachment", item.string("content"))

    @handles("thinking")
    def on_thinking(self, r: Fields) -> None:
        self.thinking(r.text("message.content"))

    @handles("assistant")
    def on_reply(self, r: Fields) -> None:
        counts = r.at("message.usage")
        self.describe(
            model=counts.name("model") or next((log.name("modelTitle") for log in r.each("promptLogs")), None)
        )
        self.thinking(r.string("reasoning.text"))
        self.assistant(r.text("message.content"))
        for state in r.each("toolCallStates") or filter(None, [r.at("toolCallState")]):
            self._on_call(state)
        if counts:
            tokens = _tokens(counts)
            self._requests.append((len(self.turns) - 1, tokens, self.cite))
            self.usage(None, *tokens)

    def _on_call(self, state: Fields) -> None:
        id, asked, status = state.name("toolCallId"), state.at("toolCall.function"), state.name("status")
        output = state.each("output")
        text = "\n".join(filter(None, (item.string("content") for item in output)))
        if id and re.fullmatch(r"shell-\d+-\w+", id):
            command = fields(asked.get("arguments")).string("command")
            self.prompt(command, "the CLI gives this id to a ! line", "command", status="local")
            files = (FileOp("shell", self.cwd or "", command),)
            self.emit("file", status=None if status == "done" else "error", files=files)
            self.notice(text)
            return
        self.call(id, asked.name("name"), asked.get("arguments"))
        if status == "generated":
            self.approval(id, allowed=None, by=None)
        elif status in ("done", "errored", "canceled"):
            self._on_result(id, text, status, "\n".join(item.string("status") for item in output))

    def _on_result(self, id: str | None, text: str, state: str, remark: str) -> None:
        asked, status, code, files = self.asked(id), None, None, list[FileOp]()
        if text.startswith(("Permission denied by user", "The user skipped the tool call")):
            status = "rejected"
        elif text.startswith("Command blocked by security policy"):
            self.approval(id, allowed=False, by="rule")
        elif state == "canceled":
            status = "interrupted"
        elif remark == "Command completed":
            code = 0
        elif found := re.match(_EXIT_CODE, text if state == "errored" else remark):
            code = int(found[1])
        elif asked.tool == "Read" and text.startswith("Content of ") and (path := asked.arguments.name("filepath")):
            files.append(FileOp("read", path, text.partition(":\n")[2]))
        failed = state != "done" or remark.startswith("Command failed")
        self.result(id, text, failed=failed, status=status, exit_code=code, files=tuple(files))
        self._answered.add(id)
        if asked.tool == "AskQuestion" and (said := re.fullmatch(r'User ([^"]*): "(.*)"', text, re.DOTALL)):
            self.prompt(said[2], "it answers a question", "choice" if said[1].startswith("selected") else "answer")

    @handles("tool")
    def on_tool_message(self, r: Fields) -> None:
        """An editor stores a result a second time, as the message that the model was sent."""
        if (id := r.name("message.toolCallId")) not in self._answered:
            self.result(id, r.text("message.content"))

    def end(self) -> None:
        """The totals start at nothing in a fork, and also count the requests whose messages are gone."""
        if not self._totals:
            return
        totals, self.cite = self._totals
        sent, received = totals.integer("promptTokens") or 0, totals.integer("completionTokens") or 0
        for turn, (fresh, output, read, written), cite in reversed(self._requests):
            own = sum(filter(None, (fresh, read, written)))
            if own > sent:
                self.last_copied = cite
                for marks in self.turns[1 : turn + 1]:
                    marks.inherited = True
                break
            sent, received = sent - own, received - (output or 0)
        if sent > 0:
            self.is_partial = True
            self.new_turn()
            self.usage(None, sent, max(received, 0), is_total=True)


def _tokens(counts: Fields) -> _Tokens:
    """The CLI keeps the provider's own keys."""
    details = counts.at("prompt_tokens_details") or counts.at("promptTokensDetails")
    read = details.integer("cached_tokens") or details.integer("cache_read_tokens") or details.integer("cachedTokens")
    written = details.integer("cache_write_tokens") or details.integer("cacheWriteTokens")
    sent = counts.integer("prompt_tokens") or counts.integer("promptTokens")
    received = counts.integer("completion_tokens") or counts.integer("completionTokens")
    return uncached(sent, read, written), received, read, written
