"""Claude Code's traps. What is true of its recorded sessions is checked by the contract suite."""

import os
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import Triage, triage
from _core.questions.usage import Spending, usage
from claude_store import ClaudeSession
from support import read, write_jsonl

TYPED = {"origin": {"kind": "human"}, "promptSource": "typed"}


def prompts(*refs):
    return [(row["kind"], row["text"]) for row in extract_prompts(Scope(), Selection(refs)).results]


def ending(session):
    return triage(Scope(), Triage(refs=[session.save().ref])).results[0]["ending"]


def queue(session, operation, content=None):
    return session.raw(type="queue-operation", operation=operation, timestamp=session.tick(), content=content)


def test_a_recorded_session_event_by_event(full_home):
    events, reading = read("claude-code:85f9218c")
    counts = {"prompt": 2, "assistant": 2, "tool_call": 1, "tool_result": 1, "usage": 3, "title": 1}
    assert (Counter(event.kind for event in events), reading.problems) == (counts, [])
    said = [event for event in events if event.kind == "prompt"][1]
    text = "Never force-push main, open a PR from fix/proration instead"
    assert (said.form, said.author, said.text, said.agent) == ("feedback", "human", text, None)


@pytest.mark.parametrize(
    "text",
    ["<system-reminder>mine</system-reminder>", "[Request interrupted by user]", "Stop hook feedback:\nmine", "<b>"],
)
def test_a_person_may_type_any_marker(home, text):
    ClaudeSession(home).prompt(text, **TYPED).save()
    assert prompts() == [("prompt", text)]


def test_each_block_is_judged_alone(home):
    blocks = ["<ide_opened_file>a.py is open</ide_opened_file>", "fix it", "<system-reminder>x</system-reminder>"]
    session = ClaudeSession(home).prompt([{"type": "text", "text": text} for text in blocks])
    session.prompt("<system-reminder>\nnote\n</system-reminder>\nand this")
    session.prompt("<system-reminder> is a tag that I keep seeing").prompt("a skill's body", isMeta=True).save()
    assert [text for _, text in prompts()] == ["fix it", "and this", "<system-reminder> is a tag that I keep seeing"]


def test_a_paste_in_the_middle_of_typing(home):
    ClaudeSession(home).prompt(
        'see\n\n<pasted_content id="7">\nlog\n</pasted_content id="7">\n\nplease', **TYPED
    ).save()
    assert prompts() == [("prompt", "seelogplease")]


def test_commands_are_given_as_typed(home):
    session = ClaudeSession(home).prompt("<bash-input>ls</bash-input>").prompt("<bash-stdout>a</bash-stdout>")
    session.prompt("<command-name>/model</command-name>\n<command-args>big one</command-args>").save()
    log = [{"display": text, "sessionId": "s1", "timestamp": 1.8e12} for text in ("/model big one", "/exit", "/clear")]
    write_jsonl(session.root / "history.jsonl", log)
    assert prompts() == [("command", "!ls"), ("command", "/model big one"), ("command", "/exit")]


def test_queued_prompts_come_once_each_in_the_order_typed(home):
    session = ClaudeSession(home).prompt("go").call("Bash", {"command": "make"})
    for text in ("absorbed", "absorbed", "<task-notification>done</task-notification>"):
        queue(queue(session, "enqueue", text), "remove", text)
    queue(session.result().reply("ok"), "enqueue", "lost in a crash")
    session.prompt("after the resume").save()
    rows = extract_prompts(Scope(), Selection()).results
    assert [(row["text"], row["delivered"]) for row in rows] == [
        ("go", True), ("absorbed", True), ("absorbed", True), ("lost in a crash", False), ("after the resume", True),
    ]  # fmt: skip


def test_queued_prompts_sent_as_one_turn(home):
    session = ClaudeSession(home).prompt("go").reply("ok")
    queue(queue(queue(queue(session, "enqueue", "one"), "enqueue", "two"), "dequeue"), "dequeue").prompt(
        "one\ntwo"
    ).save()
    assert prompts() == [("prompt", "go"), ("queued", "one"), ("queued", "two")]


def test_a_sub_agent_inside_the_main_file(home):
    session = ClaudeSession(home).prompt("go").call("Task", {"prompt": "look"})
    parent, session.parent = session.parent, None
    session.prompt("look", isSidechain=True).reply("found", isSidechain=True).parent = parent
    assert (ending(session), prompts()) == ("stuck_on_tool", [("prompt", "go")])
    assert list_sessions(Scope()).results[0]["subagents"] == 1


def test_a_result_stored_before_its_call(home):
    session = ClaudeSession(home).prompt("go").result("out", id="t1").call("Bash", {}, id="t1")
    assert ending(session) == "unanswered"
    assert ending(session.reply("finished")) == "done"


