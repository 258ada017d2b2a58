"""Conversations as Markdown. Folds are <details> elements, which the common renderers show."""

from collections.abc import Iterator, Sequence

from ...base.times import local
from ...model.answer import Answer, Row
from .. import exported
from ..markdown_text import fenced, fold, plain, quoted_reply
from ..quoting import bracketed
from ..table import place
from . import wording


def markdown_lines(answer: Answer) -> Iterator[str]:
    sessions = answer.results
    if len(sessions) > 1:
        yield from ("# Conversations", "")
        yield from exported.contents_lines(wording.sessions_listed(sessions))
    for at, session in enumerate(sessions, 1):
        yield from (f'<a id="s{at}"></a>', "", f"# {plain(exported.title(session))}", "", *exported.fact_lines(session))
        yield from (exported.masking(answer), "")
        if len(contents := wording.contents(session["entries"])) > 1:
            yield from fold("Contents", [*(f"- [{plain(text)}](#s{at}-{n})" for n, text in contents), ""])
        for turn in wording.turns(session["entries"]):
            yield from _entries(turn, f"s{at}", session["cwd"])
            yield from exported.citation_lines(_cited(turn))
    yield from exported.coverage_lines(answer)


def _entries(entries: Sequence[Row], anchor: str, project: str | None) -> Iterator[str]:
    for entry in entries:
        kind, label, marks = entry["kind"], wording.label(entry), bracketed(wording.marks(entry))
        if kind == "subagent":
            inner = list(_entries(entry["entries"], anchor, project))
            yield from fold(f"{label}: {wording.gist(entry, project)}{marks}", inner)
        elif kind == "image":
            yield from (f"**{label}** · {plain(place(entry['cite']))}", "", *_images(entry))
        elif kind in wording.SPOKEN:
            level = "####" if entry["agent"] else "##" if kind == "prompt" else "###"
            yield from (
                f'<a id="{anchor}-{entry["n"]}"></a>',
                "",
                f"{level} {label} · {_when(entry)}{plain(marks)}",
                "",
            )
            yield from fenced(entry["text"]) if kind == "prompt" else quoted_reply(entry["text"])
            yield from _images(entry)
        elif kind in wording.MOMENTS:
            yield from (f"**{label}** · {_when(entry)}{plain(marks)}", "", *_body(entry, project))
        else:
            summary = f"#{entry['n']} {label}: {wording.gist(entry, project)}{marks}"
            yield from fold(summary, list(_body(entry, project)))


def _when(entry: Row) -> str:
    time = f"{local(entry['time'])} · " if entry["time"] else ""
    return f"{time}\\#{entry['n']}"


def _body(entry: Row, project: str | None) -> Iterator[str]:
    for caption, text, language in wording.blocks(entry, project):
        if caption:
            yield from (plain(caption), "")
        yield from fenced(text, language if language.isalnum() else "text")
    yield from _images(entry)
    for result in entry.get("results", ()):
        yield from (f"{wording.label(result)} \\#{result['n']}{plain(bracketed(wording.marks(result)))}", "")
        yield from _body(result, project)


def _images(entry: Row) -> Iterator[str]:
    for image in entry["images"]:
        yield from (f"![stored image]({wording.address(image)})", "")


def _cited(entries: Sequence[Row]) -> Iterator[tuple[int, Row]]:
    for entry in entries:
        if "n" in entry:
            yield entry["n"], entry["cite"]
        yield from _cited(entry.get("results") or entry.get("entries") or ())
