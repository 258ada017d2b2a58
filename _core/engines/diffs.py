"""Unified diffs, of which the lines can be shown masked."""

import difflib
import re
from collections.abc import Sequence


def unified(old: Sequence[str], new: Sequence[str], shown_old: Sequence[str], shown_new: Sequence[str]) -> list[str]:
    """The diff of two lists of lines, with each line replaced by the shown one of the same number.

    The comparison is of the real lines, so a change inside a secret is still a change.
    """
    lines = []
    at_old = at_new = 0
    for line in list(difflib.unified_diff(old, new))[2:]:
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            at_old, at_new = int(hunk[1]) - 1, int(hunk[2]) - 1
        else:
            side, at = (shown_new, at_new) if line[0] == "+" else (shown_old, at_old)
            at_old, at_new = at_old + (line[0] != "+"), at_new + (line[0] != "-")
            line = line[0] + (side[at] if at < len(side) else "")
        lines += [line[:-1]] if line.endswith("\n") else [line, "\\ No newline at end of file"]
    return lines
