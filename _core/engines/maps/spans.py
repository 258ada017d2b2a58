"""What a map draws, and the store that keeps a bounded number of them however long the session is."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from ...base.times import iso
from ...model.answer import Row
from ...model.events import Marks
from ...model.scope import Scope

Kind = Literal[
    "model", "tool", "question", "wait", "error",
    "prompt", "task", "skill", "interrupt", "rewind", "compaction", "fork", "ending",
]  # fmt: skip
State = Literal["work", "failure", "retry", "waiting", "open", "mark"]
_NAMES_KEPT, _OTHER_TOOLS = 24, "(others)"
_WORK_SHARE = 5  # ordinary work may keep this many times the spans of any rarer sort


class Span:
    """A stretch of time, a moment (no `end`), or several neighbours merged. A time that is not recorded is None."""

    __slots__ = (
        "_filled", "cite", "closed_by", "count", "end", "id", "inferred", "kind", "label", "marks", "pinned", "skills",
        "start", "state", "status", "text", "tools",
    )  # fmt: skip

    def __init__(
        self, id: int, kind: Kind, state: State, label: str, start: float | None, cite: Row | None, marks: Marks
    ) -> None:
        self.id = id
        """Unique in the session, and rising in the order of its records."""
        self.kind = kind
        self.state = state
        self.label = label
        self.start = start
        self.end: float | None = None
        self.cite = cite
        self.marks = [marks]
        self.text = ""
        self.status: str | None = None
        self.closed_by: Row | None = None
        """The `text` and `cite` of a call's result, or of the last record that was merged."""
        self.inferred: str | None = None
        """How its place was worked out, where no record states it."""
        self.tools: dict[str, int] = {}
        self.skills: list[str] = []
        self.count = 1
        self._filled = 0.0
        self.pinned = False
        """It is never merged: a link starts from it."""

    @property
    def extent(self) -> tuple[float, float] | None:
        """Where it is drawn. With one time unknown, or a clock that ran backwards, that is a moment."""
        start = self.end if self.start is None else self.start
        return None if start is None else (start, max(start, self.end or start))

    @property
    def inherited(self) -> bool:
        return all(marks.inherited for marks in self.marks)

    @property
    def filled(self) -> float:
        """The seconds that its steps took, added up. Those of a merged span need not fill it."""
        return self._filled if self.count > 1 or not (extent := self.extent) else extent[1] - extent[0]

    def absorb(self, later: "Span") -> None:
        self._filled = self.filled + later.filled
        if (mine := self.extent) and (theirs := later.extent):
            self.start, self.end = min(mine[0], theirs[0]), max(mine[1], theirs[1])
        elif self.state != later.state:  # only steps with no time merge across sorts
            self.kind, self.state = "tool", "failure" if "failure" in (self.state, later.state) else "work"
        self.count += later.count
        for name, calls in later.tools.items():
            name = name if name in self.tools or len(self.tools) < _NAMES_KEPT else _OTHER_TOOLS
            self.tools[name] = self.tools.get(name, 0) + calls
        self.skills = list(dict.fromkeys(self.skills + later.skills))[:_NAMES_KEPT]
        self.marks += later.marks[self.marks[-1] is later.marks[0] :]
        self.closed_by = {"text": "", "cite": (later.closed_by or {}).get("cite") or later.cite}
        self.status = self.inferred = None

    def as_json(self) -> Row:
        start, end = self.start, self.end
        return {
            "id": self.id,
            "kind": self.kind,
            "state": self.state,
            "label": self.label if self.count == 1 else f"{self.count:,} {self._plural()}",
            "text": self.text,
            "status": self.status,
            "start": iso(start),
            "end": iso(end),
            "seconds": round(end - start, 3) if start is not None and end is not None and end >= start else None,
            "inferred": self.inferred,
            "count": self.count,
            "filled": round(self.filled, 3) if self.count > 1 and self.extent and self.state != "mark" else None,
            "tools": dict(Counter(self.tools).most_common()),
            "skills": self.skills,
            "inherited": self.inherited,
            "abandoned": self.kind != "wait" and all(marks.abandoned for marks in self.marks),
            "cite": self.cite,
            "closed_by": self.closed_by,
        }

    def _plural(self) -> str:
        if self.extent is None:
            return "steps, some failed" if self.state == "failure" else "steps"
        names = {"work": "steps", "failure": "failures", "retry": "retries", "waiting": "waits", "open": "open calls"}
        return names.get(self.state, f"{self.kind}s")


class SpanStore:
    """Spans by sort and lane. In a sort that outgrows its budget the closest neighbours merge; rare ones stay."""

    def __init__(self, budget: int, scope: Scope) -> None:
        self._budget, self._scope = budget, scope
        self._sorts: dict[str, dict[str | None, list[Span]]] = {}
        self._sizes: Counter[str] = Counter()
        self._limits: dict[str, int] = {}

    def add(self, lane: str | None, span: Span) -> None:
        extent = span.extent
        if extent and not self._scope.covers(min(max(extent[0], self._scope.since or 0), extent[1])):
            return
        sort = "pinned" if span.pinned else _sort(span) if extent else "untimed"
        self._sorts.setdefault(sort, {}).setdefault(lane, []).append(span)
        self._sizes[sort] += 1
        if self._sizes[sort] > 2 * self._limits.get(sort, self._allowed(sort)):
            self._thin(sort)

    def finish(self) -> dict[str | None, list[Span]]:
        """Each lane's spans, in the order of their records."""
        lanes: dict[str | None, list[Span]] = {}
        for sort, tracks in self._sorts.items():
            self._thin(sort)
            for lane, spans in tracks.items():
                lanes.setdefault(lane, []).extend(spans)
        return {lane: sorted(spans, key=lambda span: span.id) for lane, spans in lanes.items()}

    def _allowed(self, sort: str) -> int:
        return self._budget if sort in ("work", "untimed") else max(self._budget // _WORK_SHARE, 1)

    def _thin(self, sort: str) -> None:
        tracks = self._sorts[sort]
        while sort != "pinned" and (excess := self._sizes[sort] - self._allowed(sort)) > 0:
            for spans in tracks.values():
                spans.sort(key=lambda span: (span.extent or (0, 0), span.id))
            widths = sorted(_width(*pair) for spans in tracks.values() for pair in pairwise(spans))
            if not widths:
                break
            grain = widths[min(excess - 1, len(widths) // 2)]
            for lane, spans in tracks.items():
                tracks[lane] = list(_merged(spans, grain))
            self._sizes[sort] = sum(map(len, tracks.values()))
        self._limits[sort] = max(self._sizes[sort], self._allowed(sort))


def _sort(span: Span) -> str:
    return span.kind if span.state == "mark" else span.state


def _width(first: Span, second: Span) -> tuple[float, int]:
    """How much the two would cover as one: in seconds, and among equals in steps."""
    one, other = first.extent, second.extent
    return max(one[1], other[1]) - one[0] if one and other else 0, first.count + second.count


def _merged(spans: list[Span], grain: tuple[float, int]) -> Iterator[Span]:
    current = spans[0]
    for span in spans[1:]:
        if _width(current, span) <= grain:
            current.absorb(span)
        else:
            yield current
            current = span
    yield current
