"""A tool's output in each of its wrappings, and the script that calls tools in code mode."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..kit import options
from ..kit.values import decoded, flatten, integer, items, obj, objects, string

_HEADER = re.compile(r"(?:(?:Chunk ID|Exit code|Wall time|Process|Original token|Script|Total output).*\n)+Output:\n?")
_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_STOPPED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted(?: by user[^\n]*)?\s*\Z|request_user_input was cancelled")
_REFUSED = re.compile(r"[^\n]{0,200}(?:rejected by user|user (?:rejected|cancelled) MCP tool call)")
_FAILED = re.compile(
    r"Script (?:failed|terminated)|apply_patch verification failed"
    r"|failed (?:to|in sandbox)|unsupported (?:custom tool )?call|execution error|patch rejected|error: |err: |invalid "
    r"|(?:exec_command|write_stdin|tool call) (?:failed|error)|request_user_input is unavailable"
)
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_LONE_CALL = re.compile(r"\s*(?:text\()?await tools\.(\w+)\((.*?)\)\)?;?\s*", re.DOTALL)


class Output(NamedTuple):
    text: str
    status: str
    body: str | None
    """What a command printed, if it is known to have ended well."""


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
    texts = []
    for part in parts:
        inner = decoded(part)
        if isinstance(printed := obj(inner).get("output"), str):
            code = code or integer(inner.get("exit_code", obj(inner.get("metadata")).get("exit_code")))
            body = printed
        texts.append(printed if isinstance(printed, str) and code == 0 else _readable(part, inner))
    status = _status(first, parts[-1] if parts else "", failed or bool(code))
    return Output("\n".join(filter(None, texts)), status, body if status == "ok" and code == 0 else None)


def _readable(part: str, inner: Any) -> str:
    return part if inner is part else flatten(inner)


def _status(first: str, last: str, failed: bool) -> str:
    if _STOPPED.match(first):
        return "interrupted"
    if _REFUSED.match(first) or first.startswith("Script failed") and "rejected by user" in last[:300]:
        return "rejected"
    return "error" if failed or _FAILED.match(first) else "ok"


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


def answers(arguments: Any, value: Any) -> Iterator[options.Said]:
    """The form, text and evidence of whatever the person picked or typed in answer to request_user_input."""
    labels = {"None of the above", *options.labels(objects(obj(arguments).get("questions")))}
    for part in [part.get("text") for part in objects(value)] or [value]:
        for answer in obj(obj(decoded(part)).get("answers")).values():
            for words in filter(None, map(string, items(obj(answer).get("answers")))):
                if words in labels:
                    yield options.picked(words)
                else:
                    yield options.typed(words.removeprefix("user_note: "))
