"""Tool calls, the decisions on them, their results, and the person's words inside those."""

import re

from ...model.events import Decider, FileOp, Form
from ..kit import todo_lists
from ..kit.fields import Fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Delegate, Editor, Patch, Read, Search, Shell, Skill, Use, Web

_REFUSED = r"The user (?:rejected|denied|declined)"
_FEEDBACK = r"(?is)(?:The user (?:rejected|denied|declined)|Plan not approved)[^\n]*?\sfeedback:\s?(.+)"
_ANSWER = r"(?s)User (selected|responded): ?(.+)"
_EXITED = r"<(?:shellId: [^\n>]*)?(?:exited|completed) with exit code (-?\d{1,10})>\s*\Z"
_SHELLS = ("bash", "powershell", "read_bash", "write_bash", "read_powershell", "write_powershell")
_DECIDERS: dict[str | None, Decider] = {
    "denied-by-permission-request-hook": "hook",
    "denied-by-rules": "rule",
    "denied-by-content-exclusion-policy": "rule",
    "denied-no-approval-rule-and-could-not-request-from-user": "mode",
    "denied-interactively-by-user": "person",
    "human_response": "person",
    "host_policy": "rule",
    "assisted_approval": "mode",
    "unattended_fallback": "mode",
}
"""By a decision's `decisionSource`, or failing that by the kind of its result."""


def _checklist(arguments: Fields, cwd: str | None) -> Use:
    return Use("other", todos=todo_lists.from_checklist(arguments.string("todos")))


class Calls(Thread):
    tools = {
        **dict.fromkeys(("bash", "powershell"), Shell()),
        **dict.fromkeys(("grep", "rg", "glob"), Search("pattern", "path|paths")),
        **dict.fromkeys(("web_fetch", "web_search"), Web("url", "query")),
        **dict.fromkeys(("ask_user", "exit_plan_mode"), Ask()),
        **dict.fromkeys(("task", "write_agent"), Delegate()),
        **{command: Editor(command) for command in ("create", "edit", "str_replace", "insert")},
        "str_replace_editor": Editor(),
        "view": Read("path"),
        "apply_patch": Patch("input|patch"),
        "skill": Skill("skill"),
        "update_todo": _checklist,
    }

    def begin(self) -> None:
        self.id: str | None = None
        """The current record's."""
        self.skills: set[str | None] = set()
        self.shell_lines: set[str | None] = set()
        self.refused: set[str | None] = set()
        self.hooked: set[str | None] = set()
        self.heard: set[str | None] = set()
        """Calls whose answer or feedback has had a record of its own."""

    def called(self, id: str | None, tool: str | None, given: object, server: str | None = None) -> None:
        use = Use("mcp", (server,)) if server else None
        if tool == "apply_patch" and isinstance(given, str) and not given.startswith("{"):
            use = self.use(tool, Fields(input=given))
        self.skills.add(self.call(id, tool, given, use=use).skill)

    @handles("tool.execution_start")
    def on_start(self, r: Fields) -> None:
        id = r.name("toolCallId")
        if not self.asked(id).tool and id not in self.shell_lines:
            self.called(id, r.name("toolName"), r.get("arguments"), r.name("mcpServerName"))

    @handles("tool.user_requested")
    def on_shell_line(self, r: Fields) -> None:
        command = r.string("arguments.command")
        self.shell_lines.add(r.name("toolCallId"))
        self.prompt(f"!{command}", "tool.user_requested", "command", status="local", id=self.id)
        self.emit("file", files=(FileOp("shell", self.cwd or "", command),))

    @handles("permission.requested")
    def on_request(self, r: Fields) -> None:
        id = r.name("permissionRequest.toolCallId")
        self.mode = r.name("permissionMode") or self.mode
        if r.flag("resolvedByHook"):
            self.hooked.add(id)
        self.approval(id, allowed=None, by=None)

    @handles("permission.completed")
    def on_decision(self, r: Fields) -> None:
        id, kind = r.name("toolCallId"), r.string("result.kind")
        by = "hook" if id in self.hooked else _DECIDERS.get(r.name("decisionSource")) or _DECIDERS.get(kind)
        if kind.startswith(("approved", "denied")):
            self.approval(id, allowed=kind.startswith("approved"), by=by)
        if kind.startswith("denied") and by == "person":
            self.refused.add(id)
            self.said(id, r.string("result.feedback"), "feedback", "it is the feedback on a refused permission")
        elif kind.startswith("denied"):
            self.heard.add(id)

    @handles("human_response.recorded")
    def on_response(self, r: Fields) -> None:
        """A program that hosts the CLI can answer in the person's place."""
        id, response, why = r.name("toolCallId"), r.at("response"), "it is recorded as a human's response"
        if r.name("actor") == "human_response":
            self.said(id, response.string("feedback"), "feedback", why)
            self.said(id, response.string("answer"), "answer" if response.flag("wasFreeform") else "choice", why)
            for key, words in response.at("content").items():
                field = response.at("requestedSchema.properties").at(key)
                offered = [*field.strings("enum"), *(option.get("const") for option in field.each("oneOf"))]
                if isinstance(words, str):
                    self.said(id, words, "choice" if words in offered else "answer", why)
        elif r.name("actor") == "host_automation":
            self.heard.add(id)

    def said(self, id: str | None, words: str, form: Form, why: str) -> None:
        if words:
            self.heard.add(id)
            self.prompt(words, why, form, call_id=id)

    @handles("tool.execution_complete")
    def on_result(self, r: Fields) -> None:
        id, text, code = r.name("toolCallId"), _result_text(r), r.integer("shellExecution.exitCode")
        tool, arguments, files = self.asked(id)
        if r.flag("isUserRequested"):
            self.injected(text, "it is the output of the person's command")
            return
        if code is None and tool in _SHELLS and (exited := re.search(_EXITED, text[-200:])):
            code = int(exited[1])
        status, cause = None, r.name("error.code")
        if r.flag("success"):
            viewed = tool == "view" or tool == "str_replace_editor" and arguments.get("command") == "view"
            files = _viewed(arguments, r) if viewed else _created(files, text)
        elif id in self.refused or id not in self.heard and (cause == "rejected" or re.match(_REFUSED, text)):
            status, files = "rejected", ()
        else:
            status, files = "interrupted" if cause in ("aborted", "cancelled") else None, ()
        self.result(id, text, failed=not r.flag("success"), status=status, exit_code=code, files=files)
        if id in self.heard:
            self.heard.remove(id)
            return
        if (status == "rejected" or tool == "exit_plan_mode") and (feedback := re.match(_FEEDBACK, text)):
            self.prompt(feedback[1], "it follows the harness's words for a refusal", "feedback", call_id=id)
        elif tool == "ask_user" and (answer := re.match(_ANSWER, text)):
            form: Form = "choice" if answer[1] == "selected" else "answer"
            self.prompt(answer[2], f"the result says: User {answer[1]}", form, call_id=id)

    @handles("tool")
    def on_early_result(self, r: Fields) -> None:
        """The first generation has no success flag, so a change to a file counts only if the text confirms it."""
        id, text = r.name("tool_call_id"), r.text("content")
        changes = any(op.op != "shell" for op in self.asked(id).files)
        confirmed = re.match(r"Created file |File .* updated with changes", text)
        success = not re.match(_REFUSED, text) and (not changes or bool(confirmed))
        self.on_result(Fields(toolCallId=id, success=success, result={"content": text}))


