"""A tool's output in each of its wrappings, and the script that calls tools in code mode."""

import json
import re
from typing import Any, NamedTuple

from ...model.events import Decider
from ..kit.fields import fields
from ..kit.values import decoded, flatten, integer, obj, objects, string

_HEADER = re.compile(r"(?:(?:Chunk ID|Exit code|Wall time|Process|Original token|Script|Total output).*\n)+Output:\n?")
_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_STOPPED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted(?: by user[^\n]*)?\s*\Z|request_user_input was cancelled")
_REFUSALS: tuple[tuple[re.Pattern[str], Decider], ...] = (
    (re.compile(r"(?:Command|Tool call) blocked by PreToolUse hook"), "hook"),
    (
        re.compile(r"rejected by user approval settings|rejected due to unacceptable risk|approval review denied"),
        "mode",
    ),
    (re.compile(r"rejected: blocked by policy|rejected by configuration"), "rule"),
    (re.compile(r"rejected by user|user (?:rejected|cancelled) MCP tool call"), "person"),
)
_RUNNING = re.compile(r"^(?:Process|Script) running with", re.MULTILINE)
_FAILED = re.compile(
    r"Script (?:failed|terminated)|apply_patch verification failed"
    r"|failed (?:to|in sandbox)|unsupported (?:custom tool )?call|execution error|patch rejected|error: |err: |invalid "
    r"|(?:exec_command|write_stdin|tool call) (?:failed|error)|request_user_input is unavailable"
)
_STRING = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"')
_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*({_STRING.pattern}|'[^'\\\n]*'|`[^`]*`)""")
_LONE_CALL = re.compile(r"\s*(?:text\()?await tools\.(\w+)\((.*?)\)\)?;?\s*", re.DOTALL)


class Output(NamedTuple):
    text: str
    status: str
    body: str | None
    """What a command printed, if it is known to have ended well."""
    exit_code: int | None
    refused_by: Decider | None
    running: bool


def output(value: Any) -> Output:
    failed = obj(value).get("success") is False
    if isinstance(value, dict):
        value = value.get("content", flatten(value))
    parts = (
        [value] if isinstance(value, str) else [string(part.get("text")) or flatten(part) for part in objects(value)]
    )
    first = parts[0] if parts else ""
    header = _HEADER.match(first)
    code = int(match[1]) if header and (match := _EXIT.search(header[0])) else None
    body = first[header.end() :] if header and "Total output lines" not in header[0] else None
    texts, running = [], bool(header and _RUNNING.search(header[0]))
    for part in parts:
        inner = decoded(part)
        if isinstance(printed := obj(inner).get("output"), str):
            code = code or integer(inner.get("exit_code", obj(inner.get("metadata")).get("exit_code")))
            body, running = printed, running or "session_id" in inner
        texts.append(printed if isinstance(printed, str) and code == 0 else _readable(part, inner))
    problem = parts[-1].removeprefix("Script error:\n") if first.startswith("Script failed") else first
    by = None if code == 0 else _refuser(problem)
    status = _status(first, by, failed or bool(code))
    body = body if status == "ok" and code == 0 else None
    return Output("\n".join(filter(None, texts)), status, body, code, by, running)


def _readable(part: str, inner: Any) -> str:
    return part if inner is part else flatten(inner)


def _refuser(problem: str) -> Decider | None:
    """A refusal is the whole output, so only its first line is looked at."""
    line = problem[:1000].partition("\n")[0]
    return next((by for words, by in _REFUSALS if words.search(line)), None) if not line.startswith("{") else None


def _status(first: str, refused_by: Decider | None, failed: bool) -> str:
    if _STOPPED.match(first):
        return "interrupted"
    if refused_by == "person":
        return "rejected"
    return "error" if failed or refused_by or _FAILED.match(first) else "ok"


def script_text(script: str) -> str:
    """A script with the escapes in its strings undone, so that a command or patch is found as it ran."""
    return _STRING.sub(_unescaped, script) if "\\" in script else script


def _unescaped(literal: re.Match[str]) -> str:
    try:
        return f'"{json.loads(literal[0], strict=False)}"'
    except ValueError:
        return literal[0]


def lone_call(script: str) -> tuple[str, Any]:
    """The tool and argument of a script that is one call with a JSON argument, and so certainly made that call."""
    match = _LONE_CALL.fullmatch(script)
    try:
        return (match[1], json.loads(match[2], strict=False)) if match else ("", None)
    except (ValueError, RecursionError):
        return "", None


def commands(script: str) -> tuple[str, ...]:
    """The commands that a script spells out, whether or not it gets to run them."""
    if "tools.exec_command" not in script and "tools.shell" not in script:
        return ()
    return tuple((script_text(found) if found[0] == '"' else found)[1:-1] for found in _COMMAND.findall(script))


def answers(value: Any) -> list[str]:
    """Whatever the person picked or typed in answer to request_user_input."""
    parts = [part.get("text") for part in objects(value)] or [value]
    given = (fields(answer) for part in parts for answer in fields(part).at("answers").values())
    return [words for answer in given for words in answer.strings("answers") if words]
