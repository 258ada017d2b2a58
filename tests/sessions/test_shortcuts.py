"""Skimming and worker processes give exactly the answers of one plain pass."""

import json
import os
import random
import subprocess
import sys

import pytest

from _core.base import limits, workers
from _core.containers.reader import Reader
from _core.frontends.cli import print_json
from _core.model import streamed
from _core.model.scope import Page, Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import triage
from _core.questions.usage import usage
from claude_store import ClaudeSession
from random_store import KEY, random_session, unmarked_fork
from support import ROOT, comparable


def answers(**scope):
    within = Scope(**scope)
    asked = list_sessions(within), triage(within), usage(within), extract_prompts(within, Selection())
    return [comparable(answer) for answer in (*asked, search(within, Query(["needle"])))]


def damage(path, rng):
    lines = path.read_bytes().splitlines(keepends=True)
    at = rng.randrange(len(lines))
    cut = lines[at][: rng.randrange(len(lines[at]))]
    lines[at] = rng.choice(
        [cut, cut + b"\n", b"\0" * 5 + lines[at], lines[at][:-1], cut + b"\0" * 9 + lines[at][len(cut) :]]
    )
    path.write_bytes(b"".join(lines))


@pytest.mark.parametrize("seed", range(12))
def test_skimming_changes_no_answer(home, monkeypatch, seed):
    rng = random.Random(seed)
    for number in range(40):
        session = random_session(home, f"s{number}", rng)
        if seed % 2 and b"needle" in session.path.read_bytes()[:3000]:
            damage(session.path, rng)
    plain = answers(cache=False)
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: 1)
    skimmed = answers(cache=False)
    if seed % 2:  # a search that finds something does not look for damage in sessions that cannot match
        del plain[-1]["coverage"], skimmed[-1]["coverage"]
    for fast, slow in zip(skimmed, plain, strict=True):
        assert fast == slow


@pytest.mark.parametrize("where", [(), ("snapshot",), ("metadata",)])
@pytest.mark.parametrize("seed", range(4))
def test_a_skimmed_search_finds_what_a_thorough_one_does(home, monkeypatch, seed, where):
    rng = random.Random(seed)
    for number in range(60):
        session = random_session(home, f"s{number}", rng)
        if seed % 2:
            damage(session.path, rng)
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: 1)
    fast, slow = (search(Scope(thorough=each), Query(["needle"], where=where), Page(0)) for each in (False, True))
    assert slow.results
    assert (list(fast.results), fast.extra, fast.coverage.notes) == (
        list(slow.results),
        slow.extra,
        slow.coverage.notes,
    )


def test_a_result_that_comes_a_turn_late_keeps_its_tool_in_a_skimmed_search(home, monkeypatch):
    ClaudeSession(home).prompt("go").reply("on it").call("Bash", {}).prompt("well?").result("a needle").save()
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert [hit["tool"] for hit in search(Scope(), Query(["needle"])).results] == ["Bash"]


@pytest.mark.parametrize("ask", [list_sessions, triage, usage])
def test_a_title_that_names_the_last_reply_is_found_when_skimming(home, monkeypatch, ask):
    session = ClaudeSession(home).prompt("go").reply("on it").prompt("more").reply("done")
    session.records = [record | {"version": "2.0.50"} for record in session.records]
    session.raw(type="file-history-snapshot", messageId="m", snapshot={}).save()
    later = ClaudeSession(home, "later").raw(type="summary", summary="The title", leafUuid=session.parent)
    later.prompt("other").reply("ok").save()
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert "The title" in [row["title"] for row in ask(Scope()).results]


def test_skimming_does_skip_lines(home, monkeypatch):
    session = ClaudeSession(home).prompt("go")
    for _ in range(50):
        session.call("Bash", {}).result("out")
    session.save()
    parsed, parse = [], Reader.parse
    monkeypatch.setattr(Reader, "parse", lambda *args, **more: parsed.append(args) or parse(*args, **more))
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert list_sessions(Scope()).results[0]["updated"] == session.records[-1]["timestamp"]
    assert len(parsed) < 20


def test_usage_in_a_calls_input_is_not_taken_for_the_replys(home, monkeypatch):
    session = ClaudeSession(home).prompt("go").reply("first")
    for _ in range(20):
        session.say({"type": "tool_use", "input": {"a": 1, "usage": {"output_tokens": 1000}}}, requestId="r")
    del session.records[-2]["message"]["usage"]
    session.save()
    parsed, parse = [], Reader.parse
    monkeypatch.setattr(Reader, "parse", lambda *args, **more: parsed.append(args) or parse(*args, **more))
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert usage(Scope()).extra["totals"]["output"] == 20 * 5
    assert len(parsed) < 10


@pytest.mark.parametrize("method", ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"])
def test_workers_change_no_answer(full_home, monkeypatch, method):
    plain = answers(cache=False)
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "START_METHOD", method)
    assert answers(cache=False)[:4] == plain[:4]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_dead_worker_loses_nothing(monkeypatch):
    parent = os.getpid()
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "START_METHOD", "fork")
    results = workers.spread(
        lambda n: os._exit(9) if n == 7 and os.getpid() != parent else (n, os.getpid()), range(20), [1 << 23] * 20, ""
    )
    results = [result for _, result in results]
    assert sorted(n for n, _ in results) == list(range(20))
    assert len({pid for _, pid in results}) > 1


