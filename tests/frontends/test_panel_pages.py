"""What the panel's pages show, and what they must not."""

import ast
import json
import re
import shlex
import string

import pytest

from _core.base.errors import Refusal
from _core.base.typed_times import parse_moment
from _core.frontends.panel import charts, records
from _core.frontends.panel.app import _CHOICES, Panel
from _core.frontends.panel.files import numbered
from _core.frontends.panel.hits import marked, terms_of
from _core.frontends.panel.language import labels, language_of, reworded
from _core.frontends.panel.nesting import nested
from _core.frontends.panel.session import SHOWS
from _core.frontends.panel.shelf import Entry
from _core.frontends.panel.visit import link
from _core.model.answer import Coverage
from _core.model.events import Agent, Marks
from _core.model.rows import WHERE
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import FORMS
from _core.questions.read_session import KINDS, View, read_session
from _core.render.coverage import verdict
from _core.render.handoff import HEADINGS
from _core.sessions.endings import ENDINGS
from claude_store import ClaudeSession
from map_store import Timed, crowded
from panel_support import Shown
from support import ROOT, cited_bytes, tree

SECRET = "sk-" + "a1B2" * 10
OF_A_SESSION = ("session", "overview", "prompts", "handoff", "files")
RAN = ("activity", "audit")


def with_file(session, name="a.py", texts=("one\ntwo\n", "one\nthree\n")):
    session.prompt(f"write {name}", promptSource="typed")
    for text in texts:
        session.call("Write", {"file_path": f"{session.cwd}/{name}", "content": text}).result("File created")
    return session.reply("written").save()


@pytest.fixture
def two(home):
    with_file(ClaudeSession(home, "shop"))
    ClaudeSession(home, "blog", "/home/dev/blog", start="2026-04-01T09:00:00").prompt("draft the newsletter").save()


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", ["blog", "shop"]),
        ("q=newsletter", ["blog"]),
        ("q=newsletter&ending=done", []),
        ("ending=unfinished", ["blog"]),
        ("project=/home/dev/shop", ["shop"]),
        ("project=SHOP", ["shop"]),
        ("project=dev/blog", ["blog"]),
        ("since=2026-04-01", ["blog"]),
        ("until=2026-03-01", ["shop"]),
        ("harness=codex&q=newsletter", []),
        ("offset=1", ["shop"]),
    ],
)
def test_filters(two, query, ids):
    assert Shown(Panel(Scope()), f"./?{query}").refs == [f"claude-code:{id}" for id in ids]


@pytest.mark.parametrize(
    "bound",
    [
        {"cwd": "/home/dev/blog"},
        {"project": "blog"},
        {"since": parse_moment("2026-03-20")},
        {"exclude": ("sho",)},
        {"harnesses": ("codex",)},
    ],
    ids=lambda bound: next(iter(bound)),
)
def test_no_address_widens_the_scope(two, bound):
    panel = Panel(Scope(**bound))
    named = [f"{name}?ref=claude-code:shop&n=1&q=write" for name in (*OF_A_SESSION, "record", "search", "go", *RAN)]
    assert {Shown(panel, address).status for address in named} == {400}
    for wider in (
        "",
        "project=shop",
        "project=/home/dev",
        "project=/home/dev/shop",
        "since=2020-01-01",
        "harness=claude-code",
    ):
        for address in ("?", "?q=write&", "search?q=write&", "triage?", "files?", "activity?", "usage?by=session&"):
            page = Shown(panel, address + wider)
            assert page.status in (200, 400) and "a.py" not in page.text
        assert Shown(panel, f"file?path=/home/dev/shop/a.py&{wider}").status == 400
        assert Shown(panel, f"files?ref=claude-code:shop&undo=1&{wider}").status == 400


def test_homes_of_different_harnesses_can_be_filtered_and_opened(full_home):
    panel = Panel(Scope(homes=(str(full_home / ".codex"), str(full_home / ".claude"))))
    refs = Shown(panel, "./?harness=codex").refs
    assert {ref.partition(":")[0] for ref in refs} == {"codex"}
    assert Shown(panel, link("session", ref=refs[0])).status == 200