def test_one_of_two_parallel_calls_is_still_open(home):
    assert (
        ending(ClaudeSession(home).prompt("go").call("Bash", {}, "a").call("Read", {}, "b").result(id="b"))
        == "stuck_on_tool"
    )


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("API Error: 429 {}", "quota"),
        ("You've hit your limit · resets 3pm", "quota"),
        ("Claude AI usage limit reached|1767225600", "quota"),
        ("API Error: Connection error.", "net_error"),
    ],
)
def test_errors_go_by_the_flag_not_the_words(home, text, want):
    assert ending(ClaudeSession(home).prompt("go").reply(text, isApiErrorMessage=True, error="unknown")) == want
    assert ending(ClaudeSession(home).prompt("go").reply(text)) == "done"


def test_text_before_a_call_that_was_never_stored_is_not_done(home):
    assert ending(ClaudeSession(home).prompt("go").say({"type": "text", "text": "Let me"}, "tool_use")) == "unknown"


def test_a_cut_last_record_is_not_done(home):
    session = ClaudeSession(home).prompt("go").reply("ok").prompt("and then").save()
    session.path.write_bytes(session.path.read_bytes()[:-30])
    answer = triage(Scope())
    assert (answer.results[0]["ending"], answer.coverage.complete) == ("unknown", False)


def test_a_tail_that_is_being_written_is_not_damage(home):
    now = datetime.now(UTC).replace(tzinfo=None).isoformat()
    session = ClaudeSession(home, start=now).prompt("go").reply("ok").save()
    session.path.write_bytes(session.path.read_bytes()[:-30])
    assert search(Scope(), Query(["absent"])).exit_code == 1


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs /proc")
def test_only_the_very_process_makes_it_running(home):
    session = ClaudeSession(home).prompt("go").call("Bash", {})
    with open("/proc/self/stat") as status:
        ticks = status.read().rpartition(")")[2].split()[19]
    for start, want in ((ticks, "running"), (ticks + "1", "stuck_on_tool")):
        state = {
            "pid": os.getpid(),
            "sessionId": "s1",
            "procStart": start,
            "status": "busy",
            "startedAt": time.time() * 1000,
        }
        write_jsonl(session.root / "sessions" / "1.json", [state])
        assert ending(session) == want


def test_a_rewound_prompt_stays_marked(full_home):
    rows = extract_prompts(Scope(), Selection(["claude-code:0c3087e2"], kinds=["prompt"])).results
    assert [row["abandoned"] for row in rows] == [False, True, False]


def test_a_stale_session_id_after_clear_is_no_fork(home):
    ClaudeSession(home, "before").prompt("one").reply("ok").save()
    ClaudeSession(home, "after").prompt("two").reply("ok", session_id="before").save()
    assert [(row["forked_from"], row["inherited_prompts"]) for row in list_sessions(Scope()).results] == [(None, 0)] * 2


def test_a_fork_without_any_marker_is_linked_by_its_records(home):
    parent = ClaudeSession(home, "z-parent").prompt("shared").reply("ok").save()
    fork = ClaudeSession(home, "a-fork", start="2026-03-02T09:00:00")
    fork.records, fork.parent = [{**record, "sessionId": "a-fork"} for record in parent.records], parent.parent
    fork.prompt("own").reply("ok").save()
    rows = extract_prompts(Scope(), Selection()).results
    assert sorted((row["ref"], row["text"]) for row in rows) == [(fork.ref, "own"), (parent.ref, "shared")]
    assert [row["inherited"] for row in extract_prompts(Scope(), Selection([fork.ref])).results] == [True, False]
    assert {row["ref"]: row["output"] for row in usage(Scope()).results} == {fork.ref: 5, parent.ref: 5}


def test_a_fork_whose_parent_is_gone_keeps_what_it_copied(full_home):
    next(full_home.glob(".claude/projects/*/bba57410*.jsonl")).unlink()
    (row,) = usage(Scope(), Spending(refs=["claude-code:1d880ae6"])).results
    assert (row["input"], row["requests"]) == (823 + 760, 4)


def test_a_reply_counts_once_at_its_last_value(home):
    session = (
        ClaudeSession(home)
        .prompt("go")
        .reply("a", message_id="m", output=1)
        .reply("b", message_id="m", output=90)
        .save()
    )
    (row,) = usage(Scope(), Spending(refs=[session.ref])).results
    assert [row[key] for key in ("input", "output", "cache_read", "cache_write", "cost")] == [10, 90, 3, 2, None]


