"""Write the files that are made from the code: python tests/generate_references.py"""

import re
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints, is_typeddict

ROOT = Path(__file__).resolve().parent.parent
NOTE = "<!-- Made by tests/generate_references.py. Change the code, and run that. -->"
KNOWN = {
    "recorded": "Recorded from {}",
    "sample": "Public sample: {}",
    "source": "Not recorded: vendor's code",
    "reported": "Reported only",
}
LEGEND = """\
Every harness gives sessions, prompts, search, endings and citations. The columns say what else its store records and
is read; where it does not, the answer is `null` or `unknown`. `files` means that content can be recovered from tool
calls, `backups` that the store holds copies of files, and `remains` that a session outlives its transcript.

A recorded format was checked against what the real harness wrote while known conversations were played to it. A public
sample was read against its raw files, with no known conversation behind it. The rest were built from the vendor's code,
or only from other people's reports, and have never met a real store here. Each format's page says which parts are
only reported."""


def harnesses_page():
    from _core.adapters import harnesses
    from _core.model.stores import FEATURES

    lines = ["# Harnesses", "", NOTE, "", LEGEND, ""]
    lines += [f"| Harness | How the format is known | {' | '.join(FEATURES)} |", "|---" * (len(FEATURES) + 2) + "|"]
    for name, harness in harnesses().items():
        page = re.split("[.:]", harness.adapter)[0].replace("_", "-")
        known = KNOWN[harness.evidence].format(harness.versions).rstrip(": ")
        marks = " | ".join("yes" if feature in harness.supports else "" for feature in FEATURES)
        lines.append(f"| [`{name}`](formats/{page}.md) | {known} | {marks} |")
    lines += ["", "## Where each is looked for", "", "| Harness | Product | Places |", "|---|---|---|"]
    lines += (f"| `{n}` | {h.product} | {', '.join(f'`{p}`' for p in h.places)} |" for n, h in harnesses().items())
    return "\n".join(lines) + "\n"


def help_of(script, *command):
    done = subprocess.run([sys.executable, script, *command, "--help"], capture_output=True, text=True, check=True)
    return done.stdout


def commands_page():
    """Flags that scripts share are given once. argparse's own layout varies by release, so only the flags are kept."""
    scripts = sorted((ROOT / "scripts").glob("[!_]*.py"))
    shared = flags(help_of(ROOT / "scripts/list_history.py"))
    lines = [
        "# Commands",
        "",
        NOTE,
        "",
        "Installed, `session-forensics list-history` runs `scripts/list_history.py`.",
        "",
    ]
    lines += [
        "## Shared flags",
        "",
        *table({flag: re.sub(r" \(default \d+.*\)", "", text) for flag, text in shared.items()}),
    ]
    for script in scripts:
        top = help_of(script)
        commands = re.findall(r"^  ([a-z]+)  ", top.partition("\ncommands:")[2].partition("\n\n")[0], re.MULTILINE)
        for command in [[name] for name in commands] or [[]]:
            text = help_of(script, *command) if command else top
            own = {flag: words for flag, words in flags(text).items() if flag not in shared}
            absent = [f"`{flag.split()[0]}`" for flag in shared if flag not in flags(text)]
            about = " ".join(text.split("\n\n")[1].split())
            without = (
                ""
                if not absent
                else " It takes no shared flag."
                if len(absent) == len(shared)
                else f" Not here: {', '.join(absent)}."
            )
            lines += [
                f"## {' '.join([script.name, *command])}",
                "",
                f"{about[0].upper()}{about[1:].rstrip('.')}.{without}",
                "",
                *table(own),
            ]
    return "\n".join([*lines, *questions_table()])


def questions_table():
    from _core.questions import registry
    from _core.questions.fields import fields

    lines = ["## MCP tools and Python functions", "", "| Name | Its own arguments | Answers |", "|---|---|---|"]
    for question in map(registry.load, registry.MODULES):
        names = " ".join(field.name for field in fields(question.request, "mcp"))
        lines.append(f"| `{question.name}` | {names and f'`{names}`'} | {question.about} |")
    return [*lines, ""]


def python_stub():
    """The types of `import session_forensics`, whose functions are made when they are first used."""
    from _core.frontends.api import TYPES, Asking
    from _core.questions import registry
    from _core.questions.fields import fields
    from _core.questions.scoping import Scoping

    def shared(name, without):
        own = [f for request in (Scoping, Asking) for f in fields(request, "python") if f.name not in without]
        return ["", f"class {name}(TypedDict, total=False):", *(f"    {f.name}: {hint(f)}" for f in own)]

    imports = {f"from .skill.{kind.__module__} import {name} as {name}" for name, kind in TYPES.items()}
    classes, functions = shared("_Shared", ()), []
    for question in map(registry.load, registry.MODULES):
        own = fields(question.request, "python")
        rest = "_Shared"
        if shadowed := sorted({field.name for field in own} & set(Scoping._fields)):
            rest = "_SharedBut" + "".join(map(str.title, shadowed))
            classes += shared(rest, shadowed) if f"class {rest}(TypedDict, total=False):" not in classes else []
        (row,) = get_args(get_type_hints(question.ask)["return"]) or [None]
        if is_typeddict(row):
            imports.add(f"from .skill.{row.__module__} import {row.__name__} as {row.__name__}")
        arguments = [f"    {f.name}: {hint(f)}{'' if f.required else ' = ...'}," for f in own]
        functions += [
            f"def {question.name}(",
            *(["    *,", *arguments] if own else []),
            f"    **shared: Unpack[{rest}],",
        ]
        functions.append(f") -> Answer[{row.__name__ if is_typeddict(row) else 'dict[str, Any]'}]: ...")
    head = [f"# {NOTE[5:-4]}", "from collections.abc import Sequence", "from os import PathLike"]
    head += ["from typing import Any, TypedDict, Unpack", "", *sorted(imports)]
    return "\n".join([*head, *classes, "", *functions, ""])


def hint(field):
    is_path = field.arg.reads_path or field.arg.metavar in ("DIR", "PATH", "FILE")
    kind = "str | PathLike[str]" if is_path else field.kind.__name__
    return f"Sequence[{kind}]" if field.many else f"{kind} | None" if field.optional else kind


def flags(text):
    body = text.split("\n\n", 2)[2]
    entries = re.findall(r"^  (\S.*?)(?:  +|\n {10,})(\S.*(?:\n {10,}\S.*)*)", body, re.MULTILINE)
    return {
        re.sub(r" \S+, -", ", -", flag): " ".join(words.split()) for flag, words in entries if not flag.startswith("-h")
    }


def table(entries):
    rows = (f"| `{flag}` | {words} |".replace("|disk", "\\|disk") for flag, words in entries.items())
    return ["| Argument | Meaning |", "|---|---|", *rows, ""] if entries else []


PAGES = {
    "references/harnesses.md": harnesses_page,
    "references/commands.md": commands_page,
    "_core/frontends/python_package/__init__.pyi": python_stub,
}

if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    for name, make in PAGES.items():
        (ROOT / name).write_text(make(), "utf-8")
