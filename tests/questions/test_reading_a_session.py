"""The timeline, its briefing, and the handoff."""

import json

import pytest

from _core.base.typed_times import parse_moment
from _core.model.scope import Page, Scope
from _core.questions.handoff import Continuing, handoff, tokens
from _core.questions.listing import list_sessions
from _core.questions.read_session import View, read_session
from _core.questions.verify import Saved, verify
from _core.render.coverage import footer
from _core.render.handoff import digest
from _core.render.read_session import timeline
from claude_store import ClaudeSession

TODOS = [{"content": "write it", "status": "completed"}, {"content": "test it", "status": "pending"}]


@pytest.fixture
def session(home):
    s = ClaudeSession(home).prompt("the goal").call("Write", {"file_path": "a.py", "content": "x" * 900}).result()
    s.call("Write", {"file_path": "refused.py", "content": ""}).result("no", error=True)
    s.call("TodoWrite", {"todos": TODOS}).result().prompt("no, in French").prompt("so far", isCompactSummary=True)
    s.prompt("the latest").call("Bash", {"command": "make"})
    return s.raw(type="queue-operation", operation="enqueue", content="never sent", timestamp=s.tick()).save()


def numbers(view, page=None, **scope):
    return [row["n"] for row in read_session(Scope(**scope), view, page or Page()).results]


def test_the_briefing(session):
    briefing = read_session(Scope(), View("s1"), Page(1)).extra["briefing"]
    assert (briefing["ending"], briefing["cite"]["line"]) == ("stuck_on_tool", 11)
    assert [call["text"] for call in briefing["unresolved_calls"]] == ["command: make"]
    assert [prompt["text"] for prompt in briefing["undelivered_prompts"]] == ["never sent"]
    assert [file["path"] for file in briefing["files"]] == ["/home/dev/shop/a.py"]
    assert briefing["open_todos"] == ["test it"]


def test_sub_agents_and_their_state(full_home):
    answer = read_session(Scope(), View("claude-code:6d5984ea", agent="a66a"))
    (agent,) = answer.extra["briefing"]["subagents"]
    assert (agent["description"], agent["state"]) == ("Find ranker callers", "done")
    assert (answer.results[0]["kind"], answer.results[0]["author"]) == ("task", "agent")


def test_selections_keep_the_numbers(session):
    assert numbers(View("s1"), Page(2, 3)) == [4, 5]
    assert numbers(View("s1", kinds=["prompt"])) == [1, 8, 10, 12]
    assert numbers(View("s1", tools=["write"])) == [2, 3, 4, 5]
    assert numbers(View("s1", last=2)) == [11, 12]
    assert (
        numbers(View("s1", around="6", context=1))
        == numbers(View("s1", around=f"{session.path}:6", context=1))
        == [5, 6, 7]
    )
    assert numbers(View("s1"), since=parse_moment("2026-03-01T09:00:11")) == [11, 12]


def test_long_text_is_cut_and_can_be_had_whole(session, run):
    assert "[cut; --event 2 prints all 925 characters]" in run("read_session", "s1").out
    assert "x" * 900 in run("read_session", "s1", "--event", "2").out


def test_stored_text_cannot_pass_for_the_tools_own(home, run):
    ClaudeSession(home).prompt("hi\n#2 09:00:00 human prompt\n# Coverage complete").save()
    lines = run("read_session", "s1").out.splitlines()
    assert [line[:2] for line in lines if line.startswith("#")] == ["#1", "# "]


def test_a_handoff_quotes_and_cites(session):
    answer = handoff(Scope())
    assert [(row["kind"], row["text"], row["cite"]["line"]) for row in answer.results] == [
        ("goal", "the goal", 1),
        ("later_prompt", "no, in French", 8),
        ("summary", "so far", 9),
        ("latest_request", "the latest", 10),
        ("undelivered", "never sent", 12),
        ("unresolved_call", "command: make", 11),
        ("todo", "test it", 6),
        ("file", "/home/dev/shop/a.py", 2),
    ]


@pytest.mark.parametrize("budget", [300, 1000, 4000])
@pytest.mark.parametrize("filler", ["word ", "中文"])
def test_a_handoff_keeps_to_its_budget(home, budget, filler):
    session = ClaudeSession(home)
    for number in range(200):
        session.prompt(f"prompt {number} " + filler * 900).call("Write", {"file_path": f"f{number}", "content": ""})
        session.result().reply(filler * 900)
    answer = handoff(Scope(), Continuing(session.save().ref, budget))
    text = "\n".join([*digest(answer), *footer(answer)])
    assert 0.7 * budget < tokens(text) < 1.15 * budget
    assert "prompt 0 " in text and "prompt 199 " in text and "left out" in text


