"""Copying the skill folder into a harness's skills folder."""

import os
import shutil
import tempfile

from ..adapters import harnesses
from ..base import paths
from ..base.errors import Refusal
from ..model.stores import Harness

NAME = "session-forensics"
PARTS = ("SKILL.md", "LICENSE", "scripts", "_core", "references")
SOURCE = os.path.dirname(paths.CORE)


def skill_folders() -> dict[str, str]:
    """The skills folder of each harness that is known to have one. The first is the default."""
    return {name: _moved(harness) or harness.skills for name, harness in harnesses().items() if harness.skills}


def _moved(harness: Harness) -> str | None:
    variable, _, inside = (harness.skills_moved or "").partition("/")
    root = os.environ.get(variable.removeprefix("$"))
    return os.path.join(root, *inside.split("/")) if root else None


def install(parent: str, *, force: bool = False) -> str:
    """Put the skill in `parent`, and give its path. An earlier copy is replaced only once the new one is whole."""
    parent = os.path.abspath(os.path.expanduser(parent))
    target = os.path.join(parent, NAME)
    if paths.really_within(SOURCE, target) or any(paths.really_within(target, os.path.join(SOURCE, p)) for p in PARTS):
        raise Refusal(f"{target} is, or is inside, the copy that is running; choose another --to")
    if os.path.lexists(target) and (others := _not_ours(target)) and not force:
        raise Refusal(f"{target} holds more than this skill ({others}); move it away, or pass --force to set it aside")
    os.makedirs(parent, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".installing-", dir=parent) as scratch:
        new = os.path.join(scratch, "new")
        os.mkdir(new)
        for part in PARTS:
            if os.path.isdir(source := os.path.join(SOURCE, part)):
                shutil.copytree(source, os.path.join(new, part), ignore=shutil.ignore_patterns("__pycache__"))
            elif os.path.exists(source):
                shutil.copy(source, new)
        if os.path.lexists(target):
            aside = tempfile.mkdtemp(prefix=f".{NAME}-replaced-", dir=parent) if _not_ours(target) else scratch
            os.rename(target, os.path.join(aside, NAME))
        os.rename(new, target)
    return target


def _not_ours(target: str) -> str:
    if os.path.islink(target) or not os.path.isdir(target):
        return "it is a link or a file"
    names = set(os.listdir(target)) - {"__pycache__", ".DS_Store"}
    ours = set(PARTS) if os.path.isfile(os.path.join(target, "scripts", "install_skill.py")) else set()
    return ", ".join(sorted(names - ours))
