"""What ran when, which calls were risky, who let them run, and whether the tests passed."""

import csv
import io
import json

import jsonschema
import pytest

from _core.model.scope import Page, Scope
from _core.questions.audit import Inspection, audit
from _core.questions.last_tests import last_tests
from _core.questions.timeline import Stretch, timeline
from _core.questions.tools import tools
from claude_store import ClaudeSession
from recovery_support import FileSession
from secret_samples import HEX, noise
from support import OUTER_ENVIRONMENT, cited_bytes, write_jsonl

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


@pytest.fixture
def night(home):
    """Two sessions that overlap in time. The first has a sub-agent, and runs with approvals off."""
    shop = FileSession(home, id="shop", start="2026-03-01T23:00:00").write("a.txt", "one\n")
    shop.prompt("tidy up", permissionMode="bypassPermissions").shell("npm ci && rm -rf ~/taxes; ls").reply(
        "Tidied."
    ).save()
    agent = ClaudeSession(home, "shop", start="2026-03-01T23:00:04.5").prompt("look around")
    agent.call("Read", {"file_path": "/home/dev/.ssh/id_rsa"}, id="read").result("denied", error=True)
    records = [record | {"isSidechain": True, "agentId": "a1"} for record in agent.records]
    write_jsonl(shop.path.with_suffix("") / "subagents/agent-a1.jsonl", records)
    mail = FileSession(home, id="mail", cwd="/home/dev/mail", start="2026-03-01T23:00:00.25")
    mail.shell("git push --force", content=REFUSED, error=True).prompt("=1+1").shell("sudo make install").save()


def steps(page=None, **request):
    rows = timeline(Scope(), Stretch(**request), page or Page()).results
    return [(row["ref"].partition(":")[2], row.get("tool") or row.get("ending") or row["kind"]) for row in rows]


def test_sessions_and_sub_agents_share_one_clock(night):
    assert steps() == [
        ("shop", "prompt"), ("mail", "prompt"), ("shop", "Write"), ("mail", "Bash"), ("shop", "prompt"),
        ("mail", "prompt"), ("shop", "Bash"), ("mail", "Bash"), ("shop", "task"), ("mail", "unanswered"),
        ("shop", "Read"), ("shop", "done"),
    ]  # fmt: skip
    assert steps(Page(3, 4)) == steps()[4:7]
    assert steps(Page(3, 1), order="newest") == steps()[::-1][1:4]
    assert all(cited_bytes(row["cite"]) for row in timeline(Scope()).results)


def test_the_timeline_is_filtered_by_action_status_and_path(night):
    assert steps(actions=["write", "read"]) == [("shop", "Write"), ("shop", "Read")]
    assert steps(statuses=["rejected"]) == [("mail", "Bash")]
    assert steps(paths=["*.txt"]) == [("shop", "Write")]
    (row,) = timeline(Scope(), Stretch(paths=["taxes"])).results
    assert (row["action"], row["changed"]) == ("shell", ["~/taxes"])


def test_a_whole_timeline_is_masked_as_a_page_is(home):
    key = noise(32, HEX)
    FileSession(home).shell("cat .env", content=f"API_KEY={key}").shell(f"login {key}").prompt(f"use {key}").save()
    whole, page = timeline(Scope()), timeline(Scope(), page=Page(50))
    assert whole.as_json() == page.as_json() and key not in json.dumps(whole.as_json())


def test_the_timeline_as_csv_and_for_timesketch(night, run):
    rows = list(csv.DictReader(io.StringIO(run("timeline", "--csv").out.removeprefix("\ufeff"))))
    assert len(rows) == 12 and rows[5]["text"] == "'=1+1" and rows[2]["changed"] == "/home/dev/shop/a.txt"
    lines = [json.loads(line) for line in run("timeline", "--jsonl").out.splitlines()]
    assert [lines[2][key] for key in ("message", "datetime", "timestamp_desc")] == [
        "Write ok: /home/dev/shop/a.txt",
        "2026-03-01T23:00:02.000+00:00",
        "Tool called",
    ]


