"""The map's data: spans, lanes, links, folds and limits."""

import hashlib
import json
from collections import Counter

import pytest

from _core.base.times import epoch, iso
from _core.engines.maps.axis import Ruler, Scale, duration, folded
from _core.engines.maps.lanes import Budget
from _core.model.scope import Scope
from _core.questions.execution_map import Drawing, execution_map, spans_of
from _core.render.maps import mermaid, page
from _core.render.maps.layout import pack
from _core.sessions.catalog import Catalog
from map_store import Timed, crowded, eventful, long
from support import FIXTURE_HOME, cited_bytes

NINE = epoch("2026-03-01T09:00:00Z")
FIXTURES = Scope(homes=(str(FIXTURE_HOME),))


def mapped(ref="s1", scope=None, **options):
    return execution_map(scope or Scope(), Drawing([ref], **options)).results[0]


def second(time):
    return time and epoch(time) - NINE


def outline(spans, *kinds):
    return [(s["label"], s["state"], second(s["start"]), second(s["end"])) for s in spans if s["kind"] in kinds]


def test_parallel_calls_overlap_and_a_call_with_no_result_has_no_end(home):
    eventful(home)
    spans = mapped()["lanes"][0]["spans"]
    calls = outline(spans, "tool")
    assert calls[1:3] == [("Read", "work", 7, 13), ("Bash", "failure", 8, 20)]
    assert (calls[-1][:2], calls[-1][3]) == (("Bash", "open"), None)
    assert [s["closed_by"]["text"] for s in spans if s["closed_by"]][1:3] == ["", "2 failed"]
    assert [s["skills"] for s in spans if s["skills"]] == [["testing"]]


def test_failures_retries_and_waits(home):
    eventful(home)
    spans = mapped()["lanes"][0]["spans"]
    assert outline(spans, "error") == [("Request failed", "failure", 20, 23), ("Retry 1 failed", "failure", 23, 28)]
    assert ("Retry 2", "retry", 28, 34) in outline(spans, "model")
    assert outline(spans, "wait") == [("Waiting", "waiting", 34, 35 + 8 * 3600)]
    assert [(s["state"], s["seconds"]) for s in spans if s["kind"] == "question"] == [("waiting", 10)]
    assert all(s["inferred"] for s in spans if s["kind"] in ("wait", "model", "error"))


def test_nested_and_background_agents_are_linked(home):
    eventful(home)
    _, outer, inner, late = mapped()["lanes"]
    assert [(lane["agent"], lane["parent"], lane["depth"], lane["background"]) for lane in (outer, inner, late)] == [
        ("outer", None, 1, False),
        ("inner", "outer", 2, False),
        ("late", None, 1, True),
    ]
    assert b'"id":"call-inner"' in cited_bytes(inner["spawn"]["cite"])
    assert b'"tool_use_id":"call-outer"' in cited_bytes(outer["join"]["cite"])
    assert b"task-notification" in cited_bytes(late["join"]["cite"])


def test_links_that_no_record_states_are_marked_as_inferred(home):
    session = Timed(home).prompt("go")
    helper = session.spawn("the long survey").pause(9).reply("done").save()
    session.result("launched").reply("Started").save()
    lane = mapped()["lanes"][1]
    assert (lane["spawn"]["inferred"], lane["join"]["time"], lane["join"]["cite"]) == (None, lane["end"], None)
    (session.path.with_suffix("") / "subagents" / f"agent-{helper.name}.meta.json").unlink()
    lane = mapped()["lanes"][1]
    assert (second(lane["spawn"]["time"]), lane["name"]) == (2, "Do the long survey")
    assert "quotes its task" in lane["spawn"]["inferred"]


def test_a_result_stored_before_its_call_is_paired(home):
    session = Timed(home).prompt("go").call("Bash", {"command": "ls"}).result().reply("ok")
    session.records[1:3] = reversed(session.records[1:3])
    session.save()
    assert outline(spans_of(mapped()), "tool") == [("Bash", "work", 2, 3)]


def test_the_time_after_a_kill_is_neither_work_nor_waiting(home):
    Timed(home).prompt("go").call("Bash", {"command": "ls"}).pause(9000).prompt("again").pause(9000).reply("ok").save()
    row = mapped()
    assert outline(spans_of(row), "wait", "model") == [("Model", "work", 1, 2), ("Reply", "work", None, 18004)]
    assert [fold["seconds"] for fold in row["axis"]["folds"]] == [9001, 9001]


def test_steps_with_no_time_get_none():
    row = mapped("kimi-cli:c1a10001-0000-4000-8000-000000000003", FIXTURES)
    assert row["axis"] is None
    assert [(s["kind"], s["start"], s["end"]) for s in spans_of(row)] == [
        (kind, None, None) for kind in ("prompt", "tool", "model", "ending")
    ]


def test_forks_rewinds_and_compactions_are_marked():
    fork = [s for s in spans_of(mapped("claude-code:1d88", FIXTURES)) if s["kind"] in ("prompt", "fork")]
    assert [(s["kind"], s["inherited"]) for s in fork] == [("prompt", True)] * 2 + [("fork", False), ("prompt", False)]
    rewound = list(spans_of(mapped("codex:01a2ac76-75d2", FIXTURES)))
    assert [s["kind"] for s in rewound if s["abandoned"] or s["kind"] == "rewind"] == ["prompt", "model", "rewind"]
    compacted = mapped("claude-code:220a", FIXTURES)
    kinds = Counter(s["kind"] for s in spans_of(compacted))
    assert (kinds["compaction"], kinds["wait"], len(compacted["lanes"])) == (2, 5, 1)


