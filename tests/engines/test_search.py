"""Exact search: what it finds, what an empty answer means, and that no shortcut changes either."""

import json
import shutil
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from _core.base.bytescan import contains, finder, places
from _core.base.deadline import deadline
from _core.base.errors import Refusal
from _core.engines.search.matcher import fold
from _core.engines.search.probes import Probe
from _core.model.scope import Page, Scope
from _core.questions.search import Query, search
from _core.questions.secrets import secrets
from archive_support import verified
from claude_store import ClaudeSession
from recovery_support import FileSession
from search_paths import shortcuts
from secret_samples import GITHUB
from support import comparable, write_jsonl


def found(*terms, **options):
    return [(row["ref"].split(":")[1], row["where"]) for row in search(Scope(), Query(terms, **options)).results]


@pytest.fixture
def two(home):
    ClaudeSession(home, "a", start="2026-03-02T09:00:00").prompt("Apple pie").reply("a pear").save()
    return (
        ClaudeSession(home, "b").prompt("apple tart").call("Bash", {"command": 'echo "C:\\x"'}).result("苹果派").save()
    )


def test_terms_and_options(two, each_path):
    assert found("apple") == [("a", "prompt"), ("b", "prompt")]
    assert found("apple", "pear") == [("a", "prompt"), ("a", "assistant")]
    assert found("tart", "pear") == []
    assert found("tart", "pear", any=True) == [("a", "assistant"), ("b", "prompt")]
    assert found("Apple", case_sensitive=True) == [("a", "prompt")]
    assert found("(pie|tart)$", regex=True) == [("a", "prompt"), ("b", "prompt")]
    assert found("e", where=["assistant"]) == [("a", "assistant")]
    assert (found('"C:\\x"'), found("果派")) == ([("b", "tool_input")], [("b", "tool_result")])


def test_side_files(two, each_path):
    side = two.path.with_suffix("")
    task = {"type": "user", "uuid": "u", "isSidechain": True, "message": {"content": "find the okapi"}}
    reply = {"type": "assistant", "uuid": "v", "message": {"content": [{"type": "text", "text": "a tapir"}]}}
    write_jsonl(side / "subagents/workflows/run1/agent-x.jsonl", [task, reply])
    for path, text in ((side / "tool-results/big.txt", "a lemur"), (two.root / "file-history/b/f@v1", "a civet")):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    assert sorted(found("tapir", "lemur", "civet")) == [("b", "snapshot"), ("b", "spilled_output"), ("b", "subagent")]
    answer = search(Scope(), Query(["okapi"]))
    assert (answer.total, answer.extra["agent_prompts_left_out"], answer.exit_code) == (0, 1, 3)
    assert found("okapi", agent_prompts=True) == [("b", "agent_prompt")]


def test_three_kinds_of_nothing(two, each_path):
    assert search(Scope(), Query(["absent"])).exit_code == 1
    assert search(Scope(cwd="/nowhere"), Query(["apple"])).exit_code == 3
    with two.path.open("ab") as file:
        file.write(b'{"type": "user", "torn": "a quoll\n')
    answer = search(Scope(), Query(["absent"]))
    assert (answer.exit_code, answer.coverage.problems[0].line) == (3, 4)
    assert found("quoll") == [("b", "damaged")]


def test_a_file_that_cannot_be_opened(two, each_path):
    two.path.with_name("loop.jsonl").symlink_to("dangling")
    assert len(found("apple")) == 2
    assert search(Scope(), Query(["absent"])).exit_code == 3


def test_the_asking_session_is_left_out_and_named(two, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "a")
    answer = search(Scope(), Query(["apple"]))
    assert ([row["ref"] for row in answer.results], answer.coverage.excluded[0]["ref"]) == ([two.ref], "claude-code:a")
    assert len(found("apple", include_asker=True)) == 2


def test_pages_join_up(full_home):
    scope, query = Scope(harnesses=("claude-code",)), Query(["the"])
    whole = search(scope, query)
    pages = [search(scope, query, Page(25, offset)) for offset in range(0, whole.total, 25)]
    assert whole.total > 50 and {page.total for page in pages} == {whole.total}
    assert [row for page in pages for row in page.results] == whole.results


def test_a_timeout_ends_a_runaway_pattern_and_keeps_what_was_found(home):
    ClaudeSession(home, "a").prompt("aab").save()
    ClaudeSession(home, "b").prompt("a" * 60).save()
    answer = search(Scope(), Query(["(a+)+b"], regex=True, timeout=1))
    assert (answer.total, answer.coverage.complete) == (1, False)
    assert "--timeout" in answer.coverage.problems[0].problem


@pytest.mark.parametrize("query", [Query(["("], regex=True), Query([""]), Query(["x"], where=["nowhere"])])
def test_bad_queries_are_refused(query):
    with pytest.raises(Refusal):
        search(Scope(), query)


def test_a_masked_snippet_shows_no_part_of_a_secret(home):
    ClaudeSession(home).prompt("sk-" + "a1B2" * 12 + " leaked").save()
    (row,) = search(Scope(redact=True), Query(["leaked"], context=10)).results
    assert "a1B2" not in row["snippet"] and "REDACTED" in row["snippet"]


