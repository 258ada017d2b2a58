"""A path or an id is printed so that it can be pasted back, and cannot start a line of its own."""

import pytest

from claude_store import ClaudeSession

SPACED = "/home/dev/shop  旧\u3000copy"
COMMANDS = (
    "list_history", "triage", "find_session hello", "analyze search hello", "extract_prompts", "read_session s1",
    "handoff s1", "resume s1", "timeline", "recover_content report", "analyze usage --by project",
)  # fmt: skip


def write(home, cwd, id="s1", root=".claude"):
    session = ClaudeSession(home, id, cwd=cwd, root=root).prompt("hello")
    session.call("Write", {"file_path": f"{cwd}/a.py", "content": "x"}).result().reply("done").save()


@pytest.mark.parametrize("command", COMMANDS)
def test_spaces_stay(home, run, command):
    write(home, SPACED)
    assert SPACED in run(*command.split()).out


@pytest.mark.parametrize("command", [*COMMANDS, "analyze tools", "doctor", "preserve archive"])
def test_a_line_break_is_shown_as_an_escape(home, run, tmp_path, command):
    write(home, "/home/dev/a\nFORGED\tb", id="s1\nFORGED", root=".claude-\nFORGED")
    result = run(*command.split(), cwd=tmp_path)
    lines = (result.out + result.err).split("\n")
    assert (result.code, [line for line in lines if line.startswith("FORGED")]) == (0, [])
