"""Crush: finding each project's database, exit codes, approvals and file versions."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.search import Query, search
from support import FIXTURE_HOME, decisions, ending, of, read


@pytest.fixture
def project(home):
    shutil.copytree(FIXTURE_HOME / "shop", home / "work/shop")
    return home / "work/shop"


def add_session(project, *messages, versions=()):
    with contextlib.closing(sqlite3.connect(project / ".crush/crush.db")) as database, database:
        database.execute("INSERT INTO sessions (id, title, created_at, updated_at) VALUES ('s', 'T', 1.8e9, 1.8e9)")
        for number, (role, kind, data) in enumerate(messages):
            query = (
                "INSERT INTO messages (id, session_id, role, parts, created_at, updated_at) VALUES (?,'s',?,?,1.8e9,0)"
            )
            database.execute(query, (number, role, json.dumps([{"type": kind, "data": data}])))
        for number, content in enumerate(versions):
            database.execute("INSERT INTO files VALUES (?, 's', '/a.txt', ?, ?, 1.8e9, 0)", (number, content, number))
    return read("crush:s", homes=(str(project),))[0]


def call(id, name, arguments, **result):
    asked = {"id": id, "name": name, "input": json.dumps(arguments)}
    return ("assistant", "tool_call", asked), ("tool", "tool_result", {"tool_call_id": id, "name": name, **result})


def folders(**scope):
    return {row["cwd"] for row in list_sessions(Scope(**scope)).results}


def test_a_project_that_no_list_names_is_found_from_inside_it(project, monkeypatch):
    (project / "src").mkdir()
    assert folders() == set()
    assert folders(cwd=str(project / "src")) == folders(homes=(str(project),)) == {str(project)}
    monkeypatch.chdir(project / "src")
    assert folders() == {str(project)}


def test_a_listed_project_outside_the_given_home_is_not_read(project, home, tmp_path):
    elsewhere = shutil.move(project, tmp_path / "shop")
    (home / ".local/share/crush").mkdir(parents=True)
    entry = {"path": str(elsewhere), "data_dir": str(elsewhere / ".crush")}
    (home / ".local/share/crush/projects.json").write_text(json.dumps({"projects": [entry]}))
    assert (folders(), folders(homes=(str(home),))) == ({str(elsewhere)}, set())


def test_recorded_exit_codes(full_home):
    (ref,) = (row["ref"] for row in list_sessions(Scope(harnesses=("crush",))).results if "Stock" in row["title"])
    assert decisions(read(ref)[0]) == [("error", 2, None), ("error", 3, None)]


def test_decisions_and_a_command_that_is_still_running(project):
    events = add_session(
        project,
        *call("a", "bash", {"command": "make"}, content="Moved", metadata='{"end_time":1,"background":true}'),
        *call("b", "bash", {"command": "rm x"}, content="No", is_error=True, metadata='{"hook":{"decision":"deny"}}'),
        *call("c", "bash", {"command": "rm y"}, content="User denied permission", is_error=True),
    )
    assert decisions(events) == [
        ("ok", None, None),
        ("error", None, (False, "hook")),
        ("rejected", None, (False, "person")),
    ]
    assert ending(events) == "interrupted"


def test_a_write_knows_the_version_that_it_replaced(project):
    write = call("a", "write", {"file_path": "/a.txt", "content": "new\n"}, content="Written")
    events = add_session(project, *write, versions=("old\n", "new\n"))
    assert [(op.before, op.content) for (files,) in of(events, "tool_result", "files") for op in files] == [
        ("old\n", "new\n")
    ]


def test_a_pasted_attachment_is_searched(project, monkeypatch):
    monkeypatch.setattr("_core.base.limits.SHORTCUT_BYTES", 0)
    add_session(project, ("user", "binary", {"MIMEType": "text/plain", "Data": "b29sb25nIGxlZGdlcg=="}))
    assert [row["ref"] for row in search(Scope(homes=(str(project),)), Query(["oolong"])).results] == ["crush:s"]
