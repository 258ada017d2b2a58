"""Judging a value: generated or made of words, real or a stand-in?"""

import re

UNQUOTED = r"[!#-&(-\[\]-_a-~]"
"""A character of an unquoted value: any visible ASCII but quotes and the backslash."""
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_TEMPLATE = (
    r"^(?:[<\[{(*#•]{2}|[<\[{(].*[>\]})]$|\[REDA|\$[A-Za-z_][A-Za-z_:]*\d?$|\$[A-Z_0-9]+$|%\w+%$|(?:%\(?\w*\)?[sv]:?)+$|<\w+$)"
    r"|[$#%]\{|\{\{|\$\(|\{\w*\}|\.\.\.|\*\*\*|•••|[xX]{5}|0{16}|\[REDACTED"
)
_STAND_INS = frozenset((
    "your", "yours", "example", "sample", "dummy", "fake", "placeholder", "changeme", "change", "replace", "insert",
    "here", "redacted", "todo", "tbd", "xxx", "xxxx", "foo", "hidden", "masked", "removed", "enter", "goes",
))  # fmt: skip
_NO_VALUES = frozenset((
    "none", "null", "nil", "undefined", "true", "false", "yes", "required", "optional", "string", "str", "text",
    "bytes", "number", "boolean", "object", "unknown", "empty", "default", "missing", "invalid", "incorrect",
    "password", "passwd", "pass", "pwd", "secret", "token", "key", "apikey", "option", "options", "argument",
    "parameter", "prompt", "instead", "value", "varchar", "include", "omit", "inherit", "enabled", "disabled",
    "write", "read", "hashed", "same-origin",
))  # fmt: skip


def pieces(value: str) -> list[str]:
    """The words and numbers of a snake_case, kebab-case or camelCase text."""
    return re.findall(_PIECE, value)


def generated(value: str) -> bool:
    """Whether a text looks random: it changes between letter cases and digits too often, or too seldom, for words."""
    lengths = [len(piece) for piece in pieces(value[:200])]
    if sum(lengths) < 12:
        return False
    unbroken = max(lengths) >= max(18, 0.7 * sum(lengths))
    return sum(lengths) < 2.8 * len(lengths) or unbroken or bool(re.search(r"[A-Za-z]\d{6}", value))


def mixed(value: str) -> bool:
    """Whether it has both a letter and a digit."""
    return bool(re.search("[0-9]", value) and re.search("[A-Za-z]", value))


def placeholder(value: str) -> bool:
    """Whether it stands where a secret would: a variable, a template, a mask, a type, or "your-key-here"."""
    value = value[:200]
    if value.lower().rstrip("?") in _NO_VALUES or re.search(_TEMPLATE, value):
        return True
    return not _STAND_INS.isdisjoint(map(str.lower, pieces(value))) and not generated(value)


def location(value: str) -> bool:
    """Whether it is a path, a URL or a vault's name for a secret. Base64 may start with a slash too."""
    if re.match(r"\.{1,2}/|~/|[A-Za-z]:[\\/]|[a-z+]{2,12}://|arn:|projects/", value):
        return True
    if value.startswith("/"):
        return not (generated(value) and re.fullmatch(r"(?=.*[A-Z])[A-Za-z0-9+/=]+", value))
    return value.endswith((".pem", ".key", ".json", ".txt", ".env", ".p12", ".yml", ".yaml"))


def expression(value: str) -> bool:
    """Whether an unquoted value is code: a call, a subscript, a generic type or a dotted name."""
    if re.match(r"[(\[{<\\/|=]|[!&*@:-]{0,2}[A-Za-z_$][A-Za-z_.:$?>-]*(?:\d{1,3}(?:\.\w+)*)?(?:[(\[<]|!\()", value):
        return True
    dotted = re.fullmatch(r"[!&*]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_][\w$]*)+!?", value)
    return bool(dotted) and not generated(value)
