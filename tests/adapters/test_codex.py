"""Codex: the traps of its format, and the generations that the fixtures lack."""

import contextlib
import json
import sqlite3
from collections import Counter

import pytest
import zstandard

from _core.adapters import adapter_of
from _core.adapters.codex.files import command_ops, patch_ops, read_op
from _core.adapters.codex.outputs import output
from _core.containers.reader import Reader
from _core.model.events import FileOp, Todo, Usage
from _core.model.scope import Scope
from _core.sessions.catalog import Catalog
from _core.sessions.reading import Reading
from recovery_support import report, states
from support import ending, of, read, write_jsonl

CWD = "/home/dev/shop"


def uuid(number):
    return f"01a2b000-{number:04x}-7000-8000-000000000000"


ID = uuid(100)


def item(type, **fields):
    return {"type": "response_item", "payload": {"type": type, **fields}}


def ui(type, **fields):
    return {"type": "event_msg", "payload": {"type": type, **fields}}


def completed(type, **fields):
    return ui("item_completed", turn_id="t", item={"type": type, **fields})


def meta(id=ID, **fields):
    return {"type": "session_meta", "payload": {"id": id, "cwd": CWD, "source": "cli", **fields}}


def message(*texts, role="user", **fields):
    kind = "output_text" if role == "assistant" else "input_text"
    return item("message", role=role, content=[{"type": kind, "text": text} for text in texts], **fields)


def typed(text):
    return [message(text), ui("user_message", message=text)]


def said(text):
    return [ui("agent_message", message=text), message(text, role="assistant")]


def call(name, arguments, id="c1"):
    if isinstance(arguments, str):
        return item("custom_tool_call", name=name, input=arguments, call_id=id)
    return item("function_call", name=name, arguments=json.dumps(arguments), call_id=id)


def result(text, id="c1"):
    return item("function_call_output", call_id=id, output=text)


