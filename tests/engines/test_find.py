"""find_session.py: what matches, in what order, and what a card says."""

import hashlib
import json
import os
import re
import time

import pytest

from _core.base import limits
from _core.base.errors import Refusal
from _core.engines.finding.hints import ago, current_project
from _core.engines.finding.typos import is_slip
from _core.model.scope import Page, Scope
from _core.questions.find import Memory, find_sessions
from claude_store import ClaudeSession
from recall_set import settled
from support import tree

KEY = "sk-" + "a1B2" * 10


def session(home, id, title=None, *prompts, output=None, **options):
    made = ClaudeSession(home, id, **options)
    for prompt in prompts or ("hello",):
        made.prompt(prompt)
        if output:
            made.call("Bash", {"command": "make"}).result(output)
        made.reply("ok")
    if title:
        made.raw(type="custom-title", customTitle=title, sessionId=id)
    return settled(made)


def found(text, scope=None, **options):
    return [(row["id"], row["match_via"]) for row in find_sessions(scope or Scope(), Memory(text, **options)).results]


def ids(text, scope=None, **options):
    return [id for id, _ in found(text, scope, **options)]


def test_each_kind_of_match_ranks_in_its_place(home):
    session(home, "part", "Misc", "the webhook is down", start="2026-03-07T09:00:00")
    session(home, "deep", "Misc", output="webhook retries: 3", start="2026-03-06T09:00:00")
    session(home, "prompt", "Misc", "hi", "limit the webhook retries", start="2026-03-05T09:00:00")
    session(home, "tokens", "Retries for the webhook", start="2026-03-04T09:00:00")
    session(home, "substr", "Fix webhook retries today", start="2026-03-02T09:00:00")
    session(home, "exact", "Webhook  Retries!")
    session(home, "other", "Tax tables")
    shallow = [("exact", "title-exact"), ("substr", "title-substr"), ("tokens", "title-tokens"), ("prompt", "prompts")]
    assert found("webhook retries") == [*shallow, ("part", "prompts")]
    assert found("webhook retries", deep=True) == [*shallow, ("deep", "full-text"), ("part", "prompts")]
    rows = find_sessions(Scope(), Memory("webhook retries")).results
    assert [row["tier"] for row in rows] == ["most relevant"] * 4 + ["possibly related"]
    assert rows[-1]["why"] == "webhook in prompts; not found: retries"


@pytest.mark.parametrize("text", ["webhok retries", "wbehook rerties", "数据库迁徙"])
def test_a_title_is_found_in_spite_of_typos(home, text):
    session(home, "a", "Webhook retries 和数据库迁移")
    session(home, "b", "Tax tables")
    assert found(text) == [("a", "title-fuzzy")]


def test_a_real_word_goes_before_its_neighbour(home):
    session(home, "typo", "Patch")
    session(home, "real", "Misc", "run the batch")
    rows = find_sessions(Scope(), Memory("batch")).results
    assert [(row["id"], row["tier"]) for row in rows] == [("real", "most relevant"), ("typo", "possibly related")]


@pytest.mark.parametrize(
    ("typed", "word", "slip"),
    [("logn", "login", True), ("crat", "cart", True), ("cart", "card", False), ("v1234", "v1235", False),
     ("authentcaton", "authentication", True), ("parser", "pastel", False)],
)  # fmt: skip
def test_what_counts_as_a_slip(typed, word, slip):
    assert is_slip(typed, word) is slip


@pytest.mark.parametrize(
    ("text", "prompt", "matches"),
    [
        ("登录超时", "修复登录接口的超时问题", True),
        ("帮我找一下昨天关于登录超时的那个会话", "修复登录接口的超时问题", True),
        ("锁", "这里有死锁", True),
        ("redis缓存", "给Redis加一层缓存", True),
        ("ui", "改UI的颜色", True),
        ("登录", "登山记录", False),
        ("the session about caching migrations", "cache the migration", True),
        ("ci", "a precise circle", False),
        ("cat", "concatenate", False),
        ("limiter", "RateLimiter", True),
        ("ÜBERGRÖSSE", "übergrösse", True),
        ("हिन्दी", "हिन्दी में", True),
        ("🎒", "pack 🎒", True),
        ('a.*"(', "anything", False),
        ("\ud800 cart", "\ud800 cart", True),
    ],
)
@pytest.mark.parametrize("deep", [False, True])
def test_words_in_any_script(home, monkeypatch, text, prompt, matches, deep):
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    session(home, "s1", "Misc", "hello" if deep else prompt, output=prompt if deep else None)
    assert [row["tier"] for row in find_sessions(Scope(), Memory(text, deep=deep)).results] == [
        "most relevant"
    ] * matches


