"""Telling an option that the person picked from an answer that they typed."""

from collections.abc import Iterable
from typing import Any

from ...model.events import Form
from .values import objects, string

Said = tuple[Form, str, str]
"""A prompt's form, its text and the evidence."""


def labels(questions: Iterable[dict[str, Any]]) -> set[str]:
    return {string(option.get("label")) for question in questions for option in objects(question.get("options"))}


def picked(words: str) -> Said:
    return "choice", words, "it is the label of an option"


def typed(words: str) -> Said:
    return "answer", words, "it answers a question, and is no option's label"


def picked_or_typed(words: str, offered: set[str]) -> Said:
    """For harnesses that store several picked labels as one text, with commas between."""
    return picked(words) if words in offered or offered.issuperset(words.split(", ")) else typed(words)
