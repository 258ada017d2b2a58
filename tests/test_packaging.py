"""The skill works as a copied folder and as a wheel, with nothing else installed."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from skills_ref import validate

from _core.engines.installing import NAME, PARTS
from support import FIXTURE_HOME, ROOT


def bare(*args, **options):
    return subprocess.run([sys.executable, "-S", *map(str, args)], capture_output=True, text=True, **options)


def files(folder):
    found = (path for part in PARTS for path in [folder / part, *(folder / part).rglob("*")] if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in found if "__pycache__" not in path.parts}


def test_an_installed_skill_is_whole_valid_and_runs(run, tmp_path):
    skill = tmp_path / "my skills" / NAME
    assert run("install_skill", "--to", skill.parent).code == 0
    assert (files(skill), validate(skill)) == (files(ROOT), [])
    listed = bare(
        skill / "scripts/list_history.py",
        "--home",
        FIXTURE_HOME,
        "--harness",
        "claude-code",
        "--limit",
        "0",
        cwd=tmp_path,
    )
    assert (listed.returncode, len(listed.stdout.splitlines())) == (0, 14)


def test_installing_again_replaces_only_an_earlier_copy(run, home):
    skill = home / ".claude/skills" / NAME
    run("install_skill")
    (skill / "scripts/stale.py").touch()
    assert (run("install_skill").code, (skill / "scripts/stale.py").exists()) == (0, False)
    (skill / "notes.txt").write_text("mine")
    assert "notes.txt" in run("install_skill").err
    assert run("install_skill", "--force").code == 0
    assert [path.read_text() for path in skill.parent.glob(f".*/{NAME}/notes.txt")] == ["mine"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the wheel is installed."""
    folder = tmp_path_factory.mktemp("wheel")
    source = folder / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "home", "build", "*.egg-info"))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


def with_site(site, cwd):
    return {"env": {**os.environ, "PYTHONPATH": str(site)}, "cwd": cwd}


def test_the_wheel_holds_the_skill_and_its_command_runs(site, tmp_path):
    assert files(site / "session_forensics/skill") == files(ROOT)
    launch = ("-c", "from session_forensics.skill.scripts._launcher import main; main()")
    options = with_site(site, tmp_path)
    listed = bare(
        *launch, "list-history", "--home", FIXTURE_HOME, "--harness", "claude-code", "--limit", "0", **options
    )
    assert (listed.returncode, len(listed.stdout.splitlines())) == (0, 14)
    (installed,) = site.glob("*.dist-info")
    assert bare(*launch, "--version", **options).stdout.split()[1] == installed.stem.rpartition("-")[2]
    unknown = bare(*launch, "nonsense", **options)
    assert unknown.returncode == 2 and "list-history" in unknown.stderr


def test_the_examples_on_the_python_page_give_what_it_shows(site):
    done = bare("-m", "doctest", "-v", "references/python.md", **with_site(site, ROOT))
    assert done.returncode == 0 and "Test passed" in done.stdout and " 0 tests in" not in done.stdout, done.stdout


def test_the_python_functions_leave_their_process_alone(site):
    program = """
import gc, sys, session_forensics as sf
before = gc.get_threshold()
sf.search(terms=["cart"], home=["fixtures/home"], harness=["claude-code", "opencode"])
print(gc.get_threshold() == before, "multiprocessing" in sys.modules, "_core" in sys.modules)
"""
    assert bare("-c", program, **with_site(site, ROOT)).stdout.split() == ["True", "False", "False"]


def test_a_type_checker_knows_the_arguments_and_the_results(site, tmp_path):
    (tmp_path / "use.py").write_text(
        "import session_forensics as sf\n"
        "count: int = sf.list_sessions(home=['x']).results[0]['prompts']\n"
        "sf.search(terms=['x']).results[0]['snipet']\n"
        "sf.triage(sinse='7d')\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "use.py"]
    found = subprocess.run(command, capture_output=True, text=True, **with_site(site, tmp_path)).stdout
    assert [line.split(":")[1] for line in found.splitlines() if ": error:" in line] == ["3", "4"], found
