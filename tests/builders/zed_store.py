"""Writes Zed's threads.db, in the shapes that its source gives."""

import contextlib
import json
import sqlite3

import zstandard

_SCHEMA = """CREATE TABLE IF NOT EXISTS threads (
    id TEXT PRIMARY KEY, summary TEXT NOT NULL, updated_at TEXT NOT NULL, data_type TEXT NOT NULL, data BLOB NOT NULL,
    parent_id TEXT, folder_paths TEXT, folder_paths_order TEXT, created_at TEXT)"""
_TIME = "2026-03-02T09:30:00.123456789+00:00"


def user(id, *content):
    return {"User": {"id": id, "content": [{"Text": part} if isinstance(part, str) else part for part in content]}}


def reply(text):
    return {"Agent": {"content": [{"Text": text}], "tool_results": {}}}


def used(id, tool, arguments, text, *, failed=False, output=None):
    call = {"id": id, "name": tool, "raw_input": json.dumps(arguments), "input": arguments, "is_input_complete": True}
    result = {"tool_use_id": id, "tool_name": tool, "is_error": failed, "content": [{"Text": text}], "output": output}
    return {"Agent": {"content": [{"ToolUse": call}], "tool_results": {id: result}}}


def save(home, id, title, messages, *, parent=None, folders="/home/dev/shop", cut=None, **rest):
    path = home / ".local/share/zed/threads/threads.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    thread = {"title": title, "messages": messages, "updated_at": _TIME, "version": "0.3.0", **rest}
    data = zstandard.compress(json.dumps(thread, ensure_ascii=False).encode())[:cut]
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(_SCHEMA)
        row = (id, title, _TIME, data, parent, folders, _TIME)
        database.execute("INSERT INTO threads VALUES (?, ?, ?, 'zstd', ?, ?, ?, '0', ?)", row)
