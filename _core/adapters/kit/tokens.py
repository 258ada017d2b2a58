"""Token counts in the convention of OpenAI's API, where the input includes the cached tokens."""


def uncached(total: int | None, cache_read: int | None, cache_write: int | None) -> int | None:
    return None if total is None else max(total - (cache_read or 0) - (cache_write or 0), 0)
