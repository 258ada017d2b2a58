"""Times: epoch seconds inside, ISO 8601 in UTC in JSON, the local zone for people."""

import re
import time
from datetime import UTC, datetime, timedelta

from .errors import Refusal

_EARLIEST, _LATEST = 86400.0, 32503680000.0  # a zero is a placeholder, not 1970; the upper end is the year 3000
_UNITS = {"m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def epoch(value: object) -> float | None:
    """A stored time (ISO text, or epoch seconds, ms, us or ns) as epoch seconds. Text without a zone is UTC."""
    try:
        if type(value) is str and value.endswith("Z"):
            seconds = datetime.fromisoformat(value).timestamp()
        elif isinstance(value, str) and not value.isdigit():
            moment = datetime.fromisoformat(value)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        elif isinstance(value, int | float | str):
            seconds = float(value)
            for _ in range(3):
                if seconds > 1e11:
                    seconds /= 1000
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return seconds if _EARLIEST < seconds < _LATEST else None


def iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(round(seconds, 3), UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def local(value: str | float | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """A time on the user's clock, or "?"."""
    seconds = epoch(value)
    return "?" if seconds is None else time.strftime(pattern, time.localtime(seconds))


def zone() -> str:
    """The local zone's name and its present offset."""
    name, offset = time.strftime("%Z"), time.strftime("%z")
    return "UTC" if name == "UTC" else f"{name} (UTC{offset[:3]}:{offset[3:]})"


def parse_moment(text: str, *, end: bool = False) -> float:
    """A time that a user typed. A whole day means its first instant on the local clock, or with `end` its last."""
    word = text.strip().lower()
    if word == "now":
        return time.time()
    if match := re.fullmatch(r"(\d{1,4})\s*(min|m|h|d|w)", word):
        return time.time() - int(match[1]) * _UNITS[match[2]]
    try:
        if word in ("today", "yesterday"):
            day = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
            day -= timedelta(days=word == "yesterday")
        elif re.fullmatch(r"\d{4}-?\d\d-?\d\d", word):
            day = datetime.fromisoformat(word)
        else:
            return _in_range(datetime.fromisoformat(word.upper()).timestamp())
        return _in_range((day + timedelta(days=1)).timestamp() - 0.001 if end else day.timestamp())
    except (ValueError, OverflowError, OSError):
        raise Refusal(
            f"cannot read {text!r} as a time; use 7d, 12h, 30m, 2w, today, yesterday, 2026-03-01 or 2026-03-01T09:30"
        ) from None


def _in_range(seconds: float) -> float:
    return min(max(seconds, _EARLIEST + 1), _LATEST - 1)