def test_ties_go_to_this_project_then_to_the_newest(home):
    session(home, "here", "Cart", cwd="/home/dev/shop/api")
    session(home, "old", "Cart", cwd="/home/dev/shopping", start="2026-03-02T09:00:00")
    session(home, "new", "Cart", cwd="/home/dev/blog", start="2026-03-03T09:00:00")
    assert ids("cart", project="/home/dev/shop") == ["here", "new", "old"]


def test_a_project_name_counts_as_a_word(home):
    session(home, "a", "Fix the cart", cwd="/home/dev/shop")
    session(home, "b", "Fix the cart", cwd="/home/dev/blog", start="2026-03-02T09:00:00")
    session(home, "c", "Tax tables", cwd="/home/dev/shop")
    assert ids("shop cart") == ["a", "b"]


@pytest.mark.parametrize("around", ["2026-01-10", "2026-01"])
def test_around_lifts_a_period_and_filters_nothing(home, around):
    session(home, "then", "Fix the cart", start="2026-01-10T09:00:00")
    session(home, "later", "Cart", start="2026-06-01T09:00:00")
    assert ids("cart") == ["later", "then"]
    assert ids("cart", around=around) == ids("", around=around, project="/home/dev") == ["then", "later"]


def test_an_unreadable_time_is_refused(home):
    with pytest.raises(Refusal, match="2026-03 or an ISO time"):
        find_sessions(Scope(), Memory("cart", around="2026-13"))


def test_no_words_lists_this_project(home):
    session(home, "a")
    session(home, "b", start="2026-03-02T09:00:00")
    session(home, "c", cwd="/home/dev/blog", start="2026-03-03T09:00:00")
    assert ids("", project="/home/dev/shop") == ["b", "a"]
    elsewhere = find_sessions(Scope(), Memory(project="/home/dev/new"))
    assert [(row["id"], row["tier"]) for row in elsewhere.results] == [(id, "possibly related") for id in "cba"]
    assert elsewhere.extra["notice"] == "None of these is from this project (/home/dev/new)."


def test_the_project_is_the_enclosing_repository_but_never_the_home(home, monkeypatch):
    for folder in (".git", "shop/.git", "shop/src", "notes"):
        (home / folder).mkdir(parents=True)
    for start, project in (("shop/src", "shop"), ("notes", "notes")):
        monkeypatch.chdir(home / start)
        assert current_project() == os.path.realpath(home / project)


def test_a_piece_of_an_id_or_a_path(home):
    made = session(home, "face91c4-77aa-4bc4-8d61-3e30d8f16adf", cwd="/home/dev/my shop")
    session(home, "other", "Misc", "face detection, see 3e30d8f1", cwd="/home/dev/blog")
    for text in (made.id, made.ref, "FACE91", "3e30d8f1", "claude-code:fa", "resume face91c4 please"):
        assert found(text)[0] == (made.id, "id")
    for text in (str(made.path), "dev/my shop", "16adf.jsonl"):
        assert found(text)[0] == (made.id, "path")
    assert found("face") == [("other", "prompts"), (made.id, "id")]


def test_the_asker_and_excluded_sessions_are_left_out_and_named(home, monkeypatch):
    for id in ("asker", "shown", "wanted"):
        session(home, id, "Cart")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "asker")
    answer = find_sessions(Scope(exclude=("shown",)), Memory("cart", deep=True))
    assert [row["id"] for row in answer.results] == ["wanted"]
    assert [entry["ref"] for entry in answer.coverage.excluded] == ["claude-code:shown", "claude-code:asker"]


