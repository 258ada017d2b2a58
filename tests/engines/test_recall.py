"""history_index.py without a model: building, ranking by words, and saying what the index does not cover."""

import hashlib
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _core.base.errors import Refusal
from _core.engines.finding.excerpts import Excerpt
from _core.engines.recall.database import index_path
from _core.engines.recall.passages import chunks
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.recall import Building, Recollection, build, recall, status
from claude_store import ClaudeSession
from recall_set import recall_at_3, settled, write_store
from support import ROOT, tree


@pytest.fixture(autouse=True)
def without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)


def session(home, id, prompt, reply="ok", **options):
    return settled(ClaudeSession(home, id, **options).prompt(prompt).reply(reply))


def ids(text, scope=None, **options):
    return [row["id"] for row in recall(scope or Scope(), Recollection(text, **options)).results]


def gaps(answer):
    return " | ".join(problem.problem for problem in answer.coverage.problems if problem.gap)


def change(statement):
    with closing(sqlite3.connect(index_path())) as connection, connection:
        connection.execute(statement)


def stored_vectors():
    with closing(sqlite3.connect(index_path())) as connection:
        return connection.execute("SELECT count(*) FROM vectors").fetchone()[0]


def test_a_hit_is_cited_and_says_that_it_is_by_words_alone(home, run):
    made = session(home, "a", "the site is down", "The certificate had expired.")
    session(home, "b", "tax tables")
    before = tree(home)
    assert run("history_index", "build", "--no-vectors").code == 0
    answer = run("history_index", "recall", "expiring", "certificates", "--json").json
    (row,) = answer["results"]
    assert (row["id"], row["match_via"], row["where"], row["tier"]) == ("a", "bm25", "assistant", "most relevant")
    assert row["snippet"] == "The certificate had expired."
    assert row["cite"]["sha256"] == hashlib.sha256(made.path.read_bytes().splitlines()[1]).hexdigest()
    assert (answer["mode"], answer["index"]["current"]) == ("bm25", 2)
    assert "ranked by words (BM25) alone" in answer["coverage"]["notes"][0]
    assert tree(home) == before


@pytest.mark.parametrize(
    "text", ["超时", "锁", "redis", "Redis超时", "rate limiter", "cafe", "設定", "파일", "\ud800 redis"]
)
def test_words_in_any_script(home, text):
    session(home, "a", "连接Redis超时导致死锁 RateLimiter café \ud800 設定を変更 파일을")
    session(home, "b", "超过时间 tax")
    build(Scope())
    assert ids(text) == ["a"]


@pytest.mark.parametrize("text", ['"', "NEAR(x y)", "title:x*", "x AND NOT", "'; DROP TABLE words; --", "\u0301", "\0"])
def test_a_query_is_never_syntax(home, text):
    session(home, "a", "cart")
    build(Scope())
    assert (ids(text), ids(f"cart {text}")) == ([], ["a"])


def test_titles_and_commands_are_indexed_and_output_is_not(home):
    made = ClaudeSession(home).prompt("go").call("Bash", {"command": "helm rollback"}).result("quokka")
    settled(made.raw(type="custom-title", customTitle="Outage", sessionId="s1"))
    build(Scope())
    assert [recall(Scope(), Recollection(word)).results[0]["where"] for word in ("outage", "helm")] == [
        "title",
        "tool_input",
    ]
    miss = recall(Scope(), Recollection("quokka"))
    assert (miss.exit_code, "it leaves out tool output" in gaps(miss)) == (3, True)


def test_without_an_index_nothing_is_claimed_or_made(home, run):
    session(home, "a", "cart")
    result = run("history_index", "recall", "cart")
    assert (result.code, result.out.splitlines()[0]) == (3, "There is no index yet; run history_index.py build.")
    assert status(Scope()).extra["index"]["missing"] == 1
    assert not os.path.exists(index_path())
    assert run("history_index", "recall", "cart", "--refresh", "--json").json["total"] == 1


def test_a_build_reads_only_what_changed_and_answers_say_what_is_behind(home):
    grown, deleted = session(home, "grown", "cart"), session(home, "deleted", "cart")
    session(home, "same", "tax")
    build(Scope())
    settled(grown.prompt("zebra"))
    session(home, "new", "zebra")
    deleted.path.unlink()
    stale = recall(Scope(), Recollection("cart"))
    assert [(row["id"], "has changed since" in row["why"]) for row in stale.results] == [("grown", True)]
    assert "1 session in scope not in the index" in gaps(stale) and "1 session in scope changed" in gaps(stale)
    assert status(Scope()).results == [
        {"harness": "claude-code", "sessions": 3, "current": 1, "changed": 1, "missing": 1, "embedded": 0}
    ]
    assert build(Scope()).extra["built"] == {"sessions_indexed": 2, "sessions_dropped": 1, "chunks_embedded": 0}
    assert sorted(ids("zebra")) == ["grown", "new"]
    assert build(Scope()).extra["built"]["sessions_indexed"] == 0


