"""The MCP server, through the SDK's own client over stdio."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from _core.frontends.mcp import calls, tools
from _core.model.scope import Scope
from _core.questions import registry
from _core.questions.fields import fields
from claude_store import ClaudeSession
from recovery_support import FileSession
from secret_samples import GITHUB
from support import FIXTURE_HOME, ROOT, cited_bytes, run_script, tree, write_jsonl

SCRIPT = str(ROOT / "scripts" / "serve_mcp.py")
LONG = "".join(f'line {number} "数据"\n' for number in range(900))


class Connection:
    def __init__(self, portal, client):
        self.portal, self.client, self.answers = portal, client, {}

    def raw(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def __call__(self, tool, **arguments):
        key = json.dumps([tool, arguments], sort_keys=True)
        if key not in self.answers:
            result = self.raw(tool, **arguments)
            assert not result.is_error, result.content[0].text
            assert json.loads(result.content[0].text) == result.structured_content
            assert len(result.content[0].text) <= arguments.get("max_chars", 24_000)
            self.answers[key] = result.structured_content
        return self.answers[key]

    def error(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error
        return result.content[0].text


@contextlib.contextmanager
def connect(home, *flags, **variables):
    env = {"HOME": str(home), "USERPROFILE": str(home), "XDG_CACHE_HOME": str(home.parent / "cache"), "TZ": "UTC"}
    server = StdioServerParameters(command=sys.executable, args=[SCRIPT, *flags], env=env | variables, cwd=home)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Connection(portal, client)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Claude Code sessions made for these tests, and Codex's fixtures, one of which is archived."""
    home = tmp_path_factory.mktemp("mcp") / "home"
    shutil.copytree(FIXTURE_HOME / ".codex", home / ".codex")
    shop = FileSession(home, id="shop").write("a.txt", "one\n").write("a.txt", "two\n")
    shop.read("part.txt", "some\n", whole=False).call("Task", {"prompt": "count the zebras"}).result("ten")
    shop.prompt(f"Fix the Cart with {GITHUB}, " + "and so on " * 200).reply("the cart has a wombat").save()
    agent = ClaudeSession(home, "shop").prompt("count the zebras", isSidechain=True, agentId="a1")
    write_jsonl(shop.path.with_suffix("") / "subagents" / "agent-a1.jsonl", agent.records)
    mail = FileSession(home, id="mail", cwd="/home/dev/mail", start="2026-03-05T09:00:00").write(f"{GITHUB}.txt", "x")
    mail.raw(type="custom-title", customTitle=f"mail the cart {GITHUB}").raw(type=GITHUB).prompt("odd \ud800 one")
    mail.save()
    risky = FileSession(home, id="risky", cwd="/home/dev/risky", start="2026-01-01T09:00:00")
    risky.shell("sudo make install").shell("git push --force").write("long.txt", "1\n2\n").shell(
        "pytest -q -k odd"
    ).save()
    long = ClaudeSession(home, "long", "/home/dev/long", start="2026-02-01T09:00:00")
    long.prompt(LONG).reply("a" * 60 + "!").save()
    return home


@pytest.fixture(scope="module")
def call(stores):
    before = tree(stores)
    with connect(stores, CLAUDE_CODE_SESSION_ID="shop") as connection:
        yield connection
    assert tree(stores) == before


def refs(answer):
    return {row["ref"].removeprefix("claude-code:") for row in answer["results"]}


def test_tools_are_typed_and_read_only(call):
    listed = call.portal.call(call.client.list_tools).tools
    assert [tool.name for tool in listed] == list(registry.MODULES)
    for tool in listed:
        assert tool.description and tool.annotations.read_only_hint and not tool.annotations.open_world_hint
        assert all(field["type"] and field["description"] for field in tool.input_schema["properties"].values())