def count(total, last):
    totals = ({"input_tokens": n, "cached_input_tokens": 0, "output_tokens": n // 10} for n in (total, last))
    return ui("token_count", info=dict(zip(("total_token_usage", "last_token_usage"), totals, strict=True)))


def turn(text, id=None):
    return [ui("task_started", turn_id=id), *typed(text), *said("ok"), ui("task_complete", last_agent_message="ok")]


def rollout(home, records, id=ID, segment="", first=None, folder="sessions/2026/03/01"):
    """With `first`, the records are numbered from it. A record's `at` is its second."""
    stamped = [
        {"timestamp": f"2026-03-01T10:00:{record.get('at', 0):02}.{index:03}Z"}
        | ({} if first is None else {"ordinal": first + index})
        | {key: value for key, value in record.items() if key != "at"}
        for index, record in enumerate(records)
    ]
    name = f"rollout-2026-03-01T10-00-00-{id}{segment and '_'}{segment}.jsonl"
    return write_jsonl(home / ".codex" / folder / name, stamped)


def events_of(home, *records, first=None):
    rollout(home, [meta(), *records], first=first)
    events, reading = read(f"codex:{ID}")
    assert reading.problems == []
    return events


def test_the_recorded_code_mode_session_with_a_sub_agent(full_home):
    events, reading = read("codex:01a2ac74-f06f")
    assert Counter(event.kind for event in events) == {
        "injected": 5, "prompt": 1, "tool_call": 3, "tool_result": 3, "usage": 5, "assistant": 2, "turn_end": 2,
        "task": 1, "file": 1, "thinking": 1,
    }  # fmt: skip
    assert reading.problems == []
    (agent,) = reading.facts.agents.values()
    assert (agent.description, agent.call_id) == ("/root/review", "call_f15e01453be74841b2671c16")
    (hit,) = (event for event in events if "juniper-6604" in event.text)
    assert (hit.kind, hit.tool, hit.status, hit.agent) == ("tool_result", "exec", "ok", agent.id)
    assert hit.call_id == "call_8d912a3ee0a44f62aa808998"
    assert hit.text == "Script completed\nWall time 1.0 seconds\nOutput:\n\ninvoice-mailer retries=5 tag=juniper-6604\n"


@pytest.mark.parametrize("order", [1, -1])
def test_a_prompt_counts_once_in_either_order_and_twice_if_typed_twice(home, order):
    quoted = "<environment_context>is this mine?</environment_context>"
    records = [record for text in ("go", "go", quoted) for record in typed(text)[::order]]
    events = events_of(
        home, message("<new_wrapper>x</new_wrapper>"), *records, message("A warning."), *said("ok")[::order]
    )
    assert of(events, "prompt") == ["go", "go", quoted]
    assert of(events, "injected") == ["<new_wrapper>x</new_wrapper>", "A warning."]
    assert of(events, "assistant") == ["ok"]


def test_each_block_is_judged_by_its_kind(home):
    kinds = {"content_item_kinds": ["agents_md.instructions", "user.text"]}
    events = events_of(home, message("rules", "<skill>mine</skill>", internal_chat_message_metadata_passthrough=kinds))
    assert [(event.kind, event.text) for event in events] == [("injected", "rules"), ("prompt", "<skill>mine</skill>")]


def test_editor_context_is_no_part_of_a_prompt(home):
    wrapped = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nfix it\n"
    quoting = "why is this here?\n## My request for Codex:\nx"
    events = events_of(home, *typed(wrapped), *typed(quoting))
    assert of(events, "prompt") == ["fix it", quoting]
    assert of(events, "attachment") == ["# Context from my IDE setup:\n\n## Open tabs:\n- a.py"]


def test_answers_and_an_open_question(home):
    asked = call("request_user_input", {"questions": [{"id": "q", "options": [{"label": "Flat"}]}]})
    answer = result(json.dumps({"answers": {"q": {"answers": ["Flat", "user_note: but cap it"]}}}))
    events = events_of(home, *typed("fees"), asked, answer, asked | {"payload": asked["payload"] | {"call_id": "c2"}})
    assert of(events, "prompt", "form", "text") == [("prompt", "fees"), ("choice", "Flat"), ("answer", "but cap it")]
    assert ending(events) == "awaiting_user"


QUOTA = {"message": "no", "codex_error_info": {"response_too_many_failed_attempts": {"http_status_code": 429}}}
SHELL = "<user_shell_command>\n<command>\nls\n</command>\n<result>\na\n</result>\n</user_shell_command>"


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ([ui("task_complete", last_agent_message=None)], "unanswered"),
        ([ui("task_complete", error=QUOTA)], "quota"),
        ([ui("error", message="stream disconnected"), ui("task_complete", last_agent_message="so")], "net_error"),
        (
            [ui("turn_aborted", reason="interrupted"), ui("task_started"), message(SHELL), ui("task_complete")],
            "interrupted",
        ),
        ([call("shell", {"command": ["sleep", "9"]}), *turn("resumed")], "done"),
        ([item("web_search_call", status="completed", action={"query": "vat"})], "unanswered"),
        ([ui("agent_message", message="shown only")], "done"),
        ([ui("turn_aborted", reason="interrupted"), ui("thread_rolled_back", num_turns=1)], "done"),
    ],
)
def test_endings(home, tail, expected):
    assert ending(events_of(home, *turn("one"), ui("task_started"), *typed("two"), *tail)) == expected


def test_a_chain_of_segments(home):
    rollout(home, [meta(), *turn("a"), *turn("b")], first=0)
    for number, start, texts in ((101, 7, "cd"), (102, 14, "e"), (103, 21, "f")):
        base = {"thread_id": ID, "end_ordinal_exclusive": start}
        records = [meta(history_base=base), *(record for text in texts for record in turn(text))]
        rollout(home, records, segment=uuid(number), first=start)
    events, _ = read(f"codex:{ID}")
    assert [(e.text, e.marks.abandoned) for e in events if e.kind == "prompt"] == [
        (text, text in "bd") for text in "abcdef"
    ]
    assert len(of(events, "rewind")) == 2