def test_an_upgrade_dates_every_entry_and_keeps_the_vectors(home, monkeypatch):
    session(home, "a", "cart")
    build(Scope())
    change("INSERT INTO vectors SELECT digest, 'space', x'0000' FROM digests")
    monkeypatch.setattr("_core.engines.recall.freshness._code_checksum", lambda: -1)
    assert "indexed by another release" in gaps(recall(Scope(), Recollection("cart")))
    assert build(Scope()).extra["built"]["sessions_indexed"] == 1
    assert (status(Scope()).results[0]["current"], stored_vectors()) == (1, 1)
    monkeypatch.setattr("_core.engines.recall.freshness._code_checksum", lambda: -2)
    monkeypatch.setattr("_core.engines.recall.passages._CHUNK_WIDTH", 2)
    build(Scope())
    assert stored_vectors() == 0


def test_rewritten_text_leaves_the_index(home):
    session(home, "a", "cart")
    build(Scope())
    session(home, "a", "zebras")
    build(Scope())
    assert (ids("cart"), ids("zebra")) == ([], ["a"])


def test_damage_in_a_session_is_reported_with_every_answer(home):
    made = ClaudeSession(home).prompt("cart").reply("ok").save()
    made.path.write_bytes(b"garbage\n" + made.path.read_bytes())
    build(Scope())
    assert "not a whole JSON record" in gaps(recall(Scope(), Recollection("cart")))


def test_the_scope_flags_narrow_builds_and_answers(home, monkeypatch):
    session(home, "old", "cart", start="2026-01-01T09:00:00")
    session(home, "blog", "cart", cwd="/home/dev/blog")
    session(home, "shop", "cart")
    assert build(Scope(cwd="/home/dev/blog")).extra["built"]["sessions_indexed"] == 1
    assert ids("cart") == ["blog"]
    build(Scope())
    assert build(Scope(cwd="/home/dev/blog", harnesses=("claude-code",))).extra["built"]["sessions_dropped"] == 0
    assert ids("cart", Scope(cwd="/home/dev/shop", since=1770000000)) == ["shop"]
    assert ids("cart", around="2026-01-01")[0] == "old"
    assert {row["tier"] for row in recall(Scope(harnesses=("pi",)), Recollection("cart")).results} == {
        "possibly related"
    }
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "shop")
    assert ids("cart", Scope(exclude=("old",))) == ["blog"]


