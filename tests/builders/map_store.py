"""Claude Code sessions with the shapes that maps must draw."""

import json
from datetime import timedelta

from claude_store import ClaudeSession
from support import write_jsonl

MARKUP = '</script><img src=x onerror=alert(1)>"; end\n%%{init: {}}%% #35; $$x$$ <br/> `a` \u202e\ud800'
KEY = "sk-" + "a1B2" * 10


class Timed(ClaudeSession):
    """Each record comes one second after the last, and `pause` adds to that."""

    def pause(self, seconds):
        self.now += timedelta(seconds=seconds)
        return self

    def fail(self, text="API Error: 500 Internal server error"):
        return self.reply(text, isApiErrorMessage=True, error="server_error")

    def spawn(self, name, description=None):
        """Calls a sub-agent, and gives its transcript, which starts now."""
        self.call("Agent", {"description": description or name, "prompt": f"Do {name}"}, id=f"call-{name}")
        return SubAgent(self, name, description or name)


class SubAgent(Timed):
    def __init__(self, parent, name, description):
        self.top = getattr(parent, "top", parent)
        super().__init__(self.top.root.parent, f"{self.top.id}-{name}")
        self.name, self.description, self.now = name, description, parent.now
        self.prompt(f"Do {name}")

    def save(self):
        folder = self.top.path.with_suffix("") / "subagents"
        own = {"isSidechain": True, "agentId": self.name, "sessionId": self.top.id}
        write_jsonl(folder / f"agent-{self.name}.jsonl", [record | own for record in self.records])
        meta = {"agentType": "general-purpose", "description": self.description, "toolUseId": f"call-{self.name}"}
        (folder / f"agent-{self.name}.meta.json").write_text(json.dumps(meta))
        return self


def eventful(home, id="s1"):
    """Parallel calls, failures and retries, nested and background sub-agents, a night's pause, and an open call."""
    session = Timed(home, id).prompt("Fix the checkout totals").pause(3)
    session.call("Skill", {"skill": "testing"}).result()
    session.call("Read", {"file_path": "cart.py"}, id="one").call("Bash", {"command": "pytest"}, id="two").pause(4)
    session.result(id="one").pause(6).result("2 failed", error=True, id="two")
    session.pause(2).fail().pause(4).fail().pause(5).reply("Two tests fail.")
    session.pause(8 * 3600).prompt("Have them looked into")
    outer = session.spawn("outer", "Find the cause").pause(3)
    outer.spawn("inner", "Read the history").pause(2).call("Bash", {"command": "git log"}).result().reply(
        "Found"
    ).save()
    outer.pause(8).result(id="call-inner").reply("Rounding").save()
    session.pause(18).result(id="call-outer")
    session.spawn("late", "Review the docs").pause(4).call("Grep", {"pattern": "round"}).pause(6).result().reply(
        "Fine"
    ).save()
    session.result("launched", id="call-late").reply("The review is running.").pause(15)
    session.prompt(
        "<task-notification>\n<task-id>late</task-id>\n</task-notification>", origin={"kind": "task-notification"}
    )
    session.call("AskUserQuestion", {"questions": [{"question": "Round half up?"}]}).pause(9).result("yes")
    return session.pause(2).call("Bash", {"command": "make deploy"}).save()


def crowded(home, agents, id="s1"):
    session = Timed(home, id).prompt("Audit every module")
    for number in range(agents):
        session.spawn(f"a{number}", f"Audit module {number}").pause(number % 7 + 3).reply("Clean").save()
        session.result("launched")
    return session.pause(12).reply("All clean.").save()


def long(home, turns, calls, id="s1"):
    """Every fiftieth turn follows a night's pause, and one call in the whole session fails."""
    session = Timed(home, id)
    for turn in range(turns):
        session.pause(30_000 if turn % 50 == 49 else 20).prompt(f"Step {turn}")
        for call in range(calls):
            session.call("Bash", {"command": f"check {turn} {call}"}).result(error=(turn, call) == (turns // 2, 0))
        session.reply("Done")
    return session.save()


def hostile(home, text=MARKUP):
    """The text in every field that a map shows."""
    session = Timed(home, cwd="/home/dev/<b>shop").prompt(text).reply(text)
    session.raw(type="custom-title", customTitle=text, sessionId=session.id).prompt("go on")
    session.call(text, {"command": text}).result(text, error=True).call("Skill", {"skill": text}).result()
    session.spawn("helper", text).reply(text).save()
    return session.pause(2).result().fail(text).save()
