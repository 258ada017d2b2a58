"""Every test runs with an emptied environment and a scratch home, so that none can reach the real ones."""

import os
import shutil
import tempfile
import time

import pytest
from hypothesis import HealthCheck, settings

from _core.engines.search import ripgrep
from search_paths import shortcuts
from support import FIXTURE_HOME, Result, run_script

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

KEPT = ("PATH", "SYSTEMROOT", "PYTEST_CURRENT_TEST")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """The empty scratch home that HOME points to."""
    scratch = tmp_path_factory.mktemp("scratch")
    for name in set(os.environ) - set(KEPT):
        monkeypatch.delenv(name)
    for name, folder in {"HOME": "home", "USERPROFILE": "home", "XDG_CACHE_HOME": "cache", "TMPDIR": "tmp"}.items():
        (scratch / folder).mkdir(exist_ok=True)
        monkeypatch.setenv(name, str(scratch / folder))
    for name, value in {"LANG": "C.UTF-8", "TZ": "UTC", "SESSION_FORENSICS_DEBUG": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", None)  # it remembers the first TMPDIR that it saw
    if hasattr(time, "tzset"):
        time.tzset()
    return scratch / "home"


@pytest.fixture
def full_home(home):
    """The scratch home, holding a copy of every harness's fixtures."""
    shutil.copytree(FIXTURE_HOME, home, dirs_exist_ok=True)
    return home


@pytest.fixture(params=["plain", "stdlib", "ripgrep"])
def each_path(request, monkeypatch):
    """A search parses everything, or scans first: in Python, or with ripgrep."""
    if request.param == "ripgrep" and not ripgrep.program():
        pytest.skip("ripgrep is not installed")
    if request.param != "plain":
        shortcuts(monkeypatch, request.param)


@pytest.fixture
def run():
    """Runs a script in a process of its own: run("analyze", "search", "word", "--json").json["results"]."""

    def call(script, *args, **options) -> Result:
        return run_script(script, *args, **options)

    return call
