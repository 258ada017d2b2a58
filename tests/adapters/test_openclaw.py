"""OpenClaw: the recorded database, and entries that are shaped as its source writes them."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from _core.model.scope import Scope
from _core.questions.search import Query, search
from support import decisions, ending, of, prompts, read, write_jsonl

AGENT = ".openclaw/agents/main"
HEADER = {"type": "session", "version": 4, "id": "s", "cwd": "/w", "timestamp": "2026-09-10T08:00:00Z"}


@pytest.fixture
def insert(full_home):
    def row(table, **columns):
        with closing(sqlite3.connect(full_home / AGENT / "agent/openclaw-agent.sqlite")) as database, database:
            marks = ", ".join("?" * len(columns))
            database.execute(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", [*columns.values()])

    return row


@pytest.fixture
def add(insert):
    """Adds a session to the recorded database, with every entry compressed."""

    def session(id, key, *entries, **window):
        insert("session_windows", session_id=id, session_key=key, **window)
        for seq, entry in enumerate((HEADER, *entries)):
            insert(
                "transcript_events", session_id=id, seq=seq, event_zstd=zstandard.compress(json.dumps(entry).encode())
            )

    return session


def message(content, role="user", **more):
    return {"type": "message", "message": {"role": role, "content": content, **more}}


def test_who_wrote_what(add):
    sender = 'Sender: ⟦openclaw:ctx⟧\n```json\n{"name": "dev"}\n```\n\n'
    add(
        "s",
        "agent:main:main",
        message(f"[Thu 2026-09-10 08:00 UTC] {sender}water the plants"),
        message("[OpenClaw heartbeat poll]"),
        message("[cron:7 nightly] Send the report"),
        message("The child has finished.", provenance={"kind": "inter_session"}),
    )
    events, _ = read("openclaw:s")
    assert (prompts(events), len(of(events, "injected"))) == ([("prompt", "water the plants")], 4)


def test_a_deferred_tool_has_its_own_action_and_a_failed_command_its_code(add):
    calls = [
        {"type": "toolCall", "id": "a", "name": "exec", "arguments": {"command": "make"}},
        {"type": "toolCall", "id": "b", "name": "tool_call", "arguments": {"id": "web_fetch", "args": {"url": "u"}}},
    ]
    result = message("no rule", "toolResult", toolCallId="a", details={"exitCode": 2, "note": "quince-4471"})
    add("s", "agent:main:main", message("go"), message(calls, "assistant"), result)
    events, _ = read("openclaw:s")
    assert [(e.call.action, e.call.targets) for e in events if e.call] == [("shell", ("make",)), ("web", ("u",))]
    assert decisions(events)[0] == ("error", 2, None)
    assert [row["ref"] for row in search(Scope(harnesses=("openclaw",)), Query(["quince-4471"])).results] == [
        "openclaw:s"
    ]


def test_the_stock_reply_after_a_failure_does_not_make_the_turn_done(add):
    failure = message([], "assistant", stopReason="error", errorMessage="503 Service Unavailable", model="m")
    stock = {"provider": "openclaw", "model": "delivery-mirror", "idempotencyKey": "r:settled-finalization-fallback"}
    add("s", "agent:main:main", message("go"), failure, message("No summary.", "assistant", stopReason="stop", **stock))
    events, reading = read("openclaw:s")
    assert (ending(events), of(events, "notice"), reading.facts.model) == ("net_error", ["No summary."], "m")


def test_a_sub_agent_belongs_to_the_session_that_its_parents_chat_then_had(add):
    add("old", "agent:main:main", message("one"), created_at=1_790_000_000_000)
    add("new", "agent:main:main", message("two"), created_at=1_790_000_900_000)
    add("kid", "agent:main:subagent:1", message("look"), spawned_by="agent:main:main", created_at=1_790_000_500_000)
    assert of(read("openclaw:old")[0], "task", "text", "agent") == [("look", "kid")]
    assert read("openclaw:new")[1].facts.agents == {}


def test_a_transcript_in_cold_storage_is_read_from_its_file(insert, full_home):
    entries = (HEADER, message("a cold quince"))
    lines = "".join(json.dumps({"kind": "event", "row": {"event_json": json.dumps(e)}}) + "\n" for e in entries)
    (full_home / AGENT / "sessions/cold").mkdir(parents=True)
    (full_home / AGENT / "sessions/cold/c.jsonl.zst").write_bytes(zstandard.compress(lines.encode()))
    insert(
        "session_transcript_cold_archives", session_id="s", archive_name="c.jsonl.zst", event_count=2, storage="file"
    )
    assert prompts(read("openclaw:s")[0]) == [("prompt", "a cold quince")]
    assert search(Scope(harnesses=("openclaw",)), Query(["cold quince"])).total == 1


def test_older_files_are_titled_by_their_index_and_a_reset_one_is_archived(home):
    folder = home / AGENT / "sessions"
    write_jsonl(folder / "sessions.json", [{"agent:main:main": {"sessionId": "s", "label": "Plants"}}])
    write_jsonl(folder / "s.jsonl", [HEADER, message("one"), message("One.", "assistant", stopReason="stop")])
    write_jsonl(folder / "r.jsonl.reset.2026-09-09T04-00-00.000Z", [HEADER, message("zero")])
    events, reading = read("openclaw:s")
    assert (reading.summary.title, ending(events), reading.session.archived) == ("Plants", "done", False)
    events, reading = read("openclaw:r")
    assert (prompts(events), reading.session.archived) == ([("prompt", "zero")], True)
