"""A person's own prices: a JSON object from a model's name, or a pattern with *, to its rates."""

import json
import math
import os
from fnmatch import fnmatchcase
from typing import Any

from ...base.errors import Refusal, reason
from ...base.paths import own_folder
from ...containers import fs
from .rates import KINDS, Period, Schedule, completed

_MOST_BYTES = 16 << 20
_EXAMPLE = '{"my-model": {"input": 3, "output": 15}}'


def default_path() -> str:
    windows = os.environ.get("APPDATA", "~/AppData/Roaming")
    return os.path.join(
        own_folder("XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support", windows), "prices.json"
    )


class OwnPrices:
    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(os.path.expanduser(path))
        try:
            with open(fs.open_regular(self.path), "rb") as file:
                raw = file.read(_MOST_BYTES + 1)
            if len(raw) > _MOST_BYTES:
                raise ValueError(f"it is over {_MOST_BYTES >> 20} MiB")
            self._schedules = _schedules(json.loads(raw))
        except OSError as error:
            raise Refusal(f"the price file {self.path} cannot be read: {reason(error)}") from None
        except (ValueError, RecursionError) as error:
            why = f"the price file {self.path} cannot be used: {error}"
            raise Refusal(f"{why}. It should be JSON like {_EXAMPLE}, in US dollars for a million tokens") from None

    def schedule(self, model: str) -> Schedule | None:
        """That of the model's own name, or else of the longest pattern that fits it."""
        name = model.lower()
        fitting = (key for key in self._schedules if "*" in key and fnmatchcase(name, key.replace("[", "[[]")))
        return self._schedules.get(name) or self._schedules.get(max(fitting, key=len, default=name))


def _schedules(document: Any) -> dict[str, Schedule]:
    schedules: dict[str, Schedule] = {}
    for name, entry in _members(document, "the file").items():
        fields = _members(entry, repr(name))
        above = _members(fields.pop("above", {}), f"'above' of {name!r}")
        rates = _rates(fields, name)
        if missing := [kind for kind in ("input", "output") if kind not in rates]:
            raise ValueError(f"{name!r} has no rate for {missing[0]}")
        if odd := [tokens for tokens in above if not tokens.isdecimal() or not int(tokens)]:
            raise ValueError(f"'above' of {name!r} has the key {odd[0]!r}, which is no number of tokens")
        bands = [(0, completed(rates))]
        for tokens in sorted(above, key=int):
            rates |= _rates(_members(above[tokens], f"the band above {tokens} of {name!r}"), name)
            bands.append((int(tokens), completed(rates)))
        schedules[name] = [Period(bands)]
    return schedules


def _members(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not an object")
    members = {key.strip().lower(): item for key, item in value.items()}
    if len(members) < len(value):
        raise ValueError(f"{what} has two keys that differ only in letter case or spaces")
    return members


def _rates(fields: dict[str, Any], name: str) -> dict[str, float]:
    for kind, rate in fields.items():
        if kind not in KINDS:
            raise ValueError(f"{name!r} has the key {kind!r}; the keys are {', '.join(KINDS)} and above")
        if type(rate) not in (int, float) or not 0 <= rate < math.inf:
            raise ValueError(f"the {kind} rate of {name!r} is not a number of 0 or more")
    return fields
