"""Substring tests for bytes.

Python's own looks at one byte at a time. The C library's strstr is vectorised on Linux, and there is several times
faster.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache

_WORTH_A_CALL = 600
_LONG = 50_000
"""While more bytes are scanned, other threads may run."""


def contains(data: bytes, needle: bytes) -> bool:
    """`needle in data`, for a needle that is not empty and has no NUL."""
    if len(data) < _WORTH_A_CALL or (strstr := _strstr(len(data) > _LONG)) is None:
        return data.find(needle) >= 0
    return strstr(data, needle) is not None or 0 in data and needle in data


def present(data: bytes, needles: Iterable[bytes]) -> list[bytes]:
    """Those of the needles that the data holds. None may have the byte 1 either."""
    if len(data) < _WORTH_A_CALL // 2 or (strstr := _strstr()) is None:
        return [needle for needle in needles if data.find(needle) >= 0]
    data = data.replace(b"\0", b"\1")
    return [needle for needle in needles if strstr(data, needle)]


def places(data: bytes, needle: bytes) -> Iterator[int]:
    """Each position of such a needle, where there are many."""
    if 0 in data or (strstr := _strstr()) is None:
        at = -1
        while (at := data.find(needle, at + 1)) >= 0:
            yield at
    else:
        base = strstr(data, b"") or 0
        address = base - 1
        while address := strstr(address + 1, needle) or 0:
            yield address - base


def finder(data: bytes) -> Callable[[bytes, bytes, int], int]:
    """The quickest equal of `bytes.find` for this data, such needles, and a start inside the data."""
    return bytes.find if len(data) < 4 * _WORTH_A_CALL or 0 in data else text_finder()


@cache
def text_finder() -> Callable[[bytes, bytes, int], int]:
    """The same for any data, but it may not look past a NUL."""
    if (strstr := _strstr()) is None:
        return bytes.find

    header = (strstr(b"x", b"") or 0) - id(b"x")  # in CPython an id is an address, and the bytes follow, then a NUL

    def find(data: bytes, needle: bytes, start: int) -> int:
        found = strstr((base := id(data) + header) + start, needle)
        return -1 if found is None else found - base

    return find


@cache
def _strstr(in_background: bool = False) -> Callable[[bytes | int, bytes], int | None] | None:
    if sys.platform != "linux" or sys.implementation.name != "cpython":
        return None
    try:
        import ctypes

        strstr = (ctypes.CDLL if in_background else ctypes.PyDLL)(None).strstr
    except (ImportError, OSError, AttributeError):
        return None
    strstr.argtypes, strstr.restype = (ctypes.c_void_p, ctypes.c_char_p), ctypes.c_void_p
    return strstr
