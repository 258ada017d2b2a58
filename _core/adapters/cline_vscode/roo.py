"""Roo Code, which keeps Cline's task folders with an index of its own."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ...containers.reader import Reader
from ...model.evidence import Record
from ...model.scope import Scope
from ...model.stores import Harness, Session, Store
from ..kit.patterns import Finder
from . import ROO_FOLDER
from .store import ClineVscode, line_of

if TYPE_CHECKING:
    from ..kit.context import Context
    from .panel import Panel


class Roo(ClineVscode):
    index, index_key = "tasks/_index.json", "entries"
    folder = ROO_FOLDER

    def has_layout(self, root: str) -> bool:
        return line_of(root) == "roo"

    def entries(self, root: str, reader: Reader) -> dict[str, Record]:
        """Each task has its own entry too, which is written first."""
        own = Finder(reader).find(root, "tasks/{id}/history_item.json")
        return super().entries(root, reader) | {found["id"]: r for path, found in own if (r := reader.document(path))}

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        """The editor's settings can move the tasks. That file may have comments, so it is not parsed whole."""
        setting = (
            rb'^[^/\n]*"%b\.customStoragePath"\s*:\s*("(?:[^"\\\n]|\\["\\/])+")'
            % self.folder.partition(".")[2].encode()
        )
        for store in () if scope.homes else found:
            path = os.path.join(os.path.dirname(os.path.dirname(store.root)), "settings.json")
            blob = reader.blob(path, required=False) if os.path.basename(store.root) == self.folder else None
            if blob and (moved := re.search(setting, blob[0], re.MULTILINE)):
                yield Store(harness, json.loads(moved[1].decode("utf-8", "replace"), strict=False))

    def thread(self, session: Session, context: Context) -> Panel:
        from .roo_panel import RooPanel

        return RooPanel(session, context)
