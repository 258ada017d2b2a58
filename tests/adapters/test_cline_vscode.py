import json
import shutil
from collections import Counter

import pytest

from _core.model.events import FileOp
from _core.model.scope import Scope
from _core.questions.triage import triage
from opencode_store import git_object, git_tree
from support import FIXTURE_HOME, decisions, of, prompts, read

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


def command_turn(result):
    asked = "<execute_command>\n<command>make</command>\n</execute_command>"
    return ["<task>\ngo\n</task>", asked, *([f"[execute_command for 'make'] Result:\n{result}"] if result else [])]


@pytest.mark.parametrize(
    ("kind", "result", "want"),
    [
        ("ask", "Command failed with exit code 2.\nOutput:\nno", ("error", 2, (True, "person"))),
        ("say", "Command executed successfully (exit code 0).", ("ok", 0, (True, "mode"))),
        ("ask", "The user denied this operation.", ("rejected", None, (False, "person"))),
        ("ask", None, (None, None, (None, None))),
        (
            "say",
            "The tool execution failed with the following error:\n<error>\nCommand execution blocked by CLINE_",
            ("error", None, (False, "rule")),
        ),
    ],
)
def test_exit_codes_and_who_decided(home, kind, result, want):
    save(home, [REQUEST, (kind, "command", "make")], command_turn(result))
    assert decisions(read(REF)[0]) == [want]


def commit(objects, content):
    return git_object(objects, "commit", f"tree {git_tree(objects, {'a': content, 'same': b'x'})}\n".encode())


def rewrite(path, change):
    rows = json.loads(path.read_text("utf-8"))
    change(rows)
    path.write_text(json.dumps(rows))


def test_checkpoints_give_a_file_before_a_call_and_after_its_result(home):
    checkpoint = ("say", "checkpoint_created", "")
    save(
        home, [checkpoint, REQUEST, ("say", "command", "make"), checkpoint, REQUEST], command_turn("Command executed.")
    )

    def name_commits(rows):
        for row, content in zip((rows[1], rows[4]), (b"old", b"new"), strict=True):
            row["lastCheckpointHash"] = commit(home / ROOT / "checkpoints/77/.git/objects", content)

    rewrite(home / ROOT / "tasks" / ID / "ui_messages.json", name_commits)
    found = [event for event in read(REF)[0] if event.kind in ("snapshot", "tool_call", "tool_result")]
    assert [event.text for event in found] == ["old", "command: make", "Command executed.", "new"]
    assert found[-1].files == (FileOp("backup", "a", b"new"),)


ROO, PARENT, CHILD = (
    ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline",
    *(f"019cad80-0000-7000-8000-00000000000{number}" for number in (1, 2)),
)


@pytest.fixture
def roo(home):
    return shutil.copytree(FIXTURE_HOME / ROO, home / ROO) / "tasks"


def test_roo_pairs_its_files_by_time_and_credits_no_approval_to_a_person(roo):
    def fail_once(rows):
        rows[1:1] = [{**rows[1], "text": "{}", "ts": rows[0]["ts"] + 1}]

    rewrite(roo / PARENT / "ui_messages.json", fail_once)
    found = read(f"roo:{PARENT}")[0]
    assert decisions(found) == [("ok", None, None), ("error", 2, None), ("ok", None, None)]
    assert of(found, "task", "agent", "text") == [(CHILD, "Find why the check fails")]


def test_a_roo_sub_task_with_no_known_parent_was_not_typed(roo):
    (roo / CHILD / "history_item.json").unlink()
    assert prompts(read(f"roo:{CHILD}")[0]) == []


def test_roos_first_checkpoint_names_the_state_at_the_start(roo):
    old, new = (commit(roo / PARENT / "checkpoints/.git/objects", content) for content in (b"old", b"new"))
    saved = {"type": "say", "say": "checkpoint_saved", "text": new, "checkpoint": {"from": old}}
    rewrite(roo / PARENT / "ui_messages.json", lambda rows: rows.insert(5, {**saved, "ts": rows[4]["ts"]}))
    found = [
        event.text if event.kind == "snapshot" else event.tool for event in read(f"roo:{PARENT}")[0] if event.files
    ]
    assert found == ["old", "write_to_file", "new", "execute_command"]


def test_a_setting_moves_roos_tasks(roo, home):
    (moved := home / "moved").mkdir()
    roo.rename(moved / "tasks")
    settings = f'{{\n// mine\n"roo-cline.customStoragePath": {json.dumps(str(moved))},\n}}'
    (home / ".config/Code/User/settings.json").write_text(settings)
    assert prompts(read(f"roo:{PARENT}")[0]) == [("prompt", "Add a postage table")]
