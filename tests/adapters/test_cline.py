import json
import shutil
from collections import Counter

import pytest

from _core.engines.recovery.patches import apply_patch
from _core.model.events import FileOp
from _core.model.scope import Scope
from _core.questions.triage import triage
from cursor_store import database
from support import FIXTURE_HOME, decisions, read, write_jsonl

ID, START = "1772438700000_abcde", 1772438700000


def user(text, **fields):
    return {"role": "user", "content": [{"type": "text", "text": text}], **fields}


def typed(text):
    return user(f'<user_input mode="act">{text}</user_input>')


def reply(text, **fields):
    return {"role": "assistant", "content": [{"type": "text", "text": text}], **fields}


def call(name, arguments, content, **fields):
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": name, "input": arguments}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": content, **fields}]},
    ]


def save(home, messages, file=f"{ID}.messages.json", **manifest):
    folder = home / ".cline/data/sessions" / ID
    folder.mkdir(parents=True, exist_ok=True)
    numbered = [{"id": f"m{n}", "ts": START + 1000 * n, **message} for n, message in enumerate(messages)]
    (folder / file).write_text(json.dumps({"messages": numbered}, indent=2))
    (folder / f"{ID}.json").write_text(json.dumps({"cwd": "/home/dev/shop", **manifest}))
    return folder


def events(*kinds):
    return [event for event in read(f"cline:{ID}")[0] if event.kind in kinds]


def ending():
    return triage(Scope(harnesses=("cline",))).results[0]["ending"]


def test_the_recorded_compaction_adds_a_summary_and_no_copies(full_home):
    found, reading = read("cline:1798189255746_pdn0s")
    assert Counter(event.kind for event in found) == {
        "prompt": 3, "assistant": 3, "usage": 4, "tool_call": 1, "tool_result": 1, "compaction": 1, "summary": 1,
    }  # fmt: skip
    assert reading.problems == []
    assert [event.kind for event in found[-5:-2]] == ["compaction", "summary", "prompt"]
    last = found[-3]
    assert (last.text, last.form, last.time, last.agent) == ("继续", "prompt", 1798189273.64, None)


def test_a_recorded_sub_agent_is_tied_to_its_call(full_home):
    agents = read("cline:1798189233443_ww825")[1].facts.agents
    assert [agent.call_id for agent in agents.values()] == ["call_cdb4b835e7b94a528a9bbe8c"]


NOTICE = "<mode_notice>The user switched from plan mode to act mode before sending this message.</mode_notice>\n"


@pytest.mark.parametrize(
    ("message", "prompts"),
    [
        (typed("a </user_input> b\rc"), [("prompt", "a </user_input> b\rc")]),
        (typed("[SYSTEM] typed by me"), [("prompt", "[SYSTEM] typed by me")]),
        (typed(NOTICE + "go"), [("prompt", "go")]),
        (
            user('<user_input mode="plan">see</user_input>\n<file_content path="a">\nx\n</file_content>'),
            [("prompt", "see")],
        ),
        (user('<user_command slash="team">split it</user_command>'), [("command", "/team split it")]),
        (typed("System-delivered teammate async run updates:\n- done"), []),
        (user("[SYSTEM] This run is not complete"), []),
        (user("any other bare text"), []),
    ],
)
def test_authorship(home, message, prompts):
    save(home, [typed("first"), message])
    assert [(event.form, event.text) for event in events("prompt")[1:]] == prompts


def test_bare_text_is_a_prompt_only_where_nothing_is_wrapped(home):
    save(home, [user("from a script"), user("[SYSTEM] go on")], interactive=False)
    assert [(event.form, event.text) for event in events("prompt")] == [("headless", "from a script")]


@pytest.mark.parametrize(("answer", "form"), [("red", "choice"), ("neither", "answer")])
def test_an_answer_is_a_prompt_and_is_not_repeated(home, answer, form):
    save(home, [typed("paint"), *call("ask_question", {"question": "Which?", "options": ["red"]}, answer)])
    assert [(event.form, event.text) for event in events("prompt", "tool_result")[1:]] == [(form, answer), (None, "")]


def failure(error):
    return [{"query": "make", "result": "", "error": error, "success": False}]