# For each tool: arguments to start from, and for each further argument a value that must change the answer.
# A tuple is (arguments to add to both calls, the value).
ALL = {"limit": 1, "offset": 1, "max_chars": 4000}
SCOPED = ALL | {
    "harness": ["codex"], "cwd": "/home/dev/shop", "since": "2026-03-04", "until": "2026-03-02", "archived": False,
    "exclude_sessions": ["mail"], "redact": True, "project": "mail",
}  # fmt: skip
SELECTING = SCOPED | {"refs": ["mail"]}
MINE = {"harness": ["claude-code"]}
EFFECTS = {
    "list_harnesses": ({}, ALL | {"harness": ["codex"]}),
    "list_sessions": ({}, SCOPED),
    "find_sessions": (
        {"words": "", "around": "2026-03-05", "limit": 20, "max_chars": 200_000},
        SCOPED | {
            "words": "cart", "deep": ({"words": "odd"}, True), "around": "2026-03-01",
            "project": ({"words": ""}, "/home/dev/shop"),
        },
    ),
    "search": (
        {"terms": ["the"], "limit": 200, "max_chars": 200_000},
        SELECTING | {
            "terms": ["cart"], "any": ({"terms": ["wombat", "odd"]}, True), "regex": ({"terms": ["w.mbat"]}, True),
            "case_sensitive": ({"terms": ["Cart"]}, True), "where": ["prompt"], "context": 3, "timeout": 1e-9,
            "agent_prompts": ({"terms": ["zebras"]}, True),
        },
    ),
    "read_session": (
        {"ref": "shop"},
        ALL | {
            "ref": "mail", "kinds": ["prompt"], "tools": ["Write"], "agent": "a1", "since": "2026-03-01T09:00:05",
            "until": "2026-03-01T09:00:05", "around": "2", "context": ({"around": "2"}, 1), "event": 2, "last": 1,
            "width": 9, "text_offset": 4, "redact": True,
        },
    ),
    "extract_prompts": (
        {"limit": 200, "max_chars": 200_000},
        SELECTING | {"kinds": ["queued"], "order": "newest", "count": 2, "group_by": "day", "text_offset": 4},
    ),
    "handoff": (
        {"ref": "shop"},
        ALL | {
            "ref": "mail", "budget": 300, "redact": True, "harness": ({"ref": None}, ["claude-code"]),
            "cwd": ({"ref": None}, "/home/dev/shop"), "until": ({"ref": None}, "2026-03-02"),
            "since": ({"ref": None, **MINE}, "2026-04-01"), "exclude_sessions": ({"ref": None, **MINE}, ["mail"]),
            "archived": ({"ref": None, "until": "2026-12-25T09:10:12Z"}, False),
        },
    ),
    "triage": ({"max_chars": 200_000}, SELECTING | {"endings": ["done"]}),
    "usage": ({}, SELECTING | {"by": "day", "prices": "prices.json", "max_chars": ({"limit": 200}, 4000)}),
    "recovery_report": (
        {},
        SELECTING | {
            "paths": ["a.txt"], "at": "2026-03-01T09:00:03", "version": 1, "all_versions": True, "partial": True,
            "before": "shop", "event": ({"before": "shop"}, 4),
            "out": "/home/dev/recovered", "archived": ({"refs": ["01a2ac76-f3e4"]}, False),
        },
    ),
    "doctor": ({}, SCOPED),
    "tools": (
        {"harness": ["claude-code"]},
        {"refs": ["mail"], "tools": ["Write"], "categories": ["hook"], "statuses": ["error"]}
        | {"contains": "two", "width": 3, "actions": ["read"]},
    ),
    "timeline": (
        {"refs": ["shop"]},
        {"refs": ["mail"], "kinds": ["prompt"], "actions": ["read"], "statuses": ["error"], "paths": ["a.txt"]}
        | {"order": "newest", "width": 5},
    ),
    "audit": (
        {"refs": ["risky"]},
        {"refs": ["mail"], "risks": ["publish"], "severity": "high", "statuses": ["error"], "width": 9},
    ),
    "blame": ({"file": "/home/dev/shop/a.txt"}, {"file": "part.txt", "lines": ({"file": "long.txt"}, "2")}),
    "last_tests": ({"refs": ["risky"]}, {"refs": ["mail"], "width": 3}),
    "secrets": ({}, {"refs": ["mail"], "kinds": ["password"], "secret": 1}),
    "resume_command": ({"ref": "shop"}, {"ref": "mail"}),
}  # fmt: skip


def substance(answer):
    """What an argument must change. An echo of it, in the filters or the notes, does not count."""
    sessions = answer["coverage"]["sessions"]
    return answer["results"], answer["total"], answer.get("plan"), sessions


