"""Harnesses that other installed packages add. references/adding-a-harness.md describes them."""

import importlib
import os
import re
import sys
from collections.abc import Collection, Iterable
from types import ModuleType
from typing import NamedTuple

from ..model.evidence import Problem
from ..model.stores import Harness

GROUP = "session_forensics.adapters"
KIT = "session_forensics.kit"


class Plugins(NamedTuple):
    harnesses: list[Harness]
    problems: list[Problem]
    sources: list[str]
    """Each plugin's folder, or its one file."""


def load(taken: Collection[str]) -> Plugins:
    """A plugin that fails, or that wants a name which is `taken`, adds a problem and no harness."""
    plugins = Plugins([], [], [])
    if not any(map(_declares_one, sys.path)):
        return plugins
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            module = import_plugin(entry.module)
            added = _checked(module.HARNESSES, {*taken, *(harness.name for harness in plugins.harnesses)})
        except (Exception, SystemExit) as error:
            package = entry.dist.name if entry.dist else entry.module
            problem = f"the plugin {entry.name} failed ({type(error).__name__}: {error}), so its stores were not read"
            plugins.problems.append(Problem("", f"{problem}; upgrade or uninstall {package}", code="adapter"))
        else:
            plugins.harnesses.extend(added)
            plugins.sources.extend(getattr(module, "__path__", None) or [str(module.__file__)])
    return plugins


def import_plugin(name: str) -> ModuleType:
    """A plugin gets the kit of the copy of this library that is running, which may not be the installed one."""
    sys.modules[KIT] = importlib.import_module(".kit.offered", __package__)
    return importlib.import_module(name)


def _declares_one(folder: str) -> bool:
    """Importing importlib.metadata would add a fifth to a quick run, so it is first seen whether there is any need."""
    try:
        names = os.listdir(folder or os.curdir)
    except (OSError, ValueError):
        return False
    for name in names:
        if name.endswith((".dist-info", ".egg-info")):
            try:
                with open(os.path.join(folder, name, "entry_points.txt"), "rb", buffering=0) as declared:
                    if GROUP.encode() in declared.read():
                        return True
            except OSError:
                continue
    return False


def _checked(harnesses: Iterable[object], taken: set[str]) -> list[Harness]:
    added = []
    for harness in harnesses:
        if not isinstance(harness, Harness) or not isinstance(harness.places, tuple) or ":" not in harness.adapter:
            raise TypeError("each of HARNESSES must be a Harness with a module:Class and a tuple of places")
        if not all(place.startswith(("~/", "$")) for place in harness.places):
            raise ValueError("each place must start with ~/ or $")
        if harness.name in taken or not re.fullmatch("[a-z0-9-]+", harness.name):
            raise ValueError(f"the name {harness.name!r} is taken, or is not made of a-z, 0-9 and -")
        hash(harness)  # a list in place of a tuple would fail later, and far from here
        taken.add(harness.name)
        added.append(harness)
    return added
