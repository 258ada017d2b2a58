"""Writes Claude Code transcripts for tests, in the key order of the real ones."""

import uuid
from datetime import UTC, datetime, timedelta

from support import write_jsonl


class ClaudeSession:
    """ClaudeSession(home).prompt("hi").reply("hello").save()"""

    def __init__(self, home, id="s1", cwd="/home/dev/shop", root=".claude", start="2026-03-01T09:00:00"):
        self.id, self.cwd, self.root = id, cwd, home / root
        self.ref = f"claude-code:{id}"
        self.path = self.root / "projects" / "".join(c if c.isalnum() else "-" for c in cwd) / f"{id}.jsonl"
        self.records, self.parent, self.last_call = [], None, None
        self.now = datetime.fromisoformat(start).replace(tzinfo=UTC)

    def tick(self):
        self.now += timedelta(seconds=1)
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def add(self, type, **fields):
        message = {"message": fields.pop("message")} if "message" in fields else {}
        own = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.id}/{self.now}/{len(self.records)}"))
        record = {"parentUuid": self.parent, "isSidechain": False, "type": type, **message, "uuid": own}
        record |= {"timestamp": self.tick(), **fields, "cwd": self.cwd, "sessionId": self.id, "version": "2.1.200"}
        self.records.append(record)
        self.parent = own
        return self

    def raw(self, **record):
        self.records.append(record)
        return self

    def prompt(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def say(self, block, stop=None, message_id=None, output=5, **fields):
        message = {"id": message_id or f"msg_{self.id}_{len(self.records)}", "role": "assistant", "model": "model-a"}
        usage = {
            "input_tokens": 10,
            "cache_creation_input_tokens": 2,
            "cache_read_input_tokens": 3,
            "output_tokens": output,
        }
        return self.add(
            "assistant", message={**message, "content": [block], "stop_reason": stop, "usage": usage}, **fields
        )

    def reply(self, text, **fields):
        return self.say({"type": "text", "text": text}, "end_turn", **fields)

    def call(self, name, input, id=None):
        self.last_call = id or f"toolu_{self.id}_{len(self.records)}"
        return self.say({"type": "tool_use", "id": self.last_call, "name": name, "input": input}, "tool_use")

    def result(self, content="ok", error=False, id=None, **fields):
        block = {"tool_use_id": id or self.last_call, "type": "tool_result", "content": content}
        return self.prompt([{**block, "is_error": True} if error else block], **fields)

    def save(self):
        write_jsonl(self.path, self.records)
        return self
