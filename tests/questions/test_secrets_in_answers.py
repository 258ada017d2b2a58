"""Masking an answer, and `analyze.py secrets`."""

import hashlib
import json

import pytest

from _core.base.errors import Refusal
from _core.base.typed_times import parse_moment
from _core.model.answer import Answer, Coverage
from _core.model.evidence import Problem
from _core.model.scope import Page, Scope
from _core.questions.file_diffs import Comparison, file_diff
from _core.questions.listing import list_sessions
from _core.questions.prompts import extract_prompts
from _core.questions.redaction import for_sharing, hides_secrets, redacted
from _core.questions.secrets import Wanted, secrets
from _core.render.secrets import findings
from _core.sessions.catalog import Catalog
from archive_support import failures, verified
from claude_store import ClaudeSession
from recovery_support import FileSession
from secret_samples import GITHUB, PASSWORD, PEM
from support import cited_bytes, write_jsonl


def test_warnings_and_notes_are_masked():
    coverage = Coverage(problems=[Problem("a.jsonl", f"KeyError: {GITHUB}")], notes=[f"saw {GITHUB}"])
    once = redacted(Answer([], 0, coverage), Catalog(Scope()))
    assert once.coverage.problems == [Problem("a.jsonl", "KeyError: [REDACTED:token]")]
    assert once.coverage.notes == ["saw [REDACTED:token]", "masked in this output: 2 token"]
    assert redacted(once, Catalog(Scope())) == once


def test_a_refusal_is_masked():
    with pytest.raises(Refusal, match=r"\[REDACTED:text\]-\[REDACTED:token\]"):
        secrets(Scope(masks=("acme",)), Wanted(refs=[f"acme-{GITHUB}"]))


def test_refs_and_citations_stay_usable():
    row = {"ref": f"pi:{GITHUB}", "cite": {"path": GITHUB}, "texts": (GITHUB,), "types": {GITHUB: 1}}
    answer = redacted(Answer([row], 1, Coverage()), Catalog(Scope()))
    assert answer.results == [row | {"texts": ["[REDACTED:token]"], "types": {"[REDACTED:token]": 1}}]
    assert answer.extra["redacted"] == {"token": 2}


@pytest.mark.parametrize("redact", [True, False])
def test_a_chosen_text_is_hidden_everywhere_and_the_result_still_verifies(home, tmp_path, redact):
    session = ClaudeSession(home, cwd="/home/dev/acme").prompt(f"ssh db.ACME.io with {GITHUB}, it is a prompt").save()
    answer = extract_prompts(Scope(redact=redact, masks=("acme", "prompt")))
    key = "[REDACTED:token]" if redact else GITHUB
    assert answer.results[0]["text"] == f"ssh db.[REDACTED:text].io with {key}, it is a [REDACTED:text]"
    assert (answer.results[0]["ref"], answer.results[0]["kind"]) == (session.ref, "prompt")
    assert "acme" not in json.dumps(answer.as_json()).lower() and hides_secrets(answer) is redact
    assert failures(verified(answer.as_json(), tmp_path)) == []


def test_a_value_is_masked_on_a_page_that_does_not_hold_its_name(home, tmp_path):
    session = ClaudeSession(home).prompt(f"why does {PASSWORD} fail?").call("Bash", {"command": "env"})
    session.result(f"DB_PASSWORD={PASSWORD}").save()
    answer = extract_prompts(Scope())
    assert answer.results[0]["text"] == "why does [REDACTED:password] fail?"
    assert failures(verified(answer.as_json(), tmp_path)) == []
    (found,) = secrets(Scope()).results
    assert (found["what"], found["occurrences"], found["places"]) == ("named value", 2, ["prompt", "tool_result"])


def test_a_masked_diff_shows_that_a_key_changed_and_says_that_it_will_not_apply(home):
    session = FileSession(home).write("a.env", f"{PEM}\nA=1\nDB_PASSWORD=first-9-try\n")
    session.write("a.env", f"{PEM}\nA=1\nDB_PASSWORD={PASSWORD}\n").write("b", "1\n").write("b", "2\n").save()
    answer = file_diff(Scope(), Comparison("a.env"))
    changed = ["-DB_PASSWORD=[REDACTED:password]", "+DB_PASSWORD=[REDACTED:password]"]
    assert answer.results[0]["diff"][1:] == [" ", " ", " A=1", *changed] and answer.results[0]["masked"]
    assert "will not apply" in answer.coverage.notes[0]
    assert not file_diff(Scope(), Comparison("b")).results[0]["masked"]
    assert file_diff(Scope(redact=False, masks=("2",)), Comparison("b")).results[0]["masked"]


def test_a_page_to_pass_on_shows_the_home_folder_as_a_tilde(home):
    ClaudeSession(home, cwd=f"{home}/shop").prompt(f"see {home}/a.txt, {home}. Not {home}r").save()
    row = for_sharing(extract_prompts(Scope())).results[0]
    assert (row["cwd"], row["text"]) == ("~/shop", f"see ~/a.txt, ~. Not {home}r") and row["cite"]["path"][0] == "~"
    assert for_sharing(extract_prompts(Scope(redact=False))).results[0]["text"].startswith(f"see {home}")


