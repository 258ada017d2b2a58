"""The log form of a chat: a first state, then changes to it."""

from collections.abc import Iterable
from typing import Any

from ...containers.reader import Reader
from ...model.evidence import Record
from ..kit.values import integer, items, obj, objects, string

CITE = "\0cite"
"""The key under which an object that a change brought holds that change's citation."""
_INITIAL, _SET, _PUSH, _DELETE = range(4)


class Replay:
    def __init__(self, records: Iterable[Record], reader: Reader) -> None:
        self.state: dict[str, Any] = {}
        self.requests: dict[str | int, dict[str, Any]] = {}
        """Each request that the chat ever had, by id, with those that were later removed."""
        self.titles: list[Record] = []
        for record in records:
            try:
                self._apply(record)
            except (LookupError, TypeError):
                reader.gap(record.cite, "this change does not fit the chat as it then was", "damaged")

    def _apply(self, record: Record) -> None:
        change, cite = record
        kind, path, value = integer(change.get("kind")), items(change.get("k")), change.get("v")
        brought = objects(value) or objects([value])
        if kind == _INITIAL:
            self.state = obj(value)
            self.titles.append(Record(dict(self.state), cite))
            requests = objects(self.state.get("requests"))
            brought = [*requests, *objects(self.state.get("pendingRequests"))]
        else:
            self._change(kind, path, value, integer(change.get("i")))
            requests = brought if path[0] == "requests" and len(path) <= 2 else []
        if path == ["customTitle"]:
            self.titles.append(Record({"customTitle": value}, cite))
        for item in brought:
            item[CITE] = cite
        self.requests.update((string(request.get("requestId")) or id(request), request) for request in requests)

    def _change(self, kind: int | None, path: list[Any], value: Any, start: int | None) -> None:
        holder: Any = self.state
        for key in path[:-1]:
            holder = holder[key]
        if kind == _PUSH and isinstance(holder, dict):
            listed = holder[path[-1]] = items(holder.get(path[-1]))
            listed[len(listed) if start is None else start :] = items(value)
        elif kind in (_SET, _DELETE):
            holder[path[-1]] = value
        else:
            raise LookupError
