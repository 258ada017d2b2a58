"""A chat in the editor's database: a composer row that lists bubbles, and a row for each bubble."""

from collections.abc import Iterable, Iterator

from ...base.text import count
from ...model.events import Event, FileOp, Marks
from ...model.evidence import Record
from ..kit.fields import Fields, fields
from ..kit.tools import argument
from ..kit.values import decoded, flatten
from . import tools
from .editor_index import uri_path
from .messages import Messages

_TABLE = "cursorDiskKV"
_KEYS = f"SELECT key FROM {_TABLE} WHERE key > ? AND key < ? AND typeof(value) != 'null'"
_PERSON, _AGENT = 1, 2
_STATUSES = {"completed": "ok", "error": "error", "cancelled": "interrupted"}
_ACCOUNT = ("repositoryInfo", "pathEncryptionKey")


class Composer(Messages):
    time_key = "createdAt"

    def begin(self) -> None:
        self._originals: dict[str, list[Event]] = {}
        self._replying = False

    def events(self, path: str, id: str) -> Iterator[Event]:
        if (database := self.context.database(path)) is None:
            return
        self._database = database
        stored = [key for (key,) in database.rows(_KEYS, (f"bubbleId:{id}:", f"bubbleId:{id};"))]
        if (composer := next(self._rows([f"composerData:{id}"]), None)) is None:
            self.context.note(path, f"chat {id} has no readable composer row; its bubbles are ordered by time")
            yield from self.read(self._by_time(stored))
            return
        r = self.at(composer)
        self._describe(r)
        yield from self.drain()
        listed = {
            f"bubbleId:{id}:{header.string('bubbleId')}": None for header in r.each("fullConversationHeadersOnly")
        }
        inline = [] if listed else [Record(bubble, composer.cite) for bubble in _inline(r)]
        if missing := listed.keys() - stored:
            self.context.gap(path, f"chat {id} lists {count(len(missing), 'message')} that the database lacks")
        self.marks = Marks(abandoned=True)  # what an edited prompt or a restored checkpoint left behind
        yield from self.read(self._by_time(key for key in stored if key not in listed and not inline))
        self.marks, self._replying = Marks(), False
        self._keep_originals(self.at(composer))
        yield from self.read(inline or self._rows(key for key in listed if key not in missing))
        self._close(self.at(composer))
        yield from self.drain()

    def _rows(self, keys: Iterable[str]) -> Iterator[Record]:
        for key in keys:
            rows = list(self._database.rows(f"SELECT value FROM {_TABLE} WHERE key = ? AND value IS NOT NULL", (key,)))
            if rows and (record := self._database.record(_TABLE, "key", key, "value", rows[0][0])):
                yield record

    def _by_time(self, keys: Iterable[str]) -> list[Record]:
        return sorted(self._rows(keys), key=lambda row: _time(Fields(row.data)) or 0)

    def _describe(self, r: Fields) -> None:
        self.describe(cwd=r.name("workspaceIdentifier.uri.fsPath"), branch=r.name("createdOnBranch"))
        self.saw(self.time)
        self.saw(r.time("lastUpdatedAt"))
        self.time, self.model = None, r.name("modelConfig.modelName")
        if not self.agent:
            self.title(r.name("name"))
            self.facts.archived = self.facts.archived or r.flag("isArchived")

    def _keep_originals(self, r: Fields) -> None:
        """Each file as it was before the chat first changed it, by the bubble at which that was."""
        for uri, stored in r.at("originalFileStates").items():
            path, state = uri_path(uri), fields(stored)
            if isinstance(content := state.get("content"), str):
                op = FileOp("absent", path) if state.flag("isNewlyCreated") else FileOp("read", path, content)
                event = Event("snapshot", content, None, self.cite, files=(op,), agent=self.agent, why=path)
                self._originals.setdefault(state.string("firstEditBubbleId"), []).append(event)

    def _close(self, r: Fields) -> None:
        self.time = None
        self.describe(model=self.model)
        for original in (original for unplaced in self._originals.values() for original in unplaced):
            original.files = ()  # with no bubble to place it at, it would pass for the last version
            self.out.append(original)
        if summary := r.flat("latestConversationSummary.summary.summary"):
            self.compaction(summary)
        if self._replying and r.get("status") in ("aborted", "generating"):
            self.time = r.time("lastUpdatedAt")
            why = f"the chat's status is {r['status']}, so its last reply may not have finished"
            self.emit("turn_end", status="unknown", why=why)

    def take(self, r: Fields) -> None:
        self.time, text = _time(r), r.string("text") or r.string("rawText")
        self.describe(cwd=r.name("workspaceProjectDir"), model=r.name("modelInfo.modelName"))
        for original in self._originals.pop(r.string("bubbleId"), []):
            original.time = self.time
            self.out.append(original)
        if r.get("type") == _PERSON:
            self._from_person(r, text)
        elif r.get("type") == _AGENT:
            self._from_agent(r, text)
        else:
            self.unknown(f"bubble {r.get('type')}", text)
        self._replying = self.out[-1].kind == "assistant" if self.out else self._replying
        input, output = r.integer("tokenCount.inputTokens"), r.integer("tokenCount.outputTokens")
        if input or output:  # later builds write zeros, which mean that nothing was recorded
            self.usage(None, input, output)

    def _from_person(self, r: Fields, text: str) -> None:
        if text and r.flag("isSimulatedMsg") and not self.agent:
            self.injected(text, "the bubble is marked as simulated")
        else:
            self.said(text, "it is a bubble of type 1")
        attached = [
            entry.get("text") for key in ("selections", "terminalSelections") for entry in r.each(f"context.{key}")
        ]
        attached += ("\n".join(chunk.strings("lines")) for chunk in r.each("attachedCodeChunks"))
        if attachment := flatten(attached):
            self.emit("attachment", attachment)

    def _from_agent(self, r: Fields, text: str) -> None:
        self.thinking(r.string("thinking.text"))
        self.assistant(text)
        if (call := r.at("toolFormerData")).keys() & {"name", "rawArgs", "params", "result"}:
            self._tool(call, call.name("toolCallId") or r.name("bubbleId") or self.cite.sha256[:16])
        if r.at("errorDetails"):
            self.error(r.at("errorDetails").flat("title", "message", "error"))

    def _tool(self, call: Fields, id: str) -> None:
        """`params` repeats `rawArgs` and adds account ids, so it is used only where there is nothing else."""
        params = {key: value for key, value in fields(call.get("params")).items() if key not in _ACCOUNT}
        arguments, result = decoded(call.get("rawArgs")) or params, fields(call.get("result"))
        made = self.tool_call(id, call.name("name"), arguments)
        status = _STATUSES.get(call.string("status"), "ok" if call.get("result") and not call.get("status") else None)
        if call.get("userDecision") == "rejected" or result.flag("rejected"):
            status = "rejected"
        elif call.get("error") and status != "interrupted":
            status = "error"
        elif call.get("userDecision") == "accepted":  # nothing tells a click from an automatic acceptance
            self.approval(id, allowed=True, by=None)
        text = flatten([decoded(call.get("result")), decoded(call.get("error"))])
        if status:
            exit_code = result.integer("exitCodeV2" if "exitCodeV2" in result else "exitCode")
            files = _read(fields(arguments), result) if made.call and made.call.action == "read" else ()
            self.result(id, text, status=status, exit_code=exit_code, files=files)
        elif text:
            self.emit("tool_result", text, tool=made.tool)


def _time(bubble: Fields) -> float | None:
    return bubble.time("createdAt") or bubble.time("timestamp")


def _inline(composer: Fields) -> Iterator[Fields]:
    """The oldest composers hold their bubbles, and keep tool calls in a map by bubble."""
    maps = (capability.value("data.bubbleDataMap") for capability in composer.each("capabilities"))
    calls = fields(next(filter(None, maps), None))
    for bubble in composer.each("conversation"):
        yield Fields({"toolFormerData": calls.get(bubble.string("bubbleId")), **bubble})


def _read(arguments: Fields, result: Fields) -> tuple[FileOp, ...]:
    path, content = argument(arguments, tools.PATH), result.get("contents")
    if not isinstance(path, str) or not isinstance(content, str):
        return ()
    return (
        FileOp("read", path, content, whole=argument(result, "totalLinesInFile|totalLines") == content.count("\n") + 1),
    )
