"""Substring tests for large buffers.

Python's own is a byte-by-byte loop when the needle is short. The C library's strstr is vectorised on Linux, and there
is several times faster.
"""

import sys
from collections.abc import Callable
from functools import cache

_WORTH_A_CALL = 16384

Find = Callable[[bytes, bytes, int], int]


def contains(data: bytes, needle: bytes) -> bool:
    """`needle in data`, for a needle that is not empty and has no NUL."""
    return finder(data)(data, needle, 0) >= 0


def finder(data: bytes) -> Find:
    """The quickest equal of `bytes.find` for this data, such needles, and a start inside the data."""
    return bytes.find if len(data) < _WORTH_A_CALL or 0 in data else _c_find()


@cache
def _c_find() -> Find:
    if sys.platform != "linux":
        return bytes.find
    try:
        import ctypes

        strstr = ctypes.CDLL(None).strstr
    except (ImportError, OSError, AttributeError):
        return bytes.find
    strstr.argtypes, strstr.restype = (ctypes.c_void_p, ctypes.c_char_p), ctypes.c_void_p

    def find(data: bytes, needle: bytes, start: int) -> int:
        base: int = strstr(data, b"")  # the empty string is found at the start; bytes objects always end in a NUL
        found: int | None = strstr(base + start, needle)
        return -1 if found is None else found - base

    return find
