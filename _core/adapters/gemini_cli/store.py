"""A Gemini CLI root: its sessions and its settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Retention, Session, Store
from ..kit.adapter import Adapter
from ..kit.values import obj, string
from . import layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_PROJECTS = "projects.json"
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


class GeminiCli(Adapter):
    def recognises(self, root: str) -> bool:
        """Qwen Code has the same tmp/ folder, and is told by its name or by its projects/ folder."""
        folder = os.path.basename(root)
        if folder == ".gemini":
            return fs.is_folder(os.path.join(root, "tmp"))
        return folder != ".qwen" and not fs.is_folder(os.path.join(root, "projects")) and layout.holds_sessions(root)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        slugs = obj(Reader().settings(os.path.join(store.root, _PROJECTS)).get("projects"))
        found = layout.sessions(store, reader, ((cwd, string(slug)) for cwd, slug in slugs.items()))
        return (session for session in found if not layout.is_mere_launch(session))

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        from .session import side_files

        return side_files(session, reader)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        names = (layout.LOG, layout.PROJECT_ROOT)
        paths = [os.path.join(folder, name) for folder in layout.projects(store.root, reader) for name in names]
        return filter(fs.exists, [os.path.join(store.root, _PROJECTS), *paths])

    def retention(self, store: Store, reader: Reader) -> Retention | None:
        settings = os.path.join(store.root, "settings.json")
        policy = obj(obj(Reader().settings(settings).get("general")).get("sessionRetention"))
        if policy.get("enabled") is False:
            return None
        if age := re.fullmatch(r"(\d{1,9})([hdwm])", string(policy.get("maxAge"))):
            return Retention(int(age[1]) * _DAYS[age[2]], f"general.sessionRetention in {settings}")
        return Retention(30, "the default")

    def resume(self, session: Session) -> Resume | None:
        home = os.path.dirname(session.store.root)
        own = os.path.realpath(os.path.expanduser("~"))
        env = {} if os.path.realpath(home) in (own, os.path.join(own, ".cache")) else {"GEMINI_CLI_HOME": home}
        if tag := session.data.tag:
            return Resume(("gemini",), env, f"then type: /chat resume {tag}")
        return Resume(("gemini", "--resume", session.id), env)
