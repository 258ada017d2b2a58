"""The installed command: `session-forensics list-history ...` runs scripts/list_history.py."""

import os
import runpy
import sys

QUESTIONS = {
    "Find a session": {
        "list-history": "What are my recent sessions?",
        "find-session": "Which session was that?",
        "history-index": "Which one was it, if I forget the words?",
        "analyze search": "Where does this exact text occur?",
        "triage": "Which sessions stopped short, and why?",
    },
    "Read it, go on with it, share it": {
        "read-session": "What happened in it?",
        "extract-prompts": "What did I type?",
        "handoff": "What does another agent need to go on?",
        "resume": "How do I reopen it?",
        "export-session": "How do I share this conversation?",
        "visualize": "What did it do when, as a picture?",
    },
    "Know what agents did": {
        "timeline": "What ran last night?",
        "audit": "What was risky, and did the tests really pass?",
        "blame": "Who wrote this line or commit?",
        "analyze tools": "Which tools, skills and hooks ran?",
        "analyze usage": "What did it cost?",
        "analyze secrets": "Which keys are left in my history?",
    },
    "Get back, keep and prove": {
        "recover-content": "How do I get a file back, or undo a session?",
        "preserve": "How do I keep history from being swept?",
        "verify": "Does this saved answer still hold?",
        "bundle": "How do I hand the evidence to someone?",
    },
    "Set up": {
        "doctor": "What can be read on this machine?",
        "serve-panel": "How do I browse it all?",
        "serve-mcp": "How do I offer this to an MCP client?",
        "install-skill": "How do I give an agent the skill?",
        "completion": "How do I complete commands in bash, zsh or fish?",
    },
}


def overview() -> str:
    lines = ["usage: session-forensics COMMAND [--help] ...", "       session-forensics --version"]
    for heading, commands in QUESTIONS.items():
        lines += ("", heading, *(f"  {question:52}{command}" for command, question in commands.items()))
    return "\n".join(lines)


def main() -> None:
    folder = os.path.dirname(os.path.realpath(__file__))
    names = sorted(name[:-3] for name in os.listdir(folder) if name.endswith(".py") and not name.startswith("_"))
    scripts = {name.replace("_", "-"): os.path.join(folder, f"{name}.py") for name in names}
    asked = sys.argv[1] if sys.argv[1:] else "--help"
    command = asked.lower().removesuffix(".py").replace("_", "-")
    sys.path[:0] = folder, os.path.dirname(folder)
    if command in scripts:
        del sys.argv[0]
        runpy.run_path(scripts[command], run_name="__main__")
    elif command in ("-h", "--help", "help"):
        print(overview())
    elif command == "--version":
        from _core import __version__

        print(f"session-forensics {__version__}")
    elif command == "completion":
        from _core.frontends.cli import completion, run

        run(lambda: completion.main(scripts, sys.argv[2:]))
    else:
        print(f"error: there is no command {asked!r}\n{overview()}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
