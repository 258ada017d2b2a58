"""Text that no event shows: unnamed fields, exclusions, other spellings and encodings, logs, and runaway patterns."""

import base64
import re
import threading
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _core.adapters import adapter_of, harnesses
from _core.adapters.kit.exclusions import BUILTIN, CREDENTIAL, MEDIA, METADATA, MIRROR, TEXT, Exclusions
from _core.base.media import without_media
from _core.engines.search import allowance, probes
from _core.engines.search.logs import Logs
from _core.engines.search.matcher import Matcher, unquoted
from _core.engines.search.prefilter import Prefilter
from _core.engines.search.probes import Probe, RecordFilter
from _core.engines.search.requirements import required
from _core.model.scope import Scope
from _core.questions.find import Memory, find_sessions
from _core.questions.search import Query, search
from _core.sessions import stored_text
from _core.sessions.catalog import Catalog
from archive_support import verified
from claude_store import ClaudeSession
from support import write_jsonl

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4).decode()


def ask(*terms, **options):
    return search(Scope(), Query(terms, **options))


def shown(*terms, **options):
    return [(hit["where"], hit["snippet"]) for hit in ask(*terms, **options).results]


def talk(home, **fields):
    """The fields are on a reply in the middle, which a large store would let go unparsed."""
    session = ClaudeSession(home).prompt("one").reply("first").prompt("two").reply("the heron left", **fields)
    return session.prompt("three").reply("last").save()


def side_file(session, raw):
    path = session.root / "file-history" / session.id / "f@v1"
    path.parent.mkdir(parents=True)
    path.write_bytes(raw)
    return str(path)


@pytest.fixture
def table(monkeypatch):
    own = {"*.rules": BUILTIN, "*.sandbox": METADATA, "*.copy": MIRROR, "*.sound": MEDIA, "*.auth": CREDENTIAL}
    exclusions = Exclusions({**own, **adapter_of(harnesses()["claude-code"]).excluded})
    monkeypatch.setattr(stored_text, "_exclusions", lambda adapter: exclusions)


@pytest.mark.parametrize(
    ("fields", "snippet"),
    [
        ({"review": {"notes": ["an egret"]}}, "notes: an egret"),
        ({"review": '{"note": "an \\u0065gret"}'}, "note: an egret"),
        ({"votes": {"Keep the egret?": True}}, "Keep the egret?"),
    ],
)
def test_a_field_that_no_adapter_names_is_a_hit(home, each_path, tmp_path, fields, snippet):
    session = talk(home, **fields)
    answer = ask("egret")
    assert [(hit["where"], hit["snippet"], hit["cite"]["line"]) for hit in answer.results] == [("unknown", snippet, 4)]
    assert answer.results[0]["time"] == session.records[3]["timestamp"]
    assert verified(answer.as_json(), tmp_path).extra["passed"]
    assert [row["match_via"] for row in find_sessions(Scope(), Memory("egret")).results] == ["full-text"]


def test_a_record_is_no_second_hit_for_a_term_that_its_event_holds(home, each_path):
    talk(home, review="the heron and the egret")
    assert shown("heron") == [("assistant", "the heron left")]
    assert [hit["terms"] for hit in ask("heron", "egret").results] == [["heron"], ["egret"]]


@pytest.mark.parametrize(("key", "place"), [("rules", "builtin"), ("sandbox", "metadata")])
def test_a_term_that_only_excluded_text_holds_is_not_absent(home, each_path, table, tmp_path, key, place):
    talk(home, **{key: "wide open"})
    answer = ask("wide open")
    assert (answer.total, answer.exit_code) == (0, 3)
    assert [note for note in answer.coverage.notes if f"--where {place} shows" in note and "1 hit" in note]
    assert shown("wide open", where=[place]) == [(place, f"{key}: wide open")]
    assert verified(ask("wide open", where=[place]).as_json(), tmp_path).extra["passed"]
    assert (ask("wide open", "heron").exit_code, ask("wide open", "absent").exit_code) == (3, 1)


@pytest.mark.parametrize("term", ["retriesLeft", "86753"])
def test_the_names_of_keys_and_numbers_are_metadata(home, each_path, term):
    talk(home, retriesLeft=867530)
    assert (ask(term).exit_code, ask(term, where=["metadata"]).total) == (3, 1)


