"""The traps of MiniMax Code's database and history files."""

from collections import Counter

import pytest

from _core.model.events import Usage
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.triage import triage
from minimax_store import Store, call, history
from opencode_store import T0
from support import read


@pytest.fixture
def store(home):
    store = Store(home / ".minimax")
    store.session("s")
    yield store
    store.connection.close()


def said(*kinds):
    return [event.text for event in read("s")[0] if event.kind in kinds]


def test_the_fixture(full_home):
    events, reading = read("minimax-code:mvs_7d01rye")
    assert Counter(event.kind for event in events) == {
        "title": 1, "prompt": 2, "thinking": 1, "tool_call": 2, "tool_result": 2, "usage": 4, "compaction": 1,
        "summary": 1, "assistant": 2, "task": 1,
    }  # fmt: skip
    assert reading.problems == []
    event = next(event for event in events if event.form == "queued")
    assert (event.text, event.time, event.status, event.agent, event.cite.table, event.cite.key) == (
        "make it wetter", T0 / 1000 + 4, None, None, "local_runtime_message_rows", 3,
    )  # fmt: skip


def test_only_typed_text_is_a_prompt(store):
    store.say("user", "<agent-context>c</agent-context>\n\nfix it\n\n<locale-context>en</locale-context>")
    store.say("user", "why is <system-reminder>x</system-reminder>")
    store.say("user", "use Pretty Name", editContent="use @plugin")
    store.say("user", "nightly job", source="cron")
    store.say("user", "<questionnaire-response>a</questionnaire-response>")
    store.say("user", "review", kind="review_start")
    assert said("prompt") == ["fix it", "why is <system-reminder>x</system-reminder>", "use @plugin"]
    assert len(said("injected")) == 5


@pytest.mark.parametrize(
    ("status", "last", "want"),
    [
        ("started", {"tool_calls": [call("bash", "c", {}, None, 1), call("read", "d", {})]}, "stuck_on_tool"),
        ("started", {}, "unknown"),
        ("aborted", {}, "interrupted"),
        ("idle", {"msg_content_source": "system_error"}, "net_error"),
        ("idle", {"finish_reason": "stop"}, "done"),
    ],
)
def test_endings(status, last, want, store):
    store.connection.execute("UPDATE local_runtime_sessions SET status = ?", [status])
    store.say("user", "go")
    store.say("assistant", "some words", **last)
    assert triage(Scope()).results[0]["ending"] == want


def test_the_older_array_counts_until_it_is_migrated(store):
    store.insert("local_runtime_messages", session_id="s", display_messages_json=[{"role": "user", "msgContent": "a"}])
    assert said("prompt") == ["a"]
    store.insert("local_runtime_message_row_migrations", session_id="s")
    store.say("user", "a")
    assert said("prompt") == ["a"]


def test_the_usage_table_replaces_the_rows_counts(store):
    store.say("assistant", "ok", usage={"input_tokens": 9, "output_tokens": 2})
    store.insert("local_runtime_token_usage", session_id="s", model="m", input_tokens=9, output_tokens=2, cost_usd=0.5)
    assert [event.usage for event in read("s")[0] if event.usage] == [Usage(9, 2, None, None, 0.5, "m")]


def test_files_alone_with_utf16_offsets_and_a_trimmed_result(home):
    asked = {"role": "user", "content": "🍞🍞 bake 🥐!", "canonicalTextRange": {"startOffset": 5, "endOffset": 12}}
    result = {"role": "toolResult", "toolCallId": "c"}
    history(home / ".minimax", "s", {"1": asked, "2": {**result, "content": "whole"}}, "snapshots/g1--a.jsonl")
    path = history(home / ".minimax", "s", {"1": asked, "2": {**result, "content": "trimmed"}})
    (path.parent.parent / ".history-mutation-1").mkdir()
    assert said("prompt", "tool_result") == ["bake 🥐", "whole"]
    assert [row["id"] for row in list_sessions(Scope()).results] == ["s"]


def test_a_prompt_that_only_the_files_have(store, home):
    typed = {"role": "user", "content": "go", "canonicalTextRange": {"startOffset": 0, "endOffset": 2}}
    history(home / ".minimax", "s", {store.say("user", "go"): typed, "lost": typed})
    assert [event.status for event in read("s")[0] if event.kind == "prompt"] == [None, "logged"]


def test_the_undescribed_layout_is_a_gap(home):
    (home / ".minimax/sessions/one").mkdir(parents=True)
    assert [problem.gap for problem in list_sessions(Scope()).coverage.problems] == [True]


@pytest.mark.parametrize(("confirmed", "words"), [("true", ["rye", "salt & seeds"]), ("false", [])])
def test_a_questionnaire_s_answers_are_the_person_s_unless_it_timed_out(store, confirmed, words):
    answer = (
        "<answer><selectedOptions><item>rye</item></selectedOptions><otherText>salt &amp; seeds</otherText></answer>"
    )
    confirmation = f"<explicitUserConfirmation>{confirmed}</explicitUserConfirmation>"
    store.say("user", f"<questionnaire-response>{confirmation}{answer}</questionnaire-response>")
    assert said("prompt") == words


def test_a_failed_command_has_its_exit_code(store):
    store.say("assistant", "", tool_calls=[call("bash", "c", {"command": "make"}, "no\nCommand exited with code 2", 3)])
    assert [(event.status, event.exit_code) for event in read("s")[0] if event.kind == "tool_result"] == [("error", 2)]
