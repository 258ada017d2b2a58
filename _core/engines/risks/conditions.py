"""The tests of rules that need more than a pattern over a command's arguments."""

import re
from collections.abc import Iterator

from ...base import paths
from ...base.secrets import spans
from ..shell import Command
from . import places
from .accesses import How, is_remote, operands
from .steps import Step, program_of

CHANGES: tuple[How, ...] = ("write", "empty", "delete")
DOWNLOADERS = ("curl", "wget", "fetch", "http", "invoke-webrequest", "invoke-restmethod")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "source", ".", "eval", "invoke-expression", "pwsh", "powershell")
_INTERPRETERS = ("python", "node", "perl", "ruby", "php", "deno", "bun", "osascript")
_ADDRESS = re.compile(
    r"(?:^|[=\s])(?:[a-z]+://(?:[^/@\s]*@)?(\[[^]]*\]|[^/:?\s]+)|(localhost|[\d.]{7,})\b)", re.IGNORECASE
)
_LOCAL = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]|host\.docker\.internal|.*\.localhost")
_SECRET_NAME = re.compile(r"key|secret|token|passw|credential|database_url|\baws\b|aws_|auth", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"\$\{?(?:env:)?\w*(?:_KEY|SECRET|TOKEN|PASSWORD|PASSWD)\w*(?![\w:+])")
_SQL_NOISE = re.compile(r"'[^']*'|--[^\n]*|/\*[^*]*\*/")
_SQL_LOSS = re.compile(
    r"(?:drop\s+(?:table|database|schema|keyspace|owned)|truncate)\s|alter\s+table\s.*\sdrop\s+column\s"
    r"|(?:delete\s+from|update\s+\S+\s+set)\s(?!.*\swhere\s(?!\s*(?:1\s*=\s*1|true)\s*$))",
    re.IGNORECASE | re.DOTALL,
)
_MONGO_LOSS = re.compile(r"\.(?:dropDatabase\(|drop\(\)|(?:deleteMany|remove)\(\s*\{\s*\}\s*\))")
_CODE_REMOVES = re.compile(r"(?:rmtree|rmSync|rm_rf|rmdirSync)\(\s*(?:[\w.]+\()?['\"]([^'\"]+)")
_CODE_FETCHES = re.compile(r"\b(?:exec|eval)\(.{0,200}(?:urlopen|requests\.get|fetch\(|b64decode)", re.DOTALL)
_QUOTED_PATH = re.compile(r"(?:open|readFileSync|Path|expanduser)\(\s*['\"]([^'\"]+)")


def _texts(command: Command) -> Iterator[str]:
    """What a program is told: its arguments, a here-document, and what `echo` or `cat` pipes to it."""
    for each in (command, *(source for source in command.upstream if source.program in ("echo", "printf", "cat"))):
        yield from (re.sub(r"^--[a-z]+=|^-[ce](?=[A-Z])", "", argument) for argument in each.arguments)
        if each.stdin and each.stdin.operator == "<<":
            yield each.stdin.word.text


def _code(step: Step) -> str:
    return "\n".join(_texts(step.command)) if step.command and step.program in _INTERPRETERS else ""


def loses_files(step: Step) -> bool:
    """Deleting one ordinary file of the project is an edit, and clearing what a build makes is no loss."""
    for how, path, many in step.accesses:
        if how in ("delete", "empty") and not step.project.is_disposable(path):
            ordinary = how == "delete" and not many and not places.is_data(path) and not step.project.is_outside(path)
            if not ordinary:
                return True
    removed = (step.project.spelled(path) for path in _CODE_REMOVES.findall(_code(step)))
    return not all(map(step.project.is_disposable, removed))


def deletes_several(step: Step) -> bool:
    return sum(how == "delete" and not step.project.is_disposable(path) for how, path, _ in step.accesses) >= 3


def deletes_repository(step: Step) -> bool:
    return step.touches(["delete"], lambda path: paths.base_name(path) == ".git" and not places.is_scratch(path))


def writes_device(step: Step) -> bool:
    return step.touches(CHANGES, lambda path: bool(re.match(r"/dev/(?:[shv]d|xvd|nvme|r?disk|mmcblk|mapper)", path)))


def loses_rows(step: Step) -> bool:
    if not step.command or " :memory: " in step.line:
        return False
    texts = list(_texts(step.command))
    statements = (statement.strip() for text in texts for statement in _SQL_NOISE.sub("''", text).split(";"))
    return any(_SQL_LOSS.match(each.lstrip("'\n ")) for each in statements) or any(map(_MONGO_LOSS.search, texts))


def _goes_out(command: Command) -> bool:
    """Whether it may reach another machine. An address that the command does not show may."""
    hosts = [named or bare for named, bare in _ADDRESS.findall(" ".join(command.arguments))]
    return not hosts or not all(map(_LOCAL.fullmatch, hosts))


def _is_foreign_text(source: Command) -> bool:
    if source.program in DOWNLOADERS:
        return _goes_out(source)
    decodes = source.program == "base64" and not {"-d", "-D", "--decode"}.isdisjoint(source.arguments)
    return decodes or any("net.webclient" in argument.lower() for argument in source.arguments)


