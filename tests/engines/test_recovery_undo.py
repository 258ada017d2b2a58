"""Taking back what a session did, and help with a choice that finds nothing."""

import hashlib
import random
import shlex
import shutil
import subprocess
import sys

import pytest

from _core.base import limits
from _core.base.errors import Refusal
from _core.model.scope import Scope
from _core.questions.read_session import View, read_session
from recovery_support import SHOP, FileSession, recover, report
from support import ROOT


def undone(out, ref="s2", **options):
    return {row["path"].rpartition("/")[2]: row["bytes"] for row in recover(out, before=ref, **options)}


@pytest.fixture
def wrecked(home):
    FileSession(home, id="s1").write("plan.md", "plan\n").write("src/b.py", "b\n").write("kept", "k").save()
    session = FileSession(home, id="s2", start="2026-03-02").read("a", "1\n").edit("a", "1", "2").edit("a", "2", "3")
    session.backup("new", None).write("new", "n").shell("rm -r plan.md src lost; echo x > unseen; mv a c")
    return session.read("kept", "k").save()


@pytest.mark.parametrize("shortcuts", [False, True])
def test_each_changed_file_comes_back_as_it_was(wrecked, tmp_path, monkeypatch, shortcuts):
    if shortcuts:
        monkeypatch.setattr(limits, "SHORTCUT_BYTES", 1)
    assert undone(tmp_path / "out") == {"a": b"1\n", "plan.md": b"plan\n", "b.py": b"b\n"}
    extra = report(before="s2").extra
    assert (extra["created"], extra["created_inferred"]) == ([f"{SHOP}/c", f"{SHOP}/new"], [f"{SHOP}/c"])
    assert {row["path"].rpartition("/")[2]: row["obstacle"] for row in extra["unrecoverable"]} == {
        "lost": "not_recorded", "src": "folder", "unseen": "unknown_if_new",
    }  # fmt: skip


def test_going_back_to_one_call(wrecked, tmp_path):
    calls = read_session(Scope(), View("s2", kinds=["tool_call"], tools=["edit"])).results
    assert undone(tmp_path / "out", event=calls[1]["n"], paths=("a",)) == {"a": b"2\n"}
    with pytest.raises(Refusal, match="has events 1 to"):
        report(before="s2", event=999)
    with pytest.raises(Refusal, match="--before"):
        report(event=1)


def test_a_write_that_says_it_created_the_file(home):
    FileSession(home, id="s1").write("old", "1").save()
    session = FileSession(home, id="s2", start="2026-03-02")
    for name in ("old", "new"):
        session.call("Write", {"file_path": f"{SHOP}/{name}", "content": "2"}).result("File created successfully")
    session.save()
    answer = report(before="s2")
    assert answer.extra["created"] == [f"{SHOP}/new"]
    assert ["may have been gone" in row["caveat"] for row in answer.results] == [True]


def test_a_later_change_is_warned_of(wrecked, home):
    FileSession(home, id="s3", start="2026-03-03").write("plan.md", "better\n").read("new", "n").save()
    assert report(before="s2").extra["changed_since"] == [f"{SHOP}/plan.md"]


def test_a_command_on_the_whole_tree_gives_back_what_it_may_have_lost(home):
    FileSession(home, id="s1").write("a", "1").write("b", "2").write("/elsewhere/c", "3").save()
    FileSession(home, id="s2", start="2026-03-02").shell("git reset --hard").read("b", "2").save()
    answer = report(before="s2")
    assert [(row["path"], row["undoes"]["certain"]) for row in answer.results] == [(f"{SHOP}/a", False)]
    assert answer.extra["wide_commands"][0]["command"] == "git reset --hard"


def test_a_state_that_came_after_a_change_is_not_given_as_the_one_before(home):
    FileSession(home, id="s1").write("old.py", "1").shell("seq 2 > old.py").save()
    FileSession(home, id="s2", start="2026-03-02").shell("sed -i s/1/2/ *.py").read("a.py", "2").save()
    answer = report(before="s2")
    assert [row["obstacle"] for row in answer.extra["unrecoverable"]] == ["not_recorded", "changed_unrecorded"]
    assert answer.exit_code == 3


def test_naming_the_session_that_deleted_a_file_points_to_the_one_that_holds_it(home):
    FileSession(home, id="s1").write("src/a", "1").save()
    FileSession(home, id="s2", start="2026-03-02").shell("rm -r src").save()
    assert report("s2").extra["elsewhere"] == [{"path": f"{SHOP}/src/a", "ref": "claude-code:s1", "versions": 1}]


@pytest.mark.parametrize("typed", ["backfill.sql", "tmp_bakfill.sql", "TMP_backfill.sql", "db/tmp_backfill.py"])
def test_a_path_without_a_match_names_the_near_ones(home, typed):
    FileSession(home).write("tmp_backfill.sql", "1").write("tmp_other.txt", "2").save()
    assert [row["path"] for row in report(paths=(typed,)).extra["near"]] == [f"{SHOP}/tmp_backfill.sql"]


