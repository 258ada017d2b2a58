import contextlib
import sqlite3

import pytest

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from reported_stores import CWD, START, texts, write_json
from reported_stores import QoderRecords as Q
from support import ending, prompts, read, write_jsonl


def played(home, *records):
    write_jsonl(home / ".qoder/projects/-home-dev-shop/s.jsonl", Q.chain("s", records))
    return read("qoder:s")


def test_the_fixture(full_home):
    events, reading = read("qoder:90de0001-0000-4000-8000-000000000001")
    assert (len(events), reading.problems) == (18, [])
    first = events[0]
    assert (first.kind, first.text, first.form, first.time, first.cite.line, first.agent) == (
        "prompt", "Add a gift wrap fee of two euros", "prompt", START + 2, 3, None,
    )  # fmt: skip
    assert texts(events, "injected") == ["<system-reminder>open file: wrap.py</system-reminder>"]
    assert texts(events, "task") == ["List the callers of FEE."]
    assert reading.facts.agents["a1f0"].call_id == "c2"


def test_plan_billing_records_no_usage_and_a_compaction_counts_once(full_home):
    events, reading = read("qoder:90de0001-0000-4000-8000-000000000002")
    assert (texts(events, "usage"), reading.summary.compactions) == ([], 1)


def test_only_human_input_outranks_a_marker(home):
    quoted = "<system-reminder>is this yours?</system-reminder>"
    events, reading = played(
        home,
        Q.typed(quoted),
        Q.user("<task-notification>done</task-notification>", origin={"kind": "human"}),
        Q.user("This session is being continued from a previous conversation. So far: nothing."),
        Q.typed("/review cart", "Review the cart for faults."),
    )
    assert prompts(events) == [("prompt", quoted), ("command", "/review cart")]
    assert texts(events, "injected") == ["<task-notification>done</task-notification>", "Review the cart for faults."]
    assert reading.summary.compactions == 1


def test_the_active_leaf_shows_a_rewind_that_no_prompt_followed(home):
    leaf = {"type": "active-leaf", "leafUuid": "s-1", "explicit": True}
    events, _ = played(home, Q.typed("one"), Q.reply("1"), Q.typed("two"), Q.call("c", "Bash", {}), leaf)
    assert [event.marks.abandoned for event in events if event.kind == "prompt"] == [False, True]
    assert ending(events) == "done"


def test_results_of_parallel_calls_are_no_rewind(home):
    calls = Q.call("a", "Bash", {"command": "ls"}), Q.call("b", "mcp_call", {"toolName": "docs_find"})
    results = {**Q.result("a", "x"), "parentUuid": "s-1"}, {**Q.result("b", "y"), "parentUuid": "s-2"}
    events, _ = played(home, Q.typed("go"), *calls, *results, {"type": "active-leaf", "leafUuid": "s-4"})
    assert [(e.tool, e.marks.abandoned) for e in events if e.kind == "tool_result"] == [
        ("Bash", False),
        ("docs_find", False),
    ]


def test_a_patch_keeps_each_of_its_files(home):
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** Delete File: b.py\n*** End Patch"
    events, _ = played(home, Q.typed("go"), Q.call("c", "apply_patch", {"patch": patch}), Q.result("c", "ok"))
    assert [op.path for event in events for op in event.files] == ["a.py", "b.py"]


def test_the_side_file_gives_title_cwd_and_parent(home):
    write_json(home / ".qoder/projects/s-session.json", {"title": "Cart", "working_dir": CWD, "fork_from": "p"})
    write_jsonl(home / ".qoder/projects/s.jsonl", [Q.typed("go")])
    facts = read("qoder:s")[1].facts
    assert (facts.title, facts.cwd, facts.forked_from) == ("Cart", CWD, "p")


@pytest.mark.parametrize(("owner", "ref"), [("s", "qoder:s"), ("other", "qoder:other")])
def test_a_task_log_is_never_a_persons(home, owner, ref):
    log = home / ".qoder/projects/-home-dev-shop/transcript/task-7.session.execution.jsonl"
    write_jsonl(log, Q.chain(owner, [Q.user("step one")]))
    played(home, Q.typed("go"))
    assert texts(read(ref)[0], "task") == ["step one"]


def test_the_desktop_index_archives_only_its_own_edition(home):
    for root in (".qoder", ".qoder-cn"):
        for id in "abc":
            write_jsonl(home / root / f"projects/x/{id}.jsonl", Q.chain(id, [Q.typed("go")]))
    index = home / ".config/com.qodercn.app.stable/main.sqlite"
    index.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(index)) as database, database:
        database.execute("CREATE TABLE chat_sessions(session_id, archived, deleted_at)")
        database.execute("INSERT INTO chat_sessions VALUES ('a', 1, NULL), ('b', 0, 5), ('c', 0, NULL)")
    assert {row["ref"] for row in list_sessions(Scope()).results if row["archived"]} == {"qoder-cn:a", "qoder-cn:b"}


def test_the_editors_database_is_a_named_gap(home):
    database = write_json(home / ".config/Qoder/SharedClientCache/cache/db/local.db", {})
    assert {(problem.path, problem.gap) for problem in list_sessions(Scope()).coverage.problems} == {
        (str(database), True)
    }


def test_the_editors_database_gives_what_it_does_not_encrypt(home):
    path = home / ".qoder/shared_client/cache/db/local.db"
    path.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE chat_session(session_id, session_title, project_uri, gmt_create);
            CREATE TABLE chat_record(session_id, extra, gmt_create);
            CREATE TABLE chat_message(id, session_id, content, token_info, gmt_create);
            INSERT INTO chat_session VALUES ('e', 'Cart', 'file:///w/shop', 1772359200000);
            INSERT INTO chat_record VALUES ('e', '{"originalContent": "fix it"}', 1772359201000);
            INSERT INTO chat_message VALUES ('m', 'e', 'q83vEjRWeJCrze8SNFZ4kA==',
                '{"prompt_tokens": 10, "cached_tokens": 4, "completion_tokens": 2}', 1772359202000);
        """)
    events, reading = read("qoder:e")
    assert (reading.facts.title, reading.facts.cwd, texts(events, "prompt")) == ("Cart", "/w/shop", ["fix it"])
    assert [event.usage[:3] for event in events if event.usage] == [(6, 2, 4)]
    assert [(problem.gap, "encrypted" in problem.problem) for problem in reading.problems] == [(True, True)]