def test_redaction_holds_on_every_page(home):
    session = ClaudeSession(home).prompt(f"use\n{SECRET}").call("Bash", {"command": SECRET}).result(SECRET)
    with_file(session, texts=("", f"key = {SECRET}\n"))
    addresses = ["", "?q=use", "search?q=use", "triage", "usage?by=session", "file?path=/home/dev/shop/a.py"]
    addresses += ["activity", *(f"file?path=/home/dev/shop/a.py&view={view}" for view in ("text", "blame"))]
    addresses += [f"{name}?ref=claude-code:s1&n=1" for name in (*OF_A_SESSION[:4], "record")]
    for redact in (False, True):
        panel = Panel(Scope(redact=redact))
        assert {address: "a1B2" in Shown(panel, address).html for address in addresses} == dict.fromkeys(
            addresses, not redact
        )


def test_each_hit_opens_its_own_event_where_one_record_holds_several(home):
    session = ClaudeSession(home).prompt("go")
    blocks = [{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": f"echo {id}"}} for id in "abc"]
    session.add("assistant", message={"id": "m", "role": "assistant", "content": blocks}).save()
    panel = Panel(Scope())
    pages = [Shown(panel, hit) for hit in Shown(panel, "search?q=ECHO").links("hit")]
    assert [page.having("target")[0]["id"] for page in pages] == ["e2", "e3", "e4"]
    assert all("<mark>echo</mark>" in page.html for page in pages)


def test_gaps_are_shown_with_results_and_without(home):
    session = with_file(ClaudeSession(home))
    session.path.write_bytes(b'{"type":"user","mess\n' + session.path.read_bytes())
    panel = Panel(Scope())
    addresses = ["", "search?q=write", "search?q=absent", "triage", "usage", "doctor", "file?path=/home/dev/shop/a.py"]
    for address in addresses + [f"{name}?ref={session.ref}" for name in OF_A_SESSION]:
        text = Shown(panel, address).text
        assert "could not be read" in text and "Coverage incomplete" in text and f"{session.path}:1" in text, address
    assert "absence is not shown" in Shown(panel, "search?q=absent").text


@pytest.mark.parametrize("address", ["", "search?q=a", "triage", "usage", "files", "doctor"])
def test_an_empty_home_says_where_it_looked(home, address):
    text = Shown(Panel(Scope()), address).text
    assert "No sessions were found" in text and str(home / ".codex") in text


@pytest.mark.parametrize(
    "address",
    [
        "?since=soon",
        "?ending=odd",
        "?harness=odd",
        "?offset=-1",
        "?project=%00",
        "usage?by=odd",
        "usage?measure=odd",
        "usage?sort=odd",
        "activity?kinds=odd",
        "audit?risks=odd",
        "files?undo=1",
        "files?ref=claude-code:shop&undo=1&event=99",
        "search?q=a&where=odd",
        "session?ref=claude-code:shop&n=99",
        "session?ref=claude-code:shop&show=odd",
        "record?ref=claude-code:shop&n=1&at=0",
        "go?ref=claude-code:shop&at=0",
        "file?path=/home/dev/shop/a.py&to=9",
        "file?path=/home/dev/shop/a.py&to=disk",
        "file",
    ],
)
def test_a_bad_address_is_refused(two, address):
    english, chinese = (Shown(Panel(Scope()), address, language) for language in ("en", "zh"))
    assert english.status == 400 and "--" not in english.text
    assert re.search(r'role="alert">[^<]*[一-龥]', chinese.html)


def test_a_diff_and_the_command_that_plans_that_version(home, run, tmp_path):
    with_file(ClaudeSession(home), "it's [id] $(x).py")
    panel = Panel(Scope(homes=(str(home),)))
    page = Shown(panel, Shown(panel, "files").links("title")[0])
    assert "-two" in page.text and "+three" in page.text
    (command,) = (attributes["data-copy"] for _, attributes in page.tags if "data-copy" in attributes)
    report = run("recover_content", *shlex.split(command)[2:], "--json", env={"HOME": str(tmp_path)}).json
    assert [(row["path"], row["version"]) for row in report["results"]] == [("/home/dev/shop/it's [id] $(x).py", 2)]
    assert report["plan"] and not report["blocked"]


def test_every_harness_opens_as_read_session_gives_it(full_home):
    before, panel = tree(full_home), Panel(Scope())
    for ref in {row["harness"]: row["ref"] for row in list_sessions(Scope()).results}.values():
        rows = read_session(Scope(harnesses=(ref.partition(":")[0],)), View(ref)).results
        page = Shown(panel, link("session", ref=ref, settle=1))
        assert sorted(page.events) == [row["n"] for row in rows] or len(rows) > len(page.events) == 100
        record = Shown(panel, page.links("raw")[0])
        assert rows[0]["cite"]["sha256"] in record.text
        if not any(records.WITHHELD[why] in record.text for why in ("keys", "binary")):
            assert " ".join(cited_bytes(rows[0]["cite"]).decode().split()) in record.text, ref
        assert Shown(panel, link("overview", ref=ref), "zh").status == 200
    assert tree(full_home) == before


def test_rows_of_a_table_with_keys_are_cited_but_not_shown(full_home):
    scope = Scope(harnesses=("cursor",))
    panel = Panel(scope)
    rows = [row for found in list_sessions(scope).results for row in read_session(scope, View(found["ref"])).results]
    row = next(row for row in rows if str(row["cite"].get("key")).startswith("composerData:"))
    text = Shown(panel, link("record", ref=row["ref"], n=row["n"])).text
    assert records.WITHHELD["keys"] in text and row["cite"]["sha256"] in text and '"composerId"' not in text


def test_a_version_whose_record_is_in_no_timeline_still_opens_it(full_home):
    panel = Panel(Scope(harnesses=("codex",)))
    cited = [to for file in Shown(panel, "files").links("title") for to in Shown(panel, file).links("cited")]
    pages = [Shown(panel, to) for to in cited]
    assert {page.status for page in pages} == {200}
    assert any("n" not in page.params and "hash checked" in page.text for page in pages)


def test_changed_bytes_are_not_shown_as_the_record(home):
    session = ClaudeSession(home).prompt("first words").save()
    panel = Panel(Scope())
    (raw,) = Shown(panel, link("session", ref=session.ref)).links("raw")
    session.path.write_bytes(session.path.read_bytes().replace(b"first", b"other"))
    text = Shown(panel, raw).text
    assert records.WITHHELD["changed"] in text and "other words" not in text.partition("Raw record of")[2]


def test_usage_that_is_not_recorded_is_not_zero(two):
    text = Shown(Panel(Scope()), "usage?by=project").text
    assert re.search(r"/home/dev/shop 3 ?30 ?15 ?9 ?6 ?60 ?– ?\S+ /home/dev/blog 0 ?(– ?){7}", text)


def test_days_keep_their_distance():
    days = {"2026-03-20": 10, "2026-03-02": None, "2026-03-01": 5, None: 7}
    columns = charts.columns([{"day": day, "cost": cost} for day, cost in days.items()], "day", ["cost"], 10)
    assert [(column.x + column.width / 2, column.segments) for column in columns] == [
        (2.5, [("cost", 0, 50)]),
        (7.5, []),
        (97.5, [("cost", 0, 100)]),
    ]


def test_small_parts():
    assert terms_of('a "b c" "key":1 it\'s "') == ["a", "b c", '"key":1', "it's", '"']
    assert marked("İ a.B axb", ["A.b"]) == [("İ ", False), ("a.B", True), (" axb", False)]
    assert [line[:3] for line in numbered(["@@ -4,2 +7,2 @@", " a", "-b", "+c"])] == [
        ("hunk", None, None),
        ("same", 4, 7),
        ("removed", 5, None),
        ("added", None, 8),
    ]
    asked = [(None, "de,zh-TW;q=0.9,en;q=0.8"), ("en", "zh-CN"), ("../x", "fr")]
    assert [language_of(*pair) for pair in asked] == ["zh", "en", "en"]


def test_every_label_is_in_chinese_with_the_same_values():
    folder = ROOT / "_core" / "render" / "templates"
    source = "".join(path.read_text("utf-8") for path in (folder / "components.html.j2", *folder.glob("panel/*.j2")))
    wanted = {match[2] for match in re.finditer(r"""\bt\((["'])((?:(?!\1).)*)\1[,)]""", source)}
    wanted |= {*ENDINGS, *KINDS, *WHERE, *FORMS, *SHOWS, *HEADINGS.values(), *records.WITHHELD.values(), *labels("en")}
    prefixes = {"statuses": "outcome ", "actions": "action ", "view": "view "}
    wanted |= {prefixes.get(name, "") + value for name, values in _CHOICES.items() for value in values}
    chinese = json.loads((folder / "panel" / "zh.json").read_text("utf-8"))
    assert wanted - chinese.keys() == set()

    def values(text):
        return {name for _, name, _, _ in string.Formatter().parse(text) if name}

    assert [key for key, text in chinese.items() if values(key) != values(text)] == []


def test_every_reworded_sentence_is_one_that_the_code_writes():
    """A sentence that changes at its source would otherwise go back to English, and to naming flags, unnoticed."""
    nodes = (node for path in (ROOT / "_core").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    written = "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    for source, wordings in labels("sentences").items():
        parts = list(string.Formatter().parse(source))
        clauses = (clause for literal, *_ in parts for clause in re.split(r"; | in |request |[:,] ", literal))
        assert [clause for clause in clauses if clause.strip() not in written] == [], source
        example = source.format_map({name: "2 things" for _, name, _, _ in parts if name})
        assert re.search("[一-龥]", reworded("zh", example)) and "--" not in reworded("en", example), source
        assert "en" in wordings or reworded("en", example) == example
    for coverage in ({}, {"looked": "x"}, {"filtered_out": 1}, {"inconclusive": True}):
        assert verdict(Coverage(**coverage)) in labels("sentences")


def test_blame_shows_no_file_that_no_session_recorded(home, tmp_path):
    with_file(ClaudeSession(home, cwd=str(tmp_path)))
    (tmp_path / "private.txt").write_text("never recorded")
    page = Shown(Panel(Scope()), link("file", path=tmp_path / "private.txt", view="blame"))
    assert page.status == 400 and "never recorded" not in page.text


def test_a_large_history_waits_for_a_time_window(two, monkeypatch):
    monkeypatch.setattr("_core.frontends.panel.visit._LARGE", 1)
    panel = Panel(Scope())
    assert "Choose a stretch of time" in Shown(panel, "audit").text
    assert [len(Shown(panel, f"activity?{query}").having("entry")) for query in ("", "since=2026-04", "all=1")] == [
        0,
        2,
        6,
    ]


def test_sub_agents_nest_at_their_calls_or_else_by_time():
    def entry(agent, time, call=None):
        return Entry("tool_call" if call else "assistant", agent, time, "", call, Marks(), 0, 0)

    entries = [entry(None, 1, "c1"), entry(None, 5), entry(None, 9), entry("inner", 3), entry("outer", 2, "c2")]
    entries += [entry("outer", 4), entry("timed", 6), entry("untimed", None), entry("own", None, "c3")]
    agents = {id: Agent(id, call_id=call) for id, call in {"outer": "c1", "inner": "c2", "own": "c3"}.items()}
    assert nested(entries, agents) == [1, 5, 4, 6, 2, 7, 3, 8, 9]


def test_an_agent_is_chosen_by_its_whole_id_or_by_a_start_that_only_it_has(home):
    crowded(home, 12)

    def agents(start):
        return {row["agent"] for row in read_session(Scope(), View("s1", agent=start)).results}

    assert (agents("a1"), agents("a10"), agents("main"), agents("b")) == ({"a1"}, {"a10"}, {None}, set())
    with pytest.raises(Refusal, match="a0, a1, a10"):
        agents("a")
    session = Timed(home, "s1").prompt("go")
    session.spawn("lengthy").reply("ok").save()
    assert agents("len") == {"lengthy"}
