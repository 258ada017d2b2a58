"""Skimming, worker processes and the cache give exactly the answers of one plain pass."""

import os
import random
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from _core.base import limits, workers
from _core.containers.reader import Reader
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import triage
from _core.questions.usage import usage
from _core.sessions.cache import cache_folder
from claude_store import ClaudeSession
from support import comparable

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nnot so"
QUESTION = {"questions": [{"question": "Which?", "options": []}], "answers": {"Which?": "the needle one"}}
DECOY = {"uuid": "x", "timestamp": "2031-01-01T00:00:00.000Z"}


def answers(**scope):
    within = Scope(**scope)
    asked = list_sessions(within), triage(within), usage(within), extract_prompts(within, Selection())
    return [comparable(answer) for answer in (*asked, search(within, Query(["needle"])))]


def random_session(home, id, rng):
    s = ClaudeSession(home, id).prompt("start").reply("first")
    steps = [
        lambda: s.prompt(rng.choice(["next", "a needle", "<b>", "Caveat emptor"])),
        lambda: s.reply(rng.choice(["fine", 'a needle, "type":"text"'])),
        lambda: s.call("Bash", {"command": "ls"}).result(rng.choice(["out", "needle"]), toolUseResult={"of": DECOY}),
        lambda: s.call("Mcp", DECOY).result([{"type": "text", "text": "blocks"}]),
        lambda: s.call("Edit", {}).result(REFUSAL, error=True),
        lambda: s.call("AskUserQuestion", {}).result("answered", toolUseResult=QUESTION),
        lambda: s.call("Bash", {}).prompt(
            [{"tool_use_id": s.last_call, "type": "tool_result"}, {"type": "text", "text": "and"}]
        ),
        lambda: s.call("Bash", {}),
        lambda: s.prompt("[Request interrupted by user]"),
        lambda: s.reply("API Error: 429", isApiErrorMessage=True),
        lambda: s.raw(
            type="queue-operation", operation=rng.choice(["enqueue", "remove"]), content="next", timestamp=s.tick()
        ),
        lambda: s.raw(type="api-request-blob", message={"content": "needle"}),
        lambda: setattr(s, "parent", rng.choice(s.records).get("parentUuid")),
        lambda: setattr(s, "now", s.now.replace(day=rng.randint(1, 28))),
    ]
    for _ in range(rng.randrange(25)):
        rng.choice(steps)()
    return s.save()


def damage(path, rng):
    lines = path.read_bytes().splitlines(keepends=True)
    at = rng.randrange(len(lines))
    cut = lines[at][: rng.randrange(len(lines[at]))]
    lines[at] = rng.choice(
        [cut, cut + b"\n", b"\0" * 5 + lines[at], lines[at][:-1], cut + b"\0" * 9 + lines[at][len(cut) :]]
    )
    path.write_bytes(b"".join(lines))


@pytest.mark.parametrize("seed", range(12))
def test_skimming_changes_no_answer(home, monkeypatch, seed):
    rng = random.Random(seed)
    for number in range(40):
        session = random_session(home, f"s{number}", rng)
        if seed % 2 and b"needle" in session.path.read_bytes()[:3000]:
            damage(session.path, rng)
    plain = answers(cache=False)
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: 1)
    skimmed = answers(cache=False)
    if seed % 2:  # a search that finds something does not look for damage in sessions that cannot match
        del plain[-1]["coverage"], skimmed[-1]["coverage"]
    for fast, slow in zip(skimmed, plain, strict=True):
        assert fast == slow


def test_skimming_does_skip_lines(home, monkeypatch):
    session = ClaudeSession(home).prompt("go")
    for _ in range(50):
        session.call("Bash", {}).result("out")
    session.save()
    parsed, parse = [], Reader.parse
    monkeypatch.setattr(Reader, "parse", lambda *args: parsed.append(args) or parse(*args))
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    assert list_sessions(Scope()).results[0]["updated"] == session.records[-1]["timestamp"]
    assert len(parsed) < 20


@pytest.mark.parametrize("method", ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"])
def test_workers_change_no_answer(full_home, monkeypatch, method):
    plain = answers(cache=False)
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "START_METHOD", method)
    assert answers(cache=False)[:4] == plain[:4]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_dead_worker_loses_nothing(monkeypatch):
    parent = os.getpid()
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "START_METHOD", "fork")
    results = workers.spread(
        lambda n: os._exit(9) if n == 7 and os.getpid() != parent else (n, os.getpid()), range(20), [1 << 23] * 20, ""
    )
    results = [result for _, result in results]
    assert sorted(n for n, _ in results) == list(range(20))
    assert len({pid for _, pid in results}) > 1


def cache_file():
    (name,) = os.listdir(cache_folder())
    return os.path.join(cache_folder(), name)


@pytest.fixture
def cached(home):
    session = ClaudeSession(home).prompt("alpha").reply("ok").save()
    os.utime(session.path, (1.7e9, 1.7e9))
    assert list_sessions(Scope()).results[0]["title"] == "alpha"
    return session


def test_the_cache_is_used_and_owner_only(cached, monkeypatch):
    monkeypatch.setattr("_core.sessions.digesting.make", None)
    assert list_sessions(Scope()).results[0]["title"] == "alpha"
    files = [cache_folder(), cache_file()]
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in files] == [0o700, 0o600]


def test_the_cache_notices_a_change_that_keeps_size_and_mtime(cached):
    replacement = cached.path.with_name("new")
    replacement.write_bytes(cached.path.read_bytes().replace(b"alpha", b"omega"))
    os.utime(replacement, (1.7e9, 1.7e9))
    replacement.replace(cached.path)
    assert list_sessions(Scope()).results[0]["title"] == "omega"


@pytest.mark.parametrize("spoil", [lambda raw: raw[:30], lambda raw: raw.replace(b"alpha", b"omega"), lambda raw: b""])
def test_a_corrupt_cache_is_a_miss(cached, spoil):
    with open(cache_file(), "r+b") as file:
        raw = spoil(file.read())
        file.seek(0)
        file.write(raw)
        file.truncate()
    assert list_sessions(Scope()).results[0]["title"] == "alpha"


def test_a_cache_that_cannot_be_written_or_would_be_in_a_store(cached, monkeypatch):
    for base in (cached.path / "not-a-folder", cached.root / "cache"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(base))
        assert list_sessions(Scope()).total == 1
        assert not base.exists()


def test_eight_scripts_at_once(full_home, run):
    for path in full_home.rglob("*"):
        os.utime(path, (1.7e9, 1.7e9))
    with ThreadPoolExecutor(8) as pool:
        outputs = set(pool.map(lambda _: run("triage", "--json", "--limit", "0").out, range(8)))
    assert outputs == {run("triage", "--json", "--limit", "0", "--no-cache").out}


@pytest.mark.parametrize("change", ["vanish", "grow", "replace"])
def test_a_file_that_changes_after_discovery(home, monkeypatch, change):
    steady, changing = (ClaudeSession(home, id).prompt("needle").reply("ok").save() for id in ("steady", "changing"))
    open_file = Reader.open

    def opening(reader, path):
        if path == str(changing.path) and change == "vanish":
            changing.path.unlink()
        stream = open_file(reader, path)
        if path == str(changing.path) and change != "vanish":
            if change == "replace":
                changing.path.unlink()
            changing.prompt("later").save()
        return stream

    monkeypatch.setattr(Reader, "open", opening)
    answer = search(Scope(), Query(["needle"]))
    want = {steady.ref} if change == "vanish" else {steady.ref, changing.ref}
    assert ({row["ref"] for row in answer.results}, answer.coverage.complete) == (want, change != "vanish")
