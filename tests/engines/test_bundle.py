"""A bundle holds the cited records and nothing else, and can be checked where the stores are not."""

import json
import shutil
import stat

import bagit
import pytest

from _core.base.errors import Refusal
from _core.engines.verifying import bags
from _core.engines.verifying.verdicts import verify
from _core.model.scope import Scope
from _core.questions.bundle import Bundling, bundling
from _core.questions.prompts import extract_prompts
from _core.questions.tools import tools
from _core.questions.triage import triage
from _core.questions.usage import usage
from _core.render.bundle import report
from archive_support import failures
from claude_store import ClaudeSession
from secret_samples import PASSWORD
from support import cited_bytes

bundle = bundling(report)


@pytest.fixture
def session(home):
    made = ClaudeSession(home, cwd=f"{home}/shop").prompt("<script>clean</script> up 数据")
    made.call("Bash", {"command": "rm -rf data", "description": "tidy"}).result(f"uncited DB_PASSWORD={PASSWORD}")
    return made.prompt(f"why does {PASSWORD} fail?").reply("It expired.").save()


def made(tmp_path, *questions, asked=None, scope=None):
    paths = [tmp_path / f"{question.name}.json" for question in questions]
    for path, question in zip(paths, questions, strict=True):
        path.write_text(json.dumps(question(asked or Scope()).as_json()))
    bundle(scope or Scope(), Bundling([str(path) for path in paths], str(tmp_path / "bag")))
    return tmp_path / "bag"


def contents(bag):
    return b"".join(path.read_bytes() for path in bag.rglob("*") if path.is_file())


def resealed(bag, name, old, new):
    """The bag as a forger would make it, with new manifests."""
    files = {path.relative_to(bag / "data").as_posix(): path.read_bytes() for path in bag.glob("data/**/*.*")}
    assert old in files[name]
    bags.write_bag(str(bag.with_name("forged")), files | {name: files[name].replace(old, new)})
    return str(bag.with_name("forged"))


def test_it_is_a_valid_bag_of_exactly_the_cited_records(session, tmp_path, home):
    bag = made(tmp_path, extract_prompts, tools)
    bagit.Bag(str(bag)).validate()
    cites = [extract_prompts(Scope()).results[0]["cite"], tools(Scope()).results[0]["cite"]]
    assert {path.read_bytes() for path in (bag / "data/records").iterdir()} == set(map(cited_bytes, cites))
    assert b"uncited" not in contents(bag) and stat.S_IMODE(bag.stat().st_mode) == 0o700
    page = (bag / "data/report.html").read_text("utf-8")
    assert "&lt;script&gt;clean" in page and "rm -rf data" in page and "~/shop" in page and f"{home}/" not in page


def test_a_record_with_a_secret_is_withheld_and_listed_as_unchecked(session, tmp_path):
    bag = made(tmp_path, extract_prompts, usage, asked=Scope(redact=False))
    assert PASSWORD.encode() not in contents(bag)
    assert verify(str(bag), Scope()).extra["counts"].keys() == {"holds", "changed", "missing"}
    shutil.rmtree(session.root)
    answer = verify(str(bag), Scope())
    assert answer.extra["passed"] and [(at, detail) for _, at, detail in failures(answer)] == [
        (
            "results/1-extract_prompts.json results[1].cite",
            "the record was withheld: it holds a likely secret (password)",
        ),
        ("results/2-usage.json results[0]", "it can be worked out again only from the session's store"),
    ]


def test_no_redact_keeps_it_and_mask_withholds_more(session, tmp_path):
    bag = made(tmp_path, extract_prompts, scope=Scope(redact=False, masks=("数据",)))
    assert PASSWORD.encode() in contents(bag) and "数据".encode() not in contents(bag)
    assert verify(str(bag), Scope()).extra["passed"]


def test_any_altered_added_or_removed_file_fails(session, tmp_path):
    bag = made(tmp_path, tools)
    shutil.rmtree(session.root)
    assert verify(str(bag), Scope()).extra["checked"]["input"] == 1
    for path in [path for path in bag.rglob("*") if path.is_file()]:
        raw = path.read_bytes()
        path.write_bytes(bytes([raw[0] ^ 1]) + raw[1:] if path.name != bags.TAG_MANIFEST else b"0" * 64 + raw[64:])
        assert not verify(str(bag), Scope()).extra["passed"], path
        path.unlink()
        assert not verify(str(bag), Scope()).extra["passed"], path
        path.write_bytes(raw)
    (bag / "data/records/planted.txt").write_text("{}")
    assert failures(verify(str(bag), Scope())) == [("changed", "data/records/planted.txt", "it is not in the manifest")]


def test_a_forged_quotation_fails_without_the_stores_even_with_new_manifests(session, tmp_path):
    forged = resealed(made(tmp_path, tools), "results/1-tools.json", b"rm -rf data", b"ls data")
    shutil.rmtree(session.root)
    assert [at for _, at, _ in failures(verify(forged, Scope()))] == ["results/1-tools.json results[0].cite"]


def test_a_forged_status_fails_with_the_stores_and_is_unchecked_without(session, tmp_path):
    forged = resealed(made(tmp_path, tools), "results/1-tools.json", b'"status": "ok"', b'"status": "rejected"')
    assert not verify(forged, Scope()).extra["passed"]
    shutil.rmtree(session.root)
    assert "status" in verify(forged, Scope()).extra["unchecked"]


def test_refusals_write_nothing(session, tmp_path):
    saved = tools(Scope()).as_json()
    (path := tmp_path / "saved.json").write_text(json.dumps(saved))
    for out, why in ((tmp_path, "not an empty folder"), (session.root / "bag", "stores are never written to")):
        with pytest.raises(Refusal, match=why):
            bundle(Scope(), Bundling([str(path)], str(out)))
    saved["results"][0]["status"] = "rejected"
    path.write_text(json.dumps(saved))
    with pytest.raises(Refusal, match="does not verify"):
        bundle(Scope(), Bundling([str(path)], str(tmp_path / "bag")))
    assert list(tmp_path.iterdir()) == [path] and not (session.root / "bag").exists()


def test_every_harness_can_be_bundled_and_checked_elsewhere(full_home, tmp_path):
    bag = made(tmp_path, extract_prompts, tools, triage, usage)
    shutil.rmtree(full_home)
    answer = verify(str(bag), Scope())
    assert answer.extra["passed"] and answer.extra["checked"]["text"] > 200
