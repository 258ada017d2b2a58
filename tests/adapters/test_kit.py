"""The adapter kit, tried through the example in references/adding-a-harness.md and part by part."""

import re

import pytest

from _core.adapters.kit.context import Context
from _core.adapters.kit.fields import Fields
from _core.adapters.kit.patterns import covering
from _core.adapters.kit.thread import Thread
from _core.adapters.kit.tools import Delete, Patch, Replace, Shell, Write
from _core.containers.reader import Reader
from _core.model.events import Edit, FileOp
from _core.model.evidence import Cite
from _core.model.stores import Harness, Session, Store
from support import ROOT, write_jsonl

HARNESS = Harness("acme", "Acme", "acme:Acme", (), "reported")


@pytest.fixture
def acme():
    example = re.search(r"```python\n(.*?)```", (ROOT / "references/adding-a-harness.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec(example[1], names)
    return names["Acme"]()


def test_the_documented_adapter_reads_a_store(acme, tmp_path):
    records = [
        {"type": "user", "acmeVersion": 1, "source": "keyboard", "content": "hi", "permissions": "ask", "cwd": "/p"},
        {"type": "reply", "calls": [{"id": "c", "tool": "bash", "input": {"command": "ls"}}], "usage": {"in": 3}},
        {"type": "result", "call": "c", "output": "no", "exit": 2, "approved": "user"},
        {"type": "novelty"},
    ]
    write_jsonl(tmp_path / "sessions/p/one.jsonl", records)
    write_jsonl(tmp_path / "sessions/p/one/agents/scout.jsonl", [{"type": "user", "content": "look"}])
    for id in ("one", "swept"):
        write_jsonl(tmp_path / f"sessions/p/{id}/output/1.txt", ["long"])
    assert acme.recognises(str(tmp_path))
    one, swept = acme.sessions(Store(HARNESS, str(tmp_path)), Reader())
    assert [(session.id, session.gone) for session in (one, swept)] == [("one", False), ("swept", True)]
    events = list(acme.events(one, Context()))
    assert [(event.kind, event.agent) for event in events] == [
        ("prompt", None), ("tool_call", None), ("usage", None), ("tool_result", None), ("unknown", None),
        ("task", "scout"), ("spill", None),
    ]  # fmt: skip
    call, result = events[1].call, events[3]
    assert (call.action, call.permission_mode, call.approval[:2]) == ("shell", "ask", (True, "person"))
    assert (result.tool, result.status, result.exit_code) == ("bash", "error", 2)
    assert "spill" not in [event.kind for event in acme.events(one, Context(depth="outline"))]


def test_an_approval_may_come_first_and_waits_only_until_the_result():
    thread = Thread(Session(Store(HARNESS, "/"), "s", "/s"), Context())
    thread.cite = Cite("/s", 1, 0, b"")
    thread.approval("early", allowed=True, by="rule")
    early, waiting = (thread.call(id, "mcp__wiki__find", {}).call for id in ("early", "waiting"))
    thread.approval("waiting", allowed=None, by=None)
    assert (early.action, early.approval.by, waiting.approval.allowed) == ("mcp", "rule", None)
    thread.result("waiting", "ok")
    assert waiting.approval is None


@pytest.mark.parametrize(
    ("tool", "arguments", "action", "files"),
    [
        (Shell(), {"command": ["echo", "a b"]}, "shell", [FileOp("shell", "/p", "echo 'a b'")]),
        (Write("file|path"), {"path": "f", "content": ""}, "write", [FileOp("write", "f", "")]),
        (Write("path"), {"path": "f"}, "write", [FileOp("edit", "f")]),
        (Replace("p", "a", "b"), {"p": "f", "a": "1", "b": ""}, "write", [FileOp("edit", "f", edits=(Edit("1", ""),))]),
        (Replace("p", "a", "b"), {"p": "f", "edits": [{"a": "1", "b": "2"}, {}]}, "write", [FileOp("edit", "f")]),
        (Delete("paths"), {"paths": ["f", 7]}, "delete", [FileOp("delete", "f")]),
        (Patch("text"), {"text": "*** Delete File: f\n"}, "delete", [FileOp("delete", "f")]),
    ],
)
def test_tools(tool, arguments, action, files):
    use = tool(Fields(arguments), "/p")
    assert (use.action, list(use.files)) == (action, files)


def test_fields_give_only_the_type_that_they_name():
    r = Fields(a={"n": 2.0, "s": "", "list": [1, {"x": 1}]}, b=True)
    assert (r.integer("a.n"), r.integer("b"), r.name("a.s"), r.string("b.deeper")) == (2, None, None, "")
    assert (r.each("a.list"), r.at("a.list"), r.flag("a")) == ([{"x": 1}], {}, False)


@pytest.mark.parametrize(
    ("pattern", "path", "want"),
    [
        ("cache", "cache/a/b", True),
        ("cache", "cached", False),
        ("*.json", "a/b.json", False),
        ("**/*.{lock,pid}", "a/b/c.pid", True),
    ],
)
def test_patterns(pattern, path, want):
    assert covering([pattern])(path) is want