@pytest.mark.parametrize("turn_ids", [True, False])
def test_a_fork_that_copies_its_parent(home, turn_ids):
    copied = [meta(uuid(1)), *turn("old", uuid(2) if turn_ids else None), count(100, 100)]
    own = [*turn("new", uuid(101) if turn_ids else None), count(130, 30)]
    rollout(home, [meta(forked_from_id=uuid(1)), *copied, *(r | {"at": 0 if turn_ids else 5} for r in own)])
    events, reading = read(f"codex:{ID}")
    assert reading.facts.forked_from == uuid(1)
    assert [(e.text, e.marks.inherited) for e in events if e.kind == "prompt"] == [("old", True), ("new", False)]
    assert [e.usage.input for e in events if e.usage and not e.marks.inherited] == [30]


def test_running_totals_that_repeat_and_restart(home):
    counts = [ui("token_count", info=None), count(100, 100), count(100, 100), count(250, 150), count(40, 40)]
    assert [usage.input for (usage,) in of(events_of(home, *turn("a"), *counts), "usage", "usage")] == [100, 150, 40]


def test_an_old_thread_resumed_by_a_release_that_records_each_request(home):
    usage = {"input_tokens": 50, "cached_input_tokens": 20, "cache_write_input_tokens": 10, "output_tokens": 5}
    request = {"type": "token_usage_record", "payload": {"response_id": "r", "model": "m", "usage": usage}}
    events = events_of(home, *turn("a"), count(100, 100), *turn("b"), request, count(150, 50))
    assert of(events, "usage", "usage") == [(Usage(100, 10, 0),), (Usage(20, 5, 20, 10, model="m"),)]


def spawned_by(parent):
    return {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}


def test_nested_sub_agents_belong_to_the_top_and_add_only_their_own(home):
    spawn = [call("spawn_agent", {"message": "look"}), result(json.dumps({"agent_id": uuid(110)}))]
    rollout(home, [meta(), *turn("top", uuid(101)), count(100, 100), *spawn])
    copy = [meta(), *turn("top", uuid(101)), count(100, 100)]
    child = meta(uuid(110), source=spawned_by(ID), forked_from_id=ID)
    rollout(home, [child, *copy, *turn("look", uuid(111)), count(120, 20)], uuid(110))
    grandchild = meta(uuid(120), source=spawned_by(uuid(110)))
    rollout(home, [grandchild, count(120, 20), *turn("deeper"), count(127, 7)], uuid(120))
    assert list(Catalog(Scope()).found.sessions) == [f"codex:{ID}"]
    events, reading = read(f"codex:{ID}")
    assert (of(events, "prompt"), of(events, "task")) == (["top"], ["look", "deeper"])
    assert [event.usage.input for event in events if event.usage] == [100, 20, 7]
    assert [agent.call_id for agent in reading.facts.agents.values()] == ["c1", None]


def test_an_unmarked_summary_is_one_summary_and_no_reply(home):
    compacted = {
        "type": "compacted",
        "payload": {"message": "Another language model started to solve this problem.\nso far"},
    }
    events = events_of(home, *typed("a"), *said("so far"), count(10, 10), compacted, ui("context_compacted"))
    assert [event.kind for event in events] == ["prompt", "summary", "usage", "compaction"]


def test_the_generations_before_the_envelope(home):
    bare = [message(f"<environment_context>\n<cwd>{CWD}</cwd>\n</environment_context>"), message("<my_tag>x</my_tag>")]
    items = [
        record["payload"] for record in (*bare, call("update_plan", {"plan": [{"step": "s", "status": "completed"}]}))
    ]
    folder, header = home / ".codex" / "sessions", {"id": ID, "timestamp": "2025-08-01T10:00:00Z"}
    write_jsonl(folder / f"rollout-2025-08-01T10-00-00-{ID}.jsonl", [header, {"record_type": "state"}, *items])
    document = {"session": header | {"id": uuid(1)}, "items": items}
    (folder / f"rollout-2025-04-20-{uuid(1)}.json").write_text(json.dumps(document))
    for id in (ID, uuid(1)):
        events, reading = read(f"codex:{id}")
        assert (reading.facts.cwd, reading.facts.started, reading.problems) == (CWD, 1754042400, [])
        assert of(events, "prompt") == ["<my_tag>x</my_tag>"]
        assert of(events, "tool_call", "todos") == [((Todo("s", True),),)]


