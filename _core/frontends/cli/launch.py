"""Handing the terminal to a harness. This is the only place where a harness is run."""

import os
import signal
import subprocess
import sys
from typing import Any

from ...base.errors import Refusal


def launch(way: dict[str, Any]) -> int:
    """Run a `resume` object's command, without a shell, and give its exit code."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("--exec starts an interactive program, so it needs a terminal; without it the command is printed")
    if way["reason"]:
        raise Refusal(way["reason"])
    if way["cwd"] and not os.path.isdir(way["cwd"]):
        raise Refusal(f"the project folder {way['cwd']} is not on this machine; restore it, or use handoff.py")
    program = _on_path(way["argv"][0])
    # The harness uses Ctrl-C itself. A handler, unlike SIG_IGN, is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    code = subprocess.call([program, *way["argv"][1:]], cwd=way["cwd"], env={**os.environ, **way["env"]})
    return code if code >= 0 else 128 - code


def _on_path(name: str) -> str:
    """Only absolute PATH entries count, so that no file in a project can stand in for the harness."""
    suffixes = os.environ.get("PATHEXT", ".EXE;.CMD").split(";") if sys.platform == "win32" else [""]
    for folder in filter(os.path.isabs, os.get_exec_path()):
        for path in (os.path.join(folder, name + suffix) for suffix in suffixes):
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    raise Refusal(f"{name} is not on PATH; install it, or use handoff.py to continue in another harness")