@pytest.mark.parametrize("tool", EFFECTS)
def test_every_argument_takes_effect(stores, monkeypatch, tmp_path, tool):
    monkeypatch.setenv("HOME", str(stores))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices.json").write_text('{"*": {"input": 1234, "output": 1}}')
    start, effects = EFFECTS[tool]
    assert {field.name for field in fields(registry.load(tool).request, "mcp")} <= effects.keys()

    def answer(arguments):
        return substance(calls._outcome(tools.call(tool, arguments, Scope(redact=False), 120)))

    def is_idle(name):
        also, value = effects[name] if isinstance(effects[name], tuple) else ({}, effects[name])
        return answer(start | also) == answer(start | also | {name: value})

    assert list(filter(is_idle, effects)) == []


def test_calls_that_overlap_do_not_disturb_each_other(call):
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda word: call("search", terms=[word]), ["wombat", "odd ", "wombat", "no such words"])
    assert [refs(answer) for answer in answers] == [{"shop"}, {"mail"}, {"shop"}, set()]


def test_only_the_servers_flag_turns_masking_off(call, stores):
    asked = {"refs": ["shop"], "redact": False}
    masked = call("extract_prompts", **asked)
    assert GITHUB not in json.dumps(masked) and "--no-redact" in masked["coverage"]["notes"][-1]
    with connect(stores, "--no-redact") as unmasked:
        assert GITHUB in json.dumps(unmasked("extract_prompts", **asked))


def test_a_file_to_verify_must_lie_within_the_bounds(stores, tmp_path):
    saved = stores / ".." / "saved.json"
    saved.write_text(run_script("extract_prompts", "shop", "--json", "--home", stores).out)
    inside = shutil.copy(saved, tmp_path)
    with connect(stores, "--home", str(stores), "--home", str(ClaudeSession(tmp_path).save().root.parent)) as call:
        assert call("verify", file=str(inside))["passed"]
        assert "outside the folders" in call.error("verify", file=str(saved))
        assert "no standard input" in call.error("verify", file="-")


def test_the_answer_is_the_scripts(call, stores):
    answer = call("search", terms=["wombat"])
    script = run_script("analyze", "search", "wombat", "--json", "--home", stores).json
    assert (answer["outcome"], answer["results"], answer["coverage"]) == (
        "found",
        script["results"],
        script["coverage"],
    )
    assert b"wombat" in cited_bytes(answer["results"][0]["cite"])


def test_a_miss_is_told_from_an_empty_scope(call):
    assert call("search", terms=["no such words"])["outcome"] == "not_found"
    assert call("search", terms=["wombat"], cwd="/nowhere")["outcome"] == "absence_not_shown"


def test_the_session_named_in_the_environment_is_not_left_out(call):
    assert refs(call("search", terms=["wombat"])) == refs(call("find_sessions", words="wombat", deep=True)) == {"shop"}


def test_an_excluded_session_may_be_of_another_harness(call):
    assert call("list_sessions", harness=["codex"], exclude_sessions=["shop"])["total"]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("read_session", {"ref": "nope"}, "no session in scope matches 'nope'"),
        ("read_session", {"ref": "shop", "last": 1, "event": 1}, "only one of"),
        ("search", {"terms": ["("], "regex": True}, "regular expression"),
        ("search", {"terms": "cart"}, "terms takes a list"),
        ("search", {}, "search needs terms"),
        ("list_sessions", {"since": "soon"}, "soon"),
        ("list_sessions", {"limit": 0}, "limit cannot be 0; give 1 to 200"),
        ("list_sessions", {"home": "/"}, "there is no argument 'home'"),
        ("usage", {"by": "moon"}, "choose from: session"),
        ("write", {}, "there is no tool"),
    ],
)
def test_a_refusal_is_a_tool_error(call, tool, arguments, message):
    assert message in call.error(tool, **arguments)


def test_a_lone_surrogate_is_spelled_out(call):
    assert call("extract_prompts", refs=["mail"])["results"][-1]["text"] == "odd \\ud800 one"


def test_pages_cut_by_size_hold_every_result_once(call):
    rows, offset = [], 0
    while offset is not None:
        answer = call("list_sessions", max_chars=6000, offset=offset)
        rows, offset = rows + answer["results"], answer["next_offset"]
        assert (answer["more"] or "") == (
            f"repeat the call with offset={offset} for the next results" if offset else ""
        )
    assert answer["offset"] and rows == call("list_sessions")["results"]


@pytest.mark.parametrize(
    ("tool", "arguments"), [("extract_prompts", {"refs": ["long"]}), ("read_session", {"ref": "long", "event": 1})]
)
def test_a_long_text_is_read_in_parts(call, tool, arguments):
    parts, at = [], 0
    while at is not None:
        answer = call(tool, **arguments, max_chars=9000, text_offset=at)
        parts.append(answer["results"][0]["text"])
        at = answer["results"][0].get("next_text_offset")
        assert not at or f"text_offset={at}" in answer["more"]
    assert len(parts) > 1 and "".join(parts) == LONG


