"""Code as HTML. It is coloured if Pygments, the `highlight` extra, is installed."""

from functools import lru_cache
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..base.text import inert

if TYPE_CHECKING:
    from markupsafe import Markup

_LONGEST = 20_000
_LONGEST_LINE = 1000
"""Anything longer stays plain: it is data and not code, and some lexers take quadratic time on it."""
_CLASSES = {
    "Keyword": "keyword", "Operator.Word": "keyword", "Literal.String": "string", "Literal.Number": "number",
    "Comment": "comment", "Name.Function": "name", "Name.Class": "name", "Name.Builtin": "name", "Name.Tag": "name",
    "Generic.Inserted": "added", "Generic.Deleted": "removed", "Generic.Subheading": "comment",
}  # fmt: skip


def highlighted(code: str, language: str) -> "Markup":
    """`language` is a name or a file's ending. The text is never changed, only coloured."""
    from markupsafe import Markup

    code = inert(code)
    is_short = len(code) <= _LONGEST and max(map(len, code.split("\n"))) <= _LONGEST_LINE
    lexer = _lexer(language.lower()) if language and is_short else None
    tokens = list(lexer.get_tokens(code)) if lexer else []
    if "".join(text for _, text in tokens) != code:  # a few lexers drop an unfinished last line
        return Markup(escape(code))
    runs = groupby(tokens, key=lambda token: _class_of(str(token[0])))
    return Markup("".join(_span(name, "".join(text for _, text in run)) for name, run in runs))


def _span(name: str | None, text: str) -> str:
    return f'<span class="hl-{name}">{escape(text)}</span>' if name else escape(text)


@lru_cache(maxsize=256)
def _class_of(token: str) -> str | None:
    return next((name for start, name in _CLASSES.items() if token.startswith(f"Token.{start}")), None)


@lru_cache(maxsize=256)
def _lexer(language: str) -> Any:
    try:
        from pygments import lexers
        from pygments.util import ClassNotFound
    except ImportError:
        return None
    try:
        found = lexers.find_lexer_class_by_name(language)
    except ClassNotFound:
        found = lexers.find_lexer_class_for_filename(f"file.{language}")
    return found and found(stripnl=False, ensurenl=False)