def test_every_fixture_session_maps_in_every_form_with_true_citations():
    checked = set()
    for ref in Catalog(FIXTURES).found.sessions:
        answer = execution_map(FIXTURES, Drawing([ref]))
        (row,) = answer.results
        assert len(row["lanes"]) > row["subagents"], ref
        assert page.html(answer).count('class="item ') >= len(list(spans_of(row)))
        assert next(mermaid.diagram(answer)) == "sequenceDiagram"
        for span in spans_of(row):
            if (key := json.dumps(span["cite"])) not in checked:
                checked.add(key)
                assert hashlib.sha256(cited_bytes(span["cite"])).hexdigest() == span["cite"]["sha256"], ref
    assert len(checked) > 500


def test_a_long_session_is_merged_without_losing_a_step_or_a_rare_failure(home, monkeypatch):
    long(home, turns=120, calls=6)
    whole = mapped()
    monkeypatch.setattr("_core.questions.execution_map.PAGE", Budget(spans=50, lanes=5))
    answer = execution_map(Scope(), Drawing(["s1"]))
    spans = list(spans_of(answer.results[0]))
    assert whole["merged"]["blocks"] == 0
    assert len(spans) <= 50 + 10 + 10 + 2
    assert sum(s["count"] for s in spans) == len(list(spans_of(whole)))
    assert sum(s["tools"].get("Bash", 0) for s in spans) == 720
    assert sum(s["filled"] or s["seconds"] for s in spans if s["kind"] == "wait") == 117 * 21 + 2 * 30_001
    assert [s["text"] for s in spans if s["state"] == "failure"] == ["command: check 60 0"]
    assert len(answer.results[0]["axis"]["folds"]) >= 2
    assert "steps are merged into" in answer.coverage.notes[0]


def test_a_window_maps_only_its_stretch(home):
    eventful(home)
    row = mapped(scope=Scope(since=NINE + 10, until=NINE + 21))
    assert [[s["label"] for s in lane["spans"]] for lane in row["lanes"]] == [["Read", "Bash", "Request failed"]]


def test_agents_beyond_the_limit_share_a_lane(home, monkeypatch):
    crowded(home, 9)
    monkeypatch.setattr("_core.questions.execution_map.PAGE", Budget(spans=500, lanes=4))
    row = mapped()
    assert (len(row["lanes"]), row["lanes"][-1]["name"], row["merged"]["subagents"]) == (6, "5 more sub-agents", 5)
    assert sum(s["kind"] == "task" for s in spans_of(row)) == 9


def work(*intervals):
    return [{"start": iso(NINE + a), "end": iso(NINE + b), "state": "work", "count": 1} for a, b in intervals]


@pytest.mark.parametrize(
    ("intervals", "shortest", "folds"),
    [
        ([(0, 10), (30, 40), (4000, 4010)], None, [3960]),
        ([(0, 10), (30, 40), (4000, 4010)], 20, [20, 3960]),
        ([(0, 10), (4000, 4010)], 0, []),
        ([(0, 10), (5, 3000), (2000, 2010)], None, []),
        ([(0, 10), (10, 30_010)], None, [30_000]),
    ],
)
def test_what_is_folded(intervals, shortest, folds):
    assert [fold["seconds"] for fold in folded(work(*intervals), shortest)["folds"]] == folds


def test_a_second_is_as_wide_on_every_axis_and_on_both_sides_of_a_fold():
    axes = [folded(work((0, 60), (9000, 9040)), None), folded(work((500, 520)), None)]
    first, other = (Ruler(axis, Scale(axes)) for axis in axes)
    widths = [r.place(NINE + at + 10) - r.place(NINE + at) for r, at in ((first, 0), (first, 9020), (other, 505))]
    assert widths == pytest.approx([10 / 106] * 3)
    assert (first.place(NINE), first.place(NINE + 9040), other.place(NINE + 500)) == (0, 1, 0)


def test_sessions_can_share_the_clock(home):
    for id, start in (("a", "2026-03-01T09:00:00"), ("b", "2026-03-01T12:00:00")):
        Timed(home, id, start=start).prompt(id).reply("ok").save()
    one, other = (row["axis"] for row in execution_map(Scope(), Drawing(["a", "b"], align="clock")).results)
    assert one == other
    assert [fold["seconds"] for fold in one["folds"]] == [3 * 3600 - 1]


def test_overlapping_bars_stack_up_to_a_limit():
    assert pack([(0, 5), (1, 2), (2, 6), (3, 4), (5, 7)], 8) == [0, 1, 1, 2, 0]
    assert pack([(0, 5), (1, 2), (1, 9)], 2) == [0, 1, 1]


def test_durations():
    seconds = (0.25, 0.9999, 59.96, 93, 3600, 30_000, 90_000)
    assert list(map(duration, seconds)) == ["250 ms", "1.0 s", "1 min", "1 min 33 s", "1 h", "8 h 20 min", "1 d 1 h"]