@pytest.mark.parametrize(
    ("tail", "want"),
    [
        (call("run_commands", {"commands": ["make"]}, failure("Command failed: Command was aborted")), "interrupted"),
        (call("run_commands", {"commands": ["make"]}, failure("Command exited with code 3")), "unanswered"),
        (call("editor", {}, json.dumps({"error": 'Tool "editor" was denied by user'}), is_error=True), "interrupted"),
        (call("ask_question", {}, "")[:1], "awaiting_user"),
        (call("submit_and_exit", {"summary": "All set."}, "Submitted"), "done"),
        ([reply("Service Unavailable", metadata={"displayOnly": True, "displayRole": "error"})], "net_error"),
        ([reply("You exceeded your current quota is what the server would say.")], "done"),
    ],
)
def test_endings(home, tail, want):
    save(home, [typed("go"), *tail])
    assert ending() == want


@pytest.mark.parametrize(("aborted", "want"), [(START + 500, "interrupted"), (START - 500, "unanswered")])
def test_the_daemons_log_tells_of_a_stopped_reply(home, aborted, want):
    save(home, [typed("go")])
    columns = "sequence INTEGER PRIMARY KEY, event, session_id, envelope_json, created_at"
    log = home / ".cline/data/db/hub-events-hub-production.db"
    database(log, hub_events=[columns, (1, "run.aborted", ID, {"event": "run.aborted"}, aborted)])
    assert ending() == want


def test_a_fork_inherits_prompts_and_usage(home):
    fork = {"forkedFromSessionId": "parent", "forkedAt": "2026-03-02T08:05:01.500Z"}
    used = {"metrics": {"inputTokens": 100, "outputTokens": 5, "cacheReadTokens": 60, "cacheWriteTokens": 10}}
    save(home, [typed("old"), reply("a", **used), typed("new"), reply("b", **used)], metadata={"fork": fork})
    assert [event.marks.inherited for event in events("prompt", "usage")] == [True, True, False, False]
    assert events("usage")[0].usage[:4] == (30, 5, 60, 10)
    assert read(f"cline:{ID}")[1].facts.forked_from == "parent"


def test_file_operations(home):
    def done(query, result):
        return [{"query": query, "result": result, "success": True}]

    save(
        home,
        [
            *call("editor", {"path": "/a", "new_text": "x\ny", "insert_line": 2}, done("", "Inserted")),
            *call("editor", {"path": "/b", "old_text": "o", "new_text": "n"}, done("", "File created successfully")),
            *call("read_files", {}, [*done("/c:9-10", " 9 | i\n10 | \n\n[Showing lines 9-10]"), *failure("ENOENT")]),
            *call("apply_patch", {"input": "*** Begin Patch\n*** Delete File: /d\n*** End Patch"}, done("", "ok")),
        ],
    )
    calls, results = events("tool_call"), events("tool_result")
    assert apply_patch("1\n2\n", calls[0].files[0].content) == "1\nx\ny\n2\n"
    assert results[1].files == (FileOp("write", "/b", "n", before=""),)
    assert (results[2].status, results[2].files) == ("ok", (FileOp("read", "/c", "i\n", whole=False),))
    assert calls[3].files == (FileOp("delete", "/d"),)


def test_a_teammates_files_give_each_message_once(home):
    save(home, [typed("go")])
    save(home, [user("task one"), reply("one")], "dev__a.messages.json")
    save(home, [user("task one"), reply("one"), user("task two"), reply("two")], "dev__b.messages.json")
    assert [(event.agent, event.text) for event in events("task")] == [("dev__a", "task one"), ("dev__b", "task two")]


def test_a_trimmed_main_file_keeps_the_first_prompt_and_one_summary(home):
    messages = [user("Context summary:\n\nso far", metadata={"kind": "compaction_summary"}), typed("later")]
    save(home, messages, f"{ID}.compaction.json")
    save(home, messages, prompt='<user_input mode="act">first</user_input>')
    assert [event.text for event in events("prompt", "compaction")] == ["first", "", "later"]


def test_a_torn_file_keeps_its_beginning_and_names_the_gap(home):
    path = save(home, [typed("kept"), reply("cut in the middle")]) / f"{ID}.messages.json"
    path.write_text(path.read_text().partition(" middle")[0])
    found, reading = read(f"cline:{ID}")
    assert [event.kind for event in found] == ["prompt", "damaged"]
    assert [(problem.code, problem.gap) for problem in reading.problems] == [("damaged", True)]


