"""Files that were written, moved, shown and removed through the shell."""

import random

import pytest

from recovery_support import SHOP, FileSession, recover, report, states

HEREDOC = "cat > a <<'EOF'\n$x\nEOF"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def latest(out):
    rows = recover(out, partial=True)
    return {row["path"].removeprefix(f"{SHOP}/"): (row["bytes"], row["fidelity"]) for row in rows if not row["deleted"]}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (HEREDOC, {"a": (b"$x\n", "exact")}),
        ("mkdir -p d && cd d\ncat <<E >b\n\\$1\nE\nchmod +x b", {"d/b": (b"$1\n", "exact")}),
        ("sudo tee /etc/x ~/y >/dev/null <<< hi", {"/etc/x": (b"hi\n", "exact"), "/home/dev/y": (b"hi\n", "exact")}),
        ("printf '%s=%d%%\\n' a 1 b 2 | tee a", {"a": (b"a=1%\nb=2%\n", "exact")}),
        ("{ echo -n a; echo -e 'b\\tc'; } > a", {"a": (b"ab\tc\n", "exact")}),
        ("echo 1 > a; echo 2 >> a", {"a": (b"1\n2\n", "replayed")}),
        ("echo 1 > a.c; cp a.c b.c; mkdir d; mv a.c d", {"b.c": (b"1\n", "replayed"), "d/a.c": (b"1\n", "replayed")}),
        ("echo 1 > d/a.c; mkdir e; mv d/*.c e; mv e f/../g.d", {"g.d/a.c": (b"1\n", "replayed")}),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Add File: a\n+1\n*** End Patch\nE", {"a": (b"1\n", "replayed")}),
        ("echo 'a\\nb' > a", {"a": (b"a\\nb\n", "replayed")}),
        ("echo 2 >> a", {"a": (b"2\n", "partial")}),
        ("cat > a <<E\n$USER\nE", {"a": (b"$USER\n", "partial")}),
        ("test -f a || echo 1 > a", {"a": (b"1\n", "partial")}),
        ("make && echo 1 > a; ls", {"a": (b"1\n", "partial")}),
        ("if x; then cd d; fi; echo 1 > a", {"d/a": (b"1\n", "partial")}),
        ("echo $USER > a; date > b; echo 1 > $OUT; echo 1 2> c; cd $D; echo 1 > e", {}),
        ("ssh host 'echo 1 > /a'; echo 'echo 1 > a' # > b", {}),
    ],
)
def test_what_a_command_writes(home, out, command, expected):
    FileSession(home).shell(command).save()
    assert latest(out) == expected


@pytest.mark.parametrize(
    ("command", "output", "failed", "fidelity"),
    [
        (HEREDOC, "Exit code 1\nbash: a: Permission denied", True, None),
        (f"{HEREDOC}\nls", "bash: line 1: a: Read-only file system", False, None),
        (f"cd d; {HEREDOC}", "bash: cd: d: No such file or directory", False, "partial"),
        (f"{HEREDOC}\npython a", "Exit code 1\nFileNotFoundError: No such file or directory: 'a'", True, "replayed"),
        (f"{HEREDOC}\npython a", "Blocked by a hook", True, "partial"),
        (f"printf % && {HEREDOC}\nls", "bash: printf: `%': missing format character", False, "partial"),
        (HEREDOC, "Command running in background with ID: b1", False, None),
    ],
)
def test_a_failure_leaves_nothing_exact(home, command, output, failed, fidelity):
    FileSession(home).shell(command, content=output, error=failed).save()
    assert [row["fidelity"] for row in report().results] == ([fidelity] if fidelity else [])


@pytest.mark.parametrize(
    "command", ["sed -i.bak -e s/1/2/ a", "seq 3 > a", "sort -o a b", "cp unknown.c ./a.c; mv a.c a"]
)
def test_a_change_that_cannot_be_replayed_is_not_passed_over(home, command):
    FileSession(home).write("a", "1\n").shell(command).edit("a", "1", "3").save()
    answer = report(paths=("a",))
    assert [(row["version"], bool(row["replay_stopped"])) for row in answer.results] == [(1, True)]
    assert "changed again" in answer.coverage.notes[0]