@pytest.mark.parametrize("change", ["vanish", "grow", "replace"])
def test_a_file_that_changes_after_discovery(home, monkeypatch, change):
    steady, changing = (ClaudeSession(home, id).prompt("needle").reply("ok").save() for id in ("steady", "changing"))
    open_file = Reader.open

    def opening(reader, path):
        if path == str(changing.path) and change == "vanish":
            changing.path.unlink()
        stream = open_file(reader, path)
        if path == str(changing.path) and change != "vanish":
            if change == "replace":
                changing.path.unlink()
            changing.prompt("later").save()
        return stream

    monkeypatch.setattr(Reader, "open", opening)
    answer = search(Scope(), Query(["needle"]))
    want = {steady.ref} if change == "vanish" else {steady.ref, changing.ref}
    assert ({row["ref"] for row in answer.results}, answer.coverage.complete) == (want, change != "vanish")


ABANDONED = """
import time
from _core.base import workers
workers.cores, workers.START_METHOD = lambda: 2, "fork"
list(workers.spread(lambda n: print(n, flush=True) or time.sleep(120), range(2), [1 << 30] * 2, ""))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_busy_workers_end_with_a_killed_parent():
    with subprocess.Popen([sys.executable, "-c", ABANDONED], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        parent.kill()
        parent.communicate(timeout=60)  # it returns once no process holds the pipe


def test_a_long_answer_is_streamed_and_is_the_same(home, monkeypatch, capsys):
    ClaudeSession(home).prompt(f"set METRICS_API_KEY={KEY}").prompt("ask Zed").prompt(f"again {KEY}").save()
    scope = Scope(masks=("Zed",))
    kept = extract_prompts(scope)
    monkeypatch.setattr(streamed, "MOST_KEPT", 2)
    long = extract_prompts(scope)
    assert not isinstance(long.results, list) and long.results[1:] == kept.results[1:]
    print_json(long.streaming_json())
    assert json.loads(capsys.readouterr().out) == long.as_json() == kept.as_json()
    assert sum(kept.extra["redacted"].values()) >= 3


def test_a_result_that_is_stored_again_does_not_change_a_skimmed_ending(home, monkeypatch):
    session = ClaudeSession(home).prompt("go").reply("on it").call("Bash", {}).result("out")
    session.reply("done").prompt("again").call("Bash", {}, id=session.last_call)
    session.records.append(session.records[3])
    session.save()
    thorough = triage(Scope(thorough=True)).results
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert triage(Scope()).results == thorough
    assert thorough[0]["ending"] == "stuck_on_tool"


def test_a_call_that_is_stored_again_on_an_unended_line_does_not_change_a_skimmed_ending(home, monkeypatch):
    session = ClaudeSession(home).prompt("go").reply("on it").call("Mcp", {}).result([{"type": "text", "text": "out"}])
    session.reply("so").call("Bash", {}).result("out").reply("and").call("Bash", {}).result("out")
    session.records.append(session.records[2])
    session.save().path.write_bytes(session.path.read_bytes().rstrip())
    thorough = triage(Scope(thorough=True)).results
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert triage(Scope()).results == thorough
    assert thorough[0]["ending"] == "stuck_on_tool"


@pytest.mark.parametrize("session_first", [False, True])
@pytest.mark.parametrize("before", ["reply", "result", "copy"])
def test_a_queued_prompt_on_the_line_of_a_routine_record_is_not_skipped(home, monkeypatch, before, session_first):
    session = ClaudeSession(home).prompt("go").reply("on it").call("Bash", {})
    if before == "result":
        session.result("out")
    elif before == "copy":
        session.raw(type="api-request-blob", message={"content": "go"})
    session.raw(type="queue-operation", operation="enqueue", timestamp=session.tick(), content="and this")
    session.reply("so").prompt("thanks").reply("done")
    if session_first:  # as before release 2.1
        keys = ("parentUuid", "isSidechain", "cwd", "sessionId", "version")
        session.records = [{key: r[key] for key in keys if key in r} | r for r in session.records]
    stored = session.save().path.read_bytes()
    session.path.write_bytes(stored.replace(b'\n{"type":"queue', b'{"type":"queue'))
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert "and this" in [row["text"] for row in extract_prompts(Scope()).results]


def test_a_reply_without_a_model_does_not_start_skipping(home, monkeypatch):
    session = ClaudeSession(home).prompt("go").reply("first").reply("second").prompt("more").reply("third")
    del session.records[1]["message"]["model"]
    session.records[-1]["message"]["model"] = "model-z"
    session.save()
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert list_sessions(Scope()).results[0]["model"] == "model-a"


def test_a_turn_that_only_a_replys_id_shows_to_be_a_copy_is_marked_in_a_skimmed_search(home, monkeypatch):
    parent = ClaudeSession(home, "parent").prompt("go").reply("on it").prompt("a needle").reply("found")
    unmarked_fork(home, parent, "fork").prompt("my own").reply("ok").save()
    parent.records[2] |= {"uuid": "another", "message": {"role": "user", "content": "other words"}}
    parent.save()
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    for thorough in (True, False):
        assert [hit["inherited"] for hit in search(Scope(thorough=thorough), Query(["needle"])).results] == [True]
