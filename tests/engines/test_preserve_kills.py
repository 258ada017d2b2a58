"""However preserve is stopped, and whatever runs beside it, nothing is lost."""

import errno
import itertools
import json
import os
import random
import shutil
import signal
import sys
from pathlib import Path

import pytest

import opencode_store
from _core.base.errors import Refusal
from _core.engines.preserving.preserving import preserve
from _core.engines.verifying.verdicts import verify
from _core.model.scope import Scope
from _core.questions.prompts import Selection, extract_prompts
from claude_store import ClaudeSession
from support import unpacked

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
EARLY = {"grows", "will be rewritten", "will be swept", "will be deleted", "stays"}
LATE = EARLY | {"more", "rewritten", "new"}
CHANGES = ("os.rename", "os.link", "tempfile.mkstemp")
REMOVALS = ("os.remove", "os.rmdir")


@pytest.fixture
def behind(home, tmp_path, monkeypatch):
    """An archive whose source has since grown, been rewritten and been swept."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # a kill, unlike a power cut, needs none
    grows = ClaudeSession(home, "a").prompt("grows").save()
    ClaudeSession(home, "b").prompt("will be rewritten").save()
    swept = ClaudeSession(home, "c").prompt("will be swept").save()
    store = opencode_store.Store(home / ".local/share/opencode/opencode.db")
    store.session("ses_a"), store.user("stays"), store.session("ses_b"), store.user("will be deleted")
    preserve(Scope(), str(tmp_path / "behind"))
    grows.prompt("more").save(), swept.path.unlink()
    ClaudeSession(home, "b").prompt("rewritten").save(), ClaudeSession(home, "d").prompt("new").save()
    store.connection.executescript(
        "DELETE FROM part WHERE session_id = 'ses_b'; DELETE FROM session WHERE id = 'ses_b'"
    )
    store.connection.close()
    return tmp_path / "behind"


def prompts(archive):
    return [row["text"] for row in extract_prompts(Scope(homes=(str(archive),), cache=False), Selection()).results]


def start(archive, prepare=lambda: None):
    if pid := os.fork():
        return pid
    code = 1
    try:
        prepare()
        code = preserve(Scope(), str(archive)).exit_code
    finally:
        os._exit(code)


def outcome(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def dies_at(step, events=CHANGES):
    def prepare():
        steps = itertools.count()
        sys.addaudithook(
            lambda event, _: event in events and next(steps) == step and signal.raise_signal(signal.SIGKILL)
        )

    return prepare


def assert_whole(archive):
    assert preserve(Scope(), str(archive)).coverage.complete
    assert sorted(prompts(archive)) == sorted(LATE)
    assert verify(str(archive), Scope()).extra["passed"]
    assert {path.name for path in archive.iterdir()} == {"archive-manifest.jsonl", "archive.lock", "current", "earlier"}


def test_a_kill_before_any_write_or_rename_loses_nothing(behind, tmp_path):
    for step in itertools.count():
        archive = shutil.copytree(behind, tmp_path / str(step))
        if (code := outcome(start(archive, dies_at(step)))) == 0:
            break
        assert code == -signal.SIGKILL
        assert set(prompts(archive)) >= EARLY, step
        checked = verify(str(archive), Scope())
        assert checked.extra["passed"], step
        for path in (row["found_in"] for row in checked.results if row["found_in"].endswith(".jsonl.kept.zst")):
            assert json.loads(unpacked(Path(path)).splitlines()[-1])["message"]["content"] in prompts(archive), step
        assert_whole(archive)
    assert step > 15


@pytest.mark.parametrize("seed", range(4))
def test_runs_killed_one_after_another_at_random_points_lose_nothing(behind, seed):
    for step in random.Random(seed).choices(range(45), k=6):
        assert outcome(start(behind, dies_at(step, CHANGES + REMOVALS))) in (0, -signal.SIGKILL)
        assert set(prompts(behind)) >= EARLY
    assert_whole(behind)


def test_runs_at_the_same_time_take_turns(behind):
    assert [outcome(pid) for pid in [start(behind) for _ in range(3)]] == [0, 0, 0]
    assert_whole(behind)


def test_a_full_disk_is_refused_and_loses_nothing(behind, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(Refusal, match="No space left"):
        patched.setattr(os, "fsync", full)
        preserve(Scope(), str(behind))
    assert set(prompts(behind)) == EARLY
    assert_whole(behind)


def test_a_file_system_without_hard_links(behind, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    assert_whole(behind)
