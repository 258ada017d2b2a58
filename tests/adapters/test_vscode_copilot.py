"""VS Code's chat sessions, in both forms."""

import json

import pytest

from cursor_store import database
from support import decisions, ending, of, prompts, read, write_jsonl

LOGGED = "vscode-copilot:6b1f7c52-3d0e-4a19-9c11-0a5e7d2b8f01"
T = 1772438700000


def request(text, *response, **more):
    done = {"value": 1, "completedAt": T + 9000}
    base = {"requestId": text, "timestamp": T + 5000, "message": {"text": text}, "modelState": done}
    return base | {"response": list(response)} | more


def terminal(id, command, confirmed, **details):
    data = {"kind": "terminal", "commandLine": {"original": command}, **details}
    call = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": id}
    return call | {"isConfirmed": confirmed, "toolSpecificData": data}


def chat(home, *requests, changes=(), folder="file:///work", **state):
    storage = home / ".vscode-server/data/User/workspaceStorage/a"
    first = {"kind": 0, "v": {"creationDate": T, "requests": list(requests), **state}}
    write_jsonl(storage / "chatSessions/one.jsonl", [first, *changes])
    (storage / "workspace.json").write_text(json.dumps({"folder": folder}))
    return read("vscode-copilot:one")


def test_a_log_gives_each_thing_once_and_cites_the_change_that_brought_it(full_home):
    events, _ = read(LOGGED)
    said = [(e.text, e.cite.line, e.marks.abandoned) for e in events if e.kind == "assistant"]
    assert said == [
        ("Writing the table.", 6, False), ("The table is in place.", 6, False),
        ("Air mail would double the price.", 9, True),
    ]  # fmt: skip
    assert decisions(events) == [
        ("ok", None, None), ("error", 2, (True, "person")), ("ok", None, None), ("ok", 0, (True, "mode")),
    ]  # fmt: skip
    assert of(events, "task", "text", "agent") == [("Find where stamps are priced.", "call_3")]
    assert of(events, "turn_end", "status", "agent")[0] == ("done", "call_3")


@pytest.mark.parametrize(
    ("state", "confirmed", "decision", "end"),
    [
        (1, {"type": 5}, ("rejected", None, (False, "person")), "done"),
        (1, {"type": 0}, ("error", None, (False, None)), "done"),
        (2, {"type": 0}, ("interrupted", None, None), "interrupted"),
        (4, None, (None, None, (None, None)), "awaiting_user"),
        (0, {"type": 3}, (None, None, (True, "rule")), "stuck_on_tool"),
        (1, True, (None, None, None), "done"),
    ],
)
def test_a_call_that_only_the_editor_recorded(home, state, confirmed, decision, end):
    events, _ = chat(home, request("clean up", terminal("c", "rm -r out", confirmed), modelState={"value": state}))
    assert (decisions(events), ending(events)) == ([decision], end)
    assert [event.call.targets for event in events if event.call] == [("rm -r out",)]


def test_a_command_is_given_as_the_person_changed_it_and_a_failed_edit_is_no_change(home):
    shown = terminal("other-id", "rm -r out", {"type": 4}, terminalCommandState={"exitCode": 0})
    shown["toolSpecificData"]["commandLine"]["userEdited"] = "rm -r out/tmp"
    calls = [
        {"id": "a", "name": "run_in_terminal", "arguments": '{"command": "rm -r out"}'},
        {"id": "b", "name": "replace_string_in_file", "arguments": '{"filePath": "/work/x"}'},
    ]
    results = {id: {"content": [{"value": text}]} for id, text in (("a", "gone"), ("b", "String replacement failed"))}
    result = {"metadata": {"toolCallRounds": [{"toolCalls": calls}], "toolCallResults": results}}
    events, _ = chat(home, request("clean up", shown, result=result))
    assert [event.call.targets for event in events if event.call] == [("rm -r out/tmp",), ("/work/x",)]
    assert decisions(events) == [("ok", 0, (True, "person")), ("error", None, None)]


def test_who_wrote_what(home):
    answers = {"kind": "questionCarousel", "data": {"a": {"selectedValue": "Blue"}, "b": {"freeformValue": "by May"}}}
    events, _ = chat(
        home,
        request("copied", timestamp=T, modelState={"value": 1, "completedAt": T}),
        request("paint it", answers),
        request('@agent Continue: "Continue to iterate?"', confirmation="Continue"),
        request("The command has finished", isSystemInitiated=True),
        request("/compact", answers, modeInfo={"permissionLevel": "autopilot"}),
        pendingRequests=[{"request": request("and then test")}],
    )
    assert prompts(events) == [
        ("prompt", "copied"), ("prompt", "paint it"), ("choice", "Blue"), ("answer", "by May"),
        ("choice", '@agent Continue: "Continue to iterate?"'), ("command", "/compact"), ("queued", "and then test"),
    ]  # fmt: skip
    assert [event.text for event in events if event.kind == "prompt" and event.marks.inherited] == ["copied"]


def test_a_change_that_does_not_fit_is_a_gap_and_the_rest_is_read(home):
    changes = [{"kind": 1, "k": ["requests", 7, "result"], "v": {}}, {"kind": 1, "k": ["customTitle"], "v": "Paint"}]
    _, reading = chat(home, request("paint it"), changes=changes, folder="vscode-remote://ssh-remote%2Bbox/srv/a%20b")
    assert [(problem.code, problem.line) for problem in reading.problems] == [("damaged", 2)]
    assert (reading.facts.title, reading.facts.cwd) == ("Paint", "/srv/a b")


def test_text_in_a_chat_from_before_the_files_is_not_called_absent(home, run):
    chat(home, request("go"))
    rows = [("interactive.sessions", [{"requests": [request("the quince")]}]), ("secret://x", "medlar")]
    database(home / ".vscode-server/data/User/workspaceStorage/a/state.vscdb", ItemTable=["key, value", *rows])
    assert [run("analyze", "search", word).code for word in ("quince", "medlar")] == [3, 1]
