"""Telling a command from a prompt by its text, where no field says which it is."""

import re

_SLASH = re.compile(r"/[\w:.-]+(?:\s|$)")


def is_slash_command(text: str) -> bool:
    """A path such as /etc/hosts is none."""
    return _SLASH.match(text) is not None


def is_command(text: str) -> bool:
    """A slash command, or a ! line for the shell."""
    return text.startswith("!") or is_slash_command(text)
