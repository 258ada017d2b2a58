"""JSON files that people edit."""

import json
import re
from typing import Any

from . import fs

_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = r"//[^\n]*|/\*.*?\*/"


def load(path: str) -> Any:
    """Editors allow comments and trailing commas, so these do too. Raises OSError, or ValueError with the cause."""
    with open(fs.open_regular(path), "rb") as file:
        raw = file.read()
    text = raw.decode(json.detect_encoding(raw))
    for allowed in (_COMMENT, r",(?=\s*[}\]])"):
        text = re.sub(f"{_STRING}|{allowed}", _blanked, text, flags=re.DOTALL)
    if not text.strip():
        raise ValueError("it is empty")
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except json.JSONDecodeError as error:
        advice = "; write each backslash in a path twice" if "\\" in text[max(error.pos - 1, 0) : error.pos + 1] else ""
        raise ValueError(f"it is not valid JSON ({error}){advice}") from None


def _blanked(match: re.Match[str]) -> str:
    """Spaces keep the line and column of a later error true."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
