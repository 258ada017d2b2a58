"""Imported first by every script: it sees to a new enough Python, and puts the skill folder on the path.

This file, and every script, must parse on Python 3.9, which is what a Mac comes with.
"""

import gc
import os
import sys

FLOOR = (3, 11)
_HANDED_OVER = "SESSION_FORENSICS_HANDED_OVER"


def _newer_python() -> str:
    """The newest python3.x on the PATH that is new enough and starts, or "". A pyenv shim can be there and fail."""
    import re
    import subprocess

    found = []
    for folder in filter(os.path.isabs, os.get_exec_path()):
        for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
            match = re.fullmatch(r"python3\.(\d+)(\.exe)?", name)
            if match and int(match[1]) >= FLOOR[1]:
                found.append((int(match[1]), os.path.join(folder, name)))
    for _, path in sorted(found, key=lambda pair: -pair[0]):
        try:
            subprocess.run([path, "-c", ""], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError):
            continue
        return path
    return ""


def _hand_over() -> None:
    python = "" if os.environ.get(_HANDED_OVER) else _newer_python()
    if not python:
        have, need = (".".join(map(str, version[:2])) for version in (sys.version_info, FLOOR))
        advice = "install one (python.org, `brew install python` or `uv python install`) and run this with it"
        print(f"error: this needs Python {need} or newer, and {sys.executable} is {have}; {advice}", file=sys.stderr)
        sys.exit(2)
    os.environ[_HANDED_OVER] = "1"
    if os.name == "nt":  # there exec would return to the shell at once, and lose the exit code
        import subprocess

        sys.exit(subprocess.call([python, *sys.argv]))
    os.execv(python, [python, *sys.argv])


if sys.version_info < FLOOR:
    _hand_over()
os.environ.pop(_HANDED_OVER, None)
gc.set_threshold(100_000)  # nearly nothing here forms a cycle, and the default costs a tenth of a run, imports too
sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
