"""The shell reader: which commands a text would run, and what is known of each."""

import base64
import doctest
import random
import shutil
import subprocess

import pytest

from _core.engines import shell
from _core.engines.shell import dialect_of, read


def lines(text, dialect="posix"):
    script = read(text, "/p", dialect)
    assert script.complete
    return [" ".join([each.program, *each.arguments]) for each in script.commands if each.words]


def last(text, program="rm", dialect="posix"):
    return [each for each in read(text, "/p", dialect).commands if each.program == program][-1]


def test_the_example_in_the_docstring_holds():
    assert doctest.testmod(shell) == (0, 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a 1 && b || c; d | e |& f & g", ["a 1", "b", "c", "d", "e", "f", "g"]),
        ("echo 'rm x; y' \"a | b\" c#d # rm z", ["echo rm x; y a | b c#d"]),
        ("(a; { b; }) > out", ["a", "b"]),
        ('a "$(b "$(c)")" `d e` <(f)', ["c", "b $(…)", "d e", "f", "a $(…) $(…) $(…)"]),
        ("if a; then b; elif c; then d; else e; fi", ["a", "b", "c", "d", "e"]),
        ("for f in *.o; do rm $f; done; while a; do b; done", ["rm *.o", "a", "b"]),
        ("for ((i=0; i<3; i++)); do a $((i<<1)); done", ["a $((i<<1))"]),
        ("case $x in a|b) c;; (*) d\nesac; e", ["c", "d", "e"]),
        ("[[ a > b && -n $(c) ]] && d", ["c", "d"]),
        ("f() { a; }; function g { b; }; f; f", ["f", "a", "f"]),
        ("cat > f <<'E' && a\nrm $(x)\nE\nb", ["cat", "a", "b"]),
        ("cat <<E\n$(a)\nE", ["a", "cat"]),
        ("git commit -m \"$(cat <<'E'\nit's ) fine\nE\n)\"", ["cat", "git commit -m $(…)"]),
        ("sudo -u me env -i A=1 nohup timeout -s 9 5 /bin/rm x", ["rm x"]),
        ("command -v rm; sudo -i", ["command -v rm", "sudo -i"]),
        ("ls | xargs -n 1 rm -f; ls | xargs -I % mv % b", ["ls", "rm -f {}", "ls", "mv {} b"]),
        ("find . -exec rm {} \\; -print", ["find . -exec rm {} ; -print", "rm {}"]),
        ("bash -o pipefail -lc 'a; b'; eval 'c' d", ["bash -o pipefail -lc a; b", "a", "b", "eval c d", "c d"]),
        ('sh -c "$(curl u)"', ["curl u", "sh -c $(…)", "$(…)"]),
        (
            "bash <<'E'\na\nE\necho b | sh; bash -n -c c; sh s",
            ["bash", "a", "echo b", "sh", "b", "bash -n -c c", "sh s"],
        ),
        ("D=~/x; export E=$D/y; rm $E ${HOME}/z $U", ["export E=~/x/y", "rm ~/x/y ~/z $U"]),
        ("rm {a,b}.c \\\n  d\\ e $'f\\tg'; x=(1 $(y))", ["rm a.c b.c d e f\tg", "y"]),
    ],
)
def test_commands(text, expected):
    assert lines(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rm -Recurse C:\\x, 'it''s' # rm y\nls | % { del $_ }",
         ["remove-item -Recurse C:\\x it's", "get-childitem", "remove-item $_", "foreach-object $(…)"]),
        ("iex(iwr u)", ["invoke-webrequest u", "invoke-expression $(…)", "$(…)"]),
        ('$d = "$env:USERPROFILE\\a"; if (Test-Path $d) { ri $d }', ["test-path ~\\a", "remove-item ~\\a"]),
        ("<# rm x #> echo @'\nrm y\n'@; & 'C:\\b\\Git.exe' push", ["write-output rm y", "git push"]),
    ],
)  # fmt: skip
def test_powershell(text, expected):
    assert lines(text, "powershell") == expected


def test_powershell_inside_a_posix_command():
    encoded = base64.b64encode("rm x".encode("utf-16-le")).decode()
    for text in (f"pwsh -enc {encoded}", "powershell.exe -NoProfile -Command 'rm x'", "cmd /c del x"):
        assert lines(text)[1:] == ["remove-item x"]
    assert dialect_of("Remove-Item x") == dialect_of("rm x", "PowerShell") == "powershell"
    assert dialect_of("echo 'a; Remove-Item x'") == "posix"


