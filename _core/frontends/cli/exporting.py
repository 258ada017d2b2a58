"""Writing exports: where they may go, all of their files or none, and what is then said of them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...base.errors import Refusal
from ...base.secrets import spans
from ...base.text import count
from ...engines.output_files import creating_folder, refuse_inside_stores, write_file, write_files
from ...model.answer import Answer
from ...model.scope import Scope
from ...questions.conversation import Conversations, one_by_one
from ...questions.redaction import hides_secrets, noted
from ...render import conversation, pages
from ...sessions.discovery import Discovery

Form = Callable[[Answer], str]


def targets(base: str, scope: Scope, replace: bool) -> list[str]:
    """BASE.md and BASE.html, checked before any session is read."""
    if _names_a_folder(base):
        raise Refusal(f"--out takes the files' name without its ending, such as {os.path.join(base, 'export')}")
    base = re.sub(r"(?i)\.(md|html)$", "", base)
    return _checked([f"{base}.md", f"{base}.html"], scope, replace)


def page_target(out: str, scope: Scope, replace: bool) -> list[str]:
    """As `targets`, for one page."""
    if _names_a_folder(out):
        raise Refusal(f"--out takes a file's name, such as {os.path.join(out, 'map.html')}")
    return _checked([out], scope, replace)


def _names_a_folder(out: str) -> bool:
    return not os.path.basename(out) or os.path.isdir(os.path.expanduser(out))


def _checked(names: list[str], scope: Scope, replace: bool) -> list[str]:
    paths, stores = [os.path.abspath(os.path.expanduser(name)) for name in names], Discovery(scope).stores
    for path in paths:
        refuse_inside_stores(path, stores)
        if os.path.lexists(path) and not replace:
            raise Refusal(f"{path} exists; choose another --out, or replace it with --force")
    pages.environment()
    return paths


def write(answer: Answer, paths: list[str], forms: Sequence[Form], replace: bool) -> Answer:
    """Write each form to its path, unless there is nothing to put in them. The answer gains `written`."""
    if not answer.results:
        return _with_written(answer, [], Counter())
    write_files({path: _encoded(form(answer)) for path, form in zip(paths, forms, strict=True)}, replace=replace)
    return _with_written(answer, paths, _secrets(answer))


def write_folder(folder: str, scope: Scope, request: Conversations) -> Answer:
    """A pair of files for each session in scope, and an index of them."""
    folder = os.path.abspath(os.path.expanduser(folder))
    refuse_inside_stores(folder, Discovery(scope).stores)
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise Refusal(f"{folder} exists; with no REF, --out names a new or empty folder")
    answers = one_by_one(scope, request)
    if not (answer := next(answers)).results:
        return _with_written(answer, [], Counter())
    names: list[str] = []
    secrets, masks = Counter[str](), Counter[str]()
    with creating_folder(folder) as unfinished:
        for following in answers:
            names.append(_file_name(answer.results[0]["ref"], len(names) + 1))
            _write_pair(unfinished, names[-1], conversation.markdown(answer), conversation.html(answer))
            secrets += _secrets(answer)
            masks.update(answer.extra.get("redacted", {}))
            answer = following
        answer = noted(answer, masks) if "redacted" in answer.extra else answer
        index = conversation.index_markdown(answer, names), conversation.index_html(answer, names)
        _write_pair(unfinished, "index", *index)
    return _with_written(answer, [os.path.join(folder, name) for name in ("index.md", "index.html")], secrets)


def _file_name(ref: str, number: int) -> str:
    """The number keeps apart ids that differ only in letter case or in signs."""
    return f"{number:04}-{re.sub(r'[^A-Za-z0-9_-]+', '-', ref)[:100]}"


def _write_pair(folder: str, name: str, markdown: str, html: str) -> None:
    for ending, text in (("md", markdown), ("html", html)):
        write_file(os.path.join(folder, f"{name}.{ending}"), _encoded(text))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _with_written(answer: Answer, paths: list[str], secrets: Counter[str]) -> Answer:
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(secrets.items()))
    notes = list(answer.coverage.notes)
    if secrets:
        notes.append(f"WARNING: the export holds likely secrets ({kinds}); leave out --no-redact to mask them")
    extra = {**answer.extra, "written": paths, "secrets": dict(secrets)}
    return answer._replace(extra=extra, coverage=answer.coverage._replace(notes=notes))


def _secrets(answer: Answer) -> Counter[str]:
    """By kind, in all that is written. One that a title or a diff only repeats is not counted again."""
    if hides_secrets(answer):
        return Counter()
    quoted, others = [], set()
    for key, text in _strings("", [*answer.results, answer.extra]):
        found = [(span.kind, text[span.start : span.end]) for span in spans(text)]
        if key == "text":
            quoted += found
        else:
            others.update(found)
    return Counter(kind for kind, _ in (*quoted, *others.difference(quoted)))


def _strings(key: str, value: Any) -> Iterable[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict) and key != "cite":
        for name, item in value.items():
            yield from _strings(name, item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(key, item)


def written(noun: str) -> Callable[[Answer], Iterator[str]]:
    """The text that follows an export of these things."""

    def lines(answer: Answer) -> Iterator[str]:
        if answer.extra["written"]:
            yield f"Wrote {count(len(answer.results), noun)}. The files are private: read them before you share them."
            yield from answer.extra["written"]

    return lines
