"""Where everything goes on the page: fractions of the width, and rows within a lane."""

import re
import time
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

from ...base.times import epoch, local
from ...engines.maps.axis import Interval, Ruler, Scale, duration, extent
from ...model.answer import Row
from . import wording

OPEN_LANES = 6
"""With more sub-agents than this, their lanes start folded away."""
_BAR_ROWS, _MARK_ROWS = 8, 3
_CROWD = 40  # with more marks than this, the prompts keep to one row, so that they hide no rarer mark
_GLYPH = 0.022  # about how much of the width a mark takes, unzoomed


class Item(NamedTuple):
    """One button on the page."""

    id: str
    classes: str
    glyph: str
    text: str
    detail: Row


Placed = tuple[Interval, Row, Item]


class Layout:
    """`sessions` is for the template, `rules` place its items, and `details` and `rulers` are for its script."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rules: list[str] = []
        self.details: dict[str, Row] = {}
        self.rulers: list[list[tuple[float, ...]]] = []
        """For each axis, each unfolded stretch: its two times, its two places, and the clock's offset from UTC."""
        self.scale = Scale([row["axis"] for row in rows if row["axis"]])
        self._ids = count()
        self.sessions = [self._session(row) for row in rows]

    def _session(self, row: Row) -> Row:
        ruler = Ruler(row["axis"], self.scale) if row["axis"] else None
        subs, buttons = row["lanes"][1:], dict[int | str | None, str]()
        lanes = [self._lane(lane, ruler, buttons) for lane in row["lanes"]]
        if ruler:
            self.rulers.append([(*s, *map(ruler.place, s), time.localtime(s[0]).tm_gmtoff) for s in ruler.stretches])
        return {
            **row,
            "lanes": lanes,
            **self._folds(row["axis"]["folds"] if ruler else [], ruler),
            "links": [link for lane in subs for link in self._links(lane, ruler, buttons)] if ruler else [],
            "overview": self._overview(subs, ruler, row["merged"]["subagents"]) if len(subs) > OPEN_LANES else None,
        }

    def _item(self, classes: str, glyph: str, text: str, detail: Row) -> Item:
        item = Item(f"i{next(self._ids)}", classes, glyph, text, detail)
        self.details[item.id] = detail
        return item

    def _put(self, id: str, place: Interval, row: int = 0) -> None:
        self.rules.append(f"#{id}{{--x:{place[0]:.8f};--w:{max(place[1] - place[0], 0):.8f};--row:{row}}}")

    def _lane(self, lane: Row, ruler: Ruler | None, buttons: dict[int | str | None, str]) -> Row:
        bars: list[Placed] = []
        marks: list[Placed] = []
        untimed: list[tuple[str, Item]] = []
        after = ""
        for span in lane["spans"]:
            item = self._item(
                wording.classes(span), wording.glyph(span), wording.caption(span), wording.span_detail(span, lane)
            )
            if ruler and (place := _place(span, ruler)):
                buttons[span["id"]] = item.id
                (marks if span["state"] == "mark" else bars).append((place, span, item))
                after = f"after {local(span['start'] or span['end'], '%H:%M:%S')}"
            else:
                untimed.append((after, item))
                after = ""
        for placed in (bars, marks):
            placed.sort(key=lambda entry: entry[0])
        top = 0
        for prompts in (True, False) if len(marks) > _CROWD else (None,):
            group = [(place[0], item) for place, span, item in marks if prompts in (None, span["kind"] == "prompt")]
            top += self._put_marks(group, top, 1 if prompts else _MARK_ROWS)
        height = top + self._put_bars(bars, top)
        head = self._item("name", "", lane["name"], wording.lane_detail(lane))
        buttons[lane["agent"]] = head.id
        self.rules.append(f"#{head.id}-lane{{--rows:{height};--depth:{min(lane['depth'], 4)}}}")
        items = [item for _, _, item in sorted(marks + bars, key=lambda entry: entry[0][0])]
        return {**lane, "head": head, "timed": items, "untimed": untimed}

    def _put_marks(self, marks: list[tuple[float, Item]], top: int, most: int) -> int:
        """A mark's caption may run on to the next mark in its row. Gives the number of rows."""
        rows = pack([(x, x + _GLYPH) for x, _ in marks], most)
        for row in set(rows):
            here = [mark for mark, its_row in zip(marks, rows, strict=True) if its_row == row]
            for (x, item), (following, _) in pairwise([*here, (1.0, here[0][1])]):
                self._put(item.id, (x, following), top + row)
        return max(rows, default=-1) + 1

    def _put_bars(self, bars: list[Placed], top: int) -> int:
        """Overlapping bars stack. Merged blocks overlap without being parallel, so there each state has its rows."""
        apart = any(span["count"] > 1 for _, span, _ in bars)
        height = 0
        for state in ("work", "failure", "retry", "open", "waiting") if apart else (None,):
            group = [bar for bar in bars if state in (None, bar[1]["state"])]
            room = [(x, x + 2 * _GLYPH if wording.is_open(span) else end) for (x, end), span, _ in group]
            rows = pack(room, 2 if apart else _BAR_ROWS)
            for (place, span, item), row in zip(group, rows, strict=True):
                self._put(item.id, place, top + height + row)
                if span["filled"] and span["seconds"]:
                    self.rules.append(f"#{item.id}{{--fill:{min(span['filled'] / span['seconds'], 1):.0%}}}")
            height += max(rows, default=-1) + 1
        return height

    def _folds(self, folds: list[Row], ruler: Ruler | None) -> Row:
        """For each fold, a band across the lanes and a mark that gives its length."""
        bands, marks = [], []
        for fold in folds:
            if ruler and (place := _place(fold, ruler)):
                bands.append(f"i{next(self._ids)}")
                self._put(bands[-1], place)
                text, detail = re.sub(r"(\d) ", "\\1\xa0", duration(fold["seconds"])), wording.fold_detail(fold)
                marks.append((place[0], self._item("mark gap", wording.GLYPHS["fold"], text, detail)))
        self._put_marks(marks, 0, 1)
        return {"bands": bands, "folds": [item for _, item in marks]}

    def _overview(self, lanes: list[Row], ruler: Ruler | None, sharing: int) -> Row:
        """The lane that stands for the sub-agents while they are folded away: one bar for each."""
        placed = sorted(((p, lane) for lane in lanes if ruler and (p := _place(lane, ruler))), key=lambda pair: pair[0])
        rows, items = pack([place for place, _ in placed], _BAR_ROWS), []
        for (place, lane), row in zip(placed, rows, strict=True):
            state, glyph = wording.lane_look(lane)
            items.append(self._item(f"bar {state}", glyph, lane["name"], wording.lane_detail(lane)))
            self._put(items[-1].id, place, row)
        id = f"i{next(self._ids)}"
        self.rules.append(f"#{id}{{--rows:{max(rows, default=0) + 1}}}")
        return {"id": id, "timed": items, "agents": len(lanes) + max(sharing - 1, 0)}

    def _links(self, lane: Row, ruler: Ruler, buttons: dict[int | str | None, str]) -> list[Row]:
        """Elbows: down from the call to the lane's start, and from its end up to where the parent took the result."""
        place, links = _place(lane, ruler), []
        for kind in ("spawn", "join"):
            if place and lane[kind] and (moment := epoch(lane[kind]["time"])) and lane["spawn"]["span"] in buttons:
                id, x = f"i{next(self._ids)}", ruler.place(moment)
                self._put(id, (x, place[0]) if kind == "spawn" else (min(place[1], x), x))
                classes = f"{kind} inferred" if lane[kind]["inferred"] else kind
                ends = {"call": buttons[lane["spawn"]["span"]], "lane": f"{buttons[lane['agent']]}-lane"}
                links.append({"id": id, "classes": classes, **ends})
        return links


def _place(span: Row, ruler: Ruler) -> Interval | None:
    found = extent(span)
    return found and (ruler.place(found[0]), ruler.place(found[1]))


def pack(intervals: Sequence[Interval], most: int) -> list[int]:
    """A row for each of some sorted intervals: the first that is free, or beyond `most` the one free soonest."""
    ends: list[float] = []
    rows = []
    for start, end in intervals:
        row = next((row for row, taken in enumerate(ends) if taken <= start), len(ends))
        if row == most:
            row = ends.index(min(ends))
        ends[row : row + 1] = [max(end, *ends[row : row + 1], start)]
        rows.append(row)
    return rows
