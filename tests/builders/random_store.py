"""Seeded Claude Code sessions, made of the records that shortcuts could get wrong."""

from claude_store import ClaudeSession
from support import write_jsonl

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nnot so"
QUESTION = {"questions": [{"question": "Which?", "options": []}], "answers": {"Which?": "the needle one"}}
DECOY = {"uuid": "x", "timestamp": "2031-01-01T00:00:00.000Z"}
FILE = {"file_path": "/home/dev/a.py", "content": "needle"}
EDIT = {"file_path": "/home/dev/a.py", "old_string": "a", "new_string": "b"}
TWINS = (FILE, {"originalFile": "a needle"}, {"needleCount": 1}, {"stdout": "\needle"})
KEY = "7c41e9a05bd2836f" + "19ce04b7a6d3f582"
PROJECTS = ("/home/dev/shop", "/home/dev/shop/api", "/home/dev/blog")


def go_on(s, rng, most=25):
    steps = [
        lambda: s.prompt(rng.choice(["next", "a needle", "<b>", "Caveat emptor", f"try {KEY}"])),
        lambda: s.reply(rng.choice(["fine", 'a needle, "type":"text"'])),
        lambda: s.call("Bash", {"command": "ls"}).result(rng.choice(["out", "needle"]), toolUseResult={"of": DECOY}),
        lambda: s.call("Bash", {"command": "env"}).result(f"METRICS_API_KEY={KEY}"),
        lambda: s.call("Mcp", DECOY).result([{"type": "text", "text": "blocks"}]),
        lambda: s.call("Edit", {}).result(REFUSAL, error=True),
        lambda: s.call("AskUserQuestion", {}).result("answered", toolUseResult=QUESTION),
        lambda: s.call("Bash", {}).prompt(
            [{"tool_use_id": s.last_call, "type": "tool_result"}, {"type": "text", "text": "and"}]
        ),
        lambda: s.call("Bash", {}),
        lambda: s.result("a late NEEDLE"),
        lambda: s.say({"type": "thinking", "thinking": rng.choice(["hm", "a needle?"]), "signature": "needle"}),
        lambda: s.say({"type": "text", "text": "needle next"}, stop="tool_use"),
        lambda: s.call("Write", FILE).result("made", toolUseResult=rng.choice(TWINS)),
        lambda: s.call("Edit", EDIT).result(rng.choice(["done", "needle"]), toolUseResult=rng.choice(TWINS)),
        lambda: s.records.append(rng.choice(s.records)),
        lambda: s.say({"type": "text", "text": "so"}, output=rng.randrange(99), requestId="r"),
        lambda: s.say({"type": "tool_use", "input": {"a": 1, "usage": {"output_tokens": 7}}}, requestId="r"),
        lambda: s.prompt("[Request interrupted by user]"),
        lambda: s.reply("API Error: 429", isApiErrorMessage=True),
        lambda: s.raw(
            type="queue-operation", operation=rng.choice(["enqueue", "remove"]), content="next", timestamp=s.tick()
        ),
        lambda: s.raw(type="api-request-blob", message={"content": "needle"}),
        lambda: setattr(s, "parent", rng.choice(s.records).get("parentUuid")),
        lambda: setattr(s, "now", s.now.replace(day=rng.randint(1, 28))),
    ]
    for _ in range(rng.randrange(most)):
        rng.choice(steps)()
    return s.save()


def random_session(home, id, rng):
    return go_on(ClaudeSession(home, id, rng.choice(PROJECTS)).prompt("start").reply("first"), rng)


def unmarked_fork(home, parent, id, cwd=None, start="2026-04-01T09:00:00"):
    """A session that starts with a copy of the parent's records, and does not say so. It is not saved yet."""
    fork = ClaudeSession(home, id, cwd or parent.cwd, start=start)
    fork.records = [record | {"sessionId": id, "cwd": fork.cwd} for record in parent.records if "uuid" in record]
    fork.parent = fork.records[-1]["uuid"]
    return fork


def add_subagent(home, session, start):
    agent = ClaudeSession(home, session.id, session.cwd, start=start).prompt("look around")
    agent.call("Bash", {"command": "grep needle"}).result("none").reply("nothing there")
    records = [record | {"isSidechain": True, "agentId": "a1"} for record in agent.records]
    write_jsonl(session.path.with_suffix("") / "subagents" / "agent-a1.jsonl", records)


def misfile(session, host, rng):
    """Move some of a session's later records to the end of another's transcript."""
    start = rng.randint(2, len(session.records))
    end = rng.randint(start, len(session.records))
    host.records += session.records[start:end]
    del session.records[start:end]
    session.save(), host.save()


def random_store(home, rng, number):
    """Sessions of several projects. Some are forks, and some have a late sub-agent or records in a neighbour's file."""
    sessions = []
    for id in (f"s{n:02}" for n in range(number)):
        if sessions and rng.random() < 0.3:
            fork = unmarked_fork(home, rng.choice(sessions), id, rng.choice(PROJECTS))
            sessions.append(go_on(fork.prompt("and now"), rng, 8))
        else:
            sessions.append(random_session(home, id, rng))
        if rng.random() < 0.2:
            add_subagent(home, sessions[-1], "2026-05-01T09:00:00")
        beside = [other for other in sessions[:-1] if other.cwd == sessions[-1].cwd]
        if beside and rng.random() < 0.2:
            misfile(sessions[-1], rng.choice(beside), rng)
    return sessions