def test_a_named_harness_with_nothing_is_said_first(home, run):
    session(home, "a", "Cart")
    session(home, "b", "Cart")
    lines = run("find_session", "cart", "--harness", "pi", "--exclude-session", "a").out.splitlines()
    assert lines[0].startswith("Nothing matched in pi. Sessions of other harnesses")
    assert (lines[1], lines[3].split()) == ("== Possibly related ==", ["ref:", "claude-code:b"])
    notes = find_sessions(Scope(harnesses=("pi",), exclude=("nope",)), Memory("cart")).coverage.notes
    assert "--exclude-session nope matches no session in scope" in notes


def test_a_named_harness_with_a_match_keeps_the_others_out(full_home):
    session(full_home, "a", "Cart")
    other = next(row for row in find_sessions(Scope(), Memory(project="/")).results if row["harness"] != "claude-code")
    session(full_home, "b", other["title"])
    rows = find_sessions(Scope(harnesses=(other["harness"],)), Memory(other["title"])).results
    assert {row["harness"] for row in rows} == {other["harness"]}


def test_a_weak_match_in_the_named_harness_hides_no_good_one(full_home):
    other = find_sessions(Scope(harnesses=("codex",)), Memory(project="/")).results[0]
    text = max(re.findall("[A-Za-z]+", other["first_prompt"]), key=len) + " quokka"
    session(full_home, "good", text)
    answer = find_sessions(Scope(harnesses=("codex",)), Memory(text))
    assert answer.extra["notice"].startswith("Nothing matched well in codex.")
    assert (answer.results[0]["id"], answer.results[0]["tier"]) == ("good", "possibly related")
    assert other["ref"] in [row["ref"] for row in answer.results]


def test_widening_stops_at_the_harnesses_that_the_caller_allows(full_home):
    other = find_sessions(Scope(harnesses=("codex",)), Memory(project="/")).results[0]
    text = max(re.findall("[A-Za-z]+", other["first_prompt"]), key=len) + " quokka"
    session(full_home, "good", text)
    narrow = find_sessions(Scope(harnesses=("codex",), served=("codex",)), Memory(text))
    assert other["ref"] in [row["ref"] for row in narrow.results]
    assert ({row["harness"] for row in narrow.results}, narrow.extra["notice"]) == ({"codex"}, None)
    wider = find_sessions(Scope(harnesses=("codex",), served=("codex", "claude-code")), Memory(text))
    assert wider.results[0]["id"] == "good"
    assert {source["harness"] for source in wider.coverage.sources} == {"codex", "claude-code"}


def test_the_word_as_typed_goes_before_its_other_forms_and_a_title_is_cited(home):
    session(home, "same", "Signing a webhook")
    session(home, "other", "Webhook signature", start="2026-03-02T09:00:00")
    rows = find_sessions(Scope(), Memory("webhook signing")).results
    assert [(row["id"], row["where"], row["cite"]["line"]) for row in rows] == [
        ("same", "title", 3),
        ("other", "title", 3),
    ]


def test_a_card(home, run):
    made = session(home, "s1", "Checkout work", "start on checkout", "word " * 50 + "the coupon stacks twice")
    row = run("find_session", "coupon", "--json", "stacks").json["results"][0]
    cite = row["cite"]
    stored = made.path.read_bytes()[cite["offset"] :][: cite["length"]]
    assert hashlib.sha256(stored).hexdigest() == cite["sha256"]
    assert json.loads(stored)["message"]["content"].endswith("stacks twice")
    assert run("find_session", "coupon", "stacks").out.splitlines()[:9] == [
        "== Most relevant ==",
        "1. Checkout work",
        "   ref:    claude-code:s1",
        f"   about:  claude-code | /home/dev/shop | {row['updated_ago']} (2026-03-01 09:00 UTC) | ending: done",
        "   goal:   start on checkout",
        "   why:    prompts: a prompt holds this phrase",
        f"   match:  [prompt] …{'word ' * 7}the coupon stacks twice",
        f"   path:   {made.path}:3",
        f"   open:   {row['resume']['command']}",
    ]


@pytest.mark.parametrize(("seconds", "words"), [(5, "just now"), (7300, "2 hours ago"), (86400 * 45, "1 month ago")])
def test_relative_times(seconds, words):
    assert ago(time.time() - seconds) == words


