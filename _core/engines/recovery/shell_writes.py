"""The content that redirections, `tee` and `apply_patch` put in files."""

from collections.abc import Iterator
from typing import Literal

from ...adapters.kit.file_tools import patch_operations
from ...base import paths
from ...model.events import FileOp
from ..shell import Command, Redirect, Word
from .certainty import SERIOUS, SLIGHT, Doubt
from .effects import NO_FILE, Effect, by_variable, on_word, place
from .printed import Printed, fed, printed


def redirected(redirect: Redirect, commands: list[Command]) -> Iterator[Effect]:
    """What the commands that share a redirection write through it."""
    first, append = commands[0], redirect.operator.endswith(">>")
    is_output = redirect.fd == 1 and redirect.operator != "<>"
    if is_output and not append and len(commands) == 1 and first.program == "cat" and len(first.words) == 2:
        source, target = place(first, first.words[1]), place(first, redirect.word)
        if (
            source
            and target
            and source != target
            and first.words[1].literal
            and not first.arguments[0].startswith(("-", "/dev/"))
        ):
            yield Effect("copy", FileOp("patch", source, moved_to=target))
            return
    pieces = [_through(redirect, command) for command in commands] if is_output else [None]
    output = None
    if all(pieces) and len(known := list(filter(None, pieces))):
        literal, portable = all(piece.literal for piece in known), all(piece.portable for piece in known)
        output = Printed("".join(piece.text for piece in known), literal, portable)
    yield from written(first, redirect.word, output, append=append)


def _through(redirect: Redirect, command: Command) -> Printed | None:
    """What one command sends through a redirection of the output. Nothing, if a pipe or a later one takes it."""
    last = next(each for each in reversed(command.redirects) if each.fd == 1)
    if redirect.shared and (command.piped or command.condition == "maybe"):
        return None
    return printed(command) if last is redirect else Printed("")


def written(command: Command, word: Word, output: Printed | None, *, append: bool) -> Iterator[Effect]:
    if NO_FILE.match(word.text) or not word.known and "$" in paths.base_name(word.text):
        return
    path = place(command, word)
    if path is None or output is None or word.glob:
        yield from on_word(command, word, "changed")
        return
    doubt = by_variable(word)
    if not output.literal:
        doubt = Doubt(SERIOUS, "the shell expanded parts of this text before it was written")
    elif not output.portable:
        doubt = Doubt(SLIGHT, "this is what bash's echo prints; another shell's may differ")
    op: Literal["append", "write"] = "append" if append else "write"
    yield Effect(op, FileOp(op, path, output.text), doubt=doubt)


def patched(command: Command) -> Iterator[Effect]:
    patch = Printed(command.arguments[0], command.words[1].literal) if command.arguments else fed(command)
    doubt = Doubt(SLIGHT, "apply_patch is taken to work as Codex's does")
    if patch and not patch.literal:
        doubt = Doubt(SERIOUS, "the shell expanded parts of the patch")
    for op in patch_operations(patch.text) if patch and command.cwd else ():
        moved_to = op.moved_to and paths.join(command.cwd, op.moved_to)
        op = op._replace(
            path=paths.join(command.cwd, op.path), moved_to=moved_to, before="" if op.op == "write" else None
        )
        yield Effect("rm" if op.op == "delete" else op.op, op, doubt=doubt)
