"""visualize.py: the file, Mermaid, JSON, masking and refusals."""

import os
import re

import pytest

from _core.model.scope import Scope
from _core.questions.execution_map import Drawing, execution_map
from _core.render.maps import mermaid
from map_store import KEY, Timed, eventful, hostile, long
from support import tree

STATEMENT = re.compile(
    r"  (actor P as |participant S\d+L\d+ as |Note over [\w,]+: |\w+(->>|-->>|-x|-\))\w+: )"
    r"([\w .,/?!'=+()…×:-]|#\d+;)+"
)


def diagram(*refs):
    return list(mermaid.diagram(execution_map(Scope(), Drawing(refs, mermaid=True))))


def test_the_page_is_one_private_file_and_the_store_is_untouched(home, run, tmp_path):
    eventful(home)
    before, out = tree(home), tmp_path / "new" / "map.html"
    result = run("visualize", "s1", "--out", out, "--json")
    assert (result.code, result.json["written"], result.json["coverage"]["complete"]) == (0, [str(out)], True)
    assert len(result.json["results"][0]["lanes"]) == 4
    assert os.name == "nt" or out.stat().st_mode & 0o777 == 0o600
    html = out.read_text(encoding="utf-8")
    assert not re.search(r"\b(src|href)=|url\(", html)
    assert str(home) not in html
    assert tree(home) == before


def test_refusals(home, run, tmp_path):
    session, out = eventful(home), tmp_path / "map.html"
    out.write_text("mine")
    for args, words in [
        (["s1"], "give --out FILE"),
        (["s1", "--out", out], "--force"),
        (["s1", "--out", tmp_path], "a file's name"),
        (["s1", "--out", session.root / "map.html"], "never written to"),
        (["nothing", "--mermaid"], "no session in scope"),
    ]:
        result = run("visualize", *args)
        assert (result.code, words in result.err) == (2, True), result.err
    assert out.read_text() == "mine"
    assert run("visualize", "s1", "--out", out, "--force").code == 0
    assert out.read_text(encoding="utf-8").startswith("<!doctype html>")


def test_nothing_is_written_if_the_filters_leave_no_session(home, run, tmp_path):
    eventful(home)
    result = run("visualize", "s1", "--until", "2020-01-01", "--out", tmp_path / "map.html")
    assert (result.code, "filters selected no session" in result.out, list(tmp_path.iterdir())) == (3, True, [])


@pytest.mark.parametrize("padding", [0, 45, 85, 265])
def test_no_cut_exposes_part_of_a_secret(home, run, tmp_path, padding):
    hostile(home, f"{'x' * padding} {KEY}")
    run("visualize", "s1", "--out", tmp_path / "map.html")
    html = (tmp_path / "map.html").read_text(encoding="utf-8")
    for output in (html, run("visualize", "s1", "--mermaid", "--json").out):
        assert KEY[:7] not in output
    assert padding or re.search(r"Masked: \d+ api_key", html)


def test_masking_can_be_turned_off_and_the_page_says_so(home, run, tmp_path):
    hostile(home, KEY)
    run("visualize", "s1", "--no-redact", "--out", tmp_path / "map.html")
    html = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert KEY in html
    assert "Secrets are NOT masked" in html


def test_damage_is_said_in_every_form(home, run, tmp_path):
    session = eventful(home)
    session.path.write_bytes(b'{"type": "user", "mess\n' + session.path.read_bytes())
    assert not run("visualize", "s1", "--json", "--out", tmp_path / "map.html").json["coverage"]["complete"]
    assert "steps may be missing" in (tmp_path / "map.html").read_text(encoding="utf-8")
    assert "steps may be missing" in "".join(diagram("s1"))


def test_piped_mermaid_is_the_diagram_alone(home, run):
    session = Timed(home).prompt("Count them")
    session.spawn("helper").reply("Three").save()
    session.pause(2).result().pause(1).fail("API Error: 500").pause(600).prompt("Again").save()
    result = run("visualize", "s1", "--mermaid")
    assert "Coverage complete" in result.err
    assert [line.strip() for line in result.out.splitlines()] == [
        "sequenceDiagram",
        "actor P as Person",
        "participant S1L0 as Main agent",
        "participant S1L1 as helper",
        "Note over P,S1L1: claude-code:s1 - Count them",
        "Note over P,S1L1: Started 2026-03-01 09:00 UTC",
        "P->>S1L0: 09:00:01 Prompt - Count them",
        "S1L0->>S1L0: 09:00:02 Agent - description: helper prompt: Do helper (3.0 s)",
        "S1L0->>S1L1: 09:00:02 spawn",
        "Note over S1L1: 09:00:03 Task - Do helper",
        "S1L1->>S1L1: 09:00:03 Reply - Three (1.0 s)",
        "S1L1-->>S1L0: 09:00:05 join, done",
        "S1L0-xS1L0: 09:00:05 Request failed - API Error: 500 (2.0 s)",
        "Note over P,S1L1: 10 min 1 s with no new step, until 2026-03-01 09:10",
        "P->>S1L0: 09:10:08 Prompt - Again",
        "Note over P,S1L1: Ending: unanswered - the last prompt has no recorded reply",
    ]


def test_markup_becomes_character_codes_in_mermaid(home):
    hostile(home)
    assert [line for line in diagram("s1")[1:] if not STATEMENT.fullmatch(line)] == []
    assert mermaid.plain("wrap: a;b\nstyle c:#fff") == "wrap#58; a#59;b style c#58;#35;fff"


def test_mermaid_stays_within_its_size_limit(home):
    long(home, turns=60, calls=4, id="a")
    session = Timed(home, "b")
    for _ in range(45):
        session.prompt("<" * 99).call("<" * 99, {"a": "<" * 99}).result().reply("<" * 99)
    for _ in range(30):
        session.call("<" * 99, {"<" * 99: 1}).result(error=True).fail("<" * 99).prompt("<" * 99)
    session.save()
    for lines in (diagram("a"), diagram("b"), diagram("a", "b")):
        assert len("\n".join(lines)) < 50_000
        assert any("steps are merged" in line for line in lines)
        assert all(STATEMENT.fullmatch(line) for line in lines[1:])
