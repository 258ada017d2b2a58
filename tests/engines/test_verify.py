"""Honest results hold wherever their store has gone, and altered ones do not."""

import hashlib
import json
import os
import re
import shutil
import subprocess

import pytest
import zstandard

import opencode_store
from _core.base.errors import Refusal
from _core.engines.preserving.preserving import preserve
from _core.engines.verifying.quotes import is_quoted
from _core.engines.verifying.verdicts import verify
from _core.model.scope import Scope
from _core.questions import file_diffs, files
from _core.questions.files import Recovery
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.read_session import View, read_session
from _core.questions.search import Query, search
from _core.questions.secrets import secrets
from _core.questions.triage import Triage, triage
from archive_support import failures, verified
from claude_store import ClaudeSession
from support import ROOT

PROMPT = 'Do not delete the "backups" folder.\nIt holds 数据 \ud800.'
KEY = "sk-" + "a1B2" * 10


@pytest.fixture
def session(home):
    return ClaudeSession(home).prompt("hello").reply("I will delete everything").prompt(PROMPT).reply("ok").save()


def prompts(**scope):
    return extract_prompts(Scope(**scope), Selection()).as_json()


def statuses(answer):
    return [row["status"] for row in answer.results]


def range_cite(path, offset=0, length=None):
    raw = path.read_bytes()[offset:][:length]
    line = path.read_bytes().count(b"\n", 0, offset) + 1
    return {
        "path": str(path),
        "line": line,
        "offset": offset,
        "length": len(raw),
        "sha256": hashlib.sha256(raw).hexdigest(),
    }


def test_a_row_says_what_was_and_was_not_checked(session, tmp_path):
    row = verified(prompts(), tmp_path).results[1]
    assert (row["status"], row["at"], row["found_in"]) == ("holds", "results[1].cite", str(session.path))
    assert row["checked"] == ["bytes", "ref", "text", "kind", "time", "inherited", "abandoned", "delivered"]
    assert "why" in row["unchecked"]


def test_one_flipped_byte_fails_the_citation_that_covers_it(session, tmp_path):
    saved, raw = prompts(), session.path.read_bytes()
    cite = saved["results"][1]["cite"]
    for at in range(cite["offset"], cite["offset"] + cite["length"], 17):
        session.path.write_bytes(raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :])
        assert failures(verified(saved, tmp_path)) == [("changed", "results[1].cite", "other bytes are there now")]


def test_a_cut_or_deleted_transcript_is_missing(session, tmp_path):
    saved = prompts()
    del session.records[2:]
    session.save()
    assert statuses(verified(saved, tmp_path)) == ["missing", "holds"]
    session.path.unlink()
    assert statuses(verified(saved, tmp_path)) == ["missing", "missing"]


def test_citations_hold_after_growth_a_move_and_compression(full_home, session, tmp_path):
    saved = [prompts(harnesses=("codex",)), triage(Scope(), Triage(refs=[session.ref])).as_json()]
    session.prompt("and more").save()
    assert verified(saved, tmp_path).extra["passed"]
    moved = full_home.rename(tmp_path / "moved")
    for path in (moved / ".codex/sessions").rglob("*.jsonl"):
        path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
        path.unlink()
    assert set(statuses(verified(saved, tmp_path))) == {"missing"}
    assert failures(verified(saved, tmp_path, homes=(str(moved),))) == []


def test_a_queued_prompt_holds_after_it_was_delivered(session, tmp_path):
    queue = {"type": "queue-operation", "sessionId": session.id}
    session.raw(**queue, operation="enqueue", timestamp=session.tick(), content="also this").save()
    saved = prompts()
    session.raw(**queue, operation="dequeue", timestamp=session.tick()).prompt("also this").reply("done").save()
    assert saved["results"][-1]["kind"] == "queued" and failures(verified(saved, tmp_path)) == []


def test_an_archive_that_alone_holds_the_bytes_is_named(session, tmp_path):
    saved = prompts()
    preserve(Scope(), str(tmp_path / "archive"), register=True)
    session.path.write_bytes(session.path.read_bytes().replace(b"Do not", b"Please"))
    row = verified(saved, tmp_path).results[0]
    assert row["status"] == "holds" and "no longer holds" in row["detail"] and row["found_in"].endswith(".kept.zst")
    assert statuses(verified(saved, tmp_path, archived=False)) == ["changed", "holds"]