PATCH = '*** Begin Patch\n*** Add File: a.py\n+print("é")\n*** End Patch'
SCRIPT = f"text(await tools.apply_patch({json.dumps(PATCH)}));"
WRITE = FileOp("write", f"{CWD}/a.py", 'print("é")\n', before="")
CHANGES = {WRITE.path: {"type": "add", "content": WRITE.content}}


@pytest.mark.parametrize(
    "between",
    [
        [],
        [completed("FileChange", id="exec-1", status="completed", changes=CHANGES)],
        [ui("patch_apply_end", call_id="exec-1", success=True, changes=CHANGES)],
    ],
)
def test_a_patch_in_code_mode_is_one_operation_and_is_searchable(home, between):
    events = events_of(home, call("exec", SCRIPT), *between, result("Script completed\nOutput:\n"), first=0)
    assert [op for event in events for op in event.files] == [WRITE]
    assert [event.kind for event in events if 'print("é")' in event.text] == ["tool_call"]


def test_a_script_that_may_not_have_patched_gives_no_operation(home):
    events = events_of(home, call("exec", f"if (no) {{ {SCRIPT} }}"), result("Script completed\nOutput:\n"), first=0)
    assert [event.files for event in events] == [(), ()]


def test_output_that_the_model_was_not_given_is_kept(home):
    ran = completed("CommandExecution", id="exec-1", command=["sh", "-c", "make"], aggregated_output="hidden\n")
    events = events_of(home, call("exec", "await tools.exec_command({cmd: 'make'})"), ran, result("Script completed"))
    assert of(events, "spill", "text", "call_id") == [("hidden\n", "c1")]


@pytest.mark.parametrize(("exit_code", "deleted"), [(0, True), (1, False)])
def test_only_a_removal_that_succeeded_marks_a_file_deleted(home, run, exit_code, deleted):
    ran = completed("CommandExecution", id="exec-2", command=["sh", "-c", f"rm {WRITE.path}"], exit_code=exit_code)
    patched = call("exec", SCRIPT), result("Script completed\nOutput:\n")
    events_of(home, *patched, call("exec", "await tools.exec_command(x)", "c2"), ran, result("Script completed", "c2"))
    (row,) = run("recover_content", "report", "--json").json["results"]
    assert bool(row["deleted"]) == deleted


def test_patch_sections():
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** Delete File: /c\n*** End Patch\n"
    ops = [FileOp("patch", "/d/a", "@@\n-x\n+y\n", moved_to="/d/b"), FileOp("delete", "/c")]
    assert list(patch_ops(patch, "/d")) == ops
    assert list(command_ops(f"cd d && apply_patch <<'EOF'\n{patch}EOF", "/")) == ops
    assert command_ops(f"cat <<'EOF'\n{patch}EOF", "/")[0].op == "shell"


@pytest.mark.parametrize(
    ("command", "printed", "whole"),
    [
        ("cat 'a b'", "x\r\n", True),
        ("cat a", "x…9 tokens truncated…y", False),
        ("sed -n '1,3p' a", "1\n2\n", True),
        ("sed -n '1,2p' a", "1\n2\n", False),
        *((command, "x", None) for command in ("cat a b", "cat a|wc", "cat -n a", "cat *.py", "cat a >b", "cat $A")),
    ],
)
def test_which_commands_are_reads(command, printed, whole):
    op = read_op(command, CWD, printed)
    assert (op and op.whole) is whole


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1\nrejected by user", "ok"),
        ("Chunk ID: a\nProcess exited with code 2\nOutput:\n", "error"),
        ('{"output": "no", "metadata": {"exit_code": 1}}', "error"),
        ("apply_patch verification failed: no such lines", "error"),
        ("patch rejected by user", "rejected"),
        ("aborted by user after 2.8s", "interrupted"),
    ],
)
def test_result_status(text, status):
    assert output(text).status == status