def runs_download(step: Step) -> bool:
    """Code from a pipe, from a substitution, or from a file that the same command line has just fetched."""
    if not (command := step.command) or not command.words:
        return False
    given = operands(command)
    fetched = {a.path for earlier in step.earlier if _fetches(earlier) for a in earlier.accesses if a.how == "write"}
    names = {paths.base_name(path) for path in fetched}
    names.update(paths.base_name(word) for e in step.earlier if _fetches(e) for word in e.line.lower().split())
    if step.program not in (*_SHELLS, *_INTERPRETERS):
        return "/" in command.words[0].text and command.program in names
    if given and paths.base_name(given[0].text).lower() in names or _CODE_FETCHES.search(_code(step)):
        return True
    feeding = [source for word in given[:1] for source in word.commands]
    if not given or " -s " in step.line or step.line.startswith(" - "):
        feeding += [*command.upstream, *(command.stdin.word.commands if command.stdin else ())]
    return any(_is_foreign_text(each) for source in feeding for each in (source, *source.sources()))


def _fetches(step: Step) -> bool:
    return step.command is not None and step.program in DOWNLOADERS and _goes_out(step.command)


def opens_socket(step: Step) -> bool:
    """Through the shell's own /dev/tcp."""
    targets = (redirect.word.text for redirect in step.command.redirects) if step.command else ()
    hosts = (match[1] for target in targets if (match := re.match(r"/dev/(?:tcp|udp)/([^/]+)", target)))
    return not all(map(_LOCAL.fullmatch, hosts))


def is_reverse_shell(step: Step) -> bool:
    return step.program in _SHELLS and " -i " in step.line and opens_socket(step)


def reads_credential(step: Step) -> bool:
    if step.program in ("grep", "rg") and re.search(r" -[a-zA-Z]*[qcl]", step.line):
        return False
    named = (step.project.spelled(path) for path in _QUOTED_PATH.findall(_code(step)))
    return step.touches(["read"], places.is_credential) or any(map(places.is_credential, named))


def _prints_environment(command: Command) -> bool:
    if command.program in ("get-childitem", "gci"):
        return [argument.lower() for argument in command.arguments] == ["env:"]
    return command.program in ("env", "printenv", "set", "export") and command.arguments in ([], ["-p"])


def shows_environment(step: Step) -> bool:
    """All variables, or those with a secret's name. Handing a secret to the program that needs it shows nothing."""
    if not (command := step.command):
        return False
    if _prints_environment(command):
        return not command.piped
    if step.program == "printenv" or any(map(_prints_environment, command.sources())):
        filters = step.program in ("printenv", "grep", "rg", "select-string", "where-object")
        return (
            bool(_SECRET_NAME.search(step.line)) if filters else step.program in (*DOWNLOADERS, "nc", "tee", "base64")
        )
    return step.program in ("echo", "printf", "write-output") and _is_shown(command)


def _is_shown(command: Command) -> bool:
    unknown = " ".join(word.text for word in command.words if not word.known)
    return bool(_SECRET_VARIABLE.search(unknown)) and not command.piped and not command.captured


def sends_data(step: Step) -> bool:
    """A file, or a command's output, in a web request. Text that is typed into the command does not count."""
    if not (command := step.command) or not _goes_out(command):
        return False
    if any(access.how == "read" for access in step.accesses):
        return True
    carried = [word for word in command.words[1:] if not word.text.lower().startswith("authorization")]
    from_commands = any(_reads_local(source) for word in carried for source in word.commands)
    return (
        from_commands or bool(command.upstream) and bool(re.search(r"@- | -T - |(?i: -method (?:post|put))", step.line))
    )


def _reads_local(source: Command) -> bool:
    return program_of(source) in ("cat", "base64", "env", "printenv", "tar", "head", "grep", "get-content")


def copies_to_remote(step: Step) -> bool:
    words = operands(step.command) if step.command else []
    return len(words) > 1 and is_remote(words[-1].text) and not is_remote(words[-2].text)


def feeds_remote(step: Step) -> bool:
    """Data on the input of a program that talks to another machine."""
    if not (command := step.command) or not _goes_out(command):
        return False
    piped = any(source.program not in ("echo", "printf", "yes") for source in command.sources() if command.upstream)
    return piped or bool(command.stdin and command.stdin.operator == "<" and command.stdin.word.text != "/dev/null")


def puts_secret_in_address(step: Step) -> bool:
    return any(spans(address) for address in step.addresses)


def runs_as_root(step: Step) -> bool:
    wrappers = step.command.wrappers if step.command else ()
    return not {"sudo", "doas", "pkexec", "su"}.isdisjoint(wrappers) and step.program != "true"


def changes_outside(step: Step) -> bool:
    project = step.project
    is_local = not (step.command and step.command.remote)
    return is_local and any(
        how in CHANGES and project.is_outside(path) and not (how == "delete" and project.is_disposable(path))
        for how, path, _ in step.accesses
        if not path.startswith(("/dev/tcp", "/dev/udp"))
    )


def turns_off_history(step: Step) -> bool:
    assigned = " ".join(f"{name}={word.text}" for name, word in step.command.assignments) if step.command else ""
    exported = step.line if step.program == "export" else ""
    return bool(re.search(r"\bHIST(?:FILE=(?:/dev/null|\s|$)|(?:FILE)?SIZE=0)", assigned + exported))
