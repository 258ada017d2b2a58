"""Records that Claude Code wrote to the transcript of another session of the project."""

import json

import pytest

from _core.base import limits
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import Triage, triage
from _core.questions.usage import usage
from claude_store import ClaudeSession
from random_store import unmarked_fork
from support import cited_bytes, run_script, settle


@pytest.fixture(params=["parsed", "skimmed"])
def pair(request, home, monkeypatch):
    """The owner's second and last turns are in the host's file, and the host went on between them."""
    if request.param == "skimmed":
        monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    host = ClaudeSession(home, "host").prompt("count the shelves").reply("nine")
    owner = ClaudeSession(home, "owner").prompt("fix the tax table").reply("fixed")
    owner.prompt("now the rounding", newField="tucked away").call("Bash", {"command": "pytest"}).result("green")
    owner.reply("rounded").prompt("and the totals").reply("summed").prompt("ship it")
    host.records += owner.records[2:6]
    host.prompt("thanks").reply("welcome").records.append(owner.records.pop())
    del owner.records[2:6]
    host.save(), owner.save(), settle(home)
    return host, owner


def said(ref, **scope):
    return [(row["text"], row["inherited"]) for row in extract_prompts(Scope(**scope), Selection(refs=[ref])).results]


@pytest.mark.parametrize("first", [None, list_sessions, usage])
def test_each_session_has_its_own_prompts_in_order(pair, first):
    if first:
        first(Scope())
    wanted = [(text, False) for text in ("fix the tax table", "now the rounding", "and the totals", "ship it")]
    assert said("owner") == said("owner") == said("owner", cache=False) == wanted
    assert said("host") == [("count the shelves", False), ("thanks", False)]


def test_endings_and_usage_follow_the_records(pair):
    assert {row["id"]: row["ending"] for row in triage(Scope()).results} == {"host": "done", "owner": "unanswered"}
    assert triage(Scope(), Triage(refs=["owner"])).results[0]["last_prompt"]["text"] == "ship it"
    by_session = run_script("analyze", "usage", "--by", "session", "--json").json["results"]
    assert sorted(row["requests"] for row in by_session) == [2, 4]


@pytest.mark.parametrize(
    ("query", "scope"),
    [
        (Query(["rounding"]), {}),
        (Query(["tucked away"]), {}),
        (Query(["rounding"], refs=["owner"]), {}),
        (Query(["rounding"]), {"exclude": ("host",)}),
        (Query(["tax table", "green"]), {}),
        (Query(["fix", "rounding"]), {}),
    ],
)
def test_a_hit_is_the_owners_and_is_cited_where_it_lies(pair, query, scope):
    host, owner = pair
    hits = search(Scope(**scope), query).results
    assert {hit["ref"] for hit in hits} == {owner.ref}
    (misfiled,) = [hit["cite"] for hit in hits if hit["cite"]["path"] == str(host.path)]
    assert json.loads(cited_bytes(misfiled))["sessionId"] == "owner"


def test_a_record_that_lands_later_is_not_hidden_by_the_cache(pair, home):
    host, owner = pair
    said("owner")
    host.records.append(owner.prompt("one more").records.pop())
    settle(host.save().path)
    assert said("owner")[-1] == ("one more", False)


def test_a_record_in_both_files_is_read_once(pair):
    host, owner = pair
    host.records += owner.records[:2]
    host.save()
    assert len(said("owner")) == 4
    assert [hit["ref"] for hit in search(Scope(), Query(["fixed"])).results] == [owner.ref]


def test_a_queued_prompt_is_the_owners_too(pair):
    host, owner = pair
    host.raw(type="queue-operation", operation="enqueue", content="later", timestamp=owner.tick(), sessionId="owner")
    host.save()
    assert (said("owner")[-1], len(said("host"))) == (("later", False), 2)


def test_the_records_stay_with_the_file_if_their_session_is_gone(pair):
    host, owner = pair
    list_sessions(Scope())
    owner.path.unlink()
    assert [(hit["ref"], hit["agent"]) for hit in search(Scope(), Query(["ship it"])).results] == [(host.ref, "owner")]


def test_a_saved_answer_verifies(pair, tmp_path):
    saved = tmp_path / "prompts.json"
    saved.write_text(run_script("extract_prompts", "owner", "--json").out)
    verified = run_script("verify", saved, "--json")
    assert (verified.code, {row["status"] for row in verified.json["results"]}) == (0, {"holds"})


@pytest.mark.parametrize("few", [0, 3])
@pytest.mark.parametrize("shift", range(0, 60, 6))
def test_a_name_that_lies_across_two_reads_is_seen(home, monkeypatch, few, shift):
    host = ClaudeSession(home, "host").prompt("count").reply("nine")
    owner = ClaudeSession(home, "the-owner-of-it").prompt("fix").reply("fixed").prompt("ship it")
    host.records.append(owner.records.pop())
    host.save(), owner.save()
    monkeypatch.setattr("_core.sessions.neighbours._FEW", few)
    monkeypatch.setattr("_core.containers.streams._PIECE", host.path.stat().st_size - shift)
    assert said(owner.id, cache=False) == [("fix", False), ("ship it", False)]


@pytest.mark.parametrize("warm", [False, True])
def test_a_forks_copy_is_known_when_its_original_is_misfiled_in_another_project(home, warm):
    parent = ClaudeSession(home, "parent").prompt("fix").reply("fixed").prompt("ship it").reply("shipped")
    unmarked_fork(home, parent, "the-fork", "/home/dev/elsewhere").prompt("my own").reply("ok").save()
    host = ClaudeSession(home, "host").prompt("count").reply("nine")
    host.records += parent.records[2:]
    del parent.records[2:]
    host.save(), parent.save(), settle(home)
    if warm:
        list_sessions(Scope())
    assert said("the-fork") == [("fix", True), ("ship it", True), ("my own", False)]


def test_a_search_gives_the_same_warnings_whatever_the_cache_knows_of_other_projects(pair, home):
    settle(ClaudeSession(home, "apart", "/home/dev/elsewhere").prompt("a needle").reply("ok").save().path)
    cold = search(Scope(), Query(["needle"])).as_json()
    list_sessions(Scope())
    assert search(Scope(), Query(["needle"])).as_json() == cold
    assert cold["total"] == 1
