"""Walking a parsed command line in the order in which it would run."""

import re
from typing import NamedTuple

from . import posix, powershell
from .commands import Command, Condition, Redirect, Script, Word, resolve
from .expansion import MAX_SOURCES, MAX_VALUE, SPECIAL, expand, fields
from .nested import Code, code_of
from .syntax import MAX_DEPTH, Chain, Compound, Dialect, Pipeline, RawRedirect, RawWord, Simple, Substitution, Text
from .wrappers import assignment, program_name, run_by_find, unwrap

_REREAD = 8
"""Code inside code is read up to this many times the length of the whole text."""
_MAX_VARIABLES = 64
_MAX_SHARED = 16
_HOME = ("HOME", "home", "env:home", "env:userprofile")
_CD = ("cd", "pushd", "popd", "set-location", "push-location", "pop-location")
_DECLARES = ("export", "local", "declare", "readonly", "typeset")
_UNDER_MANY = ("xargs", "find", "watch")
_ORDER: tuple[Condition, ...] = ("always", "success", "maybe")


def read(text: str, cwd: str | None = None, dialect: Dialect = "posix") -> Script:
    """The simple commands that a command line would run if it were started in `cwd`."""
    walk = _Walk(len(text) * _REREAD + 4 * MAX_VALUE)
    walk.code(text, _Context(dialect, _Place(0, len(text), True)), _Shell(cwd or None))
    return Script(walk.commands, walk.complete)


class _Place(NamedTuple):
    """Where the code being read lies in the whole text."""

    start: int
    end: int
    verbatim: bool

    def of(self, start: int, end: int) -> tuple[int, int]:
        if not self.verbatim:
            return self.start, self.end
        return min(self.start + start, self.end), min(self.start + end, self.end)


class _Context(NamedTuple):
    """What a command takes from the constructs around it. `Command` explains most of the fields."""

    dialect: Dialect
    place: _Place
    source: str = ""
    depth: int = 0
    condition: Condition = "always"
    requires: Command | None = None
    checked: bool = True
    redirects: tuple[Redirect, ...] = ()
    wrappers: tuple[str, ...] = ()
    upstream: tuple[Command, ...] = ()
    piped: bool = False
    captured: bool = False
    background: bool = False
    remote: bool = False
    expanded: bool = False
    """Whether an outer shell has expanded this code, so that no word of it is surely literal."""

    def maybe(self) -> "_Context":
        return self._replace(condition="maybe", checked=False)


class _Shell:
    """What one shell process remembers."""

    def __init__(self, cwd: str | None) -> None:
        self.cwd = cwd
        self.moved_by: Command | None = None
        self.previous: str | None = None
        self.pushed: tuple[str | None, ...] = ()
        self.variables: dict[str, Word] = {}
        self.reached: Condition = "always"
        """Whether it gets this far, after any `exit` or `set -e`."""

    def child(self) -> "_Shell":
        child = _Shell(self.cwd)
        child.moved_by, child.reached, child.variables = self.moved_by, self.reached, dict(self.variables)
        return child

    def lookup(self, name: str) -> Word | None:
        if name in self.variables:
            return self.variables[name]
        text = "~" if name in _HOME else self.cwd if name in ("PWD", "pwd") else None
        return Word(text, 0, 0) if text else None

    def assign(self, name: str, value: Word | None) -> None:
        if value is None or len(value.text) > MAX_VALUE:
            value = Word(f"${name}"[:MAX_VALUE], 0, 0, known=False)
        if name in self.variables or len(self.variables) < _MAX_VARIABLES:
            self.variables[name] = value._replace(commands=value.commands[:MAX_SOURCES])

    def run(self, command: Command) -> None:
        """Take in what a command changes in the shell itself."""
        program, words = command.program, command.words[1:]
        if not program or program in _DECLARES:
            for name, value in (*command.assignments, *filter(None, map(assignment, words))):
                self.assign(name, value)
        elif program in ("read", "unset"):
            for word in words:
                self.assign(word.text, None)
        elif program in _CD:
            self._change_folder(command)
        elif program == "set" and any(re.match(r"-[a-z]*e|errexit", word.text) for word in words):
            self.reached = _weaker(self.reached, "success")
        elif program in ("exit", "return") or command.wrappers[-1:] == ("exec",):
            fails = program == "exit" and re.fullmatch(r"[1-9][0-9]?", "".join(command.arguments))
            self.reached = _weaker(self.reached, "success" if fails else "maybe")

    def _change_folder(self, command: Command) -> None:
        names = [word for word in command.words[1:] if word.text == "-" or not word.text.startswith("-")]
        if command.program.startswith("pop"):
            folder, self.pushed = self.pushed[-1] if self.pushed else None, self.pushed[:-1]
        elif not names:
            folder = "~" if command.program == "cd" else None
        else:
            folder = self.previous if names[-1].text == "-" else None if names[-1].glob else command.path(names[-1])
        if command.program.startswith("push"):
            self.pushed = (*self.pushed[-MAX_DEPTH:], self.cwd)
        self.previous, self.moved_by = self.cwd, command
        self.cwd = folder if folder and len(folder) <= MAX_VALUE else None


