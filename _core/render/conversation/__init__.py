"""Whole conversations, from an answer of `conversations`, as Markdown and as one self-contained HTML page."""

from collections.abc import Sequence

from ...model.answer import Answer
from ...questions.redaction import for_sharing
from .. import exported, pages
from . import wording
from .markdown import markdown_lines


def markdown(answer: Answer) -> str:
    return "\n".join(markdown_lines(for_sharing(answer)))


def html(answer: Answer) -> str:
    answer = for_sharing(answer)
    return pages.render("conversation/page.html.j2", answer=answer, exported=exported, wording=wording)


def index_html(answer: Answer, names: Sequence[str]) -> str:
    """`names` are those of each result's files, without their endings."""
    answer = for_sharing(answer)
    contents = exported.contents(answer.results, (f"{name}.html" for name in names))
    return pages.render("conversation/index.html.j2", answer=answer, contents=contents, exported=exported)


def index_markdown(answer: Answer, names: Sequence[str]) -> str:
    answer = for_sharing(answer)
    contents = exported.contents(answer.results, (f"{name}.md" for name in names))
    lines = ["# Conversations", "", exported.masking(answer), "", *exported.contents_lines(contents)]
    return "\n".join([*lines, *exported.coverage_lines(answer)])
