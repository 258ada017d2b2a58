"""Commands to copy. The panel itself runs nothing and writes nothing."""

import glob
import os
import secrets
import sys
import time
from collections.abc import Sequence

from ...base import paths
from ...base.text import inert
from ...base.times import iso
from ...engines.recovery.rows import VersionRow
from ...engines.reopen import command_line
from ...model.scope import Scope

_SCRIPTS = os.path.join(os.path.dirname(paths.CORE), "scripts")


def version_command(scope: Scope, refs: Sequence[str], version: VersionRow) -> str | None:
    """The dry run that plans to recover one version. Its number holds only in this scope, so that is given too."""
    arguments = ["report", *refs, f"--path={glob.escape(version['path'] or '')}", f"--version={version['version']}"]
    if version["fidelity"] == "partial":
        arguments.append("--partial")
    return _command([*arguments, _new_folder()], scope)


def undo_command(scope: Scope, ref: str, event: int | None) -> str | None:
    return _command(["report", *_before(ref, event), _new_folder()], scope)


def patch_command(scope: Scope, ref: str, event: int | None) -> str | None:
    return _command(["diff", *_before(ref, event)], scope)


def _before(ref: str, event: int | None) -> list[str]:
    return [f"--before={ref}", f"--event={event}"] if event else [f"--before={ref}"]


def _new_folder() -> str:
    """A recovery never adds to a folder, so each command gets its own."""
    return f"--out=~/recovered-files/{time.strftime('%Y-%m-%d-%H%M')}-{secrets.token_hex(3)}"


def _command(arguments: list[str], scope: Scope) -> str | None:
    argv = [sys.executable, os.path.join(_SCRIPTS, "recover_content.py"), *arguments, *_scope_flags(scope)]
    if any(inert(part) != part or "\n" in part for part in argv):
        return None
    return command_line(argv, {}, None, windows=sys.platform == "win32")


def _scope_flags(scope: Scope) -> list[str]:
    values = [
        ("harness", ",".join(scope.harnesses)),
        *(("home", home) for home in scope.homes),
        ("history-sources", scope.history_sources),
        ("cwd", scope.cwd),
        ("project", scope.project),
        ("since", iso(scope.since)),
        ("until", iso(scope.until)),
        *(("exclude-session", ref) for ref in scope.exclude),
    ]
    switches = {"--no-archived": not scope.archived, "--thorough": scope.thorough, "--no-cache": not scope.cache}
    return [f"--{name}={value}" for name, value in values if value] + [flag for flag, on in switches.items() if on]
