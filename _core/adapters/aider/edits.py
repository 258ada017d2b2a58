"""The file changes in a reply, in Aider's `diff` and `whole` edit formats."""

import re
from collections.abc import Iterator

from ...model.events import Edit, FileOp

_REPLACEMENT = re.compile(r"^<{5,9} SEARCH>? *\n(.*?)^={5,9} *\n(.*?)^>{5,9} REPLACE *$", re.DOTALL | re.MULTILINE)


def changes(reply: str, path: str, edit_format: str, *, is_new: bool) -> tuple[tuple[FileOp, ...], str]:
    """What a reply does to a file, and the words that say so. What cannot be replayed is an edit with no steps."""
    if edit_format.endswith("whole"):
        listing = rf"^[#*` ]*{re.escape(path)}[*`:]*\n(`{{3,}}).*\n((?:.*\n)*?)\1"
        if whole := re.search(listing, reply, re.MULTILINE):
            return (FileOp("write", path, whole[2]),), whole[0]
    operations, words = list[FileOp](), []
    for named, block in _blocks(reply):
        if named == path:
            operations.append(_operation(path, block[1], block[2], is_empty=is_new and not operations))
            words.append(block[0])
        elif named.rpartition("/")[2] == path.rpartition("/")[2]:
            operations.append(FileOp("edit", path))  # Aider guesses which file a wrong name means
    return tuple(operations) or (FileOp("edit", path),), "\n".join(words)


def named_in(reply: str) -> list[str]:
    return list(dict.fromkeys(named for named, _ in _blocks(reply) if named))


def _blocks(reply: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each SEARCH/REPLACE block, with the name on a line just before it, or else that of the block before."""
    named, since = "", 0
    for block in _REPLACEMENT.finditer(reply):
        before = [line for line in reply[since : block.start()].splitlines()[-3:] if not line.startswith("```")]
        named, since = (before[-1].strip("#*`: ") if before else "") or named, block.end()
        yield named, block


def _operation(path: str, old: str, new: str, *, is_empty: bool) -> FileOp:
    if not old.strip():
        return FileOp("write" if is_empty else "append", path, new)
    if old.count("\n") == 1 and new.count("\n") > 1:  # Aider would indent the new lines if the old one lacks its indent
        old, new = "\n" + old, "\n" + new
    return FileOp("edit", path, edits=(Edit(old, new),))
