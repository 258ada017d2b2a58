"""What the cache holds, and when it is not used."""

import marshal
import os
import shutil
import stat
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from _core.base import limits
from _core.containers.reader import Reader
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import Triage, triage
from _core.questions.usage import usage
from _core.sessions import digesting, stamps
from _core.sessions.cache import SUFFIX, cache_folder
from claude_store import ClaudeSession
from random_store import KEY
from support import ROOT, settle

QUESTIONS = (list_sessions, triage, extract_prompts, usage)


def ask_all(scope=None):
    return [question(scope or Scope()).as_json() for question in QUESTIONS]


def files():
    return list(Path(cache_folder()).glob(f"*{SUFFIX}"))


def held():
    """Every string in the cache, those in packed and compressed values too."""
    found = []
    for path in files():
        raw = path.read_bytes()
        while raw:
            end = 12 + int.from_bytes(raw[:8])
            found += strings(marshal.loads(raw[12:end]))
            raw = raw[end:]
    return "\n".join(found)


def strings(value):
    if isinstance(value, bytes):
        starts = [at for at in range(len(value)) if value[at : at + 2] == b"\x78\x01"]
        return [value.decode("latin-1"), *(inflated(value[at:]) for at in starts)]
    if isinstance(value, dict | list | tuple):
        return [text for item in (value.items() if isinstance(value, dict) else value) for text in strings(item)]
    return [str(value)]


def inflated(raw):
    try:
        return zlib.decompressobj().decompress(raw).decode("latin-1")
    except zlib.error:
        return ""


@pytest.fixture
def cached(home):
    session = ClaudeSession(home).prompt("alpha").reply("ok").prompt("in between").prompt("last").reply("ok").save()
    ClaudeSession(home, "other").prompt("beta").reply("ok").save()
    settle(home)
    ask_all()
    assert "in between" in held()
    return session


def test_it_answers_without_reading_and_is_owner_only(cached, monkeypatch):
    want = ask_all(Scope(cache=False))
    monkeypatch.setattr(digesting, "make", None)
    assert ask_all() == want
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in (cache_folder(), *files())] == [0o700, 0o600]


def test_a_change_that_keeps_size_and_mtime_is_noticed(cached):
    replacement = cached.path.with_name("new")
    replacement.write_bytes(cached.path.read_bytes().replace(b"alpha", b"omega"))
    settle(replacement)
    replacement.replace(cached.path)
    assert list_sessions(Scope()).results[0]["title"] == "omega"


@pytest.mark.parametrize("spoil", [lambda raw: raw[:200], lambda raw: raw.replace(b"alpha", b"omega"), lambda raw: b""])
def test_a_damaged_file_is_a_miss(cached, spoil):
    (path,) = files()
    path.write_bytes(spoil(path.read_bytes()))
    assert ask_all() == ask_all(Scope(cache=False))


def test_a_folder_that_cannot_be_written_or_would_be_in_a_store(cached, monkeypatch):
    for base in (cached.path / "not-a-folder", cached.root / "cache"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(base))
        assert list_sessions(Scope()).total == usage(Scope()).total == 2
        assert not base.exists()


@pytest.mark.parametrize(
    "remove",
    [
        lambda session: session.path.unlink(),
        lambda session: session.path.write_bytes(session.path.read_bytes().replace(b"in between", b"-")),
        lambda session: shutil.rmtree(session.root / "projects"),
        lambda session: shutil.rmtree(session.root),
    ],
)
@pytest.mark.parametrize("ask", [list_sessions, lambda scope: search(scope, Query(["beta"]))])
def test_what_was_deleted_leaves_the_cache_with_the_next_question(cached, remove, ask):
    remove(cached)
    ask(Scope())
    assert "in between" not in held()


def test_another_homes_entries_stay_until_that_home_is_gone(cached, tmp_path):
    settle(ClaudeSession(tmp_path).prompt("elsewhere").save().path)
    list_sessions(Scope(homes=(str(tmp_path),)))
    list_sessions(Scope())
    assert "elsewhere" in held() and "alpha" in held()
    shutil.rmtree(tmp_path / ".claude")
    list_sessions(Scope())
    assert "elsewhere" not in held() and "alpha" in held()


