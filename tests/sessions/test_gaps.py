"""Which gaps keep a miss from being a true one, and how they are named."""

import pytest

from _core.model.scope import Scope
from _core.questions import registry
from _core.questions.search import Query, search
from _core.render.coverage import footer
from claude_store import ClaudeSession


def test_a_standing_gap_is_named_once_and_can_be_accepted(home):
    for id in "abc":
        path = ClaudeSession(home, id).prompt("hello").reply("hi").save().path
        path.write_bytes(b'{"cut": \n' + path.read_bytes())
    miss = search(Scope(), Query(["wombat"]))
    lines = list(footer(miss))
    assert miss.exit_code == 3 and lines[-1].endswith("--accept-gap damaged.")
    assert [line.endswith("(likewise in 2 other places)") for line in lines if "Unread" in line] == [True]
    accepted = search(Scope(accepted_gaps=("damaged",)), Query(["wombat"]))
    assert (accepted.exit_code, len(accepted.coverage.problems)) == (1, 3)
    assert "--accept-gap accepted 3 places that could not be read" in accepted.coverage.notes
    assert search(Scope(accepted_gaps=("tail",)), Query(["wombat"])).exit_code == 3


@pytest.mark.parametrize("name", ["list_sessions", "triage", "usage", "extract_prompts", "tools", "timeline", "audit"])
def test_an_empty_scope_shows_no_absence(home, name):
    assert registry.load(name)(Scope()).exit_code == 3
    ClaudeSession(home).prompt("hello").save()
    assert registry.load(name)(Scope(cwd="/nowhere")).exit_code == 3