def test_the_log_adds_only_what_the_rollout_lacks(home):
    rollout(home, [meta(), *turn("again"), *turn("use $pdf")])
    lines = [(ID, "again"), (ID, "use [$pdf](/skills/pdf)"), (ID, "again"), (uuid(1), "swept"), (uuid(2), "/status")]
    write_jsonl(home / ".codex/history.jsonl", [{"session_id": id, "ts": 1772359200, "text": t} for id, t in lines])
    sessions = Catalog(Scope()).found.sessions.values()
    assert [(session.id, session.gone) for session in sessions] == [(ID, False), (uuid(1), True)]
    assert of(read(ID)[0], "prompt", "text", "status") == [("again", None), ("use $pdf", None), ("again", "logged")]
    assert of(read(uuid(1))[0], "prompt", "text", "status") == [("swept", "logged")]


def test_titles_and_the_index_come_from_the_newest_database(home):
    rollout(home, [meta(), *turn("a")])
    (home / ".codex/state_4.sqlite").write_bytes(b"old")
    (home / ".codex/sqlite").mkdir()
    database = sqlite3.connect(home / ".codex/sqlite/state_10.sqlite")
    database.execute("CREATE TABLE threads(id, title, first_user_message, source)")
    rows = [(ID, "Renamed", "a", "cli"), (uuid(1), "b", "b", "cli"), (uuid(2), "", "", '{"subagent": "review"}')]
    database.executemany("INSERT INTO threads VALUES (?, ?, ?, ?)", rows)
    database.commit()
    database.close()
    session = Catalog(Scope()).resolve(ID)
    events, reading = read(ID)
    assert (reading.facts.title, of(events, "title")) == ("Renamed", ["Renamed"])
    assert adapter_of(session.store.harness).indexed(
        session.store, Reader(adapter_of(session.store.harness).tables)
    ) == {ID, uuid(1)}


def test_a_broken_database_leaves_no_gap(home):
    rollout(home, [meta(), *turn("a")])
    (home / ".codex/state_5.sqlite").write_bytes(b"not a database" * 20)
    found = Catalog(Scope()).found
    assert (len(found.sessions), [(p.code, p.gap) for p in found.problems]) == (1, [("index", False)])


def test_the_plain_file_wins_and_the_override_is_honoured(home, tmp_path, monkeypatch):
    path = rollout(tmp_path, [meta(), *turn("stale")], folder="archived_sessions")
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
    rollout(tmp_path, [meta(), *turn("fresh")], folder="archived_sessions")
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / ".codex"))
    events, reading = read(ID)
    assert (of(events, "prompt"), reading.session.archived) == (["fresh"], True)
    assert adapter_of(reading.session.store.harness).resume(reading.session).env == {
        "CODEX_HOME": str(tmp_path / ".codex")
    }


def test_damage_and_unknown_records_are_located(home):
    path = rollout(home, [meta(), *turn("a"), ui("novelty", note="findable"), *turn("b")])
    path.write_bytes(path.read_bytes()[:-20])
    events, reading = read(ID)
    assert [(problem.code, problem.line) for problem in reading.problems] == [("tail", 14), ("unknown_type", 8)]
    assert of(events, "prompt") == ["a", "b"]
    assert "findable" in of(events, "unknown")[0]


