"""Every adapter on damaged input: it keeps reading, names what it skipped, and never fails."""

import contextlib
import json
import random
import shutil
import sqlite3
from pathlib import Path

import pytest
import zstandard

from _core.adapters import adapter_of, harnesses
from _core.containers.reader import Reader
from _core.model.scope import Scope
from _core.questions.briefing import Briefing
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.triage import triage
from _core.questions.usage import Spending, usage
from _core.sessions.catalog import Catalog
from _core.sessions.reading import Reading
from support import FIXTURE_HOME, unpacked

each_harness = pytest.mark.parametrize("name", harnesses())
MISSING = object()
WRONG_VALUES = (MISSING, None, 7, -1.5, True, "", "text \ud800", [], [None, 3, [{}]], {}, {"type": {"a": []}})


def own_files(name, home):
    """Copy a harness's stores into the home, and give the files that it reads."""
    found = Catalog(Scope(harnesses=(name,), homes=(str(FIXTURE_HOME),))).found
    adapter, reader = adapter_of(harnesses()[name]), Reader(adapter_of(harnesses()[name]).tables)
    copies = [copy for session in found.sessions.values() for copy in (session, *session.copies)]
    paths = {path for copy in copies for path in (*copy.files, *adapter.side_files(copy, reader))}
    paths |= {path for store in found.stores for path in adapter.shared_files(store, reader)}
    files = []
    for path in sorted(Path(path) for path in paths if Path(path).is_file()):
        files.append(home / path.relative_to(FIXTURE_HOME))
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, files[-1])
    return files


def ask_everything(name):
    scope = Scope(harnesses=(name,), cache=False)
    answers = [
        list_sessions(scope),
        triage(scope),
        usage(scope, Spending("model")),
        extract_prompts(scope, Selection()),
    ]
    problems = [problem for answer in answers for problem in answer.coverage.problems]
    for session in Catalog(scope).select():
        reading = Reading(session)
        briefing = Briefing(reading)
        for event in reading:
            assert type(event.text) is str
            assert all(type(value) in (str, type(None)) for value in (event.tool, event.call_id, event.agent, event.id))
            assert all(type(op.path) is str for op in event.files)
            briefing.see(event)
        json.dumps(briefing.as_json())
        problems += reading.problems
    json.dumps([answer.as_json() for answer in answers])
    assert [problem for problem in problems if problem.code == "adapter"] == []
    return answers[0], problems


def mutated(value, rng, rate):
    if isinstance(value, dict):
        changed = {
            key: rng.choice(WRONG_VALUES) if rng.random() < rate else mutated(item, rng, rate)
            for key, item in value.items()
        }
        return {key: item for key, item in changed.items() if item is not MISSING}
    if isinstance(value, list):
        return [rng.choice(WRONG_VALUES[1:]) if rng.random() < rate else mutated(item, rng, rate) for item in value]
    return value


def mutated_json(raw, rng, rate):
    try:
        return json.dumps(mutated(json.loads(raw), rng, rate), separators=(",", ":")).encode()
    except ValueError:
        return raw


def mutate_file(path, rng, rate):
    raw = unpacked(path)
    if raw.startswith(b"SQLite format 3"):
        return mutate_database(path, rng, rate)
    whole = mutated_json(raw, rng, rate)
    raw = b"\n".join(mutated_json(line, rng, rate) for line in raw.split(b"\n")) if whole is raw else whole + b"\n"
    return path.write_bytes(zstandard.compress(raw) if path.suffix in (".zst", ".zstd") else raw)


def mutate_database(path, rng, rate):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for _, column, *_ in database.execute(f'PRAGMA table_info("{table}")').fetchall():
                with contextlib.suppress(sqlite3.Error):
                    for row, value in database.execute(f'SELECT rowid, "{column}" FROM "{table}"').fetchall():
                        if rng.random() < rate:
                            value = rng.choice((None, 7, "text", b"\xff\x00", "[]"))
                        elif isinstance(value, str) and value.startswith("{"):
                            value = mutated_json(value.encode(), rng, rate).decode()
                        elif isinstance(value, bytes) and value.startswith(b"{"):
                            value = mutated_json(value, rng, rate)
                        database.execute(f'UPDATE OR IGNORE "{table}" SET "{column}" = ? WHERE rowid = ?', (value, row))


@each_harness
def test_the_declared_files_are_all_that_is_read(name, home):
    own_files(name, home)
    whole = list_sessions(Scope(harnesses=(name,), homes=(str(FIXTURE_HOME),), cache=False))
    keys = ("title", "cwd", "prompts", "archived", "subagents")
    assert {row["ref"]: [row[key] for key in keys] for row in ask_everything(name)[0].results} == {
        row["ref"]: [row[key] for key in keys] for row in whole.results
    }


@each_harness
def test_fields_missing_null_or_of_another_type(name, home):
    listed = 0
    for seed, rate in enumerate((0.01, 0.02, 0.03, 0.05, 0.05, 0.1, 0.1, 0.2)):
        rng = random.Random(seed)
        for path in own_files(name, home):
            if path.exists() and not path.name.endswith("-wal"):
                mutate_file(path, rng, rate)
        listed += ask_everything(name)[0].total
    assert listed


@each_harness
def test_files_cut_at_any_byte(name, home):
    gaps = 0
    for seed in range(5):
        rng = random.Random(seed)
        for path in own_files(name, home):
            raw = path.read_bytes()
            path.write_bytes(raw[: rng.randrange(len(raw) + 1)])
        gaps += sum(problem.gap for problem in ask_everything(name)[1])
    assert gaps
