"""Writing small MiniMax Code stores."""

import base64
import json

from opencode_store import T0, Tables
from support import write_jsonl

SCHEMA = """
CREATE TABLE local_runtime_sessions(session_id text PRIMARY KEY, record_json text, title text, workspace_dir text,
    created_at_ms integer, status text, archived integer, session_kind text, parent_session_id text, agent_name text,
    error_message text, extra_data_json text);
CREATE TABLE local_runtime_message_rows(id integer PRIMARY KEY, session_id text, msg_id text, role text, source text,
    created_at_ms integer, data_json text, UNIQUE(session_id, msg_id));
CREATE TABLE local_runtime_messages(session_id text PRIMARY KEY, display_messages_json text);
CREATE TABLE local_runtime_message_row_migrations(session_id text PRIMARY KEY);
CREATE TABLE local_runtime_token_usage(id integer PRIMARY KEY, session_id text, model text, ts integer,
    input_tokens integer, output_tokens integer, cache_read_tokens integer, cache_write_tokens integer, cost_usd real);
"""


class Store(Tables):
    def __init__(self, root):
        super().__init__(root / "v2/sqlite/runtime-state.sqlite", SCHEMA)
        self.now, self.id = T0, None

    def session(self, id, **columns):
        self.id, self.now = id, self.now + 1000
        usual = {"workspace_dir": "/home/dev/bakery", "status": "idle", "created_at_ms": self.now, "record_json": {}}
        self.insert("local_runtime_sessions", session_id=id, **{**usual, **columns})

    def say(self, role, text, source=None, **data):
        self.now += 1000
        id = f"msg-{self.now}"
        data = {"msg_id": id, "role": role, "msg_content": text, "timestamp": self.now, **data}
        columns = {"msg_id": id, "role": role, "source": source, "created_at_ms": self.now, "data_json": data}
        self.insert("local_runtime_message_rows", session_id=self.id, **columns)
        return id


def call(tool, id, arguments, result="ok", status=2):
    return {
        "tool_name": tool,
        "tool_call_id": id,
        "tool_call_status": status,
        "tool_call_args": json.dumps(arguments),
        "tool_call_result_data": json.dumps({"content": [{"type": "text", "text": result}]}) if result else None,
    }


def history(root, id, messages, file="messages.jsonl"):
    """Write a history file from messages by id."""
    label = base64.urlsafe_b64encode(id.encode()).decode().rstrip("=")
    path = root / f"v2/sessions/2026/03/02/08-05-00-000-session_{label}" / file
    return write_jsonl(path, [{"message_id": key, "message": message} for key, message in messages.items()])