class _Walk:
    """Each method that walks a construct returns the command whose exit code it ends with, if one command decides."""

    def __init__(self, budget: int) -> None:
        self.commands: list[Command] = []
        self.complete = True
        self._budget = budget
        self._functions: dict[str, tuple[list[Chain], _Context] | None] = {}
        """A function's body is listed at its first call only, and is None from then on."""

    def code(self, text: str, context: _Context, shell: _Shell) -> Command | None:
        self._budget -= len(text)
        if self._budget < 0:
            self.complete = False
            return None
        parser = (posix.Parser if context.dialect == "posix" else powershell.Parser)(text, context.depth)
        chains = parser.parse()
        self.complete = self.complete and parser.sound
        return self._block(chains, context._replace(source=text), shell)

    def _block(self, chains: list[Chain], context: _Context, shell: _Shell) -> Command | None:
        if context.depth > MAX_DEPTH:
            self.complete = False
            return None
        last, context = None, context._replace(depth=context.depth + 1)
        for chain in chains:
            if chain.background:
                last = None
                self._chain(chain, context._replace(background=True, checked=False), shell.child())
            else:
                last = self._chain(chain, context if chain is chains[-1] else context._replace(checked=False), shell)
        return last

    def _chain(self, chain: Chain, outer: _Context, shell: _Shell) -> Command | None:
        if len(chain.pipelines) == 1:
            return self._pipeline(chain.pipelines[0], outer, shell)
        last_or = max((at for at, each in enumerate(chain.pipelines) if each.joiner == "||"), default=-1)
        last, context = None, outer
        for at, pipeline in enumerate(chain.pipelines):
            if pipeline.joiner == "&&" and last:
                context = context._replace(condition=_weaker(context.condition, "success"), requires=last)
            elif pipeline.joiner:
                context = context.maybe()
            last = self._pipeline(pipeline, context._replace(checked=outer.checked and at > last_or), shell)
        return last if last_or < 0 else None

    def _pipeline(self, pipeline: Pipeline, context: _Context, shell: _Shell) -> Command | None:
        if pipeline.negated:
            context = context._replace(checked=False)
        for stage in pipeline.stages[:-1]:
            first = len(self.commands)
            self._stage(stage, context._replace(piped=True, checked=False), shell.child())
            outputs = (each for each in self.commands[first:] if each.captured == context.captured)
            context = context._replace(upstream=tuple(outputs))
        last = self._stage(pipeline.stages[-1], context, shell.child() if len(pipeline.stages) > 1 else shell)
        return None if pipeline.negated else last

    def _stage(self, node: Simple | Compound, context: _Context, shell: _Shell) -> Command | None:
        if isinstance(node, Simple):
            return self._simple(node, context, shell)
        if node.kind == "function":
            self._functions[node.name] = node.rest, context
            return None
        values = [self._word(word, context, shell) for word in node.words]
        if node.name:
            shell.assign(node.name, _any_of(values, node.name))
        context = _inside(context, self._redirects(node.redirects, context, shell))
        if node.kind != "branch":
            return self._block(node.first, context, shell.child() if node.kind == "subshell" else shell)
        self._block(node.first, context._replace(checked=False), shell)
        self._block(node.rest, context.maybe(), shell)
        return None

    def _simple(self, node: Simple, context: _Context, shell: _Shell) -> Command | None:
        if node.start == node.end:
            return None
        words = [each for raw in node.words for each in fields(raw.parts, self._word(raw, context, shell))]
        assignments = [(name, self._word(raw, context, shell)) for name, raw in node.assignments]
        redirects = self._redirects(node.redirects, context, shell)
        command = Command(tuple(words), *context.place.of(node.start, node.end), context.dialect)
        command.assignments = tuple(assignments)
        return self._run(command, redirects, context, shell)

    def _run(self, command: Command, redirects: list[Redirect], context: _Context, shell: _Shell) -> Command | None:
        context, shell = self._unwrap(command, context, shell)
        _describe(command, redirects, context, shell)
        self.commands.append(command)
        if command.words and command.words[0].text in self._functions:
            self._call(command, _inside(context, redirects), shell)
            return None
        shell.run(command)
        if command.program == "find" and len(context.wrappers) < MAX_DEPTH:
            inner = context.maybe()._replace(wrappers=(*context.wrappers, "find"), upstream=(command,))
            for words in run_by_find(command.words):
                found = Command(tuple(words), command.start, command.end, context.dialect)
                self._run(found, [], _inside(inner, redirects), shell.child())
        elif code := code_of(command):
            self._follow(command, code, _inside(context, [each for each in redirects if each.fd]), shell)
        return command

    def _unwrap(self, command: Command, context: _Context, shell: _Shell) -> tuple[_Context, _Shell]:
        while wrapped := unwrap(command.words):
            if len(context.wrappers) >= MAX_DEPTH:
                self.complete = False
                break
            command.words = tuple(wrapped.words)
            command.assignments += tuple(wrapped.assignments)
            context = context._replace(wrappers=(*context.wrappers, wrapped.name))
            if wrapped.name in _UNDER_MANY:
                context = context.maybe()
            if wrapped.name not in ("builtin", "command", "exec", "time"):
                shell = shell.child()
            if wrapped.remote:
                context, shell.cwd = context._replace(remote=True), None
            elif folder := wrapped.folder:
                shell.cwd = resolve(shell.cwd, folder.text, context.dialect) if folder.known else None
        return context, shell

    def _call(self, command: Command, context: _Context, shell: _Shell) -> None:
        name, command.followed = command.words[0].text, True
        if function := self._functions[name]:
            (body, home), self._functions[name] = function, None
            self._block(body, context.maybe()._replace(place=home.place, source=home.source), shell)

    def _follow(self, command: Command, code: Code, context: _Context, shell: _Shell) -> None:
        command.followed = True
        context = (context.maybe() if code.maybe else context)._replace(
            dialect=code.dialect,
            wrappers=(*context.wrappers, command.program),
            remote=context.remote or code.remote,
            expanded=context.expanded or not code.word.literal,
        )
        inner = shell if code.same_shell else _Shell(None) if code.remote else shell.child()
        self._inner_code(code.word, context, inner)

    def _inner_code(self, word: Word, context: _Context, shell: _Shell) -> None:
        outer = context.place
        at = context.source.find(word.text, word.start - outer.start, word.end - outer.start) if outer.verbatim else -1
        start = outer.start + at
        place = _Place(start, start + len(word.text), True) if at >= 0 else _Place(word.start, word.end, False)
        self.code(word.text, context._replace(place=place), shell)

    def _redirects(self, raw: list[RawRedirect], context: _Context, shell: _Shell) -> list[Redirect]:
        return [Redirect(each.fd, each.operator, self._word(each.word, context, shell)) for each in raw]

    def _word(self, raw: RawWord, context: _Context, shell: _Shell) -> Word:
        start, end = context.place.of(raw.start, raw.end)

        def substitute(part: Substitution) -> list[Command]:
            first = len(self.commands)
            inner = (context.maybe() if part.maybe else context)._replace(
                captured=context.captured or not part.maybe, checked=False, piped=False, redirects=()
            )
            if isinstance(part.body, str):
                self._inner_code(Word(part.body, start, end), inner, shell.child())
            else:
                self._block(part.body, inner, shell.child())
            return self.commands[first:]

        if len(raw.parts) == 1 and isinstance(part := raw.parts[0], Text) and not SPECIAL.search(part.text):
            word = Word(part.text, start, end)
        else:
            word = expand(raw.parts, start, end, shell.lookup, substitute)
        if context.expanded:
            return word._replace(literal=False, known=word.known and "$" not in word.text and "{}" not in word.text)
        return word


