"""A value that one place of a session gives away is masked in all of them."""

import json

import pytest

import opencode_store
from _core.model.scope import Scope
from _core.sessions.catalog import Catalog
from _core.sessions.masking import mask_lines, mask_texts
from claude_store import ClaudeSession
from secret_samples import HEX, KEY_LINES, PEM, noise

VALUE = noise(32, HEX)
PADDING = "some ordinary output\n" * 30_000
MANY_CLUES = " ".join(f"build{number}x" for number in range(200))


def shown(ref, text):
    return mask_texts(Catalog(Scope()).resolve(ref), [text])[0]


@pytest.mark.parametrize("others", ["", MANY_CLUES], ids=["few clues", "many clues"])
@pytest.mark.parametrize(
    ("frame", "value"),
    [
        ("A=1\nMETRICS_API_KEY={}\n", VALUE),
        ('{{"client_secret": "{}"}}', f"{VALUE[:8]}/{VALUE[8:]}+="),
        ("密码是{}", "Tr0ub4dor&3"),
        ("password: {}", "hunter2"),
        ("password: {}", "correcthorsebattery"),
        ("export DB_PASS='{}'", "blue-otter-canyon"),
        ("pg://app:{}@db/shop", "Winter!Moon"),
        ('passphrase = "{}"', "my d0g8ate homework"),
        (PEM, KEY_LINES[3]),
    ],
    ids=range(9),
)
def test_the_name_can_stand_in_a_tools_output(home, frame, value, others):
    session = ClaudeSession(home).prompt("look").call("Bash", {"command": "env"})
    session.result(PADDING + frame.format(value)).save()
    text = shown(session.ref, f"why does {value} fail?{others}")
    assert text.startswith("why does [REDACTED:") and text.endswith(f"] fail?{others}")


def test_the_name_can_stand_in_a_calls_arguments_or_be_escaped(home):
    session = ClaudeSession(home).prompt("look").call("Login", {"password": "Tr0ub4dor&3"}).result().save()
    session.path.write_bytes(session.path.read_bytes().replace(b"&", b"\\u0026"))
    assert shown(session.ref, "try Tr0ub4dor&3.") == "try [REDACTED:password]."


@pytest.mark.parametrize("name", ["subagents/agent-a1.jsonl", "tool-results/toolu_1.txt"])
def test_the_name_can_stand_in_another_file(home, name):
    session = ClaudeSession(home).prompt("look").save()
    (path := session.path.with_suffix("") / name).parent.mkdir(parents=True)
    record = {"type": "user", "isSidechain": True, "message": {"role": "user", "content": f"API_KEY={VALUE}"}}
    path.write_text(json.dumps(record) + "\n")
    assert shown(session.ref, f"use {VALUE}") == "use [REDACTED:api_key]"


def test_the_name_can_stand_in_a_database(home):
    store = opencode_store.Store(home / ".local/share/opencode/opencode.db")
    store.session("ses_a"), store.user(f"API_KEY={VALUE}")
    assert shown("opencode:ses_a", f"use {VALUE}") == "use [REDACTED:api_key]"


def test_what_a_cut_left_of_a_value_is_masked(home):
    session = ClaudeSession(home).prompt(f"API_KEY={VALUE}").save()
    assert shown(session.ref, f"…{VALUE[20:]} or {VALUE[:12]}…") == "…[REDACTED:api_key] or [REDACTED:api_key]…"


def test_a_hash_and_an_ordinary_word_stay(home):
    session = ClaudeSession(home).prompt(f"commit {VALUE}\nPOSTGRES_PASSWORD=postgres").save()
    assert shown(session.ref, f"postgres at {VALUE}") == f"postgres at {VALUE}"


def test_lines_keep_their_numbers():
    assert mask_lines([], [f"{PEM}\nTOKEN={VALUE}\n", f"{VALUE}\n"]) == [
        "[REDACTED:private_key]" + "\n" * PEM.count("\n") + "\nTOKEN=[REDACTED:token]\n",
        "[REDACTED:token]\n",
    ]


def test_a_value_that_every_record_repeats_harmlessly_is_still_found_by_its_name(home):
    session = ClaudeSession(home, cwd="/home/dev/otter42x")
    for _ in range(20):
        session.prompt("go on " * 200)
    session.call("Login", {"user": "dev", "password": "otter42x"}).save()
    assert shown(session.ref, "try otter42x") == "try [REDACTED:password]"
