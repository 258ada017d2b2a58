"""A conversation of OpenHands: a folder with its state, and one JSON file for each event."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...base.times import local_epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event, FileOp
from ...model.evidence import Record
from ...model.stores import Resume, Session, Store
from ..kit import todo_lists
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, CREDENTIAL, MEDIA, METADATA, MIRROR
from ..kit.fields import Fields
from ..kit.files import FileAdapter
from ..kit.overrides import pointing_at
from ..kit.patterns import Finder
from ..kit.thread import Thread, handles
from ..kit.tokens import uncached
from ..kit.tools import Delegate, Editor, Patch, Read, Replace, Search, Shell, Skill, Web, Write

_STATE = "base_state.json"
_EVENTS = ("{id}/events/event-*.json", "{id}/subagents/*/events/event-*.json")
_EVENT_BYTES = 3000
_NUDGES = (
    r"Your last response did not include a function call or a message\.|The task appears incomplete \(iteration \d"
    r"|Parameter '[^']+' is (?:not allowed for function|expected to be) |Missing required parameters for function '"
    r"|Function '[^']+' not found in available tools"
)
"""What the harness says with the source "user"."""


class Conversation(Thread):
    kind_key = "kind"
    ignored = ("SystemPromptEvent", "CondensationRequest", "ConversationStateUpdateEvent", "TokenEvent")
    tools = {
        "terminal": Shell(), "execute_bash": Shell(), "file_editor": Editor(), "str_replace_editor": Editor(),
        "planning_file_editor": Editor(), "apply_patch": Patch("patch"), "read_file": Read("file_path"),
        "write_file": Write("file_path"), "edit": Replace("file_path"), "list_directory": Search("dir_path"),
        "grep": Search("pattern", "path"), "glob": Search("pattern", "path"), "browser_navigate": Web("url"),
        "task": Delegate(), "delegate": Delegate(), "invoke_skill": Skill("name"),
    }  # fmt: skip

    def begin(self) -> None:
        self._state: Record | None = None
        self._answered_at: dict[str | None, float | None] = {}
        self._working = False
        self.delegated: dict[str, tuple[str | None, str | None, str | None]] = {}
        """The call, description and type of each task, by its prompt. Nothing else ties a sub-agent to its call."""

    def read_state(self, state: Record) -> None:
        self._state, r = state, self.at(state)
        self.describe(cwd=r.name("workspace.working_dir"), model=r.name("agent.llm.model"))
        if self.agent is None and (policy := r.name("confirmation_policy.kind")):
            self.facts.extra["confirmation_policy"] = policy

    def take(self, r: Fields) -> None:
        self.time = local_epoch(r.string("timestamp"))
        self._answered_at.setdefault(r.name("llm_response_id"), self.time)
        super().take(r)

    def end(self) -> None:
        if self._state is None:
            return
        last, r = self.time, self.at(self._state)
        if r.get("execution_status") == "waiting_for_confirmation":
            for id in self._asked:
                self.approval(id, allowed=None, by=None)
        elif r.get("execution_status") == "stuck":
            self.emit("turn_end", status="unknown", why="the harness found the agent in a loop, and stopped it")
        meters = [r.at("stats.usage_to_metrics").at(name) for name in r.at("stats.usage_to_metrics")]
        for meter in meters:
            self._count(meter, last)
        if self.agent is None:
            self.facts.cost = sum(meter.number("accumulated_cost") or 0 for meter in meters) or None

    def _count(self, meter: Fields, last: float | None) -> None:
        """A parent repeats its sub-agents' requests. Those are read later, under the same ids, and so they count."""
        for request in meter.each("token_usages"):
            id = request.name("response_id")
            read, written = request.integer("cache_read_tokens"), request.integer("cache_write_tokens")
            fresh = uncached(request.integer("prompt_tokens"), read, written)
            self.time = id and self._answered_at.get(id) or last
            self.usage(id, fresh, request.integer("completion_tokens"), read, written, model=request.name("model"))

    @handles("MessageEvent")
    def on_message(self, r: Fields) -> None:
        text = r.text("llm_message.content")
        if r.get("source") == "agent":
            self._reason(r.at("llm_message"))
            self.assistant(text)
            self._working = False
        elif r.get("source") != "user" or re.match(_NUDGES, text):
            self.injected(text, "its source or its fixed wording is the harness's")
        elif self.agent or r.name("sender"):
            self.emit("task", text)
            if self.agent and self.parent:
                self.launched(self.agent, *self.parent.delegated.get(text, ()))
        else:
            self.new_turn()
            self.prompt(text, "its source is the user", "queued" if self._working else "prompt", id=r.name("id"))
            self._working = True
        if added := r.text("extended_content"):
            self.injected(added, "the harness added it", skill=next(iter(r.strings("activated_skills")), None))

    def _reason(self, m: Fields) -> None:
        blocks = "\n".join(block.string("thinking") for block in m.each("thinking_blocks"))
        summary = m.flat("responses_reasoning_item.summary", "responses_reasoning_item.content")
        self.thinking(m.string("reasoning_content") or blocks or summary)

    @handles("ActionEvent")
    def on_action(self, r: Fields) -> None:
        self._reason(r)
        self.assistant(r.text("thought"))
        if r.get("tool_name") == "finish" and r.at("action"):
            self.assistant(r.string("action.message"))
            self._working = False
        else:
            id = r.name("tool_call_id")
            if self.call(id, r.name("tool_name"), r.value("tool_call.arguments")).tool == "task":
                task = r.at("action")
                self.delegated[task.string("prompt")] = id, task.name("description"), task.name("subagent_type")

    @handles("ObservationEvent")
    def on_observation(self, r: Fields) -> None:
        if r.get("tool_name") == "finish":
            return
        id, seen = r.name("tool_call_id"), r.at("observation")
        arguments, code = self.asked(id).arguments, seen.integer("exit_code")
        result = self.result(
            id,
            seen.text("content") or seen.string("output"),
            failed=seen.flag("is_error"),
            exit_code=None if code == -1 else code,  # -1: the command is still running
            files=_files(seen, arguments),
        )
        if "task_list" in seen:
            result.todos = todo_lists.from_entries(seen["task_list"], ("title",), "done")

    @handles("AgentErrorEvent")
    def on_bad_call(self, r: Fields) -> None:
        self.result(r.name("tool_call_id"), r.string("error"), failed=True)

    @handles("UserRejectObservation")
    def on_refusal(self, r: Fields) -> None:
        id, reason = r.name("tool_call_id"), r.string("rejection_reason")
        if r.get("rejection_source") == "hook":
            self.approval(id, allowed=False, by="hook")
            self.result(id, reason, failed=True)
        else:
            self.result(id, reason, status="rejected")

    @handles("PauseEvent")
    def on_pause(self, r: Fields) -> None:
        if self._working:  # a conversation that is at rest can be paused too
            self.emit("interrupt")
        self._working = False

    @handles("ConversationErrorEvent")
    def on_error(self, r: Fields) -> None:
        if r.get("code") == "MaxIterationsReached":
            self.emit("turn_end", r.string("detail"), status="unknown", why="the harness reached its limit of steps")
        else:
            self.error(r.string("detail"), code=r.string("code"))
        self._working = False

    @handles("Condensation")
    def on_condensation(self, r: Fields) -> None:
        self.compaction(r.string("summary"))

    @handles("HookExecutionEvent")
    def on_hook(self, r: Fields) -> None:
        said = r.flat("hook_command", "stdout", "stderr", "reason", "additional_context", "error")
        self.emit("hook", said, tool=r.name("hook_event_type"))


