"""Zed: compressed threads, paths that start with a folder's name, and the earlier format."""

from support import decisions, ending, of, prompts, read
from zed_store import reply, save, used, user


def test_exit_codes_and_a_refusal(home):
    texts = ("Command executed successfully.", 'Command "make" failed with exit code 2.', 'Command "make" timed out.')
    calls = [used(text, "terminal", {"command": "make", "cd": "shop"}, text) for text in texts]
    refused = used("r", "terminal", {"command": "rm x"}, "Permission to run tool denied by user", failed=True)
    save(home, "t", "T", [user("u", "Build it"), *calls, refused])
    assert decisions(read("zed:t")[0]) == [
        ("ok", 0, None),
        ("error", 2, None),
        ("error", None, None),
        ("rejected", None, (False, "person")),
    ]


def test_an_edit_is_placed_in_the_folder_that_its_path_names(home):
    arguments = {"type": "json", "value": {"path": "docs/a.md"}}
    edit = used("c", "edit_file", arguments, "Edited", output={"old_text": "a\n", "new_text": "b\n"})
    save(home, "t", "T", [user("u", "Fix it"), edit], folders="/srv/app\n/srv/docs")
    (((op,),),) = of(read("zed:t")[0], "tool_result", "files")
    assert (op.path, op.before, op.after) == ("/srv/docs/a.md", "a\n", "b\n")


def test_what_a_mention_attaches_is_no_part_of_the_prompt(home):
    mention = {"Mention": {"uri": {"File": {"abs_path": "/srv/a.py"}}, "content": "print(1)"}}
    save(
        home,
        "t",
        "T",
        [user("u", "Explain ", mention), reply("It prints."), {"Compaction": {"Summary": "S"}}, "Resume"],
    )
    events = read("zed:t")[0]
    assert (prompts(events), of(events, "attachment")) == ([("prompt", "Explain /srv/a.py")], ["print(1)"])
    assert (of(events, "summary"), ending(events)) == (["S"], "unanswered")


def test_the_earlier_format(home):
    messages = [
        {"role": role, "segments": [{"type": "text", "text": text}], "is_hidden": text == "Carry on"}
        for role, text in (("user", "Hello"), ("assistant", "Hi"), ("user", "Carry on"), ("assistant", "Done"))
    ]
    snapshot = {"worktree_snapshots": [{"worktree_path": "/srv/app", "git_state": {"current_branch": "main"}}]}
    save(home, "t", "T", messages, folders=None, version="0.2.0", initial_project_snapshot=snapshot)
    events, reading = read("zed:t")
    assert (prompts(events), of(events, "assistant")) == ([("prompt", "Hello")], ["Hi", "Done"])
    assert (reading.facts.cwd, reading.facts.branch) == ("/srv/app", "main")


def test_a_cut_thread_is_a_gap(home):
    save(home, "t", "T", [user("u", "Hello")], cut=30)
    assert "damaged" in {problem.code for problem in read("zed:t")[1].problems if problem.gap}
