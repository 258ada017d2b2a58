"""history-sources.json, a registry of archived homes that other tools share. It is only ever read."""

import os
import re
from collections.abc import Collection, Iterator
from typing import Any

from ...base.errors import Refusal, reason
from ...containers import edited_json, fs
from ...containers.reader import Reader


def archives(path: str, active: Collection[str], reader: Reader) -> Iterator[tuple[str, str]]:
    """The label and root of each archive that is there. `active` holds the real paths of the live homes."""
    registry = _load(path)
    if not isinstance(registry, dict) or registry.get("version") != 1 or registry["version"] is True:
        raise _broken(path, 'it must be an object with "version": 1')
    if not isinstance(registry.get("sources"), list):
        raise _broken(path, '"sources" must be a list')
    labels: set[str] = set()
    roots: set[str] = set()
    for number, source in enumerate(registry["sources"], 1):
        label, root, required = _entry(path, number, source)
        real = os.path.realpath(root)
        if label in labels:
            raise _broken(path, f"the label {label!r} is used twice")
        if real in roots or real in active:
            raise _broken(
                path, f"{label!r} names {root}, which is {'listed twice' if real in roots else 'a live home'}"
            )
        labels.add(label)
        roots.add(real)
        if fs.is_folder(os.path.join(root, "projects")):
            yield label, root
        elif required:
            raise _broken(path, f'{label!r} has no projects folder at {root}; attach it, or set "required": false')
        else:
            reader.gap(root, f"the optional archive {label!r} is not there")


def _load(path: str) -> Any:
    try:
        return edited_json.load(path)
    except OSError as error:
        raise Refusal(f"cannot read the registry {path}: {reason(error)}; check the path") from None
    except ValueError as error:
        raise _broken(path, str(error)) from None


def _entry(path: str, number: int, source: Any) -> tuple[str, str, bool]:
    if not isinstance(source, dict) or (source.get("provider"), source.get("kind")) != ("claude", "archive"):
        raise _broken(path, f'source {number} must have "provider": "claude" and "kind": "archive"')
    label, home, required = source.get("label"), source.get("home"), source.get("required", True)
    if not isinstance(label, str) or not re.fullmatch(r"[A-Za-z0-9._-]+", label):
        raise _broken(path, f"source {number} needs a label made of letters, digits, '.', '_' and '-'")
    if not isinstance(home, str) or not home.strip() or "\0" in home:
        raise _broken(path, f'{label!r} needs a "home"')
    if not isinstance(required, bool):
        raise _broken(path, f'"required" of {label!r} must be true or false')
    root = os.path.join(os.path.dirname(path), os.path.expanduser(os.path.expandvars(home)))
    return label, os.path.abspath(root), required


def _broken(path: str, cause: str) -> Refusal:
    return Refusal(f"the registry {path} is broken: {cause}. Fix it, or name a store's root with --home")
