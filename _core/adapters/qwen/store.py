"""A Qwen Code root. Its input logs, and the chats of its first releases, lie where Gemini CLI has them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ...base import paths
from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Session, Store
from ..gemini_cli import layout
from ..gemini_cli.conversation import Conversation
from ..gemini_cli.layout import Parts
from ..gemini_cli.store import Family, settings
from ..kit.context import Context
from ..kit.fields import Fields
from ..kit.patterns import Finder
from .transcript import Transcript

_BACKUPS = "file-history"


class Qwen(Family):
    command_output = r"Command: [^\n]*\nDirectory: [^\n]*\nOutput: (.*)\nError: \(none\)\nExit Code: 0\n.{,80}"
    resume_command = ("qwen", "--resume", "{id}")
    root_variable = ("QWEN_RUNTIME_DIR", "~/.qwen")
    not_conversation = (
        *Family.not_conversation,
        "{usage_record.jsonl,tip_history.json,mcpApprovals.json,usage,debug,session-start-perf,sessions,sandbox}",
        "{extension-store,updates,locales,rules,output-styles,workflows,worktrees,memories}",
        "projects/*/{memory,session-organization.v1.json}",
        "projects/*/chats/**/*.runtime.json",
    )

    def recognises(self, root: str) -> bool:
        if os.path.basename(root) == ".qwen":
            return any(fs.is_folder(os.path.join(root, folder)) for folder in ("projects", "tmp", _BACKUPS, "plans"))
        return any(Finder(Reader()).find(root, "projects/*/chats", folders=True))

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        """`advanced.runtimeOutputDir` moves the transcripts. The folder with the settings may then hold none."""
        for home in scope.homes or ["~"]:
            home = os.path.expanduser(home)
            roots = [os.path.join(home, ".qwen"), home if scope.homes else os.environ.get("QWEN_HOME")]
            for path in (os.path.join(root, "settings.json") for root in roots if root):
                moved = settings(path).string("advanced.runtimeOutputDir")
                folder = os.path.normpath(home + moved[1:] if moved[:2] in ("~", "~/", "~\\") else moved)
                if moved and not os.path.isabs(folder):
                    reader.gap(path, f"it keeps sessions in {moved} inside each project; give that folder to --home")
                elif moved and fs.is_folder(folder) and (not scope.homes or paths.really_within(folder, home)):
                    yield Store(harness, folder)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        finder, root = Finder(reader), store.root
        agents = defaultdict(list)
        for path, found in finder.find(root, "projects/*/subagents/{id}/**/*.jsonl"):
            agents[found["id"]].append(path)
        chats, cwds = list(_chats(root, finder)), dict[str, str]()
        for _, project, path in chats:
            if project not in cwds:
                first = next(Reader().jsonl(path), None)
                cwds[project] = Fields(first.data if first else ()).string("cwd")
        known: dict[str, Parts] = defaultdict(lambda: Parts(""))
        for old in layout.sessions(store, reader, {project: cwd for project, cwd in cwds.items() if cwd}):
            if old.gone:
                known[old.id] = old.data._replace(logged=known[old.id].logged + old.data.logged)
            else:
                yield old
        for id, project, path in chats:
            folder = known[id].folder or os.path.join(root, "tmp", layout.hashed(cwds[project]))
            cwd = known[id].cwd or cwds[project] or None
            yield _session(store, id, path, Parts(folder, cwd, (path,), tuple(agents[id]), known[id].logged))
        kept = {found["id"]: path for path, found in finder.find(root, "plans/{id}.md")}
        kept.update((id, os.path.join(root, _BACKUPS, id)) for id in finder.listing(f"{root}/{_BACKUPS}").folders)
        for id in sorted({*known, *agents, *kept} - {id for id, _, _ in chats}):
            parts = known[id]._replace(agents=tuple(agents[id]))
            if not parts.mere_launch:
                yield _session(store, id, [*parts.agents, *parts.logs][0], parts)
            elif id in kept and (files := reader.walk(kept[id]) or list(filter(os.path.isfile, [kept[id]]))):
                yield _session(store, id, files[0], parts)

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        """Where transcripts are moved, backups and plans stay behind. They belong to the moved session."""
        left = [copy for copy in copies if copy.data.mere_launch and not copy.data.logged]
        rest = [copy for copy in copies if copy not in left]
        if len(left) != 1 or not rest or rest[0].gone or fs.is_folder(_backups(rest[0])):
            return list(copies)
        rest[0].data = rest[0].data._replace(home=left[0].store.root)
        return rest

    def main_thread(self, session: Session, context: Context) -> Conversation:
        return super().main_thread(session, context) if _is_old(session) else Transcript(session, context)

    def threads(self, main: Conversation) -> Iterator[Event]:
        if not isinstance(main, Transcript):
            yield from super().threads(main)
            return
        session = main.session
        yield from main.log.merged(main.read(() if session.gone else main.jsonl(session.path)))
        for path in session.data.agents:
            meta = Fields(main.context.settings(_meta_path(path)))
            agent = meta.name("agentId") or layout.agent_id(path).removeprefix("agent-")
            main.launched(agent, meta.name("toolUseId"), meta.name("description"), meta.name("agentType"))
            thread = main.child(agent)
            thread.mode = meta.name("resolvedApprovalMode")
            yield from thread.read(thread.jsonl(path))

    def stored_beside(self, session: Session, reader: Reader) -> Iterator[str]:
        parts, id = session.data, session.id
        plan = os.path.join(parts.home or session.store.root, "plans", f"{id}.md")
        yield from filter(fs.exists, (plan, os.path.join(session.store.root, "todos", f"{id}.json")))
        if parts.folder:
            yield from reader.walk(os.path.join(parts.folder, "background-shells", id))
        for chat in parts.chats:
            project = chat.rpartition(f"{os.sep}chats{os.sep}")[0]
            yield from reader.walk(os.path.join(project, "monitors", id))

    def sides(self, main: Conversation) -> Iterator[Event]:
        yield from super().sides(main)
        if isinstance(main, Transcript):
            yield from main.backups.events(main.context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return [*super().side_files(session, reader), *reader.walk(_backups(session))]

    def resume(self, session: Session) -> Resume | None:
        resume = None if _is_old(session) else super().resume(session)
        if resume and session.archived and not session.store.archive:
            return resume._replace(note="it is archived: move it from chats/archive/ back to chats/ first")
        return resume


def _chats(root: str, finder: Finder) -> Iterator[tuple[str, str, str]]:
    """Each transcript's id, project and path. A name with a further dot, such as <id>.ledger.jsonl, is none."""
    for folder in ("chats", "chats/archive"):
        for path, found in finder.find(root, f"projects/{{project}}/{folder}/{{id}}.jsonl"):
            if "." not in found["id"]:
                yield found["id"], found["project"], path


def _session(store: Store, id: str, path: str, parts: Parts) -> Session:
    files = [*parts.chats, *parts.agents, *filter(fs.exists, map(_meta_path, parts.agents))]
    archived = bool(parts.chats) and os.path.basename(os.path.dirname(path)) == "archive"
    return Session(store, id, path, files, archived=archived, gone=not parts.chats, stamp=parts.stamp, data=parts)


def _backups(session: Session) -> str:
    return os.path.join(session.store.root, _BACKUPS, session.id)


def _meta_path(agent_path: str) -> str:
    return agent_path.removesuffix(".jsonl") + ".meta.json"


def _is_old(session: Session) -> bool:
    return any(path.startswith(os.path.join(session.store.root, "tmp", "")) for path in session.data.chats)
