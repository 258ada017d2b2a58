"""What the tests share: running a script, reading a session, and writing small stores."""

import contextlib
import gzip
import hashlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import zstandard

from _core.model.scope import Scope
from _core.sessions.catalog import Catalog
from _core.sessions.endings import EndingTracker
from _core.sessions.reading import Reading

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = Path(os.environ.get("SESSION_FORENSICS_FIXTURES", ROOT / "fixtures")).resolve()
"""A plugin's author points this at the plugin's own."""
FIXTURE_HOME = FIXTURES / "home"
OUTER_ENVIRONMENT = dict(os.environ)
"""The environment that pytest was started in, for the few settings that downloading a model or a package needs."""


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_script(script, *args, env=None, **options):
    command = [sys.executable, str(ROOT / "scripts" / f"{script}.py"), *map(str, args)]
    done = subprocess.run(command, capture_output=True, timeout=300, env={**os.environ, **(env or {})}, **options)
    result = Result(done.returncode, done.stdout.decode("utf-8", "replace"), done.stderr.decode("utf-8", "replace"))
    assert "Traceback" not in result.err, result.err
    return result


def read(ref, depth="full", **scope):
    """The events of one session in the scratch home, and its Reading (facts, summary, problems)."""
    reading = Reading(Catalog(Scope(**scope)).resolve(ref), depth)
    return list(reading), reading


def comparable(answer):
    """An answer's JSON, less the one key that a shortcut may change."""
    return answer._replace(coverage=answer.coverage._replace(skimmed=False)).as_json()


def ending(events):
    tracker = EndingTracker()
    for event in events:
        tracker.see(event)
    return tracker.final.ending


def prompts(events):
    return [(event.form, event.text) for event in events if event.kind == "prompt"]


def of(events, kind, *fields):
    """The text, or these fields, of each event of one kind."""
    return [tuple(getattr(e, field) for field in fields) if fields else e.text for e in events if e.kind == kind]


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
    path.write_bytes("".join(lines).encode("utf-8", "backslashreplace"))
    return path


def settle(path):
    """Date a file, or all in a folder, long ago: what was written this instant is not cached."""
    for each in (path, *path.rglob("*")):
        os.utime(each, (1.7e9, 1.7e9))


def tree(root):
    """Every path under a folder with its content's hash and its mtime, to show that nothing was touched."""
    return {
        path: (path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest(), path.lstat().st_mtime_ns)
        for path in root.rglob("*")
    }


def unpacked(path):
    raw = path.read_bytes()
    if path.suffix in (".zst", ".zstd"):
        return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(raw), read_across_frames=True).read()
    return gzip.decompress(raw) if path.suffix == ".gz" else raw


def cited_bytes(cite):
    """The bytes that a citation names, found without any of the product's code."""
    path = Path(cite["path"])
    if "table" not in cite:
        raw = unpacked(path)
        assert raw.count(b"\n", 0, cite["offset"]) + 1 == cite["line"]
        return raw[cite["offset"] :][: cite["length"]]
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{suffix}", f"{folder}/db{suffix}")
        with contextlib.closing(sqlite3.connect(f"{folder}/db")) as database:
            query = f"""SELECT "{cite["column"]}" FROM "{cite["table"]}" WHERE "{cite["key_column"]}" = ?"""
            ((value,),) = database.execute(query, (cite["key"],))
    return value if isinstance(value, bytes) else b"" if value is None else str(value).encode()


def decisions(events):
    """For each call: its result's status and exit code, and whether it was allowed and by whom, if that is stored."""
    results = {event.call_id: (event.status, event.exit_code) for event in events if event.kind == "tool_result"}
    calls = [event for event in events if event.kind == "tool_call"]
    return [(*results.get(e.call_id, (None, None)), e.call.approval and e.call.approval[:2]) for e in calls]
