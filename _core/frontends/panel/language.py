"""English and Chinese. A label's key is its English text, or the value that an answer holds, such as net_error."""

import json
import os
import re
from functools import cache
from typing import Any

from ...render.pages import TEMPLATES, phrase

LANGUAGES = ("en", "zh")


def language_of(chosen: str | None, accepted: str) -> str:
    """The person's choice, or else the first of the browser's languages that the panel has."""
    wanted = [chosen, *re.findall(r"(?:^|,)\s*([a-z]+)", accepted.lower())]
    return next((code for code in wanted if code and code in LANGUAGES), "en")


@cache
def labels(language: str) -> dict[str, str]:
    with open(os.path.join(TEMPLATES, "panel", f"{language}.json"), encoding="utf-8") as file:
        return dict(json.load(file))


def translate(language: str, text: str, /, **values: Any) -> str:
    return phrase(labels(language).get(text, text), **values)
