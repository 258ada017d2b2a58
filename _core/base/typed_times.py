"""Times as people type them, in English or Chinese, read on the local clock."""

import re
import time
import unicodedata
from datetime import date, datetime, timedelta

from .errors import Refusal
from .times import EARLIEST, LATEST

EXAMPLES = "7d, 2 hours ago, 14:00, yesterday 14:00, last monday, 2026-03-14, 2026-03 or an ISO time"
_DAY = 86400
_UNITS = {
    "s sec second 秒": 1, "m min minute 分钟": 60, "h hr hour 小时": 3600, "d day 天": _DAY, "w week 周 星期": 7 * _DAY,
    "mo month 月": 30 * _DAY, "y year 年": 365 * _DAY,
}  # fmt: skip
_DAYS_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1, "前天": 2}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip
_IN_ENGLISH = {
    "昨晚": "last night", "本周": "this week", "这周": "this week", "上周": "last week", "本月": "this month",
    "上个月": "last month", "上月": "last month", "现在": "now",
}  # fmt: skip
_CLOCK = r"(?:^|(?<!\d)| at )(上午|下午|晚上)? ?(\d\d?)(?:(?::|点)(\d\d)(?::(\d\d)|分)?|点|(?= ?[ap]m$)) ?([ap]m)?$"

Span = tuple[datetime, datetime]
"""From the first instant, to the first one after."""


def parse_moment(text: str, *, end: bool = False) -> float:
    """Epoch seconds. A day, week or month means its first instant, or with `end` its last."""
    words = " ".join(unicodedata.normalize("NFKC", text).lower().replace(",", " ").split())
    words = _IN_ENGLISH.get(words, words)
    if (ago := _seconds_ago(words)) is not None:
        return max(time.time() - ago, EARLIEST + 1)
    try:
        first, after = _span(words, date.today())
        seconds = after.timestamp() - 0.001 if end and after > first else first.timestamp()
    except (ValueError, OverflowError, OSError):
        raise Refusal(f"cannot read {text!r} as a time; use {EXAMPLES}") from None
    return min(max(seconds, EARLIEST + 1), LATEST - 1)


def _seconds_ago(words: str) -> float | None:
    if match := re.fullmatch(r"(?:last |past )?(\d{1,4}(?:\.\d+)?|an? ) ?个?([^\W\d]+?)s?(?: ago|前)?", words):
        size = next((size for names, size in _UNITS.items() if match[2] in names.split()), None)
        is_year = len(match[1]) == 4 and words.endswith("年")
        if size and not is_year:
            return size * (1 if match[1].startswith("a") else float(match[1]))
    return 0 if words == "now" else None


def _span(words: str, today: date) -> Span:
    if re.fullmatch(r"\d{4}-?\d\d-?\d\d[t ]\d\d[\d:.]* ?(?:z|utc|[+-][\d:]+)?", words):
        moment = datetime.fromisoformat(
            re.sub(r" ?UTC| (?=[+Z-])", lambda m: "Z" if "U" in m[0] else "", words.upper())
        )
        return moment, moment
    if clock := re.search(_CLOCK, words):
        part_of_day, hour, minute, second, half = clock.groups()
        hours = int(hour)
        if (half or part_of_day) and hours <= 12:
            hours = hours % 12 + (12 if half == "pm" or part_of_day in ("下午", "晚上") else 0)
        day = _day(words[: clock.start()].strip() or "today", today)
        moment = _midnight(day).replace(hour=hours, minute=int(minute or 0), second=int(second or 0))
        return moment, moment
    if period := _period(words, today):
        return period
    day = _day(words, today)
    return _midnight(day), _midnight(day + timedelta(days=1))


def _period(words: str, today: date) -> Span | None:
    midnight = _midnight(today)
    if words == "last night":
        return midnight - timedelta(hours=6), midnight + timedelta(hours=6)
    if words in ("this week", "last week"):
        monday = midnight - timedelta(days=today.weekday() + (7 if words == "last week" else 0))
        return monday, monday + timedelta(days=7)
    if words in ("this month", "last month"):
        inside = today if words == "this month" else today.replace(day=1) - timedelta(days=1)
        return _month(inside.year, inside.month)
    if match := re.fullmatch(r"(\d{4})[-/.年](\d\d?)月?", words):
        return _month(int(match[1]), int(match[2]))
    if match := re.fullmatch(r"([a-z]{3,}) (\d{4})", words):
        return _month(int(match[2]), _position(match[1], _MONTHS) + 1)
    return None


def _day(words: str, today: date) -> date:
    if words in _DAYS_AGO:
        return today - timedelta(days=_DAYS_AGO[words])
    if match := re.fullmatch(r"(last )?([a-z]{3,})", words):
        back = (today.weekday() - _position(match[2], _WEEKDAYS)) % 7
        return today - timedelta(days=back or (7 if match[1] else 0))
    if match := re.fullmatch(r"(上)?个?(?:周|星期)([一二三四五六日])", words.replace("天", "日")):
        back = today.weekday() - "一二三四五六日".index(match[2])
        return today - timedelta(days=back + 7 if match[1] else back % 7)
    if match := re.fullmatch(r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)[日号]?|(\d\d)(\d\d))", words):
        return date(*(int(part) for part in match.groups() if part))
    if match := re.fullmatch(r"(\d\d?)月(\d\d?)[日号]", words):
        return _latest(int(match[1]), int(match[2]), None, today)
    if match := re.fullmatch(r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}))?", words):
        return _either_way(words, int(match[1]), int(match[2]), match[3], today)
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\.", "", words).replace("-", " ")
    if match := re.fullmatch(r"(?:([a-z]{3,}) (\d\d?)|(\d\d?) ([a-z]{3,}))(?: (\d{4}))?", plain):
        return _latest(_position(match[1] or match[4], _MONTHS) + 1, int(match[2] or match[3]), match[5], today)
    raise ValueError(words)


def _either_way(words: str, first: int, second: int, year: str | None, today: date) -> date:
    """A day and a month as numbers, which countries put in different orders."""
    readings = sorted(
        {_latest(month, day, year, today) for month, day in ((first, second), (second, first)) if month <= 12}
    )
    if len(readings) > 1:
        both = " or ".join(f"{each.day} {_MONTHS[each.month - 1].title()} ({each})" for each in readings)
        raise Refusal(f"{words!r} is ambiguous: it can mean {both}; give the one that you mean, year first")
    if not readings:
        raise ValueError(words)
    return readings[0]


def _latest(month: int, day: int, year: str | None, today: date) -> date:
    """Without a year, the last such day that has come."""
    if year:
        return date(int(year), month, day)
    return date(today.year if (month, day) <= (today.month, today.day) else today.year - 1, month, day)


def _position(word: str, names: tuple[str, ...]) -> int:
    return [name.startswith(word) for name in names].index(True)


def _month(year: int, month: int) -> Span:
    return datetime(year, month, 1), datetime(year + month // 12, month % 12 + 1, 1)


def _midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day)
