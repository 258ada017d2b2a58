"""What must hold for any input to the container readers, the replay and the shell reader. Each takes bytes."""

import contextlib
import difflib
import gzip
import hashlib
import json
import random
import sqlite3
import tempfile
import zlib
from functools import cache
from pathlib import Path

import zstandard

from _core.adapters.kit.file_tools import patch_operations
from _core.containers import documents, git, protobuf, sqlite, sqlite_snapshots
from _core.containers.reader import Reader
from _core.engines import shell
from _core.engines.recovery.edits import Misfit, apply_edits
from _core.engines.recovery.patches import apply_patch, creates, lines_of
from _core.model.events import Edit

RECORDS = [{"uuid": str(n), "text": "é{}" * n, "inner": {"list": [{"n": n}]}} for n in range(40)]
LINES = [json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in RECORDS]


@cache
def _folder():
    return tempfile.TemporaryDirectory()


def _file(name, raw):
    path = Path(_folder().name, name)
    path.write_bytes(raw)
    return str(path)


def _cited(raw, cite):
    found = raw[cite.offset : cite.offset + cite.length]
    assert hashlib.sha256(found).hexdigest() == cite.sha256
    assert raw.count(b"\n", 0, cite.offset) + 1 == cite.line
    return found


def _spoiled(raw, plan):
    """Each four bytes of the plan cut the file, or change one byte of it."""
    spoiled = bytearray(raw)
    for at in range(0, min(len(plan), 32) - 3, 4):
        place = int.from_bytes(plan[at : at + 2], "big") % (len(spoiled) + 1)
        spoiled[place : None if plan[at + 2] > 240 else place + 1] = plan[at + 3 : at + 4]
    return bytes(spoiled)


def jsonl(raw):
    """Each record is its cited bytes, each sound line is kept, and every other byte is filler or in a problem."""
    for is_record in (None, lambda data: "uuid" in data):
        reader, rest = Reader(), bytearray(raw)
        records = list(reader.jsonl(_file("t.jsonl", raw), is_record))
        if any("UTF-16" in problem.problem for problem in reader.problems):
            return
        for data, cite in records:
            assert repr(json.loads(_cited(raw, cite).decode("utf-8", "replace"), strict=False)) == repr(data)
        for span in [*(record.cite for record in records), *reader.problems]:
            rest[span.offset : span.offset + span.length] = b" " * span.length
        assert not rest.decode().replace(",", "").replace("\ufeff", "").strip()
        for number, line in enumerate(raw.split(b"\n"), 1):
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(data := json.loads(line.decode()), dict):
                    assert [repr(r.data) for r in records if r.cite.line == number] == [repr(data)]


def document(raw):
    """Items are their cited bytes, a sound document is read as json reads it, and the window changes nothing."""
    path, seen = _file("t.json", raw), []
    for documents.WINDOW in (5 + len(raw) % 11, 1 << 20):
        reader = Reader()
        if (record := reader.document(path, ("m", ""))) is None:
            assert reader.problems
            return
        assert _cited(raw, record.cite) == raw
        data = dict(record.data)
        for key in data.keys() & {"m", ""}:
            for item, cite in data[key]:
                text = _cited(raw, cite).decode("utf-8", "surrogateescape")
                assert repr(json.loads(text, strict=False)) == repr(item)
            data[key] = [item.data for item in data[key]]
        seen.append((repr(data), reader.problems))
    assert seen[0] == seen[1]
    with contextlib.suppress(ValueError, RecursionError):
        want = json.loads(raw.decode())
        for key, value in ({"": want} if isinstance(want, list) else want if isinstance(want, dict) else {}).items():
            if key not in ("m", ""):
                assert reader.problems or repr(data[key]) == repr(value)
            elif value and not reader.problems:
                assert isinstance(value, list)
                assert all(repr(item) in repr(data[key]) for item in value if item is not None)