@pytest.mark.parametrize("depth", ["ending", "requests"])
@pytest.mark.parametrize("tail", [[], [call("shell", {}, "open")], [ui("thread_rolled_back", num_turns=1)]])
def test_shortcuts_parse_less_and_change_nothing(home, monkeypatch, depth, tail):
    work = [record for n in range(30) for record in (call("shell", {}, f"c{n}"), result("x" * 99, f"c{n}"))]
    question = [call("request_user_input", {}), result('{"answers": {"q": {"answers": ["mine"]}}}')]
    body = [*typed("a"), *work, count(50, 50), *question, *said("ok"), *typed("b"), *work, *said("ok"), count(90, 40)]
    rollout(home, [meta(), *body, *tail])
    parsed, parse = Counter(), Reader.parse

    def outcome(shortcuts):
        monkeypatch.setattr(Reader, "parse", lambda *a, **k: parsed.update([shortcuts]) or parse(*a, **k))
        reading = Reading(Catalog(Scope()).resolve(ID), depth, shortcuts)
        events = list(reading)
        asked = ending(events) if depth == "ending" else of(events, "usage", "usage", "time")
        return reading.summary, reading.problems, of(events, "prompt", "text", "form", "time"), asked

    assert outcome(True) == outcome(False)
    rolled_back = tail and tail[0]["type"] == "event_msg"
    assert parsed[True] == parsed[False] if rolled_back else parsed[True] < parsed[False] / 3


def test_the_copy_of_an_answer_is_not_an_event(home):
    kept = {"type": "retained_context", "payload": {"type": "verified_answer", "questions": [{"answer": "Red"}]}}
    assert [event.kind for event in events_of(home, *typed("a"), kept)] == ["prompt"]


def test_a_fork_recovers_from_what_its_ancestors_did_before_it(home, tmp_path):
    def changed(second, **change):
        return completed("FileChange", status="completed", changes={f"{CWD}/a": change}) | {"at": second}

    def fork(number, second, old, new):
        header = meta(uuid(number), forked_from_id=uuid(number - 1), history_base={"end_ordinal_exclusive": 5})
        edit = changed(second + 1, type="update", unified_diff=f"@@ -1 +1 @@\n-{old}\n+{new}\n")
        rollout(home, [header | {"at": second}, edit], id=uuid(number), first=5)

    rollout(home, [meta(), changed(1, type="add", content="x\n"), changed(50, type="add", content="later\n")], first=0)
    fork(101, 10, "x", "y")
    fork(102, 20, "y", "z")
    assert states(tmp_path / "out", uuid(102)) == [(b"x\n", "exact"), (b"y\n", "replayed"), (b"z\n", "replayed")]
    assert report(uuid(102)).coverage.sessions == 3


def kinded(text, kind):
    return message(text, internal_chat_message_metadata_passthrough={"content_item_kinds": [kind]})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "text",
    [
        "<heartbeat>\n  <automation_id>a</automation_id>\n</heartbeat>\n",
        "Automation: Nightly\nAutomation ID: nightly\n\nRun it.",
        "<codex_delegation>\n  <source_thread_id>t</source_thread_id>\n  <input>Do it.</input>\n</codex_delegation>",
        "A previous agent produced the plan below to accomplish it.\n\n1. Do it.",
        "PLEASE IMPLEMENT THIS PLAN:\n1. Do it.",
    ],
)
def test_input_that_nobody_typed(home, text, order):
    events = events_of(home, *turn("one"), *[kinded(text, "user.text"), ui("user_message", message=text)][::order])
    assert (of(events, "prompt"), of(events, "injected"), ending(events)) == (["one"], [text], "unanswered")


def test_the_words_of_the_plan_menu_are_a_choice_only_after_planning(home):
    planning = [ui("task_started", collaboration_mode_kind="plan"), *turn("plan it")[1:]]
    events = events_of(home, *turn("Implement the plan."), *planning, *turn("Implement the plan."))
    assert of(events, "prompt", "form") == [("prompt",), ("prompt",), ("choice",)]


def test_answers_that_arrive_later(home):
    asked = call("request_user_input_async", {"questions": [{"title": "Size?", "options": ["Small"]}]})
    replies = json.dumps([{"question": "Size?", "answer": "Small"}, {"question": "Name?", "answer": 'A "b"'}])
    envelope = f"<send_user_message_question_reply>\n{replies}\n</send_user_message_question_reply>"
    events = events_of(home, asked, result("{}"), *typed(envelope))
    assert of(events, "prompt", "form", "text") == [("choice", "Small"), ("answer", 'A "b"')]