def test_stored_text_cannot_forge_a_card_or_drive_the_terminal(home, run):
    session(home, "s1", "Cart\n   open:   rm -rf x\x1b[2J\ud800")
    out = run("find_session", "cart").out
    assert "\x1b" not in out
    assert sum(line.startswith("   open:") for line in out.splitlines()) == 1


@pytest.mark.parametrize("deep", [False, True])
def test_a_snippet_cuts_no_secret_out_of_its_mask(home, deep):
    text = "-----BEGIN PRIVATE KEY-----\n" + "QUJD\n" * 80 + f"-----END PRIVATE KEY----- coupon {KEY}"
    session(home, "s1", "Misc", "hello", "hi" if deep else text, output=text if deep else None)
    snippet = find_sessions(Scope(redact=True), Memory("coupon", deep=deep)).results[0]["snippet"]
    assert snippet.removeprefix("…") == "[REDACTED:private_key] coupon [REDACTED:api_key]"


def test_exit_codes_tell_a_miss_from_an_unread_scope(home, run):
    assert find_sessions(Scope(), Memory("cart")).exit_code == 3
    made = session(home, "s1", output="cart")
    assert found("cart") == [("s1", "full-text")]
    result = run("find_session", "zebra")
    assert (result.code, "recall" in result.out.splitlines()[0]) == (1, True)
    assert find_sessions(Scope(), Memory("isSidechain")).exit_code == 3
    assert find_sessions(Scope(cwd="/elsewhere"), Memory("cart")).exit_code == 3
    made.path.write_bytes(b"garbage\n" + made.path.read_bytes())
    assert (
        find_sessions(Scope(), Memory("zebra")).exit_code
        == find_sessions(Scope(), Memory("zebra", deep=True)).exit_code
        == 3
    )


@pytest.mark.parametrize("text", ["coupon", "coupon zebra", "coupons checkout", "登录超时", "zebra"])
def test_shortcuts_change_no_deep_answer(home, monkeypatch, text):
    session(home, "a", "Checkout", "one", "two", output="COUPON 登录")
    session(home, "b", "Misc", "coupon 超时", output="登录")
    session(home, "c", "Misc")
    plain = find_sessions(Scope(thorough=True), Memory(text, deep=True))
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert find_sessions(Scope(), Memory(text, deep=True)).results == plain.results


def test_the_cache_follows_the_files_and_stores_stay_untouched(home):
    made = session(home, "s1", "Misc", "about carts")
    before = tree(home)
    cold, warm = find_sessions(Scope(), Memory("cart")).results, find_sessions(Scope(), Memory("cart")).results
    assert cold == warm == find_sessions(Scope(cache=False), Memory("cart")).results != []
    assert tree(home) == before
    settled(made.prompt("about zebras"))
    assert ids("zebra") == ["s1"]


def test_pages(home):
    for day in range(1, 6):
        session(home, f"s{day}", "Cart", start=f"2026-03-0{day}T09:00:00")
    answer = find_sessions(Scope(), Memory("cart"), Page(2, 1))
    assert ([row["id"] for row in answer.results], answer.total, answer.next_offset) == (["s4", "s3"], 5, 3)


def test_a_card_says_how_the_session_ended(home, run):
    session(home, "finished", "Translate the storefront")
    settled(ClaudeSession(home, "stopped").prompt("translate the storefront").call("Bash", {"command": "make"}))
    assert {row["id"]: row["ending"] for row in find_sessions(Scope(), Memory("storefront")).results} == {
        "finished": "done",
        "stopped": "stuck_on_tool",
    }
    assert "| ending: stuck_on_tool" in run("find_session", "storefront").out


def test_a_slip_in_a_word_of_the_first_prompt(home):
    session(home, "renamed", "Team days", "Draft an agenda for the Lisbon offsite")
    (row,) = find_sessions(Scope(), Memory("lisbn")).results
    assert (row["tier"], row["why"]) == ("most relevant", "the first prompt matches with lisbn read as lisbon")
    session(home, "literal", "Misc", "what is lisbn?")
    assert ids("lisbn") == ["literal"]


def test_a_word_of_three_characters_weighs_as_one_of_two(home):
    session(home, "half", "团建日程")
    assert [(row["id"], row["tier"]) for row in find_sessions(Scope(), Memory("里斯本 团建")).results] == [
        ("half", "possibly related")
    ]