def test_a_sessions_first_second_finds_what_it_began_with(home):
    FileSession(home, id="s1").write("a", "old").save()
    FileSession(home, id="s2", start="2026-03-02T09:00:00.4Z").read("a", "by hand").edit("a", "by", "no").save()
    assert [row["size"] for row in report(at="2026-03-02T09:00:01Z").results] == [len("by hand")]


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_takes_the_sessions_patch_back(home, tmp_path, run):
    project = tmp_path / "project"
    project.mkdir()
    before = {"dos ü.txt": b"\xef\xbb\xbfa\r\nb\r\n", "bare": b"1", "gone": b"caf\xe9\n", "empty": b""}
    after = {"dos ü.txt": b"\xef\xbb\xbfa\r\nc\r\n", "bare": b"2", "new": b"n\n"}
    session = FileSession(home, cwd=str(project))
    for name, data in {**before, "new": None}.items():
        session.backup(name, data)
    session.edit("dos ü.txt", "b", "c").write("bare", "2").write("new", "n\n").shell("rm gone empty lost").save()
    for name, data in after.items():
        (project / name).write_bytes(data)
    script = [sys.executable, ROOT / "scripts/recover_content.py", "diff", "--before", "s1"]
    patch = subprocess.run(script, capture_output=True, check=True)
    subprocess.run(["git", "apply", "-R"], cwd=project, input=patch.stdout, check=True)
    assert {path.name: data for path, data in tree(project).items()} == before
    assert b"lost: no earlier content" in patch.stderr
    assert "bare has changed again" in run("recover_content", "diff", "--before", "s1").err


NAMES = ["a.txt", "b c.txt", "d/a.txt", "d/é.py", "e/f.md"]
PIECES = [*"ab \n\n'\"\\$%`*#!é\t", "$HOME", "\\n", "EOF", "-n"]


class Player:
    """Does random things to a real folder, and records each as a harness would."""

    def __init__(self, seed, home, folder):
        self.rng, self.folder, self.session = random.Random(seed), folder, FileSession(home, cwd=str(folder))
        for name in self.rng.sample(NAMES, 3):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self.text().encode())
        self.start = tree(folder)
        self.shown = set(self.rng.sample(sorted(self.start), 2))
        for path in sorted(self.shown):
            self.session.backup(str(path), self.start[path])
        self.existed = set(self.start.items())

    def text(self):
        return "".join(self.rng.choices(PIECES, k=self.rng.randrange(1, 9)))

    def command(self):
        name, other = (shlex.quote(name) for name in self.rng.sample(NAMES, 2))
        text, arrow = self.text(), self.rng.choice([">", ">", ">>"])
        return self.rng.choice([
            f"cat {arrow} {name} <<'END'\n{text}\nEND\n:",
            f"cat <<END {arrow} {name}\n{text.replace('`', '')} \nEND\n:",
            f"echo {shlex.quote(text)} {arrow} {name}", f"printf {shlex.quote(text)} x {arrow} {name}",
            f"printf %s {shlex.quote(text)} | tee {name}", f"(cd d && echo {shlex.quote(text)} > a.txt)",
            f"mv {name} {other}", f"cp {name} {other}", f"rm {name}", f"seq 2 {arrow} {name}",
            "rm -rf d", "mkdir -p d e", "rm -f *.txt", f"test -f {name}", f"cat {name}", "false",
        ])  # fmt: skip

    def step(self):
        path, kind = self.folder / self.rng.choice(NAMES), self.rng.random()
        if kind < 0.15 and path.parent.is_dir():
            self.session.backup(str(path), path.read_bytes() if path.exists() else None)
            path.write_bytes((text := self.text()).encode())
            self.session.write(str(path), text)
        elif kind < 0.3 and path.exists() and b"a" in path.read_bytes():
            path.write_bytes(path.read_bytes().replace(b"a", b"A"))
            self.session.edit(str(path), "a", "A", every=True)
        else:
            self.run([self.command() for _ in range(self.rng.randrange(1, 3))])
        self.existed |= set(tree(self.folder).items())

    def run(self, commands):
        """The first command's result is on disk only for a moment, so it is run on a copy as well."""
        copy = shutil.copytree(self.folder, self.folder.with_name("copy"))
        self.bash(commands[0], copy)
        self.existed |= {(self.folder / path.relative_to(copy), data) for path, data in tree(copy).items()}
        shutil.rmtree(copy)
        line = self.rng.choice(["\n", " && ", " || "]).join(commands)
        code, output = self.bash(line, self.folder)
        self.session.shell(line, content=f"Exit code {code}\n{output}" if code else output.strip(), error=code > 0)

    def bash(self, line, folder):
        done = subprocess.run(["bash", "-c", line], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.returncode, done.stdout.decode(errors="replace")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("seed", range(25))
def test_what_is_called_exact_was_on_disk_and_undo_gives_the_start(home, tmp_path, seed):
    player = Player(seed, home, tmp_path / "project")
    for _ in range(12):
        player.step()
    player.session.save()
    real = {(str(path), hashlib.sha256(data).hexdigest()) for path, data in player.existed}
    exact = {(row["path"], row["sha256"]) for row in report(all_versions=True).results if row["fidelity"] == "exact"}
    assert exact
    assert exact <= real
    restored = {row["path"]: row for row in recover(tmp_path / "out", before="s1")}
    end = tree(player.folder)
    for path in player.shown:
        assert (restored[str(path)]["bytes"] if str(path) in restored else end.get(path)) == player.start[path]
    start = {str(path): data for path, data in player.start.items()}
    assert all(row["bytes"] == start.get(path) for path, row in restored.items() if row["fidelity"] == "exact")
    extra = report(before="s1").extra
    assert start.keys().isdisjoint(set(extra["created"]) - set(extra["created_inferred"]))


def test_a_file_that_came_and_went_is_named(home, run):
    FileSession(home, id="s1").backup("note", None).write("note", "n").shell("rm note").save()
    extra = report(before="s1").extra
    assert (extra["transient"], extra["created"]) == ([f"{SHOP}/note"], [])
    assert "so nothing to undo" in run("recover_content", "report", "--before", "s1").out


def test_a_report_gives_the_chosen_version_first_and_once(home, run):
    FileSession(home, id="s1").write("a", "1").write("a", "2").write("a", "3").save()
    lines = run("recover_content", "report", "--path", "a").out.splitlines()
    assert [line.split()[0] for line in lines if " of 3 " in line] == ["v3", "v1", "v2"]
