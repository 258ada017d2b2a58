"""A Claude Code session with one of everything that the conversation export shows."""

import base64
import json
import struct
import zlib

from claude_store import ClaudeSession
from support import write_jsonl

TYPED = "Fix __init__.py: 2*3*4 is wrong\n# not a heading\n    rm build/*.o dist/*.whl \\\\nas\\gpx <b>#123</b>"
REPLY = "I raised the rate.\n1. Check it:\n   ```python\n   assert rate(10) == 0.2  # bulk\n   ```\n2. Run `pytest`."


def _chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


PNG = b"\x89PNG\r\n\x1a\n" + b"".join((
    _chunk(b"IHDR", struct.pack(">IIBBBBB", 64, 32, 8, 0, 0, 0, 0)),
    _chunk(b"IDAT", zlib.compress(bytes(range(0, 195, 3)) * 32)),
    _chunk(b"IEND", b""),
))  # fmt: skip


def image(data, label="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": label, "data": base64.b64encode(data).decode()}}


def rich_session(home):
    session = ClaudeSession(home).prompt([{"type": "text", "text": TYPED}, image(PNG)])
    session.say({"type": "thinking", "thinking": "The rate is in rules.py."})
    edit = {"file_path": "/home/dev/shop/rules.py", "old_string": "RATE = 0.1", "new_string": "RATE = 0.2"}
    session.call("Edit", edit).result()
    session.call("Bash", {"command": 'pytest -k "bulk"', "description": "Run the tests"}).result("1 failed", error=True)
    session.call("Agent", {"description": "Callers", "prompt": "Find the callers"})
    _subagent(home, session)
    fork = session.result("two callers").reply(REPLY).parent
    session.prompt("Delete the old rule").reply("Deleted.")
    session.parent = fork
    session.prompt("Keep the old rule").reply("Kept.")
    session.add("system", subtype="compact_boundary", content="Conversation compacted")
    return session.prompt("Now commit").reply("Committed.").save()


def _subagent(home, parent):
    marks = {"isSidechain": True, "agentId": "a1"}
    agent = ClaudeSession(home).prompt("Find the callers", **marks).reply("There are two callers.", **marks)
    path = write_jsonl(parent.path.with_suffix("") / "subagents/agent-a1.jsonl", agent.records)
    path.with_suffix(".meta.json").write_text(json.dumps({"description": "Callers", "toolUseId": parent.last_call}))