def test_the_report_is_masked_whatever_is_asked(three):
    shown = json.dumps(secrets(Scope(redact=False)).as_json())
    assert "GitHub token" in shown and GITHUB not in shown and PASSWORD not in shown
    assert hashlib.sha256(PASSWORD.encode()).hexdigest()[:8] not in shown


def test_a_key_in_a_string_that_no_event_shows_is_found(home):
    ClaudeSession(home).prompt("hello", someNewField={"api_key": PASSWORD}).save()
    assert [(row["kind"], row["where"]) for row in secrets(Scope()).results] == [("api_key", "unknown")]


def test_a_key_in_an_indexs_title_is_found_even_after_a_renaming(full_home):
    scope, index = Scope(harnesses=("codex",)), full_home / ".codex/session_index.jsonl"
    id = list_sessions(scope).results[0]["id"]
    write_jsonl(index, [{"id": id, "thread_name": name} for name in (f"rotate {GITHUB}", "rotate it")])
    assert [(row["ref"], row["what"]) for row in secrets(scope).results] == [(f"codex:{id}", "GitHub token")]
    assert secrets(scope, Wanted(secret=1)).results[0]["cite"]["path"] == str(index)
    write_jsonl(index, [{"id": "deleted", "thread_name": f"rotate {GITHUB}"}])
    assert [row["ref"] for row in secrets(scope).results] == ["codex:deleted"]
    write_jsonl(index, [{"thread_name": f"rotate {GITHUB}"}])
    answer = secrets(scope)
    assert answer.exit_code == 3 and "holds a likely secret (token)" in answer.coverage.problems[0].problem


def test_every_place_of_one_secret_and_the_call_that_first_exposed_it(three, home, tmp_path):
    ClaudeSession(home, "later", start="2026-03-04T09:00:00").prompt(f"try {PASSWORD} again").save()
    answer = secrets(Scope(), Wanted(secret=1))
    assert [(row["ref"][12:], row["where"], row["snippet"]) for row in answer.results] == [
        ("new", "tool_result", "…DB_PASSWORD=[REDACTED:password]…"),
        ("later", "prompt", "try [REDACTED:password]…"),
    ]
    assert answer.extra["first"]["call"]["input"] == "command: env"
    assert "by Bash: command: env" in list(findings(answer))[1]
    assert failures(verified(answer.as_json(), tmp_path)) == []
    assert secrets(Scope(), Wanted(secret=3)).total == 2
    with pytest.raises(Refusal, match="this scope has 3"):
        secrets(Scope(), Wanted(secret=4))


@pytest.fixture
def three(home):
    ClaudeSession(home, "old").prompt(f"use {GITHUB}").reply(f"{GITHUB} it is").prompt(json.dumps(PEM)).save()
    ClaudeSession(home, "clean", start="2026-03-02T09:00:00").prompt("hello").save()
    new = ClaudeSession(home, "new", start="2026-03-03T09:00:00").prompt("look").call("Bash", {"command": "env"})
    new.result(f"A=1\nDB_PASSWORD={PASSWORD}\nGH={GITHUB}\n{PEM}").save()


def test_it_says_who_holds_what_and_what_recurs(three):
    answer = secrets(Scope())
    assert [(r["ref"][12:], r["kind"], r["secret"], r["occurrences"], r["sessions"]) for r in answer.results] == [
        ("new", "password", 1, 1, 1),
        ("new", "token", 2, 1, 2),
        ("new", "private_key", 3, 1, 2),
        ("old", "token", 2, 2, 2),
        ("old", "private_key", 3, 1, 2),
    ]
    assert answer.extra["counts"] == {"private_key": 1, "token": 1, "password": 1}
    assert answer.extra["sessions"][1]["kinds"] == {"private_key": 1, "token": 1}
    password, token = answer.results[0], answer.results[3]
    assert password["snippet"] == "…DB_PASSWORD=[REDACTED:password]…"
    assert (token["places"], token["also_in"]) == (["prompt", "assistant"], ["claude-code:new"])
    assert PASSWORD.encode() in cited_bytes(password["cite"])
    assert secrets(Scope(), Wanted(), Page(2, 3)).results == answer.results[3:]


def test_filters_and_exit_codes(three):
    assert secrets(Scope(), Wanted(kinds=["password"])).total == 1
    assert secrets(Scope(until=parse_moment("2026-03-01T09:00:02"))).total == 1
    assert secrets(Scope(), Wanted(refs=["clean"])).exit_code == 1
    assert secrets(Scope(cwd="/nowhere")).exit_code == 3
    with pytest.raises(Refusal, match="choose from: private_key"):
        secrets(Scope(), Wanted(kinds=["pin"]))
