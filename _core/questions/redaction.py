"""Masking a whole answer, and saying what was masked. Every answer passes through here on its way out."""

import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from typing import Any

from ..base.clues import clues
from ..base.secrets import MASK, hide, mask, masked_forms
from ..model.answer import Answer, Row
from ..model.scope import Scope
from ..model.stores import Session
from ..model.streamed import Streamed, rows_of
from ..sessions.catalog import Catalog

_OURS = frozenset((
    "ref", "id", "harness", "forked_from", "also_in", "sha256", "plan", "time", "started", "updated", "start", "end",
    "kind", "form", "author", "where", "places", "status", "state", "ending", "fidelity", "action", "decided_by",
    "title_from", "match_via", "code", "order", "group_by", "by", "category", "day", "checked", "unchecked", "risks",
    "rules", "severity",
))  # fmt: skip
"""Keys whose strings are never masked: what a reader passes back to a script, and this program's own words."""
_LABELS = frozenset((
    "path", "cwd", "home", "home_label", "destination", "found_in", "group", "branch", "model", "version", "tool",
    "agent", "call_id", "why", "reason", "resume", "at", "record", "permission_mode",
))  # fmt: skip
"""Keys whose strings repeat all over a session. They are masked, but the session is not searched for their words."""
_QUOTATIONS = ("text", "input", "snippet", "old", "new")

Change = Callable[[str, str, str | None], str]
"""Given a string, its key, and the ref of the session that it is from, gives what to show."""
ByRef = dict[str | None, dict[str, str]]


def redacted(answer: Answer, catalog: Catalog) -> Answer:
    """The answer with secrets and the user's chosen texts masked. A top-level `redacted` counts the masks by kind."""
    scope = catalog.scope
    if not scope.redact and not scope.masks:
        return answer
    answer = noted(answer, None)
    texts = _Texts(answer, catalog.found.sessions)
    forms = texts.masked_forms(catalog) if scope.redact else {}
    counts: Counter[str] = Counter()

    def show(text: str, key: str, ref: str | None) -> str:
        for owner in (ref, None) if key != "cite" else ():
            text = forms.get(owner, {}).get(text, text)
        text = hide(text, scope.masks)
        if "[REDACTED:" in text:
            counts.update(re.findall(MASK, text))
        return text

    if scope.masks or any(forms.values()) or texts.hold_masks:
        answer = _changed(answer, show)
        if isinstance(answer.results, Streamed):
            deque(answer.results, maxlen=0)  # the counts stand before the rows, so all are made once to be counted
    if not scope.redact:
        answer = answer._replace(extra={**answer.extra, "secrets_shown": True})
    return noted(answer, counts)


def counted_in(answer: Answer, text: str) -> Answer:
    """The answer with the counts of the masks in a text that shows only part of it."""
    return noted(answer, Counter(re.findall(MASK, text))) if answer.extra.get("redacted") else answer


def noted(answer: Answer, counts: Mapping[str, int] | None) -> Answer:
    """The answer with these counts in place of any that it has."""
    extra = {key: value for key, value in answer.extra.items() if key != "redacted"}
    notes = [note for note in answer.coverage.notes if note != _note(answer.extra.get("redacted", {}))]
    if counts is not None:
        extra["redacted"] = dict(counts)
    if counts:
        notes.append(_note(counts))
    return answer._replace(extra=extra, coverage=answer.coverage._replace(notes=notes))


def _note(counts: Mapping[str, int]) -> str:
    return "masked in this output: " + ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items()))


def hides_secrets(answer: Answer) -> bool:
    return "redacted" in answer.extra and "secrets_shown" not in answer.extra


def redacted_message(text: str, scope: Scope) -> str:
    """An error message can quote a path or a record."""
    return hide(mask(text) if scope.redact else text, scope.masks)


def for_sharing(answer: Answer) -> Answer:
    """For a page that is passed on, the user's home folder becomes `~`. --no-redact keeps quotations as they are."""
    parts = re.split(r"[/\\]", os.path.expanduser("~").rstrip("/\\"))
    if len(parts) < 2:
        return answer
    home = re.compile(r"(?<![\w.-])" + r"[/\\]".join(map(re.escape, parts)) + r"(?!\.?[\w-])")
    verbatim = () if hides_secrets(answer) else _QUOTATIONS
    return _changed(answer, lambda text, key, ref: text if key in verbatim else home.sub("~", text))


