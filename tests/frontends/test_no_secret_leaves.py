"""Keys are planted in every kind of event, and no default output of any script, MCP tool or panel page shows one.

The tests go by the lists of scripts, tools and pages, so a new one is tried without being named here.
"""

import html
import json
import shlex
from typing import get_args

import pytest

from _core.frontends.mcp import calls
from _core.frontends.panel.app import PAGES, Panel
from _core.model.events import Kind
from _core.model.scope import EVERYTHING, Scope
from _core.questions import registry
from _core.questions.fields import fields
from _core.questions.read_session import View, read_session
from claude_store import ClaudeSession
from recovery_support import FileSession
from secret_samples import ANTHROPIC, GITHUB, HEX, KEY_LINES, PASSWORD, PEM, noise
from support import ROOT, read, write_jsonl

BARE = noise(33, HEX)
"""Only a sub-agent's tool output says what it is."""
SECRETS = (ANTHROPIC[13:], GITHUB[4:], PASSWORD, "letmein", BARE, *KEY_LINES[:-1])
LEAKY = (
    f"deploy {BARE}\n  password: letmein\n  url: pg://app:{PASSWORD}@db\n密钥{GITHUB}和 {ANTHROPIC}\n{PEM}\n{BARE} now"
)
WITHOUT_TEXT = {"compaction", "rewind", "interrupt", "turn_end", "usage", "file", "builtin", "metadata"}
REF, FILE = "claude-code:s1", "/home/dev/shop/a.env"

COMMANDS = {
    "analyze": ["search deploy --context 20", "search now", "tools", "usage", "secrets", "secrets --secret 1"],
    "blame": [FILE],
    "bundle": ["saved.json --out OUT"],
    "doctor": ["", "--fingerprint"],
    "export_session": [f"{REF} --out OUT/session"],
    "extract_prompts": ["", "--out OUT/prompts"],
    "find_session": ["deploy", "now --deep"],
    "history_index": ["build", "recall deploy"],
    "list_history": [""],
    "preserve": ["archive"],
    "read_session": [REF, f"{REF} --width 25"],
    "recover_content": ["report", "diff --path a.env"],
    "verify": ["saved.json"],
    "visualize": [f"{REF} --mermaid", f"{REF} --out OUT/map.html"],
}
"""Any other script is given the session's ref. What lands in OUT is checked too."""
READS_NO_SESSION = ("install_skill", "serve_mcp", "serve_panel")
SCRIPTS = sorted(path.stem for path in (ROOT / "scripts").glob("[!_]*.py") if path.stem not in READS_NO_SESSION)
REQUIRED = {"ref": REF, "terms": "deploy", "words": "deploy", "file": "saved.json", "path": FILE}
"""By the name of a request's field."""


def leaks(text):
    return [secret for secret in SECRETS if any(secret[at : at + 7] in text for at in range(len(secret) - 6))]


@pytest.fixture(autouse=True)
def planted(home, tmp_path, monkeypatch):
    session = FileSession(home)
    session.records.clear()
    session.parent = None
    session.prompt(LEAKY).write("a.env", "A=1\n").write("a.env", LEAKY).shell(
        f"rm -rf ~ a.env # {LEAKY}", content=LEAKY
    )
    session.raw(type=GITHUB, text=LEAKY).raw(type="custom-title", customTitle=LEAKY, sessionId=session.id)
    session.call("TodoWrite", {"todos": [{"content": LEAKY, "status": "pending"}]}).result()
    session.prompt(LEAKY, isMeta=True).prompt(LEAKY, isCompactSummary=True)
    session.add("attachment", attachment={"type": "file", "content": {"file": {"content": LEAKY}}})
    session.raw(type="attachment", attachment={"type": "hook_success", "hookName": "Stop", "content": LEAKY})
    session.raw(type="system", subtype="informational", content=LEAKY).reply(LEAKY, isApiErrorMessage=True)
    session.reply("thought").records[-1]["message"]["content"] = [{"type": "thinking", "thinking": LEAKY}]
    session.prompt(LEAKY).reply(LEAKY).call("Bash", {"command": LEAKY}).save()
    session.path.write_bytes(json.dumps({"cut": LEAKY}).encode()[:-1] + b"\n" + session.path.read_bytes())
    agent = ClaudeSession(home, session.id).prompt(LEAKY).call("Bash", {"command": "env"}).result(f"API_KEY={BARE}")
    side = session.path.with_suffix("")
    write_jsonl(side / "subagents/agent-a1.jsonl", [r | {"isSidechain": True, "agentId": "a1"} for r in agent.records])
    for path in (side / "tool-results/toolu_1.txt", session.root / "file-history" / session.id / "0123@v1"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(LEAKY, "utf-8")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "saved.json").write_text(json.dumps(read_session(Scope(redact=False), View(REF, width=0)).as_json()))


def test_the_keys_are_in_every_kind_of_event_and_show_when_asked_for(run):
    assert {event.kind for event in read(REF)[0] if BARE in event.text} == set(get_args(Kind)) - WITHOUT_TEXT
    assert leaks(run("extract_prompts", "--no-redact").out) == list(SECRETS)


@pytest.mark.parametrize("form", [(), ("--json",)], ids=["text", "json"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_no_script_shows_one(run, tmp_path, script, form):
    for command in COMMANDS.get(script, [REF]):
        result = run(script, *shlex.split(command), *form)
        assert result.code != 2, f"give {script} its arguments in COMMANDS: {result.err}"
        assert not leaks(result.out + result.err), command
    for path in filter(lambda path: path.is_file(), (tmp_path / "OUT").rglob("*")):
        assert not leaks(html.unescape(path.read_text("utf-8"))), path


@pytest.mark.parametrize("tool", registry.MODULES)
def test_no_mcp_tool_shows_one_even_when_the_call_asks(tool):
    request = registry.load(tool).request
    needed = [field for field in fields(request) if field.required or field.name in ("terms", "words")]
    given = {field.name: [REQUIRED[field.name]] if field.many else REQUIRED[field.name] for field in needed}
    outcome = calls._outcome(
        calls.Call(tool, request(**given), EVERYTHING, Scope(), Scope(redact=False), 50_000, None, 60)
    )
    assert isinstance(outcome, dict), outcome
    assert not leaks(json.dumps(outcome))


@pytest.mark.parametrize("page", PAGES)
def test_no_panel_page_shows_one_even_when_the_address_asks(page):
    panel = Panel(Scope())
    cite = read_session(Scope(), View(REF, kinds=["prompt"])).results[0]
    common = {"ref": REF, "redact": "0", "n": str(cite["n"]), "path": FILE}
    for params in (common, common | {"q": "deploy"}):
        reply = panel.reply(page, params)
        assert reply.status < 400 and not leaks(html.unescape(reply.body) + (reply.location or ""))