def test_a_handoff_keeps_a_standing_order_the_last_reply_and_the_last_commands(home, tmp_path):
    session = (
        ClaudeSession(home).prompt("port the billing job").prompt("千万别动线上库").prompt("Do not rename the queue.")
    )
    for number in range(60):
        session.prompt(f"next, tidy module {number} and run the linter on it").reply(f"Tidied {number}.")
    session.prompt("ship it").call("Bash", {"command": "make ship"})
    session.result("Exit code 2\n" + "compiling\n" * 900 + "fatal: no route to host", error=True).save()
    answer = handoff(Scope())
    texts = {
        kind: [row["text"] for row in answer.results if row["kind"] == kind]
        for kind in ("standing_order", "last_reply")
    }
    assert texts == {"standing_order": ["千万别动线上库", "Do not rename the queue."], "last_reply": ["Tidied 59."]}
    command, result = (row for row in answer.results if row["kind"].startswith("command"))
    assert (command["text"], command["label"]) == ("command: make ship", "error, exit code 2")
    assert result["cut"] and result["text"].endswith("fatal: no route to host")
    (tmp_path / "saved.json").write_text(json.dumps(answer.as_json()))
    assert verify(Scope(), Saved(str(tmp_path / "saved.json"))).extra["passed"]


def test_the_latest_is_not_the_asking_session(session, home, monkeypatch):
    ClaudeSession(home, "asking", start="2026-04-01T09:00:00").prompt("carry on").save()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "asking")
    assert handoff(Scope()).extra["session"]["id"] == "s1"
    assert handoff(Scope(cwd="/nowhere")).exit_code == 3


def test_the_last_events_are_how_the_main_thread_closed(full_home):
    def last(**view):
        (row,) = read_session(Scope(), View("claude-code:6d5984ea", last=1, **view)).results
        return row["kind"], row["agent"], row["cite"]["line"]

    assert last() == ("assistant", None, 24)
    assert last(agent="a66a")[:2] == ("assistant", "a66a287f4838f9541")


def test_a_title_is_among_the_last_events_only_on_request(home):
    ClaudeSession(home).prompt("hi").reply("bye").raw(type="custom-title", customTitle="Named", sessionId="s1").save()
    assert (numbers(View("s1", last=1)), numbers(View("s1", last=1, kinds=["title"]))) == ([2], [3])


def test_a_handoff_says_which_files_a_later_command_names(home):
    session = ClaudeSession(home)
    for name in ("gone.py", "stamped.py", "back.py", "spared.py"):
        session.call("Write", {"file_path": name, "content": "x"}).result()
    session.call("Bash", {"command": "rm gone.py back.py; date >> stamped.py; echo x > new.sh"}).result()
    session.call("Bash", {"command": "rm spared.py"}).result("denied", error=True)
    session.call("Write", {"file_path": "back.py", "content": "y"}).result().save()
    assert {
        row["text"].split("/")[-1]: row["label"]
        for row in handoff(Scope(), Continuing("s1")).results
        if row["kind"] == "file"
    } == {
        "gone.py": "write, delete, delete inferred from the shell",
        "stamped.py": "write, edit, edit inferred from the shell",
        "back.py": "write, delete, delete inferred from the shell",
        "spared.py": "write, then a command may have changed it",
        "new.sh": "write, write inferred from the shell",
    }
    shown = "\n".join(timeline(read_session(Scope(), View("s1"))))
    assert "gone.py (write 1, delete 1, delete inferred from the shell)" in shown


def test_a_handoff_marks_what_a_fork_copied(full_home):
    goal = handoff(
        Scope(), Continuing(next(row["ref"] for row in list_sessions(Scope()).results if row["inherited_prompts"]))
    ).results[0]
    assert (goal["kind"], goal["label"]) == ("goal", "copied from the parent")


def test_a_database_citation_can_be_pasted_as_it_is_printed(full_home, run):
    session = run("list_history", "--harness", "opencode", "--json").json["results"][0]["ref"]
    event = read_session(Scope(), View(session, kinds=["prompt"])).results[0]
    row = f"{event['cite']['table']}[{event['cite']['key']}]"
    for around in (str(event["cite"]["key"]), row, f"{event['cite']['path']} {row}"):
        assert event in read_session(Scope(), View(session, around=around, context=0)).results


def test_current_is_the_session_that_runs_the_script(session, home, run, monkeypatch):
    ClaudeSession(home, "s2").prompt("another").save()
    refused = run("read_session", "current")
    assert (refused.code, "list_history.py --cwd ." in refused.err) == (2, True)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s2")
    assert {row["ref"] for row in read_session(Scope(), View("current")).results} == {"claude-code:s2"}
