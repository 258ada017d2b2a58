"""Records under the user's label: prompts, tool results, and what the harness puts there."""

import re

from ...model.events import Event, Todo
from ..kit.fields import Fields
from ..kit.pieces import Piece
from ..kit.thread import Thread, handles
from . import answers, authorship, tools
from .queue import Queue
from .turns import Turns

_AFTER_TOOL_SEARCH = "Tool loaded."


class UserRecords(Thread):
    def begin(self) -> None:
        self.agent_calls: dict[str, str | None] = self.parent.agent_calls if self.parent else {}
        """The call that started each sub-agent that a result names."""
        self._turns = Turns(self)
        self._queue = Queue()
        self._tasks: dict[str, Todo] = {}

    @handles("user")
    def on_user(self, r: Fields) -> None:
        self.mode = r.name("permissionMode") or self.mode
        message = r.at("message")
        if type(content := message.get("content")) is str:
            self._texts([content], r)
            return
        texts, results = [], []
        for block in message.each("content") or r.blocks("content"):
            kind = block.get("type")
            if kind == "tool_result":
                results.append(block)
            elif kind == "text":
                texts.append(block.string("text"))
            elif kind == "document" and block.name("source.type") in ("text", "content"):
                self.emit("attachment", block.string("source.data") or block.text("source.content"), why=kind)
            elif kind not in ("image", "document"):
                self.unknown(f"user/{kind}", block)
        for block in results:
            self._result(block, r, r.at("toolUseResult") if len(results) == 1 else Fields())
        if texts and results and ("toolUseResult" in r or "permissionDecision" in r):
            self._beside_result(texts, r, results[0].name("tool_use_id"))
        elif texts:
            self._texts(texts, r)

    def _texts(self, texts: list[str], r: Fields) -> None:
        queue, alone = self._queue, len(texts) == 1
        typed_ahead = alone and bool(queue.entries) and queue.holds_prompt(texts[0], self.time)
        pieces = [
            piece
            for text in filter(None, texts)
            for piece in authorship.judge(text, r, self.agent is not None, alone, typed_ahead)
        ]
        if typed := [piece for piece in pieces if piece.kind == "prompt"]:
            whole = typed[0] if len(typed) == 1 else typed[0]._replace(text="\n".join(piece.text for piece in typed))
            self.open_turn(whole, r)
        for piece in pieces:
            if piece.kind == "summary":
                self._turns.note_copy(r)
            if piece.kind != "prompt":
                if queue.entries and piece.kind != "interrupt":
                    queue.claim(piece.text)
                asks = piece.kind == "injected" and _asks_for_reply(r)
                self.give(piece._replace(status="opens_turn") if asks else piece)

    def _beside_result(self, texts: list[str], r: Fields, call_id: str | None) -> None:
        """What the person types on allowing a call is a text block after its result. It opens no turn."""
        by_person = (r.name("permissionDecision.source") or "user").startswith("user")
        for piece in (piece for text in filter(None, texts) for piece in authorship.judge(text, r, False, False)):
            if piece.kind != "prompt":
                self.give(piece)
            elif piece.text == _AFTER_TOOL_SEARCH or not by_person:
                self.injected(piece.text, "the harness added it to a tool's result")
            else:
                id = call_id and f"{call_id}/note"
                self.prompt(piece.text, "it is a note on allowing a call", "feedback", id=id, call_id=call_id)

    def open_turn(self, piece: Piece, r: Fields) -> None:
        queue = self._queue
        originals: list[Event] = []
        if queue.entries:
            queue.forget_withdrawn(piece.text)
            if r.get("promptSource") != "typed":
                originals = queue.deliver(piece, self.time)
            self.out += queue.flush("remove", "popAll")
            if not originals and piece.form != "command":
                self.out += queue.flush_stranded(self.time)
        queue.given.clear()
        self._turns.open(r, local=piece.status == "local")
        if len(originals) > 1:
            for original in originals:
                original.marks = self.marks
            self.out += originals
            return
        event = self.give(piece, id=r.name("uuid"))
        for queued in originals:
            if piece.form == "prompt":
                at_once = queued.form == "headless" or (self.time or 0) - (queued.time or 0) < 0.5
                interactive = any(key in r for key in ("entrypoint", "promptSource", "thinkingMetadata"))
                event.form = "headless" if at_once and not interactive else "queued"
            if event.form == "queued":
                event.time = queued.time or event.time

    def _result(self, block: Fields, r: Fields, twin: Fields) -> None:
        """`twin` is the structured form of the result. A sub-agent's transcript has none."""
        id, text = block.name("tool_use_id"), tools.result_text(block)
        asked, status = self.asked(id), tools.result_status(block, text, r)
        if decision := tools.decision(r, text, failed=status == "error"):
            self.approval(id, allowed=decision[0], by=decision[1])
        exit_code = tools.exit_code(text) if status != "ok" else None
        event = self.result(id, text, status=status, exit_code=exit_code, files=tools.result_files(asked, twin, text))
        if status != "ok" and r.get("toolCallEnded") == "end_unknown":
            event.why = "the session ended during a tool call, and the harness noted that when it was resumed"
        if text.startswith("<persisted-output>"):
            self.spilled(tools.spill_name(text, twin), id)
        if agent := twin.name("agentId"):
            self.agent_calls.setdefault(agent, id)
        if asked.tool in ("TaskCreate", "TaskUpdate") and status == "ok" and twin.get("success") is not False:
            event.todos = self._with_task(asked.arguments, twin, text)
        if status != "ok" or "questions" in twin or "userFeedback" in r:
            for index, (form, said, why) in enumerate(answers.human_words(block, text, r)):
                self.prompt(said, why, form, id=id and f"{id}/{index}", call_id=id)

    def _with_task(self, arguments: Fields, twin: Fields, text: str) -> tuple[Todo, ...]:
        """The todo list after one task was made or changed."""
        created = re.match(r"Task #(\S+) created", text)
        id = arguments.name("taskId") or twin.name("task.id") or (created[1] if created else "")
        known, status = self._tasks.get(id, Todo("", False)), arguments.name("status")
        self._tasks[id] = Todo(arguments.name("subject") or known.text, status == "completed" if status else known.done)
        if status == "deleted" or not self._tasks[id].text:
            del self._tasks[id]
        return tuple(self._tasks.values())

    @handles("queue-operation")
    def on_queue(self, r: Fields) -> None:
        self.may_skip = False  # what became of a queued prompt shows in the routine lines that follow
        self._turns.saw_before_first_prompt(self.time)
        self._queue.operate(r, self.cite, self.time, self.marks, not self._turns.begun)

    def absorbed(self, attachment: Fields, id: str | None) -> None:
        """A text that was queued, and given to the model inside the running turn."""
        text, origin = authorship.unwrap_pastes(attachment.text("prompt")), attachment.value("origin.kind")
        queued = self._queue.claim(text)
        if queued is None and text in self._queue.given:
            self._queue.given.remove(text)
            return
        unlabelled = origin is None and queued is not None and queued.kind == "prompt" and not attachment.get("isMeta")
        if (origin == "human" or unlabelled) and attachment.get("commandMode", "prompt") == "prompt":
            why = "a queued command whose origin is human" if origin else "it came through the input queue"
            self.prompt(text, why, "queued", id=id).time = queued and queued.time or self.time
        elif text:
            self.injected(text, f"a queued command whose origin is {origin or 'the harness'}")


def _asks_for_reply(r: Fields) -> bool:
    """A task's notification, or the output of a shell line in releases that show it to the model at once."""
    return (r.name("origin.kind") == "task-notification" or "turnOrigin" in r) and not r.get("isMeta")
