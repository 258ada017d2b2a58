"""Codex, Copilot and Grok Build on one recorded scenario: a failed command, approved calls, and a refused one."""

import shutil

import pytest

from _core.model.scope import Scope
from _core.questions.tools import ToolFilter, tools
from _core.sessions.catalog import Catalog
from support import ROOT, prompts, read

HOME = ROOT / "fixtures" / "approvals"
EXITS_WITH_3 = "touch made.txt; python3 -c 'raise SystemExit(3)'"


def calls(harness):
    rows = tools(Scope(harnesses=(harness,), homes=(str(HOME),)), ToolFilter()).results
    return [(*row["targets"], row["status"], row["exit_code"], row["decided_by"]) for row in rows], rows


def test_codex_stores_only_a_refusal_and_a_saved_rule():
    outcomes, rows = calls("codex")
    assert outcomes == [
        ("ls stock.csv", "error", 2, None), ("touch made.txt", "ok", 0, None), ("mkdir out", "ok", 0, "person"),
        ("rm -rf AGENTS.md", "rejected", None, "person"),
    ]  # fmt: skip
    assert {(row["action"], row["permission_mode"]) for row in rows} == {("shell", "on-request/read-only")}


def test_copilot_stores_who_decided():
    outcomes, rows = calls("copilot")
    assert outcomes == [
        ("ls stock.csv", "error", 2, None), (EXITS_WITH_3, "error", 3, "person"),
        ("/home/dev/shop/notes.txt", "ok", None, "person"), ("rm -rf cart.py", "rejected", None, "person"),
    ]  # fmt: skip
    assert rows[-1]["permission_mode"] == "manual"


def test_grok_build_stores_that_a_call_was_allowed_but_not_by_whom():
    outcomes, rows = calls("grok-build")
    assert outcomes == [
        ("ls stock.csv", "error", 2, None), (EXITS_WITH_3, "error", 3, None),
        ("/home/dev/shop/notes.txt", "ok", None, None), ("rm -rf cart.py", "rejected", None, "person"),
    ]  # fmt: skip
    assert [row["approval_cite"]["path"].endswith("events.jsonl") for row in rows] == [True, True, True, False]


@pytest.mark.parametrize(
    ("folder", "later"),
    [
        (".codex", ("prompt", 'Keep the "tea" stock above ten')),
        (".copilot", ("feedback", "keep the cart")),
        (".grok", ("prompt", "keep the cart")),
    ],
)
def test_what_the_person_typed_is_given_once(home, folder, later):
    shutil.copytree(HOME / folder, home / folder)
    (session,) = Catalog(Scope()).select()
    events, reading = read(session.ref)
    assert (prompts(events), reading.problems) == ([("prompt", "Check the stock file, then tidy up"), later], [])
