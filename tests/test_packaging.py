"""The skill works as a copied folder and as a wheel, with nothing else installed."""

import os
import shutil
import subprocess
import sys
import zipfile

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
    listed = bare(skill / "scripts/list_history.py", "--home", FIXTURE_HOME, "--harness", "claude-code", cwd=tmp_path)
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


def test_the_wheel_holds_the_skill_and_its_command_runs(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "home", "build", "*.egg-info"))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert files(site / "session_forensics/skill") == files(ROOT)
    launch = ("-c", "from session_forensics.skill.scripts._launcher import main; main()")
    options = {"env": {**os.environ, "PYTHONPATH": str(site)}, "cwd": tmp_path}
    listed = bare(*launch, "list-history", "--home", FIXTURE_HOME, "--harness", "claude-code", **options)
    assert (listed.returncode, len(listed.stdout.splitlines())) == (0, 14)
    unknown = bare(*launch, "nonsense", **options)
    assert unknown.returncode == 2 and "list-history" in unknown.stderr
