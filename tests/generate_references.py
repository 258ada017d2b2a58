"""Write the reference pages that are made from the code: python tests/generate_references.py"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTE = "<!-- Made by tests/generate_references.py. Change the code, and run that. -->"
KNOWN = {"recorded": "Recorded from {}", "sample": "Public sample: {}", "reported": "Reported only"}
LEGEND = """\
Every harness gives sessions, prompts, search, endings and citations. The columns say what else its store records and
is read; where it does not, the answer is `null` or `unknown`. `files` means that content can be recovered from tool
calls, `backups` that the store holds copies of files, and `remains` that a session outlives its transcript.

A recorded format was checked against what the real harness wrote while known conversations were played to it. A public
sample was read against its raw files, with no known conversation behind it. A reported format was built from other
people's descriptions, and has never met a real store here. Each format's page says which parts are only reported."""


def harnesses_page():
    from _core.adapters import harnesses
    from _core.model.stores import FEATURES

    lines = ["# Harnesses", "", NOTE, "", LEGEND, ""]
    lines += [f"| Harness | How the format is known | {' | '.join(FEATURES)} |", "|---" * (len(FEATURES) + 2) + "|"]
    for name, harness in harnesses().items():
        page = harness.adapter.split(".")[0].replace("_", "-")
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
        *table({flag: re.sub(r" \(default \d+\)", "", text) for flag, text in shared.items()}),
    ]
    for script in scripts:
        top = help_of(script)
        commands = re.findall(r"^    ([a-z]+)\s", top.partition("positional arguments:")[2], re.MULTILINE)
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
    return "\n".join(lines)


def flags(text):
    body = text.split("\n\n", 2)[2]
    entries = re.findall(r"^  (\S.*?)(?:  +|\n {10,})(\S.*(?:\n {10,}\S.*)*)", body, re.MULTILINE)
    return {
        re.sub(r" \S+, -", ", -", flag): " ".join(words.split()) for flag, words in entries if not flag.startswith("-h")
    }


def table(entries):
    rows = (f"| `{flag}` | {words} |".replace("|disk", "\\|disk") for flag, words in entries.items())
    return ["| Argument | Meaning |", "|---|---|", *rows, ""] if entries else []


PAGES = {"harnesses.md": harnesses_page, "commands.md": commands_page}

if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    for name, make in PAGES.items():
        (ROOT / "references" / name).write_text(make(), "utf-8")