def test_a_large_briefing_is_shortened_and_says_so(home):
    session = FileSession(home)
    for number in range(40):
        session.write(f"file{number}.txt", "x")
    session.save()
    with connect(home) as call:
        answer = call("read_session", ref="s1", max_chars=8000)
    assert "briefing.files" in answer["shortened"] and "max_chars" in answer["more"] and answer["results"]
    assert answer["briefing"]["files"][-1]["path"].endswith("file39.txt")


def test_a_runaway_regex_ends_and_the_server_goes_on(call):
    result = call.raw("search", terms=["(a+)+$"], regex=True, refs=["long"], timeout=0.5)
    assert result.is_error if sys.platform == "win32" else result.structured_content["outcome"] == "absence_not_shown"
    assert not call.raw("list_sessions").is_error


def test_the_servers_timeout_bounds_a_call(stores):
    with connect(stores, "--timeout", "0.5") as call:
        result = call.raw("search", terms=["(a+)+$"], regex=True, refs=["long"], timeout=9999)
    assert "--timeout" in result.content[0].text


def test_start_up_flags_bound_every_call(stores, home):
    ClaudeSession(home, "elsewhere").prompt("wombat").save()
    with connect(home, "--home", str(stores), "--harness", "claude-code") as call:
        assert refs(call("list_sessions")) == {"shop", "mail", "long", "risky"}
        assert "started without codex" in call.error("list_sessions", harness=["codex"])
        assert "no session in scope" in call.error("read_session", ref="01a2ac77")
        assert call("find_sessions", words="invoice numbers gapless")["results"] == []
        assert GITHUB not in call.error("read_session", ref=GITHUB)
        assert "outside the folders" in call.error("blame", **EFFECTS["blame"][0])
        for tool, (arguments, _) in (item for item in EFFECTS.items() if item[0] != "blame"):
            shown = call(tool, **arguments, redact=False)
            assert GITHUB[4:] not in json.dumps(shown) and "codex" not in json.dumps(shown)


def test_start_up_filters_hold_for_a_named_session_too(stores):
    with connect(stores, "--cwd", "/home/dev/shop", "--since", "2026-02-15") as call:
        assert refs(call("list_sessions", since="2020-01-01")) == {"shop"}
        assert "started for /home/dev/shop" in call.error("list_sessions", cwd="/home/dev")
        assert "outside the scope" in call.error("read_session", ref="mail")
        assert "outside the scope" in call.error("handoff", ref="long")
        assert call("extract_prompts", refs=["mail"])["results"] == []


def test_a_store_large_enough_for_workers(home):
    for id in ("one", "two"):
        session = ClaudeSession(home, id).prompt("find the needle")
        for _ in range(9):
            session.call("Bash", {"command": "cat"}).result("filler " * 150_000)
        session.save()
    with connect(home) as call:
        assert refs(call("search", terms=["needle"])) == {"one", "two"}


def test_wrong_flags_stop_the_server_at_once(run, home):
    result = run("serve_mcp", "--home", home / "missing", stdin=subprocess.DEVNULL)
    assert (result.code, result.out) == (2, "") and "does not exist" in result.err


def test_without_the_sdk():
    bare = {"capture_output": True, "text": True, "env": dict(os.environ), "stdin": subprocess.DEVNULL}
    helped, refused = (subprocess.run([sys.executable, "-S", SCRIPT, *flags], **bare) for flags in (["--help"], []))
    assert helped.returncode == 0 and "--redact" in helped.stdout
    assert (refused.returncode, refused.stdout) == (2, "") and "pip install mcp" in refused.stderr


def test_a_path_does_not_reach_outside_the_servers_stores(stores, home):
    outside = ClaudeSession(home, "outside").prompt("private").save()
    with connect(stores) as call:
        assert "no session in scope" in call.error("read_session", ref=str(outside.path))
        assert "no session in scope" in call.error("extract_prompts", refs=[str(outside.path)])


def test_an_exclusion_that_matches_nothing_is_only_noted(call):
    answer = call("list_sessions", harness=["codex"], exclude_sessions=["swept-since"])
    assert answer["total"] and "swept-since matches no session" in answer["coverage"]["notes"][0]
