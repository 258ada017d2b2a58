"""Recall by meaning, with the real default model. It is downloaded once, into a scratch folder."""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pytest

from _core.base.errors import Refusal
from _core.engines.recall.model import DEFAULT_MODEL, Model
from _core.model.scope import Scope
from _core.questions.recall import Building, Recollection, build, recall, status
from claude_store import ClaudeSession
from recall_set import recall_at_3, settled, write_store
from support import OUTER_ENVIRONMENT, run_script

pytestmark = pytest.mark.skipif(
    not find_spec("sentence_transformers") and not OUTER_ENVIRONMENT.get("SESSION_FORENSICS_REQUIRE_EXTRAS"),
    reason="the recall extra is not installed",
)
DOWNLOAD_SETTING = re.compile(
    r"(?!.*TOKEN)(HF_HUB_\w+|HF_ENDPOINT|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)", re.I
)


@pytest.fixture(autouse=True)
def one_thread(home, monkeypatch):
    """Threads that spin while they wait are many times slower when other tests share the cores."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def folder(models, tmp_path):
    """The folder of the default model, which `build --download-model` fetches on first use."""
    if not any(models.rglob("modules.json")):
        settings = {name: value for name, value in OUTER_ENVIRONMENT.items() if DOWNLOAD_SETTING.fullmatch(name)}
        settings |= {"HF_HOME": str(models), "XDG_CACHE_HOME": str(tmp_path / "unused")}
        done = run_script("history_index", "build", "--download-model", "--json", env=settings)
        assert done.out and done.json["index"]["model"] == DEFAULT_MODEL, done.err
    return next(models.glob("hub/*/snapshots/*/modules.json")).parent


@pytest.fixture
def hub():
    """A stand-in for the model hub on loopback: its address, and the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def session(home, id, prompt, **options):
    return settled(ClaudeSession(home, id, **options).prompt(prompt))


def test_a_chinese_query_finds_an_english_session_with_no_network(home, run, models, folder, hub):
    write_store(home)
    address, requests = hub
    env = {"HF_HOME": str(models), "HF_ENDPOINT": address}
    assert run("history_index", "build", "--json", env=env).json["index"]["embedded"] == 86
    result = run("history_index", "recall", "重置密码的链接可以重复使用", "--json", env=env)
    row = result.json["results"][0]
    assert (result.json["mode"], row["id"], row["match_via"]) == ("fused", "auth-reset", "vector")
    assert (row["snippet"], row["cite"]["line"]) == ("The password reset link can be used twice.", 1)
    assert (requests, result.err) == ([], "")


def test_a_model_that_is_not_here_is_not_fetched(home, run, tmp_path, hub):
    session(home, "a", "cart")
    address, requests = hub
    result = run(
        "history_index", "build", "--model", "some/model", env={"HF_HOME": str(tmp_path), "HF_ENDPOINT": address}
    )
    assert (result.code, requests) == (2, [])
    assert "build --download-model fetches it" in result.err


def test_the_fusion_keeps_what_each_ranking_is_good_at(home, folder):
    write_store(home)
    build(Scope(), Building(model=str(folder)))
    words, fused = recall_at_3("bm25"), recall_at_3("fused")
    assert all(fused["keyword"])
    assert sum(fused["cross-language"]) >= 18
    assert sum(fused["paraphrase"]) >= 20 > sum(words["paraphrase"])


def test_vectors_fill_in_newest_first_and_only_once(home, folder, monkeypatch):
    monkeypatch.setattr("_core.engines.recall.vectors._BATCH_PASSAGES", 1)
    old = session(home, "old", "my dog is ill \ud800")
    session(home, "new", "my cat is ill", start="2026-05-01T09:00:00")
    first = build(Scope(), Building(model=str(folder), seconds=0))
    assert any("1 indexed session without all vectors" in problem.problem for problem in first.coverage.problems)
    assert [row["id"] for row in recall(Scope(), Recollection("sick pet", mode="vector")).results] == ["new"]
    assert build(Scope()).extra["built"]["chunks_embedded"] == 1
    settled(old.prompt("and now the tax return"))
    assert build(Scope()).extra["built"] == {"sessions_indexed": 1, "sessions_dropped": 0, "chunks_embedded": 1}
    assert status(Scope()).extra["index"]["embedded"] == 2


def test_a_model_s_own_prompts_are_used_and_a_changed_model_is_noticed(home, folder, tmp_path):
    own = shutil.copytree(folder, tmp_path / "model")
    session(home, "a", "my dog is ill")
    build(Scope(), Building(model=str(own)))
    (own / "config_sentence_transformers.json").write_text(
        json.dumps({"prompts": {"query": "Find this: ", "document": "A stored passage about anything: "}})
    )
    assert (Model(str(own)).query("dog") == Model(str(folder)).query("Find this: dog")).all()
    answer = recall(Scope(), Recollection("dog"))
    assert (answer.extra["mode"], "has changed since it made the vectors" in answer.coverage.notes[0]) == ("bm25", True)
    assert build(Scope()).extra["built"]["chunks_embedded"] == 1
    assert recall(Scope(), Recollection("dog")).extra["mode"] == "fused"


def test_a_folder_that_is_no_model_is_refused(home, tmp_path):
    session(home, "a", "cart")
    with pytest.raises(Refusal, match="could not be loaded"):
        build(Scope(), Building(model=str(tmp_path)))
