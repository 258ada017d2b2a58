"""Telling what a person typed from the other text under the user's role."""

import re
from collections.abc import Generator, Iterator
from typing import Literal, NamedTuple

_NOTICE = re.compile(r"\s*<mode_notice>The user switched from \w+ mode to \w+ mode[^<]*</mode_notice>\n?")
_OPENING = re.compile(r'\s*<(user_input|user_command)(?: \w+="([^"]*)")?>')
_RUNTIME_IN_WRAPPER = re.compile(
    r"System-delivered teammate async run updates:\n"
    r"|The user approved switching to act mode\. Continue with the approved plan now\.\Z"
    r"|\[TASK RESUMPTION\] Please continue where you left off\.\Z"
)
_RUNTIME = ("[SYSTEM]", "System-delivered", "Your previous response was cut off", "[TASK RESUMPTION]", "<hook_context")


class Piece(NamedTuple):
    kind: Literal["prompt", "injected", "attachment"]
    text: str
    why: str
    command: bool = False


def is_wrapped(text: str) -> bool:
    notice = _NOTICE.match(text)
    return bool(_OPENING.match(text, notice.end() if notice else 0))


def pieces(text: str, bare_is_human: bool = False) -> Iterator[Piece]:
    """The parts of one text block. What is inside a wrapper is not escaped, so only the outer tags are markup."""
    text = yield from _less_notice(text)
    opening = _OPENING.match(text)
    if not opening:
        yield _bare(text, bare_is_human)
        return
    closing = f"</{opening[1]}>"
    rest = text[opening.end() :]
    files = re.search(closing + r'\s*<file_content path="', rest) if not rest.endswith(closing) else None
    end = files.start() if files else rest.rfind(closing)
    inside, after = (rest, "") if end < 0 else (rest[:end], rest[end + len(closing) :])
    inside = yield from _less_notice(inside)
    if opening[1] == "user_command":
        yield Piece("prompt", f"/{opening[2] or ''} {inside}".rstrip(), "it is wrapped in user_command", command=True)
    elif inside.startswith("<user_command slash=") and inside.endswith("</user_command>"):
        yield from pieces(inside)
    elif _RUNTIME_IN_WRAPPER.match(inside):
        yield Piece("injected", inside, "it is a sentence that the harness sends to carry a run on")
    else:
        yield Piece("prompt", inside, "it is wrapped in user_input")
    if after.strip():
        yield _bare(after.strip(), False)


def _less_notice(text: str) -> Generator[Piece, None, str]:
    notice = _NOTICE.match(text)
    if notice:
        yield Piece("injected", notice[0].strip(), "it is the harness's notice of a change of mode")
    return text[notice.end() :] if notice else text


def _bare(text: str, is_human: bool) -> Piece:
    if text.startswith('<file_content path="'):
        return Piece("attachment", text, "it is a file that the harness attached")
    if is_human and not text.startswith(_RUNTIME):
        return Piece("prompt", text, "it is user text, in a session written without wrappers")
    return Piece("injected", text, "it lacks the user_input wrapper")
