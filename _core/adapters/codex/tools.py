"""One thread's tool calls, paired with their results and with the UI's record of what really ran."""

from collections import deque
from typing import Any

from ...base import paths
from ...model.events import Event, FileOp
from ..kit import options
from ..kit.fields import Fields, fields
from ..kit.thread import Thread, handles
from ..kit.tools import Ask, Delegate, Mcp, Read, Search, Todos, Use, Web, changing
from ..kit.values import decoded, flatten, items, string
from . import files, outputs


def _command(arguments: Fields) -> str:
    return files.command_line(arguments.get("cmd", arguments.get("command")))


def _folder(arguments: Fields, cwd: str | None) -> str | None:
    return paths.join(cwd, folder) if (folder := arguments.name("workdir")) else cwd


def _shell(arguments: Fields, cwd: str | None) -> Use:
    command = _command(arguments)
    ops = files.command_ops(command, _folder(arguments, cwd))
    return changing(ops) if ops and ops[0].op != "shell" else Use("shell", (command,) if command else (), ops)


def _patch(arguments: Fields, cwd: str | None) -> Use:
    return changing(tuple(files.patch_ops(arguments.string("input"), cwd)))


def _keys(arguments: Fields, cwd: str | None) -> Use:
    """What is typed to a running process. With nothing to type, the call only waits for output."""
    return Use("shell", (keys,)) if (keys := arguments.name("chars")) else Use("other")


class Open:
    """A call that has no result yet."""

    def __init__(self, tool: str, action: str, arguments: Fields, intended: tuple[FileOp, ...]) -> None:
        self.tool, self.action, self.arguments, self.intended = tool, action, arguments, intended
        """`action` is the tool, or in code mode the one tool that the script calls."""
        self.files: tuple[FileOp, ...] = ()
        """What the call's event has claimed, or a UI record has put in its place."""
        self.reported = False
        """Whether a UI record has said what it did to files."""
        self.exit_code: int | None = None
        self.declined = False


