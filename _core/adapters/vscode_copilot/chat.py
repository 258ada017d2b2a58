"""A chat's requests, as events.

A request tells its turn twice. `response` is what the editor showed, and is always there. The rounds in `result` are
what the model said and was told, and are written only when the turn ends. Where there are rounds, they are preferred.
"""

import re
from collections.abc import Iterator
from typing import Any

from ...base import paths
from ...model.events import Event
from ...model.evidence import Cite, Record
from ..kit import options
from ..kit.commands import is_slash_command
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.values import objects
from . import tools
from .changes import CITE, Replay

_PENDING, _CANCELLED, _NEEDS_INPUT = 0, 2, 4
_EXITED = r"(?m)^Command exited with code (\d{1,9})\s*\Z"
_FAILED = r"ERROR(?::| while calling tool)"
_EDITED = r"successfully edited|applied successfully|\AFile created"
_SPOKEN = (None, "markdownVuln", "inlineReference")


class Chat(Thread):
    list_key = "requests"
    tools = tools.TOOLS
    ignored = (
        "undoStop", "codeblockUri", "prepareToolInvocation", "mcpServersStarting", "progressMessage", "command",
        "progressTask", "progressTaskSerialized", "textEditGroup", "notebookEditGroup", "workspaceEdit", "treeData",
        "multiDiffData", "extensions", "pullRequest", "clearToPreviousToolInvocation", "autoModeResolution",
        "disabledClaudeHooks", "externalEdit",
    )  # fmt: skip

    def begin(self) -> None:
        self._removed: set[str | None] = set()
        self._queue: list[Fields] = []
        self._handed_in: dict[str, tuple[bool, Cite]] = {}
        """For each sub-agent of the current request, whether its result is stored, and where."""

    def of_file(self, path: str) -> Iterator[Event]:
        if path.endswith(".json"):
            return self.read(self.document(path))
        replay = Replay(self.context.jsonl(path), self.context)
        for record in replay.titles:
            self.metadata(self.at(record))
        self._queue = Fields(replay.state).each("pendingRequests")
        standing = {id(request) for request in objects(replay.state.get("requests"))}
        requests = replay.requests.values()
        self._removed = {Fields(request).name("requestId") for request in requests if id(request) not in standing}
        return self.read(Record(request, request.pop(CITE)) for request in requests)

    def metadata(self, r: Fields) -> None:
        self.facts.created = self.facts.created or r.time("creationDate")
        self.saw(r.time("creationDate"))
        self.saw(r.time("lastMessageDate"))
        self.title(r.name("customTitle") or r.name("computedTitle"))

    def end(self) -> None:
        self.new_turn()
        for waiting in self._queue:
            self.cite, self.time = waiting.get(CITE, self.cite), waiting.time("request.timestamp")
            if (text := waiting.string("request.message.text")) and not waiting.flag("request.isSystemInitiated"):
                self.prompt(text, "it waits in the queue", "queued", status="undelivered")

    def _enter(self, part: Fields) -> Fields:
        """Cite the change that brought a part of the request, or else the request's own."""
        cite = part.pop(CITE, None)
        self.cite = cite if isinstance(cite, Cite) else self._request_cite
        return part

    def take(self, r: Fields) -> None:
        self._request_cite, self._state = self.cite, r.integer("modelState.value")
        ended = r.time("modelState.completedAt")
        undone = r.name("requestId") in self._removed or r.flag("isHidden")
        undone = undone or bool(r.at("shouldBeRemovedOnSend")) and not r.name("shouldBeRemovedOnSend.afterUndoStop")
        if self.marks.abandoned and not undone:
            self.rewind(len(self.turns), "the requests before this one were undone")
        copied = self.time is not None and self.time == ended and self.time - (self.facts.created or 0) < 1
        self.new_turn(inherited=copied).abandoned = undone
        model = r.name("result.metadata.resolvedModel") or r.string("modelId").rpartition("/")[2]
        self.describe(model=model, version=r.name("agent.extensionVersion"))
        self.mode = r.name("modeInfo.permissionLevel")
        id = r.name("result.metadata.responseId") or r.name("requestId")
        self._asked_for(r, id)
        error = r.at("result.errorDetails")
        self._stopped = self._state == _CANCELLED or r.flag("isCanceled") or error.get("code") == "canceled"
        self._cut = "the request did not finish" if self._stopped or error or self._state == _PENDING else None
        self._waits = self._state == _NEEDS_INPUT
        self._reply(r)
        self._end_agents()
        self.time = ended or self.time
        result = self._enter(r.at("result"))
        for summary in result.each("metadata.summaries") or filter(None, [result.at("metadata.summary")]):
            self.compaction(summary.string("text"))
        self.usage(id, output=r.integer("completionTokens"), is_total=True)
        if self._stopped:
            self.emit("interrupt")
        elif error:
            limited = error.flag("isQuotaExceeded") or error.flag("isRateLimited")
            self.error(error.string("message"), code="quota" if limited else error.string("code"))
        elif self._waits:
            self.emit("turn_end", status="awaiting_user", why="the editor is waiting for the person's decision")
        elif self._state or result:
            self.emit("turn_end", status="done")

    def _asked_for(self, r: Fields, id: str | None) -> None:
        text = r.string("message") or r.string("message.text")
        if r.flag("isSystemInitiated"):
            self.injected(text, "it is marked as begun by the system", status="opens_turn")
        elif r.name("confirmation"):
            self.prompt(text, "it is a button of a confirmation", "choice", id=id)
        else:
            self.prompt(text, "it is a request's message", "command" if is_slash_command(text) else "prompt", id=id)
        for variable in map(self._enter, r.each("variableData.variables")):
            attached = (variable.string("name"), variable.string("value") if variable.get("kind") != "image" else "")
            self.emit("attachment", "\n".join(filter(None, attached)))

    def _reply(self, r: Fields) -> None:
        parts, rounds = r.each("response"), r.each("result.metadata.toolCallRounds")
        if not rounds:
            self._show(parts)
            return
        calls = [part for part in parts if part.name("toolCallId") and not part.name("subAgentInvocationId")]
        self._shown = {part["toolCallId"]: part for part in calls}
        told = {id(part) for part in calls}
        rest = [part for part in parts if id(part) not in told and part.get("kind") not in (*_SPOKEN, "thinking")]
        results = r.at("result.metadata.toolCallResults")
        for round in rounds:
            if round is rounds[-1]:
                self._show(rest)
            self._enter(r.at("result"))
            self.time = round.time("timestamp") or self.time
            self.thinking(round.text("thinking.text"))
            self.assistant(round.string("response"), unfinished=self._cut if round is rounds[-1] else None)
            for call in round.each("toolCalls"):
                self._round_call(call, fields(results.get(call.string("id"))), r.at("result"))

    def _round_call(self, call: Fields, result: Fields, source: Fields) -> None:
        """Earlier releases give the editor's record another id, and then only a command ties the two."""
        id, arguments = call.string("id").partition("__vscode-")[0], fields(call.get("arguments"))
        if id not in self._shown and (command := arguments.name("command")):
            keys = ("toolSpecificData.commandLine.original", "toolSpecificData.command")
            id = next((key for key, part in self._shown.items() if command in map(part.name, keys)), id)
        shown = self._shown.pop(id, Fields())
        ran = Fields(arguments, command=tools.command_of(shown) or arguments.get("command"))
        self._enter(Fields(source))
        use = self.use(call.string("name"), ran)
        self.call(id, call.name("name"), call.get("arguments"), use=use)
        text = tools.result_text(result) if result else None
        failed = result.flag("hasError") or bool(text and re.match(_FAILED, text))
        self._outcome(id, shown, text, failed or bool(text and use.action == "write" and not re.search(_EDITED, text)))

    def _outcome(self, id: str | None, shown: Fields, text: str | None, failed: bool = False) -> None:
        """The result, if `text` or the editor's record of the call holds one, and the decision on the call."""
        told_at, details = self.cite, self._enter(shown).at("toolSpecificData")
        how, exit_code = shown.integer("isConfirmed.type"), details.integer("terminalCommandState.exitCode")
        refused = how in (tools.DENIED, tools.SKIPPED) or shown.get("isConfirmed") is False
        skipped = how == tools.SKIPPED and not self._stopped and not self._waits
        if by := tools.allowed_by(shown):
            self.approval(id, allowed=True, by=by)
        elif skipped or refused and not self._stopped and not self._waits:
            self.approval(id, allowed=False, by="person" if skipped else None)
        elif self._waits and shown and shown.get("isConfirmed") is None:
            self.approval(id, allowed=None, by=None)
        if id and details.get("kind") == "subagent":
            self._delegated(id, details)
        if text is None:
            outputs = [output.string("value") for output in shown.each("resultDetails.output") if output.flag("isText")]
            text = details.name("terminalCommandOutput.text") or details.name("result") or "\n".join(outputs)
            if not (text or refused and not self._waits or exit_code is not None):
                return
        else:
            self.cite = told_at
        if exit_code is None and tools.command_of(shown) and (exited := re.search(_EXITED, text)):
            exit_code = int(exited[1])
        status = "rejected" if skipped else "interrupted" if refused and self._stopped else None
        failed = failed or refused or shown.flag("resultDetails.isError")
        self.result(id, text, failed=failed, status=status, exit_code=exit_code)

    def _delegated(self, id: str, details: Fields) -> None:
        self.launched(id, id, details.name("description"), details.name("agentName"))
        own, self.agent = self.agent, id
        self.emit("task", details.string("prompt"))
        self.agent = own
        self._handed_in[id] = details.name("result") is not None, self.cite

    def _end_agents(self) -> None:
        """A sub-agent's replies are not stored, so its last event would otherwise look unanswered."""
        for agent, (finished, cite) in self._handed_in.items():
            self.agent, self.cite = agent, cite
            self.emit("turn_end", status="done" if finished else "unknown")
        self.agent, self._handed_in = None, {}

    def _show(self, parts: list[Fields]) -> None:
        """The editor splits a reply wherever it shows a link to a file or a symbol."""
        spoken: list[str] = []
        for part, following in zip(parts, [*parts[1:], None], strict=False):
            if part.get("kind") not in _SPOKEN:
                self.agent = part.name("subAgentInvocationId")
                self.dispatch(part["kind"], self._enter(part))
                self.agent = None
                continue
            if not spoken:
                self._enter(part)
            spoken.append(part.string("value") or part.string("content.value") or _link(part))
            if following is None or following.get("kind") not in _SPOKEN:
                if (text := "".join(spoken)).strip("`\n "):  # a bare fence holds the place of an edit
                    self.assistant(text, unfinished=self._cut if following is None else None)
                spoken = []

    @handles("thinking")
    def on_thinking(self, part: Fields) -> None:
        self.thinking(part.text("value"))

    @handles("toolInvocationSerialized")
    def on_call(self, part: Fields) -> None:
        id, cite = part.name("toolCallId"), self.cite
        files = [paths.from_uri(uri.partition("#")[0]) for uri in part.at("invocationMessage.uris")]
        arguments = Fields(command=tools.command_of(part), filePath=list(filter(None, files)))
        said: Any = part.value("toolSpecificData.rawInput") or part.name("resultDetails.input")
        said = said or arguments["command"] or part.name("invocationMessage") or part.name("invocationMessage.value")
        call = self.call(id, part.name("toolId"), said, use=self.use(part.string("toolId"), arguments))
        part[CITE] = cite
        self._outcome(id, part, None)
        if self.out[-1].kind != "tool_result" and self._state not in (_PENDING, _NEEDS_INPUT):
            call.status = "unrecorded"

    @handles("confirmation", "elicitationSerialized", "planReview", "warning")
    def on_notice(self, part: Fields) -> None:
        keys = ("title", "title.value", "message", "message.value", "content", "content.value")
        self.notice("\n".join(filter(None, map(part.name, keys))))
        self._waits = self._waits or part["kind"] == "confirmation" and not part.flag("isUsed")

    @handles("hook")
    def on_hook(self, part: Fields) -> None:
        self.emit("hook", part.flat("stopReason", "systemMessage"), tool=part.name("hookType"))

    @handles("questionCarousel")
    def on_answers(self, part: Fields) -> None:
        for answer in part.at("data").values():
            given = fields(answer)
            picked = given.name("selectedValue") or ", ".join(given.strings("selectedValues"))
            typed = answer if isinstance(answer, str) else given.string("freeformValue")
            for form, text, why in (options.picked(picked), options.typed(typed)):
                if text and (self.mode == "autopilot" or text.startswith("The user is not available")):
                    self.injected(text, "the editor answered in the person's place")
                elif text:
                    self.prompt(text, why, form)


def _link(part: Fields) -> str:
    keys = ("inlineReference.path", "inlineReference.uri.path")
    file = next(map(paths.base_name, filter(None, map(part.name, keys))), "")
    return part.name("name") or part.name("inlineReference.name") or file
