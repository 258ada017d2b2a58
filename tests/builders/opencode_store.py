"""Writing small stores with OpenCode's tables."""

import hashlib
import json
import sqlite3
import zlib

T0 = 1_772_438_700_000
SCHEMA = """
CREATE TABLE session(id text PRIMARY KEY, project_id text, workspace_id text, parent_id text, directory text,
    title text, version text, revert text, permission text, time_created integer, time_updated integer,
    time_archived integer);
CREATE TABLE message(id text PRIMARY KEY, session_id text, time_created integer, data text);
CREATE TABLE part(id text PRIMARY KEY, message_id text, session_id text, time_created integer, data text);
CREATE INDEX message_session ON message(session_id, time_created, id);
CREATE INDEX part_message ON part(message_id, id);
"""
EVENTS = """
CREATE TABLE event(id text PRIMARY KEY, aggregate_id text, seq integer, type text, data text);
CREATE INDEX event_type ON event(aggregate_id, type, seq);
"""
SECOND_GENERATION = """
CREATE TABLE session_v2(id text PRIMARY KEY, parent_id text, fork_session_id text, directory text, title text,
    time_created integer, time_updated integer);
CREATE TABLE session_message(id text PRIMARY KEY, session_id text, type text, seq integer, time_created integer,
    data text);
"""
ZCODE = """
ALTER TABLE session ADD task_type text;
ALTER TABLE session ADD last_outcome text;
ALTER TABLE message ADD sequence integer;
CREATE TABLE session_input(id text, session_id text, kind text, delivery text, payload text, promoted_message_id text,
    status text, time_created integer);
CREATE TABLE input_history(id text, session_id text, text text, time_created integer);
CREATE TABLE model_usage(id text, session_id text, model_id text, status text, started_at integer, input_tokens integer,
    output_tokens integer, cache_creation_input_tokens integer, cache_read_input_tokens integer, error_message text);
CREATE TABLE turn_usage(session_id text, user_message_id text, status text);
"""


class Tables:
    def __init__(self, path, schema):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.connection = path, sqlite3.connect(path, isolation_level=None)
        self.connection.executescript("PRAGMA page_size=512; PRAGMA synchronous=OFF;" + schema)

    def insert(self, table, **row):
        values = [json.dumps(v, separators=(",", ":")) if isinstance(v, dict | list) else v for v in row.values()]
        self.connection.execute(f"INSERT INTO {table}({', '.join(row)}) VALUES({', '.join('?' * len(row))})", values)


class Store(Tables):
    """Messages go to the session made last, and each is a second later than the one before."""

    def __init__(self, path, extra=""):
        super().__init__(path, SCHEMA + extra)
        self.now, self.count, self.id = T0, 0, None

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}_{self.count:012x}"

    def session(self, id, title="A title", **columns):
        self.id, self.now = id, self.now + 1000
        usual = {"directory": "/home/dev/garden", "project_id": "garden", "time_created": self.now}
        self.insert("session", id=id, title=title, **{**usual, "time_updated": self.now, **columns})

    def message(self, role, parts, at=None, done=False, **info):
        self.now += 1000
        id, at = self.fresh("msg"), at or self.now
        time = {"created": at, **({"completed": at + 500} if done else {})}
        self.insert("message", id=id, session_id=self.id, time_created=at, data={"role": role, "time": time, **info})
        for part in parts:
            data = text(part) if isinstance(part, str) else part
            self.insert("part", id=self.fresh("prt"), message_id=id, session_id=self.id, time_created=at, data=data)
        return id

    def user(self, *parts, **info):
        return self.message("user", parts, **info)

    def reply(self, *parts, done=True, **info):
        calls = any(isinstance(part, dict) and part["type"] == "tool" for part in parts)
        finish = {"finish": "tool-calls" if calls else "stop"} if done and "error" not in info else {}
        return self.message("assistant", parts, done=done, **{"modelID": "model-a", **finish, **info})

    def undo(self, *ids):
        """Delete messages as an undo does, leaving them in the change log."""
        query = self.connection.execute
        for id in ids:
            (data,) = query("SELECT data FROM message WHERE id = ?", [id]).fetchone()
            self._log("message.updated.1", info={"id": id, **json.loads(data)})
            for part, data in query("SELECT id, data FROM part WHERE message_id = ?", [id]).fetchall():
                self._log("message.part.updated.1", part={"id": part, "messageID": id, "type": "text", "text": ""})
                self._log("message.part.updated.1", part={"id": part, "messageID": id, **json.loads(data)})
            query("DELETE FROM message WHERE id = ?", [id])
            query("DELETE FROM part WHERE message_id = ?", [id])
        for id in ids:
            self._log("message.removed.1", messageID=id)

    def _log(self, type, **data):
        self.insert("event", id=self.fresh("evt"), aggregate_id=self.id, seq=self.count, type=type, data=data)


def text(words, **flags):
    return {"type": "text", "text": words, **flags}


def tool(name, id, arguments, status="completed", **state):
    return {"type": "tool", "tool": name, "callID": id, "state": {"status": status, "input": arguments, **state}}


def tokens(input, output, read=0, write=0, **more):
    return {"input": input, "output": output, "cache": {"read": read, "write": write}, **more}


def step(before, after, *parts):
    return {"type": "step-start", "snapshot": before}, *parts, {"type": "step-finish", "snapshot": after}


def git_object(objects, kind, content):
    raw = f"{kind} {len(content)}\0".encode() + content
    id = hashlib.sha1(raw).hexdigest()
    (objects / id[:2]).mkdir(parents=True, exist_ok=True)
    (objects / id[:2] / id[2:]).write_bytes(zlib.compress(raw))
    return id


def git_tree(objects, entries):
    """Store a tree of loose objects. A value is a file's bytes, or a folder's entries."""
    raw = b""
    for name, value in sorted(entries.items()):
        folder = isinstance(value, dict)
        id = git_tree(objects, value) if folder else git_object(objects, "blob", value)
        raw += f"{40000 if folder else 100644} {name}\0".encode() + bytes.fromhex(id)
    return git_object(objects, "tree", raw)
