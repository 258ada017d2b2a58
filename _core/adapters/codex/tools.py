"""One thread's tool calls, paired with their results and with the UI's record of what really ran."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ...base import paths
from ...model.events import Event, FileOp, Kind
from ..kit import todo_lists
from ..kit.context import Context
from ..kit.values import blocks_text, decoded, flatten, integer, items, name, obj, objects, string
from . import files, outputs

Make = Callable[[Kind, str], Event]
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")


class Call:
    """A call that has no result yet."""

    def __init__(self, tool: str | None, action: str, arguments: Any, cwd: str | None) -> None:
        self.tool, self.action, self.arguments = tool, action, arguments
        """`action` is the tool, or in code mode the one tool that the script calls."""
        given = obj(arguments)
        self.cwd = paths.join(cwd, given["workdir"]) if name(given.get("workdir")) else cwd
        self.command = files.command_line(given.get("cmd", given.get("command"))) if action in _SHELLS else ""
        self.asks = "request_user_input" in action
        self.files: tuple[FileOp, ...] = ()
        self.reported = False
        """Whether a UI record has said what it did to files."""

    def intended(self) -> tuple[FileOp, ...]:
        if self.action == "apply_patch":
            return tuple(files.patch_ops(string(self.arguments) or string(obj(self.arguments).get("input")), self.cwd))
        return files.command_ops(self.command, self.cwd)


class Tools:
    def __init__(self, context: Context, make: Make, main: bool) -> None:
        self.followed: set[str | None] = set()
        """Open calls whose results every focus needs: questions, and the starting of sub-agents."""
        self._context, self._make, self._main = context, make, main
        self._wants_files = context.focus == "all"
        self._open: dict[str | None, Call] = {}
        self._printed: list[Event] = []
        self._seen: deque[str] = deque(maxlen=8)

    def call(self, item: dict[str, Any], cwd: str | None, itemised: bool) -> Event:
        """With `itemised`, the UI records will say what the call did, so its own text is only a fallback."""
        tool = name(item.get("name")) or string(item.get("type")).removesuffix("_call")
        given = item["input"] if "input" in item else decoded(item.get("arguments", item.get("action")))
        script = tool == "exec" and isinstance(given, str)
        action, arguments = outputs.lone_call(given) if script else (tool, given)
        call = Call(tool, action, arguments, cwd)
        event = self._make("tool_call", outputs.script_text(given) if script else flatten(given))
        event.tool, event.call_id = tool, name(item.get("call_id")) or name(item.get("id"))
        if self._wants_files and not script and not itemised:
            event.files = call.files = call.intended()
        if action == "update_plan":
            event.todos = todo_lists.from_entries(obj(arguments).get("plan"), ("step",))
        if call.asks:
            event.status = "question"
        if call.asks or action == "spawn_agent":
            self.followed.add(event.call_id)
        self._open[event.call_id] = call
        return event

    def hosted(self, item: dict[str, Any]) -> Iterator[Event]:
        """A tool that ran at the model's provider: one record is both the call and its outcome."""
        call = self._make("tool_call", flatten([item.get("action"), item.get("revised_prompt")]))
        result = self._make("tool_result", "")
        result.status = "error" if item.get("status") == "failed" else "ok"
        call.tool = result.tool = string(item.get("type")).removesuffix("_call")
        call.call_id = result.call_id = name(item.get("id")) or f"{call.tool}@{call.cite.offset}"
        yield from (call, result)

    def result(self, item: dict[str, Any]) -> Iterator[Event]:
        call_id, value = name(item.get("call_id")), item.get("output")
        if item.get("type") == "tool_search_output":
            value = "\n".join(string(tool.get("name")) for tool in objects(item.get("tools")))
        call = self._open.pop(call_id, None) or Call(None, "", None, None)
        self.followed.discard(call_id)
        output = outputs.output(value)
        event = self._make("tool_result", output.text)
        event.tool, event.call_id, event.status = call.tool, call_id, output.status
        if call.tool == "apply_patch" and output.status == "ok" and output.body is None:
            event.status = "ok" if call.reported or "Success." in output.text else "error"
        if self._wants_files:
            event.files = self._outcome(call, output)
        if call.action == "spawn_agent":
            self.spawned(obj(decoded(value)).get("agent_id"), call_id)
        self._seen.append(output.text)
        yield event
        yield from self.flush()
        for form, words, why in outputs.answers(call.arguments, value) if call.asks else ():
            answer = self._make("prompt", words)
            answer.form, answer.why, answer.call_id = form, why, call_id
            yield answer

    def _outcome(self, call: Call, output: outputs.Output) -> tuple[FileOp, ...]:
        if call.reported:
            return call.files
        if output.text.startswith("Script running"):
            return ()
        read = None if output.body is None else files.read_op(call.command, call.cwd, output.body)
        return (read,) if read else () if call.files else call.intended()

    def ran(self, item: dict[str, Any], cwd: str | None) -> Iterator[Event]:
        """A CommandExecution item or an exec_command_end event."""
        if item.get("source") == "user_shell":
            printed = ""  # the user message that follows holds it
        else:
            printed = string(item.get("aggregated_output")) or string(item.get("stdout")) + string(item.get("stderr"))
        if self._wants_files and item.get("status") != "declined":
            command, cwd = files.command_line(item.get("command")), files.folder(item.get("cwd")) or cwd
            shown = string(item.get("stdout")) or item.get("aggregated_output")
            ended_well = integer(item.get("exit_code")) == 0 and isinstance(shown, str)
            read = files.read_op(command, cwd, string(shown)) if ended_well else None
            failed = integer(item.get("exit_code")) not in (0, None)
            yield from self._report(item, (read or FileOp("shell", cwd or "", command),), failed)
        yield from self._keep(item, printed)

    def changed(self, item: dict[str, Any]) -> Iterator[Event]:
        """A FileChange item or a patch_apply_end event."""
        if self._wants_files and (item.get("success") is True or item.get("status") == "completed"):
            yield from self._report(item, tuple(files.change_ops(item.get("changes"))))

    def answered(self, item: dict[str, Any]) -> Iterator[Event]:
        """An MCP call's UI record. A script need not pass the result on to the model."""
        result = obj(item.get("result"))
        if _call_id(item) not in self._open:
            yield from self._keep(item, blocks_text(obj(result.get("Ok", result)).get("content")))

    def _owner(self, item: dict[str, Any]) -> tuple[str | None, Call | None]:
        """In code mode an item has an id of its own, and belongs to the script that is running."""
        id = _call_id(item)
        if id not in self._open and string(id).startswith("exec-"):
            id = next((key for key, call in reversed(self._open.items()) if call.tool in ("exec", "wait")), id)
        return id, self._open.get(id)

    def _report(self, item: dict[str, Any], ops: tuple[FileOp, ...], failed: bool = False) -> Iterator[Event]:
        id, call = self._owner(item)
        if call and ops:
            call.reported = True
        if call and call.files:
            call.files = ops or call.files
        elif ops:
            event = self._make("file", "")
            event.files, event.call_id, event.status = ops, id, "error" if failed else None
            yield event

    def _keep(self, item: dict[str, Any], printed: str) -> Iterator[Event]:
        if printed.strip() and self._context.deep:
            event = self._make("spill", printed)
            event.call_id, call = self._owner(item)
            event.why = "the UI's copy of this output holds more than the model was given"
            self._printed.append(event)
            if call is None:
                yield from self.flush()

    def flush(self, everything: bool = False) -> Iterator[Event]:
        """The UI's copies of outputs, where the model's copy, which has come by now, lacks some of the text."""
        due = [event for event in self._printed if everything or event.call_id not in self._open]
        self._printed = [event for event in self._printed if event not in due]
        yield from (event for event in due if not any(event.text.strip() in text for text in self._seen))

    def close_turn(self) -> Iterator[Event]:
        self.followed.clear()
        yield from self.flush(everything=True)

    def delegated(self, item: dict[str, Any]) -> None:
        """A UI record about sub-agents, which may say which call started one."""
        if item.get("kind") == "started" or item.get("tool") == "spawn_agent" or "new_thread_id" in item:
            for id in (item.get("agent_thread_id"), item.get("new_thread_id"), *items(item.get("receiver_thread_ids"))):
                self.spawned(id, _call_id(item))

    def spawned(self, id: Any, call_id: str | None) -> None:
        agents = self._context.facts.agents
        if self._main and string(id) in agents and agents[id].call_id is None:
            agents[id] = agents[id]._replace(call_id=call_id)


def _call_id(item: dict[str, Any]) -> str | None:
    return name(item.get("call_id")) or name(item.get("event_id")) or name(item.get("id"))
