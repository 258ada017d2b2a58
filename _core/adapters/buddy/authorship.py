"""Who wrote the text of a message that the engine stores under the user's label."""

import re
from typing import Any

from ..claude_code import authorship
from ..kit.commands import is_command
from ..kit.pieces import Piece

_REMINDER = re.compile(r"\s*<system-reminder(?: [^>]*)?>.*?</system-reminder>\s*", re.DOTALL)
_QUERY = re.compile(r"(?:^|(?<=>))[ \t]*<user_query>\n?(.*)</user_query>", re.DOTALL | re.MULTILINE)
_BETWEEN_QUERIES = re.compile(r"\n?</user_query>\s*<user_query>\n?")
_COMPACTION = ("compactType", "isCompacted", "isCompactInternal", "isSummary")
_SUMMARY_TAG = "<cb_summary>"


def is_compaction(provider: dict[str, Any]) -> bool:
    return provider.get("agent") == "compact" or any(provider.get(flag) for flag in _COMPACTION)


def judge(texts: list[str], provider: dict[str, Any], in_subagent: bool) -> list[Piece]:
    """The authors of one message's text blocks. Whatever the person typed in it is one prompt."""
    whole = "\n".join(texts)
    tagged = whole[_leading_end(whole) :].lstrip().startswith(_SUMMARY_TAG)
    if tagged or is_compaction(provider):  # first, because a summary quotes earlier <user_query> blocks
        if provider.get("agent") == "compact" and _SUMMARY_TAG not in whole and not provider.get("isSummary"):
            return [Piece("injected", whole, "it asks the model for a summary")]
        return [Piece("summary", whole, "it is marked as part of a compaction")]
    if provider.get("isMeta"):
        return [Piece("injected", whole, "isMeta is set")]
    if provider.get("skipRun"):
        return [_local(whole)]
    delegated = in_subagent or bool(provider.get("isSubAgent"))
    queried = any(_QUERY.search(_core(text)) for text in texts)
    pieces = [piece for text in texts for piece in _pieces(text, queried)]
    typed = [piece for piece in pieces if piece.kind == "prompt"]
    others = [piece for piece in pieces if piece.kind != "prompt" and piece.text.strip()]
    words = "\n".join(piece.text for piece in typed)
    if not words.strip():
        return others
    return [Piece("task", words, "an agent wrote it") if delegated else typed[0]._replace(text=words), *others]


def _local(text: str) -> Piece:
    command = authorship.command(text)
    if command and command.kind == "prompt":
        return command._replace(status="local")
    if is_command(text):
        return Piece("prompt", text, "it is a command that the harness ran itself", "command", "local")
    return Piece("injected", text, "skipRun is set")


def _leading_end(text: str) -> int:
    end = 0
    while reminder := _REMINDER.match(text, end):
        end = reminder.end()
    return end


def _core(text: str) -> str:
    """A block without the reminders at either end, which can mention any tag."""
    rest = text[_leading_end(text) :]
    if not rest.rstrip().endswith("</system-reminder>"):
        return rest
    at = 0
    while (at := rest.find("<system-reminder", at)) >= 0:
        before, end = rest[:at].rstrip(), at + _leading_end(rest[at:])
        line_end = rest.find("\n", len(before), at)
        if end == len(rest) and (before.endswith(">") or line_end >= 0):
            return before if before.endswith(">") else rest[:line_end]
        at += 1
    return rest


def _pieces(text: str, queried: bool) -> list[Piece]:
    """One block. Once any block of the message has <user_query>, nothing outside that tag was typed."""
    start, core = _leading_end(text), _core(text)
    if query := _QUERY.search(core):
        around = f"{text[: start + query.start()]}\n{text[start + query.end() :]}".strip()
        typed = _BETWEEN_QUERIES.sub("\n", query[1].removesuffix("\n"))
        return [
            Piece("prompt", typed, "it is inside <user_query>", "prompt"),
            Piece("injected", around, "it is outside <user_query>"),
        ]
    if queried:
        return [Piece("injected", text, "it is outside <user_query>")]
    around = f"{text[:start]}\n{text[start + len(core) :]}".strip()
    rest = authorship.judge(core, {}, False) if core.strip() else []
    return [*rest, Piece("injected", around, "it is wrapped in <system-reminder>")]
