"""Replaying literal replacements."""

from collections.abc import Sequence

from ...base import limits
from ...model.events import Cut, Edit


class Misfit(Exception):
    """A change cannot have been made to this text. The message says why."""


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    if not edits:
        raise Misfit("the change itself is not recorded")
    for edit in edits:
        old, new, every = edit
        if isinstance(edit, Cut) and old and not old.endswith("\n") and old + "\n" in text:
            old += "\n"
        if not old:
            if text.strip():
                raise Misfit("it creates the file, which already had content")
            text = new
            continue
        found = text.count(old)
        if not found:
            raise Misfit("the text that it replaces is not there")
        if found > 1 and not every:
            raise Misfit(f"the text that it replaces is there {found} times")
        if found * (len(new) - len(old)) > limits.RECORD_BYTES:
            raise Misfit(f"it adds more than the limit of {limits.RECORD_BYTES >> 20} MiB")
        text = text.replace(old, new)
    return text