def test_a_long_goal_and_its_paste_are_the_persons_and_the_agents_goal_is_not(home):
    paste = home / ".codex/attachments" / uuid(7) / "pasted-text-1.txt"
    paste.parent.mkdir(parents=True)
    paste.write_text("the spec")
    goal = f"Build pasted text file: C:\\elsewhere\\attachments\\{uuid(7)}\\pasted-text-1.txt"
    mine, its = (ui("thread_goal_updated", goal={"objective": text}) for text in (goal, "its own"))
    events = events_of(home, kinded("[objective omitted]", "user.goal.omitted"), mine, mine, its)
    assert (of(events, "prompt"), of(events, "notice")) == ([goal, "the spec"], ["its own"])


@pytest.mark.parametrize("itemised", [True, False])
def test_only_the_persons_side_of_a_voice_session_is_theirs(home, itemised):
    frames = [
        {"type": "realtime_item", "payload": {"type": "frame", "channels": {"voice_transcript": said}}}
        for said in ({"role": "user", "text": "tea & cake"}, {"role": "assistant", "text": "Sure"})
    ]
    delta = "<transcript_delta>user: tea &amp; cake\nassistant: Sure</transcript_delta>"
    envelope = f"<realtime_delegation>\n  <input>Order tea</input>\n  {delta}\n</realtime_delegation>"
    assert of(events_of(home, *(frames if itemised else ()), *typed(envelope)), "prompt") == ["tea & cake"]


def test_imported_turns_are_copies(home):
    marker = ui("agent_message", message="<EXTERNAL SESSION IMPORTED>")
    events = events_of(home, *turn("there", "external-import-turn-1"), marker, *turn("here", uuid(101)))
    assert [(e.text, e.marks.inherited) for e in events if e.kind == "prompt"] == [("there", True), ("here", False)]
    assert of(events, "assistant") == ["ok", "ok"]


@pytest.mark.parametrize(("tail", "expected"), [([], "unknown"), ([call("shell", {})], "stuck_on_tool")])
def test_commentary_is_a_whole_reply_and_no_answer(home, tail, expected):
    events = events_of(home, *typed("a"), message("Looking.", role="assistant", phase="commentary"), *tail)
    assert (of(events, "assistant", "status"), ending(events)) == ([(None,)], expected)


@pytest.mark.parametrize(
    ("text", "status", "by"),
    [
        ("exec command rejected by user", "rejected", "person"),
        ("patch rejected: writing outside of the project; rejected by user approval settings", "error", "mode"),
        ("`rm -rf /` rejected: blocked by policy", "error", "rule"),
        ("Command blocked by PreToolUse hook: no", "error", "hook"),
        ("Exit code: 1\nOutput:\nrejected by user", "error", None),
    ],
)
def test_who_refused(home, text, status, by):
    asked, answer = events_of(home, call("shell", {"command": ["ls"]}), result(text))
    assert (answer.status, asked.call.approval and asked.call.approval.by) == (status, by)


def test_a_command_that_fails_after_its_call_has_returned(home):
    ended = completed("CommandExecution", id="c1", command=["sh", "-c", "make"], exit_code=2)
    events = events_of(
        home, call("exec_command", {"cmd": "make"}), result("Process running with session ID 4\nOutput:\n"), ended
    )
    assert of(events, "tool_result", "call_id", "status", "exit_code") == [("c1", "ok", None), ("c1", "error", 2)]


def test_a_script_of_several_steps_names_its_commands(home):
    script = 'await tools.exec_command({cmd: "rm \\"a b\\""});\nawait tools.exec_command({ "cmd": `ls` });'
    (event,) = events_of(home, call("exec", script))
    assert (event.call.action, event.call.targets, event.files) == ("shell", ('rm "a b"', "ls"), ())


def table(path, name, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join(f':{key}' for key in rows[0])})", rows)