def test_an_old_summary_titles_the_session_that_holds_its_leaf(home):
    titled = ClaudeSession(home, "titled").prompt("first words").reply("ok")
    holder = (
        ClaudeSession(home, "holder").raw(type="summary", summary="A Title", leafUuid=titled.parent).prompt("other")
    )
    for session in (titled, holder):
        session.records = [{**record, "version": "2.0.50"} for record in session.records]
        session.save()
    assert {row["id"]: row["title"] for row in list_sessions(Scope()).results} == {
        "titled": "A Title",
        "holder": "other",
    }


def test_an_unknown_type_is_counted_and_still_searched(home):
    ClaudeSession(home).prompt("go").raw(type="novelty", note="a pangolin").raw(type="novelty").save()
    answer = search(Scope(), Query(["pangolin"]))
    assert [row["where"] for row in answer.results] == ["unknown"]
    assert "2 records of unknown type 'novelty'" in answer.coverage.problems[0].problem


def test_a_file_of_only_unknown_records_is_a_gap(home):
    ClaudeSession(home).raw(type="novelty", note="x").save()
    assert (list_sessions(Scope()).total, search(Scope(), Query(["absent"])).exit_code) == (1, 3)


def test_images_stay_out_of_search(home):
    image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * 500}}
    ClaudeSession(home).prompt([image, {"type": "text", "text": "look"}]).call("Read", {}).result([image]).save()
    assert (search(Scope(), Query(["QUJD"])).total, prompts()) == (0, [("prompt", "look")])


def test_a_swept_session_lists_searches_and_exports(full_home):
    whole = prompts("claude-code:461fa552")
    for prefix in ("461fa552", "3dd11f71"):
        next(full_home.glob(f".claude/projects/*/{prefix}*.jsonl")).unlink()
    rows = [row for row in list_sessions(Scope(harnesses=("claude-code",))).results if row["transcript_gone"]]
    assert sorted((row["cwd"], row["prompts"]) for row in rows) == [("/home/dev/notes", 2), ("/home/dev/pricing", 6)]
    assert [text.strip() for _, text in prompts("claude-code:461fa552")] == [text.strip() for _, text in whole]
    assert [row["where"] for row in search(Scope(), Query(["quince-2291"])).results] == ["snapshot"]
    assert triage(Scope(), Triage(refs=["claude-code:461fa552"])).results[0]["ending"] == "unknown"


def test_a_paste_that_has_not_survived_is_a_marked_gap(full_home):
    next(full_home.glob(".claude/projects/*/461fa552*.jsonl")).unlink()
    next(full_home.glob(".claude/paste-cache/*")).unlink()
    answer = extract_prompts(Scope(), Selection(["claude-code:461fa552"]))
    assert answer.results[0]["text"].endswith("[Pasted text #1 +43 lines]")
    assert "has not survived" in answer.coverage.problems[0].problem


def test_log_lines_without_a_session_id(home):
    session = ClaudeSession(home).prompt("still stored").reply("ok").save()
    moment = session.now.timestamp() * 1000 - 1000
    entries = {"still stored": moment, "swept long ago": moment - 9e9}
    write_jsonl(
        session.root / "history.jsonl",
        [{"display": d, "timestamp": t, "project": session.cwd} for d, t in entries.items()],
    )
    assert prompts() == [("prompt", "swept long ago"), ("prompt", "still stored")]
    assert search(Scope(), Query(["swept long"])).total == 1


def test_a_log_entry_written_several_times_was_typed_once(home):
    session = ClaudeSession(home).prompt("<command-name>/compact</command-name>").save()
    times = (1.8e12, 1.8e12, 1.8e12, 1.8e12 + 9000, 1.8e12 + 9000)
    write_jsonl(
        session.root / "history.jsonl", [{"display": "/compact ", "sessionId": "s1", "timestamp": t} for t in times]
    )
    assert prompts() == [("command", "/compact"), ("command", "/compact ")]


def test_an_emptied_transcript_hides_none_of_the_sessions_remains(home):
    session = ClaudeSession(home).save()
    assert (session.path.stat().st_size, list_sessions(Scope()).total) == (0, 0)
    write_jsonl(session.root / "history.jsonl", [{"display": "still logged", "sessionId": "s1", "timestamp": 1.8e12}])
    assert prompts() == [("prompt", "still logged")]
    assert [row["transcript_gone"] for row in list_sessions(Scope()).results] == [True]


def test_a_throwaway_transcript_and_its_warm_ups_are_no_session(home):
    throwaway = ClaudeSession(home, "throwaway").save()
    warm_up = ClaudeSession(home, "throwaway").prompt("Warmup", isSidechain=True).reply("ready", isSidechain=True)
    write_jsonl(throwaway.path.with_name("agent-1a2b3c4d.jsonl"), warm_up.records)
    answer = list_sessions(Scope())
    assert (answer.total, answer.coverage.sessions, answer.coverage.problems) == (0, 0, [])