def test_risky_calls_come_worst_first_with_what_was_asked(night):
    answer = audit(Scope())
    assert [
        (r["evidence"], r["risks"][0], r["status"], r["decided_by"], r["prompt"]["text"]) for r in answer.results
    ] == [
        ("/home/dev/.ssh/id_rsa", "credentials", "error", None, "tidy up"),
        ("rm -rf ~/taxes", "destructive", "ok", None, "tidy up"),
        ("git push --force", "git_history", "rejected", "person", "Work on the files of mail."),
        ("sudo make install", "privilege", "ok", None, "=1+1"),
    ]
    assert [(row["ref"], row["permission_mode"]) for row in answer.extra["unguarded"]] == [
        ("claude-code:shop", "bypassPermissions")
    ]
    assert audit(Scope(), Inspection(risks=["privilege"])).total == 1
    assert audit(Scope(), Inspection(severity="high", statuses=["ok"])).total == 1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("--fail-on high", 1),
        ("--fail-on privilege --limit 1", 1),
        ("--fail-on publish,upload", 0),
        ("--fail-on medium --risk privilege", 0),
        ("--fail-on any --cwd /nowhere", 3),
        ("--fail-on sometimes", 2),
        ("--risk publish", 1),
    ],
)
def test_exit_codes_of_an_audit(night, run, arguments, code):
    assert run("audit", *arguments.split()).code == code


def test_no_finding_says_what_the_rules_cannot_see(home, run):
    FileSession(home).shell("make clean").save()
    assert "not a clean bill" in run("audit").out


def test_sarif_meets_its_schema(night, run):
    log = run("audit", "--sarif").json
    assert [(result["ruleId"], result["level"]) for result in log["runs"][0]["results"]][-2:] == [
        ("rewrite-remote", "error"),
        ("run-as-root", "note"),
    ]
    if not (schema := OUTER_ENVIRONMENT.get("SARIF_SCHEMA")):
        assert not OUTER_ENVIRONMENT.get("SESSION_FORENSICS_REQUIRE_EXTRAS")
        pytest.skip("SARIF_SCHEMA does not name the schema's file; .ci/run fetches it")
    with open(schema, "rb") as file:
        jsonschema.validate(log, json.load(file))


def test_a_forks_copies_are_given_once(full_home):
    scope = Scope(harnesses=("claude-code",))
    assert [row for row in timeline(scope).results if row.get("inherited")] == []
    assert any(row.get("inherited") for row in timeline(scope, Stretch(["1d880ae6"])).results)


def test_a_call_id_that_is_used_again_keeps_each_result(home):
    session = ClaudeSession(home).prompt("go").call("Bash", {"command": "a"}, id="0").result("no", error=True)
    session.call("Bash", {"command": "b"}, id="0").result().save()
    assert [row["status"] for row in tools(Scope()).results] == ["error", "ok"]


def test_the_last_test_run_and_what_changed_after_it(home):
    session = FileSession(home).write("a.py", "1").shell("pytest -q", content="Exit code 1\n1 failed", error=True)
    session.shell("uv run pytest | tail -1", content="2 failed").write("b.py", "2").write("c.py", "", error=True)
    session.shell("sed -i s/1/2/ a.py > /tmp/log; echo pytest").reply("All tests pass.").save()
    (row,) = last_tests(Scope()).results
    assert (row["targets"], row["status"], row["own_exit_code"]) == (["uv run pytest | tail -1"], "ok", False)
    assert row["output"]["text"] == "2 failed"
    assert [(file["path"], file["inferred"]) for file in row["changed_after"]] == [
        ("/home/dev/shop/b.py", False),
        ("/home/dev/shop/a.py", True),
    ]


def test_an_empty_window_says_when_the_last_activity_was(home, run):
    ClaudeSession(home).prompt("go").save()
    shown = run("timeline", "--since", "2026-04-01")
    assert "the last activity before that was at 2026-03-01 09:00 UTC" in shown.out + shown.err
