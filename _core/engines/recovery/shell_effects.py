"""What a session's shell commands did to files, as far as their text and their results show."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ...base import paths
from ...model.events import FileOp
from .. import shell
from ..shell import Command, Word
from . import programs
from .certainty import REFUTED, SERIOUS, SLIGHT, Doubt, Outcome, doubts, greatest
from .effects import NO_FILE, Effect, Kind, Reach, by_variable, found_by, on_word, place
from .printed import fed
from .programs import has_option, operands
from .shell_writes import patched, redirected, written

_NAME = re.compile(r"""[^\s'"`;&|()<>=,]+""")
_REMEMBERED = 200
"""Agents repeat short command lines, so these are parsed once."""
_REMOVERS = ("rm", "unlink", "remove-item", "trash", "trash-put")
_MOVERS: dict[str, Kind] = {"mv": "move", "move-item": "move", "cp": "copy", "copy-item": "copy"}
_POWERSHELL_WRITERS = ("set-content", "add-content", "out-file", "clear-content", "tee-object")
_VALUED = ("-erroraction", "-ea", "-encoding", "-value", "-exclude", "-include", "-filter")


def read(text: str, cwd: str | None, tool: str | None) -> shell.Script:
    return (_read if len(text) < _REMEMBERED else _read.__wrapped__)(text, cwd, tool)


@lru_cache(maxsize=512)
def _read(text: str, cwd: str | None, tool: str | None) -> shell.Script:
    """On Windows, only a tool that is named for bash, or a here-document, shows that the shell was not PowerShell."""
    on_windows = paths.is_windows(cwd or "") and "bash" not in (tool or "").lower() and "<<" not in text
    return shell.read(text, cwd or ".", "powershell" if on_windows else shell.dialect_of(text, tool))


def shown_file(script: shell.Script) -> str | None:
    """The file that a command line prints, if it does nothing else."""
    if not script.complete or not script.commands or any(each.program != "cd" for each in script.commands[:-1]):
        return None
    cat = script.commands[-1]
    if cat.program != "cat" or len(cat.words) != 2 or cat.redirects or cat.remote or cat.words[1].glob:
        return None
    sure = all(command.checked for command in script.commands) and not cat.arguments[0].startswith(("-", "/dev/"))
    return place(cat, cat.words[1]) if sure else None


class Effects:
    """Is given one session's command lines in order."""

    def __init__(self) -> None:
        self._folders: set[str] = set()
        """What the session has shown to be folders, which tells `mv a b` from `mv a b/`."""
        self._files: set[str] = set()

    def saw_file(self, path: str) -> None:
        self._files.add(key := paths.normalise(path))
        self._saw_folder(posixpath.dirname(key))

    def _saw_folder(self, path: str) -> None:
        key = paths.normalise(path)
        while key and key not in self._folders:
            self._folders.add(key)
            key = posixpath.dirname(key)

    def of(self, text: str, script: shell.Script, outcome: Outcome) -> Iterator[Effect]:
        commands = [command for command in script.commands if not command.remote]
        known: dict[Command, Doubt | None] = {}
        writers: dict[int, list[Command]] = {}
        for command in commands:
            for redirect in command.redirects:
                writers.setdefault(id(redirect), []).append(command)
        for command in commands:
            if command.cwd:
                self._saw_folder(command.cwd)
            found = [(effect, [command]) for effect in self._of_program(command)]
            for redirect in command.redirects:
                if redirect.writes and (inside := writers.pop(id(redirect), None)):
                    found += ((effect, inside) for effect in redirected(redirect, inside))
            for effect, causes in found:
                known = known or doubts(script, outcome)
                doubt = greatest(effect.doubt, *(known[cause] for cause in causes))
                yield from self._weighed(effect._replace(doubt=doubt, span=(command.start, command.end)), text)

    def _weighed(self, effect: Effect, text: str) -> Iterator[Effect]:
        """Content that may never have been written is still given. Any other doubtful effect is only pointed to.

        So is one on a file whose name is put together from parts: a search of the store for the name would miss it.
        """
        op, weight = effect.op, effect.doubt.weight if effect.doubt else 0
        has_content = effect.kind in ("write", "append")
        if has_content and paths.base_name(op.path) not in text:
            effect, has_content = effect._replace(kind="changed", op=FileOp("edit", op.path)), False
        if effect.kind == "shell" or weight < (REFUTED if has_content else SERIOUS):
            if effect.reach == "file":
                self.saw_file(op.path)
            yield effect
            return
        for path in (op.moved_to, None if effect.kind == "copy" else op.path):
            if path:
                yield effect._replace(kind="shell", op=FileOp("shell", path))

    def _of_program(self, command: Command) -> Iterator[Effect]:
        program, words = programs.invocation(command)
        if program == "git":
            yield from self._git(command)
        elif program in _REMOVERS:
            yield from self._removed(command, words)
        elif program in _MOVERS:
            yield from self._moved(command, _MOVERS[program], words)
        elif program == "tee":
            for word in operands(words):
                yield from written(command, word, fed(command), append=has_option(words, "a", "--append"))
        elif program in ("apply_patch", "applypatch"):
            yield from patched(command)
        elif program == "mkdir":
            for path in filter(None, (place(command, word) for word in operands(words))):
                self._saw_folder(path)
        elif names := _overwritten(program, words):
            for word in names:
                yield from on_word(command, word, "changed")
        elif program == "find" and "-delete" in command.arguments:
            yield from found_by(command)
        elif rewrite := programs.rewrite(program, words):
            yield from _rewritten(command, rewrite)
        elif program and program not in programs.READERS and not command.followed:
            yield from _named(command, program, words)

    def _git(self, command: Command) -> Iterator[Effect]:
        words, at = command.words[1:], 0
        inner = Command(command.words, command.start, command.end, command.dialect)
        inner.cwd, inner.upstream = command.cwd, command.upstream
        while at + 1 < len(words) and words[at].text.startswith("-"):
            if words[at].text == "-C":
                inner.cwd = place(inner, words[at + 1])
            at += 2 if words[at].text in ("-C", "-c") else 1
        verb, rest = (words[at].text, words[at + 1 :]) if at < len(words) else ("", ())
        if verb == "rm":
            yield from self._removed(inner, rest)
        elif verb == "mv":
            yield from self._moved(inner, "move", rest)
        elif rewrite := programs.git_rewrite(verb, rest):
            yield from _rewritten(inner, rewrite)

    def _removed(self, command: Command, words: Sequence[Word]) -> Iterator[Effect]:
        options = {word.text.lower() for word in words}
        if options & {"--cached", "-n", "--dry-run", "-whatif", "--help"}:
            return
        asks = "-i" in options or not options.isdisjoint(("-exclude", "-include", "-filter"))
        deep = has_option(words, "rR", "--recursive") or command.program.startswith("trash") or "/s" in options
        for word in operands(words, _VALUED):
            if deep:
                self._forget(place(command, word))
            yield from on_word(command, word, "shell" if asks else "rm", "tree" if deep else "file")

    def _forget(self, path: str | None) -> None:
        if path and (key := paths.normalise(path)) in self._folders:
            self._folders = {folder for folder in self._folders if not (folder + "/").startswith(key + "/")}

    def _moved(self, command: Command, kind: Kind, words: Sequence[Word]) -> Iterator[Effect]:
        names, to_folder = operands(words, _VALUED), "-t" in (word.text for word in words)
        if len(names) < 2:
            return
        *sources, target = [*names[1:], names[0]] if to_folder else names
        may_skip = command.dialect == "posix" and has_option(words, "niu", "--no-clobber", "--update", "--dry-run")
        reach: Reach = "tree" if kind == "move" or has_option(words, "rRa", "--recursive") else "file"
        destination = None if target.glob else place(command, target)
        for source in sources:
            origin = place(command, source)
            if not origin or not destination:
                yield from on_word(command, target, "shell", "tree")
                yield from on_word(command, source, "shell", "tree") if kind == "move" else ()
                continue
            into, doubt = self._goes_into(source, target, destination, to_folder or len(sources) > 1)
            moved_to = paths.join(destination, paths.base_name(origin)) if into else destination
            if may_skip:
                doubt = Doubt(SERIOUS, "it spares a file that exists")
            if paths.normalise(origin) in self._folders:
                self._saw_folder(moved_to)
                self._forget(origin if kind == "move" else None)
            op = FileOp("patch", origin, moved_to=moved_to)
            yield Effect(kind, op, "glob" if source.glob else reach, greatest(doubt, by_variable(source, target)))

    def _goes_into(self, source: Word, target: Word, destination: str, many: bool) -> tuple[bool, Doubt | None]:
        """Whether the target is a folder to put the source in, and not its new name."""
        if source.text.endswith("/."):
            return False, None
        if many or source.glob or paths.normalise(destination) in self._folders:
            return True, None
        has_extension = [bool(posixpath.splitext(word.text)[1]) for word in (source, target)]
        if target.text.endswith(("/", "\\")) and (has_extension[0] or not source.text.endswith("/")):
            return True, None
        if has_extension[1] or paths.normalise(destination) in self._files:
            return False, None
        return has_extension[0], Doubt(SLIGHT, f"whether {target.text} was a folder already is not recorded")


def _rewritten(command: Command, rewrite: programs.Rewrite) -> Iterator[Effect]:
    for word in rewrite.places:
        if "*" in word.text and command.cwd:  # the tool matches it, in any folder
            yield Effect("shell", FileOp("shell", command.cwd, paths.base_name(word.text)), "names")
        else:
            yield from on_word(command, word, "shell", "tree")
    if not rewrite.places and command.cwd:
        yield Effect("shell", FileOp("shell", command.cwd), "repository" if rewrite.whole_repository else "tree")


def _overwritten(program: str, words: Sequence[Word]) -> Sequence[Word]:
    """The files that a program surely changes, to content that its command line does not show."""
    if program == "truncate":
        return operands(words, ("-s", "-r"))
    if program in _POWERSHELL_WRITERS:
        return operands(words, _VALUED)[:1]
    if program == "dd":
        return [word._replace(text=word.text[3:]) for word in words if re.match("of=(?!/dev/)", word.text)]
    if program in ("sort", "curl"):
        pairs = zip(words, words[1:], strict=False)
        return [word for option, word in pairs if option.text in ("-o", "--output") and not NO_FILE.match(word.text)]
    return programs.edited_in_place(program, words)


def _named(command: Command, program: str, words: Sequence[Word]) -> Iterator[Effect]:
    """An unknown program may change any file that it is told of. An interpreter only reads its script."""
    if programs.INTERPRETERS.fullmatch(program) and words and not words[0].text.startswith("-"):
        words = words[1:]
    texts = [word.text for word in words]
    code = "\n".join([*texts, command.stdin.word.text] if command.stdin and command.stdin.operator == "<<" else texts)
    names = {text for text in texts if "\n" not in text} | {name for name in _NAME.findall(code) if "." in name}
    if (names := {name for name in names if name.strip("*") and not name.startswith("-")}) and command.cwd:
        yield Effect("shell", FileOp("shell", command.cwd, "\n".join(sorted(names))), "names")
