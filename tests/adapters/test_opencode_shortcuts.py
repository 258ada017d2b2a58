"""On OpenCode's tables, scanning rows and skimming replies give exactly the answers of one plain pass."""

import random

import pytest

from _core.base import limits, workers
from _core.engines.search.prefilter import Prefilter
from _core.engines.search.probes import Probe
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import triage
from _core.questions.usage import usage
from _core.sessions.catalog import Catalog
from opencode_store import EVENTS, SECOND_GENERATION, Store, git_tree, step, text, tokens, tool
from support import comparable, of, read

ROOT = ".local/share/opencode"
QUEUE = "CREATE TABLE session_input(id text, session_id text, prompt text, promoted_seq integer, time_created integer);"
FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback: "
PLACES = (
    "prompt", "reply", "title", "feedback", "error", "undone", "spill", "spill_named_in_text", "undone_spill",
    "snapshot", "diff", "queue", "second_generation", "second_generation_spill", "sub_agent", "damaged",
)  # fmt: skip


@pytest.fixture
def store(home):
    store = Store(home / ROOT / "opencode.db", EVENTS + SECOND_GENERATION + QUEUE)
    yield store
    store.connection.close()


def plant(store, place, words):
    """Put words in one place of the current session, whose project is named as it is."""
    root, id = store.path.parent, store.id

    def spilled():
        (root / "tool-output").mkdir(exist_ok=True)
        (root / "tool-output" / (file := store.fresh("tool"))).write_text(words, "utf-8")
        return f"/home/dev/{ROOT}/tool-output/{file}"

    def call(**state):
        return tool("bash", store.fresh("call"), {"command": "ls"}, **state)

    def row(type, **data):
        message = store.fresh("msg")
        store.insert("session_message", id=message, session_id=id, type=type, time_created=store.now, data=data)

    def snapshot():
        trees = (git_tree(root / "snapshot" / id / "objects", {"a": content}) for content in (b"", words.encode()))
        store.reply(*step(*trees, text("written")))

    def sub_agent():
        store.reply(tool("task", store.fresh("call"), {}, metadata={"sessionId": (child := store.fresh("ses"))}))
        store.session(child, parent_id=id)
        store.reply(words, tokens=tokens(3, 4))
        store.id = id

    def spill_in_a_row():
        row("assistant", content=[{"type": "tool", "state": {"structured": {"outputPath": spilled()}}}])

    {
        "prompt": lambda: store.user(words),
        "reply": lambda: store.reply(words, tokens=tokens(1, 2)),
        "title": lambda: store.connection.execute("UPDATE session SET title = ? WHERE id = ?", [words, id]),
        "feedback": lambda: store.reply(call(status="error", error=FEEDBACK + words)),
        "error": lambda: store.reply(error={"name": "APIError", "data": {"message": words}}),
        "undone": lambda: store.undo(store.user(words), store.reply("gone", tokens=tokens(5, 6))),
        "spill": lambda: store.reply(call(metadata={"outputPath": spilled()})),
        "spill_named_in_text": lambda: store.reply(
            call(output=f"Full output saved to: {spilled()}", metadata={"truncated": True})
        ),
        "undone_spill": lambda: store.undo(store.reply(call(metadata={"outputPath": spilled()}))),
        "snapshot": snapshot,
        "diff": lambda: store.user("edit", summary={"diffs": [{"file": "b", "before": "", "after": words}]}),
        "queue": lambda: store.insert("session_input", id=store.fresh("in"), session_id=id, prompt={"text": words}),
        "second_generation": lambda: row("user", text=words),
        "second_generation_spill": spill_in_a_row,
        "sub_agent": sub_agent,
        "damaged": lambda: store.insert(
            "part", id=store.fresh("prt"), message_id=store.user("cut"), data='{"text":"' + words
        ),
    }[place]()


def force_shortcuts(monkeypatch, cores=1):
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: cores)


@pytest.mark.parametrize("place", PLACES)
def test_only_the_session_that_holds_a_word_is_parsed(place, store, monkeypatch):
    for id, words in (("holds", "a Needle"), ("lacks", "some hay")):
        store.session(id, project_id=id)
        store.user("start")
        plant(store, place, words)
    force_shortcuts(monkeypatch)
    catalog = Catalog(Scope())
    candidates = Prefilter(catalog, catalog.select()).candidates([[[Probe("needle")]]])
    assert sorted(session.id for session in candidates) == ["holds", *["lacks"] * (place == "damaged")]
    assert {row["ref"] for row in search(Scope(), Query(["needle"])).as_json()["results"]} == {"opencode:holds"}


def test_the_last_reply_is_found_behind_the_harnesss_own_messages(store, monkeypatch):
    store.session("s")
    store.user("start")
    store.reply("the answer")
    store.reply(tool("read", "c", {}))
    store.user({"type": "compaction", "auto": True, "overflow": True})
    store.reply("a summary", summary=True)
    store.user("start")
    store.reply(tool("read", "d", {}))
    store.user(text("a reminder", synthetic=True))
    force_shortcuts(monkeypatch)
    assert triage(Scope()).as_json()["results"][0]["last_reply"]["text"] == "the answer"


def test_a_sub_agents_last_call_keeps_its_session_in_a_later_window(store, monkeypatch):
    store.session("s")
    store.user("start")
    store.session("child", parent_id="s")
    store.user("look around")
    later = store.now + 86_400_000
    store.reply(tool("bash", "c", {}, output="out", time={"start": store.now, "end": later}), done=False)
    force_shortcuts(monkeypatch)
    assert [row["id"] for row in list_sessions(Scope(since=later / 1000 - 60)).results] == ["s"]


def test_messages_too_large_to_hold_together_are_all_read(store, monkeypatch):
    store.session("s")
    said = [f"reply {number}" for number in range(70)]
    for words in said:
        store.reply(words)
    monkeypatch.setattr("_core.adapters.opencode.parts._WINDOW_BYTES", 100)
    monkeypatch.setattr("_core.containers.sqlite._BATCH_BYTES", 50)
    assert of(read("s")[0], "assistant") == said


@pytest.mark.parametrize("seed", range(6))
def test_shortcuts_change_no_answer(store, monkeypatch, seed):
    rng, terms = random.Random(seed), ("needle", "库存", 'say "so"', "ÉCLAIR")
    finish = {"type": "step-finish", "tokens": tokens(7, 8)}
    store.connection.execute("BEGIN")
    for number in range(8):
        store.session(f"s{number}", project_id=f"s{number}")
        store.user("start")
        for _ in range(rng.randrange(20)):
            plant(store, rng.choice(PLACES[:-1]), rng.choice(terms) if rng.random() < 0.1 else "hay")
            for _ in range(rng.choice((0, 0, 1, 9))):
                parts = rng.sample(["fine", finish, finish, {"type": "compaction"}, tool("read", "c", {})], 2)
                store.reply(*parts, done=rng.random() < 0.9, tokens=tokens(1, 1))
    store.connection.execute("COMMIT")

    def answers():
        within = Scope(cache=False)
        queries = *(Query([term.lower()]) for term in terms), Query(terms[:2]), Query(terms[:2], any=True)
        asked = list_sessions(within), triage(within), usage(within), extract_prompts(within, Selection())
        return [comparable(answer) for answer in (*asked, *(search(within, query) for query in queries))]

    plain = answers()
    assert plain[-1]["total"]
    force_shortcuts(monkeypatch, cores=1 + seed % 2)
    assert answers() == plain
