"""Usage by period, its estimated cost, and its CSV."""

import csv
import io
import json
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from _core.base.errors import Refusal
from _core.engines.pricing import own_file
from _core.model.scope import Scope
from _core.questions.usage import Spending, usage
from claude_store import ClaudeSession
from support import write_jsonl

OWN = {"model-a": {"input": 3, "output": 15, "cache_read": 0.3, "above": {"200000": {"input": 6}}}}


def spend(session, model="model-a", at=None, input=1000, output=100, read=0, written=0):
    if at:
        session.now = datetime.fromisoformat(at).replace(tzinfo=UTC)
    counts = {"input_tokens": input, "output_tokens": output}
    counts |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    session.prompt("go").reply("ok").records[-1]["message"] |= {"model": model, "usage": counts}
    return session.save()


def table(by, *keys, **request):
    return [tuple(row[key] for key in keys) for row in usage(Scope(), Spending(by, **request)).results]


@pytest.fixture
def prices(tmp_path):
    (tmp_path / "prices.json").write_text(json.dumps(OWN))
    return str(tmp_path / "prices.json")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs tzset")
def test_weeks_and_months_are_on_the_local_clock(home, monkeypatch):
    session = ClaudeSession(home)
    for at in ("2026-02-28T15:00:00", "2026-02-28T17:00:00", "2026-03-01T17:00:00"):  # Saturday, and Sunday, in UTC
        spend(session, at=at)
    assert table(["week"], "week", "requests") == [("2026-02-23", 3)]
    monkeypatch.setenv("TZ", "CST-8")
    time.tzset()
    assert table(["week"], "week", "requests") == [("2026-03-02", 1), ("2026-02-23", 2)]
    assert table(["month"], "month", "requests") == [("2026-03", 2), ("2026-02", 1)]


def test_two_groupings(home):
    spend(spend(spend(ClaudeSession(home), "small", output=1), "large", output=900), "small", "2026-04-01T09:00:00")
    spend(spend(ClaudeSession(home, "s2"), "large"), "large")
    want = [("2026-04", "small", 1, 1), ("2026-03", "large", 3, 2), ("2026-03", "small", 1, 1)]
    assert table("month,model", "month", "model", "requests", "sessions") == want
    with pytest.raises(Refusal, match="one grouping or two"):
        table("month,model,project")


def test_a_whole_sessions_cost_is_given_by_model_and_by_period_where_the_records_allow(home):
    by_model = {"model-a": {"costUSD": 0.5}, "titler": {"costUSD": 0.25}}
    session = spend(spend(ClaudeSession(home)), at="2026-03-02T09:00:00")
    session.raw(type="cost-state", totalCostUSD=0.75, modelUsage=by_model).save()
    want = [("2026-03", "model-a", 2, 0.5), ("2026-03", "titler", 0, 0.25)]
    assert table("month,model", "month", "model", "requests", "cost") == want
    assert table("month", "cost") == [(0.75,)]
    by_day = usage(Scope(), Spending(["day"]))
    assert by_day.extra["totals"]["cost"] is None and "more than one period" in by_day.coverage.notes[0]


def test_a_long_request_pays_the_higher_rate_and_short_ones_never_add_up_to_it(home, prices):
    spend(spend(ClaudeSession(home, "short"), input=150_000, output=0), input=150_000, output=0)
    long = spend(ClaudeSession(home, "long"), input=100_000, output=1000, read=100_000, written=10_000)
    spend(long, input=1000, output=0)
    costs = dict(table([], "ref", "estimated_cost", prices=prices))
    assert costs == {"claude-code:short": 0.9, "claude-code:long": pytest.approx(0.6 + 0.015 + 0.03 + 0.06 + 0.003)}


def test_a_stored_total_is_not_taken_for_one_long_request(home, prices):
    counts = {"usage": {"inputTokens": 1_000_000, "outputTokens": 0}}
    steps = [
        ("session.start", {"sessionId": "s"}),
        ("user.message", {"content": "go"}),
        ("session.shutdown", {"modelMetrics": {"model-a": counts}}),
    ]
    records = [{"type": kind, "data": data, "id": kind, "timestamp": "2026-03-01T09:00:00Z"} for kind, data in steps]
    write_jsonl(home / ".copilot/session-state/s/events.jsonl", records)
    assert table([], "estimated_cost", prices=prices) == [(3.0,)]