class _Texts:
    """The distinct strings of an answer, by the ref of their session. None holds labels, and text of no session.

    Quotations that digests gave are left out: they need no second look, and a long answer's would not fit in memory.
    """

    def __init__(self, answer: Answer, sessions: Mapping[str, Session]) -> None:
        self._sessions, self._from_digests = sessions, answer.from_digests
        self._by_ref: defaultdict[str | None, set[str]] = defaultdict(set)
        self._labels = self._by_ref[None]
        self._keys: set[object] = set()
        self.hold_masks = False
        ref = _ref(answer.extra, None)
        for value in chain(answer.results, [answer.extra]):
            self._gather(value, ref)
        self._labels.update(
            key for key in self._keys if isinstance(key, str) and _is_stored(key) and key not in sessions
        )
        self._labels.update(answer.coverage.notes, (problem.problem for problem in answer.coverage.problems))
        self.hold_masks |= any("[REDACTED:" in label for label in self._labels)

    def _gather(self, value: Any, ref: str | None) -> None:
        if isinstance(value, str):
            self.hold_masks |= "[REDACTED:" in value
            if ref is None or not self._from_digests:
                self._by_ref[ref].add(value)
        elif isinstance(value, dict):
            self._gather_row(value, _ref(value, ref))
        elif isinstance(value, list | tuple):
            for item in value:
                self._gather(item, ref)

    def _gather_row(self, row: Row, ref: str | None) -> None:
        """There can be a million values, so the commonest are told first."""
        self._keys.update(row)
        for key, item in row.items():
            if not item or key == "cite" or isinstance(item, int):
                continue
            if isinstance(item, str) and key in _LABELS:
                self._labels.add(item)
            elif not (key in _OURS and _is_ours(key, item) or _is_cite(key)):
                self._gather(item, None if key in _LABELS else key if key in self._sessions else ref)

    def masked_forms(self, catalog: Catalog) -> ByRef:
        """By ref, the strings that masking changes. Labels and notes lose the secrets of every session shown."""
        shown = [(self._sessions[ref], texts) for ref, texts in self._by_ref.items() if ref and ref in self._sessions]
        known = _known(catalog, [(session, texts) for session, texts in shown if clues("\0".join(texts))])
        known[None] = {value: kind for values in known.values() for value, kind in values.items()}
        return {ref: masked_forms(texts, known.get(ref)) for ref, texts in self._by_ref.items()}


def _known(catalog: Catalog, jobs: list[tuple[Session, set[str]]]) -> ByRef:
    if not jobs:
        return {}
    from ..base.workers import spread

    sizes = [catalog.size(session) // 8 for session, _ in jobs]  # a scan costs a fraction of a reading
    return {session.ref: known for (session, _), known in spread(_look_up, jobs, sizes, "masking")}


def _look_up(job: tuple[Session, Collection[str]]) -> dict[str, str]:
    from ..sessions.masking import known_values

    return known_values(*job)


def _changed(answer: Answer, change: Change) -> Answer:
    coverage, ref = answer.coverage, _ref(answer.extra, None)
    problems = [
        problem._replace(path=change(problem.path, "path", None), problem=change(problem.problem, "problem", None))
        for problem in coverage.problems
    ]
    lists = {key: _walk(getattr(coverage, key), change) for key in ("sources", "filters", "looked", "notes")}
    return answer._replace(
        results=rows_of(lambda row: _walk(row, change, ref=ref), answer.results),
        extra=_walk(answer.extra, change, ref=ref),
        coverage=coverage._replace(problems=problems, **lists),
    )


def _walk(value: Any, change: Change, key: str = "", ref: str | None = None) -> Any:
    if isinstance(value, str):
        return change(value, key, ref)
    if isinstance(value, list | tuple):
        return [_walk(item, change, key, ref) for item in value]
    if not isinstance(value, dict):
        return value
    if _is_cite(key) and isinstance(value.get("path"), str):
        return {**value, "path": change(value["path"], "cite", ref)}
    return dict(_items(value, change, _ref(value, ref)))


def _items(row: Row, change: Change, ref: str | None) -> Iterator[tuple[str, Any]]:
    for key, item in row.items():
        if _is_ours(key, item):
            yield key, item
        elif ":" in str(key) and re.fullmatch(r"[a-z-]+:[\w.-]+", key):  # a map by ref
            yield key, _walk(item, change, "", key)
        else:
            shown_key = change(key, "", None) if isinstance(key, str) and _is_stored(key) else key
            yield shown_key, _walk(item, change, str(key), ref)


def _ref(row: Row, otherwise: str | None) -> str | None:
    """The session that an object is about."""
    session = row.get("session")
    ref = row.get("ref") or (session.get("ref") if isinstance(session, dict) else None)
    return ref if isinstance(ref, str) else otherwise


def _is_ours(key: str, item: Any) -> bool:
    return key in _OURS and (isinstance(item, str) or isinstance(item, list) and all(isinstance(i, str) for i in item))


def _is_stored(key: str) -> bool:
    """A key can be stored text too, such as the name of an unknown type. The keys of our own rows are all short."""
    return len(key) >= 20


def _is_cite(key: str) -> bool:
    return str(key).endswith("cite")
