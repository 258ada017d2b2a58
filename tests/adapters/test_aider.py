"""Aider: telling input, replies and its own messages apart in Markdown, and finding a project's history."""

import pytest

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.search import Query, search
from support import decisions, ending, of, prompts, read

OPENING = "\n# aider chat started at 2026-03-02 09:30:00\n\n> Model: gpt-4o with whole edit format  \n\n"
CHAT = (
    "#### Add a note  \n####  \n#### > quoted  \n\n"
    "#### Plan\n> Keep it small.\n\nnotes.txt\n```\noolong\n```\n\n"
    "> Tokens: 2.5k sent, 1.0k cache hit, 40 received. Cost: $0.0071 message, $0.0071 session.  \n"
    "> Applied edit to notes.txt  \n"
)


@pytest.fixture
def project(home):
    (home / "shop/src").mkdir(parents=True)
    return home / "shop"


def events_of(project, text):
    (project / ".aider.chat.history.md").write_bytes(text.encode())
    (row,) = list_sessions(Scope(homes=(str(project),))).results
    return read(row["ref"], homes=(str(project),))[0]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_marks_in_a_reply_are_the_models(project, saved):
    events = events_of(project, saved(OPENING + CHAT))
    assert prompts(events) == [("prompt", "Add a note\n\n> quoted")]
    assert of(events, "assistant") == ["#### Plan\n> Keep it small.\n\nnotes.txt\n```\noolong\n```"]
    assert [op[:3] for (files,) in of(events, "tool_call", "files") for op in files] == [
        ("write", "notes.txt", "oolong\n")
    ]
    assert [usage[:5] for (usage,) in of(events, "usage", "usage")] == [(1500, 40, 1000, None, 0.0071)]
    assert ending(events) == "done"


def test_control_c_at_the_input_box_interrupts_nothing(project):
    assert ending(events_of(project, OPENING + CHAT + ">  \n>  \n> ^C again to exit  \n")) == "done"


def test_an_edit_in_another_format_stops_the_replay(project):
    events = events_of(project, OPENING.replace("whole", "udiff") + CHAT)
    assert [(op.op, op.edits) for (files,) in of(events, "tool_call", "files") for op in files] == [("edit", ())]


def test_recorded_commands_have_their_decisions(full_home):
    (ref,) = (row["ref"] for row in list_sessions(Scope(harnesses=("aider",))).results if "points" in row["title"])
    assert decisions(read(ref)[0])[-2:] == [(None, None, (True, "person")), ("error", None, (False, None))]


def test_a_history_is_found_from_inside_its_project_and_a_miss_says_what_was_not_read(project, home, monkeypatch):
    events_of(project, OPENING + CHAT)
    (home / ".aider").mkdir()
    assert list_sessions(Scope()).total == 0
    assert (
        search(Scope(cwd=str(project / "src")), Query(["oolong"]))
        .results[0]["ref"]
        .startswith("aider:20260302-093000-")
    )
    assert search(Scope(cwd=str(project)), Query(["sencha"])).exit_code == 1
    monkeypatch.chdir(project / "src")
    assert [row["cwd"] for row in list_sessions(Scope()).results] == [str(project)]
    miss = search(Scope(), Query(["sencha"]))
    assert [problem.code for problem in miss.coverage.problems if problem.gap] == ["unsupported"]


def test_blocks_that_were_applied_beside_a_failed_one_stop_the_replay(project):
    block = "a.py\n```\n<<<<<<< SEARCH\nx\n=======\ny\n>>>>>>> REPLACE\n```\n"
    failure = "> # 1 block failed!\n\n# The other 1 SEARCH/REPLACE block were applied successfully.  \n"
    events = events_of(project, f"{OPENING}#### Fix it  \n\n{block}\n> Tokens: 9 sent, 9 received.  \n{failure}")
    assert [(op.op, op.path, op.edits) for (files,) in of(events, "file", "files") for op in files] == [
        ("edit", "a.py", ())
    ]
    assert of(events, "assistant") == [block.strip()]


def test_every_line_of_the_recording_is_searched(full_home):
    path = full_home / ".aider.chat.history.md"
    lines = path.read_text("utf-8").split("\n")
    marked = [
        n for n, line in enumerate(lines) if line.strip("#> ") and not line.startswith(("# aider", "<thinking", "</"))
    ]
    for n in marked:
        lines[n] = lines[n].replace(lines[n].rstrip(), f"{lines[n].rstrip()} zq{n}q")
    path.write_text("\n".join(lines), "utf-8")
    refs = [row["ref"] for row in list_sessions(Scope(harnesses=("aider",))).results]
    said = " ".join(event.text for ref in refs for event in read(ref)[0])
    assert marked and [lines[n] for n in marked if f"zq{n}q" not in said] == []