def test_an_unknown_model_is_null_and_named_and_recorded_cost_stays_apart(home, prices):
    spend(spend(ClaudeSession(home), "model-a"), "mystery").raw(type="cost-state", totalCostUSD=7.0).save()
    by_model = table(["model"], "model", "estimated_cost", prices=prices)
    assert by_model == [("model-a", 0.0045), ("mystery", None)]
    answer = usage(Scope(), Spending(prices=prices))
    assert [answer.results[0][key] for key in ("cost", "estimated_cost", "unpriced_requests")] == [7.0, 0.0045, 1]
    assert answer.extra["prices"]["unpriced_models"] == ["mystery"]
    assert any("mystery" in note for note in answer.coverage.notes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_default_price_file_as_an_editor_saves_it(home, encoding):
    spend(ClaudeSession(home), "Model-A-2026")
    path = Path(own_file.default_path())
    path.parent.mkdir(parents=True)
    text = '{\r\n"*": {"input": 9, "output": 9},\r\n"MODEL-a*": {"Input": 1, "output": 10}}\r\n'
    path.write_bytes(text.encode(encoding))
    assert table([], "estimated_cost") == [(0.002,)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "line 1"),
        ("[]", "not an object"),
        ('{"m": {"input": 1}}', "no rate for output"),
        ('{"m": {"input": "1", "output": 1}}', "input rate of 'm'"),
        ('{"m": {"input": NaN, "output": 1}}', "input rate of 'm'"),
        ('{"m": {"input": 1, "output": 1, "cached": 1}}', "the key 'cached'"),
        ('{"m": {"input": 1, "output": 1, "above": {"200k": {}}}}', "'200k'"),
    ],
)
def test_a_bad_price_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(Refusal, match=cause):
        table([], prices=str(tmp_path / "p.json"))


@pytest.mark.parametrize("model", ["claude-sonnet-4-5-20250929", "gemini-2.5-pro", "gpt-5", "o3", "deepseek-chat"])
def test_the_estimate_is_what_the_price_library_gives(home, model):
    genai_prices = pytest.importorskip("genai_prices")
    session, want = ClaudeSession(home), 0
    for at, read in (("2025-05-01T09:00:00", 5000), ("2026-03-01T09:00:00", 250_000), ("2026-03-01T20:00:00", 5000)):
        spend(session, model, at, read=read, written=700)
        tokens = genai_prices.Usage(
            input_tokens=1700 + read, cache_read_tokens=read, cache_write_tokens=700, output_tokens=100
        )
        want += genai_prices.calc_price(tokens, model, genai_request_timestamp=session.now).total_price
    assert table([], "estimated_cost") == [(pytest.approx(float(want)),)]


def test_own_prices_override_the_table_which_is_loaded_only_once(home, tmp_path, monkeypatch):
    pytest.importorskip("genai_prices")
    spend(spend(ClaudeSession(home), "anthropic/claude-sonnet-4-5", output=200), "gpt-5")
    first = usage(Scope(), Spending(["model"]))
    assert first.results[0]["estimated_cost"] == 0.006 and first.extra["prices"]["date"] > "2025"
    monkeypatch.delattr(sys.modules["_core.engines.pricing.table"], "schedule")
    assert usage(Scope(), Spending(["model"])) == first
    (tmp_path / "p.json").write_text('{"gpt-5": {"input": 0, "output": 0}}')
    assert table(["model"], "estimated_cost", prices=str(tmp_path / "p.json")) == [(0.006,), (0,)]


def test_without_a_table_the_note_says_what_to_install(home, monkeypatch):
    spend(ClaudeSession(home), "gpt-5")
    monkeypatch.setattr(sys, "path", [p for p in sys.path if not os.path.isdir(os.path.join(p, "genai_prices"))])
    answer = usage(Scope())
    assert answer.results[0]["estimated_cost"] is None
    assert "pip install genai-prices" in answer.coverage.notes[-1]


def test_csv_has_every_row_and_no_formula(home, run, prices):
    for number in range(31):
        spend(ClaudeSession(home, f"s{number:02}").raw(type="custom-title", customTitle='=HYPERLINK("x");\n库存,'))
    out = run("analyze", "usage", "--csv", "--prices", prices).out
    assert out[0] == "\ufeff"
    rows = list(csv.DictReader(io.StringIO(out[1:])))
    assert len(rows) == 31
    assert [rows[0][key] for key in ("title", "input", "cost", "estimated_cost")] == [
        "'=HYPERLINK(\"x\"); 库存,", "1000", "", "0.0045",
    ]  # fmt: skip
