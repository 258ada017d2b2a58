"""Write a seeded home of a given size and shape, for timing.

python tests/bench/corpus.py HOME [--mb 1000] [--shape mixed]

Session sizes are heavy-tailed and most bytes are tool output, as on real machines. The text is this interpreter's
standard library. HOME/corpus.json holds the right answers.
"""

import argparse
import json
import random
import sys
import sysconfig
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / folder) for folder in ("tests/builders", "tests", ".")]

NEEDLES = {"ascii": "wombat_invoice_5521", "cjk": "库存对账差额"}
WRITTEN = "/home/dev/project0/src/ledger.py"
SHAPES = ("mixed", "one-session", "small-sessions", "codex-zst", "opencode")


class Material:
    def __init__(self, rng):
        self.rng = rng
        files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self.source = "".join(path.read_text("utf-8", "ignore") for path in files)
        self.words = [word for word in self.source.split() if word.isascii() and word.isalpha()]

    def prose(self, length):
        at = self.rng.randrange(len(self.words) - length)
        return " ".join(self.words[at : at + length])

    def turn(self, calls, planted=""):
        """A prompt, (thinking, command, output) for each call, and a reply."""
        steps = []
        for _ in range(calls):
            size = min(int(self.rng.lognormvariate(7.2, 1.2)), 60_000)
            at = self.rng.randrange(len(self.source) - size)
            thinking, command = self.prose(60), f"grep -rn {self.prose(1)}"
            if planted:
                command += f"; echo 'rate = {size}' > {WRITTEN}"
            steps.append((thinking, command, self.source[at : at + size] + planted))
            planted = ""
        return f"Please {self.prose(25)}" + " 然后补上测试" * (self.rng.random() < 0.2), steps, self.prose(100)


def encoded(records):
    return "".join(json.dumps(r, ensure_ascii=False, separators=(",", ":")) + "\n" for r in records).encode()


class ClaudeWriter:
    def __init__(self, home):
        self.home = home

    def write(self, id, cwd, turns):
        from claude_store import ClaudeSession

        session, count = ClaudeSession(self.home, id, cwd), 0
        session.path.parent.mkdir(parents=True, exist_ok=True)
        with session.path.open("wb") as out:
            for prompt, steps, reply in turns:
                session.prompt(prompt)
                for thinking, command, output in steps:
                    count += 1
                    message = f"msg_{id[:13]}_{count}"
                    session.say({"type": "thinking", "thinking": thinking, "signature": "5a" * 200}, message_id=message)
                    call = {"type": "tool_use", "id": f"toolu_{count}", "name": "Bash", "input": {"command": command}}
                    session.say(call, "tool_use", message).result(
                        output, id=call["id"], toolUseResult={"stdout": output}
                    )
                session.reply(reply, message_id=f"msg_{id[:13]}_{count}_end")
                yield out.write(encoded(session.records))
                session.records.clear()


class CodexWriter:
    def __init__(self, home):
        self.folder = home / ".codex/sessions/2026/03/01"
        self.folder.mkdir(parents=True, exist_ok=True)

    def write(self, id, cwd, turns):
        import zstandard

        def line(kind, **payload):
            return {"timestamp": "2026-03-01T09:00:00.000Z", "type": kind, "payload": payload}

        def message(role, text):
            return line("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

        with zstandard.open(self.folder / f"rollout-2026-03-01T09-00-00-{id}.jsonl.zst", "wb") as out:
            out.write(encoded([line("session_meta", id=id, cwd=cwd, source="cli")]))
            for number, (prompt, steps, reply) in enumerate(turns):
                records = [line("event_msg", type="task_started"), message("user", prompt)]
                records.append(line("event_msg", type="user_message", message=prompt))
                for step, (thinking, command, output) in enumerate(steps):
                    call, arguments = f"call_{number}_{step}", json.dumps({"cmd": command})
                    records += (
                        line("response_item", type="reasoning", summary=[{"type": "summary_text", "text": thinking}]),
                        line(
                            "response_item",
                            type="function_call",
                            name="exec_command",
                            arguments=arguments,
                            call_id=call,
                        ),
                        line("response_item", type="function_call_output", call_id=call, output=output),
                    )
                records += (message("assistant", reply), line("event_msg", type="task_complete"))
                out.write(raw := encoded(records))
                yield len(raw)


class OpenCodeWriter:
    def __init__(self, home):
        from opencode_store import EVENTS, SECOND_GENERATION, Store

        indexes = (
            "CREATE INDEX part_session ON part(session_id); CREATE INDEX by_seq ON session_message(session_id, seq);"
        )
        schema = EVENTS + SECOND_GENERATION + indexes + "PRAGMA page_size=4096; VACUUM;"
        self.store = Store(home / ".local/share/opencode/opencode.db", schema)

    def reply(self, cwd, *parts):
        """One step. The change log stays empty, as in older releases, so that every byte is one to be read."""
        from opencode_store import tokens

        counts = {"tokens": tokens(9, 150, total=159, reasoning=0), "cost": 0}
        step = {"type": "step-start"}, *parts, {"type": "step-finish", **counts}
        self.store.reply(*step, mode="build", agent="build", path={"cwd": cwd, "root": cwd}, **counts)

    def write(self, id, cwd, turns):
        from opencode_store import tool

        self.store.connection.execute("BEGIN")
        self.store.session(id, directory=cwd)
        for prompt, steps, reply in turns:
            self.store.user(prompt)
            for thinking, command, output in steps:
                call = tool("bash", self.store.fresh("call"), {"command": command}, output=output)
                self.reply(cwd, {"type": "reasoning", "text": thinking}, call)
            self.reply(cwd, reply)
            yield sum(len(output) + 2100 for _, _, output in steps) + 2100
        self.store.connection.execute("COMMIT")


def write(home, megabytes, shape):
    rng = random.Random(1)
    material, truth = Material(rng), {"sessions": 0, "prompts": 0, "needles": dict.fromkeys(NEEDLES, 0)}
    writer = {"codex-zst": CodexWriter, "opencode": OpenCodeWriter}.get(shape, ClaudeWriter)(home)
    left = megabytes * 10**6

    def turns(stop_at):
        """Until enough is written; `left` falls as the writer goes."""
        planted = list(NEEDLES) if truth["sessions"] % 200 == 0 else []
        while True:
            for name in planted:
                truth["needles"][name] += 1
            truth["prompts"] += 1
            calls = 1 if shape == "small-sessions" else rng.randint(2, 12)
            yield material.turn(calls, "".join(f"\n{NEEDLES[name]}\n" for name in planted))
            planted = []
            if left <= stop_at:
                return

    while truth["sessions"] < 50_000 if shape == "small-sessions" else left > 0:
        size = {"one-session": left, "small-sessions": 0}.get(shape, min(rng.lognormvariate(12, 1.5), 50e6))
        id = str(uuid.UUID(int=rng.getrandbits(128), version=4))
        for written in writer.write(id, f"/home/dev/project{rng.randrange(40)}", turns(left - size)):
            left -= written
        truth["sessions"] += 1
    (home / "corpus.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--mb", type=int, default=1000, help="uncompressed size; small-sessions is always 50,000")
    parser.add_argument("--shape", choices=SHAPES, default="mixed")
    args = parser.parse_args()
    write(args.home, args.mb, args.shape)
