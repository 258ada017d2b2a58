"""Who wrote each block of a message under the user or developer role."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..kit.fields import Fields, fields
from ..kit.pieces import Piece
from ..kit.values import decoded, items, string

PASSTHROUGH = "internal_chat_message_metadata_passthrough"
_HUMAN = ("user.text", "user.image", "user.audio")
_WRAPPED = re.compile(
    r"\s*(?:# AGENTS\.md instructions\b.*</INSTRUCTIONS>|<(environment_context|user_instructions|skill|turn_aborted"
    r"|recommended_plugins|subagent_notification|user_action|hook_prompt|goal_context|codex_\w+)\b[^>]*>.*</\1>)\s*\Z"
    r"|# AGENTS\.md instructions for |Warning: (?:apply_patch was requested|The maximum number of unified exec)",
    re.DOTALL,
)
_ANY_WRAPPER = re.compile(r"\s*<([a-z]+(?:_[a-z]+)+)\b[^>]*>.*</\1>\s*\Z", re.DOTALL)
_SHELL = re.compile(
    r"<user_shell_command>\s*<command>\n?(.*?)\n?</command>\s*(<result>.*)</user_shell_command>", re.DOTALL
)
_IMAGE_TAG = re.compile(r"<image(?: name=[^>]*)?>|</image>")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:\r?\n?", re.MULTILINE)
_IDE_CONTEXT = re.compile(
    r"\s*(?:# (?:Context from my IDE|Files (?:mentioned|pasted)|Applications mentioned|Review findings|Selected text"
    r"|(?:Diff|Browser) comments|In app browser|Response annotations)|<in-app-browser-context)"
)
_GOAL = re.compile(r'^User set the goal: (".*")$', re.MULTILINE)
_REPLY = re.compile(r"\s*<send_user_message_question_reply>(.*)</send_user_message_question_reply>\s*", re.DOTALL)
_SPOKEN = re.compile(r"(?:<transcript_delta>|^)user: (.*?)(?=\n(?:user|assistant): |</transcript_delta>)", re.S | re.M)
_NOT_TYPED = {
    r"<heartbeat>\s*<automation_id>|Automation: [^\n]*\nAutomation ID: ": "a scheduled automation sent it",
    r"<realtime_delegation>\s*<": "the voice model handed it on",
    r"<codex_delegation>\s*<source_thread_id>": "another thread's agent sent it",
    r"A previous agent produced the plan below|PLEASE IMPLEMENT THIS PLAN:\n": "it is an agent's plan, handed on",
    r"Generate a file named AGENTS\.md that serves as a contributor guide": "it is what /init sends",
}
"""Codex stores these exactly as it does typed input, so only their fixed openings tell them."""


class Block(NamedTuple):
    text: str
    label: str
    """Its entry in content_item_kinds; empty in releases that have none."""
    hook: bool = False


def blocks(message: Fields) -> list[Block]:
    """A message's blocks. An image is a block without text, and the tags around it are left out."""
    parts, notes = message.blocks("content"), message.at(PASSTHROUGH)
    labels = dict(enumerate(items(notes.get("content_item_kinds"))))
    origins = dict(enumerate(items(notes.get("content_item_metadata"))))
    pictured = any(part.get("type") == "input_image" for part in parts)
    found = []
    for index, part in enumerate(parts):
        text, label = part.string("text"), string(labels.get(index))
        if not (pictured and _IMAGE_TAG.fullmatch(text)):
            hook = fields(origins.get(index)).flag("provenance.hook")
            found.append(Block(text, "" if label == "unknown" else label, hook))
    return found


def is_twin(message: list[Block], shown: str) -> bool:
    """Whether a message is the model's copy of a prompt that the UI showed."""
    if any(block.label in (*_HUMAN, "user.heartbeat") for block in message):
        return True
    sent = "".join(block.text for block in message)
    return sent.strip() == shown.strip() or bool(shown.strip()) and any(_holds(block, shown) for block in message)


def _holds(block: Block, shown: str) -> bool:
    return block.text.strip() in shown if block.text.strip() else False


def judge(message: list[Block], shown: str | None, twins_kept: bool, enveloped: bool) -> Iterator[Piece]:
    """The pieces of a user message. `shown` is its UI copy; `twins_kept` says that this thread's prompts have one."""
    typed, why = [], ""
    for block in message:
        shell = _SHELL.fullmatch(block.text.strip())
        if block.label in _HUMAN:
            why = "its content kind is the user's"
        elif not block.label and shown is not None and (not block.text.strip() or _holds(block, shown)):
            why = "the UI recorded it as the user's message"
        elif shell:
            yield Piece("prompt", f"!{shell[1]}", "it is a shell line that the person ran", "command", "local")
            yield Piece("injected", shell[2].strip(), "the output of a shell line")
            continue
        elif block.label == "user.goal" and (goal := _GOAL.search(block.text)):
            yield Piece("prompt", "".join(map(string, items(decoded(f"[{goal[1]}]")))), "its content kind is user.goal")
            continue
        elif reason := _not_typed(block, twins_kept or shown is not None, enveloped):
            if block.text:
                yield Piece("hook" if block.hook else "injected", block.text, reason)
            continue
        else:
            why = "it has the user's role and none of the harness's wrappers"
        typed.append(block.text)
    if typed:
        yield from unwrap("\n".join(filter(None, typed)), why)


def _not_typed(block: Block, twins_kept: bool, enveloped: bool) -> str | None:
    if block.label:
        return f"its content kind is {block.label}"
    if _WRAPPED.match(block.text) or enveloped and _ANY_WRAPPER.match(block.text):
        return "it is one of the harness's wrappers"
    return "the UI recorded no user message for it" if twins_kept else None


def unwrap(text: str, why: str) -> Iterator[Piece]:
    """A prompt, less the editor's context that the IDE extension and the desktop app put before it."""
    markers = list(_REQUEST.finditer(text)) if _IDE_CONTEXT.match(text) else []
    yield from _request(text[markers[-1].end() :].removesuffix("\n") if markers else text, why)
    if markers:
        yield Piece("attachment", text[: markers[-1].start()].strip(), "the editor's context")


def _request(text: str, why: str) -> list[Piece]:
    for opening, reason in _NOT_TYPED.items():
        if re.match(opening, text):
            return [Piece("injected", text, reason, status="opens_turn")]
    replies = decoded(envelope[1]) if (envelope := _REPLY.fullmatch(text)) else None
    answers = [fields(reply).string("answer") for reply in items(replies) or [replies]]
    if any(answers):
        return [Piece("prompt", answer, "it answers a question", "answer") for answer in answers if answer]
    return [Piece("prompt", text, why, "prompt")]


def spoken(envelope: str) -> list[str]:
    """The person's side of the transcript that the voice model hands on."""
    return [html.unescape(words) for words in _SPOKEN.findall(envelope) if envelope.startswith("<realtime_deleg")]


def instructions(message: list[Block]) -> Iterator[Piece]:
    """What a developer message holds besides Codex's built-in instructions, which come in tags or say what they are."""
    for text, label, hook in message:
        built_in = label == "model.base_instructions" or text.lstrip().startswith("<")
        if hook or label.startswith("hook"):
            yield Piece("hook", text, "a hook added it to the context")
        elif text and (not built_in or text.startswith("<turn_aborted>")):
            yield Piece("injected", text, "it has the developer's role")
