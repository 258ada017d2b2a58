"""The person's words inside a tool's result: feedback on a refusal, and answers to questions."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..kit import options
from ..kit.values import blocks_text, items, name, obj, objects, string
from .authorship import unwrap_pastes
from .tools import REFUSED

_FEEDBACK = re.compile(r"[Tt]he user said:\s?(.*?)(?:\n\nNote: The user's next message may contain .*)?\Z", re.DOTALL)
_UNANSWERED = ("skipped", "replied_in_chat", "dismissed")
_QUOTED = r'"(?:[^"\\]|\\.)*"'


def human_words(block: dict[str, Any], text: str, record: dict[str, Any]) -> Iterator[options.Said]:
    """The form, text and evidence of whatever the person typed or picked in answer to a call."""
    if feedback := name(record.get("userFeedback")) or blocks_text(record.get("userFeedback")):
        yield "feedback", unwrap_pastes(feedback), "it is the record's userFeedback"
    elif block.get("is_error") and text.startswith(REFUSED) and (match := _FEEDBACK.search(text)):
        yield "feedback", unwrap_pastes(match[1]), "it follows the harness's words for a refusal"
    twin = obj(record.get("toolUseResult"))
    if "questions" not in twin:
        return
    questions = {string(question.get("question")): question for question in objects(twin.get("questions"))}
    if response := name(twin.get("response")):
        yield "answer", unwrap_pastes(response), "it was typed in place of any option"
    for question, answer in obj(twin.get("answers")).items():
        annotation = obj(obj(twin.get("annotations")).get(question))
        unanswered = annotation.get("unanswered") in _UNANSWERED or answer == "[No preference]"
        words = "" if unanswered else string(answer) or ", ".join(map(string, items(answer)))
        picked, typed = _parts(words, questions.get(question, {}))
        if picked and "afkTimeoutMs" not in twin:  # with that, the dialog closed by itself
            yield options.picked(", ".join(picked))
        if typed:
            yield options.typed(unwrap_pastes(typed))
        note = name(annotation.get("notes"))
        if note and note != typed:  # some releases store a typed answer as its own note too
            yield "answer", note, "it is a note on an answer"


def _parts(words: str, question: dict[str, Any]) -> tuple[list[str], str]:
    """The labels picked and the text typed. A multi-select joins them with commas, and may quote any that has one."""
    labels = {string(option.get("label")) for option in objects(question.get("options"))} - {""}
    if words in labels:
        return [words], ""
    if not question.get("multiSelect"):
        return [], words
    known = map(re.escape, sorted(labels, key=len, reverse=True))
    picked: list[str] = []
    typed: list[str] = []
    for part in re.findall(f"({'|'.join((*known, _QUOTED, '.+?'))})(?:, |\\Z)", words, re.DOTALL):
        if part not in labels and re.fullmatch(_QUOTED, part):
            with suppress(ValueError):
                part = json.loads(part)
        (picked if part in labels and part not in picked else typed).append(part)
    return picked, ", ".join(typed)
