"""Who wrote each block of a message under the user or developer role."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...model.events import Kind
from ..kit.values import items, obj, objects, string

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


class Block(NamedTuple):
    text: str
    label: str
    """Its entry in content_item_kinds; empty in releases that have none."""
    hook: bool = False


class Piece(NamedTuple):
    kind: Kind
    text: str
    why: str
    command: bool = False


def blocks(message: dict[str, Any]) -> list[Block]:
    """A message's blocks. An image is a block without text, and the tags around it are left out."""
    content, notes = message.get("content"), obj(message.get(PASSTHROUGH))
    parts = [{"text": content}] if isinstance(content, str) else objects(content)
    labels = dict(enumerate(items(notes.get("content_item_kinds"))))
    origins = dict(enumerate(items(notes.get("content_item_metadata"))))
    pictured = any(part.get("type") == "input_image" for part in parts)
    found = []
    for index, part in enumerate(parts):
        text, label = string(part.get("text")), string(labels.get(index))
        hook = obj(obj(origins.get(index)).get("provenance")).get("hook") is True
        if not (pictured and _IMAGE_TAG.fullmatch(text)):
            found.append(Block(text, "" if label == "unknown" else label, hook))
    return found


def is_twin(message: list[Block], shown: str) -> bool:
    """Whether a message is the model's copy of a prompt that the UI showed."""
    if any(block.label in _HUMAN for block in message):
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
            yield Piece("prompt", f"!{shell[1]}", "it is a shell line that the person ran", command=True)
            yield Piece("injected", shell[2].strip(), "the output of a shell line")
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
    if markers:
        yield Piece("prompt", text[markers[-1].end() :].removesuffix("\n"), why)
        yield Piece("attachment", text[: markers[-1].start()].strip(), "the editor's context")
    else:
        yield Piece("prompt", text, why)


def instructions(message: list[Block]) -> Iterator[Piece]:
    """What a developer message holds besides Codex's built-in instructions, which come in tags or say what they are."""
    for text, label, hook in message:
        built_in = label == "model.base_instructions" or text.lstrip().startswith("<")
        if hook or label.startswith("hook"):
            yield Piece("hook", text, "a hook added it to the context")
        elif text and (not built_in or text.startswith("<turn_aborted>")):
            yield Piece("injected", text, "it has the developer's role")
