"""Which files under tmp/<project>/ make up each session. Qwen Code inherited this layout."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record, sha256
from ...model.stores import Session, Store
from ..kit.fields import fields
from ..kit.input_log import SLACK, only_commands
from ..kit.patterns import Finder
from ..kit.values import name, string
from .parts import text_of

_CHAT = re.compile(r"(session-.+?)\.jsonl?(\.unreadable-\d+)?")
_PLAIN_ID = re.compile(r"\w[\w.:-]*")
_ID = re.compile(rb'"sessionId"\s*:\s*"([\w.:-]+)"')
_SWITCHES = ("/clear", "/new", "/resume", "/chat")


class Parts(NamedTuple):
    """A session's `data`."""

    folder: str
    """Its project's, under tmp/."""
    cwd: str | None = None
    chats: tuple[str, ...] = ()
    """Oldest first. Resuming a .json session adds a .jsonl, and old releases began a new file at each compaction."""
    agents: tuple[str, ...] = ()
    logged: tuple[Record, ...] = ()
    tag: str | None = None
    """The name under which /chat save kept this copy of a conversation."""
    home: str | None = None
    """In Qwen Code, the root that holds its backups and its plan, if its transcript is under another."""

    @property
    def stamp(self) -> object:
        """The log is shared by a project's sessions, so each is stamped with its own entries only."""
        return self.cwd, [(cite.offset, cite.length, string(data.get("timestamp"))) for data, cite in self.logged]

    @property
    def logs(self) -> list[str]:
        return list(dict.fromkeys(entry.cite.path.removesuffix(fs.KEPT) for entry in self.logged))

    @property
    def mere_launch(self) -> bool:
        """Whether nothing is left of it but slash commands in the input log."""
        return not self.chats and not self.agents and only_commands(self.logged)


def hashed(cwd: str) -> str:
    """The name of a project's folder in Qwen Code, and in early releases of Gemini CLI."""
    return sha256(cwd.encode("utf-8", "surrogatepass"))


def agent_id(path: str) -> str:
    return os.path.basename(path).rpartition(".")[0]


def sessions(store: Store, reader: Reader, cwds: dict[str, str]) -> Iterator[Session]:
    """Every session, and every id that only an input log names. `cwds` gives working directories by folder name."""
    finder, by_hash = Finder(reader), None
    for folder, _ in finder.find(store.root, "tmp/*", folders=True):
        slug = os.path.basename(folder)
        marker = reader.blob(os.path.join(folder, ".project_root"), required=False)
        cwd = name(marker and marker[0].decode("utf-8", "replace").strip("\r\n")) or cwds.get(slug)
        if cwd is None and len(slug) == 64:
            by_hash = by_hash or {hashed(path): path for path in cwds.values()}
            cwd = by_hash.get(slug)
        yield from _project(store, Parts(folder, cwd), reader)
        for path, saved in finder.find(folder, "checkpoint-{tag}.json"):
            id = f"saved-{slug[:24]}-{saved['tag']}"
            yield Session(store, id, path, stamp=cwd, data=Parts(folder, cwd, (path,), tag=saved["tag"]))


def _project(store: Store, project: Parts, reader: Reader) -> Iterator[Session]:
    folder = os.path.join(project.folder, "chats")
    found = reader.listing(folder)
    logged = _logged(project.folder, reader)
    threads = {id: reader.walk(os.path.join(folder, id)) for id in found.folders}
    threads = {id: [path for path in paths if path.endswith((".json", ".jsonl"))] for id, paths in threads.items()}
    chats = _chats(folder, found.files, [*logged, *threads])
    logged = _rehomed(logged, chats)
    nested = {agent_id(path) for paths in threads.values() for path in paths}
    for id in dict.fromkeys([*chats, *logged, *(id for id, paths in threads.items() if paths and id not in nested)]):
        parts = project._replace(
            chats=tuple(chats.get(id, ())), agents=_descendants(id, threads), logged=tuple(logged.get(id, ()))
        )
        files = [*parts.chats, *parts.agents]
        path = parts.chats[-1] if parts.chats else (files or parts.logs)[0]
        yield Session(store, id, path, files, gone=not parts.chats, stamp=parts.stamp, data=parts)


