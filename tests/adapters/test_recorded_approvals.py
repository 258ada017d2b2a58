"""One scenario in three real harnesses: an approved command that fails, a read, an edit, a command, and a refusal."""

import pytest

from _core.model.scope import Scope
from _core.sessions.catalog import Catalog
from support import ROOT, of, read

HOME = (str(ROOT / "fixtures" / "approvals"),)
PERSON, REFUSED, UNSAID = (True, "person"), (False, "person"), (True, None)


@pytest.mark.parametrize(
    ("harness", "mode", "approvals"),
    [
        ("gemini-cli", None, [None, None, None, None, REFUSED]),
        ("qwen", None, [PERSON, UNSAID, PERSON, PERSON, REFUSED]),
        ("kimi-code", "manual", [PERSON, None, None, PERSON, REFUSED]),
    ],
)
def test_exit_codes_actions_and_approvals(harness, mode, approvals):
    (session,) = Catalog(Scope(homes=HOME, harnesses=(harness,))).select()
    events, reading = read(session.ref, homes=HOME)
    assert reading.problems == []
    assert of(events, "tool_result", "status", "exit_code") == [
        ("error", 3), ("ok", None), ("ok", None), ("ok", 0), ("rejected", None),
    ]  # fmt: skip
    calls = [event.call for event in events if event.call]
    assert [call.action for call in calls] == ["shell", "read", "write", "shell", "shell"]
    assert calls[-1].targets == ("rm -rf tax.py",)
    assert [call.approval and call.approval[:2] for call in calls] == approvals
    assert {call.permission_mode for call in calls} == {mode}