def _describe(command: Command, redirects: list[Redirect], context: _Context, shell: _Shell) -> None:
    if command.words:
        name = program_name(command.words[0])
        command.program = powershell.ALIASES.get(name, name) if context.dialect == "powershell" else name
    command.redirects, command.wrappers = (*context.redirects, *redirects), context.wrappers
    command.cwd, command.moved_by = shell.cwd, shell.moved_by
    command.upstream, command.piped, command.captured = context.upstream, context.piped, context.captured
    command.condition, command.requires = _weaker(context.condition, shell.reached), context.requires
    command.checked = context.checked and shell.reached != "maybe"
    command.background, command.remote = context.background, context.remote


def _inside(context: _Context, redirects: list[Redirect]) -> _Context:
    if not redirects:
        return context
    shared = (*context.redirects, *(each._replace(shared=True) for each in redirects))
    return context._replace(redirects=shared[-_MAX_SHARED:])


def _any_of(values: list[Word], name: str) -> Word:
    """What a loop's variable holds: its one value or pattern, or else something unknown from the same sources."""
    if len(values) == 1:
        return values[0]
    return Word(f"${name}", 0, 0, known=False, commands=tuple(each for word in values for each in word.commands))


def _weaker(first: Condition, second: Condition) -> Condition:
    return first if second == "always" else max(first, second, key=_ORDER.index)
