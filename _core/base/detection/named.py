"""Values that are given a secret's name: in env files, JSON, YAML, XML, code, flags, queries and plain sentences."""

import re
from collections.abc import Iterator
from functools import cache

from ..bytescan import present
from . import Found
from .values import UNQUOTED, expression, generated, location, mixed, pieces, placeholder

_ENDINGS = {
    b"pass": rb"pass(?:word|wd|phrase|code)?",
    b"pwd": rb"pwd",
    b"secret": rb"secret",
    b"token": rb"token",
    b"key": rb"key",
    b"credential": rb"credentials?",
}
_QUALIFIER = rb"(?:_?(?:base|value|prod|production|dev|staging|test|live|old|new|\d\d?))?"
_THEN = rb"""(?=[\\"'\]`*]{0,4}[ \t]{0,40}[:=>?]|[\\"']{0,2},?\s{1,40}[\\"']{0,2}value|\ )"""
_SEPARATOR = (
    r"""[\\"']{0,2},?\s{1,40}[\\"']{0,2}value[\\"']{0,2}(?P<pair>[:=]) ?"""  # name: DB_PASSWORD, value: ...
    r"|: ?&?[A-Za-z]{3,9}(?: \| None)? (?P<typed>=) "
    r"""|[\\"'\]`*]{0,4}(?P<sign>[ \t]{0,40}(?::=|=>|=(?!=)|:(?!:)|：)(?:\*\* )?[ \t]{0,40})"""
    r"|(?P<tag>>)(?=[^<\s]{1,200}<[/…])|(?P<said> is:? )|(?P<space> )"
)
_JUDGED = 80
"""How much of a bare value decides whether it is a secret."""
_VALUE = (
    r"""(?:[rbu](?=["']))?(?P<quote>\\{0,3}["'`])(?P<quoted>(?!\s)[^\n\0]{0,8000}?)(?:(?<!\\)(?P=quote)|…?(?=\Z|\0))"""
    rf"|(?P<bare>{UNQUOTED}{{1,{_JUDGED}}})"
)
_NEXT_FIELD = r"[;&,][A-Za-z_]\w{0,30}=|,[A-Za-z_$][\w$]{0,30}[:.(]|;[A-Z][a-z]+$|\)[,;{}]|</|<$|&&"
_CHINESE = {"密码": "password", "口令": "password", "密钥": "api_key", "秘钥": "api_key", "令牌": "token"}
_CHINESE_SEPARATOR = r" ?(?:[是为][:：]?|[:：=]) ?"
_SECRET_KEYS = r"(?:api|secret|access|private|signing|encryption|master|account|licen[sc]e|auth|subscription|app)key$"
_OTHER_TOKENS = r"(?:page|next|continuation|cursor|sync|cancel|cancellation|idempotency|[be]os|pad|unk|design)token$"
_OTHER_KEYS = r"(?:pub|public|publishable|cache|primary|foreign|partition|sort|storage|idempotency|site|gpg|host)key$"
_LOGINS = r"(?:db|database|mysql|pg|redis|smtp|mail|ftp|ssh|admin|root|user|auth|proxy|store|key)pass$"


def find(text: str, lowered: bytes) -> Iterator[Found]:
    for sign in present(lowered, _ENDINGS):
        yield from _assignments(text, re.finditer(b"(%s)%s%s" % (_ENDINGS[sign], _QUALIFIER, _THEN), lowered))
    for word, kind in () if text.isascii() else _CHINESE.items():
        for match in re.finditer(f"{word}{_CHINESE_SEPARATOR}(?:{_VALUE})", text) if word in text else ():
            start, end = _extent(match, "")
            if _is_secret(text[start:end], kind, "quoted" if match["quote"] else "bare"):
                yield start, _whole(match, end), kind, "named value"


@cache
def _after_a_name() -> re.Pattern[str]:
    return re.compile(f"(?:{_SEPARATOR})(?:{_VALUE})")


def _assignments(text: str, names: Iterator[re.Match[bytes]]) -> Iterator[Found]:
    done = 0
    for found in names:
        match = _after_a_name().match(text, found.end()) if found.start() >= done else None
        if not match or match["space"] and "--" not in text[max(found.start() - 40, 0) : found.start()]:
            continue
        before = text[max(found.start() - 60, 0) : found.end(1)]
        lead = before.rstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")
        name = before[len(lead) :]
        kind = _kind(name, lead)
        if not kind or match["space"] and not name.startswith("--"):
            continue
        start, end = _extent(match, lead[-1:])
        value, setting = text[start:end], _setting(match, name, lead, text[end : end + 2])
        if (kind != "key" or generated(value)) and _is_secret(value, kind, setting):
            done = _whole(match, end)
            yield start, done, "api_key" if kind == "key" else kind, "named value"


