"""Random questions, scopes and order: neither the cache, nor ripgrep, nor skimming changes an answer."""

import random
import shutil

import pytest

from _core.base import limits, workers
from _core.base.typed_times import parse_moment
from _core.engines.search import ripgrep
from _core.model.scope import Page, Scope
from _core.questions import registry
from _core.sessions.cache import cache_folder
from random_store import go_on, random_store
from support import FIXTURE_HOME, comparable, settle

OTHER_HOMES = (".codex", ".pi", ".gemini", ".qwen", ".copilot", ".local/share/opencode")
TIMES = ("2026-03-10", "2026-03-25", "2026-04-01", "2026-05-01", "2026-12-25")


def random_scope(rng, refs):
    choices = {
        "harnesses": ("claude-code",),
        "cwd": rng.choice(["/home/dev/shop", "/home/dev/blog"]),
        "project": rng.choice(["shop", "API"]),
        "since": parse_moment(rng.choice(TIMES[:4])),
        "until": parse_moment(TIMES[rng.choice([3, 4])], end=True),
        "archived": False,
        "exclude": (rng.choice(refs),),
        "redact": False,
    }
    return Scope(**{name: value for name, value in choices.items() if rng.random() < 0.2})


def random_question(rng, refs):
    some = rng.sample(refs, rng.choice([0, 0, 1, 3]))
    name, arguments = rng.choice([
        ("list_sessions", {}),
        ("triage", {"refs": some, "endings": rng.choice([[], ["unfinished"]])}),
        ("extract_prompts", {"refs": some, "group_by": rng.choice(["session", "day"]), "count": rng.choice([0, 9])}),
        ("usage", {"refs": some, "by": rng.sample(["session", "day", "month", "model", "project"], rng.randint(1, 2))}),
        ("search", {"refs": some, "terms": [rng.choice(["needle", "start", "not so", "no such words"])]}),
        ("find_sessions", {"words": rng.choice(["needle", "caveat", "nothing there"])}),
        ("read_session", {"ref": rng.choice(refs)}),
        ("tools", {"refs": some}),
    ])  # fmt: skip
    question = registry.load(name)
    request, page = question.request(**arguments), rng.choice([Page(), Page(5, 2)])
    return lambda scope: question(scope, request, page), f"{name} {arguments} {page}"


def results(answer):
    """What no shortcut may change. A search that finds something need not read, or warn of, sessions without a hit."""
    shown = comparable(answer)
    del shown["coverage"]
    return shown, answer.exit_code


@pytest.mark.parametrize("seed", range(8))
def test_no_shortcut_and_no_earlier_question_changes_an_answer(home, monkeypatch, seed):
    rng = random.Random(seed)
    sessions = random_store(home, rng, 12)
    other = OTHER_HOMES[seed % len(OTHER_HOMES)]
    shutil.copytree(FIXTURE_HOME / other, home / other)
    settle(home)
    monkeypatch.setattr(workers, "cores", lambda: 1)
    program = ripgrep.program()
    for _ in range(14):
        if rng.random() < 0.15:
            sessions.pop(rng.randrange(len(sessions))).path.unlink()
        elif rng.random() < 0.15:
            settle(go_on(rng.choice(sessions).prompt("more"), rng, 5).path)
        refs = [session.ref for session in sessions]
        scope, (ask, asked) = random_scope(rng, refs), random_question(rng, refs)
        plain = results(ask(scope._replace(cache=False, thorough=True)))
        monkeypatch.setattr(limits, "SHORTCUT_BYTES", rng.choice([0, 0, 60_000, 1 << 30]))
        monkeypatch.setattr(ripgrep, "program", lambda found=rng.choice([program, None]): found)  # noqa: B008
        uncached = ask(scope._replace(cache=False))
        assert results(uncached) == plain, (asked, scope)
        if rng.random() < 0.2:
            shutil.rmtree(cache_folder(), ignore_errors=True)
        assert ask(scope).as_json() == uncached.as_json(), (asked, scope)
        assert ask(scope).as_json() == uncached.as_json(), (asked, scope)
