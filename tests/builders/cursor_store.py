"""Writing Cursor's three stores."""

import hashlib
import json
import sqlite3
from contextlib import closing

from support import write_jsonl
from wire import encode

EDITOR = ".config/Cursor/User"


def database(path, **tables):
    """Each table is its columns, then its rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA page_size=1024")
        for table, (columns, *rows) in tables.items():
            connection.execute(f"CREATE TABLE {table} ({columns})")
            for row in rows:
                values = [json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list) else v for v in row]
                connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
    return path


def editor(home, rows, items=None, **tables):
    columns = "key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB"
    path = home / EDITOR / "globalStorage" / "state.vscdb"
    return database(path, cursorDiskKV=[columns, *rows.items()], ItemTable=[columns, *(items or {}).items()], **tables)


def composer(id, bubbles, **fields):
    """The rows of one chat."""
    bubbles = [{"_v": 3, "bubbleId": f"b{number}", **bubble} for number, bubble in enumerate(bubbles)]
    headers = [{"bubbleId": bubble["bubbleId"], "type": bubble["type"]} for bubble in bubbles]
    head = {"_v": 10, "composerId": id, "fullConversationHeadersOnly": headers, **fields}
    return {f"composerData:{id}": head, **{f"bubbleId:{id}:{bubble['bubbleId']}": bubble for bubble in bubbles}}


def tool_bubble(name, arguments, result=None, status="completed", **fields):
    call = {"name": name, "status": status, "rawArgs": json.dumps(arguments), **fields}
    return {"type": 2, "text": "", "toolFormerData": call | ({"result": json.dumps(result)} if result else {})}


def query(text, before=""):
    return f"{before}<user_query>\n{text}\n</user_query>"


def line(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def use(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def transcripts(home):
    return home / ".cursor" / "projects" / "home-dev-shop" / "agent-transcripts"


def transcript(home, id, lines):
    return write_jsonl(transcripts(home) / id / f"{id}.jsonl", lines)


def cli(home, id, messages, turns=(), unreached=(), **meta):
    """`turns` are (prompt, ms, reply)."""
    blobs = {}

    def put(value):
        raw = value if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False).encode()
        blobs[hashlib.sha256(raw).hexdigest()] = raw
        return hashlib.sha256(raw).digest()

    def turn(prompt, time, reply):
        step = put(encode((1, encode((1, reply), (2, time + 5000)))))
        return put(encode((1, encode((1, put(encode((1, prompt), (25, time)))), (2, step)))))

    for value in unreached:
        put(value)
    root = put(encode(*((1, put(message)) for message in messages), *((8, turn(*each)) for each in turns)))
    head = json.dumps({"agentId": id, "latestRootBlobId": root.hex(), **meta}).encode().hex()
    path = home / ".cursor" / "chats" / hashlib.md5(b"/home/dev/shop").hexdigest() / id / "store.db"
    return database(
        path,
        meta=["key TEXT PRIMARY KEY, value TEXT", ("0", head)],
        blobs=["id TEXT PRIMARY KEY, data BLOB", *blobs.items()],
    )
