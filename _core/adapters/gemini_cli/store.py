"""A Gemini CLI root: its sessions, their side files and its settings. Qwen Code's adapter shares the base class."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from urllib.parse import unquote

from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Resume, Retention, Session, Store
from ..kit.adapter import Adapter
from ..kit.context import Context
from ..kit.exclusions import BUILTIN, MEDIA, METADATA, MIRROR, SHARED, Exclusion
from ..kit.fields import Fields, fields
from ..kit.patterns import Finder
from ..kit.values import string
from . import layout, shadow
from .conversation import SPILL_LEADS, Conversation, spills_in
from .thread import Chat

_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_SYSTEM_SETTINGS = {
    "darwin": "/Library/Application Support/GeminiCli/settings.json",
    "win32": r"C:\ProgramData\gemini-cli\settings.json",
}.get(sys.platform, "/etc/gemini-cli/settings.json")
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Family(Adapter):
    """A session's `data` is layout.Parts."""

    shared: tuple[str, ...] = (
        "projects.json", "tmp/*/{logs.json,.project_root}", "tmp/*/checkpoints/*", "history/*/.git/logs/HEAD",
        "history/*/.git/objects/**",
    )  # fmt: skip
    not_conversation: tuple[str, ...] = (
        "{.env,oauth_creds.json,google_accounts.json,installation_id,user_id}", "*-{tokens,credentials}*.json",
        "{settings,state,keybindings,trustedFolders,trusted_hooks,policy_integrity}.json*", "*.md", "*.lock",
        "{commands,skills,agents,policies,extensions,acknowledgments,bin,ide}", "history", "tmp/{bin,*.json}",
        "tmp/*/{memory,logs,otel,shell_history}",
    )  # fmt: skip
    excluded: Mapping[str, Exclusion] = {
        "*.inlineData.data": MEDIA,
        "*.toolCalls.description": BUILTIN,
        "*.toolCalls.displayName": METADATA,
        **dict.fromkeys(("*.projectHash", "*.startTime", "*.lastUpdated"), METADATA),
        "*.function*.name$": METADATA,
        **dict.fromkeys(("*.directories", "*.provenance", "*.snapshots", "*.persistedCliFlags"), METADATA),
        **SHARED,
        "*": MIRROR,
    }

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        main = self.main_thread(session, context)
        events: Iterable[Event] = self.threads(main)
        if context.depth == "full" and (git := shadow.repository(session)):
            events = shadow.among(events, session, git, context)
        yield from events
        main.describe(cwd=session.data.cwd)
        yield from context.side(self.sides(main))

    def main_thread(self, session: Session, context: Context) -> Conversation:
        return Chat(session, context)

    def threads(self, main: Conversation) -> Iterator[Event]:
        assert isinstance(main, Chat)
        parts: layout.Parts = main.session.data
        main.facts.title = parts.tag and unquote(parts.tag)
        agents = list(parts.agents)
        yield from main.log.merged(main.read(main.looking_ahead(_own_records(main, agents))))
        for path in agents:
            thread = main.child(layout.agent_id(path))
            yield from thread.read(thread.looking_ahead(thread.records(path)))

    def stored_beside(self, session: Session, reader: Reader) -> Iterator[str]:
        """The side files that are known by their place."""
        parts: layout.Parts = session.data
        for id in (session.id, *map(layout.agent_id, parts.agents)):
            if id == os.path.basename(id) and id.strip("."):
                yield from reader.walk(os.path.join(parts.folder, "tool-outputs", f"session-{id}"))
                yield from reader.walk(os.path.join(parts.folder, id))

    def sides(self, main: Conversation) -> Iterator[Event]:
        context = main.context
        for path in dict.fromkeys([*context.spills, *self.stored_beside(main.session, context)]):
            if os.path.basename(os.path.dirname(path)) == "plans":
                yield from context.backup(path, path, None)
            else:
                yield from context.spill(path, *context.spills.get(path, ()))

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        """The spill files that results name are found without parsing."""
        paths, leads = (
            [*session.data.logs, *self.stored_beside(session, reader)],
            [lead.encode() for lead in SPILL_LEADS],
        )
        for line in chain.from_iterable(Reader().lines(fs.stored(path)) for path in session.files):
            if any(lead in line for lead in leads):
                paths += filter(fs.exists, spills_in(line.decode("utf-8", "replace"), session.store.root))
        return list(dict.fromkeys(paths))

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        finder = Finder(reader)
        return [path for pattern in self.shared for path, _ in finder.find(store.root, pattern)]

    def verbatim(self, session: Session) -> bool:
        return shadow.repository(session) is None


