"""Who the panel answers, and how it starts and stops."""

import http.client
import os
import signal
import subprocess
import sys
from functools import partial
from urllib.parse import urlsplit

import pytest

from _core.base import limits
from claude_store import ClaudeSession
from panel_support import serving
from support import ROOT, tree


def ask(address, method="GET", path=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=120)
    connection.request(method, path or f"{parts.path}?{parts.query}", headers=headers)
    with connection.getresponse() as reply:
        return reply.status, reply.headers, reply.read().decode()


@pytest.fixture
def server(home):
    ClaudeSession(home).prompt("private words").reply("ok").save()
    with serving() as server:
        yield server


def test_the_token_becomes_a_cookie_and_is_in_no_page(server):
    address, folder = server.gate.address(), server.gate.folder
    status, headers, body = ask(address)
    cookie, *attributes = headers["Set-Cookie"].split("; ")
    assert (status, attributes) == (200, [f"Path={folder}", "HttpOnly", "SameSite=Strict"])
    assert "private words" in body and address.partition("token=")[2] not in body
    assert ask(address, path=f"{folder}triage", Cookie=f'odd={{"a": [1]}}; {cookie}')[0] == 200


@pytest.mark.parametrize(
    ("query", "cookie"), [("", ""), ("?token=", ""), ("?token=wrong", ""), ("?token=%E4%B8%AD", "panel_token=é")]
)
def test_a_missing_or_wrong_token_is_refused(server, query, cookie):
    for path in ("/", server.gate.folder):
        status, headers, body = ask(server.gate.address(), path=path + query, Cookie=cookie)
        assert (status, headers["Set-Cookie"]) == (403, None)
        assert "private words" not in body and server.gate.folder not in body


def test_a_token_is_of_one_run(server):
    with serving() as other:
        query = urlsplit(other.gate.address()).query
    assert ask(server.gate.address(), path=f"{server.gate.folder}?{query}")[0] == 403


def test_the_address_for_a_command_line_works_once(server):
    address = server.gate.address(once=True)
    assert [ask(address)[0], ask(address)[0], ask(server.gate.address())[0]] == [200, 403, 200]


def test_only_its_own_host_is_answered(server):
    host, port = server.server_address
    wanted = {f"localhost:{port}": 200, f"panel.example:{port}": 403, f"{host}.example:{port}": 403, host: 403, "": 403}
    assert host == "127.0.0.1"
    assert {name: ask(server.gate.address(), Host=name)[0] for name in wanted} == wanted


def test_only_get_is_answered(server):
    assert {ask(server.gate.address(), method)[0] for method in ("POST", "PUT", "DELETE", "HEAD", "OPTIONS")} == {405}


def test_every_reply_is_private(server):
    address = server.gate.address()
    for _, headers, _ in (ask(address), ask(address, path="/"), ask(address, "POST")):
        policy = headers["Content-Security-Policy"]
        assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "no-referrer")
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_no_file_is_served_by_its_path(server, home):
    (home / "notes.txt").write_text("not a session")
    transcript = next(home.rglob("s1.jsonl"))
    address, folder = server.gate.address(), server.gate.folder
    cookie = ask(address)[1]["Set-Cookie"].partition(";")[0]
    wanted = {
        f"{home}/notes.txt": 404,
        f"{folder}../../../../../../..{home}/notes.txt": 404,
        f"{folder}panel/panel.css": 404,
        f"{folder}session?ref={transcript}": 400,
        f"{folder}file?path={home}/notes.txt": 400,
        f"{folder}?q=%FF": 400,
    }
    replies = {path: ask(address, path=path, Cookie=cookie) for path in wanted}
    assert {path: reply[0] for path, reply in replies.items()} == wanted
    assert not any("not a session" in reply[2] for reply in replies.values())


def test_bad_flags_are_refused_before_it_listens(server, run, tmp_path):
    for flags, says in (
        (("--port", server.server_address[1]), "another --port"),
        (("--port", 70000), "another --port"),
        (("--home", tmp_path / "absent"), "does not exist"),
    ):
        result = run("serve_panel", "--no-browser", *flags)
        assert (result.code, result.out) == (2, "") and says in result.err


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_the_script_serves_with_worker_processes_and_stops_quietly(home):
    for id in ("a", "b"):
        ClaudeSession(home, id).prompt(f"needle {id}").reply("word " * (limits.SHORTCUT_BYTES // 9)).save()
    before = tree(home)
    command = [sys.executable, ROOT / "scripts" / "serve_panel.py", "--no-browser"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a run in the background ignores it
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as process:
        try:
            body = ask(process.stdout.readline().strip())[2]
        finally:
            process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert "needle a" in body and "needle b" in body
    assert (process.returncode, out, len(err.splitlines()), tree(home)) == (0, "", 1, before)
