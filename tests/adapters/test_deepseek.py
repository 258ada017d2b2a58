"""The traps of dsh's format, and the generations that the fixtures lack."""

from collections import Counter

import pytest

from _core.model.events import FileOp, Usage
from _core.model.scope import Scope
from _core.sessions.catalog import Catalog
from support import cited_bytes, ending, prompts, read, write_jsonl

START = ("turn/start", {})


def blocks(text):
    return [{"type": "text", "text": text}]


def user(text, kind="user"):
    return "user/message", {"id": text, "content": blocks(text), "source": {"kind": kind}}


def splice(*texts, **more):
    return "agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [user(t)[1] for t in texts], **more}


def reply(text="ok", **more):
    return "assistant/message", {"message": {"content": blocks(text)}, **more}


def call(tool, arguments="{}"):
    return "tool/call", {"callId": "c", "name": tool, "arguments": arguments}


def result(text="", failed=False, **more):
    return "tool/result", {
        "message": {"role": "tool", "toolCallId": "c", "content": blocks(text), "isError": failed},
        **more,
    }


def end(kind, **more):
    return "turn/end", {"reason": {"kind": kind, **more}}


def save(home, records, id="session-s", file="session.jsonl", **header):
    head = {"type": "session", "version": 0, "id": id, "createdAt": 1772359200000, "cwd": "/home/dev/p", **header}
    rows = [{"type": kind, "seq": n, "time": 1772359201000 + n, "data": data} for n, (kind, data) in enumerate(records)]
    return write_jsonl(home / ".dsh/sessions/--p--" / id / file, [head, *rows])


def test_a_recorded_session_gives_each_text_once(full_home):
    events, reading = read("deepseek:session-52b8")
    assert Counter(event.kind for event in events) == {
        "prompt": 1, "task": 1, "injected": 2, "thinking": 1, "assistant": 2, "tool_call": 2, "tool_result": 2,
        "usage": 4, "turn_end": 2, "title": 3,
    }  # fmt: skip
    assert reading.problems == []
    (agent,) = reading.facts.agents.values()
    assert (agent.description, agent.call_id) == ("Audit exporter", "call_12eb7e15227342708f64c513")
    last = [event for event in events if event.usage][-1]
    assert (last.usage, last.agent, last.text) == (Usage(1899, 47, 512, model="deepseek-v4-flash"), agent.id, "")


def test_a_checkpoint_does_not_repeat_its_summary(full_home):
    events, _ = read("deepseek:session-829f")
    assert [event.kind for event in events if "amber-heron" in event.text] == ["summary"]
    assert ("command", "/compact") in prompts(events)


def test_a_torn_last_frame_leaves_the_rest(full_home):
    (path,) = full_home.glob(".dsh/sessions/*/session-52b8*/*")
    path.write_bytes(path.read_bytes()[:-20])
    events, reading = read("deepseek:session-52b8")
    assert (len(prompts(events)), [problem.code for problem in reading.problems]) == (1, ["tail"])


def test_prompts_that_never_left_the_inbox(home):
    taken, cancelled = splice(removedCount=1), splice(removedCount=1, outcome="canceled")
    save(home, [splice("a"), START, taken, user("a"), call("bash"), splice("b"), cancelled, splice("c")])
    events, _ = read("deepseek:session-s")
    assert [(e.text, e.form, e.status) for e in events if e.kind == "prompt"] == [
        ("a", "prompt", None), ("b", "queued", "withdrawn"), ("c", "queued", "undelivered"),
    ]  # fmt: skip
    assert ending(events) == "stuck_on_tool"


def test_a_reply_that_survives_only_as_deltas(home):
    delta = ("assistant/chunk", {"chunk": {"type": "text-delta", "index": 0, "text": "dle"}})
    save(home, [user("go"), ("text-chunks", {"index": 0, "texts": ["a n", "ee"]}), delta])
    event = read("deepseek:session-s")[0][-1]
    assert (event.kind, event.text, event.status) == ("assistant", "a needle", "partial")
    assert [piece in cited_bytes(event.cite.as_json()) for piece in (b'"a n"', b'"dle"', b'"go"')] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("last", "want"),
    [
        (
            [call("bash"), result("?", True, error={"code": "TOOL_OUTCOME_UNKNOWN"}), end("interrupted")],
            "stuck_on_tool",
        ),
        ([end("interrupted")], "unanswered"),
        ([call("bash"), result("", True), end("aborted", reason={"kind": "user"})], "interrupted"),
        ([("llm/retry", {"failure": {"code": "SERVER"}}), reply(), end("completed")], "done"),
        ([end("error", error={"code": "RATE_LIMIT", "message": "wait"})], "quota"),
        ([end("error", error={"code": "TRANSPORT", "message": "reset"})], "net_error"),
        ([reply(), end("max-tokens")], "unknown"),
        ([call("ask_user_question")], "awaiting_user"),
        ([reply(), end("completed"), splice("b"), START, splice(removedCount=1)], "unanswered"),
    ],
)
def test_endings(home, last, want):
    save(home, [START, user("go"), *last])
    assert ending(read("deepseek:session-s")[0]) == want


