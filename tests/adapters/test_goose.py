"""Goose: who wrote a user message, exit codes, and the files from before its database."""

import contextlib
import json
import sqlite3

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from support import decisions, ending, of, prompts, read, write_jsonl

SESSIONS = ".local/share/goose/sessions"


def text(words):
    return [{"type": "text", "text": words}]


def add_session(home, *messages, kind="user"):
    with contextlib.closing(sqlite3.connect(home / SESSIONS / "sessions.db")) as database, database:
        database.execute("INSERT INTO sessions (id, working_dir, session_type) VALUES ('s', '/srv', ?)", [kind])
        for role, words, shown, sent in messages:
            columns = "session_id, role, content_json, created_timestamp, metadata_json"
            row = (role, json.dumps(text(words)), json.dumps({"userVisible": shown, "agentVisible": sent}))
            database.execute(f"INSERT INTO messages ({columns}) VALUES ('s', ?, ?, 1800000000, ?)", row)
    return read("goose:s")[0]


def test_a_prompt_that_an_automatic_compaction_repeats_is_given_once(full_home):
    events = add_session(
        full_home,
        ("user", "Price the teapots", False, False),
        ("user", "So far: nothing.", False, True),
        ("assistant", "Your context was compacted. The previous message contains a summary", False, True),
        ("user", "Price the teapots", True, True),
        ("assistant", "Twelve euros.", True, True),
    )
    assert (prompts(events), of(events, "summary")) == ([("prompt", "Price the teapots")], ["So far: nothing."])
    assert (of(events, "assistant"), ending(events)) == (["Twelve euros."], "done")


def test_a_schedule_is_no_person(full_home):
    events = add_session(full_home, ("user", "Run the nightly report", True, True), kind="scheduled")
    assert (prompts(events), of(events, "injected")) == ([], ["Run the nightly report"])


def test_recorded_exit_codes(full_home):
    (ref,) = (row["ref"] for row in list_sessions(Scope(harnesses=("goose",))).results if "Stock" in row["title"])
    assert decisions(read(ref)[0]) == [("error", 2, None), ("error", 3, None)]


def test_a_file_from_before_the_database(home):
    call = {"status": "success", "value": {"name": "developer__shell", "arguments": {"command": "rm x"}}}
    refusal = {"status": "success", "value": text("The user has declined to run this tool.")}
    records = [
        {"working_dir": "/srv", "description": "Tidy up", "message_count": 3, "accumulated_input_tokens": 90},
        {"role": "user", "created": 1750000000, "content": text("Remove x")},
        {"role": "assistant", "created": 1750000001, "content": [{"type": "toolRequest", "id": "c", "toolCall": call}]},
        {
            "role": "user",
            "created": 1750000002,
            "content": [{"type": "toolResponse", "id": "c", "toolResult": refusal}],
        },
    ]
    write_jsonl(home / SESSIONS / "20250615_150640.jsonl", records)
    events, reading = read("goose:20250615_150640")
    assert (reading.facts.title, reading.facts.cwd, prompts(events)) == ("Tidy up", "/srv", [("prompt", "Remove x")])
    assert decisions(events) == [("error", None, (False, None))]
    assert [usage.input for (usage,) in of(events, "usage", "usage")] == [90]


def test_the_input_log_gives_only_what_no_session_holds(full_home):
    with (full_home / ".local/state/goose/history.txt").open("a") as log:
        log.write("from a deleted session\\nin C:\\\\new\n/exit\n")
    assert prompts(read("goose:prompt-history")[0]) == [("prompt", "from a deleted session\nin C:\\new")]
