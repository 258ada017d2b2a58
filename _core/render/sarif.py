"""Risky calls as a SARIF 2.1.0 log, which code-scanning tools read."""

from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import quote

from ..base import paths
from ..engines.risks.rules import RULES
from ..model.answer import Answer, Row
from .audit import what_happened
from .coverage import describe

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_PROPERTIES = (
    "ref",
    "call_id",
    "tool",
    "status",
    "exit_code",
    "time",
    "risks",
    "decided_by",
    "permission_mode",
    "cite",
)


def sarif(answer: Answer) -> Row:
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": f"The call {rule.about}."},
            "defaultConfiguration": {"level": _LEVELS[rule.severity]},
            "properties": {"tags": [rule.risk]},
        }
        for rule in RULES
    ]
    invocation = {
        "executionSuccessful": answer.coverage.complete,
        "toolExecutionNotifications": [
            {"level": "note", "message": _message(line)} for line in describe(answer.coverage)
        ],
    }
    run = {
        "tool": {"driver": {"name": "session-forensics", "rules": rules}},
        "invocations": [invocation],
        "results": [_result(row) for row in answer.results],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(row: Row) -> Row:
    cite = row["cite"]
    location: Row = {"artifactLocation": {"uri": _uri(cite["path"])}}
    if cite.get("line"):
        location["region"] = {"startLine": cite["line"]}
    return {
        "ruleId": row["rules"][0],
        "level": _LEVELS[row["severity"]],
        "message": _message(f"{what_happened(row)}: {row['evidence']}"),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"citedRecord/v1": cite["sha256"]},
        "properties": {key: row[key] for key in _PROPERTIES},
    }


def _message(text: str) -> Row:
    """SARIF takes brackets for a link and braces for a placeholder, even in plain text."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]").replace("{", "{{").replace("}", "}}")}


def _uri(path: str) -> str:
    pure = PureWindowsPath(path) if paths.is_windows(path) else PurePosixPath(path)
    return pure.as_uri() if pure.is_absolute() else quote(path, errors="replace")