def test_two_homes_with_one_id_do_not_mix(home, tmp_path):
    session(home, "s1", "cart")
    session(tmp_path / "other", "s1", "zebra")
    other = Scope(homes=(str(tmp_path / "other"),))
    build(other)
    build(Scope())
    assert (ids("zebra"), ids("zebra", other), ids("cart", other)) == ([], ["s1"], [])
    shutil.rmtree(tmp_path / "other")
    assert build(Scope()).extra["built"]["sessions_dropped"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_the_index_is_owner_only(home):
    session(home, "a", "cart")
    build(Scope())
    assert [stat.S_IMODE(os.stat(p).st_mode) for p in (index_path(), os.path.dirname(index_path()))] == [0o600, 0o700]


def test_no_index_is_made_inside_a_store(home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(session(home, "a", "cart").root / "cache"))
    before = tree(home)
    with pytest.raises(Refusal, match="stores are never written to"):
        build(Scope())
    assert tree(home) == before


DAMAGE = {
    "garbage": lambda path: path.write_bytes(b"not a database" * 400),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "emptied": lambda path: path.write_bytes(b""),
    "zeroed pages": lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0")),
    "another format": lambda _: change("PRAGMA user_version = 999"),
    "a lost table": lambda _: change("DROP TABLE sessions"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_reported_and_then_rebuilt(home, damage):
    session(home, "a", "cart")
    build(Scope())
    DAMAGE[damage](Path(index_path()))
    assert recall(Scope(), Recollection("cart")).exit_code == 3
    assert "run history_index.py build" in gaps(status(Scope()))
    build(Scope())
    assert ids("cart") == ["a"]


@pytest.mark.parametrize("statement", ["UPDATE bodies SET body = x'789c00'", "UPDATE sessions SET gaps = '[{'"])
def test_damage_inside_a_row_is_never_quoted(home, statement):
    session(home, "a", "cart")
    build(Scope())
    change(statement)
    assert "build --rebuild" in recall(Scope(), Recollection("cart")).extra["notice"]
    build(Scope(), Building(rebuild=True))
    assert ids("cart") == ["a"]


def test_a_killed_build_keeps_its_finished_batches(home):
    for number in range(5):
        session(home, f"s{number}", "cart")
    dying = """
import os
from _core.questions.recall import Building, build
from _core.engines.recall import building, database
from _core.engines.finding.excerpts import Excerpt
from _core.engines.recall.passages import chunks
from _core.model.scope import Scope
building._BATCH_BYTES, put, calls = 1, database.Index.put, []
def put_then_die(index, *args):
    index.sql("PRAGMA cache_size = 1")
    calls.append(put(index, *args))
    if len(calls) == 3:
        os._exit(9)
database.Index.put = put_then_die
build(Scope(), Building(vectors=False))"""
    assert subprocess.run([sys.executable, "-c", dying], cwd=ROOT, timeout=120).returncode == 9
    assert len(ids("cart")) == 2
    assert build(Scope()).extra["built"]["sessions_indexed"] == 3


def test_builds_at_the_same_time_leave_one_whole_index(home, run):
    write_store(home)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: run("history_index", "build", "--no-vectors").code, range(3))) == [0, 0, 0]
    with closing(sqlite3.connect(index_path())) as connection:
        connection.execute("INSERT INTO words (words) VALUES ('integrity-check')")
        assert connection.execute("SELECT count(*) FROM words").fetchone() == (86,)
    assert all(recall_at_3("bm25")["keyword"])


def test_asking_for_vectors_without_the_extra_names_the_command(home):
    session(home, "a", "cart")
    with pytest.raises(Refusal, match="the words are indexed.*pip install sentence-transformers"):
        build(Scope(), Building(download=True))
    assert ids("cart") == ["a"]
    with pytest.raises(Refusal, match="cannot rank by meaning"):
        recall(Scope(), Recollection("cart", mode="vector"))


def test_a_snippet_cuts_no_secret_out_of_its_mask(home):
    key = "-----BEGIN PRIVATE KEY-----\n" + "QUJD\n" * 2000 + "-----END PRIVATE KEY-----"
    made = ClaudeSession(home).prompt(f"{key} coupon")
    settled(made.call("Bash", {"command": "curl" + " " * 130 + "sk-" + "a1B2" * 10}).result())
    build(Scope())
    snippets = [recall(Scope(redact=True), Recollection(word)).results[0]["snippet"] for word in ("coupon", "curl")]
    assert snippets == ["[REDACTED:private_key] coupon", "command: curl"]


def test_every_harness_can_be_indexed_and_recalled(full_home):
    answer = build(Scope())
    assert len(answer.results) > 1 and answer.extra["index"]["missing"] == 0
    for row in {row["harness"]: row for row in list_sessions(Scope()).results if row["prompts"]}.values():
        hits = recall(Scope(harnesses=(row["harness"],)), Recollection(row["title"])).results
        assert next(hit for hit in hits if hit["ref"] == row["ref"])["cite"]["sha256"]


@given(st.text("ab .\n登。", max_size=700).map(lambda text: text * 2))
def test_chunks_follow_one_another_without_loss(text):
    pieces = list(chunks([Excerpt("prompt", text)]))
    assert all(text[excerpt.at :].startswith(piece) for excerpt, piece in pieces)
    assert "".join(piece for _, piece in pieces) == text or len(pieces) == 8


def test_the_index_holds_no_secret_even_one_that_was_named_later(home):
    bare, token = "7c41e9a05bd2836f19ce04b7a6d3f582", "ghp_" + "Zq7Lm2Xv9Rt4Kp8Wn3Bc6Hd1Js5Fy0Ga2UeT"
    made = session(home, "a", f"publish nectarine with {token} and {bare}")
    build(Scope())
    assert bare[8:].encode() in Path(index_path()).read_bytes()
    made.call("Bash", {"command": "env"}).result(f"API_KEY={bare}").save()
    build(Scope())
    stored = Path(index_path()).read_bytes().lower()
    assert bare[8:].encode() not in stored and token[8:].lower().encode() not in stored
    snippet = recall(Scope(), Recollection("nectarine")).results[0]["snippet"]
    assert snippet == "publish nectarine with [REDACTED:token] and [REDACTED:api_key]"


def test_the_unmasked_index_of_the_first_release_is_deleted(home):
    session(home, "a", "publish nectarine")
    build(Scope())
    change("PRAGMA user_version = 206302634")
    assert "there is no index yet" in gaps(status(Scope())) and not os.path.exists(index_path())


def test_a_turn_is_embedded_as_its_gist_and_only_what_that_lacks_by_itself():
    long = "The disk was full. " * 12
    turn = [("prompt", "It crashed."), ("tool_input", "command: df -h"), ("assistant", "Looking."), ("assistant", long)]
    found = [text for _, text in chunks([Excerpt(*fields) for fields in turn])]
    assert found == [f"It crashed.\n{('The disk was full. ' * 8).strip()}\ndf -h", "Looking.", long]
