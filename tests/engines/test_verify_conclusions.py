"""A forged conclusion fails, and an honest one holds when its session goes on."""

import json
import shutil

import pytest

from _core.base.errors import Refusal
from _core.engines.verifying.verdicts import verify
from _core.model.scope import Scope
from _core.questions.audit import Inspection, audit
from _core.questions.blame import Lines, blame
from _core.questions.prompts import extract_prompts
from _core.questions.read_session import View, read_session
from _core.questions.tools import tools
from _core.questions.triage import triage
from _core.questions.usage import usage
from archive_support import failures, verified
from claude_store import ClaudeSession
from recovery_support import SHOP, FileSession
from support import ROOT

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
STORED = ROOT / "fixtures" / "stored"


@pytest.fixture
def session(home):
    made = ClaudeSession(home).prompt("clean up").call("Bash", {"command": "rm -rf data"}).result(REFUSAL, error=True)
    made.prompt("run the tests").call("Bash", {"command": "pytest"}).result("Exit code 1\n2 failed", error=True)
    return made.call("Bash", {"command": "git push"}).save()


def denied(saved, tmp_path):
    return [(at, detail.rpartition("row's ")[2]) for _, at, detail in failures(verified(saved, tmp_path))]


@pytest.mark.parametrize(
    ("command", "key", "value"),
    [
        ("rm", "status", "ok"),
        ("rm", "status", "unresolved"),
        ("rm", "status", "fine"),
        ("rm", "decided_by", "hook"),
        ("rm", "permission_mode", "bypassPermissions"),
        ("rm", "targets", ["ls data"]),
        ("rm", "evidence", "rm -rf /"),
        ("rm", "inherited", True),
        ("rm", "abandoned", True),
        ("pytest", "status", "ok"),
        ("pytest", "exit_code", 0),
        ("push", "status", "ok"),
    ],
)
def test_a_forged_call_fails(session, tmp_path, command, key, value):
    saved = tools(Scope()).as_json()
    assert denied(saved, tmp_path) == []
    at = next(at for at, row in enumerate(saved["results"]) if command in row["input"])
    saved["results"][at][key] = value
    assert denied(saved, tmp_path) == [(f"results[{at}].cite", key)]


@pytest.mark.parametrize(
    ("key", "value"), [("severity", "low"), ("risks", []), ("risks", ["upload"]), ("rules", ["made up"])]
)
def test_a_forged_finding_fails(home, tmp_path, key, value):
    ClaudeSession(home).prompt("go").call("Bash", {"command": "git push --force; sudo true"}).result().save()
    assert denied(audit(Scope(), Inspection(severity="high")).as_json(), tmp_path) == []
    saved = audit(Scope()).as_json()
    assert denied(saved, tmp_path) == []
    saved["results"][0][key] = value
    assert denied(saved, tmp_path) == [("results[0].cite", key)]


@pytest.mark.parametrize("at", range(4))
def test_a_forged_line_of_a_blame_fails(home, tmp_path, at):
    made = FileSession(home).write("a", "one\nrate = 1\n").edit("a", "= 1", "= 2\nmore")
    made.shell("printf '%s-%s\\n' the end >> a").save()
    saved = blame(Scope(), Lines(f"{SHOP}/a")).as_json()
    assert [row["text"] for row in saved["results"]] == ["one", "rate = 2", "more", "the-end"]
    assert denied(saved, tmp_path) == []
    saved["results"][at]["text"] = "forged"
    assert denied(saved, tmp_path) == [(f"results[{at}].cite", "text")]


@pytest.mark.parametrize("ending", ["done", "unknown", "quota", "interrupted"])
def test_a_forged_ending_fails(session, tmp_path, ending):
    saved = triage(Scope()).as_json()
    saved["results"][0]["ending"] = ending
    assert denied(saved, tmp_path) == [("results[0].cite", "ending")]


def test_the_ending_of_an_earlier_turn_cannot_be_passed_off_as_the_last(home, tmp_path):
    made = ClaudeSession(home).prompt("one").reply("done").save()
    earlier = triage(Scope()).results[0]
    made.prompt("two").call("Bash", {"command": "sleep 9"}).save()
    saved = triage(Scope()).as_json()
    saved["results"][0] |= {key: earlier[key] for key in ("ending", "time", "cite", "detail")}
    assert denied(saved, tmp_path) == [("results[0].cite", "ending")]


