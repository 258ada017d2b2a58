"""Who wrote a text that Grok Build stores under the user's label."""

import re
from typing import Any

from ..kit.pieces import Piece
from ..kit.values import name, obj

SUMMARY = "This session is being continued from a previous conversation"
_MID_TURN = "The user sent a message while you were working:"
_QUERY = re.compile(r"<user_query>\n?(.*?)\n?</user_query>(?!.*</user_query>)", re.DOTALL)
_WRAPPERS = re.compile(
    r"(?:\s*<(fork-context|resume-context|system-reminder|user_info|git_status)(?: [^>]*)?>.*?</\1>\s*)*", re.DOTALL
)


def judge(text: str, why: str, *, for_model: bool = False) -> list[Piece]:
    """Text that no field marks as injected. What is `for_model` has the person's words inside <user_query>."""
    wrappers = _WRAPPERS.match(text)
    start = wrappers.end() if wrappers else 0
    around, rest, mid_turn = text[:start], text[start:], text.startswith(_MID_TURN, start)
    typed = Piece("prompt", rest, why, "prompt")
    if (mid_turn or for_model and rest.startswith("<user_query>")) and (query := _QUERY.search(rest)):
        typed = Piece("prompt", query[1], "it is inside <user_query>", "queued" if mid_turn else "prompt")
        around += "" if mid_turn else rest[query.end() :]
    pieces = (typed, Piece("injected", around, "it is in one of the harness's wrappers"))
    return [piece for piece in pieces if piece.text.strip()]


def of_chunks(text: str, meta: dict[str, Any], blocks: list[dict[str, Any]]) -> list[Piece]:
    """The chunks of one message in updates.jsonl, by their fields first."""
    signs = {key: value for block in reversed(blocks) for key, value in obj(block.get("_meta")).items()}
    if flag := next((key for key in ("hideFromScrollback", "syntheticPrompt") if meta.get(key)), None):
        return [Piece("injected", text, f"{flag} is set")]
    if line := name(signs.get("bash_command")):
        return [Piece("prompt", f"!{line}", "it is a shell line from the input box", "command", "local")]
    if meta.get("hostTurn"):
        return [Piece("prompt", text, "hostTurn is set", "command", "local")]
    if (shown := name(signs.get("displayText"))) and shown != text:
        typed = Piece("prompt", shown, "it is the displayText", "command" if shown.startswith("/") else "prompt")
        return [typed, Piece("injected", text, "it is the expansion of what was typed")]
    return judge(text, "no field or wrapper shows another author")
