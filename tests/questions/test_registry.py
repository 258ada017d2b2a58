"""What holds for every question that is offered as a tool and as a function."""

import json
from typing import get_args, get_type_hints, is_typeddict

import pytest

from _core.base.errors import Refusal
from _core.frontends import api
from _core.questions import registry
from _core.questions.fields import fields
from recovery_support import FileSession
from secret_samples import GITHUB

ARGUMENTS = {"ref": "s1", "terms": ["cart"], "words": "cart", "path": "a.py", "file": "/home/dev/shop/a.py"}


@pytest.fixture
def arguments(home, tmp_path):
    session = FileSession(home).prompt(f"fix the cart with {GITHUB}").write("a.py", "cart\n")
    session.shell("git reset --hard").shell("pytest").reply("Fixed.").save()
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps(api.offered("triage")().as_json()))

    def of(name):
        wanted = {field.name for field in fields(registry.load(name).request)}
        return {key: value for key, value in ARGUMENTS.items() if key in wanted} | (
            {"file": saved} if name == "verify" else {}
        )

    return of


@pytest.mark.parametrize("name", [name for name in registry.MODULES if name != "recall"])
def test_results_have_the_keys_that_their_type_names(arguments, name):
    (row_type,) = get_args(get_type_hints(registry.load(name).ask)["return"])
    rows = api.offered(name)(**arguments(name)).results
    assert is_typeddict(row_type) and rows
    for row in rows:
        assert row_type.__required_keys__ <= row.keys() <= row_type.__annotations__.keys()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"terms": "cart"}, "terms takes a list"),
        ({"terms": []}, "terms is empty"),
        ({"terms": ["a"], "context": -1}, "--context cannot be -1"),
        ({"terms": ["a"], "regex": "no"}, "regex takes true or false"),
        ({"terms": ["a"], "where": ["sky"]}, "choose from: prompt"),
        ({"terms": ["a"], "were": ["prompt"]}, "there is no argument 'were'"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(given, message):
    with pytest.raises(Refusal, match=message):
        api.offered("search")(**given)


def test_a_choice_is_taken_in_any_letter_case(arguments):
    assert api.offered("search")(terms=["cart"], where=[" Prompt"], harness=["Claude Code"]).total == 1