@pytest.mark.parametrize(
    "command",
    [
        "git reset --hard", "cd docs && git checkout main", "git checkout -- src", "git clean -fd", "git stash",
        "git pull", "git restore .", "git -C src apply p.diff", "black .", "uv run ruff check --fix", "npm run format",
        "npx prettier --write '**/*.py'", "python -m isort src", "cargo fmt", "tar xzf old.tgz", "python fix.py a.py",
        "find . -name '*.py' | xargs sed -i s/a/b/", "python - <<E\nopen('src/a.py', 'w')\nE",
    ],
)  # fmt: skip
def test_a_command_that_can_change_the_file_is_pointed_to(home, command):
    FileSession(home).write("src/a.py", "1").shell(command).save()
    [row] = report().results
    assert [each["command"] for each in row["later_commands"]] == [" ".join(command.split())]


@pytest.mark.parametrize(
    "command",
    [
        "grep -n x src/a.py | head", "sed -n 1,5p src/a.py", "python src/a.py", "pytest src/a.py", "cp src/a.py /tmp/",
        "git diff src/a.py && git add -A && git commit -m 'git reset --hard'", "git stash list", "git reset HEAD~",
        "git checkout -b fix", "git -C ../api reset --hard", "git checkout -- docs", "black --check .", "black docs",
        "ruff check src/a.py", "find . -name '*.pyc' -delete", 't=$(mktemp); rm "$t"', "npm test",
    ],
)  # fmt: skip
def test_a_command_that_cannot_is_not(home, command):
    FileSession(home).write("src/a.py", "1").shell(command).save()
    assert report(paths=("src/a.py",)).results[0]["later_commands"] == []


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("cd d && cat a", "1\n2", [(b"1\n2\n", "replayed")]),
        ("cat a", "1\n\n... [900 lines truncated] ...", []),
        ("cat a", "<persisted-output>\nOutput too large (2MB).", []),
        ("cat a", "(Bash completed with no output)", []),
        ("cat a | head", "1", []),
        ("cat -n a", "1", []),
        ("cat a; echo 2", "1\n2", []),
    ],
)
def test_a_file_shown_by_cat(home, out, command, output, expected):
    FileSession(home).shell(command, content=output).save()
    assert states(out) == expected


def test_trimmed_output_gives_way_to_a_better_record(home, out):
    session = FileSession(home).shell("cat a", content="1").backup("a", b"\n1\n\n")
    session.shell("sh tidy a").shell("cat a", content="1").save()
    assert states(out) == [(b"\n1\n\n", "exact")]
    assert report().results[0]["later_commands"] == []


@pytest.mark.parametrize(("tool", "written"), [("Bash", 1), ("PowerShell", 0)])
def test_what_powershell_writes_is_not_known(home, tool, written):
    session = FileSession(home, cwd="C:\\shop").write("C:\\shop\\d\\a", "1")
    session.call(tool, {"command": "echo 1 > b; rm -r d"}).result().save()
    assert [row["deleted"] for row in report().results] == [False] * written + [True]


WORDS = """
    rm mv cp git -C -r -t -i -o -- sed find -name -delete tee cat echo printf %s black tar x dd of= apply_patch cd mkdir
    xargs truncate checkout stash . .. / ~ a d/ * $x '' > >> 2> &> < <<< | && ; ( ) { } C:\\x \\ \0 \ud800
"""


def test_any_command_is_read_without_a_fault(home):
    rng, session = random.Random(3), FileSession(home).write("a", "1").write("d/a", "2")
    for _ in range(1500):
        session.shell(" ".join(rng.choices(WORDS.split(), k=rng.randrange(1, 7))), error=rng.random() < 0.1)
    session.shell("git -C d").save()
    assert {row["path"]: row["size"] for row in report(version=1, paths=(f"{SHOP}/a",)).results} == {f"{SHOP}/a": 1}
    assert report(before="s1").extra["wide_commands"]