@pytest.mark.parametrize(
    "fields",
    [{"auth": {"key": "plover"}}, {"sound": "plover"}, {"raw": '{"auth": "plover"}'}, {"copy": '{"auth": "plover"}'}],
)
def test_credentials_and_media_are_neither_shown_nor_counted(home, each_path, table, fields):
    talk(home, **fields)
    for answer in (ask("plover"), ask("plover", where=["unknown", "builtin", "metadata"])):
        assert (answer.exit_code, [note for note in answer.coverage.notes if "left out" in note]) == (1, [])


def test_a_mirror_is_a_hit_only_for_what_no_event_holds(home, each_path, table):
    talk(home, copy="three, and a stork")
    assert shown("three") == [("prompt", "three")]
    assert shown("three", where=["unknown"]) == []
    assert shown("stork") == [("unknown", "copy: three, and a stork")]


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("system.text", "system.text", True),
        ("system.text", "system.texts", False),
        ("system", "system.parts[text].text", True),
        ("reply.parts.text", "reply.parts[text].text", True),
        ("reply.parts[image].text", "reply.parts[text].text", False),
        ("*.label", "a.b.label.inner", True),
        ("*.label$", "a.b.label.inner", False),
    ],
)
def test_patterns_of_paths(pattern, path, matches):
    assert (Exclusions({pattern: MIRROR}).of(path) == MIRROR) == matches


def test_a_family_overrides_the_shared_table():
    assert (Exclusions({}).of("plan.status"), Exclusions({"plan.status": TEXT}).of("plan.status")) == (METADATA, TEXT)


def test_only_a_magic_number_or_a_data_uri_makes_media(home, each_path):
    sequence = "ACGT" * 300 + "GATTACA" + "TGCA" * 300
    assert without_media(f"a {PNG} b data:audio/x;base64,{sequence} c {sequence}") == f"a … b … c {sequence}"
    given = {"type": "image", "data": sequence, "shot": PNG}
    ClaudeSession(home).prompt("go").call("Save", given).result("ok").save()
    assert [place for place, _ in shown("GATTACA")] == ["tool_input"]
    assert ask(PNG[100:120]).exit_code == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_byte_order_mark_is_obeyed(home, each_path, tmp_path, encoding):
    side_file(talk(home), "Stop-Service 白鹭".encode(encoding))
    assert shown("service 白鹭") == [("snapshot", "Stop-Service 白鹭")]
    assert verified(ask("白鹭").as_json(), tmp_path).extra["passed"]
    assert ask("absent").exit_code == 1


@pytest.mark.parametrize(
    ("raw", "codes"),
    [
        ("egret".encode("utf-16-le"), (3, 3)),
        ("// 白鹭".encode("gbk"), (1, 3)),
        (b"\x89PNG\r\n\x1a\n\0\0\xff", (1, 1)),
    ],
)
def test_a_side_file_in_which_the_term_could_hide_is_a_gap(home, each_path, raw, codes):
    path = side_file(talk(home), raw)
    for term, code in zip(("egret", "白鹭"), codes, strict=True):
        answer = ask(term)
        assert answer.exit_code == code
        assert [problem.path for problem in answer.coverage.problems if problem.gap] == ([path] if code == 3 else [])
        assert ask(term, where=["prompt"]).exit_code == 1


def test_a_record_in_another_encoding_is_a_gap(home, each_path):
    path = talk(home).path
    path.write_bytes(path.read_bytes().replace(b"heron", "白鹭".encode("gbk")))
    assert ask("白鹭").exit_code == 3


def test_a_log_entry_of_no_session_is_not_absent(home, each_path):
    session = talk(home)
    write_jsonl(session.root / "history.jsonl", [{"display": "one", "sessionId": session.id}, {"note": "an ibis"}])
    answer = ask("ibis")
    assert (answer.exit_code, [problem.line for problem in answer.coverage.problems if problem.gap]) == (3, [2])
    assert ask("absent").exit_code == 1


def test_a_paste_that_outlived_its_session_is_not_absent(home, each_path, monkeypatch):
    paste = talk(home).root / "paste-cache" / "0a1b.txt"
    paste.parent.mkdir()
    paste.write_text("an ibis")
    ClaudeSession(home, "asker").prompt("did I paste an ibis?").save()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "asker")
    assert [problem.path for problem in ask("ibis").coverage.problems if problem.gap] == [str(paste)]
    assert ask("ibis", refs=["s1"]).exit_code == 1


