"""What every script does at its edges: exit codes, bad input, pipes and consoles."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from _core.containers import fs
from _core.frontends.cli.output import print_json
from _core.model.scope import Scope
from _core.questions.search import Query, search
from claude_store import ClaudeSession
from support import ROOT

SCRIPTS = sorted(path.stem for path in (ROOT / "scripts").glob("[!_]*.py"))
READERS = [
    ("list_history",),
    ("read_session", "s1"),
    ("extract_prompts",),
    ("analyze", "search", "odd"),
    ("analyze", "tools"),
    ("analyze", "usage"),
    ("triage",),
    ("handoff", "s1"),
    ("find_session", "odd"),
]
ODD = "odd \ud800 \x1b[31m\x1b]0;title\x07 \x9b \u202e 数据 sk-" + "a1B2" * 10


@pytest.fixture
def odd(home):
    return ClaudeSession(home).prompt(ODD).call("Bash", {"command": ODD}).result(ODD).reply(ODD).save()


@pytest.mark.parametrize("command", READERS, ids=" ".join)
def test_hostile_text_on_every_output_path(odd, run, command):
    for flags, env in (
        ((), {}),
        (("--json",), {}),
        ((), {"PYTHONIOENCODING": "cp1252"}),
        (("--json",), {"PYTHONIOENCODING": "ascii"}),
    ):
        result = run(*command, *flags, env=env)
        assert result.code == 0 and "odd" in result.out
        assert not set(result.out + result.err) & set("\x1b\x07\x9b\u202e")
        assert not flags or result.json["schema"] == 1


@pytest.mark.parametrize("command", READERS, ids=" ".join)
def test_redact_masks_and_says_so(odd, run, command):
    assert "a1B2a1B2" in run(*command, "--json", "--no-redact").out
    result = run(*command, "--json")
    assert "a1B2" not in result.out and result.json["redacted"]["api_key"] > 0


def test_json_keeps_text_verbatim(odd, run):
    assert run("extract_prompts", "--json", "--no-redact").json["results"][0]["text"] == ODD


@pytest.mark.parametrize("command", READERS, ids=" ".join)
def test_reading_needs_no_package(odd, command):
    script, *args = command
    done = subprocess.run([sys.executable, "-S", ROOT / "scripts" / f"{script}.py", *args], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_missing_package_gives_the_command_that_installs_it(odd, tmp_path):
    command = [sys.executable, "-S", ROOT / "scripts/extract_prompts.py", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "pip install jinja2" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    "command", ["list_history", "triage", "analyze tools", "analyze search the", "extract_prompts", "timeline"]
)
def test_default_text_fits_an_agents_context_and_says_how_to_go_on(full_home, run, command):
    scope = ("--harness", "claude-code,codex,opencode")
    first = run(*command.split(), *scope)
    assert 1200 < len(first.out + first.err) <= 2500
    shown, offset = re.search(r"Showing 1-(\d+) of .*next: --offset (\d+)", first.out + first.err).groups()
    assert shown == offset and first.out.startswith(run(*command.split(), *scope, "--limit", shown).out[:200])


def test_flags_may_stand_between_terms_and_a_term_may_look_like_a_flag(home, run):
    ClaudeSession(home).prompt("grep --max-count=7 cart").save()
    assert run("analyze", "search", "grep", "--json", "cart").json["total"] == 1
    assert run("analyze", "search", "--json", "--", "--max-count=7").json["total"] == 1


def test_no_store_says_where_it_looked(home, run):
    result = run("list_history")
    assert (result.code, result.out) == (3, "")
    assert str(home / ".claude") in result.err and str(home / ".codex") in result.err
    assert run("analyze", "search", "word").code == 3


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("read_session", "nope"), "no session in scope matches 'nope'"),
        (("read_session", "s1", "--event", "99"), "numbered 1 to 4"),
        (("list_history", "--since", "next tuesday"), "cannot read 'next tuesday' as a time"),
        (("list_history", "--since", "2026-02-30"), "cannot read"),
        (("list_history", "--since", "today", "--until", "2020-01-01"), "later than"),
        (("list_history", "--harness", "nope"), "unknown harness"),
        (("list_history", "--limit", "-1"), "whole number"),
        (("analyze", "search", "--regex", "("), "not a regular expression"),
        (("analyze", "usage", "--by", "theme"), "choose from"),
        (("triage", "--ending", "happy"), "choose from"),
    ],
)
def test_bad_input_exits_2_with_the_cause(odd, run, args, cause):
    result = run(*args)
    assert (result.code, result.out) == (2, "") and cause in result.err


def test_a_piped_listing_is_rows_with_the_ref_first(home, run):
    for id, title in (("a", "=1+1"), ("b", "two\tparts\nand lines")):
        ClaudeSession(home, id).prompt(title).save()
    rows = [line.split("\t") for line in run("list_history").out.splitlines()]
    assert [(row[0], row[-1]) for row in rows] == [("claude-code:a", "'=1+1"), ("claude-code:b", "two parts and lines")]
    assert "next: --offset 1" in run("list_history", "--limit", "1").err


def test_a_file_without_permission(home, monkeypatch):
    ClaudeSession(home, "open").prompt("visible").save()
    locked, open_regular = ClaudeSession(home, "locked").prompt("hidden").save(), fs.open_regular

    def refusing(path):  # root ignores file modes, so the refusal is made here
        if path == str(locked.path):
            raise PermissionError(13, "Permission denied")
        return open_regular(path)

    monkeypatch.setattr(fs, "open_regular", refusing)
    answers = [search(Scope(), Query([term])) for term in ("visible", "hidden")]
    assert [answer.exit_code for answer in answers] == [0, 3]
    assert [(p.path, p.problem) for p in answers[0].coverage.problems] == [
        (str(locked.path), "cannot open it: Permission denied")
    ]


def start(*args, **options):
    script = ROOT / "scripts" / f"{args[0]}.py"
    return subprocess.Popen(
        [sys.executable, script, *args[1:]], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
    )


def test_a_closed_pipe_is_quiet(home):
    ClaudeSession(home).prompt("line\n" * 100_000).save()
    with start("extract_prompts") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_is_quiet(home):
    ClaudeSession(home).prompt("line\n" * 100_000).save()
    with start("extract_prompts", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        time.sleep(0.2)
        assert (process.communicate()[1], process.wait()) == (b"", 130)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_stdout(odd):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, ROOT / "scripts/extract_prompts.py"], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (2, b"error: No space left on device\n")


@pytest.mark.parametrize("script", SCRIPTS)
def test_help_needs_no_package(script):
    done = subprocess.run(
        [sys.executable, "-S", ROOT / "scripts" / f"{script}.py", "--help"], capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout.startswith(f"usage: {script}.py")


@pytest.mark.parametrize(
    ("name", "want"), [("Claude Code", {"claude-code"}), ("kimi", {"kimi-code", "kimi-cli"}), ("cline", {"cline"})]
)
def test_a_harness_by_its_everyday_name(full_home, run, name, want):
    rows = run("list_history", "--harness", name, "--limit", "0", "--json").json["results"]
    assert {row["harness"] for row in rows} == want


@pytest.mark.parametrize("command", ["analyze tools", "extract_prompts", "recover_content history --path rules.py"])
def test_filters_that_select_no_session_show_no_absence(full_home, run, command):
    assert run(*command.split(), "--cwd", "/nowhere").code == 3


def test_a_choice_of_tools_names_those_that_it_left_out(full_home, run):
    result = run("analyze", "tools", "--tool", "Bash", "--harness", "gemini-cli")
    assert (result.code, "--tool left out calls of: run_shell_command" in result.err) == (1, True)


def test_a_file_is_not_shown_absent_beside_backups_that_lost_their_names(full_home, run):
    (transcript,) = full_home.glob(".claude/projects/*/3dd11f71-*.jsonl")
    transcript.unlink()
    result = run("recover_content", "report", "--path", "pricing/src/rules.py", "--harness", "claude-code")
    assert (result.code, "report without --path" in result.out) == (3, True)


@pytest.mark.parametrize("size", [0, 1, 500, 1001])
def test_json_that_is_printed_in_parts_joins_up(size, capsys):
    value = {"total": size, "results": [{"n": n} for n in range(size)], "titles": {str(n): [n] for n in range(size)}}
    print_json(value)
    assert capsys.readouterr().out == json.dumps(value) + "\n"


def test_a_harness_has_its_everyday_name_in_preserve_and_verify_too(home, run, tmp_path):
    ClaudeSession(home).prompt("hello").save()
    (tmp_path / "saved.json").write_text(run("extract_prompts", "--json").out, "utf-8")
    assert run("verify", tmp_path / "saved.json", "--harness", "claude").code == 0
    assert run("preserve", tmp_path / "archive", "--harness", "Claude Code").code == 0


@pytest.mark.skipif(os.name != "posix", reason="needs pipes")
@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_closed_pipe_does_not_turn_a_failure_into_success(home, run, tmp_path, flags):
    session = ClaudeSession(home)
    for number in range(300):
        session.prompt(f"said {number}")
    session.save()
    saved = tmp_path / "forged.json"
    saved.write_text(run("extract_prompts", "--json", "--limit", "0").out.replace("said", "denied"), "utf-8")
    for script, *args in (("verify", saved, "--limit", "0"), ("analyze", "search", "absent")):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([sys.executable, ROOT / f"scripts/{script}.py", *args, *flags], stdout=writing)
        os.close(writing)
        assert done.returncode == 1


@pytest.mark.skipif(os.name != "posix", reason="needs preexec_fn")
def test_a_closed_stream_or_a_huge_number_is_no_fault(home, run):
    ClaudeSession(home).prompt("hello").save()
    assert "hello" in run("read_session", "s1", "--last", "9" * 30).out
    assert run("list_history", preexec_fn=lambda: os.close(1)).code == 0
    result = run("list_history", preexec_fn=lambda: os.close(2))
    assert (result.code, "hello" in result.out) == (0, True)