class GeminiCli(Family):
    command_output = r"(?:<untrusted_context>\n)?Output: (.*)\nProcess Group PGID: \d+(?:\n</untrusted_context>)?"
    not_conversation = (
        *Family.not_conversation,
        "antigravity*",  # another harness's stores
        "{whisper_models,cli-browser-profile,*.sb}",
    )

    def recognises(self, root: str) -> bool:
        """Qwen Code has the same tmp/ folder, and is told by its name or by its projects/ folder."""
        folder = os.path.basename(root)
        if folder == ".gemini":
            return fs.is_folder(os.path.join(root, "tmp"))
        signs = ("tmp/*/{logs.json,.project_root}", "tmp/*/chats/session-*.json*", "tmp/*/checkpoint-*.json")
        found = (path for sign in signs for path, _ in Finder(Reader()).find(root, sign))
        return folder != ".qwen" and not fs.is_folder(os.path.join(root, "projects")) and any(found)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        slugs = settings(os.path.join(store.root, "projects.json")).at("projects")
        found = layout.sessions(store, reader, {string(slug): cwd for cwd, slug in slugs.items()})
        return (session for session in found if not session.data.mere_launch)

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        """The system's settings outrank the user's, key by key. A policy that is not valid deletes nothing."""
        system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS
        defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.replace("settings.", "system-defaults.")
        policy, source = Fields(maxAge="30d"), "the default"
        for path in (defaults, os.path.join(store.root, "settings.json"), system):
            if given := settings(path).at("general.sessionRetention"):
                policy, source = Fields(policy | given), f"general.sessionRetention in {path}"
        days, most = _days(policy.string("maxAge")), policy.integer("maxCount")
        too_short = days < (_days(policy.string("minRetention")) or 1)
        if policy.get("enabled") is False or too_short or most is not None and most < 1:
            return None
        if most is None:
            return Retention(days, source)
        return Retention(days, f"{source}; maxCount keeps {most} a project", surplus=self._surplus(store, most))

    def _surplus(self, store: Store, most: int) -> set[str]:
        projects = defaultdict(list)
        for session in self.sessions(store, Reader()):
            if not session.gone and not session.data.tag and (status := fs.status(session.path)):
                projects[session.data.folder].append((status.st_mtime, session.id))
        return {id for found in projects.values() for _, id in sorted(found)[:-most]}

    def resume(self, session: Session) -> Resume | None:
        home = os.path.dirname(session.store.root)
        own = os.path.realpath(os.path.expanduser("~"))
        env = {} if os.path.realpath(home) in (own, os.path.join(own, ".cache")) else {"GEMINI_CLI_HOME": home}
        if tag := session.data.tag:
            return Resume(("gemini",), env, f"then type: /chat resume {tag}")
        return Resume(("gemini", "--resume", session.id), env)


def settings(path: str) -> Fields:
    """A settings file, which may have comments; empty if it is absent or broken."""
    found = Reader().blob(path, required=False)
    return fields(_STRING_OR_COMMENT.sub(r"\1", found[0].decode("utf-8-sig", "replace")) if found else None)


def _days(period: str) -> float:
    """0 if it is not a period."""
    match = re.fullmatch(r"(\d{1,9})([hdwm])", period)
    return int(match[1]) * _DAYS[match[2]] if match else 0


def _own_records(main: Chat, agents: list[str]) -> Iterator[Record]:
    """Some releases kept a sub-agent's file beside its parent's, under the same id. Those go to `agents`."""
    for path in main.session.data.chats:
        records = main.records(path)
        if header := next(records, None):
            if header.data.get("kind") == "subagent":
                agents.append(path)
            else:
                yield from chain([header], records)
