"""The events of one thread. The log is never replayed as the CLI does it, since that drops what was really said."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

from ...model.evidence import Record
from ..kit.fields import Fields
from ..kit.input_log import SLASH_COMMAND
from ..kit.thread import handles
from ..kit.values import flatten, name, obj, objects
from . import parts
from .conversation import Conversation

_SYNCED = "$synced"
"""Set on a message that comes from a copy of the whole list."""
_TOKENS = ("input", "output", "cached", "thoughts", "total")
_STOPPED = ("Request cancelled.", "User cancelled the request.")
_PLACEHOLDER = "[The previous response was interrupted before it completed.]"
_SHELL = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the .*?:\n(.*)", re.DOTALL)
_HINT = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>", re.DOTALL)
_OWN_WORDS = re.compile(
    r"\[System: You .*\]$|System: (?:Potential loop detected\.|Please continue\.$)"
    r"|Here is (?:a summary of changes in )?the user's editor context(?: as a JSON object|, in JSON format)"
    r"|This is the (?:Gemini CLI|Qwen Code)\. We are setting up the context"
    r"|Background execution update:\n<background_output>|User has manually exited Plan Mode\. Switching to "
    r"|- \*\*Workspace Directories:\*\*\n"
)


class Chat(Conversation):
    """Each message has marks of its own, in `turns`, since a rewind can go back to any."""

    def begin(self) -> None:
        super().begin()
        self._following = Fields()
        self._places: dict[str, int] = {}
        """Where in `turns` each message id stands. A copy stands where its original does."""
        self._said: dict[int, int] = {}
        """The same, by the hash of a text."""
        self._counted: set[str | None] = set()
        self._made: set[int] = set()
        self._answered: set[str | None] = set()
        self._last_prompt = ("", "")
        """As typed, and as sent."""
        self._copying, self._launched, self._repeated = False, True, False

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        if "id" in data:
            return "type" in data and "timestamp" in data
        return "projectHash" in data or not data.keys().isdisjoint(("$set", "$patch", "$rewindTo"))

    def records(self, path: str) -> Iterator[Record]:
        """A chat file of any generation: its header, messages in their settled form, and the changes between them."""
        if path.partition(".unreadable-")[0].endswith(".jsonl"):
            yield from _settled(_changes(self.jsonl(path)))
        elif document := self.context.document(path, ("messages", "history")):
            data = dict(document.data)
            messages, history = data.pop("messages", []), [*data.pop("history", ()), *data.pop("", ())]
            if data and not history:
                yield Record(data, document.cite)
            yield from messages
            for turn, cite in history:  # what /chat save wrote: the model's history, bare or under a key
                kind = "gemini" if turn.get("role") == "model" else "user"
                yield Record({"type": kind, "content": turn.get("parts")}, cite)

    def looking_ahead(self, records: Iterable[Record]) -> Iterator[Record]:
        for record, following in pairwise(chain(records, [None])):
            self._following = Fields(following.data if following else ())
            if record:
                yield record

    def take(self, r: Fields) -> None:
        if "type" not in r and "id" not in r:
            self.dispatch("$set" if "sessionId" in r or "projectHash" in r else next(iter(r), "{}"), r)
            return
        id = r.name("id")
        self._repeated = id in self._places
        if id in self._places:
            self.marks = self.turns[self._places[id]]
        else:
            self._places.update({id: len(self.turns)} if id else {})
            self.new_turn()
        if not self._repeated or r.get("type") in ("gemini", "qwen"):
            super().take(r)

    @handles("$rewindTo")
    def on_rewind(self, r: Fields) -> None:
        self.rewind(self._places.get(r.string("$rewindTo"), len(self.turns)), "Gemini CLI recorded a rewind")

    @handles("$patch")
    def on_patch(self, r: Fields) -> None:
        self._copying = False
        for update in (r.at("$patch"), *r.each("$patch.updates")):
            self._tool_calls(update)

    @handles("$set")
    def on_settings(self, r: Fields) -> None:
        changed = r.at("$set") or r
        self._launched = self._launched or "sessionId" in changed
        self._copying = self._copying and "messages" not in changed
        self.saw(changed.time("startTime"))
        if self.agent is None:
            self.title(changed.name("summary"))

    @handles("info", "warning", "error")
    def on_notice(self, r: Fields) -> None:
        self._copying, text = False, parts.text_of(r.get("content"))
        if r["type"] == "info" and text in _STOPPED:
            self.emit("interrupt", text)
        elif r["type"] == "error" and text.startswith("[API Error"):
            self.error(text)
        else:
            self.notice(text)

    @handles("user")
    def on_user(self, r: Fields) -> None:
        content, following = r.get("content"), self._following
        responses = parts.members(content, "functionResponse")
        for response in responses:
            if (id := response.name("id")) is None or id in self.waiting or id not in self._answered:
                self._answered.add(id)
                self.function_response(response, Fields())
        text = parts.text_of(content)
        made_up = parts.text_of(following.get("content")) if _is_made_up(following) else None
        copied = self._copying or responses or _SYNCED in r or made_up is not None and hash(made_up) in self._said
        if copied and hash(text) in self._said:
            self._places[r.string("id")] = self._said[hash(text)]
            return
        self._said[hash(text)] = len(self.turns) - 1
        self.unknown_parts(content)
        if made_up == parts.CANNED_REPLIES[0]:
            self._copying = True
            self.compaction(text)
        elif responses:
            for part in parts.texts(content):
                self._in_mid_turn(part)
        else:
            # The CLI asks the model for no reply to a block of its own, so one that was answered was pasted.
            pasted = following.get("type") == "gemini" and made_up is None and not _OWN_WORDS.search(text[:200])
            pasted = pasted and parts.WRAPPED.fullmatch(text) is not None
            typed, blocks, files = parts.user_text(
                content, lambda part: pasted and part == text or self.log.knows(part)
            )
            if typed.strip():
                self._typed(typed, parts.text_of(r.get("displayContent")))
            self.added(blocks, files)

    def _typed(self, text: str, shown: str) -> None:
        """A nudge, or a hook's demand to go on, carries the displayContent of the prompt whose turn it continues."""
        logged, command = self.log.knows(shown or text), shown != text and SLASH_COMMAND.match(shown)
        nudge = _HINT.match(text) or _OWN_WORDS.match(text) or text == "Please continue." and not self._launched
        continues = shown and shown == self._last_prompt[0] and text not in self._last_prompt and not command
        if self.agent:
            self.emit("task", text)
        elif (nudge or continues) and not self.log.knows(text):
            self._in_mid_turn(text)
        elif command:
            self.prompt(shown, "it is the message's displayContent", "command")
            self.injected(text, "it is what a command expanded to")
        elif not logged and (shell := _SHELL.fullmatch(text)):
            self.prompt(shell[1], "it is a ! line, less its !", "command", status="local")
            self.injected(shell[2], "it is the output of a ! line")
        else:
            self._launched, self._last_prompt = False, (shown or text, text)
            why = "it is in the input log too" if logged else "it is user text that the harness is not known to write"
            self.prompt(shown or text, why)

    def _in_mid_turn(self, text: str) -> None:
        if hint := _HINT.match(text):
            self.prompt(hint[1], "it is a steering hint, typed during the turn", "queued")
        else:
            self.injected(text, "the harness writes such text itself")

    @handles("gemini", "qwen")
    def on_reply(self, r: Fields) -> None:
        if not self._repeated:
            self._reply(r)
        usage = parts.usage(r.at("tokens"), _TOKENS, r.name("model"))
        if r.name("id") not in self._counted and (usage.input, usage.output) != (None, None):
            self._counted.add(r.name("id") or "")
            self.emit("usage", usage=usage, id=r.name("id"))
        self._tool_calls(r)

    def _reply(self, r: Fields) -> None:
        content = r.get("content")
        text = parts.text_of(content)
        if not _is_made_up(r):
            self._copying = False
        elif text == _PLACEHOLDER:
            self.notice(text)
            return
        elif text in parts.CANNED_REPLIES or self._copying or text and "id" in r and hash(text) in self._said:
            return
        self._said[hash(text)] = len(self.turns) - 1
        self.describe(model=r.name("model"))
        thoughts = (thought.string(key) for thought in r.each("thoughts") for key in ("subject", "description"))
        self.thinking("\n".join(filter(None, thoughts)))
        self.model_text(content)
        self.unknown_parts(content)
        for call in () if r.get("toolCalls") else parts.members(content, "functionCall"):
            self._call_once(call)

    def _call_once(self, call: Fields) -> None:
        key = hash((call.string("id"), flatten(call.get("args"))))
        if key not in self._made or not call.get("id"):
            self._made.add(key)
            self.function_call(call)

    def _tool_calls(self, r: Fields) -> None:
        calls, begun = r.each("toolCalls"), self.time
        for call in calls:
            if "name" in call or "args" in call:  # a patch gives only the id and the result
                self._call_once(call)
        for call in calls:
            id, finished = (
                call.name("id"),
                call.get("result") or call.get("status") in ("success", "error", "cancelled"),
            )
            if agent := call.name("agentId"):
                self.launched(agent, id, call.name("args.prompt"), call.name("args.agent_name") or call.name("name"))
            if call.get("status") == "awaiting_approval" and id in self.waiting:
                self.approval(id, allowed=None, by=None)
            if finished and (id is None or id in self.waiting):
                self._answered.add(id)
                self.time = call.time("timestamp") or begun
                self.function_response(Fields(id=id, name=call.get("name"), response=self._response(call)), call)

    def _response(self, call: Fields) -> Any:
        """A call's own response. Text parts beside it, as read_many_files gives, are more of its output."""
        found = parts.members(call.get("result"), "functionResponse")
        response = next((each for each in found if each.get("id") == call.get("id")), found[0] if found else Fields())
        if more := parts.text_of(call.get("result")):
            self._said[hash(more)] = len(self.turns) - 1
            return {**response.at("response"), "content": more}
        return response.get("response")


