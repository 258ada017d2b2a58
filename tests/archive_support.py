"""What the tests of preserve and verify share."""

import json

from _core.engines.verifying.verdicts import verify
from _core.model.scope import Scope
from _core.questions import files
from _core.questions.execution_map import Drawing, execution_map
from _core.questions.files import OneFile, Recovery
from _core.questions.find import Memory, find_sessions
from _core.questions.handoff import Continuing, handoff
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.read_session import View, read_session
from _core.questions.search import Query, search
from _core.questions.tools import ToolFilter, tools
from _core.questions.triage import triage
from _core.questions.usage import usage

PLACES = ("home", "home_label", "copies", "archived")


def answers(scope):
    """The answers to the questions that span sessions, as JSON."""
    asked = {
        "list": list_sessions(scope),
        "prompts": extract_prompts(scope, Selection()),
        "search": search(scope, Query(["e"], agent_prompts=True)),
        "tools": tools(scope, ToolFilter()),
        "triage": triage(scope),
        "usage": usage(scope),
        "files": files.recovery_report(scope, Recovery(all_versions=True, partial=True)),
    }
    return {name: answer.as_json() for name, answer in asked.items()}


def every_cited_answer(scope):
    found = answers(scope)
    found["find"] = find_sessions(scope, Memory(found["prompts"]["results"][0]["text"][:60])).as_json()
    found["history"] = files.file_history(scope, OneFile("*")).as_json()
    for row in found["list"]["results"]:
        found[f"read {row['ref']}"] = read_session(scope, View(row["ref"], width=80)).as_json()
        found[f"map {row['ref']}"] = execution_map(scope, Drawing([row["ref"]])).as_json()
        found[f"handoff {row['ref']}"] = handoff(scope, Continuing(row["ref"])).as_json()
    return found


def placeless(found):
    """Answers less what only says where the bytes are now."""
    return {name: (_placeless(a["results"]), a["coverage"]["complete"]) for name, a in found.items()}


def _placeless(value):
    if isinstance(value, list):
        return [_placeless(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: _placeless(item) for key, item in value.items() if key not in PLACES}
    if "path" in kept and kept.keys() & {"offset", "table", "harness"}:
        kept["path"] = kept["path"].replace("\\", "/").rpartition("/")[2].removesuffix(".kept.zst")
    return kept


def verified(saved, folder, **scope):
    path = folder / "saved.json"
    path.write_text(json.dumps(saved))
    return verify(str(path), Scope(**scope))


def failures(answer):
    return [(row["status"], row["at"], row["detail"]) for row in answer.results if row["status"] != "holds"]
