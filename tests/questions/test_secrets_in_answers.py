"""`analyze.py secrets`, and that no script shows a secret under --redact."""

import hashlib
import json

import pytest

from _core.base.errors import Refusal
from _core.base.times import parse_moment
from _core.model.answer import Answer, Coverage
from _core.model.evidence import Problem
from _core.model.scope import Page, Scope
from _core.questions.redaction import redacted
from _core.questions.secrets import Wanted, secrets
from claude_store import ClaudeSession
from recovery_support import FileSession
from secret_samples import ANTHROPIC, GITHUB, KEY_LINES, PASSWORD, PEM
from support import cited_bytes

SECRETS = (ANTHROPIC[13:], GITHUB[4:], PASSWORD, "letmein", *KEY_LINES[:-1])
LEAKY = f"deploy:\n  password: letmein\n  url: pg://app:{PASSWORD}@db\n密钥{GITHUB}和 {ANTHROPIC}\n{PEM}\ndeploy now"


def leaks(text):
    return [secret for secret in SECRETS if any(secret[at : at + 7] in text for at in range(len(secret) - 6))]


@pytest.fixture
def leaky(home):
    session = FileSession(home)
    session.records.clear()
    session.parent = None
    session.prompt(LEAKY).write("a.env", "A=1\n").write("a.env", LEAKY).shell(f"cat a.env # {LEAKY}", content=LEAKY)
    session.raw(type=GITHUB, text=LEAKY).call("TodoWrite", {"todos": [{"content": LEAKY, "status": "pending"}]})
    return session.result().reply(LEAKY).prompt(LEAKY).call("Bash", {"command": LEAKY}).save()


@pytest.mark.parametrize(
    "command",
    [
        "list_history",
        "read_session s1 --width 120",
        "extract_prompts",
        "analyze search deploy --context 150",
        "analyze tools --width 300",
        "analyze usage",
        "triage",
        "handoff s1 --budget 400",
        "doctor",
        "find_session now --deep",
        "history_index recall deploy --refresh",
        "recover_content diff --path a.env",
        "recover_content report",
    ],
)
def test_no_script_leaks(leaky, run, command):
    assert leaks(run(*command.split(), "--json").out), "the secrets do not reach this output at all"
    for flags in (("--json",), ()):
        result = run(*command.split(), "--redact", *flags)
        assert result.code == 0 and not leaks(result.out + result.err)


def test_an_export_does_not_leak(leaky, run, tmp_path):
    run("extract_prompts", "--out", tmp_path / "prompts", "--redact")
    for ending in ("md", "html"):
        text = (tmp_path / f"prompts.{ending}").read_text(encoding="utf-8")
        assert "[REDACTED:private_key]" in text and not leaks(text)


def test_warnings_and_notes_are_masked():
    coverage = Coverage(problems=[Problem("a.jsonl", f"KeyError: {GITHUB}")], notes=[f"saw {GITHUB}"])
    once = redacted(Answer([], 0, coverage))
    assert once.coverage.problems == [Problem("a.jsonl", "KeyError: [REDACTED:token]")]
    assert once.coverage.notes == ["saw [REDACTED:token]", "masked in this output: 2 token"]
    assert redacted(once) == once


@pytest.mark.parametrize("flags", [(), ("--json",), ("--redact",)])
def test_the_report_is_always_masked(leaky, run, flags):
    result = run("analyze", "secrets", *flags)
    assert result.code == 0 and "GitHub token" in result.out and not leaks(result.out + result.err)
    assert result.out.count("masked in this output") == 1
    assert hashlib.sha256(PASSWORD.encode()).hexdigest()[:8] not in result.out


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