class OpenHands(FileAdapter):
    transcripts = ("{id}/" + _STATE,)
    subagents = ("{id}/subagents/{agent}/" + _STATE,)
    others = (*_EVENTS, "{id}/**/TASKS.json")
    spills = ("{id}/**/observations/*",)
    type_keys = ("kind", "type")
    command_output = "(.*)"
    not_conversation = (
        "{agent_settings,cli_config,mcp,hooks,settings,secrets}.json", "**/*.lock", ".*",
        "{agents,auth,cache,cloud,microagents,plugins,profiles,skills,skills-cache}",
    )  # fmt: skip
    excluded = {
        **dict.fromkeys(("*.secret_registry", "*.api_key", "*.aws_*", "*.extra_headers", "*.mcp_config"), CREDENTIAL),
        **dict.fromkeys(("SystemPromptEvent", f"{_STATE}.agent.agent_context"), BUILTIN),
        **dict.fromkeys(("*.image_urls", "*.screenshot_data", "*.signature"), MEDIA),
        **dict.fromkeys((_STATE, "*.source$", "*.tool_name$", "*.security_risk$", "*.rejection_source$"), METADATA),
        **dict.fromkeys(("*.tool_call.name", "*.tool_call.origin", "*.full_output_save_dir", "*.code$"), METADATA),
        **dict.fromkeys(("ObservationEvent.observation.metadata", "MessageEvent.sender"), METADATA),
        **dict.fromkeys(("ActionEvent", "ObservationEvent.observation", "*.thinking_blocks", "TASKS.json"), MIRROR),
    }

    def bases(self, root: str) -> Iterable[str]:
        inner = os.path.join(root, "conversations")
        return (inner if fs.is_folder(inner) else root,)

    def recognises(self, root: str) -> bool:
        return any(self.stored(root, Finder(Reader())))

    def sessions(self, store: Store, reader: Reader) -> Iterator[Session]:
        """An event's file never changes, so their number tells when to read again."""
        for session in super().sessions(store, reader):
            session.stamp = len(self.find(session, _EVENTS, reader))
            session.size = session.stamp * _EVENT_BYTES
            yield session

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        folders = defaultdict(list)
        for path in self.find(session, _EVENTS, context):
            folders[os.path.dirname(os.path.dirname(path))].append(path)
        main = Conversation(session, context)
        for folder, files in folders.items():
            name = os.path.basename(folder)
            thread = main if name == session.id else main.child(name)
            if state := context.document(os.path.join(folder, _STATE), required=False):
                thread.read_state(state)
            files.sort(key=lambda path: (len(path), path))  # the number outgrows its five digits
            yield from thread.read(filter(None, map(context.document, files)))
        yield from context.side(self._spills(session, context))

    def resume(self, session: Session) -> Resume | None:
        if session.gone:
            return None
        folder = os.path.dirname(os.path.dirname(session.path))
        where = pointing_at(folder, "OPENHANDS_CONVERSATIONS_DIR", "~/.openhands/conversations")
        return Resume(("openhands", "--resume", session.id), where)


def _files(seen: Fields, arguments: Fields) -> tuple[FileOp, ...]:
    """The editor records a file's whole text on both sides of a change."""
    path, before, after = seen.name("path"), seen.get("old_content"), seen.get("new_content")
    if path and isinstance(after, str):
        if seen.get("command") == "create":
            return (FileOp("write", path, after),)
        asked = Editor()(arguments, None).files
        edits = asked[0].edits if asked else ()
        return (FileOp("edit", path, edits=edits, before=before if isinstance(before, str) else None, after=after),)
    head, _, body = seen.text("content").partition("\n")
    if path and seen.get("command") == "view" and head.startswith("Here's the result of running `cat -n`"):
        lines = [line.partition("\t")[2] for line in body.removesuffix("\n").split("\n")]
        whole = not arguments.get("view_range") and "<response clipped>" not in body
        return (FileOp("read", path, "\n".join(lines), whole=whole),)
    return ()
