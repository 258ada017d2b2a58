"""The installed command's own answers, its completion in real shells, and the Claude Code plugin."""

import json
import re
import shutil
import subprocess

import pytest

from support import ROOT, run_script

COMMANDS = {path.stem.replace("_", "-") for path in (ROOT / "scripts").glob("[!_]*.py")} | {"completion"}
ASK = {
    "bash": """source "$1"; COMP_WORDS=($2); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        "$(complete -p session-forensics | grep -o '_shtab[^ ]*')"; printf '%s\\n' "${COMPREPLY[@]}" """,
    "fish": "source $argv[1]; complete -C $argv[2] | cut -f1",
}
COMPLETED = {
    "exp": ["export-session"],
    "export-session --no-i": ["--no-images"],
    "analyze us": ["usage"],
    "analyze usage --cs": ["--csv"],
    "triage --ending qu": ["quota"],
    "list-history --harness gem": ["gemini-cli"],
    "list-history --home sto": ["stored"],
}


def script_for(shell, folder):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is missing")
    pytest.importorskip("shtab")
    result = run_script("_launcher", "completion", shell)
    assert result.code == 0, result.err
    (folder / "script").write_text(result.out, "utf-8")
    return folder / "script"


def test_alone_it_lists_every_command_by_its_question():
    result = run_script("_launcher")
    assert (result.code, set(re.findall(r"(?m)^  .*\?  +([a-z-]+)", result.out))) == (0, COMMANDS)


@pytest.mark.parametrize("shell", ASK)
def test_a_shell_completes_commands_flags_values_and_paths(shell, tmp_path):
    script = script_for(shell, tmp_path)
    (tmp_path / "stored").touch()
    for typed, expected in COMPLETED.items():
        arguments = [*(["-"] if shell == "bash" else []), script, f"session-forensics {typed}"]
        done = subprocess.run([shell, "-c", ASK[shell], *arguments], capture_output=True, text=True, cwd=tmp_path)
        assert done.stdout.split() == expected, (typed, done.stderr)


def test_the_zsh_script_parses_and_has_the_flags(tmp_path):
    script = script_for("zsh", tmp_path)
    assert subprocess.run(["zsh", "-n", script]).returncode == 0
    assert "--no-images[" in script.read_text("utf-8")


def test_the_plugin_names_what_is_there():
    plugin, market = (
        json.loads((ROOT / f".claude-plugin/{name}.json").read_bytes()) for name in ("plugin", "marketplace")
    )
    assert [(entry["name"], ROOT / entry["source"]) for entry in market["plugins"]] == [(plugin["name"], ROOT)]
    assert [(ROOT / folder / "SKILL.md").is_file() for folder in plugin["skills"]] == [True]
    (server,) = plugin["mcpServers"].values()
    assert (ROOT / server["args"][-1].removeprefix("${CLAUDE_PLUGIN_ROOT}/")).is_file()
