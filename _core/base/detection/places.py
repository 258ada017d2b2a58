"""Secrets that their place gives away: in a URL, a header, or the arguments of a well-known command."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..bytescan import present
from . import Found
from .values import UNQUOTED, generated, mixed, placeholder

_ARGUMENT = rf"""(?:"([^"\n]{{1,200}})"|'([^'\n]{{1,200}})'|({UNQUOTED}+))"""
_OTHER_FLAGS = r"(?:[^|;&\n]{0,200}? )??"
_NOT_IN_URL = r"""\s/"<>\\`"""


def _encoded_login(value: str) -> bool:
    import base64

    try:
        login = base64.b64decode(value.rstrip("=") + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _credential(value: str) -> bool:
    return generated(value) or len(value) >= 8 and mixed(value) and not re.match(r"(?i)oauth|rfc|base64", value)


def _url_password(value: str) -> bool:
    """Not a port, followed by a query that holds an address."""
    return not re.match(r"\d{1,5}[?#,]", value)


class _Place(NamedTuple):
    sign: bytes
    """In lower case, what a text must hold."""
    kind: str
    what: str
    pattern: str
    """The last group that matches is the secret. One that starts with plain letters is found much sooner."""
    plausible: Callable[[str], bool] = bool


_PLACES = (
    _Place(
        b"://", "url_password", "password in a URL",
        rf"://[^{_NOT_IN_URL}:\[]{{0,200}}:([^{_NOT_IN_URL}]{{1,2000}})@(?=[\w\[$%{{<…\0]|\Z)", _url_password,
    ),
    _Place(b"://", "token", "token as a URL's user", r"://([A-Za-z0-9_]{20,200}):?@", generated),
    _Place(
        b"bearer", "token", "bearer token",
        r"(?:Bearer|bearer|BEARER)(?:\s{1,4}|%20)([\w.~+/-]*[\w~+/]=*)", _credential,
    ),
    _Place(
        b"authorization", "token", "Authorization header",
        r"""(?i)authorization[\\"'\]]{0,4} ?[:=,] ?[\\"']{0,4}(?:(?:token|bot|apikey|api-key|key|oauth|ssws) )?"""
        r"([\w.~+/:-]{12,}=*)", generated,
    ),
    _Place(b"basic ", "password", "basic authentication", r"asic (?<=[Bb]asic )([A-Za-z0-9+/]{4,}=*)", _encoded_login),
    _Place(b'auth"', "password", "registry login", r"""auth\\?": ?\\?"([A-Za-z0-9+/]{8,}=*)""", _encoded_login),
    _Place(b"_auth", "password", "registry login", r"_auth ?= ?([A-Za-z0-9+/]{8,}=*)", _encoded_login),
    _Place(
        b"cookie", "token", "Cookie header",
        r"""ookie(?<=[Cc]ookie)[\\"']{0,3}: ?[\\"']{0,3}((?:[\w.-]{1,80}=[\w.%+/=:|~-]*(?:; ?(?=[\w.-]{1,80}=))?)+)""",
        lambda value: any(generated(pair.partition("=")[2]) for pair in value.split(";")),
    ),
    _Place(b"sig=", "token", "signature of a URL", r"[?&;]sig=([A-Za-z0-9%+/=]{30,})", generated),
    _Place(b"-signature=", "token", "signature of a URL", r"X-(?:Amz|Goog)-Signature=([0-9a-f]{64,})"),
    _Place(b"hooks.slack.com", "token", "Slack webhook", r"hooks\.slack\.com/[a-z]{5,12}/([\w/]{30,})"),
    _Place(b"/api/webhooks/", "token", "Discord webhook", r"/api/webhooks/\d{15,22}/([\w-]{40,})"),
    _Place(b"/bot/v2/hook/", "token", "Feishu webhook", r"/bot/v2/hook/([0-9a-f-]{36})"),
    _Place(b"1//0", "token", "Google refresh token", r"(?<![\w/])(1//0[\w-]{40,})", generated),
    _Place(b"q~", "api_key", "Azure client secret", r"(?<![\w~.-])([\w~.-]{3}\dQ~[\w~.-]{31,34})(?![\w~-])", generated),
    _Place(
        b"ls0tls1crudjti", "private_key", "PEM private key in base64",
        r"(LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)[A-Za-z0-9+/]{40,}=*)",
    ),
    _Place(
        b"private-lines:", "private_key", "PuTTY key",
        r"Private-Lines: \d{1,3}\s+((?:[A-Za-z0-9+/=]{12,}\s*)+)",
    ),
    _Place(
        b"curl", "password", "curl login",
        rf"""curl\s(?:(?!curl\s)[^|;&\n]|(?<=\\)\n){{0,400}}?(?<=\s)(?:-u ?|--user[ =])["']?"""
        rf"""(?!\d+:)[^\s:"']{{0,100}}:({UNQUOTED}+)""",
    ),
    _Place(b"mysql", "password", "MySQL password", rf"mysql[a-z]{{0,6}} {_OTHER_FLAGS}-p{_ARGUMENT}"),
    _Place(b"sshpass", "password", "sshpass password", rf"sshpass -p ?{_ARGUMENT}"),
    _Place(b"docker login", "password", "registry login", rf"docker login {_OTHER_FLAGS}-p {_ARGUMENT}"),
    _Place(b"redis-cli", "password", "Redis password", rf"redis-cli {_OTHER_FLAGS}-a {_ARGUMENT}"),
    _Place(
        b"machine ", "password", ".netrc password",
        rf"machine \S{{1,200}}\s+login \S{{1,200}}\s+password {_ARGUMENT}",
    ),
    _Place(b"identified by", "password", "SQL password", r"(?:IDENTIFIED BY|' identified by) '([^'\n]{1,200})'"),
    _Place(b"password '", "password", "SQL password", r"(?:PASSWORD|with password) '([^'\n]{1,200})'"),
)  # fmt: skip
_SIGNS = {place.sign for place in _PLACES}


def find(text: str, lowered: bytes) -> Iterator[Found]:
    signs = present(lowered, _SIGNS)
    for place in _PLACES if signs else ():
        if place.sign in signs:
            for match in re.finditer(place.pattern, text, re.ASCII):
                group = match.lastindex or 0
                if not placeholder(match[group]) and place.plausible(match[group]):
                    yield *match.span(group), place.kind, place.what
