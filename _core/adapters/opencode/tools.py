"""The tools, and what the state of a tool part tells: its status, its files, and the person's words inside it."""

import re
from collections.abc import Iterator, Mapping

from ...base.paths import base_name
from ...model.events import FileOp
from ...model.stores import Store
from ..kit import file_tools, options, tools
from ..kit.fields import Fields, fields
from ..kit.values import items, name
from . import layout

_PATH = "filePath|file_path|path"
_OLD, _NEW = "oldString|old_string|oldText", "newString|new_string|newText"
TABLE: Mapping[str, tools.Describer] = {
    **dict.fromkeys(("bash", "shell", "powershell"), tools.Shell()),
    **dict.fromkeys(("edit", "multiedit"), tools.Replace(_PATH, _OLD, _NEW, "replaceAll|replace_all")),
    **dict.fromkeys(("patch", "apply_patch"), tools.Patch("patchText|patch|input")),
    **dict.fromkeys(("glob", "grep", "list", "ls", "lsp"), tools.Search("pattern", _PATH)),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), tools.Web("url|query")),
    **dict.fromkeys(("task", "agent", "subagent"), tools.Delegate()),
    **dict.fromkeys(("question", "askuserquestion", "plan_exit", "exitplanmode"), tools.Ask()),
    "read": tools.Read(_PATH),
    "write": tools.Write(_PATH),
    "notebookedit": tools.Change(f"notebook_path|{_PATH}"),
    "skill": tools.Skill("name|skill|id"),
    "todowrite": tools.Todos(),
}

FORBIDDEN = "The user has specified a rule which prevents you from using"
_REFUSED = ("The user rejected permission", "The user dismissed this question")
_STOPPED = ("Tool execution aborted", "Tool execution interrupted", "[Tool execution was interrupted")
_CUT_OFF = re.compile(r"_metadata>\s*(?:(User aborted the command)|\w+ tool terminated command after exceeding)")
_FEEDBACK = re.compile(r"The user rejected permission [\w ]+ with the following feedback: (.+)", re.DOTALL)
_NUMBERED = re.compile(r"^ *(\d+)(\| |: |\t|→)(.*)$", re.MULTILINE)
_CUT_LINE = 2000
_NO_FINAL_NEWLINE = re.compile(r"^[ -].*\n\\ No newline", re.MULTILINE)


def error(state: Fields) -> str:
    return (state.string("error") or state.string("error.message")).removeprefix("Error: ")


def output(state: Fields) -> str:
    """A call that did not complete has its output so far in the metadata."""
    return "\n".join(filter(None, (state.name("output") or state.name("metadata.output"), error(state))))


def status(state: Fields) -> str | None:
    """None while there is no result. A command that was stopped or timed out counts as completed."""
    if state.get("status") == "completed":
        cut_off = _CUT_OFF.search(state.string("output")[-400:])
        return "ok" if not cut_off else "interrupted" if cut_off[1] else "error"
    if state.get("status") != "error":
        return None
    if state.flag("metadata.interrupted") or state.name("error.type") == "aborted" or error(state).startswith(_STOPPED):
        return "interrupted"
    return "rejected" if error(state).startswith(_REFUSED) else "error"


def child(state: Fields) -> str | None:
    """The session of the sub-agent that a call started."""
    acknowledged = re.findall(r"^agentId: (agent_[\w-]+)", state.string("output"), re.MULTILINE)
    said = fields(state.get("output")) | state.at("metadata")
    named = file_tools.first(said, "childSessionId", "sessionId", "sessionID")
    return named or (f"sess_subagent_{acknowledged[-1]}" if acknowledged else None)


def spills(store: Store, state: Fields) -> list[str]:
    """The file that holds a call's whole output. Only a recorded path's last part holds in a copied store."""
    said = state.flag("metadata.truncated") and re.search(r"Full output saved to: (.+)", state.string("output"))
    path = state.name("metadata.outputPath") or said and said[1].strip()
    return layout.beside(store, "tool-output", base_name(path)) if path else []


def with_result(use: tools.Use, state: Fields) -> tools.Use:
    """Add what the result shows of a file that was read, created or edited."""
    if use.action == "read":
        return use._replace(files=read(state.at("input"), state.string("output")))
    if use.files and use.files[0].op == "write" and state.value("metadata.exists") is False:
        return use._replace(files=(use.files[0]._replace(before=""),))
    if len(use.files) != 1 or use.files[0].op != "edit":
        return use
    before, after = (file_tools.first(state.at("metadata.filediff"), side) for side in ("before", "after"))
    bare = _NO_FINAL_NEWLINE.search(state.string("metadata.diff"))
    edit = use.files[0]._replace(before=before, after=after, final_newline="absent" if bare else None)
    return use._replace(files=(edit,))


def human_words(state: Fields) -> Iterator[options.Said]:
    """Whatever the person typed or picked in answer to a call."""
    if feedback := _FEEDBACK.match(error(state)):
        yield "feedback", feedback[1], "it follows the harness's words for a refusal"
    for question, given in zip(state.each("input.questions"), items(state.value("metadata.answers")), strict=False):
        labels = options.labels([question])
        for answer in filter(None, map(name, items(given) or [given])):
            yield options.picked(answer) if answer in labels else options.typed(answer)


def read(arguments: Fields, output: str) -> tuple[FileOp, ...]:
    """Only the older form, `00001| `, shows a final newline: as one more, empty line."""
    path, body = name(tools.argument(arguments, _PATH)), output.partition("\n\n<system-reminder>")[0]
    rows = _NUMBERED.findall(body)
    lines = [text for *_, text in rows]
    total = re.search(r"^\(End of file - total (\d+) lines\)", body, re.MULTILINE)
    complete = total is not None and total[1] == str(len(lines))
    if not path or not (lines or complete) or "\n<type>directory</type>" in body:
        return ()
    cut = re.search(r"^\((?:File has more|Output (?:truncated|capped))", body, re.MULTILINE)
    cut_lines = any(len(line.encode("utf-16-le", "surrogatepass")) > 2 * _CUT_LINE for line in lines)
    if rows and rows[0][:2] == ("00001", "| "):
        return (FileOp("read", path, "\n".join(lines), whole=not cut and not cut_lines),)
    return (file_tools.read_by_line(path, lines, whole=complete and not cut_lines),)