@pytest.mark.parametrize(
    ("text", "cwd"),
    [
        ("cd a && cd ../b; rm x", "/p/b"),
        ("(cd a); cd b | c; rm x", "/p"),
        ("cd; cd a/..; cd b; rm x", "~/b"),
        ("cd $X; rm x", None),
        ("pushd /a; cd b; popd; rm x", "/p"),
        ("cd /a; cd -; env -C b rm x", "/p/b"),
        ("eval 'cd a'; bash -c 'cd b'; rm x", "/p/a"),
        ("ssh -p 22 host rm x", None),
    ],
)
def test_working_directory(text, cwd):
    assert last(text).cwd == cwd


@pytest.mark.parametrize(
    ("text", "condition", "checked"),
    [
        ("rm x", "always", True),
        ("rm x; a", "always", False),
        ("a && rm x && b", "success", True),
        ("a && rm x || b", "success", False),
        ("a || rm x", "maybe", False),
        ("! rm x", "always", False),
        ("rm x | a", "always", False),
        ("rm x &", "always", False),
        ("if a; then rm x; fi", "maybe", False),
        ("a && exit; rm x", "maybe", False),
        ("a || exit 1; rm x", "success", True),
        ("bash -c 'a; rm x'", "always", True),
    ],
)
def test_conditions(text, condition, checked):
    assert (last(text).condition, last(text).checked) == (condition, checked)


def test_words_say_how_far_they_are_known():
    words = last("V=1; rm a '*' *.c $V \"$W\" ~/b").words[1:]
    assert [word.literal for word in words] == [True, True, False, False, False, False]
    assert [word.text for word in words if word.glob] == ["*.c"]
    assert [word.text for word in words if not word.known] == ["$W"]
    assert not last("bash -c \"rm '$W'\"").words[1].known


def test_redirections_and_here_documents():
    command = last("{ A=1 cat <<-E 2>&1 >>log\n\ta \\$b\n\tE\n} 2>err", "cat")
    assert [(each.fd, each.operator, each.word.text, each.shared) for each in command.redirects] == [
        (2, ">", "err", True), (0, "<<", "a $b\n", False), (2, ">&", "1", False), (1, ">>", "log", False),
    ]  # fmt: skip
    assert command.stdin.word.literal
    assert [(name, word.text) for name, word in command.assignments] == [("A", "1")]


def test_spans_wrappers_and_sources():
    text = "x=$(curl u); ls; sudo bash -c 'a; echo $x | tr a b | nice rm y'"
    command = last(text)
    assert text[command.start : command.end] == "nice rm y"
    assert command.wrappers == ("sudo", "bash", "nice")
    assert [each.program for each in command.sources()] == ["tr", "echo", "curl"]
    assert last("docker exec -it db rm x").remote


@pytest.mark.parametrize(
    "text", ["rm 'x", "rm x; fi", "rm x )", "rm $(x", "rm x <<E\na", "rm x &&", "rm x;" + "(" * 99]
)
def test_a_faulty_text_is_read_as_far_as_it_goes(text):
    script = read(text)
    assert not script.complete
    assert "rm" in [each.program for each in script.commands]


KEYWORDS = "if then fi for in do done case esac [[ ]] function f() eval cd sudo xargs"
PIECES = [
    *"\n\n  ;&|()<>{}'\"`$\\#=*~!,@", "&&", "||", "$(", "${", "$((", "))", "<<E", "<<-'E'", "\nE\n", "<<<", "2>&1",
    "bash -c ", "find -exec ", "ssh h ", "pwsh -e ", "a=$a$a", "$a", "{a,b}", "rm", "é", "\0", "\ud800", "<#", "@'\n",
    ";;", *(f" {word} " for word in KEYWORDS.split()),
]  # fmt: skip


@pytest.mark.parametrize("dialect", ["posix", "powershell"])
def test_any_text_is_read_and_every_span_lies_in_it(dialect):
    rng = random.Random(1)
    for round_ in range(2000):
        text = "".join(rng.choices(PIECES, k=rng.randrange(1, 25))) * (200 if round_ % 50 == 0 else 1)
        commands = read(text, "/p", dialect).commands
        assert len(commands) <= 10 * len(text)
        for command in commands:
            assert all(0 <= each.start <= each.end <= len(text) for each in (command, *command.words)), text


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_word_called_literal_is_what_bash_passes(tmp_path):
    rng, pieces = random.Random(2), [*"ab '\"\\$#=*~{},!é\n", "$'", "\\n", "''", '""']
    cases = []
    while len(cases) < 400:
        text = "printf '%s\\0' . " + "".join(rng.choices(pieces, k=rng.randrange(1, 9))) + " ."
        commands, complete = read(text)
        if complete and len(commands) == 1 and all(word.literal for word in commands[0].words):
            cases.append((text, commands[0].arguments[1:]))
    (tmp_path / "ab").touch()
    script = "".join(f"{text}\nprintf '\\1'\n" for text, _ in cases)
    printed = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout.decode()
    for (text, words), output in zip(cases, printed.split("\1")[:-1], strict=True):
        assert output.split("\0")[:-1] == words, text