@pytest.mark.parametrize("projected", [True, False])
@pytest.mark.parametrize("folder", [".codex", "moved"])
def test_a_thread_that_only_the_databases_have(home, monkeypatch, projected, folder):
    (home / ".codex/sessions").mkdir(parents=True)
    monkeypatch.setenv("CODEX_SQLITE_HOME", str(home / "moved"))
    thread = {
        "id": ID,
        "source": "vscode",
        "cwd": CWD,
        "title": "a",
        "first_user_message": "a",
        "created_at": 1772359200,
    }
    table(home / folder / "state_5.sqlite", "threads", thread, thread | {"id": uuid(1), "first_user_message": ""})
    items = [
        {"type": "userMessage", "content": [{"type": "text", "text": "a"}]},
        {"type": "commandExecution", "id": "x", "command": "make", "status": "failed", "exitCode": 2},
        {"type": "agentMessage", "text": "It is broken."},
    ]
    if projected:
        rows = [{"thread_id": ID, "rollout_ordinal": n, "item_json": json.dumps(i)} for n, i in enumerate(items)]
        table(home / folder / "thread_history_1.sqlite", "thread_items", *rows)
    assert list(Catalog(Scope()).found.sessions) == [f"codex:{ID}"]
    events, reading = read(ID)
    assert (reading.session.gone, reading.facts.cwd, of(events, "prompt")) == (True, CWD, ["a"])
    outcome = of(events, "tool_result", "exit_code"), of(events, "assistant")
    assert outcome == (([(2,)], ["It is broken."]) if projected else ([], []))


def test_a_paste_that_no_thread_names_is_not_said_to_be_absent(home, run):
    rollout(home, [meta(), *turn("a")])
    paste = home / ".codex/attachments" / uuid(7) / "pasted-text-1.txt"
    paste.parent.mkdir(parents=True)
    paste.write_text("the sorrel spec")
    assert run("analyze", "search", "sorrel").code == 3


def test_a_lost_thread_whose_last_prompt_was_taken_back(home):
    path = f"rollout-{ID}_{uuid(101)}.jsonl"
    thread = {"id": ID, "source": "cli", "title": "a", "first_user_message": "a", "rollout_path": path}
    table(home / ".codex/state_5.sqlite", "threads", thread)
    typed = [(ID, 1, "a"), (ID, 9, "b"), (uuid(101), 12, "c")]
    turns = [
        {"thread_id": id, "rollout_ordinal": n, "rollout_end_ordinal": n + 7, "first_user_item_id": text}
        for id, n, text in typed
    ]
    items = [
        {"thread_id": id, "rollout_ordinal": n + 1, "item_json": json.dumps({"type": "userMessage", "content": text})}
        for id, n, text in typed
    ]
    table(home / ".codex/thread_history_1.sqlite", "thread_turns", *turns)
    table(home / ".codex/thread_history_1.sqlite", "thread_items", *items)
    prompts = [(event.text, event.marks.abandoned) for event in read(ID)[0] if event.kind == "prompt"]
    assert prompts == [("a", False), ("b", True), ("c", False)]


def test_a_skimmed_turn_does_not_lose_the_result_of_its_first_call(home):
    work = [record for id in "abc" for record in (call("shell", {}, id), result("x", id))]
    rollout(home, [meta(), *typed("go"), *work, message("Done.", role="assistant")])
    assert ending(list(Reading(Catalog(Scope()).resolve(ID), "ending", True))) == "done"


def test_a_prompt_that_waits_in_the_queue(home, run):
    rollout(home, [meta(), *turn("first")])
    payload = json.dumps({"UserInput": {"content": [{"type": "text", "text": "then the quince"}]}})
    row = {"id": "q", "thread_id": ID, "payload_json": payload, "created_at_ms": 1772359260000}
    table(home / ".codex/queue_1.sqlite", "queued_items", row)
    events, _ = read(f"codex:{ID}")
    assert of(events, "prompt", "text", "form", "status")[1:] == [("then the quince", "queued", "undelivered")]
    assert ending(events) == "done"
    hits = run("analyze", "search", "quince", "--json").json["results"]
    assert [(hit["where"], hit["time"][:16]) for hit in hits] == [("prompt", "2026-03-01T10:01")]
