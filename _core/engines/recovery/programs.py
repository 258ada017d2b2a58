"""Which programs only read files, and which can rewrite a whole tree of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..shell import Command, Word

_READERS = """
    . : [ ag awk base64 basename bat cat cd chmod chown cmp code column comm cut declare df diff dirname du echo egrep
    exit export fd fgrep file find flake8 git grep head hexdump jest jq less local ls md5sum mkdir more mypy nl od open
    popd printf pushd pwd pylint pyright pytest readlink realpath rg rmdir sed set sha1sum sha256sum shasum shellcheck
    sort source stat strings tac tail test touch tr tree true tsc type uniq vitest wc which xxd yq
    ruff eslint prettier biome gofmt clang-format rubocop shfmt autopep8 yapf black isort rustfmt
    get-childitem get-content get-item select-object select-string set-location test-path where-object write-output
"""
READERS = frozenset(_READERS.split())
"""Programs that change no file's content, unless the rest of this module or a redirection says so."""
INTERPRETERS = re.compile(r"python[0-9.]*|py|node|ruby|perl|php|sh|bash|zsh|tsx|ts-node")

_ALWAYS_REWRITE = ("black", "isort", "rustfmt", "pre-commit", "pyupgrade", "unzip", "patch", "standardrb")
_REWRITE_WITH = {
    **dict.fromkeys(("gofmt", "goimports", "shfmt", "prettier"), ("-w",)),
    **dict.fromkeys(("clang-format", "autopep8", "yapf", "autoflake"), ("-i",)),
    "rubocop": ("-a", "-A", "--autocorrect"),
}
_REWRITING_OPTIONS = ("--fix", "--write", "--in-place", "--apply")
_REWRITING_VERBS = ("fmt", "format", "fix")
_SPARING = ("--check", "--check-only", "--diff", "--dry-run", "--help", "--version", "--verify-no-changes", "-check")
_TASK_RUNNERS = ("npm", "pnpm", "yarn", "bun", "make", "just", "task", "gradlew", "gradle", "mvn")
_REWRITING_TASK = re.compile(r"(?!.*check).*(?:format|fmt|fix|prettier|spotless)", re.IGNORECASE)
_OTHER_VERSION_CONTROL = {
    "hg": ("update", "revert", "purge"),
    "svn": ("update", "up", "revert"),
    "jj": ("restore", "abandon", "undo", "edit"),
}
_GIT_WHOLE = ("pull", "merge", "rebase", "cherry-pick", "revert", "am", "apply", "bisect", "filter-repo")


class Rewrite(NamedTuple):
    """The files and folders that a command may rewrite. With none, its working directory."""

    places: Sequence[Word] = ()
    whole_repository: bool = False


def invocation(command: Command) -> tuple[str, Sequence[Word]]:
    """The program and its arguments, seeing through `python -m`."""
    program, words = command.program, command.words[1:]
    if program.startswith("py") and len(words) > 1 and words[0].text == "-m":
        return words[1].text, words[2:]
    return program, words


def operands(words: Sequence[Word], valued: Sequence[str] = ()) -> list[Word]:
    """The arguments that are neither options nor the values of those in `valued`."""
    found, rest = list[Word](), iter(words)
    for word in rest:
        if word.text == "--":
            found += rest
        elif word.text.lower() in valued:
            next(rest, None)
        elif word.text and not word.text.startswith("-"):
            found.append(word)
    return found


def has_option(words: Sequence[Word], letters: str, *names: str) -> bool:
    """Whether one of these short options is given, alone or in a group, or one of these long ones."""
    short = (word.text for word in words if re.fullmatch(r"-[A-Za-z0-9]+", word.text))
    return any(set(letters) & set(text) for text in short) or any(word.text in names for word in words)


def edited_in_place(program: str, words: Sequence[Word]) -> list[Word]:
    """The files that `sed -i` or its like changes."""
    in_place = any(re.match(r"-[Enprsz0]*i|--in-?place", word.text) for word in words)
    if program not in ("sed", "gsed", "perl", "yq") or not in_place:
        return []
    script_options = [word.text.lower() for word in words if re.fullmatch(r"-\w*e|-f|--expression", word.text)]
    names = operands(words, script_options)
    return names if script_options else names[1:]


def rewrite(program: str, words: Sequence[Word]) -> Rewrite | None:
    """What a formatter, an unpacker or a version control tool other than git may rewrite."""
    texts = [word.text for word in words]
    verb = texts[0] if texts else ""
    if any(text in _SPARING for text in texts):
        return None
    if verb in _OTHER_VERSION_CONTROL.get(program, ()):
        return Rewrite(whole_repository=True)
    if program in _TASK_RUNNERS:
        return Rewrite() if any(_REWRITING_TASK.match(text[:40]) for text in texts if " " not in text) else None
    if program == "rsync":
        return Rewrite(operands(words)[-1:])
    if program in ("unzip", "patch", "pre-commit") or program == "tar" and re.match(r"-?[a-z]*x|--extract", verb):
        folders = [word for before, word in zip(texts, words[1:], strict=False) if before in ("-C", "-d")]
        return None if verb in ("-l", "install") else Rewrite(folders)
    triggers = (*_REWRITING_OPTIONS, *_REWRITE_WITH.get(program, ()))
    if program in _ALWAYS_REWRITE or any(text in triggers for text in texts):
        return Rewrite(_places(words[1:] if verb in ("check", "lint", "clippy", "run", "format") else words, triggers))
    if verb in _REWRITING_VERBS and (program == "ruff" or program not in READERS):
        return Rewrite(_places(words[1:], triggers))
    return None


def _places(words: Sequence[Word], flags: Sequence[str]) -> list[Word]:
    """A word after an unknown option is its value, unless it looks like a path."""
    places, previous = [], ""
    for word in words:
        is_value = previous.startswith("-") and previous not in flags and not re.search(r"[./]", word.text)
        if not word.text.startswith("-") and not is_value:
            places.append(word._replace(text=word.text.removesuffix("/...")))
        previous = word.text
    return places


def git_rewrite(verb: str, words: Sequence[Word]) -> Rewrite | None:
    texts, names = [word.text for word in words], operands(words, ("-s", "--source", "-e", "-m"))
    paths = words[texts.index("--") + 1 :] if "--" in texts else ()
    if verb in _GIT_WHOLE:
        return None if {"--check", "--stat", "--cached"} & set(texts) else Rewrite(whole_repository=True)
    if verb == "reset":
        return Rewrite(whole_repository=True) if {"--hard", "--merge", "--keep"} & set(texts) else None
    if verb == "clean":
        return None if has_option(words, "n", "--dry-run") else Rewrite(names)
    if verb == "stash":
        only_looks = bool(texts) and texts[0] in ("list", "show", "drop", "clear", "create")
        return None if only_looks else Rewrite(paths, whole_repository=not paths)
    if verb == "restore":
        only_index = has_option(words, "S", "--staged") and not has_option(words, "W", "--worktree")
        return None if only_index else Rewrite(names)
    if verb not in ("checkout", "switch") or has_option(words, "bBcC") and len(names) == 1:
        return None
    paths = paths or [name for name in names if re.search(r"^\.|/$|\.[A-Za-z]\w*$", name.text)]
    return Rewrite(paths, whole_repository=not paths)