def test_a_plan_is_found_without_parsing_the_sessions_that_do_not_name_it(home, each_path):
    session = ClaudeSession(home).prompt("plan it").reply("planned", slug="calm-grey-lake").save()
    plan = session.root / "plans" / "calm-grey-lake.md"
    plan.parent.mkdir()
    plan.write_text("ring the ibis")
    ClaudeSession(home, "other").prompt("hello").save()
    assert [(hit["ref"], hit["where"]) for hit in ask("ibis").results] == [("claude-code:s1", "snapshot")]
    sessions = (catalog := Catalog(Scope())).select()
    assert [session.id for session in Prefilter(catalog, sessions, Logs(sessions)).candidates([[[Probe("ibis")]]])] == [
        "s1"
    ]


def test_a_hit_in_a_result_names_its_tool_though_other_lines_go_unparsed(home, each_path):
    session = ClaudeSession(home).prompt("one").reply("first").prompt("two")
    session.call("Glob", {}).result("nothing").call("Grep", {}).result("an ibis").reply("done").save()
    assert [hit["tool"] for hit in ask("ibis").results] == ["Grep"]


@pytest.mark.parametrize("text", ["Résumé", "한국어", "がくせい", "Việt", "\uf900山"])
@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD"), (None, "NFC")])
def test_composed_and_decomposed_letters_match_each_other(home, each_path, text, stored, typed):
    kept, term = unicodedata.normalize(stored, text) if stored else text, unicodedata.normalize(typed, text)
    ClaudeSession(home).prompt("one").reply("first").prompt("two").reply(f"e\u0301 {kept} end").save()
    assert shown(term, context=0) == shown(term + "$|" + term, regex=True, context=0) == [("assistant", f"…{kept}…")]
    assert find_sessions(Scope(), Memory(term)).total == 1


def test_part_of_a_syllable_is_not_the_syllable(home):
    ClaudeSession(home).prompt(unicodedata.normalize("NFD", "한")).save()
    assert ask("하").exit_code == 1


def test_the_ranges_hold_every_character_that_composing_replaces():
    replaced = {chr(code) for code in range(0x30000) if not unicodedata.is_normalized("NFC", chr(code))}
    assert replaced == probes._replaced().keys()


def test_curly_quotes_are_quotes(home, each_path):
    ClaudeSession(home).prompt('don\'t say "never"').reply("I won’t, at any rate").save()
    assert [place for term in ("don’t say “never”", "won't") for place, _ in shown(term)] == ["prompt", "assistant"]
    assert [hit["terms"] for hit in ask("“any", "rate”").results] == [["any rate"]]
    assert unquoted(["a”", "“b”", "“c", "d”", "“e"]) == ["a”", "b", "c d", "“e"]


PARTS = ["a", "B", "_", "7", "[a-c]", "[^a]", "[0-9_]", r"\d", ".", " ", "(ab|7)", "(?:b7)"]
REPEATS = ["", "", "", "?", "*", "+", "{2}", "{1,3}"]
patterns = st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from(REPEATS)).map("".join), min_size=1, max_size=6)


@given(patterns.map("".join), st.data())
def test_the_probes_of_a_pattern_pass_whatever_it_matches(pattern, data):
    text = data.draw(st.from_regex(re.compile(pattern, re.IGNORECASE), alphabet="abcABC_07 \u212a"))
    assert RecordFilter(required(Matcher([pattern], regex=True)))(text.encode())


def test_a_pattern_with_no_word_still_rules_bytes_out():
    passes = RecordFilter(required(Matcher([r"[a-f]{4}-[0-9]{3}\b"], regex=True)))
    texts = (b"x CAFE-123", rb"caf\u0065-123", b"cafe-12", b"cage-123 cafe 123")
    assert [passes(text) for text in texts] == [True, True, False, False]


@pytest.mark.parametrize("has_timers", [True, False])
def test_a_runaway_pattern_stops_by_itself_and_says_so(home, monkeypatch, has_timers):
    monkeypatch.setattr(allowance, "STARTING_SECONDS", 0.3)
    ClaudeSession(home).prompt("aab").reply("a" * 60).save()
    answers = []
    thread = threading.Thread(target=lambda: answers.append(ask("(a+)+b", regex=True)))
    thread.run() if has_timers else (thread.start(), thread.join())
    assert (answers[0].total, answers[0].coverage.complete) == (1, False)
    assert "regular expression" in answers[0].coverage.problems[0].problem


def test_a_stored_string_has_the_marks_of_its_turn(home, each_path):
    session = ClaudeSession(home).prompt("one").reply("first")
    branch = session.parent
    session.prompt("two").reply("second").reply("more", note="an egret").reply("yet more")
    session.parent = branch
    session.prompt("three").reply("third", note="an egret too").save()
    assert [hit["abandoned"] for hit in ask("egret").results] == [True, False]