def test_only_the_newest_generation_is_read(home):
    seed = ("session/end-seed", {"inherited": True})
    answer = result('{"answers":[{"selected":["Red"],"custom":"but dark"}]}')
    save(home, [user("old copy")])
    records = [user("a"), seed, user("b"), seed, user("c"), ("session/end-seed", {}), user("rules", "plugin:rules"),
               ("system/message", {"content": "built in"}), call("ask_user_question"), answer]  # fmt: skip
    save(home, records, file="session.v4.jsonl", version=4, isSeeded=True, parentSession="session-p")
    events, reading = read("deepseek:session-s")
    assert [(e.text, e.form, e.marks.inherited) for e in events if e.kind == "prompt"] == [
        ("a", "prompt", True), ("b", "prompt", True), ("c", "prompt", False), ("Red", "choice", False),
        ("but dark", "answer", False),
    ]  # fmt: skip
    assert (reading.facts.forked_from, reading.problems) == ("session-p", [])


def test_nested_and_seeded_sub_agents_outlive_their_parent(home):
    save(home, [user("copy"), reply(usage={"inputTokens": 9}), user("one")], "a", origin="subagent",
         parentSession="session-s", seedLength=2)  # fmt: skip
    save(home, [user("two")], "b", origin="subagent", parentSession="a")
    assert list(Catalog(Scope()).found.sessions) == ["deepseek:session-s"]
    events, reading = read("deepseek:session-s")
    assert [(event.kind, event.text, event.agent) for event in events] == [("task", "one", "a"), ("task", "two", "b")]
    assert (reading.session.gone, reading.facts.cwd) == (True, "/home/dev/p")


def test_a_refused_call_and_an_insertion(home):
    asked = [("approval/asked", {"id": "q", "callId": "c"}), ("approval/decided", {"id": "q", "outcome": "rejected"})]
    save(home, [call("str_replace_editor", '{"command":"insert","path":"/f","new_str":"x"}'), *asked, result("", True)])
    insertion, refusal = read("deepseek:session-s")[0]
    assert (insertion.files, refusal.status) == ((FileOp("edit", "/f"),), "rejected")


@pytest.mark.parametrize(
    ("last", "total", "whole"), [("b", 2, True), ("b", 3, False), ("b... (line truncated to 2000 chars)", 2, False)]
)
def test_a_read_is_whole_if_it_shows_every_line(home, last, total, whole):
    lines = [{"number": 1, "text": "a"}, {"number": 2, "text": last}]
    save(home, [call("read"), result(meta={"path": "/f", "lines": lines, "totalLines": total})])
    cut = FileOp("read", "/f", f"a\n{last}", whole=False)
    want = FileOp("read", "/f", "a\nb\n", final_newline="hidden") if whole else cut
    assert read("deepseek:session-s")[0][1].files == (want,)


@pytest.mark.parametrize(
    ("arguments", "text", "want"),
    [
        ("{}", "no\n[exit code: 2]", ("error", 2)),
        ("{}", "no\n[exit code: 2]\n\n(Omitted 9 bytes. Full formatted result stored at: /tmp/x.)", ("error", 2)),
        ("{}", "[exit code: 2]\nwas only printed", ("ok", 0)),
        ("{}", "[timed out after 5ms]\n[killed by signal: SIGTERM]", ("error", None)),
        ('{"run_in_background": true}', "started background job 1", ("ok", None)),
    ],
)
def test_how_a_command_ended(home, arguments, text, want):
    save(home, [call("bash", arguments), result(text)])
    event = read("deepseek:session-s")[0][1]
    assert (event.status, event.exit_code) == want


@pytest.mark.parametrize(
    ("policy", "outcome", "want"), [("ask", "allowed-once", (True, "person")), ("never", "rejected", (False, "mode"))]
)
def test_who_decided(home, policy, outcome, want):
    settings = [("sandbox/mode", {"mode": "read-only"}), ("approval/policy", {"policy": policy})]
    asked = [("approval/asked", {"id": "q", "callId": "c"}), ("approval/decided", {"id": "q", "outcome": outcome})]
    save(home, [*settings, call("bash"), *asked, result("", True)])
    event, answer = read("deepseek:session-s")[0]
    assert (event.call.permission_mode, event.call.approval[:2], answer.status) == ("read-only", want, "error")


def test_the_person_speaks_in_plan_feedback_and_to_a_sub_agent(home):
    save(home, [call("exit_plan_mode"), result("Error: The user chose to keep planning; their feedback: less", True)])
    typed = ("user/message", {"content": blocks("stop"), "source": {"kind": "user", "rpcId": "r"}})
    save(home, [user("task"), typed], "a", origin="subagent", parentSession="session-s")
    assert prompts(read("deepseek:session-s")[0]) == [("feedback", "less"), ("prompt", "stop")]


def test_a_sub_agent_whose_header_is_lost_is_not_the_persons_session(home):
    id = "0a0a0a0a-0000-4000-8000-000000000000"
    path = save(home, [user("task")], id)
    path.write_bytes(path.read_bytes().partition(b"\n")[2])
    events, reading = read(f"deepseek:{id}")
    assert ([event.kind for event in events], reading.session.gone) == (["task"], True)


def test_a_session_that_only_the_index_names_is_gone(home):
    workspace = {"path": "/home/dev/p", "sessionIds": ["session-lost"]}
    write_jsonl(home / ".dsh/storages/workspace.json", [{"tables": {"workspaces": {"w": workspace}}}])
    _, reading = read("deepseek:session-lost")
    assert (reading.session.gone, reading.facts.cwd) == (True, "/home/dev/p")
