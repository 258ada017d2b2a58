"""A substring test for large buffers.

Python's own is a byte-by-byte loop when the needle is short. The C library's strstr is vectorised on Linux, and there
is several times faster.
"""

import sys
from collections.abc import Callable
from functools import cache

_WORTH_A_CALL = 16384


def contains(data: bytes, needle: bytes) -> bool:
    """`needle in data`, for a needle without NUL."""
    if len(data) < _WORTH_A_CALL or (strstr := _strstr()) is None or 0 in data:
        return needle in data
    return strstr(data, needle) is not None


@cache
def _strstr() -> Callable[[bytes, bytes], int | None] | None:
    if sys.platform != "linux":
        return None
    try:
        import ctypes

        function = ctypes.CDLL(None).strstr
    except (ImportError, OSError, AttributeError):
        return None
    function.argtypes, function.restype = (ctypes.c_char_p, ctypes.c_char_p), ctypes.c_void_p
    return function