def test_the_store_that_a_result_names_is_read_and_that_is_said(session, home, tmp_path):
    elsewhere = str(shutil.move(home / ".claude", tmp_path / "evidence"))
    answer = verified(prompts(homes=(elsewhere,)), tmp_path)
    assert answer.extra["passed"] and elsewhere in answer.coverage.notes[0]


@pytest.mark.parametrize(
    "forgery",
    [
        {"text": "Delete everything."},
        {"text": 'delete the "backups" folder.'},
        {"text": 'Do [REDACTED:token] delete the "backups"…'},
        {"text": ["not", "a", "string"]},
        {"kind": "assistant"},
        {"author": "agent"},
        {"form": "choice"},
        {"time": "2020-01-01T00:00:00Z"},
        {"agent": "a1"},
        {"ref": "claude-code:other"},
        {"cite": "s1.jsonl:3"},
    ],
    ids=str,
)
def test_a_forged_row_fails(session, home, tmp_path, forgery):
    ClaudeSession(home, "other").prompt("unrelated").save()
    saved = read_session(Scope(), View(session.ref)).as_json()
    saved["results"][2] |= forgery
    assert [at for _, at, _ in failures(verified(saved, tmp_path))] == ["results[2].cite"]


@pytest.mark.parametrize("key", ["line", "offset", "length"])
def test_a_forged_place_fails(session, tmp_path, key):
    saved = prompts()
    saved["results"][0]["cite"][key] += 1
    assert statuses(verified(saved, tmp_path)) == ["changed", "holds"]


def test_the_agents_words_cannot_be_passed_off_as_the_persons(session, tmp_path):
    words = "I will delete everything"
    whole = search(Scope(), Query([words])).results[0]["cite"]
    part = range_cite(session.path, session.path.read_bytes().index(words.encode()), len(words))
    for cite in (whole, part):
        saved = prompts()
        saved["results"][0] |= {"text": words, "cite": cite}
        assert statuses(verified(saved, tmp_path)) == ["changed", "holds"]


def test_only_a_sessions_own_files_and_tables_are_consulted(session, home, tmp_path):
    """Even the right hash of a credential does not hold, so a result cannot be used to test guesses."""
    (credentials := session.root / ".credentials.json").write_text(KEY)
    store = opencode_store.Store(home / ".local/share/opencode/opencode.db", "CREATE TABLE account(token);")
    store.session("ses_a"), store.user("hi"), store.insert("account", token=KEY)
    row = {"path": str(store.path), "table": "account", "key": 1, "key_column": "rowid", "column": "token"}
    row["sha256"] = hashlib.sha256(KEY.encode()).hexdigest()
    smuggled = row | {"table": "part", "column": "id` FROM part UNION SELECT `token` FROM account --"}
    in_pages = range_cite(store.path, store.path.read_bytes().index(KEY.encode()), len(KEY))
    saved = [{"ref": "opencode:ses_a", "cite": cite} for cite in (row, smuggled, in_pages)]
    saved += [{"ref": session.ref, "cite": range_cite(credentials)}, range_cite(credentials)]
    answer = verified(saved, tmp_path)
    assert statuses(answer) == ["missing"] * 5 and KEY not in json.dumps(answer.as_json())


def test_a_changed_database_row_fails(home, tmp_path):
    store = opencode_store.Store(home / ".local/share/opencode/opencode.db")
    store.session("ses_a"), store.user("one"), store.user("two"), store.user("three")
    saved = prompts()
    store.connection.execute("UPDATE part SET data = replace(data, 'one', 'onf')")
    store.connection.execute("DELETE FROM part WHERE data LIKE '%two%'")
    assert statuses(verified(saved, tmp_path)) == ["changed", "missing", "holds"]


@pytest.mark.parametrize(
    ("quote", "folded", "expected"),
    [
        ("use  the key…", False, True),
        ("use the key…", False, False),
        ("…the key [REDACTED:api_key] for…", True, True),
        ("…key [REDACTED:api_key] for [REDACTED:later_kind]", False, True),
        ("…for now", False, False),
        ("use [REDACTED:api_key]", True, False),
        ("[REDACTED:api_key]", True, False),
        ("", False, False),
    ],
)
def test_cuts_masks_and_folding(quote, folded, expected):
    assert is_quoted(quote, f"use  the key {KEY} for staging-environment", folded=folded) is expected


