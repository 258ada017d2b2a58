"""The tools. Their names and arguments differ between the editor, the CLI and releases."""

import re
from collections.abc import Mapping

from ..kit import tools
from ..kit.fields import Fields

PATH = "path|file_path|target_file|relativeWorkspacePath|targetFile"


def _patch(arguments: Fields, cwd: str | None) -> tools.Use:
    use = tools.Patch("patch|input")(arguments, cwd)
    return use if use.files else tools.Change(PATH)(arguments, cwd)


def _todos(arguments: Fields, cwd: str | None) -> tools.Use:
    return tools.Use("other") if arguments.get("merge") else tools.Todos()(arguments, cwd)


_BY_ENTRY: Mapping[tools.Describer, str] = {
    tools.Shell("command", "working_directory|cwd"): "shell runterminalcmd runterminalcommand",
    tools.Replace(PATH): "strreplace searchreplace multiedit multistrreplace",
    tools.Write(PATH, "contents|content"): "write",
    tools.Change(f"{PATH}|target_notebook"): "editfile editnotebook reapply",  # a sketch, which another model applied
    tools.Delete(PATH): "delete deletefile",
    tools.Read(PATH): "read readfile",
    tools.Search("pattern|query|glob_pattern", f"{PATH}|target_directory|target_directories"): (
        "grep grepsearch rg glob globfilesearch filesearch codebasesearch semanticsearch ls listdir"
    ),
    tools.Web("url|search_term"): "websearch webfetch",
    tools.Mcp(): "callmcptool fetchmcpresource",
    tools.Delegate(): "task",
    tools.Ask(): "askquestion",
    _patch: "applypatch",
    _todos: "todowrite",
}
TABLE = {name: entry for entry, names in _BY_ENTRY.items() for name in names.split()}


def plain(tool: str) -> str:
    """One spelling for ReadFile, read_file and read_file_v2."""
    return tool if tool.startswith("mcp") else re.sub(r"_v\d+$|_", "", tool).lower()
