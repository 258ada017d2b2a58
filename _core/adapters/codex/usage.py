"""Token counts, each request once."""

from typing import Any

from ...model.events import Usage
from ..kit.values import integer, obj

_KEYS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
Counts = tuple[int | None, ...]


class Meter:
    """One thread's requests. Where they have no records of their own, they are the steps of a running total."""

    def __init__(self) -> None:
        self._itemised = False
        self._total: Counts | None = None

    def request(self, payload: dict[str, Any], model: str | None) -> Usage | None:
        self._itemised = True
        return _usage(_counts(payload.get("usage")), model)

    def step(self, payload: dict[str, Any], model: str | None, seeded: bool) -> Usage | None:
        """What a token_count adds. With `seeded`, the total may have started from other history than this file's."""
        info = obj(payload.get("info"))
        total, last = _counts(info.get("total_token_usage")), _counts(info.get("last_token_usage"))
        if self._itemised:
            return None
        if not any(total):
            return _usage(last if info else _counts(payload), model)  # the earliest counts are flat, and per request
        before, self._total = self._total, total
        if total == before:
            return None
        if before is None:
            return _usage(last if seeded and any(last) else total, model)
        step = tuple(None if now is None else now - (then or 0) for now, then in zip(total, before, strict=True))
        restarted = total == last or any(count is not None and count < 0 for count in step)
        return _usage((last if any(last) else total) if restarted else step, model)

    def rebase(self, payload: dict[str, Any]) -> None:
        """Take a total that no request of this file's can have caused as the starting point."""
        if any(total := _counts(obj(payload.get("info")).get("total_token_usage"))):
            self._total = total

    def forget(self) -> None:
        self._total = None


def _counts(value: Any) -> Counts:
    return tuple(integer(obj(value).get(key)) for key in _KEYS)


def _usage(counts: Counts, model: str | None) -> Usage | None:
    sent, read, written, output = counts
    fresh = None if sent is None else max(sent - (read or 0) - (written or 0), 0)
    return Usage(fresh, output, read, written, model=model) if any(counts) else None
