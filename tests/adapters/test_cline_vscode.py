import json
import shutil
from collections import Counter

import pytest

from _core.model.events import FileOp
from _core.model.scope import Scope
from _core.questions.triage import triage
from support import FIXTURE_HOME, prompts, read

ROOT, ID = ".config/Code/User/globalStorage/saoudrizwan.claude-dev", "1772438700000"
REF, REQUEST = f"cline-vscode:{ID}", ("say", "api_req_started", {})
PROMPTS = [
    ("prompt", "Add gift wrap, 包装费 is two euros"),
    ("feedback", "never force, have a helper check the callers"),
]


@pytest.fixture
def task(home):
    return shutil.copytree(FIXTURE_HOME / ROOT, home / ROOT) / "tasks" / ID


def save(home, shown, sent=None):
    folder = home / ROOT / "tasks" / ID
    folder.mkdir(parents=True)
    rows = [
        {"ts": int(ID), "type": kind, kind: label, "text": text if isinstance(text, str) else json.dumps(text)}
        for kind, label, text in [("say", "task", "go"), *shown]
    ]
    (folder / "ui_messages.json").write_text(json.dumps(rows))
    if sent:
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(sent)]
        (folder / "claude_messages.json").write_text(json.dumps(messages))


def test_the_two_files_give_each_event_once_and_in_order(task):
    found, reading = read(REF)
    assert Counter(event.kind for event in found) == {
        "prompt": 2, "injected": 2, "thinking": 1, "assistant": 3, "tool_call": 3, "tool_result": 3, "usage": 5,
        "task": 1, "turn_end": 1,
    }  # fmt: skip
    assert (reading.problems, reading.facts.version, prompts(read(REF)[0])) == ([], "3.89.2", PROMPTS)
    assert [event.kind for event in found if "force" in event.text] == ["tool_call", "prompt"]
    saved, refused, _ = (event for event in found if event.kind == "tool_result")
    assert (saved.tool, saved.files) == ("write_to_file", (FileOp("edit", "wrap.py", after="WRAP_FEE = 2\n"),))
    assert (refused.tool, refused.status, refused.time) == ("execute_command", "rejected", int(ID) / 1000 + 8)


@pytest.mark.parametrize("lost", ["ui_messages.json", "api_conversation_history.json"])
def test_either_file_alone_tells_the_task(task, lost):
    (task / lost).unlink()
    found = read(REF)[0]
    assert [text for _, text in prompts(read(REF)[0])] == [text for _, text in PROMPTS]
    assert [event.kind for event in found if "git push" in event.text] == ["tool_call"]
    assert [event.text for event in found if event.kind == "assistant"][-1] == "Gift wrap costs two euros now."


def test_a_torn_panel_is_completed_from_the_history(task):
    panel = task / "ui_messages.json"
    panel.write_text(panel.read_text("utf-8").partition("git push")[0], "utf-8")
    assert [text for _, text in prompts(read(REF)[0])] == [text for _, text in PROMPTS]
    assert [problem.code for problem in read(REF)[1].problems] == ["damaged"]


def test_the_index_keeps_the_first_prompt_of_a_deleted_task(task):
    shutil.rmtree(task)
    found, reading = read(REF)
    assert [(event.text, event.status) for event in found] == [(PROMPTS[0][1], "logged")]
    assert (reading.session.gone, reading.facts.cwd) == (True, "/home/dev/shop")


def test_tags_in_a_file_that_was_read_are_not_a_prompt(home):
    text = "<task>\nnot typed\n</task>\n"
    sent = [
        "<task>\ngo\n</task>",
        "<read_file>\n<path>a.xml</path>\n</read_file>",
        f"[read_file for 'a.xml'] Result:\n{text}",
    ]
    save(home, [REQUEST], sent)
    assert prompts(read(REF)[0]) == [("prompt", "go")]
    assert [event.files for event in read(REF)[0] if event.files] == [(FileOp("read", "a.xml", text),)]


def test_answers_and_choices(home):
    question = {"question": "Which?", "options": ["red"]}
    picked, asked = ("ask", "followup", {**question, "selected": "red"}), ("ask", "followup", question)
    save(home, [REQUEST, picked, REQUEST, asked, ("say", "user_feedback", "teal"), ("say", "user_feedback_diff", "+x")])
    assert prompts(read(REF)[0]) == [("prompt", "go"), ("choice", "red"), ("answer", "teal")]


@pytest.mark.parametrize(
    ("shown", "want"),
    [
        ([], "unanswered"),
        ([REQUEST], "unanswered"),
        ([REQUEST, ("say", "text", "Half a turn")], "unknown"),
        ([REQUEST, ("ask", "plan_mode_respond", {"response": "The plan"})], "done"),
        ([REQUEST, ("ask", "followup", {"question": "Which?"}), ("ask", "resume_task", "")], "awaiting_user"),
        ([REQUEST, ("say", "command", "make"), ("ask", "command_output", "building")], "stuck_on_tool"),
        ([("say", "api_req_started", {"cancelReason": "user_cancelled"}), ("say", "text", "So")], "interrupted"),
        ([("say", "api_req_started", {"cancelReason": "streaming_failed"})], "net_error"),
        ([REQUEST, ("say", "error_retry", {"errorMessage": "429 rate limit"})], "quota"),
        ([REQUEST, ("ask", "api_req_failed", "503"), ("say", "completion_result", "Done")], "done"),
    ],
)
def test_endings(home, shown, want):
    save(home, shown)
    assert triage(Scope(harnesses=("cline-vscode",))).results[0]["ending"] == want


@pytest.mark.parametrize(
    ("text", "whole"),
    [("1 | a\n2 | b\n\n(File has 2 lines total.)", True), ("2 | a\n3 | b\n\n(File has 3 lines total.)", False)],
)
def test_a_numbered_read_is_whole_if_it_shows_every_line(home, text, whole):
    asked = "<read_file>\n<path>a</path>\n</read_file>"
    save(home, [REQUEST], ["<task>\ngo\n</task>", asked, f"[read_file for 'a'] Result:\n{text}"])
    want = FileOp("read", "a", "a\nb\n", final_newline="hidden") if whole else FileOp("read", "a", "a\nb", whole=False)
    assert [op for event in read(REF)[0] for op in event.files] == [want]
