"""The probes that a search term implies."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

from .matcher import Matcher, canonical
from .probes import WORD_LENGTH, Choice, Probe, Shape, strength, words

_CHOICES_TRIED = 3
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
_BREAK = ""
"""Stands in a run of characters where anything else may come."""


def required(matcher: Matcher) -> list[list[Choice]]:
    """For each term, the choices that must all be met. A term with none cannot be ruled out anywhere."""
    terms = map(canonical, matcher.terms)
    found = (_in_regex(term) if matcher.regex else [[Probe(word)] for word in words(term)] for term in terms)
    return [sorted(choices, key=strength, reverse=True)[:_CHOICES_TRIED] for choices in found]


def _in_regex(pattern: str) -> list[Choice]:
    """It leans on re's private parser, and gives nothing if that has changed."""
    try:
        return list(_in_nodes(re._parser.parse(pattern)))  # type: ignore[attr-defined]
    except Exception:
        return []


def _in_nodes(nodes: Any) -> Iterator[Choice]:
    for is_word, run in groupby(chain.from_iterable(_sets(*node) for node in nodes), key=bool):
        if is_word:
            yield from ([probe] for probe in _probes(list(run)))
    for operator, value in nodes:
        if str(operator) == "SUBPATTERN":
            yield from _in_nodes(value[-1])
        elif str(operator) in _REPEATS and value[0] > 0 and not any(_sets(operator, value)):
            yield from _in_nodes(value[2])
        elif str(operator) == "BRANCH":
            branches = [max(_in_nodes(branch), key=strength, default=[]) for branch in value[1]]
            if all(branches):
                yield [probe for branch in branches for probe in branch]


def _probes(sets: list[str]) -> Iterator[Probe]:
    """A plain word is the quickest to scan for, so a shape is used only where it says much more."""
    plain = [Probe(word) for word in words("".join(each if len(each) == 1 else " " for each in sets))]
    yield from plain
    if all(map(str.isascii, sets)):
        shape = Shape(sets)
        if shape.strength > 2 * max((probe.strength for probe in plain), default=0):
            yield shape


def _sets(operator: Any, value: Any) -> list[str]:
    """For each character that a node must match, the word characters that it can be."""
    if str(operator) == "LITERAL":
        return words(chr(value)) or [_BREAK]
    if str(operator) == "IN":
        return [_members(value)]
    if str(operator) in _REPEATS and len(value[2]) == 1 and len(one := _sets(*value[2][0])) == 1:
        least = one * min(value[0], WORD_LENGTH)
        return least if value[0] == value[1] == len(least) else [*least, _BREAK, *least]
    return [_BREAK]


def _members(items: Any) -> str:
    members = ""
    for operator, value in items:
        if str(operator) not in ("LITERAL", "RANGE"):
            return _BREAK
        first, last = (value, value) if str(operator) == "LITERAL" else value
        if last > ord("z"):
            return _BREAK
        members += "".join(map(chr, range(first, last + 1)))
    return members if words(members) == [members] else _BREAK