def _descendants(id: str, threads: dict[str, list[str]]) -> tuple[str, ...]:
    found, seen = list(threads.get(id, ())), {id}
    for path in found:
        if (agent := agent_id(path)) not in seen:
            seen.add(agent)
            found += threads.get(agent, ())
    return tuple(found)


def _chats(folder: str, files: list[str], ids: Collection[str]) -> dict[str, list[str]]:
    """A file's name holds eight characters of its id. Where its header is lost, they pick among the ids known."""
    chats: dict[str, list[str]] = defaultdict(list)
    for match in sorted(filter(None, map(_CHAT.fullmatch, files)), key=lambda m: (m[1], not m[2], m[0])):
        path = os.path.join(folder, match[0])
        id = _header_id(path) or next((id for id in (*chats, *ids) if id[:8] == match[1][-8:]), match[1])
        chats[id].append(path)
    return chats


def _header_id(path: str) -> str | None:
    """A file that cannot be read is reported when its session is."""
    stream = Reader().open(fs.stored(path))
    if stream is None:
        return None
    with stream:
        try:
            match = _ID.search(stream.read(4096))
        except OSError:
            return None
    return match[1].decode() if match else None


def _logged(folder: str, reader: Reader) -> dict[str, list[Record]]:
    entries = defaultdict(list)
    log = reader.document(os.path.join(folder, "logs.json"), ("",), required=False)
    for record in log.data.get("", ()) if log else ():
        id = string(record.data.get("sessionId"))
        if _PLAIN_ID.fullmatch(id) and name(record.data.get("message")) and record.data.get("type") in ("user", None):
            entries[id].append(record)
    return entries


def _rehomed(logged: dict[str, list[Record]], chats: dict[str, list[str]]) -> dict[str, list[Record]]:
    """After /clear or /resume the CLI goes on logging under the id that it was launched with.

    Each run of entries after such a switch goes to the session whose transcript holds one of them.
    """
    files = sorted(((path, id) for id, paths in chats.items() for path in paths), reverse=True)
    entries: dict[str, list[Record]] = defaultdict(list)
    for id, own in logged.items():
        runs: list[list[Record]] = [[]]
        for entry in own:
            runs[-1].append(entry)
            if entry.data["message"].partition(" ")[0] in _SWITCHES:
                runs.append([])
        entries[id] += runs[0]
        for run in filter(None, runs[1:]):
            entries[_owner(run, files) or id] += run
    return {id: sorted(found, key=lambda entry: entry.cite.offset) for id, found in entries.items()}


def _owner(run: list[Record], files: list[tuple[str, str]]) -> str | None:
    """`files` are newest first. Only one that was begun before the run's first prompt, and written since, is read."""
    prompts = [entry.data for entry in run if not entry.data["message"].startswith("/")]
    typed = [(data["message"].strip(), time) for data in prompts if (time := epoch(data.get("timestamp")))]
    if not typed:
        return None
    latest = "session-" + string(prompts[0].get("timestamp"))[:16].replace(":", "-") + "~"
    for path, id in files:
        status = fs.status(path) if os.path.basename(path) < latest else None
        for text, time in _user_messages(path) if status and status.st_mtime > typed[0][1] - SLACK else ():
            if any(text == words and abs(time - when) <= SLACK for words, when in typed):
                return id
    return None


def _user_messages(path: str) -> Iterator[tuple[str, float]]:
    """Whatever is wrong with the file is reported when its session is read."""
    for line in Reader().lines(fs.stored(path)):
        message = fields(line.decode("utf-8", "replace") if b'"type":"user"' in line else None)
        if message.get("type") == "user" and (time := message.time("timestamp")):
            yield text_of(message.get("displayContent") or message.get("content")).strip(), time