def _kind(name: str, lead: str) -> str | None:
    """What a name says that its value is. "key" is a key of no stated sort, such as MAPS_KEY."""
    joined = re.sub("[_-]", "", name.lower())
    if joined.endswith("key"):
        if re.search(_SECRET_KEYS, joined) or joined == "key" and lead.lower().endswith(("api ", "secret ", "access ")):
            return "api_key"
        in_capitals = name.isupper() and name.endswith("_KEY") and not re.search(_OTHER_KEYS, joined)
        return "key" if in_capitals or name == "key" and lead.endswith("?") else None
    if joined.endswith("token"):
        return None if re.search(_OTHER_TOKENS, joined) else "token"
    if joined.endswith("pass"):
        return "password" if re.search(_LOGINS, joined) or name.endswith("_PASS") or name == "--pass" else None
    if joined.endswith(("secret", "credential", "credentials")):
        return "secret"
    return None if name in ("PWD", "OLDPWD", "NOPASSWD") or lead.endswith("/") else "password"


def _extent(match: re.Match[str], lead: str) -> tuple[int, int]:
    """A bare value ends before the next field of a query or connection string, and before closing punctuation."""
    if match["quote"]:
        return match.span("quoted")
    ends = r"[&#]|</" if lead in ("?", "&") else _NEXT_FIELD
    value = re.split(ends, match["bare"], maxsplit=1)[0]
    if not value.startswith(("[", "{", "(", "$", "%")) and not value.endswith("..."):
        value = value.rstrip(",;.)]}")
    return match.start("bare"), match.start("bare") + len(value)


def _whole(match: re.Match[str], end: int) -> int:
    """The end of a value, with the part that was too long to judge."""
    if match["quote"] or len(match["bare"]) < _JUDGED or end < match.end() - 1:
        return end
    rest = re.compile(f"(?:(?![&;,]){UNQUOTED})+").match(match.string, end)
    return rest.end() if rest else end


def _setting(match: re.Match[str], name: str, lead: str, following: str) -> str:
    """Whether the value is "quoted", "literal" (unquoted, where only data can stand), or "bare": it may be code."""
    if match["said"]:
        return "bare"
    if match["quote"]:
        return "quoted"
    sign = match["sign"] or ""
    setting = name.isupper() or name.startswith("--") or lead.endswith(("?", "&", ";"))
    if match["tag"] or match["pair"] or sign == "=" and setting and following[:1] not in (",", ")"):
        return "literal"
    last_on_line = following[:1] in ("", "\0", "\n", "\r", "…", '"') or following in ("\\n", " #")
    plain_word = match["bare"].isalnum() and match["bare"].islower() and len(match["bare"]) >= 6
    return "literal" if (sign.startswith(":") or sign == "=") and last_on_line and plain_word else "bare"


def _is_secret(value: str, kind: str, setting: str) -> bool:
    if len(value) < (4 if kind == "password" else 8) or not re.search("[A-Za-z0-9]", value):
        return False
    if placeholder(value) or location(value) or setting != "quoted" and expression(value):
        return False
    if " " in value:
        return kind == "password" and _is_passphrase(value)
    if generated(value):
        return True
    if setting == "bare":
        return _is_no_name(value, kind)
    if kind == "token":
        return mixed(value) and (len(value) >= 12 or setting == "literal")
    if mixed(value) or setting == "literal" and not value.isupper():
        return True
    return kind != "api_key" and not _names_a_secret(value)


def _is_passphrase(value: str) -> bool:
    """Not a label, a message, or the code between two strings."""
    return not (_names_a_secret(value) or value[0].isupper() and not mixed(value) or re.search(r"^\W|[=(+]", value))


def _names_a_secret(value: str) -> bool:
    """Whether it is the name of a field or variable, such as DB_PASSWORD or new-password, or a label for one."""
    words = [piece.lower() for piece in pieces(value)]
    return len(words) > 1 and bool({"password", "passwd", "secret", "token", "key", "passphrase"} & {*words})


def _is_no_name(value: str, kind: str) -> bool:
    """Whether a value that is not random is still unlikely to be a variable, a type or a word of the sentence."""
    if kind != "password":
        return mixed(value) and len(re.findall(r"\d", value)) >= 3 and "_" not in value and not _names_a_secret(value)
    if len(value) < 6 or re.fullmatch(
        r"(?i)\w*(?:pass|pw|hash|arg|param|field|input|value|bytes|char)[a-z_]*\d?", value
    ):
        return False
    return value.isdigit() or mixed(value) or bool(re.search(r"\w[!@#$%^&*]", value))