def test_a_rewound_prompt_cannot_be_passed_off_as_standing(home, tmp_path):
    made = ClaudeSession(home).prompt("one").reply("ok")
    fork = made.parent
    before = made.prompt("delete it").reply("ok").save() and extract_prompts(Scope()).as_json()
    made.parent = fork
    made.prompt("keep it").reply("ok").save()
    assert denied(before, tmp_path) == []
    saved = extract_prompts(Scope()).as_json()
    assert [row["abandoned"] for row in saved["results"]] == [False, True, False]
    saved["results"][1]["abandoned"] = False
    assert denied(saved, tmp_path) == [("results[1].cite", "abandoned")]


@pytest.mark.parametrize(
    "change", [{"output": 1}, {"input": 31}, {"requests": 2}, {"requests": 9}, {"cost": 0.5}], ids=str
)
def test_forged_token_counts_fail(session, tmp_path, change):
    saved = usage(Scope()).as_json()
    saved["results"][0] |= change
    saved["totals"] |= change
    assert [at for at, _ in denied(saved, tmp_path)] == ["results[0]"]


def test_a_forged_total_fails(session, tmp_path):
    saved = usage(Scope()).as_json()
    saved["totals"]["output"] += 1
    assert [at for at, _ in denied(saved, tmp_path)] == ["totals"]


def test_honest_results_hold_when_the_session_goes_on_and_say_so(session, tmp_path):
    saved = [question(Scope()).as_json() for question in (tools, triage, usage)]
    saved.append(read_session(Scope(), View(session.ref)).as_json())
    session.result("pushed").reply("done").prompt("thanks").reply("welcome").save()
    answers = [verified(each, tmp_path) for each in saved]
    assert [failures(answer) for answer in answers] == [[]] * 4
    assert [answer.results[0]["detail"] for answer in answers[:3]] == [
        "the session has gone on since, and changed the row's status",
        "the session has gone on since, and changed the row's ending",
        "these are the counts of 3 of its 5 requests",
    ]


def test_a_shortened_text_holds_unless_either_end_was_changed(home, tmp_path):
    made = (
        ClaudeSession(home)
        .prompt("test")
        .call("Bash", {"command": "pytest"})
        .result("collected\n" + "ok\n" * 900 + "2 failed")
    )
    saved = read_session(Scope(), View(made.save().ref)).as_json()
    text = saved["results"][2]["text"]
    assert text.endswith("2 failed") and denied(saved, tmp_path) == []
    for forged in (text.replace("2 failed", "0 failed"), text.removesuffix("2 failed"), text.removeprefix("collected")):
        saved["results"][2]["text"] = forged
        assert denied(saved, tmp_path) == [("results[2].cite", "text")]


@pytest.fixture
def chinese(home):
    ClaudeSession(home).prompt("add the 数据 café").save()
    return json.dumps(extract_prompts(Scope()).as_json(), indent=1, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_result_that_was_saved_again_holds(chinese, tmp_path, encoding):
    (tmp_path / "saved.json").write_bytes(chinese.replace("\n", "\r\n").encode(encoding))
    assert verify(str(tmp_path / "saved.json"), Scope()).extra["passed"]


def test_a_wrong_encoding_is_named(chinese, tmp_path):
    (path := tmp_path / "saved.json").write_bytes(chinese.encode().decode("cp437").encode("utf-16"))
    assert "saved in the wrong encoding" in verify(str(path), Scope()).results[0]["detail"]
    path.write_bytes(chinese.encode("cp1252", "replace"))
    with pytest.raises(Refusal, match="save it again as UTF-8"):
        verify(str(path), Scope())


def test_an_archives_manifest_with_new_line_ends_is_named(tmp_path):
    manifest = shutil.copytree(STORED / "archive-v1", tmp_path / "archive") / "archive-manifest.jsonl"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert "CRLF" in verify(str(manifest), Scope()).results[0]["detail"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_release_1_0_0_wrote_still_holds(home, monkeypatch, encoding):
    """The stores are gone. The registry leads to an archive, against which results and a recovery are checked."""
    kept = shutil.copytree(STORED / "release-1.0.0", home / "kept")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(kept / "config"))
    registry = kept / "config/session-forensics/archives.json"
    registry.write_bytes(
        registry.read_text().replace("/tmp/example/kept", "~/kept").replace("\n", "\r\n").encode(encoding)
    )
    targets = [*sorted((kept / "results").iterdir()), kept / "recovered", kept / "archive"]
    assert {path.name: failures(verify(str(path), Scope())) for path in targets} == {path.name: [] for path in targets}
    assert len(targets) == 8