def test_the_files_of_the_first_release_are_removed(cached):
    for name in ("summaries.cache", "prompts-to-find.cache", "recall.sqlite"):
        Path(cache_folder(), name).write_text("a prompt")
    list_sessions(Scope())
    assert [name for name in os.listdir(cache_folder()) if name.endswith((".cache", ".sqlite"))] == ["recall.sqlite"]


@pytest.mark.parametrize("order", [(True, False, True), (False, True, False)])
def test_a_secret_is_never_stored_and_still_shown_when_asked_for(home, order):
    session = ClaudeSession(home).prompt(f"why is {KEY} refused?").call("Bash", {"command": "env"})
    session.result(f"METRICS_API_KEY={KEY}").prompt(f"and {KEY}?").reply(f"{KEY} expired")
    session.raw(type="custom-title", customTitle=f"about {KEY}").save()
    settle(home)
    for redact in order:
        assert [KEY in str(answer) for answer in ask_all(Scope(redact=redact))] == [not redact] * len(QUESTIONS)
        assert KEY not in held()
    assert "refused?" in held()


def test_a_shortage_of_memory_is_not_stored(home, monkeypatch):
    settle(ClaudeSession(home).prompt("first").reply("ok").prompt("second").save().path)
    parse = Reader.parse

    def short_of_memory(reader, path, number, *rest):
        if number == 3:
            raise MemoryError
        return parse(reader, path, number, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Reader, "parse", short_of_memory)
        assert [problem.code for problem in list_sessions(Scope()).coverage.problems] == ["memory"]
    later = list_sessions(Scope())
    assert (later.results[0]["prompts"], later.coverage.complete) == (2, True)


def test_a_look_at_one_session_does_not_change_what_a_large_scope_reports(home, monkeypatch):
    small = ClaudeSession(home, "small").prompt("go").reply("first")
    for output in ("fine", "BROKEN", "fine"):
        small.call("Bash", {}).result(output)
    small.reply("done").prompt("thanks").reply("welcome").save()
    small.path.write_bytes(small.path.read_bytes().replace(b"BROKEN", b"BR\xffKEN"))
    ClaudeSession(home, "large").prompt("x" * 100_000).save()
    settle(home)
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 50_000)
    alone = triage(Scope(), Triage(["small"])).coverage
    assert (alone.skimmed, alone.complete) == (False, False)
    assert triage(Scope()).coverage == triage(Scope(cache=False)).coverage
    assert triage(Scope()).coverage.skimmed and not triage(Scope(thorough=True)).coverage.complete


@pytest.mark.parametrize(
    ("edited", "matters"),
    [("kit/adapter.py", True), ("qoder/store.py", True), ("claude_code/skim.py", True), ("codex/store.py", False)],
)
def test_copies_of_the_code_agree_until_what_reads_a_harness_is_edited(tmp_path, monkeypatch, edited, matters):
    ours = stamps.code_version("qoder")
    shutil.copytree(ROOT / "_core", tmp_path / "core", copy_function=shutil.copy, ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(stamps, "CORE", str(tmp_path / "core"))
    monkeypatch.setattr(stamps, "_shared_version", stamps._shared_version.__wrapped__)
    assert stamps.code_version.__wrapped__("qoder") == ours
    (tmp_path / "core" / "adapters" / edited).write_text("edited")
    assert (stamps.code_version.__wrapped__("qoder") != ours) == matters


def test_what_other_code_stored_is_not_used(cached, monkeypatch):
    monkeypatch.setattr("_core.sessions.cache.code_version", lambda _: b"next")
    read, make = [], digesting.make
    monkeypatch.setattr(digesting, "make", lambda *given: read.append(given) or make(*given))
    assert list_sessions(Scope()).total == len(read) == 2


def test_four_scripts_at_once(full_home, run):
    settle(full_home)
    with ThreadPoolExecutor(4) as pool:
        outputs = set(pool.map(lambda _: run("triage", "--json", "--limit", "0").out, range(4)))
    assert outputs == {run("triage", "--json", "--limit", "0", "--no-cache").out}
