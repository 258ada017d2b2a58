"""The manual cannot drift: its commands run, its links lead somewhere, and its generated pages are current."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from generate_references import PAGES
from support import FIXTURE_HOME, ROOT

SKILL = (ROOT / "SKILL.md").read_text("utf-8")
README = (ROOT / "README.md").read_text("utf-8")
DOCUMENTS = [ROOT / "SKILL.md", ROOT / "README.md", *sorted((ROOT / "references").rglob("*.md"))]
EXAMPLES = {
    "REF": "claude-code:3dd11f71",
    "WORDS": "discount",
    "SENTENCE": "a rule for bulk discounts",
    "TERM": "bulk discount",
    "TIME": "2026-12-24",
    "LINE": "20",
    "N": "2",
    "NAME": "pricing/src/rules.py",
    "DATE": "2026-12-25",
    "FOLDER": "/home/dev/pricing",
    "COMMAND": "rm ",
}


def test_every_command_in_the_skill_runs(full_home, run, tmp_path):
    """In order, as an agent would: a later command may use what an earlier one gave."""
    (full_home / ".claude/file-history/3dd11f71-1e24-41bd-8756-ae2040bca02a/key@v1").write_text("sk-" + "a1B2" * 10)
    values = EXAMPLES | {
        name: str(tmp_path / name.lower()) for name in ("BASE", "SHARED", "DIR", "ARCHIVE", "SAVED", "BUNDLE")
    }
    values["MAP.html"] = str(tmp_path / "map.html")
    commands = re.findall(r"`python3 scripts/(\w+)\.py([^`]*)`", SKILL)
    assert len(commands) > 25
    for script, rest in commands:
        if script == "NAME":
            continue
        rest, _, saved = rest.partition(" > ")
        result = run(script, *(values.get(word, word) for word in shlex.split(rest)))
        assert result.code == 0, (script, rest, result.err)
        if saved:
            (tmp_path / saved.lower()).write_text(result.out, "utf-8")
        if plan := re.search(r"--approve (\w+)", result.out):
            values["PLAN"] = plan[1]
    assert (tmp_path / "dir/pricing/src/rules.py").is_file()


def test_the_readmes_samples_give_a_clean_answer_with_no_package_installed():
    commands = re.findall(r"^(?:\$ )?python3 (scripts/.*--home fixtures/home.*)$", README, re.MULTILINE)
    runs = [
        subprocess.run([sys.executable, "-S", *shlex.split(command)], cwd=ROOT, capture_output=True, encoding="utf-8")
        for command in commands
    ]
    assert [(done.returncode, "Coverage complete" in done.stdout + done.stderr) for done in runs] == [(0, True)] * 5
    shown = README.partition(commands[0] + "\n")[2].partition("```")[0]
    assert all(part in runs[0].stdout for part in shown.split("…"))


def test_the_walk_through_gives_what_it_shows(run, tmp_path):
    """From a file that is gone to a verified bundle."""
    (tmp_path / "fixtures").mkdir()
    shutil.copytree(FIXTURE_HOME / ".claude", tmp_path / "fixtures/home/.claude")
    page = (ROOT / "references/incidents.md").read_text("utf-8")
    steps = re.findall(r"^\$ python3 scripts/(\w+)\.py (.*)\n((?:(?!\$ |```).*\n)*)", page, re.MULTILINE)
    assert len(steps) == 7
    for script, rest, shown in steps:
        rest, _, saved = rest.partition(" > ")
        result = run(script, *shlex.split(rest), cwd=tmp_path)
        assert result.code == 0, result.err
        if saved:
            (tmp_path / saved).write_text(result.out, "utf-8")
        pattern = ".*".join(re.escape(part.strip()) for part in shown.split("…"))
        assert re.search(pattern, result.out + result.err, re.DOTALL), result.out + result.err


def test_the_skill_is_short_and_routes_to_every_script():
    assert len(SKILL.splitlines()) < 200
    assert [path.name for path in (ROOT / "scripts").glob("[!_]*.py") if f"scripts/{path.name}" not in SKILL] == []


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda path: path.name)
def test_links_lead_somewhere(document):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", document.read_text("utf-8"))
    assert [link for link in links if not (document.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [path.name for path in (ROOT / "references").glob("*.md") if f"references/{path.name}" not in README] == []


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (ROOT / name).read_text("utf-8") == PAGES[name](), "run tests/generate_references.py"
