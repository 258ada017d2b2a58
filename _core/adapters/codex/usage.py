"""Token counts, each request once."""

from ..kit.fields import Fields

_KEYS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
Counts = tuple[int | None, ...]


def counts(tokens: Fields) -> Counts:
    return tuple(map(tokens.integer, _KEYS))


class Meter:
    """Where requests have no records of their own, they are the steps of a running total."""

    def __init__(self) -> None:
        self._total: Counts | None = None

    def step(self, r: Fields, seeded: bool) -> Counts:
        """What a token_count adds. With `seeded`, the total may have started from other history than this file's."""
        total, last = counts(r.at("info.total_token_usage")), counts(r.at("info.last_token_usage"))
        if not any(total):
            return last if r.at("info") else counts(r)  # the earliest counts are flat, and per request
        before, self._total = self._total, total
        if total == before:
            return ()
        if before is None:
            return last if seeded and any(last) else total
        step = tuple(None if now is None else now - (then or 0) for now, then in zip(total, before, strict=True))
        restarted = total == last or any(count is not None and count < 0 for count in step)
        return (last if any(last) else total) if restarted else step
