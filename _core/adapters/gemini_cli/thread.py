"""The events of one thread. The log is never replayed as the CLI does it, since that drops what was really said."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

from ...base.times import epoch
from ...model.events import Agent, Event, Marks
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.input_log import SLASH_COMMAND, InputLog
from ..kit.pieces import Origin
from ..kit.values import flatten, name, obj, objects, string
from . import parts
from .changelog import SYNCED
from .tools import Tools

_TOKENS = ("input", "output", "cached", "thoughts", "total")
_FINISHED = ("success", "error", "cancelled")
_STOPPED = ("Request cancelled.", "User cancelled the request.")
_PLACEHOLDER = "[The previous response was interrupted before it completed.]"
_CONTINUE = "Please continue."
_SHELL = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the .*?:\n(.*)", re.DOTALL)
_HINT = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>", re.DOTALL)
_OWN_WORDS = re.compile(
    r"\[System: You .*\]$|System: (?:Potential loop detected\.|Please continue\.$)"
    r"|Here is (?:a summary of changes in )?the user's editor context(?: as a JSON object|, in JSON format)"
    r"|This is the (?:Gemini CLI|Qwen Code)\. We are setting up the context"
)


class Thread:
    def __init__(self, context: Context, tools: Tools, log: InputLog, agent: str | None = None) -> None:
        self._context, self._tools, self._log, self._agent = context, tools, log, agent
        self._marks: list[Marks] = []
        self._places: dict[str, int] = {}
        """Where in `_marks` each message id stands. A copy stands where its original does."""
        self._said: dict[int, int] = {}
        """The same, by the hash of a text."""
        self._counted: set[str] = set()
        self._calls: set[int] = set()
        self._answered: set[str | None] = set()
        self._copying = False
        self._launched = True

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        for record, following in pairwise(chain(records, [None])):
            if record and ("type" in record.data or "id" in record.data):
                yield from self._message(record, following.data if following else {})
            elif record:
                yield from self._change(record)

    def _change(self, record: Record) -> Iterator[Event]:
        data, facts = record.data, self._context.facts
        origin = Origin(None, record.cite, Marks(), self._agent)
        if "$rewindTo" in data:
            for marks in self._marks[self._places.get(string(data["$rewindTo"]), len(self._marks)) :]:
                marks.abandoned = True
            yield origin.event("rewind", "")
        elif "$patch" in data:
            self._copying = False
            for update in (obj(data["$patch"]), *objects(obj(data["$patch"]).get("updates"))):
                yield from self._tool_calls(update, origin)
        elif "$set" in data or "sessionId" in data or "projectHash" in data:
            fields = obj(data.get("$set")) or data
            self._launched = self._launched or "sessionId" in fields
            self._copying = self._copying and "messages" not in fields
            if self._agent is None:
                if (title := name(fields.get("summary"))) and title != facts.title:
                    facts.title = title
                    yield origin.event("title", title)
                facts.saw(epoch(fields.get("startTime")))
        else:
            yield self._context.unknown(next(iter(data), "{}"), data, record.cite, agent=self._agent)

    def _message(self, record: Record, following: dict[str, Any]) -> Iterator[Event]:
        data = record.data
        id, kind = name(data.get("id")), data.get("type")
        known = id in self._places
        place = self._places.setdefault(id, len(self._marks)) if id else len(self._marks)
        if not known:
            self._marks.append(Marks())
        origin = Origin(epoch(data.get("timestamp")), record.cite, self._marks[place], self._agent)
        if kind in ("gemini", "qwen"):
            if not known:
                yield from self._reply(data, origin)
            yield from self._usage(data, origin)
            yield from self._tool_calls(data, origin)
        elif known:
            return
        elif kind == "user":
            yield from self._user(data, following, origin)
        elif kind in ("info", "warning", "error"):
            self._copying = False
            yield from _notice("\n".join(parts.texts(data.get("content"))), kind, origin)
        else:
            yield self._context.unknown(kind, data, record.cite, origin.time, self._agent)

    def _user(self, data: dict[str, Any], following: dict[str, Any], origin: Origin) -> Iterator[Event]:
        content = data.get("content")
        responses = parts.members(content, "functionResponse")
        for response in responses:
            id = name(response.get("id"))
            if id is None or id in self._tools.open or id not in self._answered:
                self._answered.add(id)
                yield from self._tools.result(response, {}, origin)
        text = "\n".join(parts.texts(content))
        copied = self._copying or bool(responses) or SYNCED in data or self._is_copied_reply(following)
        if copied and hash(text) in self._said:
            self._places[string(data.get("id"))] = self._said[hash(text)]
            return
        self._said[hash(text)] = len(self._marks) - 1
        yield from parts.unknown_parts(content, origin, self._context)
        if _is_made_up(following) and parts.texts(following.get("content")) == [parts.CANNED_REPLIES[0]]:
            self._copying = True
            yield origin.event("compaction", "")
            yield origin.event("summary", text)
        elif responses:
            yield from (_beside_results(part, origin) for part in parts.texts(content))
        else:
            asked = following.get("type") == "gemini" and not _is_made_up(following) and _may_be_pasted(text)
            said = parts.user_text(content, lambda part: asked and part == text or self._log.knows(part))
            if said.typed.strip():
                yield from self._typed(said.typed, "\n".join(parts.texts(data.get("displayContent"))), origin)
            yield from said.added_events(origin)

    def _is_copied_reply(self, data: dict[str, Any]) -> bool:
        return _is_made_up(data) and hash("\n".join(parts.texts(data.get("content")))) in self._said

    def _typed(self, text: str, shown: str, origin: Origin) -> Iterator[Event]:
        """A nudge of the harness's carries the displayContent of the prompt whose turn it continues."""
        logged = self._log.knows(shown or text)
        nudge = _HINT.match(text) or _OWN_WORDS.match(text) or text == _CONTINUE and not self._launched
        if self._agent:
            yield origin.event("task", text)
        elif nudge and not self._log.knows(text):
            yield _beside_results(text, origin)
        elif shown and shown != text and SLASH_COMMAND.match(shown):
            yield origin.event("prompt", shown, form="command", why="it is the message's displayContent")
            yield origin.event("injected", text, why="it is what a command expanded to")
        elif not logged and (shell := _SHELL.fullmatch(text)):
            yield origin.event("prompt", shell[1], form="command", status="local", why="it is a ! line, less its !")
            yield origin.event("injected", shell[2], why="it is the output of a ! line")
        else:
            self._launched = False
            why = "it is in the input log too" if logged else "it is user text that the harness is not known to write"
            yield origin.event("prompt", shown or text, form="prompt", why=why)

    def _reply(self, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        content = data.get("content")
        text = "\n".join(parts.texts(content))
        if not _is_made_up(data):
            self._copying = False
        elif text == _PLACEHOLDER:
            yield origin.event("notice", text)
            return
        elif text in parts.CANNED_REPLIES or self._copying or text and "id" in data and hash(text) in self._said:
            return
        self._said[hash(text)] = len(self._marks) - 1
        if self._agent is None:
            self._context.facts.model = name(data.get("model")) or self._context.facts.model
        thoughts = (string(t.get(key)) for t in objects(data.get("thoughts")) for key in ("subject", "description"))
        if thinking := "\n".join(filter(None, thoughts)):
            yield origin.event("thinking", thinking)
        yield from parts.model_text(content, origin)
        yield from parts.unknown_parts(content, origin, self._context)
        for call in () if data.get("toolCalls") else parts.members(content, "functionCall"):
            yield from self._call(call, origin)

    def _usage(self, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        id = name(data.get("id"))
        if id not in self._counted and (usage := parts.usage(data.get("tokens"), _TOKENS, data.get("model"))):
            self._counted.add(id or "")
            yield origin.event("usage", "", usage=usage, id=id)

    def _call(self, call: dict[str, Any], origin: Origin) -> Iterator[Event]:
        key = hash((string(call.get("id")), flatten(call.get("args"))))
        if key not in self._calls or not call.get("id"):
            self._calls.add(key)
            yield self._tools.call(call, origin)

    def _tool_calls(self, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        calls = objects(data.get("toolCalls"))
        for call in calls:
            if "name" in call or "args" in call:  # a patch gives only the id and the result
                yield from self._call(call, origin)
        for call in calls:
            id, arguments = name(call.get("id")), obj(call.get("args"))
            if agent := name(call.get("agentId")):
                kind = name(arguments.get("agent_name")) or name(call.get("name"))
                self._context.facts.agents[agent] = Agent(agent, name(arguments.get("prompt")), id, kind)
            if (id is None or id in self._tools.open) and (call.get("result") or call.get("status") in _FINISHED):
                self._answered.add(id)
                ended = origin._replace(time=epoch(call.get("timestamp")) or origin.time)
                yield from self._tools.result(self._response(call), call, ended)

    def _response(self, call: dict[str, Any]) -> dict[str, Any]:
        """A call's own response. Text parts beside it, as read_many_files gives, are more of its output."""
        found = parts.members(call.get("result"), "functionResponse")
        response = next((each for each in found if each.get("id") == call.get("id")), found[0] if found else {})
        body = response.get("response")
        if more := parts.texts(call.get("result")):
            body = {**obj(body), "content": more}
            self._said[hash("\n".join(more))] = len(self._marks) - 1
        return {"id": call.get("id"), "name": call.get("name"), "response": body}


def _is_made_up(data: dict[str, Any]) -> bool:
    """Whether this is a reply that the harness put into the history itself, rather than one that it just received."""
    bare = not any(data.get(key) for key in ("model", "tokens", "toolCalls", "thoughts"))
    return data.get("type") == "gemini" and bare and not isinstance(data.get("content"), str)


def _may_be_pasted(text: str) -> bool:
    """The CLI asks the model for no reply to a block of its own, so one that was answered was a prompt."""
    return parts.is_wrapped(text) and not _OWN_WORDS.search(text[:200])


def _beside_results(text: str, origin: Origin) -> Event:
    if hint := _HINT.match(text):
        return origin.event("prompt", hint[1], form="queued", why="it is a steering hint, typed during the turn")
    return origin.event("injected", text, why="the harness writes such text itself")


def _notice(text: str, kind: str, origin: Origin) -> Iterator[Event]:
    if kind == "info" and text in _STOPPED:
        yield origin.event("interrupt", text)
    elif kind == "error" and text.startswith("[API Error"):
        yield origin.event("error", text, status=failure_ending(text))
    elif text:
        yield origin.event("notice", text)
