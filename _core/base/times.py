"""Times: epoch seconds inside, ISO 8601 in UTC in JSON, the local zone for people."""

import time
from datetime import UTC, datetime

EARLIEST, LATEST = 86400.0, 32503680000.0  # a zero is a placeholder, not 1970; the upper end is the year 3000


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
    return seconds if EARLIEST < seconds < LATEST else None


def local_epoch(text: str) -> float | None:
    """ISO text that a program wrote from the local clock, as epoch seconds. It is read in this machine's zone."""
    try:
        return epoch(datetime.fromisoformat(text).timestamp())
    except (ValueError, OverflowError, OSError):
        return None


def iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(round(seconds, 3), UTC).isoformat("T", "milliseconds")[:-6] + "Z"


def local(value: str | float | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """A time on the user's clock, or "?"."""
    seconds = epoch(value)
    return "?" if seconds is None else time.strftime(pattern, time.localtime(seconds))


def zone() -> str:
    """The local zone's name and its present offset."""
    name, offset = time.strftime("%Z"), time.strftime("%z")
    return "UTC" if name == "UTC" else f"{name} (UTC{offset[:3]}:{offset[3:]})"
