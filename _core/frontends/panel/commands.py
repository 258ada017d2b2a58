"""Commands to copy. The panel itself runs nothing and writes nothing."""

import os
import sys

from ...base import paths
from ...base.text import inert
from ...base.times import iso
from ...engines.recovery.rows import VersionRow
from ...engines.reopen import command_line
from ...model.scope import Scope

_SCRIPTS = os.path.join(os.path.dirname(paths.CORE), "scripts")
_OUT = "~/recovered-files"


def report_command(scope: Scope, ref: str, version: VersionRow) -> str | None:
    """The dry run that plans to recover one version. Its number holds only in this scope, so that is given too."""
    argv = [sys.executable, os.path.join(_SCRIPTS, "recover_content.py"), "report", *([ref] if ref else [])]
    argv += [f"--path={version['path']}", f"--version={version['version']}", f"--out={_OUT}"]
    argv += ["--partial"] * (version["fidelity"] == "partial") + _scope_flags(scope)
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
