"""The one event model that every adapter writes and every question reads."""

from typing import Any, Literal, NamedTuple

from .evidence import Cite

Kind = Literal[
    "prompt",  # what a person typed or picked; `form` says how
    "assistant",  # the model's visible text; status "partial" if the record shows that the reply did not finish
    "thinking",
    "tool_call",  # status "question" if it asks the person, "unrecorded" if this store never keeps results
    "tool_result",  # status "ok", "error", "rejected" (the person refused) or "interrupted"
    "task",  # a prompt that an agent wrote to a sub-agent
    "injected",  # the harness's text under the user's label; status "opens_turn" if the model is asked to answer it
    "attachment",  # a file or selection that the harness attached
    "hook",  # a hook's output; `tool` names the hook
    "summary",  # what replaced the context at a compaction
    "compaction",  # the moment of one; exactly one per compaction
    "rewind",  # the moment the person went back
    "title",  # the record that names the session, where there is one to cite
    "notice",  # a message from the harness itself
    "error",  # a failed model request; status is the ending it gives, "quota" or "net_error"
    "interrupt",  # the person stopped the agent
    "turn_end",  # the harness's own verdict on a turn; status is the ending
    "usage",  # one model request's tokens
    "file",  # carries `files` and nothing else; status "error" if they are a command that failed
    "snapshot",  # a stored copy of a file: searchable text, and `files`
    "spill",  # tool output that was stored outside the transcript
    "unknown",  # the text of a record of an unknown type, so that it is still searched
    "damaged",  # the text of bytes that did not parse, so that they are still searched
    "builtin",  # a stored string that is one of the harness's built-in prompts; only a search gives these
    "metadata",  # likewise an id, a time or a setting
]
Form = Literal["prompt", "headless", "queued", "feedback", "answer", "choice", "command"]
Author = Literal["human", "agent", "tool", "harness"]
Action = Literal["shell", "read", "write", "delete", "search", "web", "mcp", "agent", "other"]
Decider = Literal["person", "rule", "mode", "hook"]

AUTHORS: dict[str, Author] = {
    "prompt": "human",
    "assistant": "agent",
    "thinking": "agent",
    "tool_call": "agent",
    "task": "agent",
    "summary": "agent",
    "tool_result": "tool",
    "spill": "tool",
}
OTHER_SESSION = "lent"
"""The status of a title that a file may hold for another session."""
NOT_SENT = ("undelivered", "withdrawn")
"""Statuses of a prompt that never reached the model. Two more exist: "local", a command that the harness answered
itself, and "logged", a prompt known only from the input log. None is an ordinary, delivered prompt."""


class Marks:
    """What later records can reveal about earlier ones.

    An adapter gives the events of one turn the same object and may change it until the stream ends, so a question
    reads marks only after that.
    """

    __slots__ = ("abandoned", "inherited")

    def __init__(self, inherited: bool = False, abandoned: bool = False) -> None:
        self.inherited = inherited
        self.abandoned = abandoned


UNMARKED = Marks()
"""Shared by all events that have no marks of their own. Never change it."""


class Usage(NamedTuple):
    """One request. `input` excludes both cache counts, `output` includes reasoning, None is not recorded."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    cost: float | None = None
    model: str | None = None
    cache_write_1h: int | None = None
    """The part of `cache_write` that is kept for an hour, which costs more."""
    is_total: bool = False
    """The store gives only the sum of several requests, so its size tells nothing of the length of any one."""


class Edit(NamedTuple):
    """A literal replacement, of the only occurrence or of every one."""

    old: str
    new: str
    every: bool = False


class Cut(Edit):
    """A removal by a tool that also takes the line end after the text, if there is one."""


class FileOp(NamedTuple):
    """What a record says about a file. On a tool_call or tool_result it counts only if the result's status is "ok".

    write   the file now holds exactly `content`
    append  exactly `content` was added at the end of the file, which was created if need be
    edit    `edits` were applied in order
    patch   `content` was applied: a unified diff, or the hunks of an apply_patch "Update File" section
    read    the file held `content`, line numbers removed; line ends and a BOM may differ; `whole` if nothing is cut
    backup  the file held exactly the bytes `content`
    absent  the file did not exist
    delete  the file was removed
    shell   the command `content` ran, and may have changed any file; `path` is its working directory, or ""
    """

    op: Literal["write", "append", "edit", "patch", "read", "backup", "absent", "delete", "shell"]
    path: str
    """As recorded. A relative path starts at the session's cwd."""
    content: str | bytes | None = None
    edits: tuple[Edit, ...] = ()
    before: str | None = None
    """The whole text before a write, edit or patch, where recorded; its line ends may differ from the file's."""
    after: str | None = None
    """The whole text after an edit or patch, where recorded; its line ends may differ from the file's."""
    whole: bool = True
    moved_to: str | None = None
    drops_bom: bool = False
    """Whether the tool that made an edit writes the file back without its UTF-8 byte order mark."""
    final_newline: Literal["hidden", "absent"] | None = None
    """Hidden if a whole read does not show it, so `content` is given one. Absent if an edit found the file without."""