def _compressed(plan, name, pack):
    frames = [pack(b"".join(LINES[at : at + 10])) for at in range(0, 40, 10)]
    whole = b"".join(frames)
    raw, reader = _spoiled(whole, plan), Reader()
    found = [record.data for record in reader.jsonl(_file(name, raw))]
    intact = sum(raw.startswith(b"".join(frames[: n + 1])) for n in range(4))
    assert found[: intact * 10] == RECORDS[: intact * 10]
    assert reader.problems or found in [RECORDS[:n] for n in (0, 10, 20, 30, 40)]
    assert reader.problems or len(raw) < len(whole) or found == RECORDS
    list(Reader().jsonl(_file(name, plan)))


def zstd(plan):
    """The frames before damage are kept, and a changed or lost record is never silent."""
    _compressed(plan, "t.zst", zstandard.ZstdCompressor(write_checksum=True).compress)


def gz(plan):
    _compressed(plan, "t.gz", lambda raw: gzip.compress(raw, mtime=0))


def wire(raw):
    """Every value and text is in the input, and what follows a whole message leaves its fields alone."""
    message = protobuf.Message(raw)
    assert all(isinstance(value, int) or value in raw for _, value in message.fields)
    assert all(text.encode() in raw for text in protobuf.strings(raw))
    half = protobuf.Message(raw[: len(raw) // 2]).fields
    assert message.fields[: len(half)] == half
    if message.whole:
        assert protobuf.Message(raw + b"\x0a\x01x").fields == [*message.fields, (1, b"x")]


@cache
def _database():
    path = Path(_folder().name, "seed.db")
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA page_size=512; PRAGMA journal_mode=WAL; CREATE TABLE t(id PRIMARY KEY, data)")
        for number, line in enumerate(LINES):
            connection.execute("INSERT INTO t VALUES (?, ?)", (number, line.decode()))
            if number == 35:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return path.read_bytes(), Path(f"{path}-wal").read_bytes()


def database(plan):
    """Nothing raises or is written, a row is its cited value, and a damaged log costs only its own rows.

    The last commit alone can go in silence: with its salt changed, it looks like the remains of an earlier log.
    """
    main, log = _database()
    mode, plan = sum(plan[:1]) % 3, plan[1:]
    files = [(_spoiled(main, plan), b""), (_spoiled(main, plan), log), (main, _spoiled(log, plan))][mode]
    paths = [_file(name, raw) for name, raw in zip(("t.db", "t.db-wal"), files, strict=True)]
    reader, found = Reader(("t",)), []
    if opened := reader.database(paths[0]):
        opened.columns("t")
        for key, value in opened.rows("SELECT id, data FROM t"):
            if record := opened.record("t", "id", key, "data", value):
                assert record.cite.sha256 == hashlib.sha256(sqlite.stored_bytes(value)).hexdigest()
                found.append(record.data)
    sqlite_snapshots.release()
    assert tuple(Path(path).read_bytes() for path in paths) == files
    assert mode != 2 or found == RECORDS[: max(len(found), 36)]
    assert mode != 2 or len(files[1]) < len(log) or reader.problems or len(found) >= 39


def replay(raw):
    """A diff, an envelope and an edit each give the text that they were made from; any other patch fits or misfits."""
    old, _, new = raw.decode("utf-8", "surrogateescape").partition("\0")
    rng = random.Random(zlib.crc32(raw))
    lines = difflib.unified_diff(lines_of(old), lines_of(new), "a", "b", n=rng.randrange(4))
    diff = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    if diff and not (old and creates(diff)):  # without context, an insertion at the top reads as a creation
        assert apply_patch(old, diff) == new
    if diff.count("\n@@ ") > 1:
        with contextlib.suppress(Misfit):  # a cut inside the last hunk's header must not pass for a shorter patch
            assert apply_patch(old, diff[: diff.rindex("\n@@ ") + rng.randrange(4, 9)]) == new
    before, after = ([line.removesuffix("\n") for line in lines_of(text)] for text in (old, new))
    added, hunk = "".join(f"+{line}\n" for line in after), "".join(f"-{line}\n" for line in before)
    envelope = f"*** Begin Patch\n*** Add File: a\n{added}*** Update File: b\n@@\n{hunk}{added}*** End Patch\n"
    write, update = patch_operations(envelope)
    assert write.content == "".join(f"{line}\n" for line in after)
    if after and after[-1]:
        assert apply_patch(old, update.content) == write.content
    if old:
        assert apply_edits(old, [Edit(old, new, False)]) == new
    for patch in [new, *(op.content or "" for op in patch_operations(new))]:
        with contextlib.suppress(Misfit):
            assert all(line in old or line in patch for line in apply_patch(old, patch).split("\n")) or "\\" in patch


def _loose(folder, kind, content, plan=b""):
    raw = b"%b %d\0%b" % (kind, len(content), content)
    id = hashlib.sha1(raw).hexdigest()
    Path(folder, id[:2]).mkdir(exist_ok=True)
    Path(folder, id[:2], id[2:]).write_bytes(_spoiled(zlib.compress(raw), plan))
    return id


def objects(raw):
    """A spoiled blob is whole or reported. Any bytes can be a tree or a commit, and no path leads out of one."""
    problems = []
    with tempfile.TemporaryDirectory() as folder, git.ObjectStore([folder], problems) as store:
        blob = _loose(folder, b"blob", LINES[20], raw)
        assert store.blob(blob) == (None if problems else LINES[20])
        tree = _loose(folder, b"tree", raw)
        outer = _loose(folder, b"tree", b"40000 src\0" + bytes.fromhex(tree))
        for path in store.changed(_loose(folder, b"tree", b""), outer):
            assert path.startswith("src/") and {"", ".", ".."}.isdisjoint(path.split("/"))
            assert bytes.fromhex(store.entry(outer, path)) in raw
        store.entry(store.tree(_loose(folder, b"commit", raw)), "a")
        assert raw in list(store.everything())


def command_line(raw):
    """Any text is read in either dialect, into commands that lie in it and are not many more than its characters."""
    text = raw.decode("utf-8", "surrogateescape")
    for dialect in ("posix", "powershell"):
        commands = shell.read(text, "/p", dialect).commands
        assert len(commands) <= 10 * len(text)
        for command in commands:
            assert all(0 <= each.start <= each.end <= len(text) for each in (command, *command.words))


TARGETS = {
    "git": (objects, [b"100644 a.py\0" + bytes(20) + b"40000 ..\0" + bytes(range(20)), b"tree " + b"a" * 40, b"x"]),
    "shell": (
        command_line,
        [
            b"cd a && cat > f <<'EOF' | tee -a \"$x\"\nhi $(date)\nEOF\nsudo bash -c 'rm -rf ${y:-z}/*' 2>&1 &",
            b"f() { for x in a{1,2} `ls`; do case $x in a) mv $x ..;; esac; done; }; find . -exec rm {} + || f",
            b"$a = @'\nx\n'@; Get-Item .\\* | % { Remove-Item \"$($_.Name)`n\" -Force }; cmd /c del a",
        ],
    ),
    "jsonl": (jsonl, [b"".join(LINES[:3]), LINES[1][:30] + LINES[2] + b"\0\0" + LINES[3].strip() + LINES[0]]),
    "document": (document, [json.dumps(value).encode() for value in ({"a": 1.5e9, "m": RECORDS[:3]}, RECORDS[:2])]),
    "zstd": (zstd, [bytes(8), zstandard.compress(LINES[9])]),
    "gzip": (gz, [bytes(8), gzip.compress(LINES[9])]),
    "protobuf": (wire, [b"\x08\x96\x01\x12\x07\x0a\x05hello\x1d\0\0\0\0"]),
    "sqlite": (database, [bytes([mode, 2, 9, 0, 7]) for mode in range(3)]),
    "replay": (
        replay,
        [b"a\nb\nc\nd\0x\nb\nc\ny\n", b"a\n\0*** Update File: f\n@@ a\n+b\n", b"a\n\0@@ -1 +1 @@\n-a\n+b"],
    ),
}
