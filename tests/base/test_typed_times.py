"""Times as people type them. The clock stands at Wednesday 18 March 2026, 10:00, in Shanghai."""

import time
from datetime import date

import pytest

from _core.base import typed_times
from _core.base.errors import Refusal
from _core.base.times import local
from _core.base.typed_times import parse_moment

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set")


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    class Today(date):
        @classmethod
        def today(cls):
            return date(2026, 3, 18)

    monkeypatch.setenv("TZ", "CST-8")
    time.tzset()
    monkeypatch.setattr(typed_times, "date", Today)
    monkeypatch.setattr(time, "time", lambda: 1773799200)


def shown(text, **options):
    return local(parse_moment(text, **options), "%Y-%m-%d %H:%M:%S").removeprefix("2026-")


@pytest.mark.parametrize(
    ("texts", "moment"),
    [
        (["now", "现在"], "03-18 10:00:00"),
        (["2h", "2 hours ago", "120 min", "2小时前", "2个小时前"], "03-18 08:00:00"),
        (["7d", "a week ago", "last 7 days", "7天前"], "03-11 10:00:00"),
        (["14:00", "2pm", "today at 2:00 PM", "下午2点", "１４：００"], "03-18 14:00:00"),
        (["Yesterday 14:00", "昨天 14:00", "昨天14点", "2026/3/17 14:00", "2026-03-17T14:00"], "03-17 14:00:00"),
        (["2026-03-17T06:00Z", "2026-03-17 06:00 UTC", "2026-03-17 07:00:00 +01:00"], "03-17 14:00:00"),
        (["12am"], "03-18 00:00:00"),
    ],
)
def test_a_moment_is_the_same_at_either_end(texts, moment):
    assert {text: (shown(text), shown(text, end=True)) for text in texts} == dict.fromkeys(texts, (moment, moment))


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        (["yesterday", "昨天", "tuesday", "last Tue", "周二"], "03-17", "03-17"),
        (["wednesday"], "03-18", "03-18"),
        (["last wednesday", "上周三"], "03-11", "03-11"),
        (["2026/03/14", "2026.3.14", "20260314", "2026年3月14日", "3月14号", "14/3/2026", "3/14"], "03-14", "03-14"),
        (["March 14th, 2026", "14 Mar", "14-mar-2026"], "03-14", "03-14"),
        (["3/3/2026"], "03-03", "03-03"),
        (["Dec 20"], "2025-12-20", "2025-12-20"),
        (["last week", "上周"], "03-09", "03-15"),
        (["2026-02", "2026年2月", "feb 2026", "last month"], "02-01", "02-28"),
    ],
)
def test_a_day_or_longer_is_taken_whole(texts, first, last):
    want = (f"{first} 00:00:00", f"{last} 23:59:59")
    assert {text: (shown(text), shown(text, end=True)) for text in texts} == dict.fromkeys(texts, want)


def test_an_ambiguous_date_is_refused_with_both_readings():
    with pytest.raises(Refusal, match=r"4 March \(2026-03-04\) or 3 April \(2026-04-03\)"):
        parse_moment("03/04/2026")


@pytest.mark.parametrize(
    "text", ["", "soon", "25:00", "2026-13", "2026-02-30", "31/31/2026", "last", "3 moons ago", "2026年"]
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(Refusal, match="yesterday 14:00"):
        parse_moment(text)