class Approval(NamedTuple):
    """A stored decision on a call. That a call ran is no evidence of who allowed it."""

    allowed: bool | None
    """None while the harness is still waiting for the decision."""
    by: Decider | None
    cite: Cite


class Call:
    """What a tool call asks for, whatever the harness calls the tool.

    Like marks, `approval` can be set by a later record, so a question reads it only after the stream has ended.
    """

    __slots__ = ("action", "approval", "permission_mode", "targets")

    def __init__(self, action: Action, targets: tuple[str, ...] = (), permission_mode: str | None = None) -> None:
        self.action = action
        self.targets = targets
        """The paths, addresses or patterns that it names, as recorded. For a shell call, the command."""
        self.permission_mode = permission_mode
        """As recorded."""
        self.approval: Approval | None = None


class Todo(NamedTuple):
    text: str
    done: bool


class Event:
    """One thing that was said or done, with the bytes that prove it.

    `text` holds stored text only: parts may be joined by whitespace or punctuation, but an adapter adds no words of its
    own, because search must agree with a scan of the file's bytes. Explanations go in `why`.
    """

    __slots__ = (
        "agent", "call", "call_id", "cite", "exit_code", "files", "form", "id", "kind", "marks", "skill", "status",
        "text", "time", "todos", "tool", "usage", "why",
    )  # fmt: skip

    def __init__(
        self,
        kind: Kind,
        text: str,
        time: float | None,
        cite: Cite,
        agent: str | None = None,
        marks: Marks = UNMARKED,
        form: Form | None = None,
        why: str | None = None,
        status: str | None = None,
        tool: str | None = None,
        call_id: str | None = None,
        id: str | None = None,
        usage: Usage | None = None,
        files: tuple[FileOp, ...] = (),
        skill: str | None = None,
        todos: tuple[Todo, ...] | None = None,
        call: Call | None = None,
        exit_code: int | None = None,
    ) -> None:
        self.kind = kind
        self.text = text
        self.time = time
        """Epoch seconds, or None where the store has no time for it."""
        self.cite = cite
        self.form = form
        self.why = why
        """The evidence for the author of a prompt or of injected text, or for an ending."""
        self.status = status
        self.tool = tool
        self.call_id = call_id
        self.agent = agent
        """The sub-agent's id; None on the main thread."""
        self.id = id
        """On prompts and usage: an id that two events of this harness share only if one is a copy of the other. Of
        several usage events with one id, the last counts."""
        self.marks = marks
        self.usage = usage
        self.files = files
        self.skill = skill
        """The skill that this event loads."""
        self.todos = todos
        """The whole todo list as this event leaves it."""
        self.call = call
        """On a tool_call."""
        self.exit_code = exit_code
        """On the tool_result of a command, where the store records one. The status is then "ok" only for 0."""

    @property
    def author(self) -> Author:
        return AUTHORS.get(self.kind, "harness")


class Agent(NamedTuple):
    """A sub-agent, as its parent knows it."""

    id: str
    description: str | None = None
    call_id: str | None = None
    type: str | None = None


class Facts:
    """What an adapter learns about a session as a whole while it reads. None is unknown."""

    def __init__(self) -> None:
        self.title: str | None = None
        """Only a title that the harness or the person gave; the first prompt stands in otherwise."""
        self.cwd: str | None = None
        self.branch: str | None = None
        self.version: str | None = None
        self.model: str | None = None
        self.forked_from: str | None = None
        """The parent's id, without the harness's name."""
        self.created: float | None = None
        """When its own store was begun, where that is recorded. For a fork it is later than what the fork copied."""
        self.archived = False
        self.cost: float | None = None
        """The harness's own total in US dollars, where it records none per request."""
        self.model_costs: dict[str, float] = {}
        """That total by model, where it is recorded so."""
        self.started: float | None = None
        self.updated: float | None = None
        self.reach: tuple[float, float] | None = None
        """The earliest and latest times of the records that do not date the session: its sub-agents'."""
        self.agents: dict[str, Agent] = {}
        self.titles_for: dict[str, str] = {}
        """Titles stored here that belong to whichever session has the key among its `anchors`."""
        self.anchors: list[str] = []
        self.misfiled: dict[str, list[int]] = {}
        """The offsets of the transcript's records that belong to other sessions, by the id of each."""
        self.extra: dict[str, Any] = {}
        """Anything else worth showing in a briefing, as plain JSON values."""

    def saw(self, time: float | None) -> None:
        """Widen the session's span to include a record's time."""
        if time is not None:
            if self.started is None or time < self.started:
                self.started = time
            if self.updated is None or time > self.updated:
                self.updated = time

    def reached(self, time: float | None) -> None:
        """Widen `reach` to include a record's time."""
        if time is not None:
            first, last = self.reach or (time, time)
            self.reach = min(first, time), max(last, time)
