"""Results that are too many to keep: each row is made when it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

K = TypeVar("K")
T = TypeVar("T")

MOST_KEPT = 5000


class Streamed(Sequence[T]):
    """It reads no store, so it can be gone through after its catalog is closed, and more than once."""

    def __init__(self, make: Callable[[Any], T], keys: Sequence[Any]) -> None:
        self._make, self._keys = make, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[T]:
        return map(self._make, self._keys)

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[T]: ...
    def __getitem__(self, at: int | slice) -> T | Sequence[T]:
        return rows_of(self._make, self._keys[at]) if isinstance(at, slice) else self._make(self._keys[at])


def rows_of(make: Callable[[K], T], keys: Sequence[K]) -> Sequence[T]:
    """One row for each key: a list, unless they are many."""
    return list(map(make, keys)) if len(keys) <= MOST_KEPT else Streamed(make, keys)