class Calls(Thread):
    tools = {
        **dict.fromkeys(("shell", "shell_command", "exec_command", "container.exec", "local_shell"), _shell),
        **dict.fromkeys(("view_image", "read_file"), Read("path|file_path")),
        **dict.fromkeys(("grep_files", "list_dir"), Search("pattern", "path|dir_path")),
        **dict.fromkeys(("spawn_agent", "send_input", "send_message", "followup_task", "resume_agent"), Delegate()),
        **dict.fromkeys(("request_user_input", "request_user_input_async"), Ask()),
        **dict.fromkeys(("list_mcp_resources", "read_mcp_resource"), Mcp("server", "uri")),
        "web_search": Web("query", "url"),
        "write_stdin": _keys,
        "apply_patch": _patch,
        "update_plan": Todos("plan", "step"),
    }

    def begin(self) -> None:
        self.ordinal: int | None = None
        """The current record's. Where there is one, the UI's records will say what each call did."""
        self.open: dict[str | None, Open] = {}
        self.followed: set[str | None] = set()
        """This turn's open calls. A reading that has seen a call must not skip its result."""
        self.last: tuple[str | None, Use, str | None] = (None, Use("other"), None)
        """The latest call: its id, its use, and the status of its result."""
        self.running: dict[str, str | None] = {}
        """By command, the calls that returned while it still ran."""
        self.labels = {"None of the above"}
        self.printed: list[Event] = []
        self.seen: deque[str] = deque(maxlen=8)

    def called(self, r: Fields) -> None:
        tool, id = r.name("name") or r.string("type").removesuffix("_call"), r.name("call_id") or r.name("id")
        given = r["input"] if "input" in r else decoded(r.get("arguments", r.get("action")))
        script = given if tool == "exec" and isinstance(given, str) else ""
        action, inner = outputs.lone_call(script) if script else (tool, given)
        arguments = Fields(input=inner) if isinstance(inner, str) else fields(inner)
        use = self.use(action, arguments) if action else self.scripted(script)
        if r.string("namespace").startswith("mcp"):
            use = Use("mcp", (r.string("namespace"),))
        call = self.open[id] = Open(tool, action, arguments, use.files)
        call.files = use.files if not script and self.ordinal is None else ()
        self.call(id, tool, outputs.script_text(script) or given, use=use._replace(files=call.files))
        self.last = (id, use, None)
        self.followed.add(id)
        if use.question:
            questions = arguments.each("questions")
            self.labels.update(options.labels(questions), *(question.strings("options") for question in questions))

    def scripted(self, script: str) -> Use:
        """What a script of several steps names. Which of them ran is known only from the UI's records."""
        if commands := outputs.commands(script):
            return Use("shell", commands)
        if "tools.apply_patch" in script:
            patch = outputs.script_text(script)
            return _patch(Fields(input=patch[patch.find("*** Begin Patch") :]), self.cwd)._replace(files=())
        return Use("other")

    def hosted(self, r: Fields) -> None:
        """A tool that ran at the model's provider: one record is both the call and its outcome."""
        tool = r.string("type").removesuffix("_call")
        id = r.name("id") or f"{tool}@{self.cite.offset}"
        self.call(id, tool, r.get("action")).text = r.flat("action", "revised_prompt")
        self.result(id, "", failed=r.get("status") == "failed")

    @handles(*(f"response_item/{kind}_output" for kind in ("function_call", "custom_tool_call", "local_shell_call")))
    def on_result(self, r: Fields) -> None:
        id, value = r.name("call_id"), r.get("output")
        output = outputs.output(value)
        if id is None and r.name("name"):
            self.injected(output.text, "the harness gave it to the model as the output of no call")
            return
        call = self.open.pop(id, None) or Open("", "", Fields(), ())
        self.followed.discard(id)
        unconfirmed = call.tool == "apply_patch" and output.body is None and "Success." not in output.text
        if output.refused_by or call.declined:
            self.approval(id, allowed=False, by=output.refused_by)
        code = call.exit_code if output.exit_code is None or call.exit_code else output.exit_code
        failed = call.declined or unconfirmed and not call.reported
        result = self.result(id, output.text, failed=failed, status=output.status, exit_code=code)
        result.files = self.outcome(call, output)
        self.last = (id, self.last[1], result.status) if id == self.last[0] else self.last
        if output.running and (command := _command(call.arguments)):
            self.running[command] = id
        if call.action == "spawn_agent":
            self.spawned(fields(value).get("agent_id"), id)
        self.seen.append(output.text)
        self.flush()
        for words in outputs.answers(value) if "request_user_input" in call.action else ():
            form, words, why = options.picked(words) if words in self.labels else options.typed(words)
            self.prompt(words.removeprefix("user_note: "), why, form, call_id=id)

    @handles("response_item/tool_search_output")
    def on_tools_found(self, r: Fields) -> None:
        self.on_result(Fields(r, output="\n".join(tool.string("name") for tool in r.each("tools"))))

    def outcome(self, call: Open, output: outputs.Output) -> tuple[FileOp, ...]:
        if call.reported:
            return call.files
        if output.text.startswith("Script running"):
            return ()
        command, cwd = _command(call.arguments), _folder(call.arguments, self.cwd)
        if call.intended and output.body is not None and (read := files.read_op(command, cwd, output.body)):
            return (read,)
        return () if call.files else call.intended

    def rule_saved(self, text: str) -> None:
        """The person allowed the last command, and all that begin like it. No other approval is stored."""
        id, use, _ = self.last
        prefixes = (" ".join(map(string, items(decoded(line.removeprefix("- "))))) for line in text.split("\n"))
        if any(prefix and prefix in command for prefix in prefixes for command in use.targets):
            self.approval(id, allowed=True, by="person")

    # The UI's records

    def owner(self, r: Fields) -> tuple[str | None, Open | None]:
        """In code mode an item has an id of its own, and belongs to the script that is running."""
        id = _call_id(r)
        if id not in self.open and string(id).startswith("exec-"):
            id = next((key for key, call in reversed(self.open.items()) if call.tool in ("exec", "wait")), id)
        return id, self.open.get(id)

    @handles("event_msg/CommandExecution", "event_msg/exec_command_end")
    def on_command(self, r: Fields) -> None:
        if r.get("status") == "declined":
            self.declined(r)
            return
        command, cwd = files.command_line(r.get("command")), files.folder(r.get("cwd")) or self.cwd
        code, shown = r.integer("exit_code"), r.name("stdout") or r.get("aggregated_output")
        read = files.read_op(command, cwd, shown) if code == 0 and isinstance(shown, str) else None
        self.report(r, (read or FileOp("shell", cwd or "", command),), failed=bool(code))
        if command in self.running and code is not None:
            self.result(self.running.pop(command), "", exit_code=code)
        elif call := self.owner(r)[1]:
            call.exit_code = call.exit_code or code
        if r.get("source") != "user_shell":  # whose output the next user message holds
            self.keep(r, r.string("aggregated_output") or r.string("stdout") + r.string("stderr"))

    @handles("event_msg/FileChange", "event_msg/patch_apply_end")
    def on_patch(self, r: Fields) -> None:
        if r.get("status") == "declined":
            self.declined(r)
        elif r.flag("success") or r.get("status") == "completed":
            self.report(r, tuple(files.change_ops(r.get("changes"))))

    def declined(self, r: Fields) -> None:
        """When the person cancels a request for approval, the result comes first, and says only that it was aborted."""
        if call := self.owner(r)[1]:
            call.declined = True
        elif self.last[2] == "interrupted":
            self.approval(self.last[0], allowed=False, by="person")
            self.result(self.last[0], "", status="rejected")

    @handles("event_msg/McpToolCall", "event_msg/mcp_tool_call_end")
    def on_mcp(self, r: Fields) -> None:
        """A script need not pass the result on to the model."""
        if _call_id(r) not in self.open:
            self.keep(r, r.text("result.Ok.content") or r.text("result.content"))

    @handles(
        *(
            f"event_msg/{kind}"
            for kind in ("SubAgentActivity", "CollabAgentToolCall", "sub_agent_activity", "collab_agent_spawn_end")
        )
    )
    def on_delegation(self, r: Fields) -> None:
        if r.get("kind") == "started" or r.get("tool") == "spawn_agent" or "new_thread_id" in r:
            for id in (r.get("agent_thread_id"), r.get("new_thread_id"), *r.strings("receiver_thread_ids")):
                self.spawned(id, _call_id(r))

    def spawned(self, id: Any, call_id: str | None) -> None:
        if self.agent is None and string(id) in self.facts.agents:
            self.launched(id, call_id)

    def report(self, r: Fields, ops: tuple[FileOp, ...], *, failed: bool = False) -> None:
        id, call = self.owner(r)
        if call and ops:
            call.reported = True
        if call and call.files:
            call.files = ops or call.files
        elif ops:
            self.emit("file", files=ops, call_id=id, status="error" if failed else None)

    def keep(self, r: Fields, printed: str) -> None:
        if printed.strip():
            id, call = self.owner(r)
            self.emit(
                "spill", printed, call_id=id, why="the UI's copy of this output holds more than the model was given"
            )
            self.printed.append(self.out.pop())
            if call is None:
                self.flush()

    def flush(self, *, everything: bool = False) -> None:
        """Give the UI's copies of outputs where the model's copy, which has come by now, lacks some of the text."""
        if self.printed:
            due = [event for event in self.printed if everything or event.call_id not in self.open]
            self.printed = [event for event in self.printed if event not in due]
            self.out += (event for event in due if not any(event.text.strip() in text for text in self.seen))

    @handles("projected/commandExecution", "projected/fileChange", "projected/mcpToolCall", "projected/webSearch")
    def on_projected_call(self, r: Fields) -> None:
        """In thread_history, one item is both a call and its outcome."""
        id, kind, changes = r.name("id"), r.string("type"), r.each("changes")
        uses = {
            "commandExecution": _shell(Fields(command=r.get("command")), r.name("cwd")),
            "fileChange": changing(tuple(map(files.projected_op, changes))),
            "mcpToolCall": Use("mcp", (r.string("server"),)),
            "webSearch": Use("web", (r.string("query"),)),
        }
        self.call(id, r.name("tool") or kind, r.flat("command", "changes", "arguments", "query"), use=uses[kind])
        if r.get("status") != "inProgress":
            text = r.string("aggregatedOutput") or flatten([r.get("result"), r.get("error")])
            self.result(id, text, failed=r.get("status") in ("failed", "declined"), exit_code=r.integer("exitCode"))


def _call_id(r: Fields) -> str | None:
    return r.name("call_id") or r.name("event_id") or r.name("id")
