"""English and Chinese.

A label's key is its English text, or the value that an answer holds, such as net_error. Notes, reasons and refusals
come written for a command line, and sentences.json words them for a page. One that it lacks is shown as it came.
"""

import json
import os
import re
from functools import cache
from string import Formatter
from typing import Any

from ...render.pages import TEMPLATES, phrase

LANGUAGES = ("en", "zh")


def language_of(chosen: str | None, accepted: str) -> str:
    """The person's choice, or else the first of the browser's languages that the panel has."""
    wanted = [chosen, *re.findall(r"(?:^|,)\s*([a-z]+)", accepted.lower())]
    return next((code for code in wanted if code and code in LANGUAGES), "en")


@cache
def labels(name: str) -> dict[str, Any]:
    with open(os.path.join(TEMPLATES, "panel", f"{name}.json"), encoding="utf-8") as file:
        return dict(json.load(file))


def translate(language: str, text: str, /, **values: Any) -> str:
    return phrase(labels(language).get(text, text), **values)


def reworded(language: str, sentence: str) -> str:
    for pattern, wording in _sentences(language):
        if match := pattern.fullmatch(sentence):
            values = match.groupdict()
            if "rest" in values:  # a sentence of its own
                values["rest"] = reworded(language, values["rest"])
            return wording.format_map(values)
    return sentence


@cache
def _sentences(language: str) -> list[tuple[re.Pattern[str], str]]:
    entries = labels("sentences").items()
    return [(_pattern(source), wordings[language]) for source, wordings in entries if language in wordings]


def _pattern(source: str) -> re.Pattern[str]:
    """{count} stands for a number and its noun, and gives the number alone as {n}."""
    pattern = ""
    for literal, name, _, _ in Formatter().parse(source):
        pattern += re.escape(literal)
        if name:
            pattern += r"(?P<count>(?P<n>[\d,]+) [a-z]+)" if name == "count" else f"(?P<{name}>.+?)"
    return re.compile(pattern, re.DOTALL)