def _is_made_up(message: Fields) -> bool:
    """Whether this is a reply that the harness put into the history itself, rather than one that it just received."""
    bare = not any(message.get(key) for key in ("model", "tokens", "toolCalls", "thoughts"))
    return message.get("type") == "gemini" and bare and not isinstance(message.get("content"), str)


def _changes(lines: Iterable[Record]) -> Iterator[Record]:
    """The lines less those that only stamp the time.

    A `$rewindTo` that is stamped is not the person's: the CLI drops a failed or stopped turn with one, where it has
    nothing else to patch. So it is given as a patch.
    """
    for record, following in pairwise(chain(lines, [None])):
        if record and "$rewindTo" in record.data and following and _is_stamp(following):
            yield Record({"$patch": {}}, record.cite)
        elif record and not _is_stamp(record):
            yield record


def _is_stamp(record: Record) -> bool:
    return obj(record.data.get("$set")).keys() == {"lastUpdated"}


def _settled(lines: Iterable[Record]) -> Iterator[Record]:
    """A reply is written again at each change of its calls, so it is held back until the next message begins."""
    held: dict[str, Record] = {}
    for record in lines:
        data = record.data
        id, change = name(data.get("id")), obj(data.get("$set"))
        if id is None or id not in held and data.get("type") in ("user", "gemini"):
            yield from held.values()
            held = {}
        if id:
            held[id] = record
        else:
            listed = (
                Record({**each, _SYNCED: True}, record.cite) for each in objects((change or data).get("messages"))
            )
            yield from (*listed, record) if change else (record, *listed)
    yield from held.values()
