"""Who wrote a text that Grok Build stores under the user's label."""

import re
from collections.abc import Iterator

from ..kit import options
from ..kit.fields import Fields
from ..kit.pieces import Piece

SUMMARY = "This session is being continued from a previous conversation"
_MID_TURN = "The user sent a message while you were working:"
_REVISE = "The user wants to revise the plan. The user said:\n"
_ANSWERED = r"(?s)User has answered your questions: (.*)\. You can now continue with the user's answers in mind\."
_QUERY = r"(?s)<user_query>\n?(.*?)\n?</user_query>(?!.*</user_query>)"
_WRAPPERS = r"(?s)(?:\s*<(fork-context|resume-context|system-reminder|user_info|git_status)(?: [^>]*)?>.*?</\1>\s*)*"
_UNATTENDED = (
    "scheduler-fired-", "plan-resume-", "task-completed-", "subagent-completed-", "workflow-completed-",
    "notifications-", "goal-summary-", "goal-classifier-nudge-",
)  # fmt: skip
"""How the ids of the turns that the harness starts itself begin."""


def _judge(text: str, why: str, *, for_model: bool = False) -> list[Piece]:
    """Text that no field marks as injected. What is `for_model` has the person's words inside <user_query>."""
    wrappers = re.match(_WRAPPERS, text)
    start = wrappers.end() if wrappers else 0
    around, rest, mid_turn = text[:start], text[start:], text.startswith(_MID_TURN, start)
    typed = Piece("prompt", rest, why, "prompt")
    if (mid_turn or for_model and rest.startswith("<user_query>")) and (query := re.search(_QUERY, rest)):
        typed = Piece("prompt", query[1], "it is inside <user_query>", "queued" if mid_turn else "prompt")
        around += "" if mid_turn else rest[query.end() :]
    pieces = (typed, Piece("injected", around, "it is in one of the harness's wrappers"))
    return [piece for piece in pieces if piece.text.strip()]


def of_update(r: Fields) -> list[Piece]:
    """A message in updates.jsonl, by its fields first."""
    text, prompt_id = r.string("content.text"), r.string("prompt_id")
    if flag := next((key for key in ("hideFromScrollback", "syntheticPrompt") if r.value(f"_meta.{key}")), None):
        return [Piece("injected", text, f"{flag} is set")]
    if prompt_id.startswith(_UNATTENDED):
        return [Piece("injected", text, f"its prompt id is {prompt_id}")]
    if line := r.name("content._meta.bash_command"):
        return [Piece("prompt", f"!{line}", "it is a shell line from the input box", "command", "local")]
    if r.value("_meta.hostTurn"):
        return [Piece("prompt", text, "hostTurn is set", "command", "local")]
    if (shown := r.name("content._meta.displayText")) and shown != text:
        typed = Piece("prompt", shown, "it is the displayText", "command" if shown.startswith("/") else "prompt")
        return [typed, Piece("injected", text, "it is the expansion of what was typed")]
    return _judge(text, "no field or wrapper shows another author")


def of_context(r: Fields) -> list[Piece]:
    """A user item of chat_history.jsonl."""
    text, synthetic = r.text("content"), r.string("synthetic_reason")
    if text.startswith(SUMMARY):
        return [Piece("summary", text, "it opens with the harness's words for a summary")]
    if synthetic not in ("", "interjection"):
        return [Piece("injected", text, f"its synthetic_reason is {synthetic}")]
    pieces = _judge(text, "it is an interjection" if synthetic else "it has no synthetic_reason", for_model=True)
    return [piece._replace(form="queued") if synthetic and piece.form else piece for piece in pieces]


def in_result(tool: str | None, arguments: Fields, text: str) -> Iterator[options.Said]:
    """The person's answers to a question, and feedback on a plan. A result holds them only inside a sentence."""
    if tool == "exit_plan_mode" and text.startswith(_REVISE):
        yield "feedback", text.removeprefix(_REVISE), "it is the feedback on a plan"
    elif tool == "ask_user_question" and (sentence := re.match(_ANSWERED, text)):
        questions = arguments.each("questions")
        openings = "|".join(re.escape(f'"{question.string("question")}"="') for question in questions)
        for answer in re.split(f"(?:\\A|, )(?:{openings})", sentence[1])[1:] if questions else ():
            picked, _, notes = answer.partition(" user notes: ")
            label = picked.partition(" selected preview:\n")[0].removesuffix('"')
            if label and label != "Other":
                yield options.picked_or_typed(label, options.labels(questions))
            if notes:
                yield options.typed(notes)
