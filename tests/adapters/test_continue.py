"""Continue: prompts that only the input log still has, forks, and the editors' items."""

import json

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from support import decisions, ending, of, prompts, read


def item(role, content, **rest):
    return {"message": {"role": role, "content": content}, "contextItems": [], **rest}


def save(home, name, value):
    path = home / ".continue" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def session(home, id, *history, folder="/srv"):
    save(home, f"sessions/{id}.json", {"sessionId": id, "workspaceDirectory": folder, "history": history})


def test_a_compacted_session_gets_back_only_the_logged_prompts_that_can_be_its_own(home):
    session(home, "earlier", item("user", "typed in another window"))
    session(home, "s", item("assistant", "Summary", conversationSummary="Summary"), item("user", "continue"))
    save(home, "sessions/sessions.json", [{"sessionId": "s", "dateCreated": "1700000100000"}])
    typed = {"from a deleted session": 0, "first": 100, "typed in another window": 110, "/compact": 120}
    log = [{"text": text, "timestamp": 1700000000000 + 1000 * second} for text, second in typed.items()]
    save(home, "input_history.json", log[::-1])
    events = read("continue:s")[0]
    assert (prompts(events), of(events, "injected")) == ([("prompt", "first")], ["continue"])
    assert prompts(read("continue:prompt-history")[0]) == [("prompt", "from a deleted session")]


def test_a_recorded_fork_names_its_parent(full_home):
    rows = [row for row in list_sessions(Scope(harnesses=("continue",))).results if row["title"] == "Receipt format"]
    facts = {row["id"]: read(row["ref"])[1].facts.forked_from for row in rows}
    (parent,) = (id for id, source in facts.items() if source is None)
    assert set(facts.values()) == {None, parent}


def test_an_editors_calls(home):
    def called(id, progress, **output):
        function = {"name": "run_terminal_command", "arguments": '{"command": "make"}'}
        state = {"toolCallId": id, "toolCall": {"function": function}, "status": progress, "output": [output]}
        return item("assistant", "", toolCallStates=[state])

    failed = called("a", "done", content="No rule", status="Command failed with exit code 2")
    copy = {"message": {"role": "tool", "content": "No rule", "toolCallId": "a"}}
    session(home, "s", item("user", "Build"), failed, copy, called("b", "generated"), folder="file:///c%3A/my%20shop")
    events, reading = read("continue:s")
    assert decisions(events) == [("error", 2, None), (None, None, (None, None))]
    assert (of(events, "tool_result"), ending(events), reading.facts.cwd) == (
        ["No rule"],
        "awaiting_user",
        "c:/my shop",
    )
