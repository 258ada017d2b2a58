"""The time axis: true to scale, except that long stretches with no recorded work are folded to a narrow band."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from ...base.times import epoch, iso
from ...model.answer import Row

Interval = tuple[float, float]
MOST_FOLDS = 200
_SHORTEST_FOLD = 60
_FOLD_SHARE = 0.03  # of the busy time: a shorter gap takes little more room than its band would
_LONGEST_CALL = 3600  # the inside of a longer call holds no records, and is folded as a gap is
_BAND, _ALL_BANDS = 0.06, 0.4  # of the unfolded time


def extent(span: Row) -> Interval | None:
    """Where a span or lane is drawn; None if it has no time."""
    start, end = epoch(span["start"] or span["end"]), epoch(span["end"] or span["start"])
    return None if start is None or end is None else (start, max(start, end))


def folded(spans: Iterable[Row], shortest: float | None) -> Row | None:
    """The `start`, `end` and `folds` of an axis for these spans. `shortest` is chosen if None; 0 folds nothing."""
    busy = sorted(_busy(spans))
    if not busy:
        return None
    gaps: list[Interval] = []
    reach = busy[0][0]
    for start, end in busy:
        if start > reach:
            gaps.append((reach, start))
        reach = max(reach, end)
    if shortest is None:
        shortest = max(_SHORTEST_FOLD, _FOLD_SHARE * (reach - busy[0][0] - sum(map(_length, gaps))))
    longest = sorted((gap for gap in gaps if shortest and _length(gap) >= shortest), key=_length)[-MOST_FOLDS:]
    folds = [{"start": iso(gap[0]), "end": iso(gap[1]), "seconds": round(_length(gap), 3)} for gap in sorted(longest)]
    return {"start": iso(busy[0][0]), "end": iso(reach), "folds": folds}


def _busy(spans: Iterable[Row]) -> Iterator[Interval]:
    for span in spans:
        if not (found := extent(span)):
            continue
        if (
            span["state"] == "waiting"
            or span["state"] == "mark"
            or span["count"] == 1
            and _length(found) > _LONGEST_CALL
        ):
            yield from ((time, time) for time in found)
        else:
            yield found


def _length(interval: Interval) -> float:
    return interval[1] - interval[0]


def _stretches(axis: Row) -> list[Interval]:
    """The parts of an axis between its folds."""
    edges = [axis["start"], *(fold[side] for fold in axis["folds"] for side in ("start", "end")), axis["end"]]
    times = [epoch(edge) or 0 for edge in edges]
    return list(zip(times[::2], times[1::2], strict=True))


class Scale:
    """One scale for several axes: a second is as wide on each, and so is a fold."""

    def __init__(self, axes: Sequence[Row]) -> None:
        unfolded = [sum(map(_length, _stretches(axis))) for axis in axes]
        folds = [fold["seconds"] for axis in axes for fold in axis["folds"]]
        most = max((len(axis["folds"]) for axis in axes), default=0)
        self.band: float = min([max([1, *unfolded]) * min(_BAND, _ALL_BANDS / (most or 1)), *folds])
        """A fold's width, in seconds."""
        self.seconds: float = (
            max([0, *(t + self.band * len(a["folds"]) for t, a in zip(unfolded, axes, strict=True))]) or 1
        )
        """The whole width."""


class Ruler:
    """Turns the times of one axis into fractions of the map's width."""

    def __init__(self, axis: Row, scale: Scale) -> None:
        self.stretches = _stretches(axis)
        self._times = [time for stretch in self.stretches for time in stretch]
        self._places: list[float] = []
        at = 0.0
        for stretch in self.stretches:
            self._places += (at / scale.seconds, (at + _length(stretch)) / scale.seconds)
            at += _length(stretch) + scale.band

    def place(self, time: float) -> float:
        after = bisect_right(self._times, time)
        if after in (0, len(self._times)):
            return self._places[-1 if after else 0]
        (early, late), (left, right) = self._times[after - 1 : after + 1], self._places[after - 1 : after + 1]
        return left + (right - left) * (time - early) / (late - early)


def duration(seconds: float) -> str:
    """A length of time in its two largest units."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, days = minutes // 60, minutes // 1440
    parts = ((days, "d"), (hours % 24, "h"), (minutes % 60, "min"), (rest, "s"))[0 if days else 1 if hours else 2 :]
    return " ".join(f"{number} {unit}" for number, unit in parts[:2] if number)
