"""Another package can add a harness, and cannot bring the others down."""

import os
import shutil
import subprocess
import sys

import pytest

from claude_store import ClaudeSession
from support import ROOT, settle

EXAMPLE = ROOT / "fixtures" / "plugin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([*pip, "--target", folder / "site", source], check=True, env={"HOME": str(folder)})
    return folder / "site"


@pytest.fixture
def site(installed, home, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE / "fixtures" / "home", home, dirs_exist_ok=True)
    ClaudeSession(home).prompt("hello").save()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    return shutil.copytree(installed, tmp_path / "site", ignore=shutil.ignore_patterns("__pycache__"))


def test_the_contract_tests_pass_on_the_example(site):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "acme"]
    files = ["tests/adapters/test_contract.py", "tests/adapters/test_contract_faults.py"]
    env = {**os.environ, "SESSION_FORENSICS_FIXTURES": str(EXAMPLE / "fixtures")}
    done = subprocess.run([*command, *files], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_what_an_earlier_version_of_a_plugin_cached_is_not_used(site, home, run):
    def projects():
        return {row["ref"]: row["cwd"] for row in run("list_history", "--json").json["results"]}

    settle(home)
    assert projects() == {"acme:a1": "/home/dev/shop", "claude-code:s1": "/home/dev/shop"}
    store = site / "acme_sessions/store.py"
    store.write_text(store.read_text().replace('cwd=r.name("cwd")', 'cwd="/changed"'))
    assert projects()["acme:a1"] == "/changed"


@pytest.mark.parametrize(
    ("file", "added", "cause"),
    [
        ("__init__.py", "import no_such_package", "uninstall acme-sessions"),
        ("__init__.py", "raise SystemExit(0)", "SystemExit"),
        ("__init__.py", "HARNESSES = ['acme']", "must be a Harness"),
        ("__init__.py", "HARNESSES = [HARNESSES[0]._replace(name='codex')]", "'codex' is taken"),
        ("store.py", "def (", "SyntaxError"),
        ("store.py", "Acme.sessions = None", "TypeError"),
    ],
)
def test_a_broken_plugin_is_a_gap(site, run, file, added, cause):
    with (site / "acme_sessions" / file).open("a") as source:
        source.write(added)
    miss = run("analyze", "search", "quince", "--json")
    (gap,) = (warning for warning in miss.json["coverage"]["warnings"] if warning["code"] == "adapter")
    assert (miss.code, miss.json["coverage"]["sessions"], cause in gap["problem"]) == (3, 1, True)
    assert cause in run("doctor").out