def _result_text(r: Fields) -> str:
    content, detail = r.string("result.content"), r.string("result.detailedContent")
    problem = r.string("error") or r.string("error.message")
    texts = [content, problem if problem not in content else ""]
    if detail and detail not in content and not detail.lstrip().startswith("diff --git"):  # a diff only repeats
        texts[:1] = [detail] if content in detail else [content, detail]
    return "\n".join(filter(None, texts))


def _created(asked: tuple[FileOp, ...], text: str) -> tuple[FileOp, ...]:
    """`create` refuses a path that exists."""
    return tuple(op._replace(before="") for op in asked if op.op == "write" and text.startswith("Created file "))


def _viewed(arguments: Fields, r: Fields) -> tuple[FileOp, ...]:
    """The view of a file comes with a diff of context lines alone. It shows whether the lines were numbered or cut."""
    content, diff = r.string("result.content"), r.string("result.detailedContent")
    path, hunk = arguments.name("path"), re.search(r"^@@.*@@\n", diff, re.MULTILINE)
    if not path or not hunk:
        return ()
    lines = [line[1:] for line in diff[hunk.end() :].split("\n") if line.startswith(" ")]
    plain, numbered = "\n".join(lines), [f"{number}. {line}".rstrip() for number, line in enumerate(lines, 1)]
    if content.replace("\r\n", "\n") == plain.replace("\r\n", "\n"):
        plain, same = content, True
    else:
        same = numbered == [line.rstrip() for line in content.split("\n")]
    cut = not same or arguments.get("view_range") or re.search(r"\[Output truncated[^\n]*\s*\Z", plain)
    return (FileOp("read", path, plain, whole=not cut),)
