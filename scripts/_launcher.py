"""The installed command: `session-forensics list-history ...` runs scripts/list_history.py."""

import os
import runpy
import sys


def main() -> None:
    folder = os.path.dirname(os.path.realpath(__file__))
    scripts = sorted(name[:-3] for name in os.listdir(folder) if name.endswith(".py") and not name.startswith("_"))
    asked = sys.argv[1] if sys.argv[1:] else ""
    name = asked.removesuffix(".py").replace("-", "_")
    if name not in scripts:
        helping = asked in ("-h", "--help")
        problem = "" if helping or not asked else f"error: there is no command {asked!r}\n"
        commands = "".join(f"\n  {script.replace('_', '-')}" for script in scripts)
        usage = f"{problem}usage: session-forensics COMMAND [--help] ...\n\ncommands:{commands}"
        print(usage, file=sys.stdout if helping else sys.stderr)
        sys.exit(0 if helping else 2)
    del sys.argv[0]
    sys.path.insert(0, folder)
    runpy.run_path(os.path.join(folder, f"{name}.py"), run_name="__main__")
