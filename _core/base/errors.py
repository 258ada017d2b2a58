"""Errors that a user can act on."""

import sys


class Refusal(Exception):
    """Bad input or a refused action. The message names the cause and the way out; scripts exit 2."""


def install_hint(package: str) -> str:
    """The sentence that tells a user how to get a missing package."""
    return f"the {package} package is not installed; install it with: {sys.executable} -m pip install {package}"


def reason(error: BaseException) -> str:
    """An exception as a short phrase, without the path that the caller already shows."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