PIECES = ["ab", "Key", "is", "_7", "鉴权", "Жук", "ΟΣ", *'-. \n"\\/<\t🙏ßİé\u212a\u2028\ud800']
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)


def escaped(line, style):
    if style == "every letter":
        return line.replace("Key", "\\u004B\\u0065y").replace("/", "\\/")
    return json.dumps(json.loads(line), separators=(",", ":")) if style == "ascii" else line


@settings(max_examples=120)
@given(st.lists(texts, min_size=6, max_size=6), st.sampled_from(["raw", "ascii", "every letter"]), st.data())
def test_every_path_is_a_substring_test_on_decoded_text(home, parts, style, data):
    shutil.rmtree(home / ".claude", ignore_errors=True)
    session = ClaudeSession(home).prompt("0").reply("0")
    for prompt, reply, output in (parts[:3], parts[3:]):
        session.prompt("0" + prompt).reply(reply).call("Bash", {}).result(output)
    lines = session.save().path.read_text("utf-8").split("\n")[:-1]
    session.path.write_text("".join(escaped(line, style) + "\n" for line in lines), "utf-8")
    source = data.draw(st.sampled_from(parts))
    start = data.draw(st.integers(0, len(source) - 1))
    term = data.draw(st.sampled_from([str, str.upper, str.lower]))(source[start : start + data.draw(st.integers(1, 9))])
    plain = comparable(search(Scope(), Query([term])))
    assert plain["total"] == sum(fold(term) in fold(part) for part in parts)
    for scanner in ("stdlib", "ripgrep"):
        with pytest.MonkeyPatch.context() as patch:
            shortcuts(patch, scanner)
            assert comparable(search(Scope(), Query([term]))) == plain


@pytest.mark.parametrize(
    "pattern", ["APPLE|zebra", r"app(le)?\s+t", "x*", "(?:tart){1,}", "zebra?|pie", "[Aa]pple", "苹.派"]
)
def test_patterns_match_the_same_on_every_path(two, pattern, monkeypatch):
    plain = found(pattern, regex=True)
    shortcuts(monkeypatch, "stdlib")
    assert plain and found(pattern, regex=True) == plain


def test_a_word_across_the_edge_of_a_paste(home, each_path):
    ClaudeSession(home).prompt('看这个\n\n<pasted_content id="1">\n错误\n</pasted_content id="1">\n').save()
    assert found("这个错误") == [("s1", "prompt")]


@given(st.binary(max_size=6), st.binary(min_size=1, max_size=3).filter(lambda needle: 0 not in needle))
def test_the_fast_substring_test(middle, needle):
    for data in (b"x" * 70_000 + middle, b"x" * 70_000 + middle + needle):
        assert contains(data, needle) == (needle in data)
        assert finder(data)(data, needle, 69_999) == data.find(needle, 69_999)
        tail = data[69_990:]
        assert list(places(tail, needle)) == [at for at in range(len(tail)) if tail.startswith(needle, at)]


def test_an_escaped_letter_is_seen_at_any_distance_from_other_escapes(monkeypatch):
    monkeypatch.setattr("_core.engines.search.probes._CLUSTER", 16)
    for gap in range(40):
        for end in (b"", b" and more"):
            assert Probe("kiwi").passes(rb"\u001b" + b" " * gap + rb"kiw\u0069" + end)
            assert not Probe("kiwi").passes(rb"\u001b" + b" " * gap + rb"kiw\u0061" + end)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
@pytest.mark.parametrize("inner", [10, 2000])
def test_an_enclosing_time_limit_outlives_one_inside_it(inner):
    with deadline(1000):
        with deadline(inner):
            assert 0 < signal.getitimer(signal.ITIMER_REAL)[0] < min(inner, 1000) + 1
        assert 100 < signal.getitimer(signal.ITIMER_REAL)[0] < 1001
    assert signal.getitimer(signal.ITIMER_REAL)[0] == 0


def test_the_text_before_an_edit_is_found_where_nothing_else_holds_it(home, each_path, tmp_path):
    session = FileSession(home).reply("ok").prompt("Now the okapi")
    session.edit("a.env", "x=1", "x=2", before=f"# okapi, tapir\nTOKEN={GITHUB}\nx=1\n").reply("done").save()
    assert (found("okapi"), found("tapir")) == ([("s1", "prompt")], [("s1", "snapshot")])
    assert found("okapi", "tapir") == [("s1", "prompt"), ("s1", "snapshot")]
    assert found("okapi", where=["snapshot"]) == [("s1", "snapshot")]
    for answer in (search(Scope(), Query(["tapir"])), secrets(Scope())):
        assert [row["where"] for row in answer.results] == ["snapshot"]
        assert verified(answer.as_json(), tmp_path).extra["passed"]


def test_a_title_stored_for_another_session_is_neither_a_hit_here_nor_absent(home, each_path):
    ClaudeSession(home).raw(type="summary", summary="Cart total rounding", leafUuid="elsewhere").prompt("hi").save()
    answer = search(Scope(), Query(["total rounding"]))
    assert (answer.total, answer.exit_code, answer.extra["agent_prompts_left_out"]) == (0, 3, 0)
    assert answer.coverage.notes[0].startswith("left out 1 hit in titles")