def test_a_report_of_secrets_and_a_diff_hold(home, tmp_path):
    session = ClaudeSession(home).prompt(f"first line\nthe key is {KEY} today")
    for content in ("one\n", "two\n"):
        session.call("Write", {"file_path": "/home/dev/shop/a.txt", "content": content}).result().save()
    for answer, key in (
        (secrets(Scope()), "snippet"),
        (file_diffs.file_diff(Scope(), file_diffs.Comparison("a.txt")), "sha256"),
    ):
        checked = verified(answer.as_json(), tmp_path)
        assert failures(checked) == [] and key in checked.extra["checked"]


def test_the_script_takes_masked_output_and_gives_its_exit_codes(home, tmp_path, run):
    session = ClaudeSession(home).prompt(f"\x1b[31m the key is {KEY} today").reply("ok").save()
    saved = run("analyze", "search", "key", "--redact", "--json").out
    assert "[REDACTED:" in saved and run("verify", "-", input=saved.encode()).code == 0
    session.path.write_bytes(session.path.read_bytes().replace(b"today", b"toady"))
    result = run("verify", "-", input=saved.encode())
    assert result.code == 1 and "\tchanged\t" in result.out and "toady" not in result.out + result.err
    assert run("verify", tmp_path / "absent.json").code == 2


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"results": [{"text": "hi", "cite": null}]}', "no citation"),
        ("7", "no citation"),
        ("", "well-formed"),
        ("[" * 100_000, "well-formed"),
        ('{"text": "a", "text": "b"}', "well-formed"),
    ],
    ids=range(5),
)
def test_a_file_with_nothing_to_verify_is_no_pass(tmp_path, text, why):
    (tmp_path / "saved.json").write_text(text)
    with pytest.raises(Refusal, match=why):
        verify(str(tmp_path / "saved.json"), Scope())


def test_a_recovery_is_checked_against_its_files_and_its_records(home, tmp_path):
    write = {"file_path": "/home/dev/shop/cart.py", "content": "total = 0\n"}
    ClaudeSession(home).prompt("write it").call("Write", write).result("File created successfully").save()
    request = Recovery(out=str(out := tmp_path / "out"))
    manifest = files.recover(
        Scope(), request._replace(approve=files.recovery_report(Scope(), request).extra["plan"])
    ).extra["manifest"]
    assert verify(manifest, Scope()).extra["passed"]
    (recovered := next(out.rglob("cart.py"))).write_text("total = 1\n")
    assert [(r["status"], r["what"]) for r in verify(str(out), Scope()).results][0] == ("changed", "recovered file")
    saved = json.loads((out / os.path.basename(manifest)).read_text())
    saved["files"][0]["sha256"] = hashlib.sha256(recovered.read_bytes()).hexdigest()
    assert failures(verified(saved, out)) == [
        ("changed", "files[0].cite", "the bytes hold, but they do not bear out the row's sha256")
    ]
    saved["files"][0]["destination"] = f"../out/{saved['files'][0]['destination']}"
    assert "leads out" in failures(verified(saved, out))[1][2]


def test_any_flipped_byte_or_stray_file_fails_an_archive(session, tmp_path):
    preserve(Scope(), str(archive := tmp_path / "archive"))
    kept = next(archive.rglob("*.kept.zst"))
    for path in (kept, archive / "archive-manifest.jsonl"):
        raw = path.read_bytes()
        for at in range(0, len(raw), 7):
            path.write_bytes(raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :])
            assert statuses(verify(str(archive), Scope())) == ["changed"], at
        path.write_bytes(raw)
    assert statuses(verify(str(archive), Scope())) == ["holds"]
    kept.rename(kept.with_name("planted.jsonl"))
    assert statuses(verify(str(archive), Scope())) == ["missing", "changed"]


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs coreutils")
def test_the_documented_check_needs_only_tail_head_and_sha256sum(session):
    command = re.search(r"^tail .*sha256sum$", (ROOT / "references/verification.md").read_text(), re.MULTILINE)[0]
    cite = prompts()["results"][1]["cite"]
    values = {"FILE": cite["path"], "OFFSET": str(cite["offset"]), "LENGTH": str(cite["length"])}
    done = subprocess.run(["sh", "-c", command], env=os.environ | values, capture_output=True, text=True)
    assert cite["offset"] and done.stdout.split()[0] == cite["sha256"]


def test_a_result_of_a_later_schema_is_refused(session, tmp_path):
    with pytest.raises(Refusal, match="a version not known here"):
        verified(prompts() | {"schema": 99}, tmp_path)