def test_the_index_keeps_the_first_prompt_of_a_deleted_folder(home):
    shutil.rmtree(save(home, []))
    columns = "session_id, is_subagent, cwd, prompt, metadata_json"
    row = (ID, 0, "/home/dev/shop", '<user_input mode="act">lost</user_input>', {"title": "Renamed"})
    database(home / ".cline/data/db/sessions.db", sessions=[columns, row])
    found, reading = read(f"cline:{ID}")
    assert [(event.text, event.status) for event in found] == [("lost", "logged")]
    assert (reading.session.gone, reading.facts.title, reading.facts.cwd) == (True, "Renamed", "/home/dev/shop")


@pytest.mark.parametrize(
    ("variable", "folder"), [("CLINE_DIR", ""), ("CLINE_DATA_DIR", "data"), ("CLINE_SESSION_DATA_DIR", "data/sessions")]
)
def test_overrides(home, monkeypatch, variable, folder):
    save(home, [typed("moved")])
    monkeypatch.setenv(variable, str((home / ".cline").rename(home / "elsewhere") / folder))
    assert [event.text for event in events("prompt")] == ["moved"]


@pytest.mark.parametrize(
    ("query", "text", "whole"),
    [
        ("/c", "1 | a\n2 | b", True),
        ("/c:1-50", "1 | a\n2 | b", True),
        ("/c:1-2", "1 | a\n2 | b", False),
        ("/c:2-EOF", "2 | a\n3 | b", False),
        ("/c", "1 | a [line truncated]\n2 | b", False),
        ("/c", "1 | a\n2 | b\n\n[Showing lines 1-2 of 9.]", False),
    ],
)
def test_a_read_is_whole_if_it_shows_every_line(home, query, text, whole):
    save(home, call("read_files", {}, [{"query": query, "result": text, "success": True}]))
    (op,) = events("tool_result")[0].files
    assert (op.path, op.whole, op.content.endswith("b\n"), op.final_newline == "hidden") == ("/c", whole, whole, whole)


def test_recorded_exit_codes_and_a_refusal():
    found, _ = read("cline:1798520640135", homes=(str(FIXTURE_HOME.with_name("approvals")),))
    assert decisions(found) == [("error", 2, None), *[("ok", 0, None)] * 2, ("rejected", None, (False, "person"))]


@pytest.mark.parametrize(
    ("error", "status", "by", "typed"),
    [
        ('Tool "editor" is disabled by policy', "error", "rule", []),
        ("Tool editor was blocked by a runtime hook", "error", "hook", []),
        (
            "User denied the tool execution The user provided the following feedback:\n<feedback>\nlater\n</feedback>",
            *("rejected", "person", [("feedback", "later")]),
        ),
    ],
)
def test_who_refused_a_call(home, error, status, by, typed):
    save(home, call("editor", {}, json.dumps({"error": error}), is_error=True))
    assert decisions(events("tool_call", "tool_result")) == [(status, None, (False, by))]
    assert [(event.form, event.text) for event in events("prompt")] == typed


def test_the_daemons_log_tells_of_a_call_that_waits_for_approval(home):
    save(home, [typed("go"), call("editor", {}, "")[0]], metadata={"autoApproveTools": True})
    request = (1, "approval.requested", ID, {"payload": {"approvalId": "a", "toolCallId": "c"}}, START)
    database(
        home / ".cline/data/db/hub-events.db",
        hub_events=["sequence, event, session_id, envelope_json, created_at", request],
    )
    (made,) = events("tool_call")
    assert (made.call.approval.allowed, made.call.permission_mode) == (None, "autoApproveTools")


@pytest.mark.parametrize(
    ("metadata", "first", "requests"),
    [
        ({"sessionHistoryOrigin": {"mode": "automation"}}, typed("nightly"), 1),
        ({"sessionHistoryOrigin": {"mode": "import"}}, user("from elsewhere"), 0),
        ({"legacyTask": True}, user("<task>\nold\n</task>"), 0),
    ],
)
def test_scheduled_and_imported_text_is_not_typed(home, metadata, first, requests):
    opening = [first, reply("ok", metrics={"inputTokens": 5})]
    save(home, opening, metadata=metadata)
    assert (events("prompt"), len(events("usage"))) == ([], requests)
    save(home, [*opening, typed("mine")], metadata=metadata)
    assert [event.text for event in events("prompt")] == ["mine"]


def test_the_input_log_adds_only_what_no_session_holds(home):
    save(home, [typed("kept")])
    write_jsonl(home / ".cline/data/cache/user_input_history.jsonl", [{"prompt": "lost"}, {"prompt": "kept"}])
    assert [(event.text, event.status) for event in read("cline:prompt-history")[0]] == [("lost", "logged")]
