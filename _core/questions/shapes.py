"""What do the stored records look like? An outline without content, for a bug report.

Values are never shown, except the short names that say what type a record is. Keys can be content too (a map of file
names, a tool's arguments), so they are shown only for a record itself and for objects in it that name their own type.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from ..adapters import adapter_of
from ..adapters.kit.context import Context
from ..base.workers import spread
from ..containers.salvage import IsRecord
from ..containers.sqlite import Database
from ..model.answer import Answer, Coverage
from ..model.evidence import Record
from ..model.scope import Page
from ..model.stores import Session
from ..sessions.catalog import Catalog
from .fields import Nothing
from .question import question

_TYPE_KEYS = ("type", "subtype", "role", "kind")
_KEY = re.compile(r"[$_]?[a-z][A-Za-z_]{0,39}\d?")
_TYPE_NAME = re.compile(r"[A-Za-z][A-Za-z_./-]{0,39}\d?")
_FREE_FORM = re.compile(r"input|arg|param|result|output|response|answer|header|env|detail|meta|schema", re.IGNORECASE)
_DEPTH = 4
_JSON_TYPES = {dict: "object", list: "list", str: "string", bool: "boolean", int: "number", float: "number"}

Shapes = dict[str, tuple[int, set[str]]]
"""By what an object is: how many there were, and their "key:type" pairs."""


@question(Nothing, limit=None)
def fingerprint(catalog: Catalog, request: Nothing, page: Page) -> Answer:
    """Neither the results nor the coverage hold a path, an id or any stored text."""
    sessions = catalog.select()
    counts: Counter[tuple[str, str]] = Counter()
    keys: dict[tuple[str, str], set[str]] = {}
    for session, shapes in spread(_shapes, sessions, [catalog.size(session) for session in sessions], "outlining"):
        for label, (number, fields) in shapes.items():
            counts[session.store.harness.name, label] += number
            keys.setdefault((session.store.harness.name, label), set()).update(fields)
    rows = [
        {"harness": harness, "shape": label, "count": counts[harness, label], "keys": sorted(fields)}
        for (harness, label), fields in sorted(keys.items())
    ]
    return Answer(rows, len(rows), Coverage(sessions=len(sessions), inconclusive=not sessions))


def _shapes(session: Session) -> Shapes:
    context = _Watching(adapter_of(session.store.harness).tables)
    with contextlib.suppress(Exception):  # an adapter's fault is the very thing that an outline helps to report
        for _ in adapter_of(session.store.harness).events(session, context):
            pass
    return context.shapes


class _Watching(Context):
    """A context that notes the shape of every record that passes through it."""

    def __init__(self, tables: Collection[str]) -> None:
        super().__init__(tables)
        self.shapes: Shapes = {}

    def parse(self, path: str, number: int, offset: int, raw: bytes, is_record: IsRecord | None = None) -> list[Record]:
        records = super().parse(path, number, offset, raw, is_record)
        for record in records:
            self._note("line", record.data)
        return records

    def document(self, path: str, lists: Collection[str] | None = (), *, required: bool = True) -> Record | None:
        record = super().document(path, lists, required=required)
        for key in lists if record and lists else ():
            for item in record.data.get(key, ()) if record else ():
                self._note("item", item.data)
        if record and lists:
            self._note("document", {key: [] if key in lists else value for key, value in record.data.items()})
        elif record and any(isinstance(record.data.get(key), str) for key in _TYPE_KEYS):
            self._note("document", record.data)
        return record

    def database(self, path: str) -> Database | None:
        database = super().database(path)
        if database is None:
            return None
        for table in database.tables & set(self._tables):
            self.shapes[f"table {table}"] = (1, database.columns(table))
        parse_row = database.record

        def record(table: str, key_column: str, key: Any, column: str, value: Any) -> Record | None:
            found = parse_row(table, key_column, key, column, value)
            if found:
                self._note(f"{table}.{column}", found.data)
            return found

        database.record = record  # type: ignore[method-assign]
        return database

    def _note(self, container: str, data: dict[str, Any]) -> None:
        for label, fields in _outline(container, data, _DEPTH):
            number, known = self.shapes.get(label, (0, set()))
            self.shapes[label] = (number + 1, known | fields)


def _outline(place: str, data: dict[str, Any], depth: int) -> Iterator[tuple[str, set[str]]]:
    names = [value for key in _TYPE_KEYS if isinstance(value := data.get(key), str) and _TYPE_NAME.fullmatch(value)]
    label = f"{place}({', '.join(names)})" if names else place
    shown = {key: value for key, value in data.items() if _KEY.fullmatch(key)}
    yield label, {f"{key}:{_JSON_TYPES.get(type(value), 'null')}" for key, value in shown.items()}
    for key, value in shown.items() if depth else ():
        for child in () if _FREE_FORM.search(key) else value if isinstance(value, list) else [value]:
            if isinstance(child, dict) and any(isinstance(child.get(name), str) for name in _TYPE_KEYS):
                yield from _outline(f"{label}.{key}", child, depth - 1)
